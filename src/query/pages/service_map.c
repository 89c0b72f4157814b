/* A call is a span whose parent is of another service, or one that names a database, a queue or a server that sends no
 * spans itself. The sample is made of spans that are next to each other in time, so most parents are in it; the others
 * are looked up. A quiet service that the sample misses gets a small one of its own. */
#include "query/pages/service_map.h"

#include "base/table.h"
#include "model/sampling.h"
#include "query/pages/endpoints.h"
#include "query/pages/map_graph.h"
#include "query/pages/peers.h"
#include "query/pages/sample.h"
#include "query/service_names.h"

#define SAMPLE_SPANS 16384
#define QUIET_SERVICES_MAX 16
#define QUIET_SAMPLE_SPANS 256
#define SERVICES_MAX 10000
/* One lookup seeks this many parents, each of which takes two terms of a filter. */
#define LOOKUP_SPANS 100
#define LOOKUPS_MAX SAMPLE_WINDOWS
_Static_assert(2 * LOOKUP_SPANS <= FILTER_MAX_TERMS, "a lookup fits into one filter");
/* How long before or after its child a parent is looked for. */
#define PARENT_REACH_NS HOUR_NS

typedef struct {
    const record *row;    /* It is NULL for a parent that has not been found. */
    const record *answer; /* Its child that counts a request, or NULL. */
    bool wraps_query;     /* It has a child that calls a database. */
} known_span;

typedef struct {
    query *query;
    map_graph *graph;
    table spans; /* The known_span of each span of one window and of their parents, by span_key. */
} map_builder;

/* Finds or adds a span. Returns NULL if the memory is refused. */
static known_span *find_span(map_builder *m, const trace_id *trace, const span_id *span, bool *added) {
    span_key key = {.trace = *trace, .span = *span};
    return table_upsert(&m->spans, SLICE_OF_OBJECT(key), added);
}

static bool is_query(const record *span) { return span->kind == KIND_CLIENT && peer_category(span) == WORK_DATABASE; }

static bool counts_request(const record *span) {
    return span_role_of(span) == ROLE_ENDPOINT && !(span->marks & MARK_LATE_FAILURE);
}

/* Whether another child of the parent counts this span's request. Nested server spans are both the caller's children if
 * each reads its context from the headers. */
static bool is_counted_by_sibling(const record *span, const known_span *parent) {
    return span->kind == KIND_SERVER && !counts_request(span) && parent->answer &&
           slice_equal(parent->answer->source->resource, span->source->resource);
}

/* Adds the spans' calls to the graph. A library above a driver has a span of its own for each query, which is not a
 * second call. Returns false if the memory is refused. */
static bool add_spans(map_builder *m, const listed_record *spans, size_t count, double weight) {
    for (const listed_record *next = spans; next < spans + count; next++) {
        const record *span = &next->row;
        known_span *parent = find_span(m, &span->trace, &span->parent, NULL);
        if (!parent) return false;
        if (is_query(span)) parent->wraps_query = true;
        if (counts_request(span)) parent->answer = span;
    }
    for (const listed_record *next = spans; next < spans + count; next++) {
        const record *span = &next->row;
        const known_span *own = find_span(m, &span->trace, &span->span, NULL);
        const known_span *parent = find_span(m, &span->trace, &span->parent, NULL);
        if (!own || !parent) return false;
        if ((own->wraps_query && is_query(span)) || is_counted_by_sibling(span, parent)) continue;
        if (span->marks & MARK_SAMPLED) m->query->weighted = true;
        if (!map_graph_add_span(m->graph, span, parent->row, weight * sampling_adjusted_count(span))) return false;
    }
    return true;
}

/* ---- Windows ---- */

static bool add_known(map_builder *m, const record_list *spans) {
    for (size_t i = 0; i < spans->count; i++) {
        const record *span = &spans->items[i].row;
        known_span *known = find_span(m, &span->trace, &span->span, NULL);
        if (!known) return false;
        known->row = span;
    }
    return true;
}

/* Looks up the missing parents of the spans from `*next` on, as far as one filter goes, and moves `*next` there. */
static bool look_up_parents(map_builder *m, query *sub, const record_list *spans, size_t *next, error *err) {
    filter_builder b = {.memory = &sub->results};
    const filter_node *wanted = NULL;
    size_t missing = 0;
    sub->from_ns = INT64_MAX;
    sub->to_ns = 0;
    for (; *next < spans->count && missing < LOOKUP_SPANS; ++*next) {
        const record *span = &spans->items[*next].row;
        bool may_be_called = (span->entry || span->kind == KIND_SERVER) && span_id_is_set(&span->parent);
        if (!may_be_called) continue;
        bool added;
        if (!find_span(m, &span->trace, &span->parent, &added)) return query_no_memory(sub, err);
        if (!added) continue;
        missing++;
        const filter_node *in_trace = filter_build_trace(&b, &span->trace);
        wanted = filter_build_or(&b, wanted, filter_build_and(&b, in_trace, filter_build_span(&b, &span->parent)));
        sub->from_ns = MIN(sub->from_ns, MAX(span->time_ns - PARENT_REACH_NS, 0));
        sub->to_ns = MAX(sub->to_ns, MIN(span->time_ns, INT64_MAX - PARENT_REACH_NS) + PARENT_REACH_NS);
    }
    if (missing == 0) return true;
    record_list parents;
    if (!query_narrow(sub, &b, wanted, err) ||
        !query_records(sub, SIGNAL_SPANS, POSITION_LAST, 2 * missing, &parents, err))
        return false;
    if (!add_known(m, &parents)) return query_no_memory(sub, err);
    return true;
}

