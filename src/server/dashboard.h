/* dashboard.h: serves the dashboard in ui/. Its files hold no data, so anyone may have them. */
#pragma once

#include "http/request.h"

#define DASHBOARD_BASE_PATH_MAX 256

/* Checks `text`, and writes it as a base path: empty, or with a slash at its start and none at its end. The result
 * needs no escaping in a URL or in HTML. */
bool dashboard_parse_base_path(slice text, char path[static DASHBOARD_BASE_PATH_MAX], error *err);

/* Takes the base path off a request that has it. A request without it is served too, since a proxy may have taken it
 * off. */
void dashboard_strip_base_path(const char *base_path, http_request *request);

/* Answers a request that no route has, if it is for the dashboard. Returns whether it did. */
bool dashboard_answer(const char *base_path, http_request *request);
