/* rows.h: what must hold for any request that the decoder is given. */
#pragma once

#include "codec/otlp/otlp.h"

/* Decodes it as a server does, uses the rows as sealing and queries do, and decodes it again as a replay does. False,
 * with the reason, if it is refused. */
bool rows_examine(const otlp_payload *payload, error *err);
