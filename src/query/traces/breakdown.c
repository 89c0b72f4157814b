/* The drawn requests of a stratum say how its time divides among the parts, and that time is exact. So the parts add up
 * to the exact mean, and only the division is an estimate: a ratio estimate for each stratum, whose variances add up.
 *
 * A variance from a sample is too small for a part that few drawn requests had, and is 0 if they all agree. So a margin
 * also allows for what a few draws more might have shown, as Wilson's interval does for a proportion. */
#include "query/traces/breakdown.h"

#include <math.h>

#include "query/service_names.h"
#include "query/timeouts.h"
#include "query/traces/critical_path.h"

/* A normal variable is within this many standard deviations of its mean with a chance of BREAKDOWN_CONFIDENCE. */
#define DEVIATIONS 1.96
/* If the traces have too many spans to be read at once, they are read in this many pieces, and so on. */
#define PIECES 4

typedef struct {
    breakdown_part shown; /* It has sums in place of averages until the end. */
    double variance;      /* That of `shown.self_ns`. */
    bool is_in_request;   /* The request that is being walked has had a span of it. */
    double request_ns;    /* Its time in that request. */
} part_sums;

typedef struct {
    part_sums *part;
    size_t stratum;
} cell_key;

/* Sums over a stratum's drawn requests. With t the time that a request stands for in the estimate, and p the share of
 * that which is the part's, they are those of tp, of ttp and of ttpp. */
typedef struct {
    cell_key key;
    double tp, ttp, ttpp;
} part_in_stratum;

typedef struct {
    query *query;
    request_sample sample;
    table parts; /* Each part_sums, by the key of its span_label. */
    table cells; /* Each part_in_stratum, by its key. */
    double *tt;  /* For each stratum, the sum of tt. */

    const drawn_request *request; /* The one that is being walked. */
    buffer its_parts;             /* A pointer to each part_sums that it has had. */
} estimator;

/* ---- One request ---- */

/* Keeps the part's examples in order, with the longest first and one for each trace. */
static void offer_example(breakdown_part *part, breakdown_example offered) {
    size_t at = 0;
    while (at < part->example_count && trace_id_compare(&part->examples[at].trace, &offered.trace) != 0) at++;
    if (at == BREAKDOWN_EXAMPLES) at--;
    if (at < part->example_count && part->examples[at].self_ns >= offered.self_ns) return;
    if (at == part->example_count) part->example_count++;
    for (; at > 0 && part->examples[at - 1].self_ns < offered.self_ns; at--)
        part->examples[at] = part->examples[at - 1];
    part->examples[at] = offered;
}

static bool add_span(void *context, const trace_span *span, int64_t self_ns) {
    estimator *e = context;
    bool added;
    part_sums *part = table_upsert(&e->parts, span->label->key, &added);
    if (!part) return false;
    if (added) {
        span_label kept = span_label_of_key(table_key(&e->parts, part));
        part->shown =
            (breakdown_part){.service = kept.service, .name = kept.name, .kind = kept.kind, .category = kept.category};
    }
    if (!part->is_in_request && !buffer_write(&e->its_parts, &part, sizeof(part_sums *))) return false;
    part->is_in_request = true;
    part->request_ns += (double)self_ns;
    const request_stratum *stratum = &e->sample.strata[e->request->stratum];
    part->shown.calls += e->request->weight * stratum->weight / stratum->drawn_weight;
    offer_example(&part->shown,
                  (breakdown_example){.trace = e->request->trace, .time_ns = span->time_ns, .self_ns = self_ns});
    return true;
}

/* Adds the times of the request's parts to the sums. Returns false if the memory is refused. */
static bool end_request(estimator *e) {
    const drawn_request *request = e->request;
    const request_stratum *stratum = &e->sample.strata[request->stratum];
    double scale = stratum->drawn_ns > 0 ? request->weight * stratum->total_ns / stratum->drawn_ns : 0;
    double t = scale * (double)request->duration_ns;
    e->tt[request->stratum] += t * t;
    for (size_t i = 0; i < BUFFER_COUNT(&e->its_parts, part_sums *); i++) {
        part_sums *part = BUFFER_ITEMS(&e->its_parts, part_sums *)[i];
        cell_key key = {.part = part, .stratum = request->stratum};
        part_in_stratum *cell = table_upsert(&e->cells, SLICE_OF_OBJECT(key), NULL);
        if (!cell) return false;
        double tp = scale * part->request_ns;
        cell->key = key;
        cell->tp += tp;
        cell->ttp += t * tp;
        cell->ttpp += tp * tp;
        part->is_in_request = false;
        part->request_ns = 0;
    }
    buffer_clear(&e->its_parts);
    return true;
}

/* A request's span may have been deleted since it was drawn. Its time is then a part of its own. */
static bool add_lost_request(estimator *e) {
    const source unknown = {.service = SLICE(SCAN_OTHER)};
    buffer key = {.account = e->query->memory};
    span_label_write_key(&key, &(record){.source = &unknown, .text = &unknown.service});
    const span_label label = {.key = buffer_slice(&key)};
    const trace_span lost = {.time_ns = e->request->time_ns, .label = &label};
    bool ok = !key.failed && add_span(e, &lost, e->request->duration_ns);
    buffer_free(&key);
    return ok;
}

/* ---- All requests ---- */

