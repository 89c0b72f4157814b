#include "ingest/cors.h"

#include "base/text.h"
#include "http/reply.h"

/* Browsers keep the answer to a preflight for at most two hours. */
#define PREFLIGHT_SECONDS "7200"

typedef struct {
    slice scheme, host, port; /* The port is empty if it is the scheme's usual one. */
} origin_parts;

static bool is_star(slice text) { return slice_equal(text, SLICE("*")); }

static bool is_made_of(slice text, const char *punctuation) {
    for (size_t i = 0; i < text.len; i++) {
        char c = ascii_lower(text.ptr[i]);
        if (!(c >= 'a' && c <= 'z') && !ascii_is_digit(c) && !(c && strchr(punctuation, c))) return false;
    }
    return text.len > 0;
}

static bool is_usual_port(const origin_parts *o) {
    return (slice_equal_nocase(o->scheme, SLICE("http")) && slice_equal(o->port, SLICE("80"))) ||
           (slice_equal_nocase(o->scheme, SLICE("https")) && slice_equal(o->port, SLICE("443")));
}

static bool split_origin(slice text, origin_parts *out) {
    size_t separator = slice_find(text, 0, SLICE("://"));
    if (separator == SLICE_NOT_FOUND) return false;
    slice rest = slice_tail(text, separator + 3);
    if (rest.len && rest.ptr[rest.len - 1] == '/')
        rest.len--; /* An origin copied from the address bar has this slash. */
    size_t bracket = slice_find(rest, 0, SLICE("]"));
    size_t colon = MIN(slice_find(rest, bracket == SLICE_NOT_FOUND ? 0 : bracket, SLICE(":")), rest.len);
    *out = (origin_parts){
        .scheme = slice_head(text, separator), .host = slice_head(rest, colon), .port = slice_tail(rest, colon + 1)};
    if (is_usual_port(out)) out->port = SLICE("");

    uint64_t port;
    slice name = slice_tail(out->host, slice_starts_with(out->host, SLICE("*.")) ? 2 : 0);
    return is_made_of(out->scheme, "+-.") && is_made_of(name, "-._[:]") &&
           (out->port.len == 0 || is_star(out->port) || (text_to_u64(out->port, &port) && port <= UINT16_MAX));
}

bool cors_check_list(slice list, error *err) {
    for (slice item; slice_next(&list, ',', &item);) {
        item = slice_trim(item);
        if (item.len == 0 || is_star(item) || split_origin(item, &(origin_parts){0})) continue;
        return error_fail(err, ERR_INVALID,
                          "'%.*s' is not an origin; write a scheme and a host without a path, as in "
                          "https://app.example.com, and put commas between several",
                          QUOTED_ARGS(item));
    }
    return true;
}

static bool host_matches(slice pattern, slice host) {
    if (!slice_starts_with(pattern, SLICE("*."))) return slice_equal_nocase(pattern, host);
    slice suffix = slice_tail(pattern, 1);
    return host.len > suffix.len && slice_equal_nocase(slice_tail(host, host.len - suffix.len), suffix);
}

bool cors_allows(const char *list, slice origin) {
    origin_parts asking, listed;
    bool has_parts = split_origin(origin, &asking); /* A sandboxed page or a file is "null". */
    for (slice rest = slice_of(list ? list : ""), item; slice_next(&rest, ',', &item);) {
        item = slice_trim(item);
        if (is_star(item)) return has_parts || slice_equal(origin, SLICE("null"));
        if (has_parts && split_origin(item, &listed) && slice_equal_nocase(listed.scheme, asking.scheme) &&
            host_matches(listed.host, asking.host) && (is_star(listed.port) || slice_equal(listed.port, asking.port)))
            return true;
    }
    return false;
}

bool cors_is_preflight(const http_request *request) {
    return slice_equal(request->method, SLICE("OPTIONS")) && http_header(request, "origin").len &&
           http_header(request, "access-control-request-method").len;
}

bool cors_admit(const char *list, http_request *request) {
    slice origin = list ? http_header(request, "origin") : SLICE("");
    if (origin.len == 0 || !cors_allows(list, origin)) return false;
    http_add_header(request, "Access-Control-Allow-Origin", origin);
    /* sendBeacon, which SDKs use when a page closes, always asks for this. No export is judged by its cookies. */
    http_add_header(request, "Access-Control-Allow-Credentials", SLICE("true"));
    http_add_header(request, "Access-Control-Expose-Headers", SLICE("Retry-After"));
    http_add_header(request, "Vary", SLICE("Origin"));
    return true;
}

void cors_answer_preflight(http_request *request) {
    /* The last is Chromium's, for a public page that sends to a private address. */
    static const http_field headers[] = {{"Access-Control-Allow-Methods", "POST"},
                                         {"Access-Control-Max-Age", PREFLIGHT_SECONDS},
                                         {"Access-Control-Allow-Private-Network", "true"}};
    slice wanted = http_header(request, "access-control-request-headers");
    if (is_made_of(wanted, ", !#$%&'*+-.^_`|~")) http_add_header(request, "Access-Control-Allow-Headers", wanted);
    http_respond(request, &(http_response){.status = 204, .headers = headers, .header_count = COUNT(headers)});
}
