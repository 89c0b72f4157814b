/* inflate.h: undoes a body's content encoding. */
#pragma once

#include "codec/otlp/otlp.h"

/* Fills the empty buffer `out`, whose account is charged before any memory is used. `compression` is not OTLP_PLAIN.
 * Fails with ERR_LIMIT past `max_bytes` and ERR_INVALID for damaged data. Any thread may call it. */
bool otlp_inflate(otlp_compression compression, slice body, size_t max_bytes, buffer *out, error *err);
