#include "query/traces/request_sample.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "query/traces/span_hash.h"

/* There is one for a time of 0, and one for each bit that a duration times a weight may have. */
#define STRATA (1 + 64 + 40)
_Static_assert(ADJUSTED_COUNT_MAX *WEIGHT_OF_ONE <= UINT64_C(1) << 40, "every request has a stratum");
/* This share of the draws goes by the strata's time, and the rest by their requests, which the count of calls needs. */
#define SHARE_BY_TIME 0.85
/* It takes two draws to see how a stratum's requests differ. */
#define DRAWS_MIN 2

typedef struct {
    uint64_t hash;
    drawn_request request;
} candidate;

typedef struct {
    uint64_t rows, weight;
    unsigned __int128 total_ns __attribute__((packed, aligned(8)));
    uint64_t hash_max; /* No request with a higher hash can be drawn any more. */
    buffer candidates;
} stratum_sums;

typedef struct {
    uint64_t rows;
    bool weighted;
    stratum_sums strata[STRATA];
} worker_sums;

typedef struct {
    block_sink sink;
    query *query;
    worker_sums *of_worker[PARALLEL_WORKERS_MAX]; /* Each is NULL until that worker has had a block. */
} sampler;

/* ---- The scan ---- */

static size_t stratum_of(unsigned __int128 time_ns) {
    uint64_t high = (uint64_t)(time_ns >> 64), low = (uint64_t)time_ns;
    if (high) return (size_t)(128 - __builtin_clzll(high));
    return low ? (size_t)(64 - __builtin_clzll(low)) : 0;
}

static int by_hash(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    return a->hash != b->hash ? COMPARE(a->hash, b->hash) : COMPARE(a->request.time_ns, b->request.time_ns);
}

/* Sorts the candidates, and keeps only as many as could be drawn. */
static void trim_candidates(stratum_sums *s) {
    buffer_sort(&s->candidates, sizeof(candidate), by_hash);
    if (BUFFER_COUNT(&s->candidates, candidate) < SAMPLE_REQUESTS) return;
    s->candidates.len = SAMPLE_REQUESTS * sizeof(candidate);
    s->hash_max = BUFFER_END(&s->candidates, candidate)[-1].hash;
}

static bool add_candidate(stratum_sums *s, const column_block *b, size_t row, uint64_t hash, uint64_t weight,
                          error *err) {
    candidate made = {.hash = hash,
                      .request = {.trace = b->trace[row],
                                  .span = b->span[row],
                                  .time_ns = b->time_ns[row],
                                  .duration_ns = b->duration_ns[row],
                                  .weight = (double)weight / WEIGHT_OF_ONE}};
    if (!BUFFER_PUSH(&s->candidates, made)) return buffer_ok(&s->candidates, err);
    if (BUFFER_COUNT(&s->candidates, candidate) == 2 * (size_t)SAMPLE_REQUESTS) trim_candidates(s);
    return true;
}

/* Returns NULL if the memory is refused. */
static worker_sums *sums_of_worker(sampler *s, unsigned worker) {
    if (s->of_worker[worker]) return s->of_worker[worker];
    worker_sums *sums = account_realloc(s->query->memory, NULL, 0, sizeof *sums);
    if (!sums) return NULL;
    *sums = (worker_sums){0};
    for (size_t i = 0; i < STRATA; i++)
        sums->strata[i] = (stratum_sums){.hash_max = UINT64_MAX, .candidates.account = s->query->memory};
    s->of_worker[worker] = sums;
    return sums;
}

static bool add_block(block_sink *self, unsigned worker, column_block *b, row_selection rows, error *err) {
    sampler *s = CONTAINER_OF(self, sampler, sink);
    worker_sums *sums = sums_of_worker(s, worker);
    if (!sums) return query_no_memory(s->query, err);
    const uint64_t *weights;
    if (!block_load(b, BLOCK_TIME | BLOCK_TRACE | BLOCK_SPAN | BLOCK_DURATION | BLOCK_MARKS, err) ||
        !block_weights(b, rows, &weights, err))
        return false;
    sums->rows += rows.count;
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = rows.rows[i];
        if (b->marks[row] & (MARK_STREAM | MARK_LATE_FAILURE)) continue;
        uint64_t weight = weights ? weights[row] : WEIGHT_OF_ONE;
        unsigned __int128 time_ns = (unsigned __int128)(uint64_t)b->duration_ns[row] * weight;
        stratum_sums *stratum = &sums->strata[stratum_of(time_ns)];
        stratum->rows++;
        stratum->weight += weight;
        stratum->total_ns += time_ns;
        sums->weighted |= (b->marks[row] & MARK_SAMPLED) != 0;
        uint64_t hash = span_hash(trace_hash(&b->trace[row]), &b->span[row]);
        if (UNLIKELY(hash <= stratum->hash_max) && !add_candidate(stratum, b, row, hash, weight, err)) return false;
    }
    return true;
}

/* ---- The draw ---- */

