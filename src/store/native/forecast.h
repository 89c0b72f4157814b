/* forecast.h: works out from the latest segments how fast the store grows, and what will stop that. */
#pragma once

#include "store/native/native_store.h"

/* Sets `bytes_per_day`, `settled_bytes` and `allowance_bytes`. The caller holds the store's lock. */
void forecast_fill(const native_store *s, engine_stats *out);
