#include "query/metrics/first_points.h"

#include "base/scanning.h"
#include "query/metrics/births.h"
#include "query/metrics/subseries_neighbours.h"

/* A first point that comes at most this long after its start time is from its process's first export, or nearly. */
#define YOUNG_NS (2 * MINUTE_NS)
/* A series that starts with its first export may be an old total that was observed, such as the bytes sent since the
 * machine booted, or may have been counted just before a flush. It is taken for an old total if it begins above
 * OLD_TOTAL_MIN, and its exports are then at least OLD_TOTAL_INTERVAL_NS apart. */
#define OLD_TOTAL_MIN 1000
#define OLD_TOTAL_INTERVAL_NS (5 * SECOND_NS)
/* A machine's metric that appears in a running process may be an old total too, such as that of a disk that has just
 * been mounted. It is taken for one if it begins above LATE_TOTAL_MIN, and above LATE_TOTAL_INCREASES times its largest
 * increase in the next hour. */
#define LATE_TOTAL_MIN 1e6
#define LATE_TOTAL_INCREASES 100

/* How a subseries begins. */
typedef struct {
    point_times times; /* Its points in the range, plus those after it if that makes fewer than two. */
    double value;      /* The value of the first point. */
    double rise;       /* The most that it rose by with each point, in the downsamples that begin in its first hour. */
} opening;

static bool find_opening(subseries_set *set, const subseries *of, opening *out, error *err) {
    if (!subseries_set_sort(set, of, err)) return false;
    kept_downsample *const *downsamples = BUFFER_ITEMS(&set->sorted, kept_downsample *);
    size_t count = BUFFER_COUNT(&set->sorted, kept_downsample *);
    *out = (opening){0};
    if (count) {
        out->value = point_total(&downsamples[0]->downsample.first);
    } else if (of->after) {
        out->value = of->after->first;
    }
    double last = out->value;
    for (size_t i = 0; i < count; i++) {
        const downsample *d = &downsamples[i]->downsample;
        point_times_add(&out->times, point_times_of(d));
        if (d->first.time_ns - out->times.first_ns > NEIGHBOURS_NEAR_NS) continue;
        out->rise = MAX(out->rise, (point_total(&d->last) - last) / (double)d->points);
        last = point_total(&d->last);
    }
    if (out->times.points >= 2 || !of->after) return true;
    point_times_add(&out->times, of->after->times);
    out->rise = (of->after->last - last) / (double)of->after->times.points;
    return true;
}

/* ---- The rules ---- */

static int64_t age_ns(const birth *b) { return b->start_ns ? b->time_ns - b->start_ns : NEVER_NS; }

/* Whether the first point comes so soon after the start time that this says nothing about how long the value took to
 * build up. */
static bool is_sudden(const birth *b) { return age_ns(b) < SAME_EXPORT_NS; }

/* Observations are never made before a process starts, so only a plain number can be an old total. */
static bool may_be_observed(const birth *b) {
    const series_state *s = ((const subseries *)b->owner)->series;
    return metric_is_number(&s->metric) && !s->forms;
}

/* Exporters read these from the kernel. An application counts for itself, so its new series did start at 0. */
static bool is_of_machine(slice name) {
    return STARTS_WITH(name, "system.", "hw.", "container.", "k8s.", "node_", "windows_", "container_");
}

static bool has_restarted(const birth *b) { return b->start_ns >= ((const subseries *)b->owner)->series->first_ns; }

/* Whether the points after the first decide if it counts. */
static bool depends_on_next(slice name, const birth *b, const opening *o) {
    if (is_sudden(b)) return true;
    if (b->absent_ns) return may_be_observed(b) && o->value > LATE_TOTAL_MIN && is_of_machine(name);
    return !has_restarted(b) && age_ns(b) <= NEIGHBOURS_NEAR_NS;
}