/* Adds the other workers' sums to those of worker 0, and returns these, or NULL without memory. */
static worker_sums *merge_workers(sampler *s) {
    worker_sums *all = sums_of_worker(s, 0);
    for (size_t worker = 1; all && worker < COUNT(s->of_worker); worker++) {
        const worker_sums *more = s->of_worker[worker];
        if (!more) continue;
        all->rows += more->rows;
        all->weighted |= more->weighted;
        for (size_t i = 0; i < STRATA; i++) {
            stratum_sums *to = &all->strata[i];
            to->rows += more->strata[i].rows;
            to->weight += more->strata[i].weight;
            to->total_ns += more->strata[i].total_ns;
            if (!buffer_append(&to->candidates, buffer_slice(&more->strata[i].candidates))) return NULL;
            trim_candidates(to);
        }
    }
    return all;
}

/* Gives each next draw to the stratum in which one draw stands for the most. A stratum that is drawn whole so leaves
 * its share to the others. */
static void divide_draws(request_stratum *strata, size_t count) {
    double weight = 0, total_ns = 0;
    size_t drawn = 0;
    for (request_stratum *s = strata; s < strata + count; s++) {
        weight += s->weight;
        total_ns += s->total_ns;
        s->drawn = MIN(s->rows, DRAWS_MIN);
        drawn += s->drawn;
    }
    for (; drawn < SAMPLE_REQUESTS; drawn++) {
        request_stratum *neediest = NULL;
        double most = -1;
        for (request_stratum *s = strata; s < strata + count; s++) {
            double share = SHARE_BY_TIME * s->total_ns / MAX(total_ns, 1) + (1 - SHARE_BY_TIME) * s->weight / weight;
            double for_each_draw = share / (double)s->drawn;
            if (s->drawn == s->rows || for_each_draw <= most) continue;
            neediest = s;
            most = for_each_draw;
        }
        if (!neediest) return;
        neediest->drawn++;
    }
}
_Static_assert(DRAWS_MIN *STRATA <= SAMPLE_REQUESTS, "no sample is larger than it says");

static int by_trace_and_time(const void *left, const void *right) {
    const drawn_request *a = left, *b = right;
    int order = trace_id_compare(&a->trace, &b->trace);
    if (!order) order = COMPARE(a->time_ns, b->time_ns);
    return order ? order : memcmp(&a->span, &b->span, sizeof a->span);
}

static bool draw(sampler *s, request_sample *out, error *err) {
    query *q = s->query;
    worker_sums *all = merge_workers(s);
    *out = (request_sample){.strata = ARENA_ARRAY(&q->results, request_stratum, STRATA),
                            .requests = ARENA_ARRAY(&q->results, drawn_request, SAMPLE_REQUESTS)};
    if (!all || !out->strata || !out->requests) return query_no_memory(q, err);
    out->rows = all->rows;
    q->weighted |= all->weighted;
    q->sampled_of = 0;
    stratum_sums *sums_of[STRATA] = {0};
    for (stratum_sums *sums = all->strata; sums < all->strata + STRATA; sums++) {
        if (sums->rows == 0) continue;
        trim_candidates(sums);
        q->sampled_of += sums->rows;
        sums_of[out->stratum_count] = sums;
        out->strata[out->stratum_count++] = (request_stratum){.rows = sums->rows,
                                                              .weight = (double)sums->weight / WEIGHT_OF_ONE,
                                                              .total_ns = (double)sums->total_ns / WEIGHT_OF_ONE};
    }
    divide_draws(out->strata, out->stratum_count);
    for (size_t number = 0; number < out->stratum_count; number++) {
        request_stratum *stratum = &out->strata[number];
        assert(stratum->drawn <= BUFFER_COUNT(&sums_of[number]->candidates, candidate));
        for (size_t i = 0; i < stratum->drawn; i++) {
            drawn_request *request = &out->requests[out->count++];
            *request = BUFFER_ITEMS(&sums_of[number]->candidates, candidate)[i].request;
            request->stratum = number;
            stratum->drawn_weight += request->weight;
            stratum->drawn_ns += request->weight * (double)request->duration_ns;
        }
    }
    qsort(out->requests, out->count, sizeof *out->requests, by_trace_and_time);
    q->sampled_rows = out->count;
    return true;
}

bool request_sample_draw(query *q, span_role role, request_sample *out, error *err) {
    assert(role != ROLE_NONE);
    sampler s = {.sink.add = add_block, .query = q};
    block_request request = {.fields = BLOCK_TRACE | BLOCK_SPAN | BLOCK_DURATION | BLOCK_MARKS | BLOCK_EXTRA,
                             .role = role};
    scan requests;
    bool ok = query_scan(q, SIGNAL_SPANS, FILTER_SPANS, &requests, err) &&
              engine_scan_blocks(q->engine, &requests, &request, &s.sink, err) && draw(&s, out, err);
    for (size_t worker = 0; worker < COUNT(s.of_worker); worker++) {
        worker_sums *sums = s.of_worker[worker];
        if (!sums) continue;
        for (size_t i = 0; i < STRATA; i++) buffer_free(&sums->strata[i].candidates);
        account_free(q->memory, sums, sizeof *sums);
    }
    return ok;
}
