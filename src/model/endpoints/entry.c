#include "model/endpoints/entry.h"

#include "base/utf8.h"
#include "model/endpoints/path_template.h"

/* Clients choose methods and the names of operations, so only this much of them counts. */
#define METHOD_MAX_BYTES 20
#define OPERATION_MAX_BYTES 200

static bool is_listed(slice text, const slice *list, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (slice_equal(text, list[i])) return true;
    }
    return false;
}

bool entry_is_one(const record *span) {
    /* Node's instrumentation gives these calls the internal kind. */
    static const slice connects[] = {SLICE_INIT("tcp.connect"), SLICE_INIT("tls.connect"), SLICE_INIT("ipc.connect")};
    if (span->kind == KIND_SERVER || span->kind == KIND_CONSUMER) return true;
    if (span->kind == KIND_CLIENT || span_id_is_set(&span->parent)) return false;
    return !is_listed(text_at(span->text), connects, COUNT(connects));
}

/* Joins two texts with a separator. Most spans have the result as their name already, which is passed as `likely`, and
 * then nothing is copied. */
static slice join(slice prefix, char separator, slice rest, slice likely, buffer *scratch) {
    if (prefix.len == 0) return rest;
    if (likely.len == prefix.len + 1 + rest.len && likely.ptr[prefix.len] == separator &&
        slice_starts_with(likely, prefix) && slice_equal(slice_tail(likely, prefix.len + 1), rest))
        return likely;
    buffer_clear(scratch);
    buffer_append(scratch, prefix);
    buffer_byte(scratch, separator);
    buffer_append(scratch, rest);
    return buffer_slice(scratch);
}

static slice method_of(const convention_values *known) {
    slice method = conventions_http_method(known);
    return slice_equal(method, SLICE("_OTHER")) ? SLICE("HTTP") : method;
}

static bool is_method(slice word) {
    static const slice methods[] = {
        SLICE_INIT("GET"),  SLICE_INIT("POST"),    SLICE_INIT("PUT"),     SLICE_INIT("DELETE"), SLICE_INIT("PATCH"),
        SLICE_INIT("HEAD"), SLICE_INIT("OPTIONS"), SLICE_INIT("CONNECT"), SLICE_INIT("TRACE"),  SLICE_INIT("QUERY"),
        SLICE_INIT("HTTP"), SLICE_INIT("HTTPS"),   SLICE_INIT("_OTHER")};
    return is_listed(word, methods, COUNT(methods));
}

/* Takes the methods off the start of a name, which may be "GET" or "HTTP GET". Unless `*method` is known already, it
 * gets the last of them. */
static slice skip_methods(slice name, slice *method) {
    slice known = *method, rest = name;
    for (slice word; slice_next(&rest, ' ', &word) && (is_method(word) || slice_equal_nocase(word, known));) {
        if (known.len == 0) *method = word;
        name = rest;
    }
    return name;
}

/* Whether this is what an instrumentation calls every request, after the method. */
static bool says_nothing(slice name) {
    static const slice defaults[] = {SLICE_INIT(""),
                                     SLICE_INIT("request"),
                                     SLICE_INIT("route not found"),
                                     SLICE_INIT("http.request"),
                                     SLICE_INIT("http.server"),
                                     SLICE_INIT("ingress"),
                                     SLICE_INIT("Microsoft.AspNetCore.Hosting.HttpRequestIn")};
    return is_listed(name, defaults, COUNT(defaults));
}

slice entry_path(const record *span) {
    slice url = SLICE("");
    for (size_t i = 0; i < span->attribute_count; i++) {
        const attribute *a = span->attributes[i];
        if (a->key->meaning == KEY_URL_PATH && value_string(a->value).len) return path_of_url(value_string(a->value));
        if (a->key->meaning == KEY_URL) url = value_string(a->value);
    }
    return path_of_url(url);
}

static entry_name name_without_route(const record *span, const convention_values *known, buffer *scratch) {
    slice name = text_at(span->text), method = method_of(known), path = entry_path(span);
    int64_t status = conventions_http_status(known);
    bool is_http = method.len || path.len || status >= 0;
    slice rest = skip_methods(name, &method), named_path = path_of_url(rest);
    bool is_chosen = named_path.len ? !slice_equal(named_path, path) && path_has_parameters(rest) : !says_nothing(rest);
    if (is_chosen) return (entry_name){name, NAMED_BY_SENDER};
    if (!is_http) return (entry_name){name, named_path.len ? NAMED_BY_SENDER : NAMED_BY_DEFAULT};
    if (status == 404) return (entry_name){SLICE(ENTRY_UNMATCHED), NAMED_UNMATCHED};

    if (named_path.len) path = named_path;
    if (path.len == 0) return (entry_name){name, NAMED_BY_DEFAULT};
    buffer_clear(scratch);
    if (method.len) buffer_printf(scratch, "%.*s ", SLICE_ARGS(utf8_truncate(method, METHOD_MAX_BYTES)));
    path_template(scratch, path);
    return (entry_name){buffer_slice(scratch), NAMED_BY_PATH};
}

slice entry_operation(const convention_values *known, buffer *scratch) {
    slice type = conventions_string(known, KEY_GRAPHQL_TYPE);
    slice name = conventions_string(known, KEY_GRAPHQL_NAME);
    type = utf8_truncate(type, METHOD_MAX_BYTES);
    return name.len ? join(type, ' ', utf8_truncate(name, OPERATION_MAX_BYTES), SLICE(""), scratch) : type;
}

entry_name entry_name_of(const record *span, const convention_values *known, buffer *scratch) {
    if (span->kind == KIND_SERVER && entry_has_operation(known)) {
        slice operation = entry_operation(known, scratch);
        if (operation.len) return (entry_name){operation, NAMED_BY_OPERATION};
    }
    slice name = text_at(span->text), route = conventions_string(known, KEY_HTTP_ROUTE);
    if (route.len) return (entry_name){join(method_of(known), ' ', route, name, scratch), NAMED_BY_ROUTE};

    slice call = conventions_string(known, KEY_RPC_METHOD);
    if (call.len) {
        slice service = conventions_string(known, KEY_RPC_SERVICE);
        if (!slice_contains(call, SLICE("/"))) call = join(service, '/', call, name, scratch);
        return (entry_name){call, NAMED_BY_ROUTE};
    }
    return span->kind == KIND_SERVER ? name_without_route(span, known, scratch) : (entry_name){name, NAMED_BY_SENDER};
}

bool entry_rename(record *span, slice name, arena *memory) {
    span->entry = arena_keep(memory, &name) ? arena_dup(memory, &name, sizeof name) : NULL;
    return span->entry != NULL;
}
