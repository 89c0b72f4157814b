/* retention.h: applies the decisions of store/retention.h to segments. The steps that remove them are declared in
 * maintenance.h. */
#pragma once

#include "store/native/native_store.h"

/* Returns when the next segment expires, by retention_now_ns, or NEVER_NS. Only the sealer may call this. */
int64_t expiry_next_ns(const native_store *s);

/* Sets the stats that say how the store grows. The caller holds the store's lock. */
void native_forecast(const native_store *s, engine_stats *out);
