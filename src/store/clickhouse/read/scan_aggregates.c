/* The aggregates of spans and logs.
 *
 * ClickHouse groups rows or cells by all the fields that the filter and the sink look at. One record then stands for
 * each group, and is matched here like any other. */
#include "model/sketch.h"
#include "store/clickhouse/read/condition.h"
#include "store/clickhouse/read/record_reader.h"
#include "store/clickhouse/read/scan_history.h"
#include "store/clickhouse/read/scans.h"

typedef struct {
    ch_record_reader reader;
    scan_worker *worker;
    const block_request *spec;
    buffer sketch;

    /* These are about the statement that is running. */
    bool cells;        /* It reads cells, not rows. */
    bool wants_sketch; /* It selects a sketch. */
    bool has_groups;   /* It has given a group. */
} aggregate_scan;

/* A group of cells has two arrays: the buckets of its sketch, and their weights. */
static void read_sketch_of_cells(aggregate_scan *a, pb_reader *from) {
    uint64_t count = pb_read_varint(from);
    pb_reader buckets = pb_open(pb_read_raw(from, count * sizeof(uint16_t)));
    pb_read_varint(from);
    for (uint16_t previous = 0; pb_more(&buckets);) {
        uint16_t bucket = (uint16_t)pb_read_fixed(&buckets, sizeof bucket);
        sketch_encode_bucket(&a->sketch, &previous, MIN(bucket, SKETCH_BUCKETS - 1), ch_u64(from));
    }
}

/* Rows are grouped by their bucket too, which is quicker than making a sketch of each group. */
static void read_sketch_of_rows(aggregate_scan *a, pb_reader *from, uint64_t weight) {
    uint16_t previous = 0, bucket = (uint16_t)pb_read_fixed(from, sizeof bucket);
    sketch_encode_bucket(&a->sketch, &previous, MIN(bucket, SKETCH_BUCKETS - 1), weight);
}

static bool take_group(void *context, pb_reader *from, error *err) {
    aggregate_scan *a = context;
    ch_scan_state *state = a->reader.state;
    int64_t step = ch_i64(from), apdex_ns = 0;
    a->has_groups = true;
    if (!ch_read_record(&a->reader, from, err)) return false;
    aggregate rows = {0};
    _Static_assert(sizeof rows == 64, "the columns of an aggregate are its members");
    ch_copy(from, &rows, a->spec->role ? sizeof rows : sizeof rows.count);
    if (a->spec->role) apdex_ns = ch_i64(from);
    /* Cells of schema version 1 have no weight, and none of them is of sampled spans. */
    if (a->spec->role && !(a->reader.row.marks & MARK_SAMPLED)) rows.weight = rows.count;
    buffer_clear(&a->sketch);
    if (a->wants_sketch && a->cells) read_sketch_of_cells(a, from);
    if (a->wants_sketch && !a->cells) read_sketch_of_rows(a, from, rows.weight);

    record *group_key = &a->reader.row;
    group_key->time_ns = MAX(step * state->scan->step_ns, state->scan->from_ns);
    if (from->broken || !group_key->source || !match_record(&state->feed.matcher, group_key)) return true;
    stored_aggregate stored = {.group_key = group_key,
                               .lifetime = LASTS_NOT,
                               .rows = rows,
                               .encoded_sketch = buffer_slice(&a->sketch),
                               .apdex_ns = apdex_ns};
    return buffer_ok(&a->sketch, err) && scan_worker_give_aggregate(a->worker, &stored, err);
}

static void put_latency(const aggregate_scan *a, ch_statement *s) {
    int64_t apdex_ns = a->spec->apdex_ns;
    if (a->cells) {
        ch_sql(
            s,
            ", sum(total_weight), sum(total_ns), min(min_ns), max(max_ns), sum(satisfied), sum(tolerating), apdex_ns");
    } else {
        ch_sql(s, ", sum(weight), " CH_TOTAL ", min(" CH_DURATION "), max(" CH_DURATION ")");
        ch_sql(s, ", " CH_SATISFIED("%" PRId64) ", " CH_TOLERATING("%" PRId64) ", max(toInt64(%" PRId64 "))", apdex_ns,
               apdex_ns, apdex_ns, apdex_ns);
    }
    if (a->wants_sketch) ch_sql(s, a->cells ? ", sumMap(sketch.1, sketch.2)" : ", bucket");
}

