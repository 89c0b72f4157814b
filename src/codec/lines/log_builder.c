#include "codec/lines/log_builder.h"

#include "model/severity.h"

void log_builder_clear(log_builder *b) {
    memset(b, 0, offsetof(log_builder, fields));
    fields_clear(&b->fields);
}

void log_builder_free(log_builder *b) { fields_free(&b->fields); }

bool log_builder_set_time(log_builder *b, calendar *dates, const timestamp *written) {
    if (!dates) return true;
    if (b->time_ns) {
        if (!timestamp_is_absolute(written)) return false;
        return calendar_resolve(dates, written, &b->time_ns, &(error){0});
    }
    b->time_is_bad = !calendar_resolve(dates, written, &b->time_ns, &b->time_problem);
    return !b->time_is_bad;
}

void log_builder_set_level(log_builder *b, slice text) {
    b->severity_text = slice_trim(text);
    b->severity = severity_of_name(b->severity_text);
}

void log_builder_set_priority(log_builder *b, unsigned priority) {
    static const char *const names[] = {"emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"};
    log_builder_set_level(b, slice_of(names[priority % COUNT(names)]));
}

void log_builder_add_exception(log_builder *b, slice type, slice message, slice stack) {
    static const slice keys[] = {SLICE_INIT("exception.type"), SLICE_INIT("exception.message"),
                                 SLICE_INIT("exception.stacktrace")};
    const slice texts[] = {type, message, stack};
    for (size_t i = 0; i < COUNT(keys); i++) {
        if (!fields_find(&b->fields, keys[i])) fields_add_text(&b->fields, keys[i], texts[i]);
    }
}
