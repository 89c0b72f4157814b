#include "store/clickhouse/read/group_reader.h"

#include "model/block/key_column.h"
#include "model/filter/key.h"
#include "model/sketch.h"
#include "store/clickhouse/read/condition.h"
#include "store/clickhouse/read/record_reader.h"

/* The column `bucket` is 0 for a span without a role. This does what sketch_bucket does. */
#define BUCKET_OF_ANY_SPAN "toUInt16(if(duration_ns > 0, 1 + 40 * log2(greatest(duration_ns, 1)), 0))"
_Static_assert(SKETCH_BUCKETS_PER_DOUBLING == 40, "the SQL has this number");

/* One statement's reading. */
typedef struct {
    ch_record_reader records;
    ch_grouping *grouping;
    scan_worker *worker;
    aggregate_detail detail;
    bool of_cells, wants_sketch;
    buffer sketch;
} group_reader;

/* ---- The reply ---- */

/* A group of cells has two arrays: the buckets of its sketch, and their weights. */
static void read_sketch_of_cells(group_reader *g, pb_reader *from) {
    uint64_t count = pb_read_varint(from);
    pb_reader buckets = pb_open(pb_read_raw(from, count * sizeof(uint16_t)));
    pb_read_varint(from);
    for (uint16_t previous = 0; pb_more(&buckets);) {
        uint16_t bucket = (uint16_t)pb_read_fixed(&buckets, sizeof bucket);
        sketch_encode_bucket(&g->sketch, &previous, MIN(bucket, SKETCH_BUCKETS - 1), ch_u64(from));
    }
}

/* Rows are grouped by their bucket too, which is quicker than making a sketch of each group. */
static void read_sketch_of_rows(group_reader *g, pb_reader *from, uint64_t weight) {
    uint16_t previous = 0, bucket = (uint16_t)pb_read_fixed(from, sizeof bucket);
    sketch_encode_bucket(&g->sketch, &previous, MIN(bucket, SKETCH_BUCKETS - 1), weight);
}

static void read_aggregate(group_reader *g, pb_reader *from, stored_aggregate *out) {
    aggregate *rows = &out->rows;
    _Static_assert(sizeof *rows == 64 && offsetof(aggregate, weight) == 8,
                   "the columns of an aggregate are its members");
    switch (g->detail) {
    case AGGREGATES_NONE: UNREACHABLE();
    case AGGREGATES_COUNTS: rows->count = ch_u64(from); return;
    case AGGREGATES_WEIGHTS: ch_copy(from, rows, sizeof rows->count + sizeof rows->weight); break;
    case AGGREGATES_DURATIONS:
        ch_copy(from, rows, sizeof *rows);
        out->apdex_ns = g->of_cells ? ch_i64(from) : g->worker->request->apdex_ns;
        break;
    }
    /* Cells of schema version 1 have no weight, and none of them is of sampled spans. */
    if (!(g->records.row.marks & MARK_SAMPLED)) rows->weight = rows->count;
    buffer_clear(&g->sketch);
    if (g->wants_sketch && g->of_cells) read_sketch_of_cells(g, from);
    if (g->wants_sketch && !g->of_cells) read_sketch_of_rows(g, from, rows->weight);
    out->encoded_sketch = buffer_slice(&g->sketch);
}

static bool take_group(void *context, pb_reader *from, error *err) {
    group_reader *g = context;
    const scan *asked = &g->worker->scan;
    record *group_key = &g->records.row;
    stored_aggregate stored = {.group_key = group_key, .lifetime = LASTS_NOT};
    int64_t step = ch_i64(from);
    if (!ch_read_record(&g->records, from, err)) return false;
    read_aggregate(g, from, &stored);
    if (from->broken) return true;

    g->grouping->groups++;
    if (g->records.has_left_out) {
        g->grouping->rows_left_out += stored.rows.count;
        return true;
    }
    group_key->time_ns = MAX(step * asked->step_ns, asked->from_ns);
    if (!group_key->source || !match_record(&g->worker->matcher, group_key)) return true;
    return buffer_ok(&g->sketch, err) && scan_worker_give_aggregate(g->worker, &stored, err);
}

/* ---- The statement ---- */

static void put_aggregate_of_cells(const group_reader *g, ch_statement *s) {
    ch_sql(s, ", sum(rows)");
    if (g->detail == AGGREGATES_COUNTS) return;
    ch_sql(s, ", sum(total_weight)");
    if (g->detail == AGGREGATES_WEIGHTS) return;
    ch_sql(s, ", sum(total_ns), min(min_ns), max(max_ns), sum(satisfied), sum(tolerating), apdex_ns");
    if (g->wants_sketch) ch_sql(s, ", sumMap(sketch.1, sketch.2)");
}

