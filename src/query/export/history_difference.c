/* The store may count some of a page's rows already: it has got the page before, or it has those rows themselves. */
#include "query/export/history.h"
#include "store/summary/history_writer.h"

typedef struct {
    const history *offered, *stored;
    account *memory;
    history_writer missing;
    buffer key, sketch;
    uint64_t left_out;
} difference;

#define LESS(a, b) ((a)-MIN(a, b))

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
    slice sketch; /* The page's, or else in `changed_sketch`. */
    buffer changed_sketch;
} cell_rest;

/* Makes a table of cell_rest, by history_cell_key. */
static bool list_cells(difference *d, const history *page, table *out) {
    for (const history_cell *cell = page->cells; cell < page->cells + page->cell_count; cell++) {
        cell_rest *rest = table_upsert(out, history_cell_key(&d->key, page->signal, &cell->group_key), NULL);
        if (!rest) return false;
        *rest = (cell_rest){.group_key = &cell->group_key, .changed_sketch.account = d->memory};
        rest->sketch = history_cell_aggregate(page, cell, &rest->rows);
    }
    return true;
}

static void free_cells(table *cells) {
    for (size_t i = 0; i < table_count(cells); i++) buffer_free(&((cell_rest *)table_at(cells, i))->changed_sketch);
    table_free(cells);
}

/* Takes the rows of the smaller out of both. */
static bool cancel_out(difference *d, cell_rest *a, cell_rest *b) {
    if (a->rows.count < b->rows.count) SWAP(a, b);
    if (b->rows.count == 0) return true;
    a->rows = subtract_aggregate(a->rows, b->rows);
    b->rows.count = 0;
    a->sketch = subtract_sketch(&d->sketch, a->sketch, b->sketch, a->rows.weight);
    SWAP(d->sketch, a->changed_sketch);
    return !a->changed_sketch.failed;
}

/* Each of `cells` meets the one of `others` that has its class, or would have with the given names folded. */
static bool cancel_cells(difference *d, const table *cells, const table *others, unsigned folds) {
    for (size_t i = 0; i < table_count(cells); i++) {
        cell_rest *cell = table_at(cells, i);
        if (cell->rows.count == 0) continue;
        cell_rest *other =
            table_find(others, history_folded_cell_key(&d->key, d->offered->signal, cell->group_key, folds));
        if (other && !cancel_out(d, cell, other)) return false;
    }
    return true;
}

