/* reply.h: the forms of answer that several routes give. */
#pragma once

#include "http/request.h"

#define REPLY_JSON "application/json"
#define REPLY_TEXT "text/plain; charset=utf-8"

/* The two arguments of "%.*s" for a client's text, cut so that it leaves room for the rest of a message. */
#define QUOTED_ARGS(s) SLICE_ARGS(slice_head(s, 120))

/* Sends `body` and frees it. If it could not be written for lack of memory, the status goes out alone. */
void reply_with(http_request *request, http_response response, buffer *body);

/* The headers of every answer that holds stored data or a client's own text. */
http_response reply_read_response(int status, const char *content_type);

#define REPLY_HEADERS_MAX 3
/* The same, and what `status` calls for. Returns their number. */
size_t reply_usual_headers(int status, http_field headers[static REPLY_HEADERS_MAX]);

/* The API's {"error": {"code", "message"}}, with the code that belongs to the status. */
void reply_failure(http_request *request, http_response response, const char *format, ...) PRINTF_LIKE(3);
#define reply_error(request, status, ...) reply_failure(request, reply_read_response(status, NULL), __VA_ARGS__)
