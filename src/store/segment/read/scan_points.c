/* Scans a segment for the points of one metric name. It gives the summary's downsamples where their blocks fit the
 * range and the step, and reads rows for the rest, or if the sink needs single points. */
#include "store/segment/read/reader_internal.h"
#include "store/summary/downsample_codec.h"

typedef struct {
    point_request request;
    segment_reader *reader;
    point_spec *spec;
    family_members members;
    void **handles;    /* The sink's handle for each series, or NULL if it is not wanted. */
    size_t first, end; /* The rows from the first wanted series to the last. */
} downsample_scan;

static uint64_t arrival_of(const downsample_scan *s) { return (uint64_t)s->reader->segment->facts.first_seq; }

static bool visit_point(point_request *self, point *p, size_t series_number, error *err) {
    const downsample_scan *s = CONTAINER_OF(self, downsample_scan, request);
    size_t member = series_number - s->members.family->first_series;
    if (member >= s->members.family->series_count) return segment_unknown_series(err);
    p->series = &s->members.series[member];
    if (!s->handles[member]) return true;
    return point_spec_give_point(s->spec, s->handles[member], p, arrival_of(s), err);
}

static bool send_downsamples(const downsample_scan *s, const level_piece *block, error *err) {
    slice cells;
    if (!reader_load_cells(s->reader, block, &cells, err)) return false;
    const scan *asked = s->reader->feed.scan;
    downsample_decoder d = downsample_decoder_open(cells, s->reader->memory.account);
    bool ok = true;
    size_t number;
    for (downsample next;
         ok && downsample_decode(&d, s->members.series, s->members.family->series_count, &number, &next);) {
        if (s->handles[number] && scan_covers(asked, next.first.time_ns))
            ok = point_spec_give_downsample(s->spec, s->handles[number], &next, arrival_of(s), err);
    }
    if (!ok) {
        (void)downsample_decoder_close(&d, &(error){0}); /* The sink's error is the one to report. */
        return false;
    }
    return downsample_decoder_close(&d, err) && cancel_check(asked->cancel, err);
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
    if (!segment_reader_select(r, from, err) || !segment_reader_open_summary(r, err)) return false;
    const summary_family *family = r->summary.families;
    const summary_family *end = family + r->summary.family_count;
    while (family < end && !slice_equal(family->streams->metric->name, spec->name)) family++;
    if (family == end || (spec->kind == POINTS_WITH_EXEMPLARS && !(r->summary.columns & COLUMN(EXEMPLARS))))
        return true;

    downsample_scan s = {.reader = r, .spec = spec};
    if (!segment_read_family(r, family, &r->memory, &s.members, err) || !open_series(&s, err)) return false;
    if (s.end == 0) return true;
    if (point_spec_wants_points(spec) && !segment_has_rows(from)) {
        reader_miss_rows(r);
        return true;
    }

    /* A stale marker is a gap without exemplars, so that column is needed to recognise one. */
    bool may_give_markers = point_spec_wants_markers(spec) && (r->summary.columns & COLUMN(FLAGS));
    column_set unwanted = (point_spec_wants_whole(spec) || may_give_markers ? 0 : COLUMN(EXEMPLARS)) |
                          (spec->kind == POINTS_WITH_EXEMPLARS ? COLUMN(BUCKETS) : 0);
    s.request = (point_request){.columns = r->summary.columns & ~unwanted,
                                .only_with_exemplars = spec->kind == POINTS_WITH_EXEMPLARS,
                                .visit = visit_point};
    if (!reader_cover(r, point_spec_wants_points(spec) ? SLICE("") : family->levels, err)) return false;
    for (size_t i = 0; i < BUFFER_COUNT(&r->pieces, level_piece); i++) {
        const level_piece *piece = &BUFFER_ITEMS(&r->pieces, level_piece)[i];
        if (piece->raw) {
            if (!segment_read_points(r, &s.request, s.first, s.end, piece->from_ns, piece->to_ns, err)) return false;
        } else {
            if (!send_downsamples(&s, piece, err)) return false;
        }
    }
    return true;
}
