#include "query/export/inventory.h"

#include "base/table.h"
#include "model/row_identity.h"
#include "query/metrics/neighbours.h"
#include "query/pages/counts.h"
#include "query/records.h"

/* One scan compares at most this many stored spans or logs. */
#define WINDOW_ROWS 16384

static bool skip_series(point_sink *self, const series *s, void **handle, error *err) {
    (void)self;
    (void)s;
    (void)err;
    *handle = NULL;
    return true;
}

/* Any scan that needs whole rows gets a caveat that says until when they are gone. This makes one that finds next to
 * none. */
static bool probe_rows(query *q, signal_kind signal, error *err) {
    scan points;
    point_sink nameless = {.name = SLICE(""), .open = skip_series};
    switch (signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS: return query_records(q, signal, POSITION_LAST, 1, &(record_list){0}, err);
    case SIGNAL_METRICS:
        return query_scan(q, signal, FILTER_SERIES, &points, err) &&
               engine_scan_whole_points(q->engine, &points, &nameless, err);
    }
    UNREACHABLE();
}

bool query_whole_from(query *q, signal_kind signal, int64_t *from_ns, error *err) {
    query all = query_subquery(q, 0, INT64_MAX);
    all.caveats = (scan_caveats){0};
    bool ok = probe_rows(&all, signal, err);
    *from_ns = all.caveats.evicted_until_ns;
    return query_subquery_end(q, &all, ok);
}

bool query_row_count(query *q, signal_kind signal, uint64_t *count, error *err) {
    service_row *services;
    size_t service_count;
    *count = 0;
    if (q->from_ns >= q->to_ns) return true;
    if (!query_services(q, 1U << signal, &services, &service_count, err)) return false;
    for (size_t i = 0; i < service_count; i++) *count += services[i].rows[signal];
    return true;
}

/* ---- Missing rows ---- */

typedef struct {
    uint64_t stored; /* How many rows of the store have this identity, and are not yet matched. */
    bool discounted; /* Those from earlier batches have been taken off. */
} identity_count;

typedef struct {
    query *query;
    const batch *rows;
    table identities; /* The identity_count of each identity that the batch has. */
} comparison;

static bool is_wanted(const comparison *c, size_t row) { return batch_time_ns(c->rows, row) >= c->query->from_ns; }

static void count_stored(comparison *c, hash128 identity) {
    identity_count *same = table_find(&c->identities, SLICE_OF_OBJECT(identity));
    if (same) same->stored++;
}

static int64_t just_after(int64_t time_ns) { return time_ns + (time_ns < INT64_MAX); }

typedef struct {
    row_position position;
    hash128 identity;
} stored_row;

typedef struct {
    record_sink sink;
    signal_kind signal;
    buffer seen; /* The array of stored_row. */
} record_window;

static bool add_stored_record(record_sink *self, const record *row, row_position position, error *err) {
    record_window *w = CONTAINER_OF(self, record_window, sink);
    stored_row seen = {.position = position, .identity = row_identity_of_record(row, w->signal)};
    BUFFER_PUSH(&w->seen, seen);
    return buffer_ok(&w->seen, err);
}

static int by_position(const void *a, const void *b) {
    return row_position_compare(((const stored_row *)a)->position, ((const stored_row *)b)->position);
}

/* Each window starts at one of the batch's times, so a gap in the batch costs little however much is stored there. */
static bool count_records_at(comparison *c, scan stored, const int64_t *times, size_t count, error *err) {
    record_window w = {.sink.add = add_stored_record, .signal = stored.signal, .seen.account = stored.memory};
    row_position after = POSITION_FIRST;
    bool ok = true;
    for (size_t next = 0; ok && next < count;) {
        stored.from_ns = times[next];
        stored.to_ns = just_after(times[count - 1]);
        buffer_clear(&w.seen);
        ok = engine_scan_oldest(c->query->engine, &stored, after, WINDOW_ROWS, &w.sink, err);
        buffer_sort(&w.seen, sizeof(stored_row), by_position);
        const stored_row *seen = BUFFER_ITEMS(&w.seen, stored_row);
        size_t found = MIN(BUFFER_COUNT(&w.seen, stored_row), WINDOW_ROWS);
        for (size_t i = 0; i < found; i++) count_stored(c, seen[i].identity);
        if (found < WINDOW_ROWS) break;
        after = seen[found - 1].position;
        while (next < count && times[next] < after.time_ns) next++;
    }
    buffer_free(&w.seen);
    return ok;
}

