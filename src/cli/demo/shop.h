/* shop.h: the demo's simulation of a web shop, which moves on in steps and writes what its SDKs and agents would send.
 */
#pragma once

#include "base/buffer.h"
#include "model/signal.h"

typedef struct shop shop;

/* Returns a shop whose history starts a day before `start_ns`, a wall time, or NULL if there is no memory. */
shop *shop_create(int64_t start_ns);
/* Frees the shop, which may be NULL. */
void shop_destroy(shop *s);

/* Makes one step, and appends its telemetry to an OTLP request in protobuf for each signal. Check the buffers for
 * failure. Returns false, and does nothing, if the step would pass `until_ns`. */
bool shop_step(shop *s, int64_t until_ns, buffer requests[static SIGNAL_COUNT]);
