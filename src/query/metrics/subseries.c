#include "query/metrics/subseries.h"

#include "query/metrics/first_points.h"
#include "query/metrics/overlaps.h"
#include "query/metrics/subseries_neighbours.h"

bool subseries_set_complete(subseries_set *set, bool for_rates, error *err) {
    if (!buffer_ok(&set->scratch, err) || !overlaps_reread(set, err)) return false;
    if (for_rates && !subseries_neighbours_far_after(set, err)) return false;
    return subseries_neighbours_before(set, for_rates, err) && first_points_resolve(set, for_rates, err);
}

static subseries_side side_of(const kept_side *kept) {
    if (!kept) return (subseries_side){0};
    return (subseries_side){.times = kept->times, .nearest = &kept->nearest, .rise = kept->last - kept->first};
}

bool subseries_set_visit(subseries_set *set, subseries_visitor *visit, void *context, error *err) {
    buffer downsamples = {.account = set->query->memory};
    bool ok = true;
    for (size_t i = 0; ok && i < table_count(&set->all_subseries); i++) {
        const subseries *of = table_at(&set->all_subseries, i);
        ok = subseries_set_sort(set, of, err);
        buffer_clear(&downsamples);
        for (size_t k = 0; k < BUFFER_COUNT(&set->sorted, kept_downsample *); k++) {
            const downsample *next = &BUFFER_ITEMS(&set->sorted, kept_downsample *)[k]->downsample;
            BUFFER_PUSH(&downsamples, next);
        }
        ok = ok && buffer_ok(&downsamples, err);
        ordered_subseries ordered = {.series = of->series,
                                     .before = side_of(of->before),
                                     .after = side_of(of->after),
                                     .born_ns = of->born_ns,
                                     .downsamples = BUFFER_ITEMS(&downsamples, const downsample *),
                                     .count = BUFFER_COUNT(&downsamples, const downsample *)};
        if (of->born_ns && series_state_takes_over(of->series, of->first_ns)) ordered.born_ns = 0;
        ok = ok && visit(context, &ordered, err);
    }
    buffer_free(&downsamples);
    return ok;
}

downsample_origin subseries_origin(const ordered_subseries *of, size_t index) {
    if (index > 0) return (downsample_origin){.before = &of->downsamples[index - 1]->last};
    return (downsample_origin){.before = of->before.nearest, .born_ns = of->born_ns};
}

double subseries_share(const ordered_subseries *of, size_t index) {
    const downsample *d = of->downsamples[index];
    return series_state_share(of->series, downsample_since_ns(subseries_origin(of, index), d), d->last.time_ns);
}

double subseries_excess(const ordered_subseries *of, int64_t window_ns) {
    if (of->count == 0) return 0;
    int64_t since_ns = downsample_since_ns(subseries_origin(of, 0), of->downsamples[0]);
    int64_t first_ns = of->downsamples[0]->first.time_ns, last_ns = of->downsamples[of->count - 1]->last.time_ns;
    if (last_ns - since_ns <= window_ns || first_ns <= since_ns) return 0;
    return MIN((double)(last_ns - since_ns - window_ns) / (double)(first_ns - since_ns), 1);
}
