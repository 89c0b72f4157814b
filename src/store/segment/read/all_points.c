#include "store/segment/read/all_points.h"

#include "store/segment/read/reader_internal.h"

/* The points of one metric name are adjacent, so one family at a time is enough. */
typedef struct {
    segment_reader *reader;
    point_visitor *visitor;
    point_request points;
    family_members members;
    bool *matches; /* For each of its series. */
} point_walk;

static bool family_has(const summary_family *family, uint64_t series_number) {
    return series_number - family->first_series < family->series_count;
}

static bool enter_family(point_walk *s, uint64_t series_number, error *err) {
    segment_reader *r = s->reader;
    const summary_family *family = s->members.family ? s->members.family : r->summary.families;
    const summary_family *end = r->summary.families + r->summary.family_count;
    while (family < end && !family_has(family, series_number)) family++;
    if (family == end) return segment_unknown_series(err);
    arena_reset(&r->scratch);
    if (!segment_read_family(r, family, &r->scratch, &s->members, err)) return false;
    s->matches = ARENA_ARRAY(&r->scratch, bool, family->series_count);
    if (!s->matches) return account_fail(r->scratch.account, err);
    for (size_t i = 0; i < family->series_count; i++)
        s->matches[i] = match_series(&r->feed.matcher, &s->members.series[i]);
    return true;
}

static bool visit_point(point_request *self, point *p, size_t series_number, error *err) {
    point_walk *s = CONTAINER_OF(self, point_walk, points);
    bool in_family = s->members.family && family_has(s->members.family, series_number);
    if (!in_family && !enter_family(s, series_number, err)) return false;
    size_t member = series_number - s->members.family->first_series;
    p->series = &s->members.series[member];
    if (!s->matches[member]) return true;
    return s->visitor->visit(s->visitor, p, err);
}

bool segment_read_all_points(segment_reader *r, const segment *from, point_visitor *visitor, error *err) {
    const scan *asked = r->feed.scan;
    point_walk s = {.reader = r, .visitor = visitor, .points = {.columns = visitor->columns, .visit = visit_point}};
    return segment_reader_select(r, from, err) && segment_reader_open_summary(r, err) &&
           segment_read_points(r, &s.points, 0, (size_t)from->facts.rows, asked->from_ns, asked->to_ns, err) &&
           matcher_ok(&r->feed.matcher, err);
}
