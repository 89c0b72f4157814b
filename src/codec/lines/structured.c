#include "codec/lines/structured.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/json_reader.h"
#include "base/scanning.h"
#include "base/utf8.h"
#include "codec/lines/envelope.h"
#include "codec/lines/limits.h"
#include "codec/lines/prefix.h"
#include "codec/lines/stack.h"
#include "model/severity.h"

/* The fields that may be a part of the record, in order of rank. A line can repeat a key, or have several for one part.
 * They point into the list of fields, so nothing may be added to that while they are in use. */
typedef struct {
    line_field *items[LINE_PARTS_MAX];
    size_t count;
    unsigned parts; /* A bit for each that may be among them. */
    bool is_serilog;
} candidates;

static bool has_key(const candidates *all, slice key) {
    for (size_t i = 0; i < all->count; i++) {
        if (slice_equal(all->items[i]->key, key)) return true;
    }
    return false;
}

/* Serilog's compact format puts "@" before its own keys, so "Level" or "Message" beside them is the program's data. */
static void drop_serilog_properties(const field_list *fields, candidates *all) {
    if (!has_key(all, SLICE("@mt")) && !has_key(all, SLICE("@l")) && !fields_find(fields, SLICE("@i"))) return;
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++) {
        record_part part = all->items[i]->meaning.part;
        bool is_own = part == PART_TIME || part == PART_LEVEL || part == PART_LEVEL_PERHAPS || part == PART_MESSAGE;
        if (!is_own || all->items[i]->key.ptr[0] == '@') all->items[kept++] = all->items[i];
    }
    all->count = kept;
}

static void find_candidates(const field_list *fields, size_t first, candidates *out) {
    out->count = out->parts = 0;
    for (size_t i = first; i < fields_count(fields) && out->count < COUNT(out->items); i++) {
        line_field *found = fields_at(fields, i);
        if (found->meaning.part == PART_NONE || found->taken) continue;
        out->parts |= 1U << found->meaning.part;
        size_t at = out->count++;
        for (; at > 0 && out->items[at - 1]->meaning.rank > found->meaning.rank; at--)
            out->items[at] = out->items[at - 1];
        out->items[at] = found;
    }
    out->is_serilog = out->parts & 1U << PART_TIME_PERHAPS && has_key(out, SLICE("@t"));
    if (out->is_serilog) drop_serilog_properties(fields, out);
}

bool structured_has_known_key(const field_list *fields, size_t first) {
    for (size_t i = first; i < fields_count(fields); i++) {
        const line_field *f = fields_at(fields, i);
        if (f->meaning.part == PART_LEVEL || f->meaning.part == PART_MESSAGE) return true;
        /* "time=5ms" is how long something took. */
        if (f->meaning.part == PART_TIME && timestamp_parse(f->text, &(timestamp){0})) return true;
    }
    return false;
}

/* The best field of a part that has any text, or NULL. */
static inline line_field *best(const candidates *all, record_part wanted) {
    for (size_t i = 0; all->parts & 1U << wanted && i < all->count; i++) {
        if (all->items[i]->meaning.part == wanted && all->items[i]->text.len) return all->items[i];
    }
    return NULL;
}

static inline slice best_text(const candidates *all, record_part wanted) {
    const line_field *f = best(all, wanted);
    return f ? f->text : SLICE("");
}

/* Some loggers put the day in one field and the time of day in another. */
static bool read_split_time(log_builder *b, calendar *dates, line_field *day, line_field *clock) {
    char text[80];
    int length = snprintf(text, sizeof text, "%.*s %.*s", SLICE_ARGS(slice_head(day->text, 32)),
                          SLICE_ARGS(slice_head(clock->text, 40)));
    timestamp written;
    if (!timestamp_parse((slice){text, (size_t)length}, &written)) return false;
    day->taken = clock->taken = log_builder_set_time(b, dates, &written);
    return true;
}

static void add_nanoseconds(log_builder *b, line_field *f) {
    uint64_t nanoseconds;
    if (!f || b->time_ns % SECOND_NS || !text_to_u64(f->text, &nanoseconds) || nanoseconds >= SECOND_NS) return;
    f->taken = b->time_ns <= INT64_MAX - SECOND_NS;
    if (f->taken) b->time_ns += (int64_t)nanoseconds;
}

