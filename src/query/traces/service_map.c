/* A call is a span whose parent is of another service, or one that names a database, a queue or a server that sends no
 * spans itself. So the map is a join of every selected span to its parent, which takes at most two scans:
 *
 * 1. The first counts each span's call to its peer, and finds the parents that are near (near_parents.h).
 * 2. The second, if any span is left without one, looks for the parents of those (orphans.h).
 *
 * Neither keeps anything for a span that has found its parent, so memory does not grow with the range. If there is
 * no room for the orphans, even on disk, the traces are divided by their hash and each share is joined by itself. */
#include "query/traces/service_map.h"

#include "base/parallel.h"
#include "model/block/block_filter.h"
#include "query/pages/endpoints.h"
#include "query/traces/near_parents.h"
#include "query/traces/span_hash.h"

#define SERVICES_MAX 10000
/* How long before or after the range a parent may start. */
#define PARENT_REACH_NS HOUR_NS

/* ---- Calls ---- */

typedef struct {
    call_tally tally;
    uint64_t last_seq;
    bool weighted;
} map_worker;

typedef struct {
    block_sink sink;
    query *query;
    map_graph *graph;
    parent_search search;
    unsigned share, shares;
    span_classes classes;
    near_parents near;
    map_worker workers[PARALLEL_WORKERS_MAX];
    call_tally shared_tally; /* It has the calls whose parent was in another block. */
} map_builder;

static bool keep_share(const map_builder *m, column_block *b, row_selection *rows, error *err) {
    if (m->shares == 1) return true;
    uint16_t *kept = arena_alloc(b->memory, rows->count * sizeof *kept);
    if (!kept) return account_fail(b->memory->account, err);
    if (!block_load(b, BLOCK_TRACE, err)) return false;
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++) {
        kept[count] = rows->rows[i];
        count += (uint32_t)span_hash(trace_hash(&b->trace[rows->rows[i]]), &(span_id){0}) % m->shares == m->share;
    }
    *rows = (row_selection){.rows = kept, .count = count};
    return true;
}

static bool note_last_seq(map_worker *w, column_block *b, row_selection rows, error *err) {
    if (b->end_seq) {
        w->last_seq = MAX(w->last_seq, b->end_seq - 1);
        return true;
    }
    if (!block_load(b, BLOCK_SEQ, err)) return false;
    uint64_t last_seq = w->last_seq;
    for (size_t i = 0; i < rows.count; i++) last_seq = MAX(last_seq, b->seq[rows.rows[i]]);
    w->last_seq = last_seq;
    return true;
}

/* The rows that are not selected may still be parents. */
static bool add_block(block_sink *self, unsigned worker, column_block *b, row_selection selected, error *err) {
    map_builder *m = CONTAINER_OF(self, map_builder, sink);
    map_worker *w = &m->workers[worker];
    row_selection rows = selection_of_all(b->rows);
    if (!keep_share(m, b, &selected, err)) return false;
    if (selected.count == 0) return true;
    call_span *spans;
    if (!block_filter_times(b, m->search.from_ns, m->search.to_ns, &rows, err) || !keep_share(m, b, &rows, err) ||
        !call_spans_read(&m->classes, b, rows, selected, &spans, &w->weighted, err))
        return false;
    /* All is loaded before anything is counted, so that a damaged block is left out whole. */
    if (!block_load(b, BLOCK_TIME, err) || !note_last_seq(w, b, selected, err)) return false;
    call_tally_add_spans(&w->tally, spans, rows.count);
    return near_parents_add(&m->near, b, rows, spans, &w->tally, err);
}

