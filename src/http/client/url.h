/* url.h: checks and takes apart the URLs that users configure, by the same rules as the client that will use them. */
#pragma once

#include "base/buffer.h"

/* A URL in its normal form, in which an empty path is "/". It owns its strings. */
typedef struct {
    char *whole; /* It may hold credentials, so it is never shown. */
    char *without_password;
    char *without_credentials; /* It has no user name either. */
    char *host;
    bool is_http; /* The scheme is http or https. */
    bool has_query_or_fragment;
} http_url;

/* Returns false, and leaves `*out` zero, unless `text` is an absolute URL and there is memory. With `guesses_scheme`,
 * "localhost:4318" is taken for "http://localhost:4318". */
bool http_url_parse(const char *text, bool guesses_scheme, http_url *out);
/* Frees the strings and leaves `*url` zero, which it may be already. */
void http_url_free(http_url *url);

/* Appends `text` as a value in a query, with all but letters, digits and "-._~" percent-encoded. */
void http_url_put_escaped(buffer *out, slice text);