static void read_time(log_builder *b, const candidates *all, calendar *dates) {
    for (size_t i = 0; i < all->count; i++) {
        line_field *f = all->items[i];
        timestamp written;
        /* After a time that is wrong or ambiguous, a field such as "created" would be some other time. */
        bool may_be_time = f->meaning.part == PART_TIME || (f->meaning.part == PART_TIME_PERHAPS && !b->time_is_bad);
        if (!may_be_time || !timestamp_parse(f->text, &written)) continue;
        f->taken = log_builder_set_time(b, dates, &written);
        if (!f->taken) continue;
        add_nanoseconds(b, best(all, PART_NANOSECONDS));
        return;
    }
    line_field *meant = best(all, PART_TIME), *day = best(all, PART_TIME_PERHAPS);
    if (!meant || b->time_ns || b->time_is_bad) return;
    if (day && read_split_time(b, dates, day, meant)) return;
    if (!dates) return;
    b->time_is_bad = true;
    error_set(
        &b->time_problem, ERR_INVALID,
        "the time '%.*s' is ambiguous or unknown: it is neither a date with a time of day nor a count of seconds, "
        "milliseconds, microseconds or nanoseconds since 1970",
        SLICE_ARGS(utf8_truncate(meant->text, 80)));
}

/* pino and bunyan count in tens, with a program's own levels half way between, and syslog from 0 to 7. */
static bool read_level_number(log_builder *b, const line_field *f, uint64_t number) {
    static const char *const tens[] = {"trace", "debug", "info", "warn", "error", "fatal"};
    bool is_syslogs = slice_equal_nocase(f->key, SLICE("severity")) ||
                      fields_find(&b->fields, SLICE("short_message")) ||
                      (slice_equal(f->key, SLICE("PRIORITY")) && !envelope_is_from_container(&b->fields));
    if (is_syslogs && number <= 7) {
        log_builder_set_priority(b, (unsigned)number);
    } else if (number >= 10 && number < 10 * (COUNT(tens) + 1) && number % 5 == 0 &&
               slice_equal_nocase(f->key, SLICE("level"))) {
        log_builder_set_level(b, slice_of(tens[number / 10 - 1]));
    } else {
        return false;
    }
    return true;
}

static bool read_known_level(log_builder *b, const line_field *f) {
    uint64_t number;
    /* winston colours the level before it writes the JSON. */
    slice text = slice_trim(next_is_one_of(f->text, "\x1B") ? prefix_strip_colours(f->text, &b->fields) : f->text);
    if (text.len && ascii_is_digit(text.ptr[0])) return jr_to_u64(text, &number) && read_level_number(b, f, number);
    uint8_t severity = severity_of_name(text);
    if (!severity) return false;
    b->severity = severity;
    b->severity_text = text;
    return true;
}

static void read_level(log_builder *b, const candidates *all) {
    for (size_t i = 0; i < all->count; i++) {
        line_field *f = all->items[i];
        if (f->meaning.part != PART_LEVEL && f->meaning.part != PART_LEVEL_PERHAPS) continue;
        f->taken = read_known_level(b, f);
        if (f->taken) return;
    }
    /* MongoDB has its level under "s", which means nothing beside any other time than its own. */
    bool is_mongodb = all->count && slice_equal(all->items[0]->key, SLICE("t.$date"));
    line_field *mongodbs = is_mongodb ? fields_find(&b->fields, SLICE("s")) : NULL;
    if (mongodbs) mongodbs->taken = read_known_level(b, mongodbs);

    line_field *unknown = best(all, PART_LEVEL);
    if (!unknown || b->severity) return;
    log_builder_set_level(b, unknown->text);
    unknown->taken = true;
}

/* Serilog's compact format leaves "@l" out for the level Information. */
static bool implies_information(const candidates *all) {
    return all->is_serilog && !has_key(all, SLICE("@l")) && !best(all, PART_LEVEL);
}

static void read_message(log_builder *b, const candidates *all, slice line) {
    line_field *message = best(all, PART_MESSAGE);
    for (size_t i = 0; !message && i < all->count; i++) {
        line_field *empty = all->items[i];
        if (empty->meaning.part == PART_MESSAGE && empty->value.type == VALUE_STRING) message = empty;
    }
    /* Fields that were left out are still in the line. */
    if (b->fields.is_cut) message = NULL;
    b->message = message ? message->text : line;
    if (message) message->taken = true;
}

static void read_id(line_field *f, void *id, size_t size) {
    uint8_t bytes[sizeof(trace_id)];
    if (!f) return;
    /* Google Cloud's form is "projects/PROJECT/traces/ID". */
    bool is_path = f->text.len > 2 * size && f->text.ptr[f->text.len - 2 * size - 1] == '/';
    f->taken = text_from_hex(is_path ? slice_tail(f->text, f->text.len - 2 * size) : f->text, bytes, size);
    if (f->taken) memcpy(id, bytes, size);
}

