#include "accounts/origin.h"

#include <stdio.h>

#include "http/address.h"

typedef struct {
    slice scheme, authority, path;
} origin_parts;

/* Leaves out a port that the scheme implies. The authority is empty unless the scheme is HTTP's. */
static origin_parts split(slice url) {
    origin_parts parts = {.scheme = slice_head(url, slice_find(url, 0, SLICE("://")))};
    bool secure = slice_equal_nocase(parts.scheme, SLICE("https"));
    if (!secure && !slice_equal_nocase(parts.scheme, SLICE("http"))) return parts;
    slice rest = slice_tail(url, parts.scheme.len + strlen("://")), usual_port = secure ? SLICE(":443") : SLICE(":80");
    parts.authority = slice_head(rest, slice_find(rest, 0, SLICE("/")));
    parts.path = slice_tail(rest, parts.authority.len);
    if (slice_ends_with(parts.authority, usual_port)) parts.authority.len -= usual_port.len;
    return parts;
}

bool origin_parse_public_url(slice text, char url[static PUBLIC_URL_MAX_BYTES], error *err) {
    origin_parts parts = split(text);
    bool plain = parts.authority.len > 0 && parts.authority.ptr[0] != ':' && text.len < PUBLIC_URL_MAX_BYTES;
    for (size_t i = 0; plain && i < text.len; i++)
        plain = text.ptr[i] > ' ' && text.ptr[i] <= '~' && !strchr("?#@\\\"<>", text.ptr[i]);
    if (!plain)
        return error_fail(err, ERR_INVALID,
                          "must be the address at which people open Pintail, in ASCII and with no query or user name, "
                          "such as https://pintail.example.com");
    while (slice_ends_with(parts.path, SLICE("/"))) parts.path.len--;
    int length = snprintf(url, PUBLIC_URL_MAX_BYTES, "%.*s://%.*s%.*s", SLICE_ARGS(parts.scheme),
                          SLICE_ARGS(parts.authority), SLICE_ARGS(parts.path));
    for (size_t i = 0; i < (size_t)length - parts.path.len; i++) url[i] = ascii_lower(url[i]);
    return true;
}

bool origin_is_loopback(slice origin) { return http_host_is_loopback(split(origin).authority); }

bool origin_is_host(slice origin, slice host) { return host.len && slice_equal_nocase(split(origin).authority, host); }

/* A page can set neither header. Browsers send Sec-Fetch-Site only over HTTPS and to loopback, but Origin with every
 * request that may change something; so one with neither is from a program, which has no cookie but its own. */
bool origin_is_own(const http_request *request, const char *public_url) {
    slice site = http_header(request, "sec-fetch-site"), origin = http_header(request, "origin");
    if (site.len && !slice_equal(site, SLICE("same-origin")) && !slice_equal(site, SLICE("none"))) return false;
    if (origin.len == 0) return true;

    bool is_host = origin_is_host(origin, request->host);
    /* A proxy may have rewritten the Host, and then only the browser's word is left. */
    if (!public_url) return is_host || site.len;
    origin_parts page = split(origin), own = split(slice_of(public_url));
    return (slice_equal_nocase(page.scheme, own.scheme) && slice_equal_nocase(page.authority, own.authority)) ||
           (is_host && origin_is_loopback(origin));
}
