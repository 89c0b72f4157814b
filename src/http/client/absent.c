/* Takes the place of this folder in the small build, which has no libcurl, so that the callers still link. Each of them
 * refuses its work before it gets here, and says in its own words what the small build cannot do. */
#include "http/client/client.h"
#include "http/client/smtp.h"
#include "http/client/url.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* NOLINTBEGIN(misc-unused-parameters) */
http_client *http_client_create(const http_client_config *config) { UNREACHABLE(); }
void http_client_destroy(http_client *c) { UNREACHABLE(); }
const char *http_client_header(const http_client *c, const char *name) { UNREACHABLE(); }
void http_client_wake(http_client *c) { UNREACHABLE(); }

bool http_client_send(http_client *c, const http_client_request *request, http_client_result *result, error *err) {
    UNREACHABLE();
}

bool smtp_send(const smtp_mail *mail, const cancel *stop, smtp_result *result, error *err) { UNREACHABLE(); }

bool http_url_parse(const char *text, bool guesses_scheme, http_url *out) { UNREACHABLE(); }
void http_url_free(http_url *url) { UNREACHABLE(); }
void http_url_put_escaped(buffer *out, slice text) { UNREACHABLE(); }
/* NOLINTEND(misc-unused-parameters) */