/* W3C's "00-TRACE-SPAN-FLAGS". It stays an attribute. */
static void read_traceparent(log_builder *b, slice text) {
    slice trace, span;
    trace_id trace_read;
    span_id span_read;
    if (!take_prefix(&text, SLICE("00-")) || !slice_next(&text, '-', &trace) || !slice_next(&text, '-', &span) ||
        !text_from_hex(trace, &trace_read, sizeof trace_read) || !text_from_hex(span, &span_read, sizeof span_read))
        return;
    b->trace = trace_read;
    b->span = span_read;
}

static void read_ids(log_builder *b, const candidates *all) {
    read_id(best(all, PART_TRACE_ID), &b->trace, sizeof b->trace);
    read_id(best(all, PART_SPAN_ID), &b->span, sizeof b->span);
    read_id(best(all, PART_TRACE_FLAGS), &b->flags, sizeof b->flags);
    if (!trace_id_is_set(&b->trace)) read_traceparent(b, best_text(all, PART_TRACEPARENT));
}

/* structlog's dict_tracebacks lists the exception and then its causes. */
static void read_listed_exception(log_builder *b) {
    const line_field *listed = fields_find(&b->fields, SLICE("exception"));
    value first, type, message;
    if (!listed || listed->value.type != VALUE_ARRAY) return;
    value_walk items = value_walk_inside(listed->value);
    if (value_next_item(&items, &first) && first.type == VALUE_MAP &&
        value_find(value_walk_inside(first), SLICE("exc_type"), &type) &&
        value_find(value_walk_inside(first), SLICE("exc_value"), &message))
        log_builder_add_exception(b, value_string(type), value_string(message), SLICE(""));
}

/* Monolog's JSON has an exception as an object. */
static void read_monolog_exception(log_builder *b) {
    const line_field *type = fields_find(&b->fields, SLICE("context.exception.class"));
    const line_field *message = type ? fields_find(&b->fields, SLICE("context.exception.message")) : NULL;
    if (message) log_builder_add_exception(b, type->text, message->text, SLICE(""));
}

/* .NET's JSON console has put a space for each line break, which leaves four before a frame. */
static slice restore_line_breaks(field_list *memory, slice stack) {
    const slice gap = SLICE("    at ");
    if (stack.len == 0 || slice_contains(stack, SLICE("\n")) || !slice_contains(stack, gap)) return stack;
    buffer_clear(&memory->scratch);
    for (slice rest = stack; rest.len; rest = text_after(rest, gap)) {
        if (memory->scratch.len) buffer_text(&memory->scratch, "\n   at ");
        buffer_append(&memory->scratch, text_before(rest, gap));
    }
    slice restored = fields_keep_scratch(memory);
    return stack_describe(restored, &(stack_report){0}) ? restored : stack;
}

/* An error's message alone makes no exception, just as a log of the level error does not. */
static void read_exception(log_builder *b, const candidates *all) {
    slice stack = restore_line_breaks(&b->fields, best_text(all, PART_STACK));
    slice type = best_text(all, PART_ERROR_TYPE);
    slice message = best_text(all, PART_ERROR_MESSAGE);
    stack_report found = {0};
    if (stack.len == 0 || (!stack_describe(stack, &found) && !slice_contains(stack, SLICE("\n")))) {
        read_listed_exception(b);
        read_monolog_exception(b);
        return;
    }
    if (message.len == 0) message = found.type.len ? found.message : b->message;
    log_builder_add_exception(b, type.len ? type : found.type, message, stack);
}

void structured_read(log_builder *b, size_t first, calendar *dates, slice line) {
    candidates all;
    find_candidates(&b->fields, first, &all);
    read_time(b, &all, dates);
    if (implies_information(&all)) log_builder_set_level(b, SLICE("Information"));
    read_level(b, &all);
    read_message(b, &all, line);

    line_field *service = best(&all, PART_SERVICE);
    if (service) {
        b->service = service->text;
        service->taken = true;
    }
    read_ids(b, &all);
    read_exception(b, &all);
}

void structured_read_attributes(log_builder *b) {
    candidates all;
    find_candidates(&b->fields, 0, &all);
    if (all.count == 0) return;
    if (implies_information(&all)) log_builder_set_level(b, SLICE("Information"));
    for (size_t i = 0; i < all.count; i++) {
        /* An attribute such as "priority" is more often the program's own data. */
        const line_field *f = all.items[i];
        bool is_meant =
            f->meaning.part == PART_LEVEL || slice_equal(f->key, SLICE("@l")) || slice_equal(f->key, SLICE("PRIORITY"));
        if (is_meant && read_known_level(b, f)) break;
    }
    read_ids(b, &all);
    read_exception(b, &all);
}
