#include "ingest/span_context.h"

#include "codec/otlp/encode.h"
#include "server/state.h"

bool span_context_apply(server *s, engine_write *write, buffer *body, error *err) {
    batch *spans = write->rows;
    bool changed = false;
    recall_once(s, spans->project, RECALL_REQUESTS);
    if (!nesting_apply(s->nesting, spans, &changed, err) ||
        !name_limit_apply(s->name_limit, spans, clock_steady_ns(), &changed, err))
        return false;
    if (!changed) return true;

    otlp_put_chosen(body, spans, NULL);
    otlp_replace_body(&write->payload, buffer_slice(body));
    write->refused_rows = SLICE("");
    return buffer_ok(body, err);
}
