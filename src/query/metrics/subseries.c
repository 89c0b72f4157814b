#include "query/metrics/subseries.h"

#include "query/metrics/first_points.h"
#include "query/metrics/overlaps.h"
#include "query/metrics/subseries_neighbours.h"

bool tracks_complete(track_set *t, bool for_rates, error *err) {
    return buffer_ok(&t->scratch, err) && tangles_reread(t, err) &&
           (!for_rates || track_neighbours_far_after(t, err)) && track_neighbours_before(t, for_rates, err) &&
           first_points_judge(t, for_rates, err);
}

static track_side side_of(const kept_side *kept) {
    if (!kept) return (track_side){0};
    return (track_side){.times = kept->times, .nearest = &kept->nearest, .rise = kept->last - kept->first};
}

bool tracks_visit(track_set *t, track_visitor *visit, void *context, error *err) {
    buffer downsamples = {.account = t->query->memory};
    bool ok = true;
    for (size_t i = 0; ok && i < table_count(&t->tracks); i++) {
        const track *of = table_at(&t->tracks, i);
        ok = tracks_sort_downsamples(t, of, err);
        buffer_clear(&downsamples);
        for (size_t k = 0; k < BUFFER_COUNT(&t->sorted, kept_downsample *); k++) {
            const downsample *next = &BUFFER_ITEMS(&t->sorted, kept_downsample *)[k]->downsample;
            BUFFER_PUSH(&downsamples, next);
        }
        ok = ok && buffer_ok(&downsamples, err);
        ordered_track ordered = {.series = of->series,
                                 .before = side_of(of->before),
                                 .after = side_of(of->after),
                                 .born_ns = of->born_ns,
                                 .downsamples = BUFFER_ITEMS(&downsamples, const downsample *),
                                 .count = BUFFER_COUNT(&downsamples, const downsample *)};
        if (of->born_ns && tracked_series_takes_over(of->series, of->first_ns)) ordered.born_ns = 0;
        ok = ok && visit(context, &ordered, err);
    }
    buffer_free(&downsamples);
    return ok;
}

downsample_origin track_origin(const ordered_track *of, size_t index) {
    if (index > 0) return (downsample_origin){.before = &of->downsamples[index - 1]->last};
    return (downsample_origin){.before = of->before.nearest, .born_ns = of->born_ns};
}

double track_share(const ordered_track *of, size_t index) {
    const downsample *r = of->downsamples[index];
    return tracked_series_share(of->series, downsample_since_ns(track_origin(of, index), r), r->last.time_ns);
}

double track_excess(const ordered_track *of, int64_t window_ns) {
    if (of->count == 0) return 0;
    int64_t since_ns = downsample_since_ns(track_origin(of, 0), of->downsamples[0]);
    int64_t first_ns = of->downsamples[0]->first.time_ns, last_ns = of->downsamples[of->count - 1]->last.time_ns;
    if (last_ns - since_ns <= window_ns || first_ns <= since_ns) return 0;
    return MIN((double)(last_ns - since_ns - window_ns) / (double)(first_ns - since_ns), 1);
}
