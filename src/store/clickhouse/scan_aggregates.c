/* The scans of spans and logs.
 *
 * To count, ClickHouse groups rows or cells by all that the filter and the sink look at. One record then stands for
 * each group, and is matched here like any other. */
#include "model/sketch.h"
#include "store/clickhouse/arrivals.h"
#include "store/clickhouse/condition.h"
#include "store/clickhouse/record_reader.h"
#include "store/clickhouse/scan_history.h"

/* ---- Newest rows ---- */

/* Numbers pass with time, so this lowers `*end_seq` to just after the last row from `first_seq` on, or to 0. */
static bool find_last_arrival(ch_reading *r, uint64_t first_seq, uint64_t *end_seq, error *err) {
    ch_statement s = ch_select(r);
    ch_sql(&s, "max(seq + 1)");
    ch_put_from(r, &s, TABLE_ROWS + r->scan->signal);
    ch_sql(&s, " AND seq >= %" PRIu64 " AND seq < %" PRIu64, first_seq, *end_seq);
    return ch_fetch(r, &s, ch_take_number, end_seq, err);
}

static bool follow(ch_reading *r, record_spec *spec, error *err) {
    uint64_t settled;
    if (!ch_arrivals_settled(r->link, ch_reading_call(r), &settled, err) ||
        (spec->end_seq && !find_last_arrival(r, spec->end_seq, &settled, err)))
        return false;
    spec->next_seq = MAX(settled, MAX(spec->first_seq, spec->end_seq));
    record_spec settled_rows = *spec;
    if (!spec->end_seq) settled_rows.end_seq = spec->next_seq;
    return ch_search(r, &settled_rows, PARTS_ALL, err);
}

bool ch_scan_records(engine *e, const scan *s, record_spec *spec, error *err) {
    ch_reading r;
    bool ok = ch_reading_open(&r, e, s, err) &&
              (record_spec_follows(spec) ? follow(&r, spec, err) : ch_search(&r, spec, PARTS_ALL, err));
    return ch_reading_close(&r, ok, err);
}

/* ---- Aggregates ---- */

typedef struct {
    ch_record_reader reader;
    aggregate_spec *spec;
    bool cells, wants_sketch, has_groups; /* Of the statement that is running. */
    buffer sketch;
} counting;

/* Rows are grouped by their bucket too, which is quicker than making a sketch of each. */
static void read_sketch(counting *c, pb_reader *from, uint64_t weight) {
    uint64_t count = c->cells ? pb_read_varint(from) : 1;
    pb_reader buckets = pb_open(pb_read_raw(from, count * sizeof(uint16_t)));
    if (c->cells) pb_read_varint(from);
    for (uint16_t previous = 0; pb_more(&buckets);) {
        uint16_t bucket = (uint16_t)pb_read_fixed(&buckets, sizeof bucket);
        sketch_encode_bucket(&c->sketch, &previous, MIN(bucket, SKETCH_BUCKETS - 1), c->cells ? ch_u64(from) : weight);
    }
}

static bool take_group(void *context, pb_reader *from, error *err) {
    counting *c = context;
    ch_reading *r = c->reader.reading;
    int64_t step = ch_i64(from), apdex_ns = 0;
    c->has_groups = true;
    if (!ch_read_record(&c->reader, from, err)) return false;
    aggregate rows = {0};
    _Static_assert(sizeof rows == 64, "the columns of a tally are its members");
    ch_copy(from, &rows, c->spec->role ? sizeof rows : sizeof rows.count);
    if (c->spec->role) apdex_ns = ch_i64(from);
    /* Cells of schema version 1 have no weight, and none of them is of sampled spans. */
    if (c->spec->role && !(c->reader.row.marks & MARK_SAMPLED)) rows.weight = rows.count;
    buffer_clear(&c->sketch);
    if (c->wants_sketch) read_sketch(c, from, rows.weight);

    record *group_key = &c->reader.row;
    group_key->time_ns = MAX(step * r->scan->step_ns, r->scan->from_ns);
    if (from->broken || !group_key->source || !match_record(&r->feed.matcher, group_key)) return true;
    return buffer_ok(&c->sketch, err) &&
           feed_stored_aggregate(&r->feed, c->spec, group_key, rows, buffer_slice(&c->sketch), apdex_ns, err);
}

