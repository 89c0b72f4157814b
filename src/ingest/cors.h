/* cors.h: lets web pages of the listed origins send telemetry from the browser. Nothing can be read that way. */
#pragma once

#include "http/request.h"

/* A list is separated by commas. Each item is an origin such as https://app.example.com:8443, one with a star for its
 * subdomains (*.example.com) or its port (localhost:*) after the scheme, or a star alone. */
bool cors_check_list(slice list, error *err);
/* `list` has been checked, or is NULL. */
bool cors_allows(const char *list, slice origin);

/* A browser's question whether a page may make a request. */
bool cors_is_preflight(const http_request *request);
/* If the request's origin is listed, lets its page read whatever answer it gets. */
bool cors_admit(const char *list, http_request *request);
/* For one that has been admitted. */
void cors_answer_preflight(http_request *request);
