/* The scans of metrics. A part has the points of one name, so a chart reads no part of another metric. */
#include "store/sqlite/part/points.h"
#include "store/sqlite/part_scan.h"
#include "store/summary/downsample_codec.h"

/* Leaves `list->items` NULL if the part has no summary that can be read. */
static bool open_summary(part_scan *ps, const part *p, series_list *list, slice *levels, error *err) {
    *list = (series_list){0};
    if (!part_has(p, BLOB_SUMMARY)) return true;
    if (downsample_summary_open(list, levels, ps->db, p, &ps->memory, err)) return true;
    *list = (series_list){0};
    return part_scan_can_use_rows(ps, p, err);
}

typedef bool downsample_visitor(void *context, size_t series_number, const downsample *d, error *err);

/* Visits the downsamples of a level that begin in the scan's range. */
static bool visit_downsamples(part_scan *ps, const series_list *list, slice level, downsample_visitor *visit,
                              void *context, error *err) {
    pb_reader blocks = pb_open(level);
    for (level_piece block; level_next_block(&blocks, &block);) {
        if (!scan_overlaps(ps->scan, block.from_ns, block.to_ns - 1)) continue;
        downsample_decoder decoder = downsample_decoder_open(block.cells, ps->memory.account);
        size_t number;
        for (downsample next; downsample_decode(&decoder, list->items, list->count, &number, &next);) {
            if (!scan_covers(ps->scan, next.first.time_ns)) continue;
            if (!visit(context, number, &next, err)) {
                downsample_decoder_close(&decoder, &(error){0});
                return false;
            }
        }
        if (!downsample_decoder_close(&decoder, err)) return false;
    }
    if (blocks.broken) return blob_malformed(err);
    return true;
}

/* ---- Point counts ---- */

static bool count_downsample(void *context, size_t series_number, const downsample *d, error *err) {
    (void)err;
    series_list *list = context;
    list->totals[series_number].points += d->points;
    return true;
}

/* The points that only mark a gap are in no downsample, so this does not count them. */
static bool count_downsamples(part_scan *ps, const part *p, series_list *list, slice levels, error *err) {
    slice level;
    part_scan_find_level(ps, p, levels, &level);
    for (size_t i = 0; i < list->count; i++) list->totals[i].points = 0;
    return visit_downsamples(ps, list, level, count_downsample, list, err);
}

static bool count_rows(part_scan *ps, const part *p, series_list *list, error *err) {
    point_cursor c;
    if (!point_cursor_open(&c, ps->db, p->id, &ps->memory, err)) return false;
    while (point_cursor_next(&c)) c.series.totals[c.number].points -= !scan_covers(ps->scan, c.row.time_ns);
    *list = c.series;
    return point_cursor_ok(&c, err);
}

/* Gives the part's series, with totals that count only the points in the scan's range. */
static bool count_points(part_scan *ps, const part *p, series_list *list, error *err) {
    bool is_covered = scan_covers(ps->scan, p->min_ns) && scan_covers(ps->scan, p->max_ns);
    if (!is_covered && part_has(p, BLOB_ROWS)) return count_rows(ps, p, list, err);
    slice levels;
    if (!open_summary(ps, p, list, &levels, err)) return false;
    if (!list->items) return count_rows(ps, p, list, err);
    if (is_covered) return true;
    return count_downsamples(ps, p, list, levels, err);
}

static bool count_part(part_scan *ps, const part *p, void *context, error *err) {
    point_count_spec *spec = context;
    series_list list;
    if (!count_points(ps, p, &list, err)) return false;

    /* Neighbouring series of one source and metric are counted together. */
    uint64_t points = 0, arrival = 0;
    for (size_t i = 0; i < list.count; i++) {
        const series *s = &list.items[i];
        if (list.totals[i].points && match_series(&ps->feed.matcher, s)) {
            if (!point_count_spec_give_series(spec, s, err)) return false;
            points += list.totals[i].points;
            arrival = MAX(arrival, list.totals[i].arrival);
        }
        if (points == 0 || (i + 1 < list.count && s[1].source == s->source && s[1].metric == s->metric)) continue;
        if (!point_count_spec_give_count(spec, s->source, s->metric, points, arrival, err)) return false;
        points = 0;
        arrival = 0;
    }
    return true;
}