static int64_t sudden_born_ns(const birth *b, const opening *o, int64_t interval_ns, bool for_rates) {
    int64_t assumed_ns = interval_ns ? MIN(interval_ns, NEIGHBOURS_NEAR_NS) : INTERVAL_USUAL_NS;
    if (!starts_with_export(age_ns(b), assumed_ns)) return b->start_ns;
    /* A rate waits for the second point while that is not overdue, or each deploy would fire its rules. */
    bool awaits_next = for_rates && interval_ns == 0 && clock_wall_ns() - b->time_ns < interval_overdue_ns(assumed_ns);
    bool is_old =
        may_be_observed(b) && o->value > OLD_TOTAL_MIN && (interval_ns >= OLD_TOTAL_INTERVAL_NS || awaits_next);
    return is_old ? 0 : MAX(b->time_ns - assumed_ns, 1);
}

static int64_t born_ns(slice name, const birth *b, const opening *o, bool for_rates) {
    int64_t known_ns = MAX(b->absent_ns, b->start_ns);
    if (!depends_on_next(name, b, o)) return b->absent_ns || has_restarted(b) ? known_ns : 0;
    int64_t interval_ns = MIN(point_times_spacing_ns(o->times), INTERVAL_MAX_NS);
    if (is_sudden(b)) return sudden_born_ns(b, o, interval_ns, for_rates);
    if (b->absent_ns) return o->value > LATE_TOTAL_INCREASES * o->rise ? 0 : known_ns;
    /* A process that exports seldom, or only when it ends, is older at its first export. */
    return interval_ns == 0 || age_ns(b) <= interval_lapsed_ns(interval_ns) ? known_ns : 0;
}

/* ---- Applying them ---- */

/* Sets `born_ns` for the subseries whose first point is young, and lists the other births. Those in `doubtful` depend
 * on what other series of their process show. Those in `sudden` do not. */
static bool list_births(subseries_set *set, buffer *doubtful, buffer *sudden, error *err) {
    for (size_t i = 0; i < table_count(&set->all_subseries); i++) {
        subseries *of = table_at(&set->all_subseries, i);
        if (of->before || metric_measures_what(&of->series->metric) != MEASURES_TOTAL) continue;
        opening o;
        if (!find_opening(set, of, &o, err)) return false;
        of->first_ns = o.times.first_ns;
        birth b = {.process = of->series->process,
                   .start_ns = of->start_ns < o.times.first_ns ? MAX(of->start_ns, 0) : 0,
                   .time_ns = o.times.first_ns,
                   .series_is_new = of->series->first_ns == o.times.first_ns,
                   .owner = of};
        if (is_sudden(&b)) {
            BUFFER_PUSH(sudden, b);
        } else if (age_ns(&b) <= YOUNG_NS) {
            of->born_ns = b.start_ns;
        } else if (b.time_ns) {
            BUFFER_PUSH(doubtful, b);
        }
    }
    return buffer_ok(doubtful, err) && buffer_ok(sudden, err);
}

/* Sets `born_ns` for each birth. Sets `*lacks_next` if any decision depends on a second point that has not been
 * read. */
static bool settle(subseries_set *set, const buffer *births, bool for_rates, bool *lacks_next, error *err) {
    for (size_t i = 0; i < BUFFER_COUNT(births, birth); i++) {
        const birth *b = &BUFFER_ITEMS(births, birth)[i];
        subseries *of = b->owner;
        opening o;
        if (!find_opening(set, of, &o, err)) return false;
        of->born_ns = born_ns(set->owner->name, b, &o, for_rates);
        *lacks_next |= o.times.points == 1 && depends_on_next(set->owner->name, b, &o);
    }
    return true;
}

bool first_points_resolve(subseries_set *set, bool for_rates, error *err) {
    buffer births = {.account = set->query->memory}, sudden = births;
    bool lacks_next = false;
    bool ok = list_births(set, &births, &sudden, err) &&
              births_find(set->query, set->points, set->owner->name, BUFFER_ITEMS(&births, birth),
                          BUFFER_COUNT(&births, birth), err);
    buffer_append(&births, buffer_slice(&sudden));
    ok = ok && buffer_ok(&births, err) && settle(set, &births, for_rates, &lacks_next, err);
    if (ok && lacks_next && !for_rates) { /* A query for a rate has read the next hour already. */
        time_range next_hour = {set->points->to_ns, neighbours_to_ns(set->points)};
        ok = subseries_neighbours_seek(set, next_hour, err) && settle(set, &births, for_rates, &lacks_next, err);
    }
    buffer_free(&births);
    buffer_free(&sudden);
    return ok;
}
