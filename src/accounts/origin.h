/* origin.h: where a browser's request comes from, and what that allows. */
#pragma once

#include "http/request.h"

#define PUBLIC_URL_MAX_BYTES 512

/* Checks a URL such as https://example.com/pintail, and writes it to `url` as a browser would, with no slash at its
 * end. */
bool origin_parse_public_url(slice text, char url[static PUBLIC_URL_MAX_BYTES], error *err);

/* Whether the value of an Origin header names this machine, whatever DNS says. */
bool origin_is_loopback(slice origin);
/* Whether the value of an Origin header names the same host and port as the value of a Host header. */
bool origin_is_host(slice origin, slice host);

/* Returns false if a browser made the request for a page that is not ours. `public_url` may be NULL. */
bool origin_is_own(const http_request *request, const char *public_url);
