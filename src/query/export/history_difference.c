/* Subtracts one page of history from another, so that a store adds only what it lacks. The store may count some of a
 * page's rows already: it has got the page before, or it has those rows themselves. */
#include "query/export/history.h"
#include "store/summary/history_writer.h"

typedef struct {
    const history *offered, *stored;
    account *memory;
    history_writer missing;
    buffer key, sketch;
    uint64_t left_out;
} difference;

/* Subtracts, but stops at 0. */
#define LESS(a, b) ((a)-MIN(a, b))

/* ---- Offered pages ---- */

/* Cells are subtracted by their keys, which would lose a second cell with the same key. */
static bool check_cells_differ(const history *h, account *memory, error *err) {
    table seen;
    table_init(&seen, 0, memory);
    buffer key = {.account = memory};
    bool ok = true;
    for (size_t i = 0; ok && i < h->cell_count; i++) {
        bool is_new;
        if (!table_upsert(&seen, history_cell_key(&key, h->signal, &h->cells[i].group_key), &is_new) || key.failed) {
            ok = account_fail(memory, err);
        } else if (!is_new) {
            ok = error_fail(err, ERR_INVALID, "the page of history has one group twice in an hour");
        }
    }
    buffer_free(&key);
    table_free(&seen);
    return ok;
}

bool history_decode_offered(slice page, signal_kind signal, arena *memory, history *out, error *err) {
    return history_decode(page, signal, memory, out, err) && check_cells_differ(out, memory->account, err);
}

/* ---- Aggregates ---- */

/* The store may have rows of its own in other buckets, so what is left is cut to `weight`. */
static slice subtract_sketch(buffer *out, slice offered, slice stored, uint64_t weight) {
    sketch_walk there = {.rest = pb_open(stored)};
    bool has_more = sketch_next(&there);
    uint16_t previous = 0;
    buffer_clear(out);
    for (sketch_walk own = {.rest = pb_open(offered)}; sketch_next(&own);) {
        while (has_more && there.bucket < own.bucket) has_more = sketch_next(&there);
        uint64_t count = has_more && there.bucket == own.bucket ? LESS(own.count, there.count) : own.count;
        count = MIN(count, weight);
        weight -= count;
        if (count) sketch_encode_bucket(out, &previous, own.bucket, count);
    }
    return buffer_slice(out);
}

/* The shortest and the longest stay, since they are those of both parts together. */
static aggregate subtract_aggregate(aggregate rows, aggregate there) {
    rows.count = LESS(rows.count, there.count);
    rows.weight = MAX(LESS(rows.weight, there.weight), rows.count);
    rows.total_ns = LESS(rows.total_ns, there.total_ns);
    rows.satisfied = MIN(LESS(rows.satisfied, there.satisfied), rows.weight);
    rows.tolerating = MIN(LESS(rows.tolerating, there.tolerating), rows.weight - rows.satisfied);
    return rows;
}

/* What is left of a cell of one page, apart from the rows that the other page has been found to count too. */
typedef struct {
    const record *group_key;
    aggregate rows;
    slice sketch; /* It points into the page, or into `changed_sketch`. */
    buffer changed_sketch;
} cell_remainder;

/* Makes a table of cell_remainder, by history_cell_key. */
static bool list_cells(difference *d, const history *page, table *out) {
    for (const history_cell *cell = page->cells; cell < page->cells + page->cell_count; cell++) {
        cell_remainder *rest = table_upsert(out, history_cell_key(&d->key, page->signal, &cell->group_key), NULL);
        if (!rest) return false;
        *rest = (cell_remainder){.group_key = &cell->group_key, .changed_sketch.account = d->memory};
        rest->sketch = history_cell_aggregate(page, cell, &rest->rows);
    }
    return true;
}

static void free_cells(table *cells) {
    for (size_t i = 0; i < table_count(cells); i++)
        buffer_free(&((cell_remainder *)table_at(cells, i))->changed_sketch);
    table_free(cells);
}

/* Takes the rows of the smaller out of both. */
static bool cancel_out(difference *d, cell_remainder *a, cell_remainder *b) {
    if (a->rows.count < b->rows.count) SWAP(a, b);
    if (b->rows.count == 0) return true;
    a->rows = subtract_aggregate(a->rows, b->rows);
    b->rows.count = 0;
    a->sketch = subtract_sketch(&d->sketch, a->sketch, b->sketch, a->rows.weight);
    SWAP(d->sketch, a->changed_sketch);
    return !a->changed_sketch.failed;
}