/* Either server may have folded the names of spans that the other has under their own. */
static bool subtract_cells(difference *d) {
    table offered, stored;
    table_init(&offered, sizeof(cell_rest), d->memory);
    table_init(&stored, sizeof(cell_rest), d->memory);
    bool ok = list_cells(d, d->offered, &offered) && list_cells(d, d->stored, &stored) &&
              cancel_cells(d, &offered, &stored, 0);
    for (unsigned folds = FOLDS_NAME; ok && folds <= FOLDS_BOTH; folds++)
        ok = cancel_cells(d, &stored, &offered, folds) && cancel_cells(d, &offered, &stored, folds);
    for (size_t i = 0; ok && i < table_count(&offered); i++) {
        const cell_rest *rest = table_at(&offered, i);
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
    uint64_t group_v1;
    uint64_t group, occurrence; /* Zeros in a loose key, since version 1 of the fingerprint had others. */
} report_key;

/* How many reports of the store have the key, and are not yet matched. NULL without memory. */
static uint64_t *count_of(table *counts, const exception *report, bool is_loose) {
    report_key key = {.source = report->source->id,
                      .time_ns = report->time_ns,
                      .group_v1 = report->group_v1,
                      .group = is_loose ? 0 : report->group,
                      .occurrence = is_loose ? 0 : report->occurrence};
    return table_upsert(counts, SLICE_OF_OBJECT(key), NULL);
}

/* A row that a summary of version 1 counts may be in the store, which has made a report of today's from it. */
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

/* ---- Runs ---- */

/* The runs of one series in one hour, in order of their first times. */
typedef struct {
    const history_downsample *first, *end;
} downsample_group;

static downsample_group group_from(const history *h, const history_downsample *first) {
    downsample_group g = {.first = first, .end = first};
    while (g.end < h->downsamples + h->downsample_count && g.end->series == first->series &&
           g.end->first_ns / HOUR_NS == first->first_ns / HOUR_NS)
        g.end++;
    return g;
}

static slice group_key(buffer *out, downsample_group g) {
    int64_t hour = g.first->first_ns / HOUR_NS;
    buffer_clear(out);
    BUFFER_PUSH(out, g.first->series->id);
    BUFFER_PUSH(out, hour);
    return buffer_slice(out);
}

static uint64_t points_of(downsample_group g) {
    uint64_t points = 0;
    for (const history_downsample *r = g.first; r < g.end; r++) points += r->points;
    return points;
}

/* A summary keeps only the first and the last marker of an hour. */
static bool has_marker(downsample_group stored, int64_t time_ns) {
    bool has_earlier = false, has_later = false;
    for (const history_downsample *r = stored.first; r < stored.end; r++) {
        has_earlier |= r->points == 0 && r->first_ns <= time_ns;
        has_later |= r->points == 0 && r->last_ns >= time_ns;
    }
    return has_earlier && has_later;
}

/* From the surest to be missing. */
typedef enum { DOWNSAMPLE_APART, DOWNSAMPLE_OVERLAPS, DOWNSAMPLE_IS_STORED } downsample_relation;

static downsample_relation relation_of(const history_downsample *own, downsample_group stored) {
    downsample_relation found = DOWNSAMPLE_APART;
    for (const history_downsample *r = stored.first; r < stored.end && r->first_ns <= own->last_ns; r++) {
        if (r->points == 0 || r->track != own->track || r->last_ns < own->first_ns) continue;
        if (r->first_ns == own->first_ns && r->last_ns == own->last_ns && r->points == own->points)
            return DOWNSAMPLE_IS_STORED;
        found = DOWNSAMPLE_OVERLAPS;
    }
    return found;
}

/* Two stores may have joined the same points into different runs. A run that overlaps the store's is therefore missing
 * only if the store lacks that many points, as it does when all that it has of the hour is a point that came late. */
static void subtract_group(difference *d, downsample_group offered, downsample_group stored) {
    uint64_t lacking = LESS(points_of(offered), points_of(stored));
    for (const history_downsample *r = offered.first; r < offered.end; r++) {
        if (r->points == 0 && !has_marker(stored, r->first_ns)) history_copy_downsample(&d->missing, d->offered, r);
    }
    for (downsample_relation wanted = DOWNSAMPLE_APART; wanted < DOWNSAMPLE_IS_STORED; wanted++) {
        for (const history_downsample *r = offered.first; r < offered.end && lacking; r++) {
            if (r->points == 0 || r->points > lacking || relation_of(r, stored) != wanted) continue;
            history_copy_downsample(&d->missing, d->offered, r);
            lacking -= r->points;
        }
    }
    d->left_out += lacking;
}

static bool subtract_downsamples(difference *d) {
    const history *offered = d->offered, *stored = d->stored;
    table groups;
    table_init(&groups, sizeof(downsample_group), d->memory);
    bool ok = true;
    for (downsample_group g = {.end = stored->downsamples};
         ok && g.end < stored->downsamples + stored->downsample_count;) {
        g = group_from(stored, g.end);
        downsample_group *listed = table_upsert(&groups, group_key(&d->key, g), NULL);
        ok = listed != NULL;
        if (ok) *listed = g;
    }
    for (downsample_group g = {.end = offered->downsamples};
         ok && g.end < offered->downsamples + offered->downsample_count;) {
        g = group_from(offered, g.end);
        const downsample_group *listed = table_find(&groups, group_key(&d->key, g));
        subtract_group(d, g, listed ? *listed : (downsample_group){.first = g.end, .end = g.end});
    }
    table_free(&groups);
    return ok;
}

bool history_subtract(const history *offered, const history *stored, history_header header, account *memory,
                      buffer *page, uint64_t *left_out, error *err) {
    difference d = {
        .offered = offered, .stored = stored, .memory = memory, .key.account = memory, .sketch.account = memory};
    history_writer_init(&d.missing, offered->signal, memory);
    for (size_t i = 0; i < offered->key_count; i++) history_add_key(&d.missing, offered->keys[i]);
    bool ok = ((subtract_cells(&d) && subtract_reports(&d) && subtract_downsamples(&d)) || account_fail(memory, err)) &&
              buffer_ok(&d.key, err) && buffer_ok(&d.sketch, err) &&
              history_writer_finish(&d.missing, header, page, page, err);
    *left_out = d.left_out;
    history_writer_free(&d.missing);
    buffer_free(&d.key);
    buffer_free(&d.sketch);
    return ok;
}