static void put_latency(const counting *c, ch_statement *s) {
    int64_t apdex_ns = c->spec->apdex_ns;
    if (c->cells) {
        ch_sql(
            s,
            ", sum(total_weight), sum(total_ns), min(min_ns), max(max_ns), sum(satisfied), sum(tolerating), apdex_ns");
    } else {
        ch_sql(s, ", sum(weight), " CH_TOTAL ", min(" CH_DURATION "), max(" CH_DURATION ")");
        ch_sql(s, ", " CH_SATISFIED("%" PRId64) ", " CH_TOLERATING("%" PRId64) ", max(toInt64(%" PRId64 "))", apdex_ns,
               apdex_ns, apdex_ns, apdex_ns);
    }
    if (c->wants_sketch) ch_sql(s, c->cells ? ", sumMap(sketch.1, sketch.2)" : ", bucket");
}

static bool count_groups(counting *c, const ch_cover *cover, bool cells, error *err) {
    ch_reading *r = c->reader.reading;
    span_role role = c->spec->role;
    c->cells = cells;
    c->has_groups = false;
    c->wants_sketch = role && (c->spec->wants_sketch || (cells && c->spec->apdex_ns));
    ch_statement s = ch_select(r);
    ch_sql(&s, "intDiv(%s, %" PRId64 "), ", cells ? "start_ns" : "time_ns",
           r->scan->step_ns ? r->scan->step_ns : INT64_MAX);
    ch_put_record_columns(&c->reader, &s);
    ch_sql(&s, cells ? ", sum(rows)" : ", count()");
    if (role) put_latency(c, &s);
    ch_put_cover(r, &s, cover, cells);
    if (role)
        ch_sql(&s, " AND bitAnd(has, %d) > 0 AND kind %s %d", HAS_LABEL,
               role == ROLE_ENDPOINT ? "=" : "!=", KIND_SERVER);
    ch_put_condition(r, &s, cells);
    ch_sql(&s, " GROUP BY ALL");
    if (cover->tentative) ch_put_all_or_none(r, &s, "max(last_ns)");
    return ch_fetch(r, &s, take_group, c, err);
}

static bool count_cover(counting *c, ch_cover cover, error *err) {
    ch_cover cell, rows;
    if (cover.has_cells && ch_cover_take_end(c->reader.reading, &cover, &cell, &rows) &&
        !(count_groups(c, &cell, true, err) && (c->has_groups || count_groups(c, &rows, false, err))))
        return false;
    return (!cover.has_cells || count_groups(c, &cover, true, err)) &&
           (!cover.has_rows || count_groups(c, &cover, false, err));
}

static bool take_single(void *context, pb_reader *from, error *err) {
    counting *c = context;
    int64_t time_ns = ch_i64(from);
    if (!ch_read_record(&c->reader, from, err)) return false;
    c->reader.row.time_ns = time_ns;
    return from->broken || !c->reader.row.source ||
           feed_aggregate(&c->reader.reading->feed, c->spec, &c->reader.row, err);
}

static bool count(ch_reading *r, aggregate_spec *spec, error *err) {
    const scan *asked = r->scan;
    unsigned parts = ch_filter_parts(r), in_cells = asked->signal == SIGNAL_SPANS ? PART_TEXT | PART_LABEL : 0;
    bool alike = !(parts & (PART_IDS | PART_DURATION)); /* Otherwise each row would be a group. */
    if (spec->role) parts |= alike ? PART_LABEL : PART_LABEL | PART_DURATION | PART_REST;
    if (spec->kind == AGGREGATE_FOR_HISTORY) parts |= in_cells;
    ch_cover cover = {{{0, asked->from_ns, asked->to_ns}}, 1, .has_rows = true};
    if (parts & ~in_cells) {
        ch_need_rows(r);
    } else {
        cover = ch_cover_range(r, asked->step_ns);
    }

    counting c = {ch_record_reader_for(r, parts), spec, .sketch = {asked->memory}};
    bool ok;
    if (alike) {
        ok = count_cover(&c, cover, err);
    } else {
        ch_statement s = ch_select_records(&c.reader);
        ch_put_range(&s, "time_ns", asked->from_ns, asked->to_ns);
        ok = ch_fetch(r, &s, take_single, &c, err);
    }
    ch_record_reader_free(&c.reader);
    buffer_free(&c.sketch);
    return ok;
}

bool ch_scan_aggregates(engine *e, const scan *s, aggregate_spec *spec, error *err) {
    ch_reading r;
    bool ok = ch_reading_open(&r, e, s, err) && ch_load_sources(&r, false, err) &&
              (table_count(&r.sources) == 0 || (ch_find_unused_keys(&r, err) && count(&r, spec, err))) &&
              ch_history_aggregates(&r, spec, err);
    return ch_reading_close(&r, ok, err);
}
