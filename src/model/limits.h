/* limits.h: the bounds on what one request may hold. A request past one is refused whole, with a message that names
 * it. They may rise but never fall: the WAL replays requests that an earlier release accepted. */
#pragma once

/* How deep arrays and maps may nest. Protobuf libraries stop at 100 messages, which is 33 to 50 of these levels. */
#define LIMIT_VALUE_DEPTH 64
/* Attributes on one resource, scope, record, event, link or data point. SDKs stop at 128 unless told otherwise. */
#define LIMIT_ATTRIBUTES 4096
/* Spans, log records or data points in one request. The Collector sends about 8,192 at a time. */
#define LIMIT_ROWS 4000000
/* Buckets in one histogram data point. SDKs send 16 explicit or at most 320 exponential buckets unless told otherwise.
 */
#define LIMIT_BUCKETS 65536

/* The size of a metric's name or unit, which each of its series repeats. OpenTelemetry allows 255 and 63. Only that
 * metric's points are refused. */
#define LIMIT_METRIC_NAME_BYTES 1024