/* Cancels each of `cells` against the one of `others` that has its group key, once the names that `folds` selects are
 * replaced by SCAN_OTHER. */
static bool cancel_cells(difference *d, const table *cells, const table *others, unsigned folds) {
    for (size_t i = 0; i < table_count(cells); i++) {
        cell_remainder *cell = table_at(cells, i);
        if (cell->rows.count == 0) continue;
        cell_remainder *other =
            table_find(others, history_folded_cell_key(&d->key, d->offered->signal, cell->group_key, folds));
        if (other && !cancel_out(d, cell, other)) return false;
    }
    return true;
}

/* Either server may have folded the names of spans that the other has under their own. */
static bool subtract_cells(difference *d) {
    table offered, stored;
    table_init(&offered, sizeof(cell_remainder), d->memory);
    table_init(&stored, sizeof(cell_remainder), d->memory);
    bool ok = list_cells(d, d->offered, &offered) && list_cells(d, d->stored, &stored) &&
              cancel_cells(d, &offered, &stored, 0);
    static const unsigned folds[] = {FOLDS_NAME, FOLDS_ENTRY, FOLDS_BOTH};
    for (size_t i = 0; ok && i < COUNT(folds); i++)
        ok = cancel_cells(d, &stored, &offered, folds[i]) && cancel_cells(d, &offered, &stored, folds[i]);
    for (size_t i = 0; ok && i < table_count(&offered); i++) {
        const cell_remainder *rest = table_at(&offered, i);
        if (rest->rows.count) history_add_aggregate(&d->missing, rest->group_key, &rest->rows, rest->sketch);
    }
    free_cells(&offered);
    free_cells(&stored);
    return ok;
}

/* ---- Reports ---- */

typedef struct {
    hash128 source;
    int64_t time_ns;
    uint64_t fingerprint_v1;
    uint64_t fingerprint, occurrence; /* They are 0 in a loose key, since version 1 of the fingerprint had others. */
} report_key;

/* Returns the count of the store's reports that have this one's key and are not yet matched, or NULL if the memory is
 * refused. */
static uint64_t *count_of(table *counts, const exception *report, bool is_loose) {
    report_key key = {.source = report->source->id,
                      .time_ns = report->time_ns,
                      .fingerprint_v1 = report->fingerprint_v1,
                      .fingerprint = is_loose ? 0 : report->fingerprint,
                      .occurrence = is_loose ? 0 : report->occurrence};
    return table_upsert(counts, SLICE_OF_OBJECT(key), NULL);
}

/* A row that a summary of version 1 counts may be in the store, which has made a report with today's fingerprint from
 * it. So a report of version 1 is matched by a loose key. */
static bool subtract_reports(difference *d) {
    table counts;
    table_init(&counts, sizeof(uint64_t), d->memory);
    bool ok = true;
    for (size_t i = 0; ok && i < d->stored->report_count; i++) {
        uint64_t *exact = count_of(&counts, &d->stored->reports[i], false);
        uint64_t *loose = count_of(&counts, &d->stored->reports[i], true);
        ok = exact && loose;
        if (!ok) break;
        ++*exact;
        ++*loose;
    }
    for (size_t i = 0; ok && i < d->offered->report_count; i++) {
        const exception *report = &d->offered->reports[i];
        uint64_t *unmatched = count_of(&counts, report, report->traits & EXCEPTION_OF_VERSION_1);
        ok = unmatched != NULL;
        if (!ok) break;
        if (*unmatched) {
            --*unmatched;
        } else {
            history_add_report(&d->missing, report);
        }
    }
    table_free(&counts);
    return ok;
}

/* ---- Downsamples ---- */

/* The downsamples of one series in one hour, in order of their first times. */
typedef struct {
    const history_downsample *first, *end;
} series_hour;

static series_hour hour_from(const history *h, const history_downsample *first) {
    series_hour g = {.first = first, .end = first};
    while (g.end < h->downsamples + h->downsample_count && g.end->series == first->series &&
           g.end->first_ns / HOUR_NS == first->first_ns / HOUR_NS)
        g.end++;
    return g;
}

static slice hour_key(buffer *out, series_hour g) {
    int64_t hour = g.first->first_ns / HOUR_NS;
    buffer_clear(out);
    BUFFER_PUSH(out, g.first->series->id);
    BUFFER_PUSH(out, hour);
    return buffer_slice(out);
}

