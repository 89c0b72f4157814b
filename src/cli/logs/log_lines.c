#include "cli/logs/log_lines.h"

#include <time.h>

#include "cli/client/pages.h"
#include "cli/command/terminal.h"
#include "model/record.h"

#define INDENT "    "
#define STACK_KEY "exception.stacktrace"

/* A value that is not there reads as null. */
typedef struct {
    jr_token token;
    slice json;
} member;

static member find_member(slice object, const char *name) {
    json_reader r = jr_open(object, PAGE_DEPTH_MAX);
    jr_token key, item;
    bool is_object = jr_read(&r, &item) && item.type == JR_OBJECT;
    while (is_object && jr_pair(&r, &key, &item)) {
        slice json = page_take_json(&r, item);
        if (slice_equal(key.text, slice_of(name))) return (member){item, json};
    }
    return (member){{JR_NULL}, SLICE("")};
}

static slice text_of(member m, buffer *scratch) {
    if (m.token.type == JR_STRING) return jr_text(m.token, scratch);
    return m.token.type == JR_NULL ? SLICE("") : m.json;
}

static void put_time(buffer *out, slice number) {
    int64_t time_ns = 0;
    text_to_i64(number, &time_ns);
    time_t seconds = time_ns / SECOND_NS;
    struct tm t;
    char text[32];
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &t));
    buffer_printf(out, "%s.%03dZ", text, (int)(time_ns % SECOND_NS / MILLISECOND_NS));
}

static void put_level(buffer *out, slice number) {
    static const char *const names[SEVERITY_LEVELS] = {"-", "TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"};
    uint64_t severity = 0;
    text_to_u64(number, &severity);
    buffer_printf(out, " %-5s ", names[severity_level((unsigned)MIN(severity, SEVERITY_MAX))]);
}

/* Tabs and a Windows line end are too ordinary to be spelled out. */
static void put_line(buffer *out, slice line) {
    if (line.len && line.ptr[line.len - 1] == '\r') line.len--;
    for (slice piece; slice_next(&line, '\t', &piece);) {
        terminal_put_line(out, piece);
        if (line.len) buffer_text(out, INDENT);
    }
}

static void put_indented(buffer *out, slice text) {
    for (slice line; slice_next(&text, '\n', &line);) {
        buffer_text(out, INDENT);
        put_line(out, line);
        buffer_byte(out, '\n');
    }
}

static bool needs_quotes(jr_token text) {
    return text.escaped || text.text.len == 0 || slice_contains(text.text, SLICE(" "));
}

static void put_pair(buffer *out, slice key, member m) {
    buffer_byte(out, ' ');
    terminal_put_line(out, key);
    buffer_byte(out, '=');
    terminal_put_line(out, m.token.type == JR_STRING && !needs_quotes(m.token) ? m.token.text : m.json);
}

/* The stack gets lines of its own, so it is left out here under any name. */
static void put_attributes(buffer *out, slice object, slice stack_json) {
    json_reader r = jr_open(object, PAGE_DEPTH_MAX);
    jr_token key, item;
    bool is_object = jr_read(&r, &item) && item.type == JR_OBJECT;
    while (is_object && jr_pair(&r, &key, &item)) {
        member m = {item, page_take_json(&r, item)};
        if (!slice_equal(m.json, stack_json)) put_pair(out, key.text, m);
    }
}

void log_lines_put(buffer *out, slice json) {
    buffer scratch[2] = {0};
    put_time(out, find_member(json, "time_unix_nano").token.text);
    put_level(out, find_member(json, "severity_number").token.text);
    terminal_put_line(out, text_of(find_member(json, "service"), &scratch[0]));
    buffer_text(out, ": ");

    slice body = text_of(find_member(json, "body"), &scratch[0]);
    if (body.len == 0) body = text_of(find_member(json, "event_name"), &scratch[0]);
    slice rest = body, first = SLICE("");
    slice_next(&rest, '\n', &first);
    put_line(out, first);

    slice attributes = find_member(json, "attributes").json;
    member stack = find_member(attributes, STACK_KEY);
    member trace = find_member(json, "trace_id");
    put_attributes(out, attributes, stack.json);
    if (trace.token.type == JR_STRING) put_pair(out, SLICE("trace_id"), trace);
    buffer_byte(out, '\n');
    put_indented(out, rest);
    slice stack_text = text_of(stack, &scratch[1]);
    if (!slice_contains(body, stack_text)) put_indented(out, stack_text);

    out->failed |= scratch[0].failed || scratch[1].failed;
    buffer_free(&scratch[0]);
    buffer_free(&scratch[1]);
}
