/* libcurl.h: what HTTP and SMTP share in their use of libcurl. Private to this folder. */
#pragma once

#include <curl/curl.h>
#include <stdbool.h>

/* Returns a new handle, or NULL if there is no memory. The first call initialises the library, so a server that sends
 * nothing never pays for that. Any thread may call it. */
CURL *libcurl_create_handle(void);

/* Chooses the certificates that a handle trusts, as http_client_config describes. `path` may be NULL. Returns false if
 * there is no memory. */
bool libcurl_choose_ca(CURL *handle, const char *path, bool reads_curl_ca_bundle);

/* Appends a copy of `line`. Returns false, and leaves the list as it was, if there is no memory. */
bool libcurl_append(struct curl_slist **list, const char *line);

/* Returns the last HTTP status or SMTP reply code that the handle has received, or 0. */
int libcurl_status(CURL *handle);
