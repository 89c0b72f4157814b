#include "list_engine.h"

#include <stdlib.h>

#include "base/pb.h"
#include "store/scan_worker.h"
#include "store/spill_file.h"
#include "unit.h"

static bool give_spans(void *context, scan_worker *w, error *err) {
    list_engine *l = context;
    for (size_t i = l->next++; i < l->count; i = l->next++) {
        if (!scan_worker_give_row(w, &l->spans[i], i + 1, LASTS_WHOLE, err)) return false;
    }
    return scan_worker_flush(w, err);
}

static bool scan_blocks(engine *e, const scan *s, const block_spec *spec, error *err) {
    list_engine *l = CONTAINER_OF(e, list_engine, engine);
    if (l->scans++ >= l->scans_in_time && l->scans_in_time) return error_fail(err, ERR_TIMEOUT, "after 0%%");
    l->next = 0;
    if (spec->request.fields & BLOCK_PARENT) l->scans_with_parents++;
    bool ok = scan_workers_run(s, spec, (scan_extent){0}, true, give_spans, l, err);
    if (e->spill) l->most_spilled_bytes = MAX(l->most_spilled_bytes, e->spill->used_bytes);
    return ok;
}

static void make_source(list_engine *l, size_t number, const char *name) {
    buffer *out = &l->encoded[number];
    size_t resource = pb_begin(out, SOURCE_RESOURCE);
    size_t pair = pb_begin(out, 1);
    pb_put_bytes(out, 1, SLICE("service.name"));
    size_t any = pb_begin(out, 2);
    pb_put_bytes(out, VALUE_STRING, slice_of(name));
    pb_end(out, any);
    pb_end(out, pair);
    pb_end(out, resource);
    source_init(&l->sources[number], buffer_slice(out));
}

void list_engine_init(list_engine *l, size_t capacity, size_t memory_bytes) {
    static const engine_ops ops = {.scan_blocks = scan_blocks};
    *l = (list_engine){.engine.ops = &ops,
                       .spans = calloc(capacity, sizeof(record)),
                       .capacity = capacity,
                       .memory.from = &l->limit,
                       .never.deadline_ns = INT64_MAX};
    check(l->spans, "out of memory");
    budget_init(&l->limit, "queries", memory_bytes);
    make_source(l, WEB, "web");
    make_source(l, API, "api");
    l->query = (query){.engine = &l->engine,
                       .from_ns = LIST_START_NS,
                       .to_ns = LIST_START_NS + HOUR_NS,
                       .filter = SLICE(""),
                       .cancel = &l->never,
                       .memory = &l->memory,
                       .results.account = &l->memory};
}

void list_engine_free(list_engine *l) {
    arena_free(&l->query.results);
    budget_destroy(&l->limit);
    free(l->spans);
    for (size_t i = 0; i < SERVICES; i++) buffer_free(&l->encoded[i]);
}

record list_engine_trace(uint64_t number) {
    record parent = {.time_ns = LIST_START_NS + (int64_t)number * MILLISECOND_NS, .span.bytes = {0xFF}};
    memcpy(parent.trace.bytes + 8, &(uint64_t){__builtin_bswap64(number + 1)}, 8);
    return parent;
}

record *list_engine_add(list_engine *l, const record *parent, size_t service, span_kind kind, size_t id_count) {
    check(l->count < l->capacity, "too many spans");
    record *span = &l->spans[l->count++];
    *span = (record){.time_ns = parent->time_ns, .source = &l->sources[service], .trace = parent->trace};
    span->kind = kind & 7;
    span->parent = parent->span;
    memcpy(&span->span, &(uint64_t){__builtin_bswap64(1 + l->count % id_count)}, sizeof span->span);
    return span;
}
