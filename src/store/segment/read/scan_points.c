#include "store/segment/read/reader_internal.h"
#include "store/summary/downsample_codec.h"

/* ---- The census ---- */

/* `counted` is NULL if all of the segment's points count. */
static bool census_family(segment_reader *r, const summary_family *family, const uint64_t *counted,
                          point_count_spec *spec, error *err) {
    family_members members = {0};
    bool by_series = r->feed.scan->filter->root || spec->kind == POINT_COUNTS_SERIES;
    arena_reset(&r->chunk);
    if (by_series && !read_family(r, family, &r->chunk, &members, err)) return false;
    const uint64_t *points = counted ? counted + family->first_series : members.points;
    size_t number = 0;
    for (const summary_stream *stream = family->streams; stream < family->streams + family->stream_count; stream++) {
        uint64_t total = points ? 0 : stream->points;
        for (size_t end = number + stream->series_count; points && number < end; number++) {
            if (by_series && !match_series(&r->feed.matcher, &members.series[number])) continue;
            if (points[number] && !point_count_spec_give_series(spec, &members.series[number], err)) return false;
            total += points[number];
        }
        if (total && !point_count_spec_give_count(spec, stream->source, stream->metric, total,
                                                  (uint64_t)r->segment->facts.first_seq, err))
            return false;
    }
    return cancel_check(r->feed.scan->cancel, err);
}

/* Gaps are in no run, so they no longer count. */
static bool count_downsamples(segment_reader *r, const summary_family *family, uint64_t *points, error *err) {
    family_members members;
    if (!read_family(r, family, &r->memory, &members, err) || !reader_cover(r, family->levels, err)) return false;
    bool ok = true;
    for (size_t i = 0; ok && i < BUFFER_COUNT(&r->pieces, level_piece); i++) {
        slice cells;
        if (!reader_load_cells(r, &BUFFER_ITEMS(&r->pieces, level_piece)[i], &cells, err)) return false;
        downsample_decoder d = downsample_decoder_open(cells, r->memory.account);
        size_t number;
        for (downsample next; downsample_decode(&d, members.series, family->series_count, &number, &next);)
            points[family->first_series + number] += scan_covers(r->feed.scan, next.first.time_ns) ? next.points : 0;
        ok = downsample_decoder_close(&d, err);
    }
    return ok;
}

static bool count_in_range(segment_reader *r, uint64_t **points, error *err) {
    *points = ARENA_ARRAY(&r->memory, uint64_t, r->summary.series_count);
    if (!*points) return account_fail(r->memory.account, err);
    if (segment_has_rows(r->segment)) return read_point_counts(r, *points, err);
    for (size_t i = 0; i < r->summary.family_count; i++) {
        if (!count_downsamples(r, &r->summary.families[i], *points, err)) return false;
    }
    return true;
}

bool segment_scan_point_counts(segment_reader *r, const segment *from, point_count_spec *spec, error *err) {
    const scan *s = r->feed.scan;
    if (!reader_select(r, from, err) || !reader_need_summary(r, err)) return false;
    uint64_t *counted = NULL;
    if ((!scan_covers(s, from->facts.min_ns) || !scan_covers(s, from->facts.max_ns)) &&
        !count_in_range(r, &counted, err))
        return false;
    for (size_t i = 0; i < r->summary.family_count; i++) {
        if (!census_family(r, &r->summary.families[i], counted, spec, err)) return false;
    }
    return true;
}

/* ---- Runs ---- */

typedef struct {
    point_request request;
    segment_reader *reader;
    point_spec *spec;
    family_members members;
    void **handles;    /* For each series; NULL if it is not wanted. */
    size_t first, end; /* The rows from the first wanted series to the last. */
} downsample_scan;

static uint64_t arrival_of(const downsample_scan *s) { return (uint64_t)s->reader->segment->facts.first_seq; }