static uint64_t points_of(series_hour g) {
    uint64_t points = 0;
    for (const history_downsample *next = g.first; next < g.end; next++) points += next->points;
    return points;
}

/* A summary keeps only the first and the last marker of an hour. */
static bool has_marker(series_hour stored, int64_t time_ns) {
    bool has_earlier = false, has_later = false;
    for (const history_downsample *next = stored.first; next < stored.end; next++) {
        has_earlier |= next->points == 0 && next->first_ns <= time_ns;
        has_later |= next->points == 0 && next->last_ns >= time_ns;
    }
    return has_earlier && has_later;
}

/* How an offered downsample lies to those that the store has of its subseries. */
typedef enum { DOWNSAMPLE_APART, DOWNSAMPLE_OVERLAPS, DOWNSAMPLE_IS_STORED } downsample_relation;

static downsample_relation relation_of(const history_downsample *own, series_hour stored) {
    downsample_relation found = DOWNSAMPLE_APART;
    for (const history_downsample *next = stored.first; next < stored.end && next->first_ns <= own->last_ns; next++) {
        if (next->points == 0 || next->subseries != own->subseries || next->last_ns < own->first_ns) continue;
        if (next->first_ns == own->first_ns && next->last_ns == own->last_ns && next->points == own->points)
            return DOWNSAMPLE_IS_STORED;
        found = DOWNSAMPLE_OVERLAPS;
    }
    return found;
}

/* Copies the offered downsamples that have this relation to the store's, as far as `*lacking` points suffice. */
static void copy_lacking(difference *d, series_hour offered, series_hour stored, downsample_relation wanted,
                         uint64_t *lacking) {
    for (const history_downsample *next = offered.first; next < offered.end && *lacking; next++) {
        if (next->points == 0 || next->points > *lacking || relation_of(next, stored) != wanted) continue;
        history_copy_downsample(&d->missing, d->offered, next);
        *lacking -= next->points;
    }
}

/* Two stores may have joined the same points into different downsamples. One that overlaps the store's is therefore
 * missing only if the store lacks that many points, as it does when all that it has of the hour is a point that came
 * late. */
static void subtract_hour(difference *d, series_hour offered, series_hour stored) {
    uint64_t lacking = LESS(points_of(offered), points_of(stored));
    for (const history_downsample *next = offered.first; next < offered.end; next++) {
        if (next->points == 0 && !has_marker(stored, next->first_ns))
            history_copy_downsample(&d->missing, d->offered, next);
    }
    copy_lacking(d, offered, stored, DOWNSAMPLE_APART, &lacking);
    copy_lacking(d, offered, stored, DOWNSAMPLE_OVERLAPS, &lacking);
    d->left_out += lacking;
}

static bool subtract_downsamples(difference *d) {
    const history *offered = d->offered, *stored = d->stored;
    table hours;
    table_init(&hours, sizeof(series_hour), d->memory);
    bool ok = true;
    for (series_hour g = {.end = stored->downsamples}; ok && g.end < stored->downsamples + stored->downsample_count;) {
        g = hour_from(stored, g.end);
        series_hour *listed = table_upsert(&hours, hour_key(&d->key, g), NULL);
        ok = listed != NULL;
        if (ok) *listed = g;
    }
    for (series_hour g = {.end = offered->downsamples};
         ok && g.end < offered->downsamples + offered->downsample_count;) {
        g = hour_from(offered, g.end);
        const series_hour *listed = table_find(&hours, hour_key(&d->key, g));
        subtract_hour(d, g, listed ? *listed : (series_hour){.first = g.end, .end = g.end});
    }
    table_free(&hours);
    return ok;
}

bool history_subtract(const history *offered, const history *stored, history_header header, account *memory,
                      buffer *page, uint64_t *left_out, error *err) {
    difference d = {
        .offered = offered, .stored = stored, .memory = memory, .key.account = memory, .sketch.account = memory};
    history_writer_init(&d.missing, offered->signal, memory);
    for (size_t i = 0; i < offered->key_count; i++) history_add_key(&d.missing, offered->keys[i]);
    bool ok = subtract_cells(&d) && subtract_reports(&d) && subtract_downsamples(&d);
    if (!ok) account_explain(memory, err);
    ok = ok && buffer_ok(&d.key, err) && buffer_ok(&d.sketch, err) &&
         history_writer_finish(&d.missing, header, page, page, err);
    *left_out = d.left_out;
    history_writer_free(&d.missing);
    buffer_free(&d.key);
    buffer_free(&d.sketch);
    return ok;
}
