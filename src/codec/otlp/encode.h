/* encode.h: writes rows as OTLP's protobuf, such that decoding gives the same rows again.
 *
 * Every function appends to `out`, which the caller checks for a failed write. */
#pragma once

#include "codec/otlp/fields.h"
#include "model/batch.h"

/* Two messages, one inside the other, that are being written. */
typedef struct {
    size_t outer, inner;
} otlp_open_messages;

/* Opens a resource and its scope. A request is any number of these, each around its records or metrics. */
otlp_open_messages otlp_begin_source(buffer *out, const source *from);
/* Opens a metric and its data, around its points. */
otlp_open_messages otlp_begin_metric(buffer *out, const metric *m);
/* Closes what either of those has opened. */
void otlp_end(buffer *out, otlp_open_messages begun);

void otlp_put_span(buffer *out, const record *span);
void otlp_put_log(buffer *out, const record *log);
void otlp_put_point(buffer *out, const point *p);

/* Writes a request with the rows for which `chosen` is true, in their order. For spans or logs, NULL chooses all. */
void otlp_put_chosen(buffer *out, const batch *rows, const bool *chosen);

/* Copies all of a message's fields but those with this tag. */
void otlp_put_fields_except(buffer *out, slice message, uint32_t tag);
