#include "api/route.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

bool route_decode(slice text, bool in_query, arena *memory, slice *out) {
    char *decoded = arena_alloc(memory, text.len + 1);
    if (!decoded) return false;
    size_t length = 0;
    for (size_t i = 0; i < text.len; i++) {
        char c = in_query && text.ptr[i] == '+' ? ' ' : text.ptr[i];
        if (c == '%' && text_from_hex(slice_head(slice_tail(text, i + 1), 2), &c, 1)) i += 2;
        decoded[length++] = c;
    }
    *out = (slice){decoded, length};
    return true;
}

bool route_matches(const route *r, slice path, slice args[static ROUTE_ARGS_MAX], size_t *arg_count) {
    *arg_count = 0;
    for (const char *wanted = r->path; *wanted; wanted++) {
        size_t length = 0;
        if (*wanted == '{') {
            while (length < path.len && path.ptr[length] != '/') length++;
            assert(*arg_count < ROUTE_ARGS_MAX);
            args[(*arg_count)++] = slice_head(path, length);
            wanted += strcspn(wanted, "}");
        } else if (path.len && path.ptr[0] == *wanted) {
            length = 1;
        }
        if (length == 0) return false;
        path = slice_tail(path, length);
    }
    return path.len == 0;
}

static void note_known(route_call *call, const char *name) {
    for (size_t i = 0; i < call->known_param_count; i++) {
        if (strcmp(call->known_params[i], name) == 0) return;
    }
    assert(call->known_param_count < ROUTE_PARAMS_MAX);
    call->known_params[call->known_param_count++] = name;
}

bool route_param(route_call *call, const char *name, slice *out, error *err) {
    note_known(call, name);
    *out = SLICE("");
    for (slice rest = call->request->query, given, key; slice_next(&rest, '&', &given);) {
        if (!slice_next(&given, '=', &key) || given.len == 0) continue;
        if (slice_contains(key, SLICE("%")) && !route_decode(key, true, &call->head_memory, &key))
            return error_no_memory(err);
        if (!slice_equal(key, slice_of(name))) continue;
        if (!route_decode(given, true, &call->head_memory, &given)) return error_no_memory(err);
        if (out->len && !slice_equal(*out, given))
            return error_fail(err, ERR_INVALID, "%s: given twice, with different values", name);
        *out = given;
    }
    return true;
}

/* Estimates the most memory that jansson allocates to parse `text`. Its tree can be seventy times as large as the
 * text. */
static size_t tree_bytes(slice text) {
    enum { CONTAINER_BYTES = 256, MEMBER_BYTES = 192 };
    size_t bytes = text.len;
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '{' || text.ptr[i] == '[') bytes += CONTAINER_BYTES + MEMBER_BYTES;
        if (text.ptr[i] == ',') bytes += MEMBER_BYTES;
    }
    return bytes;
}

static bool parse_body(route_call *call, error *err) {
    slice text = slice_starts_with(call->body, SLICE("\xEF\xBB\xBF")) ? slice_tail(call->body, 3) : call->body;
    if (text.len == 0) return error_fail(err, ERR_INVALID, "the body is empty, and must be a JSON object");
    size_t bytes = tree_bytes(text);
    if (!account_charge(call->memory, bytes)) return account_fail(call->memory, err);
    call->parsed_bytes += bytes;
    json_error_t why;
    call->parsed_body = json_loadb(text.ptr, text.len, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &why);
    if (call->parsed_body) return true;
    /* The rest of jansson's message quotes the body, which may hold a password. */
    slice cause = slice_head(slice_of(why.text), slice_find(slice_of(why.text), 0, SLICE(" near ")));
    return error_fail(err, ERR_INVALID, "the body is not JSON: %.*s, at line %d, column %d", SLICE_ARGS(cause),
                      why.line, why.column);
}

bool route_body_json(route_call *call, json_t **object, error *err) {
    if (!call->parsed_body && !parse_body(call, err)) return false;
    *object = call->parsed_body;
    json_object_del(*object, ROUTE_WARNINGS_MEMBER);
    if (!json_is_object(*object)) return error_fail(err, ERR_INVALID, "the body must be a JSON object");
    return true;
}

void route_add_header(route_call *call, const char *name, const char *format, ...) {
    assert(call->header_count < ROUTE_HEADERS_MAX);
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    for (char *c = text; *c; c++) {
        if ((unsigned char)*c < ' ' || *c == '\x7F') *c = ' ';
    }
    const char *kept = arena_dup(&call->head_memory, text, strlen(text) + 1);
    if (kept) {
        call->headers[call->header_count++] = (http_field){name, kept};
    } else {
        call->out->failed = true;
    }
}

static int append_dumped(const char *bytes, size_t size, void *out) { return buffer_write(out, bytes, size) ? 0 : -1; }

void jw_value(json_writer *w, const json_t *any) {
    jw_raw(w, SLICE(""));
    if (json_dump_callback(any, append_dumped, w->out, JSON_COMPACT | JSON_ENCODE_ANY) != 0) w->out->failed = true;
}
