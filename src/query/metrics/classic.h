/* classic.h: joins the pieces of Prometheus' classic histograms and summaries (model/classic.h) for a chart. */
#pragma once

#include "base/table.h"
#include "query/metrics/metrics.h"
#include "query/metrics/timeline.h"

/* Which kinds of series a scan of one name has seen. */
typedef struct {
    bool buckets, quantiles, others;
} classic_pieces;

/* Notes which kind of piece a series is. Returns true if it is a bucket, which means nothing by itself. */
bool classic_note(classic_pieces *seen, const series *s);

/* Gives `sink` what each whole histogram or summary observed in each step, as a point of a delta histogram. For
 * AGG_LAST it gets the downsamples of their counts instead, and for AGG_RATE those go on `rates`. The sink's handles
 * are series_state. */
bool classic_scan(query *q, const scan *points, classic_pieces seen, const metric_options *asked, downsample_sink *sink,
                  timeline *rates, error *err);

/* These list the names of remote write's metrics as they are charted. A count of points does not show a summary without
 * quantiles, which is only NAME_sum and NAME_count, and it may show a number under a type that was only guessed.
 *
 * While counting, give every metric to classic_names_note, which returns false if there is no memory, and leave out of
 * the list those for which classic_names_defers is true. classic_names_finish then gives the sink each number once,
 * with the type that it is charted as, and each summary that was missing. */
void classic_names_init(table *names, account *memory);
bool classic_names_defers(const source *from, const metric *m);
bool classic_names_note(table *names, const source *from, const metric *m, uint64_t arrival);
bool classic_names_finish(const query *q, const table *names, point_count_sink *sink, error *err);
