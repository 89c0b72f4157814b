/* reply.h: the forms of answer that several handlers give. Call these on the event loop's thread. */
#pragma once

#include "http/request.h"

#define REPLY_JSON "application/json"
#define REPLY_TEXT "text/plain; charset=utf-8"
#define REPLY_STOPPING_MESSAGE "the server is stopping"

/* The two arguments of "%.*s" for a client's text, cut so that it leaves room for the rest of a message. */
#define QUOTED_ARGS(s) SLICE_ARGS(slice_head(s, 120))

/* Sends `body` and frees it. If it could not be written for lack of memory, the status goes out alone. */
void reply_with(http_request *request, http_response response, buffer *body);

/* Returns a response with the headers of every answer that holds stored data or a client's own text, and with those
 * that `status` calls for. */
http_response reply_read_response(int status, const char *content_type);

#define REPLY_HEADERS_MAX 3
/* Copies the headers of reply_read_response, for a caller that adds its own. Returns their number. */
size_t reply_usual_headers(int status, http_field headers[static REPLY_HEADERS_MAX]);

/* Answers with the API's {"error": {"code", "message"}}, with the code that belongs to the status. */
void reply_failure(http_request *request, http_response response, const char *format, ...) PRINTF_LIKE(3);
#define reply_error(request, status, ...) reply_failure(request, reply_read_response(status, NULL), __VA_ARGS__)
