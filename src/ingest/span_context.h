/* span_context.h: the step of ingest that looks at each span beside those that came before it: nested server spans
 * become one request (model/nesting), and endless names are bounded (ingest/name_limit.h). */
#pragma once

#include "server/server.h"
#include "store/engine.h"

/* Call this from a decode worker, on a write of spans whose rows are not shared yet. A replay of the write-ahead log
 * knows nothing of earlier spans. So if any span changes, the write gets another payload, which says what became of
 * each; its body is in `body`, which must be empty. */
bool span_context_apply(server *s, engine_write *write, buffer *body, error *err);