static bool take_point(point_request *self, point *p, size_t series_number, size_t number, error *err) {
    (void)number;
    const downsample_scan *s = CONTAINER_OF(self, downsample_scan, request);
    size_t member = series_number - s->members.family->first_series;
    if (member >= s->members.family->series_count) return unknown_series(err);
    p->series = &s->members.series[member];
    return !s->handles[member] || point_spec_give_point(s->spec, s->handles[member], p, arrival_of(s), err);
}

static bool take_cells(const downsample_scan *s, const level_piece *block, error *err) {
    slice cells;
    if (!reader_load_cells(s->reader, block, &cells, err)) return false;
    const scan *asked = s->reader->feed.scan;
    downsample_decoder d = downsample_decoder_open(cells, s->reader->memory.account);
    bool ok = true;
    size_t number;
    for (downsample r; ok && downsample_decode(&d, s->members.series, s->members.family->series_count, &number, &r);)
        ok = !s->handles[number] || !scan_covers(asked, r.first.time_ns) ||
             point_spec_give_downsample(s->spec, s->handles[number], &r, arrival_of(s), err);
    return downsample_decoder_close(&d, ok ? err : &(error){0}) && ok && cancel_check(asked->cancel, err);
}

static bool open_series(downsample_scan *s, error *err) {
    segment_reader *r = s->reader;
    const summary_family *family = s->members.family;
    s->handles = ARENA_ARRAY(&r->memory, void *, family->series_count);
    if (!s->handles) return account_fail(r->memory.account, err);
    for (size_t i = 0, row = family->first_row; i < family->series_count; row += s->members.points[i++]) {
        const series *member = &s->members.series[i];
        if (match_series(&r->feed.matcher, member) && !point_spec_open_series(s->spec, member, &s->handles[i], err))
            return false;
        if (!s->handles[i]) continue;
        if (s->end == 0) s->first = row;
        s->end = row + s->members.points[i];
    }
    return true;
}

bool segment_scan_points(segment_reader *r, const segment *from, point_spec *spec, error *err) {
    if (!reader_select(r, from, err) || !reader_need_summary(r, err)) return false;
    const summary_family *family = r->summary.families, *end = family + r->summary.family_count;
    while (family < end && !slice_equal(family->streams->metric->name, spec->name)) family++;
    if (family == end || (spec->kind == POINTS_WITH_EXEMPLARS && !(r->summary.columns & COLUMN(EXEMPLARS))))
        return true;

    downsample_scan s = {.reader = r, .spec = spec};
    if (!read_family(r, family, &r->memory, &s.members, err) || !open_series(&s, err)) return false;
    if (s.end == 0) return true;
    if (point_spec_wants_points(spec) && !segment_has_rows(from)) return reader_miss_rows(r), true;

    /* Markers are the gaps without exemplars. */
    bool may_give_markers = point_spec_wants_markers(spec) && (r->summary.columns & COLUMN(FLAGS));
    column_set unwanted = (point_spec_wants_whole(spec) || may_give_markers ? 0 : COLUMN(EXEMPLARS)) |
                          (spec->kind == POINTS_WITH_EXEMPLARS ? COLUMN(BUCKETS) : 0);
    s.request = (point_request){r->summary.columns & ~unwanted, take_point};
    const char *only = spec->kind == POINTS_WITH_EXEMPLARS ? " AND exemplars IS NOT NULL" : "";
    if (!reader_cover(r, point_spec_wants_points(spec) ? SLICE("") : family->levels, err)) return false;
    for (size_t i = 0; i < BUFFER_COUNT(&r->pieces, level_piece); i++) {
        const level_piece *piece = &BUFFER_ITEMS(&r->pieces, level_piece)[i];
        if (!(piece->raw ? read_points(r, &s.request, s.first, s.end, piece->from_ns, piece->to_ns, only, err)
                         : take_cells(&s, piece, err)))
            return false;
    }
    return true;
}
