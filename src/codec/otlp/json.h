/* json.h: rewrites an OTLP/JSON export request as protobuf, so that one decoder serves both formats. */
#pragma once

#include "codec/otlp/otlp.h"

/* Appends to `out`. Fails with ERR_INVALID, saying where and why, with ERR_LIMIT, or as `out` does. */
bool otlp_json_to_protobuf(signal_kind signal, slice json, buffer *out, error *err);
