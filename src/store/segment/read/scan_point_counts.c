/* Scans a segment for how many points each metric or series has. The summary's lists answer if the whole segment is in
 * the range. Otherwise its rows are counted, or its downsamples if it has no rows. */
#include "store/segment/read/reader_internal.h"
#include "store/summary/downsample_codec.h"

/* `counted` has the count of each of the segment's series, or is NULL if all of their points are in the
 * scan's range. */
static bool send_family_counts(segment_reader *r, const summary_family *family, const uint64_t *counted,
                               point_count_spec *spec, error *err) {
    family_members members = {0};
    bool by_series = r->feed.scan->filter->root || spec->kind == POINT_COUNTS_SERIES;
    arena_reset(&r->scratch);
    if (by_series && !segment_read_family(r, family, &r->scratch, &members, err)) return false;
    const uint64_t *points = counted ? counted + family->first_series : members.points;
    size_t number = 0;
    for (const summary_stream *stream = family->streams; stream < family->streams + family->stream_count; stream++) {
        uint64_t total = points ? 0 : stream->points;
        for (size_t end = number + stream->series_count; points && number < end; number++) {
            if (by_series) {
                const series *member = &members.series[number];
                if (!match_series(&r->feed.matcher, member)) continue;
                if (points[number] && !point_count_spec_give_series(spec, member, err)) return false;
            }
            total += points[number];
        }
        if (total && !point_count_spec_give_count(spec, stream->source, stream->metric, total,
                                                  (uint64_t)r->segment->facts.first_seq, err))
            return false;
    }
    return cancel_check(r->feed.scan->cancel, err);
}

/* Counts a family's points in a segment without rows. Gaps are in no downsample, so they are not counted. */
static bool count_downsamples(segment_reader *r, const summary_family *family, uint64_t *points, error *err) {
    family_members members;
    if (!segment_read_family(r, family, &r->memory, &members, err) || !reader_cover(r, family->levels, err))
        return false;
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
    if (segment_has_rows(r->segment)) return reader_count_points(r, *points, err);
    for (size_t i = 0; i < r->summary.family_count; i++) {
        if (!count_downsamples(r, &r->summary.families[i], *points, err)) return false;
    }
    return true;
}

bool segment_scan_point_counts(segment_reader *r, const segment *from, point_count_spec *spec, error *err) {
    const scan *s = r->feed.scan;
    if (!segment_reader_select(r, from, err) || !segment_reader_open_summary(r, err)) return false;
    uint64_t *counted = NULL;
    if ((!scan_covers(s, from->facts.min_ns) || !scan_covers(s, from->facts.max_ns)) &&
        !count_in_range(r, &counted, err))
        return false;
    for (size_t i = 0; i < r->summary.family_count; i++) {
        if (!send_family_counts(r, &r->summary.families[i], counted, spec, err)) return false;
    }
    return true;
}