static bool read_groups(aggregate_scan *a, const ch_range_plan *plan, ch_read_from from, error *err) {
    bool cells = from == CH_FROM_CELLS;
    ch_scan_state *state = a->reader.state;
    span_role role = a->spec->role;
    a->cells = cells;
    a->has_groups = false;
    /* Cells may have been counted for another Apdex threshold, and the sketch then gives an estimate. */
    a->wants_sketch = role && (a->spec->wants_sketch || (cells && a->spec->apdex_ns));
    ch_statement s = ch_select(state);
    ch_sql(&s, "intDiv(%s, %" PRId64 "), ", cells ? "start_ns" : "time_ns",
           state->scan->step_ns ? state->scan->step_ns : INT64_MAX);
    ch_put_record_columns(&a->reader, &s);
    ch_sql(&s, cells ? ", sum(rows)" : ", count()");
    if (role) put_latency(a, &s);
    ch_put_plan(state, &s, plan, from);
    if (role)
        ch_sql(&s, " AND bitAnd(has, %d) > 0 AND kind %s %d", CH_HAS_LABEL,
               role == ROLE_ENDPOINT ? "=" : "!=", KIND_SERVER);
    ch_put_condition(state, &s, from);
    ch_sql(&s, " GROUP BY ALL");
    if (plan->tentative) ch_put_all_or_none(state, &s, "max(last_ns)");
    return ch_fetch(state, &s, take_group, a, err);
}

static bool read_plan(aggregate_scan *a, ch_range_plan plan, error *err) {
    ch_range_plan cell, rows;
    if (plan.has_cells && ch_plan_split_end(a->reader.state, &plan, &cell, &rows)) {
        if (!read_groups(a, &cell, CH_FROM_CELLS, err)) return false;
        if (!a->has_groups && !read_groups(a, &rows, CH_FROM_ROWS, err)) return false;
    }
    if (plan.has_cells && !read_groups(a, &plan, CH_FROM_CELLS, err)) return false;
    if (plan.has_rows && !read_groups(a, &plan, CH_FROM_ROWS, err)) return false;
    return true;
}

static bool take_single(void *context, pb_reader *from, error *err) {
    aggregate_scan *a = context;
    int64_t time_ns = ch_i64(from);
    if (!ch_read_record(&a->reader, from, err)) return false;
    a->reader.row.time_ns = time_ns;
    if (from->broken || !a->reader.row.source) return true;
    return scan_worker_give_row(a->worker, &a->reader.row, 0, LASTS_NOT, err);
}

static bool read_aggregates(ch_scan_state *state, scan_worker *w, error *err) {
    const block_request *spec = w->request;
    const scan *asked = state->scan;
    unsigned fields = ch_filter_fields(state);
    if (block_request_needs_rows(spec, asked->signal)) fields = CH_FIELDS_ALL;
    unsigned in_cells = asked->signal == SIGNAL_SPANS ? CH_FIELD_TEXT | CH_FIELD_LABEL : 0;
    bool is_grouped = !(fields & (CH_FIELD_IDS | CH_FIELD_DURATION)); /* By those, each row would be a group. */
    if (spec->role) fields |= CH_FIELD_LABEL;
    if (spec->role && !is_grouped) fields |= CH_FIELD_DURATION | CH_FIELD_REST;
    if (spec->fields & BLOCK_TEXT) fields |= in_cells;
    ch_range_plan plan;
    if (fields & ~in_cells) {
        ch_note_expired_rows(state);
        plan = ch_plan_rows(asked->from_ns, asked->to_ns);
    } else {
        plan = ch_plan_range(state, asked->step_ns);
    }

    aggregate_scan a = {
        .reader = ch_record_reader_for(state, fields), .worker = w, .spec = spec, .sketch.account = asked->memory};
    bool ok;
    if (is_grouped) {
        ok = read_plan(&a, plan, err);
    } else {
        ch_statement s = ch_select_records(&a.reader);
        ch_put_range(&s, "time_ns", asked->from_ns, asked->to_ns);
        ok = ch_fetch(state, &s, take_single, &a, err);
    }
    ok = ok && scan_worker_flush(w, err);
    ch_record_reader_free(&a.reader);
    buffer_free(&a.sketch);
    return ok;
}

bool ch_scan_blocks(ch_scan_state *state, scan_worker *w, error *err) {
    if (!ch_load_sources(state, false, err)) return false;
    if (table_count(&state->sources) > 0) {
        if (!ch_find_unused_keys(state, err) || !read_aggregates(state, w, err)) return false;
    }
    return ch_history_aggregates(state, w, err);
}