/* Uses as many of the window's spans as that many lookups suffice for, and sets `*used` to their number. */
static bool map_window(map_builder *m, const sample_window *window, size_t lookups, size_t *used, error *err) {
    query *q = m->query, sub = query_subquery(q, 0, 0);
    sub.filter = SLICE("");
    *used = 0;
    bool ok = true;
    if (!add_known(m, &window->rows)) ok = query_no_memory(q, err);
    for (size_t i = 0; ok && i < lookups && *used < window->rows.count; i++)
        ok = look_up_parents(m, &sub, &window->rows, used, err);
    if (ok && *used) {
        double weight = (double)window->stands_for / (double)*used;
        if (!add_spans(m, window->rows.items, *used, weight)) ok = query_no_memory(q, err);
    }
    table_free(&m->spans);
    return query_subquery_end(q, &sub, ok);
}

static bool map_sample(map_builder *m, error *err) {
    query *q = m->query;
    sample taken;
    bool ok = sample_take(q, (sample_plan){.signal = SIGNAL_SPANS, .rows = SAMPLE_SPANS}, &taken, err);
    for (size_t i = 0, used; ok && i < taken.window_count; i++) {
        ok = map_window(m, &taken.windows[i], LOOKUPS_MAX / taken.window_count, &used, err);
        q->sampled_rows -= taken.windows[i].rows.count - used;
    }
    for (const source_count *from = taken.sources; ok && from < taken.sources + taken.source_count; from++) {
        map_vertex *service = map_graph_service(m->graph, from->source);
        if (service) service->spans += from->rows;
        if (!service) ok = query_no_memory(q, err);
    }
    sample_free(&taken);
    return ok;
}

static bool map_quiet_service(map_builder *m, const map_vertex *service, error *err) {
    query *q = m->query, sub = query_subquery(q, q->from_ns, q->to_ns);
    filter_builder b = {.memory = &sub.results};
    const filter_node *of_service = service_id_build_filter(&b, service->shown.name);
    sample_window newest = {.stands_for = service->spans};
    size_t used = 0;
    bool ok = query_narrow(&sub, &b, of_service, err) &&
              query_records(&sub, SIGNAL_SPANS, POSITION_LAST, QUIET_SAMPLE_SPANS, &newest.rows, err) &&
              map_window(m, &newest, 1, &used, err);
    q->sampled_rows = MIN(q->sampled_rows + used, q->sampled_of);
    return query_subquery_end(q, &sub, ok);
}

static bool map_quiet_services(map_builder *m, error *err) {
    for (size_t i = 0, left = QUIET_SERVICES_MAX; left > 0; i++) {
        const map_vertex *next = map_graph_vertex_at(m->graph, i);
        if (!next) break;
        if (next->sampled || !next->spans) continue;
        if (!map_quiet_service(m, next, err)) return false;
        left--;
    }
    return true;
}

/* ---- The services' own figures ---- */

static bool add_role_figures(map_builder *m, span_role role, error *err) {
    query *q = m->query;
    endpoint_row *rows;
    size_t count;
    q->wants_service_ids = true;
    bool ok = query_endpoints(q, &(endpoint_options){.role = role, .by = SLICE("service")},
                              &(query_page){.limit = SERVICES_MAX}, &rows, &count, err);
    q->wants_service_ids = false;
    if (!ok) return false;
    for (const endpoint_row *row = rows; row < rows + count; row++) {
        map_vertex *service = map_graph_service_by_id(m->graph, row->labels->value);
        if (!service) return query_no_memory(q, err);
        service->shown.count += (double)row->count;
        service->shown.errors += (double)row->errors;
        service->shown.p95_ms = row->stats[STAT_P95];
    }
    return true;
}

/* Endpoints come last, so that theirs is the latency of a service that has both. */
static bool add_figures(map_builder *m, error *err) {
    return add_role_figures(m, ROLE_TASK, err) && add_role_figures(m, ROLE_ENDPOINT, err);
}

bool query_service_map(query *q, service_map *out, error *err) {
    map_builder m = {.query = q, .graph = map_graph_create(q)};
    if (!m.graph) return query_no_memory(q, err);
    table_init(&m.spans, sizeof(known_span), q->memory);
    bool ok = map_sample(&m, err) && map_quiet_services(&m, err) && add_figures(&m, err) &&
              map_graph_finish(m.graph, out, err);
    map_graph_free(m.graph);
    return ok;
}
