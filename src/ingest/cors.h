/* cors.h: lets web pages of the listed origins send telemetry from the browser. Nothing can be read that way. */
#pragma once

#include "http/request.h"

/* Checks a list of origins, which is separated by commas. Each item is an origin such as https://app.example.com:8443,
 * one with a star for its subdomains (*.example.com) or its port (localhost:*) after the scheme, or a star alone. */
bool cors_check_list(slice list, error *err);
/* Returns whether `origin` is in `list`, which has passed cors_check_list or is NULL. */
bool cors_allows(const char *list, slice origin);

/* Returns whether the request is a preflight: a browser's question whether a page may make a request. */
bool cors_is_preflight(const http_request *request);
/* If the request's origin is listed, adds the headers that let its page read the answer, and returns true. */
bool cors_admit(const char *list, http_request *request);
/* Answers a preflight that cors_admit has admitted. */
void cors_answer_preflight(http_request *request);
