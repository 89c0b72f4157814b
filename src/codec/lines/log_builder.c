#include "codec/lines/log_builder.h"

#include "model/severity.h"

void log_builder_clear(log_builder *e) {
    memset(e, 0, offsetof(log_builder, fields));
    fields_clear(&e->fields);
}

void log_builder_free(log_builder *e) { fields_free(&e->fields); }

bool log_builder_set_time(log_builder *e, calendar *dates, const stamp *written) {
    if (!dates) return true;
    if (e->time_ns) return stamp_is_absolute(written) && calendar_resolve(dates, written, &e->time_ns, &(error){0});
    e->time_is_bad = !calendar_resolve(dates, written, &e->time_ns, &e->time_problem);
    return !e->time_is_bad;
}

void log_builder_set_level(log_builder *e, slice text) {
    e->severity_text = slice_trim(text);
    e->severity = severity_of_name(e->severity_text);
}

void log_builder_set_priority(log_builder *e, unsigned priority) {
    static const char *const names[] = {"emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"};
    log_builder_set_level(e, slice_of(names[priority % COUNT(names)]));
}

void log_builder_add_exception(log_builder *e, slice type, slice message, slice stack) {
    static const slice keys[] = {SLICE_INIT("exception.type"), SLICE_INIT("exception.message"),
                                 SLICE_INIT("exception.stacktrace")};
    const slice texts[] = {type, message, stack};
    for (size_t i = 0; i < COUNT(keys); i++) {
        if (!fields_find(&e->fields, keys[i])) fields_add_text(&e->fields, keys[i], texts[i]);
    }
}
