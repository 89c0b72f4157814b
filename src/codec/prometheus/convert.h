/* convert.h: rewrites a request of Prometheus remote write 1.0 as OTLP.
 *
 * The result depends on what earlier requests said of each metric. So it is the result that goes into the WAL, where it
 * replays the same whatever is known by then, and whatever these rules have become. */
#pragma once

#include "codec/otlp/otlp.h"
#include "codec/prometheus/families.h"

#define PROMETHEUS_V2_MESSAGE                                                                                          \
    "this is remote write 2.0, and Pintail takes 1.0; set protobuf_message: prometheus.WriteRequest"

/* Samples that have no form in OTLP, and so are missing from the result. */
typedef struct {
    size_t count;
    char message[256]; /* Says why the first was left out. */
} prometheus_omissions;

/* Converts a WriteRequest to an ExportMetricsServiceRequest of at most `max_bytes`, which is appended to `out`. */
bool prometheus_convert(slice request, project_id project, families *known, size_t max_bytes, buffer *out,
                        prometheus_omissions *omitted, error *err);

/* Inflates a whole payload, converts it and compresses the result into the empty buffer `out`, which the payload then
 * borrows. On the way in, OTLP_PLAIN stands for the protocol's own compression, Snappy. Fails as otlp_decode does. Any
 * thread may call it. */
bool prometheus_rewrite(otlp_payload *payload, families *known, size_t max_bytes, buffer *out,
                        prometheus_omissions *omitted, error *err);