static bool count_records(comparison *c, scan stored, error *err) {
    buffer times = {.account = stored.memory};
    for (size_t i = 0; i < c->rows->count; i++) {
        if (is_wanted(c, i)) BUFFER_PUSH(&times, c->rows->records[i].time_ns);
    }
    buffer_sort(&times, sizeof(int64_t), time_compare);
    bool ok = buffer_ok(&times, err) &&
              count_records_at(c, stored, BUFFER_ITEMS(&times, int64_t), BUFFER_COUNT(&times, int64_t), err);
    buffer_free(&times);
    return ok;
}

typedef struct {
    int64_t first_ns, last_ns;
} time_bounds;

typedef struct {
    point_sink sink;
    comparison *comparison;
    table series; /* The set of the ids of the batch's series. */
} point_search;

static bool open_series(point_sink *self, const series *s, void **handle, error *err) {
    (void)err;
    *handle = table_find(&CONTAINER_OF(self, point_search, sink)->series, SLICE_OF_OBJECT(s->id));
    return true;
}

static bool add_stored_point(point_sink *self, void *handle, const point *p, uint64_t arrival, error *err) {
    (void)handle;
    (void)arrival;
    (void)err;
    count_stored(CONTAINER_OF(self, point_search, sink)->comparison, row_identity_of_point(p));
    return true;
}

static bool count_points(comparison *c, scan stored, error *err) {
    point_search search = {.comparison = c};
    table names;
    table_init(&names, sizeof(time_bounds), stored.memory);
    table_init(&search.series, 0, stored.memory);
    bool ok = true;
    for (size_t i = 0; ok && i < c->rows->count; i++) {
        if (!is_wanted(c, i)) continue;
        const point *p = &c->rows->points[i];
        bool added;
        time_bounds *times = table_upsert(&names, p->series->metric->name, &added);
        if (!times || !table_upsert(&search.series, SLICE_OF_OBJECT(p->series->id), NULL)) {
            ok = query_no_memory(c->query, err);
            break;
        }
        times->first_ns = added ? p->time_ns : MIN(times->first_ns, p->time_ns);
        times->last_ns = MAX(times->last_ns, p->time_ns);
    }
    for (size_t i = 0; ok && i < table_count(&names); i++) {
        const time_bounds *times = table_at(&names, i);
        stored.from_ns = times->first_ns;
        stored.to_ns = just_after(times->last_ns);
        search.sink = (point_sink){.name = table_key(&names, times), .open = open_series, .add = add_stored_point};
        ok = engine_scan_whole_points(c->query->engine, &stored, &search.sink, err);
    }
    table_free(&names);
    table_free(&search.series);
    return ok;
}

/* Counts the stored rows that have each of the batch's identities. */
static bool count_stored_rows(comparison *c, error *err) {
    signal_kind signal = c->rows->signal;
    scan stored;
    if (!query_scan(c->query, signal, query_subject_of(signal), &stored, err)) return false;
    switch (signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS: return count_records(c, stored, err);
    case SIGNAL_METRICS: return count_points(c, stored, err);
    }
    UNREACHABLE();
}

static bool compare(comparison *c, slice earlier, bool *missing, error *err) {
    query *q = c->query;
    identity_count **identities = ARENA_ARRAY(&q->results, identity_count *, c->rows->count);
    if (!identities) return query_no_memory(q, err);
    for (size_t i = 0; i < c->rows->count; i++) {
        hash128 identity = row_identity_in_batch(c->rows, i);
        identities[i] = table_upsert(&c->identities, SLICE_OF_OBJECT(identity), NULL);
        if (!identities[i]) return query_no_memory(q, err);
    }
    if (!count_stored_rows(c, err)) return false;

    pb_reader counts = pb_open(earlier);
    for (size_t i = 0; i < c->rows->count; i++) {
        identity_count *same = identities[i];
        uint64_t before = pb_more(&counts) ? pb_read_varint(&counts) : 0;
        if (!same->discounted) same->stored -= MIN(before, same->stored);
        same->discounted = true;
        missing[i] = same->stored == 0 && is_wanted(c, i);
        if (same->stored) same->stored--;
    }
    if (counts.broken || pb_more(&counts))
        return error_fail(err, ERR_INVALID, "the counts of earlier rows do not fit the rows");
    return true;
}

bool query_missing(query *q, const batch *rows, slice earlier, bool *missing, error *err) {
    comparison c = {.query = q, .rows = rows};
    table_init(&c.identities, sizeof(identity_count), q->memory);
    bool ok = compare(&c, earlier, missing, err) && query_check_fresh(q, err);
    table_free(&c.identities);
    return ok;
}
