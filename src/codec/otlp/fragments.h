/* fragments.h: Docker and the journal cut a long line into pieces, which a shipper sends as logs of their own. Those
 * that are in one scope of a request are joined here, before the request is stored: docs/logs.md. */
#pragma once

#include "codec/otlp/decoder.h"

/* Whether a log that the decoder has read may be a piece. */
bool pieces_were_met(decoder *d);
/* Writes the request again, with one log in place of the pieces of each line. It must have been decoded without fault.
 * False if there was nothing to join, or no memory for it. */
bool pieces_join(slice request, account *memory, buffer *out);