static bool walk_requests(estimator *e, const drawn_request *requests, size_t count, trace_spans *read, error *err) {
    query *q = e->query;
    span_trees trees;
    bool ok =
        span_trees_make(&trees, q, BUFFER_ITEMS(&read->spans, trace_span), BUFFER_COUNT(&read->spans, trace_span), err);
    const drawn_request *trace = requests;
    for (e->request = requests; ok && e->request < requests + count; e->request++) {
        if (trace_id_compare(&trace->trace, &e->request->trace) != 0) trace = e->request;
        bool is_found = false;
        ok = cancel_check(q->cancel, err) && span_trees_walk(&trees, trace, e->request, add_span, e, &is_found, err);
        if (ok && !is_found && !add_lost_request(e)) ok = query_no_memory(q, err);
        if (ok && !end_request(e)) ok = query_no_memory(q, err);
    }
    span_trees_free(&trees);
    return ok;
}

static bool follow_requests(estimator *e, const drawn_request *requests, size_t count, error *err) {
    trace_spans read;
    bool ok = trace_spans_read(e->query, requests, count, &read, err);
    bool must_divide = read.too_many && trace_id_compare(&requests[0].trace, &requests[count - 1].trace) != 0;
    if (ok && !must_divide) {
        e->query->traces_too_large |= read.too_many;
        ok = walk_requests(e, requests, count, &read, err);
    }
    trace_spans_free(&read);
    size_t piece = (count + PIECES - 1) / PIECES;
    for (size_t done = 0; ok && must_divide && done < count; done += piece)
        ok = follow_requests(e, requests + done, MIN(piece, count - done), err);
    return ok;
}

/* ---- The estimate ---- */

static double share_not_drawn(const request_stratum *s) { return 1 - (double)s->drawn / (double)s->rows; }

static void add_up_strata(estimator *e) {
    for (size_t i = 0; i < table_count(&e->cells); i++) {
        const part_in_stratum *cell = table_at(&e->cells, i);
        const request_stratum *stratum = &e->sample.strata[cell->key.stratum];
        cell->key.part->shown.self_ns += cell->tp;
        if (stratum->drawn == stratum->rows || stratum->total_ns == 0) continue;
        double p = cell->tp / stratum->total_ns, drawn = (double)stratum->drawn;
        double squares = cell->ttpp - 2 * p * cell->ttp + p * p * e->tt[cell->key.stratum];
        cell->key.part->variance += share_not_drawn(stratum) * drawn / (drawn - 1) * MAX(squares, 0);
    }
}

/* Returns the most time of other requests that one draw stands for. */
static double largest_draw_ns(const request_sample *sample) {
    double most_ns = 0;
    for (const request_stratum *s = sample->strata; s < sample->strata + sample->stratum_count; s++)
        most_ns = MAX(most_ns, share_not_drawn(s) * s->total_ns / (double)s->drawn);
    return most_ns;
}

/* Parts of equal time get an order that is arbitrary, but always the same. */
static int largest_first(const void *left, const void *right) {
    const breakdown_part *a = &(*(part_sums *const *)left)->shown, *b = &(*(part_sums *const *)right)->shown;
    int order = COMPARE(b->self_ns, a->self_ns);
    if (!order) order = slice_compare(a->service, b->service);
    if (!order) order = slice_compare(a->name, b->name);
    if (!order) order = COMPARE(a->kind, b->kind);
    return order ? order : COMPARE(a->category, b->category);
}

static bool list_parts(estimator *e, size_t limit, breakdown *out, error *err) {
    query *q = e->query;
    double requests = 0, total_ns = 0;
    for (size_t i = 0; i < e->sample.stratum_count; i++) {
        requests += e->sample.strata[i].weight;
        total_ns += e->sample.strata[i].total_ns;
    }
    add_up_strata(e);
    table_sort(&e->parts, largest_first);
    *out = (breakdown){.requests = e->sample.rows,
                       .mean_ns = requests > 0 ? total_ns / requests : 0,
                       .count = MIN(table_count(&e->parts), limit),
                       .more = table_count(&e->parts) > limit};
    out->parts = ARENA_ARRAY(&q->results, breakdown_part, out->count);
    if (!out->parts) return query_no_memory(q, err);
    if (!service_names_replace_in_table(q, &e->parts, offsetof(part_sums, shown.service), err)) return false;

    double unseen_ns = DEVIATIONS * DEVIATIONS / 2 * largest_draw_ns(&e->sample);
    for (size_t i = 0; i < out->count; i++) {
        const part_sums *sums = table_at(&e->parts, i);
        breakdown_part *part = &out->parts[i];
        *part = sums->shown;
        part->calls /= requests;
        part->self_ns /= requests;
        part->margin_ns = (unseen_ns + hypot(DEVIATIONS * sqrt(sums->variance), unseen_ns)) / requests;
        if (!arena_keep(&q->results, &part->name)) return query_no_memory(q, err);
    }
    return true;
}

bool query_breakdown(query *q, span_role role, size_t limit, breakdown *out, error *err) {
    estimator e = {.query = q, .its_parts.account = q->memory};
    if (!request_sample_draw(q, role, &e.sample, err)) return false;
    e.tt = ARENA_ARRAY(&q->results, double, e.sample.stratum_count);
    if (!e.tt) return query_no_memory(q, err);
    table_init(&e.parts, sizeof(part_sums), q->memory);
    table_init(&e.cells, sizeof(part_in_stratum), q->memory);
    bool ok = e.sample.count == 0 || follow_requests(&e, e.sample.requests, e.sample.count, err);
    if (!ok) timeout_after_first_scan(err, "followed some requests through their traces");
    ok = ok && list_parts(&e, limit, out, err);
    table_free(&e.parts);
    table_free(&e.cells);
    buffer_free(&e.its_parts);
    return ok;
}
