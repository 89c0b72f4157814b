#include "http/reply.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/json_writer.h"

void reply_with(http_request *request, http_response response, buffer *body) {
    if (!body->failed) response.body = buffer_slice(body);
    http_respond(request, &response);
    buffer_free(body);
}

http_response reply_read_response(int status, const char *content_type) {
    static const http_field headers[] = {
        {"Retry-After", "1"},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"WWW-Authenticate", "Bearer"},
    };
    /* The middle two are always sent. A 503 adds the first, and a 401 the last. */
    size_t first = status == 503 ? 0 : 1, end = status == 401 ? 4 : 3;
    return (http_response){
        .status = status, .content_type = content_type, .headers = headers + first, .header_count = end - first};
}

size_t reply_usual_headers(int status, http_field headers[static REPLY_HEADERS_MAX]) {
    http_response usual = reply_read_response(status, NULL);
    memcpy(headers, usual.headers, usual.header_count * sizeof *headers);
    return usual.header_count;
}

static const char *error_code(int status) {
    switch (status) {
    case 400: return "invalid_argument";
    case 401: return "unauthenticated";
    case 403: return "forbidden";
    case 404: return "not_found";
    case 405: return "method_not_allowed";
    case 409: return "conflict";
    case 412: return "precondition_failed";
    case 413:
    case 422: return "too_large";
    case 429: return "too_many_requests";
    case 503: return "busy";
    case 408:
    case 504: return "timeout";
    default: return "internal";
    }
}

void reply_failure(http_request *request, http_response response, const char *format, ...) {
    char message[sizeof(error)];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);

    buffer body = {0};
    json_writer w = {.out = &body};
    jw_object(&w);
    jw_object(jw_key(&w, "error"));
    jw_text(jw_key(&w, "code"), error_code(response.status));
    jw_text(jw_key(&w, "message"), message);
    jw_object_end(&w);
    jw_object_end(&w);
    response.content_type = REPLY_JSON;
    reply_with(request, response, &body);
}