static bool join_share(map_builder *m, error *err) {
    query *q = m->query;
    orphans *left = orphans_create(q);
    if (!left) return query_no_memory(q, err);
    near_parents_init(&m->near, left, &m->shared_tally, q);
    const filter_term *keys[PEER_KEYS_MAX];
    block_request request = {
        .fields = CALL_SPAN_FIELDS | BLOCK_SEQ, .keys = keys, .key_count = peer_list_keys(FOR_PEER, keys)};
    bool ok = engine_scan_blocks(q->engine, &m->search.selected, &request, &m->sink, err) &&
              near_parents_finish(&m->near, err);
    near_parents_free(&m->near);
    for (size_t i = 0; i < COUNT(m->workers); i++) m->search.last_seq = MAX(m->search.last_seq, m->workers[i].last_seq);
    ok = ok && orphans_resolve(left, &m->search, &m->classes, &m->shared_tally, err);
    orphans_free(left);
    return ok;
}

static bool fill_graph(map_builder *m, error *err) {
    query *q = m->query;
    m->graph = map_graph_create(q);
    const call_tally *tallies[PARALLEL_WORKERS_MAX + 1] = {[PARALLEL_WORKERS_MAX] = &m->shared_tally};
    for (size_t i = 0; i < PARALLEL_WORKERS_MAX; i++) {
        tallies[i] = &m->workers[i].tally;
        q->weighted |= m->workers[i].weighted;
    }
    q->caveats.names_folded |= m->classes.folded;
    if (m->graph && call_tallies_give(tallies, COUNT(tallies), &m->classes, m->graph)) return true;
    if (m->graph) map_graph_free(m->graph);
    return query_no_memory(q, err);
}

/* Makes the builder's graph, which the caller must free unless this fails. */
static bool count_calls(void *context, unsigned shares, error *err) {
    map_builder *m = context;
    span_classes_init(&m->classes, m->query->memory);
    call_tally_init(&m->shared_tally, m->query->memory);
    for (size_t i = 0; i < COUNT(m->workers); i++) call_tally_init(&m->workers[i].tally, m->query->memory);

    bool ok = true;
    m->shares = shares;
    for (m->share = 0; ok && m->share < shares; m->share++) ok = join_share(m, err);
    ok = ok && fill_graph(m, err);

    for (size_t i = 0; i < COUNT(m->workers); i++) call_tally_free(&m->workers[i].tally);
    call_tally_free(&m->shared_tally);
    span_classes_free(&m->classes);
    return ok;
}

/* ---- The services' own figures ---- */

static bool add_role_figures(query *q, span_role role, map_graph *graph, error *err) {
    endpoint_row *rows;
    size_t count;
    q->wants_service_ids = true;
    bool ok = query_endpoints(q, &(endpoint_options){.role = role, .by = SLICE("service")},
                              &(query_page){.limit = SERVICES_MAX}, &rows, &count, err);
    q->wants_service_ids = false;
    if (!ok) return false;
    for (const endpoint_row *row = rows; row < rows + count; row++) {
        map_node *service = map_graph_service(graph, row->labels->value);
        if (!service) return query_no_memory(q, err);
        service->count += (double)row->count;
        service->errors += (double)row->errors;
        service->p95_ms = row->stats[STAT_P95];
    }
    return true;
}

/* Endpoints come last, so that theirs is the latency of a service that has both. */
static bool add_figures(query *q, map_graph *graph, error *err) {
    return add_role_figures(q, ROLE_TASK, graph, err) && add_role_figures(q, ROLE_ENDPOINT, graph, err);
}

bool query_service_map(query *q, service_map *out, error *err) {
    map_builder m = {.sink.add = add_block,
                     .query = q,
                     .search.from_ns = MAX(q->from_ns - PARENT_REACH_NS, 0),
                     .search.to_ns = MIN(q->to_ns, INT64_MAX - PARENT_REACH_NS) + PARENT_REACH_NS};
    if (!query_scan(q, SIGNAL_SPANS, FILTER_SPANS, &m.search.selected, err) ||
        !query_in_shares(q, count_calls, &m, err))
        return false;
    bool ok = add_figures(q, m.graph, err) && map_graph_finish(m.graph, out, err);
    map_graph_free(m.graph);
    return ok;
}
