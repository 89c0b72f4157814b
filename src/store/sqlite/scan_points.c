/* The scans of metrics. A part has one name, so a chart reads no other's. */
#include "store/sqlite/part/points.h"
#include "store/sqlite/part_scan.h"
#include "store/summary/downsample_codec.h"

/* Leaves `list->items` NULL if the part has no summary that can be read. */
static bool open_summary(part_scan *r, const part *p, series_list *list, slice *levels, error *err) {
    *list = (series_list){0};
    if (!part_has(p, BLOB_SUMMARY) || downsample_summary_open(list, levels, r->db, p, &r->memory, err)) return true;
    *list = (series_list){0};
    return part_scan_can_use_rows(r, p, err);
}

/* Visits the runs of a level that begin in the scan's range. */
typedef bool downsample_visitor(void *context, size_t series_number, const downsample *r, error *err);

static bool visit_downsamples(part_scan *r, const series_list *list, slice level, downsample_visitor *visit,
                              void *context, error *err) {
    pb_reader blocks = pb_open(level);
    bool ok = true;
    for (level_piece block; ok && level_next_block(&blocks, &block);) {
        if (!scan_overlaps(r->scan, block.from_ns, block.to_ns - 1)) continue;
        downsample_decoder d = downsample_decoder_open(block.cells, r->memory.account);
        size_t number;
        for (downsample next; ok && downsample_decode(&d, list->items, list->count, &number, &next);)
            ok = !scan_covers(r->scan, next.first.time_ns) || visit(context, number, &next, err);
        ok = downsample_decoder_close(&d, ok ? err : &(error){0}) && ok;
    }
    return ok && (!blocks.broken || blob_malformed(err));
}

/* ---- The census ---- */

static bool count_downsample(void *context, size_t series_number, const downsample *r, error *err) {
    (void)err;
    ((series_list *)context)->facts[series_number].points += r->points;
    return true;
}

/* Each leaves in the list how many points of each series are in the range. Gaps are in no run. */
static bool count_downsamples(part_scan *r, const part *p, series_list *list, slice levels, error *err) {
    slice level;
    part_scan_find_level(r, p, levels, &level);
    for (size_t i = 0; i < list->count; i++) list->facts[i].points = 0;
    return visit_downsamples(r, list, level, count_downsample, list, err);
}

static bool count_rows(part_scan *r, const part *p, series_list *list, error *err) {
    point_cursor c;
    if (!point_cursor_open(&c, r->db, p->id, &r->memory, err)) return false;
    while (point_cursor_next(&c)) c.series.facts[c.number].points -= !scan_covers(r->scan, c.row.time_ns);
    *list = c.series;
    return point_cursor_ok(&c, err);
}

static bool count_part(part_scan *r, const part *p, void *context, error *err) {
    point_count_spec *spec = context;
    series_list list = {0};
    slice levels;
    bool whole = scan_covers(r->scan, p->min_ns) && scan_covers(r->scan, p->max_ns);
    if ((whole || !part_has(p, BLOB_ROWS)) && !open_summary(r, p, &list, &levels, err)) return false;
    if (list.items ? !whole && !count_downsamples(r, p, &list, levels, err) : !count_rows(r, p, &list, err))
        return false;

    uint64_t points = 0, arrival = 0;
    for (size_t i = 0; i < list.count; i++) {
        const series *s = &list.items[i];
        if (list.facts[i].points && match_series(&r->feed.matcher, s)) {
            if (!point_count_spec_give_series(spec, s, err)) return false;
            points += list.facts[i].points;
            arrival = MAX(arrival, list.facts[i].arrival);
        }
        if (points == 0 || (i + 1 < list.count && s[1].source == s->source && s[1].metric == s->metric)) continue;
        if (!point_count_spec_give_count(spec, s->source, s->metric, points, arrival, err)) return false;
        points = arrival = 0;
    }
    return true;
}

bool sqlite_scan_point_counts(engine *e, const scan *s, point_count_spec *spec, error *err) {
    part_scan r;
    bool ok = part_scan_open(&r, e, s, false, err) &&
              part_scan_visit_all(&r, part_scan_query(&r, PARTS_OF_SCAN, s->from_ns, s->to_ns), count_part, spec, err);
    return part_scan_close(&r, ok, err);
}

/* ---- Runs ---- */

typedef struct {
    point_spec *spec;
    void **handles; /* For each series; NULL if it is not wanted. */
    bool any;
    uint64_t arrival;
} opened_series;

static bool open_series(part_scan *r, const series_list *list, opened_series *out, error *err) {
    out->handles = ARENA_ARRAY(&r->memory, void *, list->count);
    if (!out->handles) return account_fail(r->memory.account, err);
    for (size_t i = 0; i < list->count; i++) {
        const series *s = &list->items[i];
        if (match_series(&r->feed.matcher, s) && !point_spec_open_series(out->spec, s, &out->handles[i], err))
            return false;
        out->any |= out->handles[i] != NULL;
    }
    return true;
}

static bool give_downsample(void *context, size_t series_number, const downsample *r, error *err) {
    const opened_series *o = context;
    return !o->handles[series_number] ||
           point_spec_give_downsample(o->spec, o->handles[series_number], r, o->arrival, err);
}

static bool give_points(part_scan *r, const part *p, point_spec *spec, error *err) {
    point_cursor c;
    opened_series o = {spec, .arrival = (uint64_t)p->first_seq};
    if (!point_cursor_open(&c, r->db, p->id, &r->memory, err) || !open_series(r, &c.series, &o, err)) return false;
    while (o.any && point_cursor_next(&c)) {
        const point *next = &c.row;
        if (!part_scan_check_cancel(r, c.count, err)) return false;
        if (!scan_covers(r->scan, next->time_ns) || !o.handles[c.number] ||
            (spec->kind == POINTS_WITH_EXEMPLARS && !(next->extra && next->extra->exemplars.len)))
            continue;
        if (!point_spec_give_point(spec, o.handles[c.number], next, o.arrival, err)) return false;
    }
    return point_cursor_ok(&c, err);
}

static bool downsample_part(part_scan *r, const part *p, void *context, error *err) {
    point_spec *spec = context;
    bool has_rows = part_has(p, BLOB_ROWS);
    series_list list = {0};
    slice levels, level;
    if (!(point_spec_wants_points(spec) && has_rows) && !open_summary(r, p, &list, &levels, err)) return false;
    if (list.items && part_scan_find_level(r, p, levels, &level)) {
        opened_series o = {spec, .arrival = (uint64_t)p->first_seq};
        if (!open_series(r, &list, &o, err)) return false;
        if (!o.any) return true;
        if (!point_spec_wants_points(spec)) return visit_downsamples(r, &list, level, give_downsample, &o, err);
        if (!has_rows) return part_scan_mark_rows_missing(r, p), true;
    }
    arena_free(&r->memory);
    return give_points(r, p, spec, err);
}

bool sqlite_scan_points(engine *e, const scan *s, point_spec *spec, error *err) {
    part_scan r;
    bool ok = part_scan_open(&r, e, s, point_spec_wants_whole(spec), err);
    if (ok) {
        db_query q = part_scan_query(&r, PARTS_OF_SCAN "AND name = ?6 ORDER BY day, holds DESC, first_seq", s->from_ns,
                                     s->to_ns);
        db_bind_text(&q, 6, spec->name);
        ok = part_scan_visit_all(&r, q, downsample_part, spec, err);
    }
    return part_scan_close(&r, ok, err);
}
