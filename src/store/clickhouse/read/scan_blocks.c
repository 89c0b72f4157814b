/* The scan of blocks. It takes the cheapest of three ways that gives what the filter and the request need:
 *
 * 1. The summary's cells, with groups of rows for the edges of the range.
 * 2. Groups of rows, which ClickHouse makes: by their dimensions, and by their attributes where those leave a value
 * out.
 * 3. Single rows, with only the columns and attributes that are looked at.
 *
 * The last two go through the range in slices, the latest first. The second gives way to the third if the groups turn
 * out to be nearly as many as the rows. ClickHouse does the work on its own cores, so one worker takes its replies. */
#include "store/clickhouse/read/attribute_names.h"
#include "store/clickhouse/read/condition.h"
#include "store/clickhouse/read/group_reader.h"
#include "store/clickhouse/read/record_reader.h"
#include "store/clickhouse/read/scan_history.h"
#include "store/clickhouse/read/scans.h"
#include "store/clickhouse/read/time_slices.h"
#include "store/summary/group_filter.h"

/* A group costs about as much as sending this many rows. */
#define ROWS_PER_GROUP_MIN 3
/* After a statement that was quicker than this, the next takes SLICES_GROWTH times as many slices. */
#define QUICK_STATEMENT_NS SECOND_NS
#define SLICES_GROWTH 4
#define GROUPED_SLICES_MAX 16
#define LEFT_OUT_SHARE_DIVISOR 8

/* A filter may look at these in a grouping: see group_reader.h. */
#define TESTED_FIELDS (BLOCK_TRACE | BLOCK_SPAN | BLOCK_PARENT | BLOCK_DURATION)

typedef struct {
    ch_scan_state *state;
    scan_worker *worker;
    block_fields group_fields, row_fields; /* What the record of a group, and that of a single row, must have. */
    bool groups_rows, tries_dimensions;
    ch_range_plan summarised; /* What is read in the first way. It may be empty. */
    ch_time_slices unsummarised;
} block_scan;

/* ---- Planning ---- */

static void choose_fields(block_scan *b, const block_request *request) {
    const scan *asked = b->state->scan;
    block_fields of_signal = block_fields_of_signal(asked->signal);
    block_fields requested = (request->fields | ch_fields_of_terms(request->keys, request->key_count)) & of_signal;
    block_fields filtered = ch_fields_of_terms(asked->filter->terms, asked->filter->term_count) & of_signal;
    b->groups_rows = request->aggregates != AGGREGATES_NONE && !(requested & ~(block_fields)CH_GROUPED_FIELDS) &&
                     !(filtered & ~(block_fields)(CH_GROUPED_FIELDS | TESTED_FIELDS));

    bool has_durations = request->aggregates == AGGREGATES_DURATIONS;
    bool has_weights = has_durations || request->aggregates == AGGREGATES_WEIGHTS;
    b->group_fields = requested | filtered;
    if (has_weights) b->group_fields |= BLOCK_MARKS;
    if (has_durations) b->group_fields |= BLOCK_FAILED;
    b->row_fields = b->group_fields;
    if (has_weights && asked->signal == SIGNAL_SPANS) b->row_fields |= BLOCK_EXTRA;
    if (has_durations) b->row_fields |= BLOCK_DURATION;
    if (request->role) b->row_fields |= BLOCK_KIND | BLOCK_ENTRY;
}

static bool plan(block_scan *b, const block_request *request, error *err) {
    ch_scan_state *state = b->state;
    const scan *asked = state->scan;
    if (!ch_load_sources(state, false, err)) return false;
    if (table_count(&state->sources) == 0) return true;
    if (!ch_find_used_names(state, request, err)) return false;
    choose_fields(b, request);

    bool cells_decide = block_request_fits_history(request, asked->signal) &&
                        !summary_needs_rows(asked->filter, asked->signal) && !ch_filter_uses_names(state);
    if (cells_decide && table_count(&state->used_names) == 0) {
        b->summarised = ch_plan_range(state, asked->step_ns);
        return true;
    }
    ch_note_expired_rows(state);
    b->tries_dimensions = table_count(&state->used_names) > 0;
    int64_t rows_from_ns = asked->from_ns;
    if (cells_decide) { /* Where the rows are gone, a key has the value of the source, or none. */
        b->summarised = ch_plan_expired(state, asked->step_ns);
        rows_from_ns = MAX(rows_from_ns, state->horizon.rows_ns);
    }
    return ch_time_slices_find(&b->unsummarised, state, rows_from_ns, asked->to_ns, err);
}

/* ---- Reading ---- */

static ch_grouping grouping_of(const block_scan *b, ch_grouped_rows rows) {
    return (ch_grouping){.state = b->state, .worker = b->worker, .fields = b->group_fields, .rows = rows};
}

static bool read_summarised(block_scan *b, error *err) {
    ch_range_plan *range = &b->summarised, cell, rows;
    ch_grouping all = grouping_of(b, CH_BY_ATTRIBUTES);
    if (range->has_cells && ch_plan_split_end(b->state, range, &cell, &rows)) {
        if (!ch_read_groups(&all, &cell, CH_FROM_CELLS, err)) return false;
        if (all.groups == 0 && !ch_read_groups(&all, &rows, CH_FROM_ROWS, err)) return false;
    }
    if (range->has_cells && !ch_read_groups(&all, range, CH_FROM_CELLS, err)) return false;
    if (range->has_rows && !ch_read_groups(&all, range, CH_FROM_ROWS, err)) return false;
    return true;
}

