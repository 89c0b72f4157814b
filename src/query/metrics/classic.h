/* classic.h: joins the pieces of Prometheus' classic histograms and summaries (model/classic.h) for a chart. */
#pragma once

#include "base/table.h"
#include "query/metrics/metrics.h"
#include "query/metrics/timeline.h"

/* What a scan of a name has met. */
typedef struct {
    bool buckets, quantiles, others;
} classic_pieces;

/* Notes a series that is a piece. True if it is a bucket, which means nothing by itself. */
bool classic_note(classic_pieces *met, const series *s);

/* Gives `sink` what each whole histogram or summary observed in each step, as a point of a delta histogram. For
 * AGG_LAST it gets the downsamples of their counts instead, and for AGG_RATE those go on `rates`. The sink's handles
 * are series_state. */
bool classic_scan(query *q, const scan *points, classic_pieces met, const metric_options *asked, downsample_sink *sink,
                  timeline *rates, error *err);

/* A summary without quantiles is only NAME_sum and NAME_count, so a census does not name it. Note all that the census
 * finds in a table, and then have such summaries added. The numbers of remote write are added only then too, each name
 * once and with the type that it is charted as, so leave those out for which classic_names_defers is true.
 * classic_names_note is false without memory. */
void classic_names_init(table *names, account *memory);
bool classic_names_defers(const source *from, const metric *m);
bool classic_names_note(table *names, const source *from, const metric *m, uint64_t arrival);
bool classic_names_finish(const query *q, const table *names, point_count_sink *sink, error *err);
