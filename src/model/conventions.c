#include "model/conventions.h"

static const struct {
    slice name;
    convention_key key;
} keys[] = {
    {SLICE_INIT("http.route"), KEY_HTTP_ROUTE},
    {SLICE_INIT("http.request.method"), KEY_HTTP_METHOD},
    {SLICE_INIT("http.method"), KEY_HTTP_METHOD_OLD},
    {SLICE_INIT("http.response.status_code"), KEY_HTTP_STATUS},
    {SLICE_INIT("http.status_code"), KEY_HTTP_STATUS_OLD},
    {SLICE_INIT("url.path"), KEY_URL_PATH},
    {SLICE_INIT("http.target"), KEY_URL_PATH},
    {SLICE_INIT("url.full"), KEY_URL},
    {SLICE_INIT("http.url"), KEY_URL},
    {SLICE_INIT("url.scheme"), KEY_URL_SCHEME},
    {SLICE_INIT("http.scheme"), KEY_URL_SCHEME},
    {SLICE_INIT("network.protocol.name"), KEY_PROTOCOL},
    {SLICE_INIT("http.request.header.upgrade"), KEY_UPGRADE},
    {SLICE_INIT("http.request.header.accept"), KEY_ACCEPT},
    {SLICE_INIT("http.response.header.content-type"), KEY_CONTENT_TYPE},
    {SLICE_INIT("http.response.header.content_type"), KEY_CONTENT_TYPE},
    {SLICE_INIT("graphql.operation.name"), KEY_GRAPHQL_NAME},
    {SLICE_INIT("graphql.operation.type"), KEY_GRAPHQL_TYPE},
    {SLICE_INIT(REQUEST_ATTRIBUTE), KEY_REQUEST},
    {SLICE_INIT("rpc.method"), KEY_RPC_METHOD},
    {SLICE_INIT("rpc.service"), KEY_RPC_SERVICE},
    {SLICE_INIT("rpc.status_code"), KEY_RPC_STATUS},
    {SLICE_INIT("rpc.response.status_code"), KEY_RPC_STATUS_OLD},
    {SLICE_INIT("rpc.grpc.status_code"), KEY_GRPC_STATUS},
    {SLICE_INIT("rpc.system.name"), KEY_RPC_SYSTEM},
    {SLICE_INIT("rpc.system"), KEY_RPC_SYSTEM_OLD},
    {SLICE_INIT("exception.type"), KEY_EXCEPTION_TYPE},
    {SLICE_INIT("exception.message"), KEY_EXCEPTION_MESSAGE},
    {SLICE_INIT("exception.stacktrace"), KEY_EXCEPTION_STACK},
};

/* The index of each gRPC status is its number. */
static const struct {
    slice name;
    bool server_fault;
} grpc_codes[] = {
    {SLICE_INIT("OK")},
    {SLICE_INIT("CANCELLED")},
    {SLICE_INIT("UNKNOWN"), .server_fault = true},
    {SLICE_INIT("INVALID_ARGUMENT")},
    {SLICE_INIT("DEADLINE_EXCEEDED"), .server_fault = true},
    {SLICE_INIT("NOT_FOUND")},
    {SLICE_INIT("ALREADY_EXISTS")},
    {SLICE_INIT("PERMISSION_DENIED")},
    {SLICE_INIT("RESOURCE_EXHAUSTED")},
    {SLICE_INIT("FAILED_PRECONDITION")},
    {SLICE_INIT("ABORTED")},
    {SLICE_INIT("OUT_OF_RANGE")},
    {SLICE_INIT("UNIMPLEMENTED"), .server_fault = true},
    {SLICE_INIT("INTERNAL"), .server_fault = true},
    {SLICE_INIT("UNAVAILABLE"), .server_fault = true},
    {SLICE_INIT("DATA_LOSS"), .server_fault = true},
    {SLICE_INIT("UNAUTHENTICATED")},
};

convention_key convention_of_key(slice name) {
    for (size_t i = 0; i < COUNT(keys); i++) {
        if (slice_equal(name, keys[i].name)) return keys[i].key;
    }
    return KEY_OTHER;
}

/* Returns a status code, or -1 if the value is none. Proxies have sent codes as strings, and JSON senders as
 * doubles. */
static int64_t code_of(value v) {
    int64_t code;
    if (v.type == VALUE_INT) return v.integer;
    if (v.type == VALUE_DOUBLE) return v.real >= 0 && v.real < INT32_MAX ? (int64_t)v.real : -1;
    return text_to_i64(value_string(v), &code) ? code : -1;
}

static bool grpc_failed(const convention_values *known, span_kind kind) {
    convention_key older = conventions_prefer(known, KEY_RPC_STATUS_OLD, KEY_GRPC_STATUS);
    value status = conventions_value(known, conventions_prefer(known, KEY_RPC_STATUS, older));
    if (status.type == VALUE_EMPTY) return false;
    /* Other RPC systems use the same attributes for codes of their own. */
    slice system = conventions_string(known, conventions_prefer(known, KEY_RPC_SYSTEM, KEY_RPC_SYSTEM_OLD));
    bool numbers_are_grpc = known->of[KEY_GRPC_STATUS] || system.len == 0 || slice_equal(system, SLICE("grpc"));
    int64_t number = numbers_are_grpc ? code_of(status) : -1;
    for (int64_t code = 1; code < (int64_t)COUNT(grpc_codes); code++) {
        if (code == number || slice_equal_nocase(value_string(status), grpc_codes[code].name))
            return kind == KIND_CLIENT || grpc_codes[code].server_fault;
    }
    return false;
}

int64_t conventions_http_status(const convention_values *known) {
    return code_of(conventions_value(known, conventions_prefer(known, KEY_HTTP_STATUS, KEY_HTTP_STATUS_OLD)));
}

bool conventions_span_failed(const record *span, const convention_values *known) {
    if (span->status_code != STATUS_UNSET) return span->status_code == STATUS_ERROR;
    if (span->kind != KIND_SERVER && span->kind != KIND_CLIENT) return false;
    return conventions_http_status(known) >= (span->kind == KIND_SERVER ? 500 : 400) || grpc_failed(known, span->kind);
}
