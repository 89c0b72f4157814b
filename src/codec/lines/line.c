#include "codec/lines/line.h"

#include "base/hash.h"
#include "base/scanning.h"
#include "codec/lines/access_log.h"
#include "codec/lines/limits.h"
#include "codec/lines/postgres.h"
#include "codec/lines/prefix.h"
#include "codec/lines/stack.h"
#include "codec/lines/structured.h"
#include "model/severity.h"

/* This is an even number, so it differs from the author of every line of PostgreSQL's. */
#define AUTHOR_PHP 2

/* Fields */

/* What follows a time or a level may be JSON or logfmt. Prose can look like logfmt, so that must have a known key. */
static bool add_fields(log_builder *b, slice text) {
    size_t first = fields_count(&b->fields);
    error ignored;
    if (next_is_one_of(text, "{")) return fields_add_json(&b->fields, text, &ignored) != FIELDS_NONE;
    if (!fields_add_logfmt(&b->fields, text)) return false;
    if (structured_has_known_key(&b->fields, first)) return true;
    fields_truncate(&b->fields, first);
    return false;
}

/* The formats in which every part has its place. */
static bool read_fixed_format(log_builder *b, slice text, calendar *dates) {
    size_t first = fields_count(&b->fields);
    timestamp time;
    if (postgres_starts_csv(text)) {
        postgres_add_csv(text, &b->fields);
        structured_read(b, first, dates, text);
        return true;
    }
    if (next_is_one_of(text, "{") || !access_log_read(text, &b->fields, &time)) return false;
    log_builder_set_time(b, dates, &time);
    b->message = text;
    return true;
}

/* Text */

static bool is_hex_digit(char c) { return text_hex_digit(c) >= 0; }
static bool is_key_byte(char c) { return ascii_is_alphanumeric(c) || c == '_' || c == '-' || c == '.'; }

/* The key of "key=" or "key: " at the end of the text, or nothing. */
static slice key_before(slice text) {
    text = trim_end(text);
    if (!slice_ends_with(text, SLICE("=")) && !slice_ends_with(text, SLICE(":"))) return SLICE("");
    size_t start = --text.len;
    while (start > 0 && is_key_byte(text.ptr[start - 1])) start--;
    return slice_tail(text, start);
}

/* Returns the run of hexadecimal digits around the one at `at`. */
static slice digits_around(slice line, size_t at) {
    size_t start = at, end = at;
    for (unsigned run = LANES; run == LANES && line.len - end >= LANES; end += run)
        run = lanes_first(~text_hex_lanes(lanes_load(line.ptr + end)));
    while (end < line.len && is_hex_digit(line.ptr[end])) end++;
    /* An id's length is a multiple of LANES, so this goes back by whole vectors first. */
    for (size_t from = end; from >= LANES && !lanes_any(~text_hex_lanes(lanes_load(line.ptr + from - LANES)));
         from -= LANES)
        start = MIN(start, from - LANES);
    while (start > 0 && is_hex_digit(line.ptr[start - 1])) start--;
    return (slice){line.ptr + start, end - start};
}

/* A logger's pattern may put the ids into the text: "trace_id=ID span_id=ID", or "[ID-ID]" as Spring Boot does. */
static void read_ids(log_builder *b, slice line) {
    const size_t span_digits = 2 * sizeof b->span;
    line = slice_head(line, LINE_HEADER_MAX_BYTES);
    /* Every id covers one of these places, so the others need no look. */
    for (size_t at = span_digits - 1; at < line.len; at += span_digits) {
        if (!is_hex_digit(line.ptr[at])) continue;
        /* And it reaches half its length to one side. */
        size_t half = span_digits / 2;
        if (!is_hex_digit(line.ptr[at - half]) && (at + half >= line.len || !is_hex_digit(line.ptr[at + half])))
            continue;
        slice digits = digits_around(line, at), before = slice_head(line, (size_t)(digits.ptr - line.ptr));
        at = before.len + digits.len; /* The next id is past this byte. */
        slice rest = slice_tail(line, at);
        if (digits.len < span_digits || take_all(&rest, is_name_byte).len) continue;

        record_part part = known_keys_look_up(key_before(before)).part;
        if (part == PART_TRACE_ID) text_from_hex(digits, &b->trace, sizeof b->trace);
        if (part == PART_SPAN_ID) text_from_hex(digits, &b->span, sizeof b->span);
        if (!slice_ends_with(before, SLICE("[")) || !take_any(&rest, "-")) continue;
        slice span = take_all(&rest, is_hex_digit);
        if (span.len == span_digits && take_any(&rest, "]") && text_from_hex(digits, &b->trace, sizeof b->trace))
            text_from_hex(span, &b->span, sizeof b->span);
    }
}

