/* fragments.h: Docker and the journal cut a long line into fragments, which a shipper sends as logs of their own. Those
 * that are in one scope of a request are joined here, before the request is stored: docs/logs.md. */
#pragma once

#include "codec/otlp/decoder.h"

/* Returns whether a log that the decoder has read may be a fragment. */
bool fragments_were_seen(decoder *d);
/* Writes the request again, with one log in place of the fragments of each line. The request must have been decoded
 * without an error. Returns false if there was nothing to join, or no memory for it. */
bool fragments_join(slice request, account *memory, buffer *out);