typedef struct {
    ch_record_reader records;
    scan_worker *worker;
} row_reader;

static bool take_row(void *context, pb_reader *from, error *err) {
    row_reader *r = context;
    int64_t time_ns = ch_i64(from);
    uint64_t seq = r->records.fields & BLOCK_SEQ ? ch_u64(from) : 0;
    if (!ch_read_record(&r->records, from, err)) return false;
    r->records.row.time_ns = time_ns;
    if (from->broken || !r->records.row.source) return true;
    return scan_worker_give_row(r->worker, &r->records.row, seq, LASTS_NOT, err);
}

static bool read_rows(const block_scan *b, const ch_range_plan *range, ch_grouped_rows which, error *err) {
    row_reader r = {.records = ch_record_reader_for(b->state, b->row_fields, true), .worker = b->worker};
    ch_statement s = ch_select_many_rows(b->state, CH_IN_ATTRIBUTES);
    ch_sql(&s, b->row_fields & BLOCK_SEQ ? "time_ns, seq" : "time_ns");
    ch_put_record_columns(&r.records, &s, CH_OF_ROW);
    ch_put_plan(b->state, &s, range, CH_FROM_ROWS);
    ch_put_role(&s, b->worker->request->role);
    if (which == CH_BY_LEFT_OUT) ch_put_left_out(b->state, &s);
    ch_put_condition(b->state, &s, CH_FROM_ROWS);
    bool ok = ch_fetch(b->state, &s, take_row, &r, err);
    ch_record_reader_free(&r.records);
    return ok;
}

/* Whether a grouping has failed for ClickHouse's memory, and before it gave anything, so that another way can be tried.
 */
static bool was_too_large(const ch_grouping *failed) {
    return failed->state->refusal == CH_MEMORY_LIMIT_EXCEEDED && failed->groups == 0;
}

/* Reads all rows of a slice, or only those that the dimensions leave out, in groups if that pays. */
static bool read_by_attributes(block_scan *b, ch_time_slice times, ch_grouped_rows which, error *err) {
    ch_range_plan range = ch_plan_rows(times.from_ns, times.to_ns);
    if (b->groups_rows) {
        ch_grouping grouping = grouping_of(b, which);
        if (ch_read_groups(&grouping, &range, CH_FROM_ROWS, err)) {
            b->groups_rows = grouping.groups * ROWS_PER_GROUP_MIN <= times.rows;
            return true;
        }
        if (!was_too_large(&grouping)) return false;
        b->groups_rows = false;
    }
    return read_rows(b, &range, which, err);
}

static bool read_slice(block_scan *b, ch_time_slice times, error *err) {
    if (!b->groups_rows || !b->tries_dimensions) return read_by_attributes(b, times, CH_BY_ATTRIBUTES, err);
    ch_range_plan range = ch_plan_rows(times.from_ns, times.to_ns);
    ch_grouping grouping = grouping_of(b, CH_BY_DIMENSIONS);
    if (!ch_read_groups(&grouping, &range, CH_FROM_ROWS, err)) {
        b->tries_dimensions = false;
        return was_too_large(&grouping) && read_by_attributes(b, times, CH_BY_ATTRIBUTES, err);
    }
    if (grouping.rows_left_out == 0) return true;
    /* If that many rows are left out, nearly all of the column `attributes` is read for them anyway. */
    b->tries_dimensions = grouping.rows_left_out < times.rows / LEFT_OUT_SHARE_DIVISOR;
    return read_by_attributes(b, times, CH_BY_LEFT_OUT, err);
}

static bool read_unsummarised(block_scan *b, error *err) {
    const ch_time_slice *slices = BUFFER_ITEMS(&b->unsummarised.slices, ch_time_slice);
    size_t count = BUFFER_COUNT(&b->unsummarised.slices, ch_time_slice);
    for (size_t next = 0, at_once = 1; next < count;) {
        ch_time_slice joined = {.to_ns = slices[next].to_ns};
        for (size_t end = MIN(next + at_once, count); next < end; next++) {
            joined.from_ns = slices[next].from_ns;
            joined.rows += slices[next].rows;
        }
        int64_t began_ns = clock_steady_ns();
        if (!read_slice(b, joined, err)) return false;
        scan_worker_count_done(b->worker, joined.rows);
        if (clock_steady_ns() - began_ns < QUICK_STATEMENT_NS) at_once *= SLICES_GROWTH;
        if (b->groups_rows) at_once = MIN(at_once, GROUPED_SLICES_MAX);
    }
    return true;
}

static bool work(void *context, scan_worker *w, error *err) {
    block_scan *b = context;
    b->worker = w;
    return read_unsummarised(b, err) && read_summarised(b, err) && scan_worker_flush(w, err) &&
           ch_history_aggregates(b->state, w, err);
}

bool ch_scan_blocks(ch_scan_state *state, const block_spec *spec, error *err) {
    block_scan b = {.state = state};
    bool ok = plan(&b, &spec->request, err) &&
              scan_workers_run(state->scan, spec, b.unsummarised.extent, false, work, &b, err);
    buffer_free(&b.unsummarised.slices);
    return ok;
}