/* Xdebug's "PHP Stack trace:" and "PHP   1. {main}()". */
static bool is_php_detail(slice message) {
    if (!take_prefix(&message, SLICE("PHP "))) return false;
    take_spaces(&message);
    return STARTS_WITH(message, "Stack trace:") ||
           (take_all(&message, ascii_is_digit).len > 0 && take_prefix(&message, SLICE(". ")));
}

static size_t first_word_length(slice line) { return MIN(slice_find(line, 0, SLICE(" ")), line.len); }

/* PostgreSQL's label can lie beyond the reach of a prefix, and any level after it is a word of the message. */
static void read_author(slice line, line_prefix *prefix, line_shape *shape) {
    postgres_line found;
    /* Without a time, the label must be the first word. */
    slice head = prefix->has_time ? line : slice_head(line, first_word_length(line) + strlen("  "));
    if (STARTS_WITH(prefix->message, "PHP ")) {
        shape->author = AUTHOR_PHP;
        shape->is_detail = is_php_detail(prefix->message);
    } else if (postgres_read_line(head, &found) && (prefix->has_time || found.prefix.len == 0)) {
        bool has_earlier_level = prefix->level.len && !slice_equal(prefix->level, found.label) &&
                                 slice_contains(found.prefix, prefix->level);
        if (has_earlier_level) return;
        prefix->level = found.is_detail ? SLICE("") : found.label;
        shape->author = hash_bytes(found.process) | 1;
        shape->is_detail = found.is_detail;
    }
}

line_shape line_read(log_builder *b, const envelope *from, const line_options *options) {
    slice text = trim_end(prefix_strip_colours(from->text, &b->fields));
    if (indent_of(text) == text.len) return (line_shape){.text = SLICE("")};
    line_shape shape = {.text = text, .has_fields = true, .is_header = true};
    if (!options->only_text && read_fixed_format(b, text, options->dates)) return shape;

    slice line = first_line(text);
    line_prefix prefix = prefix_read(line);
    slice message = slice_tail(text, line.len - prefix.message.len);
    size_t first = fields_count(&b->fields);
    shape.has_fields = false;
    if (!options->only_text) shape.has_fields = add_fields(b, message);
    if (!shape.has_fields) read_author(line, &prefix, &shape);
    shape.is_header = prefix.is_header;
    shape.has_time = prefix.has_time || (prefix.has_clock && prefix.is_header);
    shape.has_level = prefix.level.len > 0;

    /* Beside an envelope's time, the line keeps its own as text. */
    bool had_time = b->time_ns != 0;
    bool took_time = false;
    if (prefix.has_time) took_time = log_builder_set_time(b, options->dates, &prefix.time);
    if (prefix.priority >= 0) log_builder_set_priority(b, (unsigned)prefix.priority);
    if (shape.has_level && !from->level_is_firm) log_builder_set_level(b, prefix.level);
    if (shape.has_fields) {
        structured_read(b, first, options->dates, message);
        return shape;
    }
    b->message = took_time && !had_time ? message : text;
    if (shape.is_header) read_ids(b, line);
    if (!options->only_text) access_log_read_uvicorn(line, &b->fields);
    return shape;
}

void line_read_object(log_builder *b, slice line, calendar *dates) {
    envelope_lift_object(b, dates);
    structured_read(b, 0, dates, line);
}

/* Monolog leaves JSON's backslashes before each backslash and quote. */
static slice unescape(field_list *memory, slice text) {
    buffer_clear(&memory->scratch);
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '\\' && next_is_one_of(slice_tail(text, i + 1), "\\\"/")) i++;
        buffer_byte(&memory->scratch, text.ptr[i]);
    }
    return fields_keep_scratch(memory);
}

void line_finish(log_builder *b) {
    stack_report thrown;
    if (!stack_describe(b->message, &thrown)) return;
    if (thrown.is_escaped) {
        thrown.type = unescape(&b->fields, thrown.type);
        thrown.message = unescape(&b->fields, thrown.message);
        thrown.stack = unescape(&b->fields, thrown.stack);
    }
    log_builder_add_exception(b, thrown.type, thrown.message, thrown.stack);
    if (!b->severity) b->severity = SEVERITY_ERROR;
}
