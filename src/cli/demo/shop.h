/* shop.h: the demo's simulation of a web shop, which moves on in steps and says what its SDKs and agents would. */
#pragma once

#include "base/buffer.h"
#include "model/signal.h"

typedef struct shop shop;

/* Its history starts a day before `start_ns`, a wall time. NULL if there is no memory. */
shop *shop_create(int64_t start_ns);
/* Takes NULL. */
void shop_destroy(shop *s);

/* Makes one step, unless that would pass `until_ns`, and appends to an OTLP request in protobuf for each signal. Check
 * the buffers for failure. */
bool shop_step(shop *s, int64_t until_ns, buffer requests[static SIGNAL_COUNT]);
