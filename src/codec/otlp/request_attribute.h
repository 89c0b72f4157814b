/* request_attribute.h: carries through OTLP what a server span counts for, where that depends on other spans.
 *
 * A span with MARK_IN_CONTEXT is written with the attribute `pintail.request`, and the decoder takes that attribute off
 * again. So the write-ahead log, an export and a migration give the same answers, in whatever order and pages their
 * spans are read. docs/formats/model.md describes the value. */
#pragma once

#include "codec/otlp/decoder.h"

/* Writes the attribute as a field of a Span. */
void request_attribute_put(buffer *out, const record *span);

/* Sets a server span's endpoint, failure and marks from `found`, the map that is the attribute's value. It then no
 * longer has the attribute. */
bool request_attribute_apply(decoder *d, record *span, const value *found);
