/* The search for single spans and logs. ClickHouse sorts the rows that the filter may match and sends the nearest. They
 * are matched here, and if too few of them match, the search asks for more. */
#include "store/clickhouse/db/arrivals.h"
#include "store/clickhouse/read/attribute_names.h"
#include "store/clickhouse/read/condition.h"
#include "store/clickhouse/read/record_reader.h"
#include "store/clickhouse/read/scans.h"

/* Each time that the filter has turned down some of what it got, a search asks for this many times as much. */
#define SEARCH_GROWTH 16

typedef struct {
    ch_record_reader reader;
    record_spec rest; /* What is still to be found. */
    size_t received;  /* How many rows the running statement has given. */
} search;

static bool take_found(void *context, pb_reader *from, error *err) {
    search *s = context;
    if (s->rest.limit == 0) return error_fail(err, ERR_CANCELLED, "no more rows are needed");
    row_position position;
    position.time_ns = ch_i64(from);
    position.seq = ch_u64(from);
    if (!ch_read_record(&s->reader, from, err)) return false;
    if (from->broken) return true;
    record *row = &s->reader.row;
    row->time_ns = position.time_ns;
    s->rest.start = position;
    s->received++;
    if (!row->source || !match_record(&s->reader.state->feed.matcher, row)) return true;
    if (!s->rest.sink->add(s->rest.sink, row, position, err)) return false;
    s->rest.limit--;
    return true;
}

/* Asks for the next `count` rows that may match. */
static bool fetch_next(search *s, size_t count, error *err) {
    ch_scan_state *state = s->reader.state;
    ch_statement select = ch_select(state);
    ch_sql(&select, "time_ns, seq");
    ch_put_record_columns(&s->reader, &select, CH_OF_ROW);
    ch_put_from(state, &select, ch_rows_table(state->scan->signal));
    ch_put_range(&select, "time_ns", state->scan->from_ns, state->scan->to_ns);
    ch_put_condition(state, &select, CH_FROM_ROWS);
    ch_put_window(&select, &s->rest);
    if (count != SIZE_MAX) ch_sql(&select, " LIMIT %zu", count);
    s->received = 0;
    if (ch_fetch(state, &select, take_found, s, err)) return true;
    return s->rest.limit == 0; /* Once it has enough, take_found ends the statement by failing. */
}

/* Gives the spec's sink exactly the rows that it asks for, in the order of the search. It does not set `next_seq`. */
static bool search_records(ch_scan_state *state, const record_spec *spec, error *err) {
    ch_note_expired_rows(state);
    ch_note_rows_not_migrated(state);
    if (!ch_load_sources(state, false, err)) return false;
    if (table_count(&state->sources) == 0) return true;

    /* A live tail must not pass over a row whose insert has failed halfway, and has yet to reach the summary. */
    if (!record_spec_follows(spec) && !ch_find_used_names(state, NULL, err)) return false;

    search s = {.reader = ch_record_reader_for(state, BLOCK_ALL_FIELDS, false), .rest = *spec};
    bool ok = true;
    for (size_t count = spec->limit; ok && s.rest.limit; count = MIN(count, UINT32_MAX) * SEARCH_GROWTH) {
        ok = fetch_next(&s, count, err);
        if (s.received != count) break;
    }
    ch_record_reader_free(&s.reader);
    return ok;
}

/* ---- Following arrivals ---- */

/* Lowers `*end_seq` to just after the last row from `first_seq` on, or to 0 if there is none. Sequence numbers pass
 * with time, so without this the caller could not tell whether more rows are waiting beyond its range. */
static bool find_last_arrival(ch_scan_state *state, uint64_t first_seq, uint64_t *end_seq, error *err) {
    ch_statement s = ch_select(state);
    ch_sql(&s, "max(seq + 1)");
    ch_put_from(state, &s, ch_rows_table(state->scan->signal));
    ch_sql(&s, " AND seq >= %" PRIu64 " AND seq < %" PRIu64, first_seq, *end_seq);
    return ch_fetch(state, &s, ch_take_number, end_seq, err);
}

/* Reads only below the number up to which all is settled, since a running insert may yet store rows above it. */
static bool follow(ch_scan_state *state, record_spec *spec, error *err) {
    uint64_t settled;
    if (!ch_arrivals_settled(state->link, ch_scan_call(state), &settled, err)) return false;
    if (spec->end_seq && !find_last_arrival(state, spec->end_seq, &settled, err)) return false;
    spec->next_seq = MAX(settled, MAX(spec->first_seq, spec->end_seq));
    record_spec settled_rows = *spec;
    if (!spec->end_seq) settled_rows.end_seq = spec->next_seq;
    return search_records(state, &settled_rows, err);
}

bool ch_scan_records(ch_scan_state *state, record_spec *spec, error *err) {
    if (record_spec_follows(spec)) return follow(state, spec, err);
    return search_records(state, spec, err);
}
