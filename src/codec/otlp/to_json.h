/* to_json.h: rewrites an export request's protobuf as OTLP/JSON, the way the Collector writes it. */
#pragma once

#include "base/json_writer.h"
#include "model/signal.h"

/* The request must be one that we wrote, so that its numbers are packed, and its nesting is within bounds. */
void otlp_protobuf_to_json(signal_kind signal, slice request, json_writer *w);
