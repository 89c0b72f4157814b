/* stream.h: tells a connection that stays open, such as a WebSocket or an event stream, from a slow request.
 * docs/endpoints.md states the rules. */
#pragma once

#include "model/conventions.h"

/* Whether a server span is such a connection. `name` is that of its endpoint. */
bool stream_is_one(const record *span, const convention_values *known, slice name);
