#include "query/query.h"

#include "base/units.h"

#define SHARES_MAX 64

const signal_kind query_record_signals[] = {SIGNAL_SPANS, SIGNAL_LOGS};

size_t query_page_size(query_page *page, size_t count) {
    size_t left = count - MIN(page->offset, count);
    page->total = count;
    page->more = left > page->limit;
    return MIN(left, page->limit);
}

bool query_scan(query *q, signal_kind signal, filter_subject subject, scan *out, error *err) {
    filter *parsed = ARENA_NEW(&q->results, filter);
    if (!parsed) return query_no_memory(q, err);
    *out = (scan){.project = q->project,
                  .signal = signal,
                  .from_ns = q->from_ns,
                  .to_ns = q->to_ns,
                  .filter = parsed,
                  .cancel = q->cancel,
                  .memory = q->memory,
                  .caveats = &q->caveats};
    if (q->parsed_filter) {
        *parsed = *q->parsed_filter;
        return true;
    }
    bool ok = q->filter_is_shared ? filter_parse_shared(q->filter, subject, &q->results, parsed, err)
                                  : filter_parse(q->filter, subject, &q->results, parsed, err);
    if (!ok) return false;
    parsed->lineage = q->lineage;
    return filter_narrow(parsed, q->narrowing, &q->results, err);
}

typedef struct {
    aggregate_sink sink;
    uint64_t rows;
} row_counter;

static bool add_rows(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch,
                     error *err) {
    (void)group_key;
    (void)encoded_sketch;
    (void)err;
    CONTAINER_OF(self, row_counter, sink)->rows += rows->count;
    return true;
}

bool query_add_row_count(const query *q, const scan *rows, uint64_t *total, error *err) {
    row_counter counter = {.sink.add = add_rows};
    if (!engine_count_rows(q->engine, rows, &counter.sink, err)) return false;
    *total += counter.rows;
    return true;
}

query query_subquery(const query *q, int64_t from_ns, int64_t to_ns) {
    query sub = *q;
    sub.from_ns = from_ns;
    sub.to_ns = to_ns;
    sub.results = (arena){.account = q->memory};
    return sub;
}

void query_add_caveats(query *q, const query *sub) {
    q->caveats.evicted_until_ns = MAX(q->caveats.evicted_until_ns, sub->caveats.evicted_until_ns);
    q->caveats.hourly_until_ns = MAX(q->caveats.hourly_until_ns, sub->caveats.hourly_until_ns);
    q->caveats.damaged_until_ns = MAX(q->caveats.damaged_until_ns, sub->caveats.damaged_until_ns);
    q->caveats.replica_stale |= sub->caveats.replica_stale;
}

bool query_subquery_end(query *q, query *sub, bool ok) {
    query_add_caveats(q, sub);
    arena_free(&sub->results);
    return ok;
}

bool query_check_fresh(const query *q, error *err) {
    if (q->caveats.replica_stale)
        return error_fail(err, ERR_BUSY, "a replica is behind, and its shard has none that is up to date");
    return true;
}

const source *query_keep_source(query *q, const source *from) {
    slice encoded = from->encoded;
    source *kept = ARENA_NEW(&q->results, source);
    if (!kept || !arena_keep(&q->results, &encoded)) return NULL;
    source_init(kept, encoded);
    return kept;
}

bool query_narrow(query *q, const filter_builder *b, const filter_node *condition, error *err) {
    if (!filter_builder_ok(b, err)) return false;
    q->narrowing = condition;
    return true;
}

const filter_node *query_build_role(filter_builder *b, span_role role) {
    if (role == ROLE_NONE) return NULL;
    const filter_node *is_entry = filter_build_exists(b, filter_field(TERM_ENDPOINT));
    const filter_node *is_server = filter_build_compare(b, TERM_KIND, TEST_EQUAL, KIND_SERVER);
    return filter_build_and(b, is_entry, role == ROLE_ENDPOINT ? is_server : filter_build_not(b, is_server));
}

int64_t query_round_step_ns(int64_t range_ns, unsigned steps) {
    assert(steps > 0);
    /* No step is more than 2.5 times the one before. From a minute on, each is a multiple of a width that summaries
     * keep. */
    static const int32_t round_s[] = {1,   2,   5,    10,   20,   30,    60,    120,  300,
                                      600, 900, 1800, 3600, 7200, 10800, 21600, 43200};
    int64_t most_ns = range_ns / steps;
    if (most_ns >= DAY_NS) return most_ns - most_ns % DAY_NS;
    size_t i = COUNT(round_s) - 1;
    while (i > 0 && round_s[i] * SECOND_NS > most_ns) i--;
    return round_s[i] * SECOND_NS;
}

static void add_reason(buffer *out, bool applies, const char *sentence) {
    if (applies) buffer_printf(out, "%s%s", out->len ? " " : "", sentence);
}

void query_explain_partial(const query *q, buffer *out) {
    char until[UNITS_TEXT_MAX];
    if (q->from_ns < q->caveats.evicted_until_ns) {
        buffer_printf(out, "Data from before %s has been evicted by retention or the disk limit.",
                      units_format_time(until, q->caveats.evicted_until_ns));
    }
    if (q->caveats.hourly_until_ns) {
        buffer_printf(out, "%sOnly hourly summaries are left from before %s, so each hour counts where it begins.",
                      out->len ? " " : "", units_format_time(until, q->caveats.hourly_until_ns));
    }
    add_reason(out, q->from_ns < q->caveats.damaged_until_ns, "Some stored data is damaged, and is left out.");
    add_reason(out, q->caveats.replica_stale, "A replica that is behind has answered, so some data may be missing.");
    add_reason(out, q->caveats.names_folded,
               "There are too many names, so some are counted together as " SCAN_OTHER ".");
    add_reason(out, q->caveats.apdex_estimated,
               "Apdex is an estimate for rows that were sealed under another threshold.");
    add_reason(out, q->trace_cut, "The trace has more than 100,000 spans, so only the latest are shown.");
    add_reason(out, q->traces_too_large, "Some traces have too many spans, so only their first were looked at.");
    add_reason(out, q->rows_gone, "Some exceptions are left out, because their spans or logs are no longer stored.");
    add_reason(out, q->requests_unread,
               "There are too many exceptions, so the filter did not see the requests of all; narrow the range.");
    add_reason(out, q->exemplars_sampled,
               "There are too many points, so exemplars are from some stretches of the range.");
    add_reason(out, q->values_rounded, "There are too many values for exact percentiles, so they are within 1%.");
    add_reason(out, q->distinct_estimated, "Distinct counts above 5,000 are estimates, within 2%.");
    add_reason(out, q->increase_estimated,
               "Late points overlapped others that have since been evicted, so a reset among them may be missed.");
    add_reason(out, q->quantiles_unmerged,
               "Quantiles of summaries cannot be merged, so the most extreme series is shown.");
    add_reason(out, q->keys_cut, "There are too many keys, so some are left out.");
}

bool query_in_shares(query *q, bool (*attempt)(void *context, unsigned shares, error *err), void *context, error *err) {
    for (unsigned shares = 1; !attempt(context, shares, err); shares *= 4) {
        if (!q->memory || !q->memory->too_large || shares == SHARES_MAX) return false;
        q->memory->too_large = false;
    }
    return true;
}