bool sqlite_scan_point_counts(engine *e, const scan *s, point_count_spec *spec, error *err) {
    part_scan ps;
    bool ok = part_scan_open(&ps, e, s, PART_SCAN_SUMMARIES, err);
    if (ok) {
        db_query q = part_scan_query(&ps, PARTS_OF_SCAN, s->from_ns, s->to_ns);
        ok = part_scan_visit_all(&ps, q, count_part, spec, err);
    }
    return part_scan_close(&ps, ok, err);
}

/* ---- Points and downsamples ---- */

/* The series of one part, as the scan's sink has opened them. */
typedef struct {
    point_spec *spec;
    void **handles; /* There is one for each series, which is NULL if that is not wanted. */
    bool has_any;
    uint64_t arrival;
} opened_series;

static bool open_series(part_scan *ps, const part *p, const series_list *list, point_spec *spec, opened_series *out,
                        error *err) {
    *out = (opened_series){.spec = spec, .arrival = (uint64_t)p->first_seq};
    out->handles = ARENA_ARRAY(&ps->memory, void *, list->count);
    if (!out->handles) return account_fail(ps->memory.account, err);
    for (size_t i = 0; i < list->count; i++) {
        const series *s = &list->items[i];
        if (!match_series(&ps->feed.matcher, s)) continue;
        if (!point_spec_open_series(spec, s, &out->handles[i], err)) return false;
        out->has_any |= out->handles[i] != NULL;
    }
    return true;
}

static bool feed_downsample(void *context, size_t series_number, const downsample *d, error *err) {
    const opened_series *opened = context;
    void *handle = opened->handles[series_number];
    if (!handle) return true;
    return point_spec_give_downsample(opened->spec, handle, d, opened->arrival, err);
}

static bool feed_rows(part_scan *ps, const part *p, point_spec *spec, error *err) {
    point_cursor c;
    opened_series opened;
    arena_free(&ps->memory);
    if (!point_cursor_open(&c, ps->db, p->id, &ps->memory, err)) return false;
    if (!open_series(ps, p, &c.series, spec, &opened, err)) return false;
    if (!opened.has_any) return true;
    while (point_cursor_next(&c)) {
        const point *row = &c.row;
        if (!part_scan_check_cancel(ps, c.count, err)) return false;
        if (!scan_covers(ps->scan, row->time_ns) || !opened.handles[c.number]) continue;
        if (spec->kind == POINTS_WITH_EXEMPLARS && !(row->extra && row->extra->exemplars.len)) continue;
        if (!point_spec_give_point(spec, opened.handles[c.number], row, opened.arrival, err)) return false;
    }
    return point_cursor_ok(&c, err);
}

static bool feed_part(part_scan *ps, const part *p, void *context, error *err) {
    point_spec *spec = context;
    if (point_spec_wants_points(spec) && part_has(p, BLOB_ROWS)) return feed_rows(ps, p, spec, err);

    series_list list;
    slice levels, level;
    if (!open_summary(ps, p, &list, &levels, err)) return false;
    if (!list.items || !part_scan_find_level(ps, p, levels, &level)) return feed_rows(ps, p, spec, err);
    opened_series opened;
    if (!open_series(ps, p, &list, spec, &opened, err)) return false;
    if (!opened.has_any) return true;
    /* Opening a series may have made the sink want single points after all. */
    if (!point_spec_wants_points(spec)) return visit_downsamples(ps, &list, level, feed_downsample, &opened, err);
    if (part_has(p, BLOB_ROWS)) return feed_rows(ps, p, spec, err);
    part_scan_mark_rows_missing(ps, p);
    return true;
}

bool sqlite_scan_points(engine *e, const scan *s, point_spec *spec, error *err) {
    /* Within a day, the summaries of removed rows come before the rows that are left. */
    static const char sql[] = PARTS_OF_SCAN "AND name = ?6 ORDER BY day, holds DESC, first_seq";
    part_scan ps;
    bool ok = part_scan_open(&ps, e, s, point_spec_wants_whole(spec) ? PART_SCAN_ROWS : PART_SCAN_SUMMARIES, err);
    if (ok) {
        db_query q = part_scan_query(&ps, sql, s->from_ns, s->to_ns);
        db_bind_text(&q, 6, spec->name);
        ok = part_scan_visit_all(&ps, q, feed_part, spec, err);
    }
    return part_scan_close(&ps, ok, err);
}