static void put_aggregate_of_rows(const group_reader *g, ch_statement *s) {
    const block_request *request = g->worker->request;
    ch_sql(s, ", count()");
    if (g->detail == AGGREGATES_COUNTS) return;
    ch_sql(s, ", sum(weight)");
    if (g->detail == AGGREGATES_WEIGHTS) return;
    ch_sql(s, ", " CH_TOTAL ", min(" CH_DURATION "), max(" CH_DURATION ")");
    int64_t apdex_ns = request->apdex_ns;
    if (apdex_ns) {
        ch_sql(s, ", " CH_SATISFIED("%" PRId64) ", " CH_TOLERATING("%" PRId64), apdex_ns, apdex_ns, apdex_ns);
    } else {
        ch_sql(s, ", toUInt64(0), toUInt64(0)");
    }
    if (g->wants_sketch) ch_sql(s, ", %s AS own_bucket", request->role ? "bucket" : BUCKET_OF_ANY_SPAN);
}

/* By an id or a duration, each row would be a group. So rows are grouped by whether they match the terms on those, and
 * the value of any one row then gets the same verdict here. */
static void put_keys_of_rows(const group_reader *g, ch_statement *s) {
    ch_scan_state *state = g->records.state;
    ch_sql(s, " GROUP BY step");
    ch_put_group_keys(&g->records, s);
    if (g->wants_sketch) ch_sql(s, ", own_bucket");
    const filter *f = state->scan->filter;
    for (size_t i = 0; i < f->term_count; i++) {
        const filter_term *term = f->terms[i];
        if (key_is_of_attribute(term) || !(key_column_fields(term) & ~(block_fields)CH_GROUPED_FIELDS)) continue;
        ch_sql(s, ", toBool(");
        ch_put_exact_term(state, s, term);
        ch_sql(s, ")");
    }
}

/* Nearly all of this statement's time goes to reading the column `attributes`. ClickHouse's two ways of sparing work on
 * rows that a condition rejects would only copy that column. */
static void spare_copies_of_attributes(const group_reader *g, ch_statement *s) {
    bool reads_bodies = g->worker->scan.signal == SIGNAL_LOGS && g->records.fields & BLOCK_TEXT;
    if (g->grouping->rows != CH_BY_ATTRIBUTES || g->records.named_count == 0 || reads_bodies) return;
    buffer_text(&s->settings, "&optimize_move_to_prewhere=0&short_circuit_function_evaluation=disable");
}

static ch_statement select_groups(const group_reader *g, const ch_range_plan *plan, ch_read_from from) {
    ch_scan_state *state = g->records.state;
    ch_statement s = g->of_cells ? ch_select(state) : ch_select_many_rows(state, g->records.named_from);
    spare_copies_of_attributes(g, &s);
    ch_sql(&s, "intDiv(%s, %" PRId64 ") AS step", g->of_cells ? "start_ns" : "time_ns",
           state->scan->step_ns ? state->scan->step_ns : INT64_MAX);
    ch_put_record_columns(&g->records, &s, g->of_cells ? CH_OF_ROW : CH_OF_GROUP);
    (g->of_cells ? put_aggregate_of_cells : put_aggregate_of_rows)(g, &s);
    ch_put_plan(state, &s, plan, from);
    ch_put_role(&s, g->worker->request->role);
    if (g->grouping->rows == CH_BY_LEFT_OUT) ch_put_left_out(state, &s);
    if (g->grouping->rows == CH_BY_DIMENSIONS) {
        ch_put_condition_on_dimensions(state, &s);
    } else {
        ch_put_condition(state, &s, from);
    }
    if (g->of_cells) {
        ch_sql(&s, " GROUP BY ALL");
    } else {
        put_keys_of_rows(g, &s);
    }
    if (plan->tentative) ch_put_all_or_none(state, &s, "max(last_ns)");
    return s;
}

bool ch_read_groups(ch_grouping *grouping, const ch_range_plan *plan, ch_read_from from, error *err) {
    const block_request *request = grouping->worker->request;
    const scan *asked = grouping->state->scan;
    bool of_cells = from == CH_FROM_CELLS;
    group_reader g = {.records = ch_record_reader_for(grouping->state, grouping->fields, !of_cells),
                      .grouping = grouping,
                      .worker = grouping->worker,
                      .detail = asked->signal == SIGNAL_SPANS ? request->aggregates : AGGREGATES_COUNTS,
                      .of_cells = of_cells,
                      .sketch.account = asked->memory};
    g.records.named_from = grouping->rows == CH_BY_DIMENSIONS ? CH_IN_DIMENSIONS : CH_IN_ATTRIBUTES;
    grouping->groups = grouping->rows_left_out = 0;
    /* Cells may have been counted for another Apdex threshold, and the sketch then gives an estimate. */
    g.wants_sketch = g.detail == AGGREGATES_DURATIONS && (request->wants_sketch || (of_cells && request->apdex_ns));
    assert(!of_cells || !g.wants_sketch || request->role);
    ch_statement s = select_groups(&g, plan, from);
    bool ok = ch_fetch(grouping->state, &s, take_group, &g, err);
    ch_record_reader_free(&g.records);
    buffer_free(&g.sketch);
    return ok;
}
