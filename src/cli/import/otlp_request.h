/* otlp_request.h: the lines of a file that are whole OTLP export requests. */
#pragma once

#include "base/buffer.h"
#include "model/signal.h"

/* Returns whether a JSON object has a key such as "resourceSpans" at its top, and if so sets `*signal`. */
bool otlp_request_find_signal(slice object, signal_kind *signal);
/* Appends a request's protobuf, with this service's name for each resource that has none. */
void otlp_request_name_service(buffer *out, slice request, slice service);
