#include "server/dashboard.h"

#include <stdio.h>

#include "base/text.h"
#include "http/reply.h"
#include "server/dashboard_files.h"

/* Nothing inline and nothing from elsewhere; and with Trusted Types, no script can turn a string into markup. */
static const char policy[] = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                             "connect-src 'self'; base-uri 'self'; form-action 'self'; frame-ancestors 'none'; "
                             "require-trusted-types-for 'script'; trusted-types 'none'";

static const http_field page_headers[] = {
    {"Content-Security-Policy", policy},
    {"Cache-Control", "no-cache"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "same-origin"},
};

/* The first parts of the server's own paths, under which no page lies. */
static const char *const reserved_parts[] = {"api", "assets", "health", "v1"};

static slice first_part(slice path) {
    slice rest = slice_tail(path, 1), part = {0};
    slice_next(&rest, '/', &part);
    return part;
}

static bool is_reserved(slice path) {
    for (size_t i = 0; i < COUNT(reserved_parts); i++) {
        if (slice_equal(first_part(path), slice_of(reserved_parts[i]))) return true;
    }
    return slice_equal(path, SLICE("/metrics"));
}

static bool is_plain_part(slice part) {
    for (size_t i = 0; i < part.len; i++) {
        char c = ascii_lower(part.ptr[i]);
        if (!(c >= 'a' && c <= 'z') && !ascii_is_digit(c) && c != '-' && c != '_' && c != '.' && c != '~') return false;
    }
    return part.len && !slice_equal(part, SLICE(".")) && !slice_equal(part, SLICE(".."));
}

bool dashboard_parse_base_path(slice text, char path[static DASHBOARD_BASE_PATH_MAX], error *err) {
    slice parts = slice_tail(text, slice_starts_with(text, SLICE("/")));
    while (parts.len && parts.ptr[parts.len - 1] == '/') parts.len--;
    for (slice rest = parts, part; slice_next(&rest, '/', &part);) {
        if (is_plain_part(part)) continue;
        return error_fail(err, ERR_INVALID,
                          "'%.*s' is not a path such as /pintail, of letters, digits and -_.~ between its slashes",
                          QUOTED_ARGS(text));
    }
    if (parts.len + 1 >= DASHBOARD_BASE_PATH_MAX)
        return error_fail(err, ERR_LIMIT, "is longer than %d bytes", DASHBOARD_BASE_PATH_MAX - 1);
    snprintf(path, DASHBOARD_BASE_PATH_MAX, "%s%.*s", parts.len ? "/" : "", SLICE_ARGS(parts));
    if (!is_reserved(slice_of(path))) return true;
    return error_fail(err, ERR_INVALID, "'%.80s' would hide the server's own routes; choose another", path);
}

void dashboard_strip_base_path(const char *base_path, http_request *request) {
    if (!base_path[0] || !slice_starts_with(request->path, slice_of(base_path))) return;
    slice rest = slice_tail(request->path, strlen(base_path));
    if (rest.len == 0) request->path = SLICE("/");
    if (slice_starts_with(rest, SLICE("/"))) request->path = rest;
}

/* Whether an Accept or Accept-Encoding header lists `name`, with a weight above 0. */
static bool accepts(slice header, slice name) {
    for (slice item, part; slice_next(&header, ',', &item);) {
        if (!slice_next(&item, ';', &part) || !slice_equal_nocase(slice_trim(part), name)) continue;
        slice weight = slice_trim(item);
        double value;
        return !(slice_starts_with(weight, SLICE("q=")) && text_to_double(slice_tail(weight, 2), &value) && value == 0);
    }
    return false;
}

/* A file's bytes are part of the program, so the response may borrow them and has nothing to free. */
static void release_nothing(void *context) { (void)context; }

static void send_file(http_request *request, const dashboard_file *file) {
    bool gzipped = accepts(http_header(request, "accept-encoding"), SLICE("gzip"));
    static const http_field headers[] = {
        {"Cache-Control", "public, max-age=31536000, immutable"},
        {"X-Content-Type-Options", "nosniff"},
        {"Vary", "Accept-Encoding"},
        {"Content-Encoding", "gzip"},
    };
    http_respond(request, &(http_response){.status = 200,
                                           .content_type = file->content_type,
                                           .headers = headers,
                                           .header_count = gzipped ? COUNT(headers) : COUNT(headers) - 1,
                                           .body = gzipped ? file->gzipped : file->plain,
                                           .release = release_nothing});
}

static void send_page(const char *base_path, http_request *request) {
    buffer body = {0};
    buffer_append(&body, dashboard_page_head);
    buffer_text(&body, base_path);
    buffer_append(&body, dashboard_page_tail);
    http_response response = {.status = 200,
                              .content_type = "text/html; charset=utf-8",
                              .headers = page_headers,
                              .header_count = COUNT(page_headers)};
    reply_with(request, response, &body);
}

bool dashboard_answer(const char *base_path, http_request *request) {
    if (!slice_equal(request->method, SLICE("GET")) && !slice_equal(request->method, SLICE("HEAD"))) return false;
    for (size_t i = 0; i < dashboard_file_count; i++) {
        if (!slice_equal(request->path, dashboard_files[i].path)) continue;
        send_file(request, &dashboard_files[i]);
        return true;
    }
    /* Only the page's script knows which paths are pages. A program that mistypes a route should still get 404. */
    bool is_browsing = accepts(http_header(request, "accept"), SLICE("text/html")) && !is_reserved(request->path);
    if (!is_browsing && !slice_equal(request->path, SLICE("/"))) return false;
    send_page(base_path, request);
    return true;
}
