/* families.h: lists a segment's series in its summary. A family is the series of one metric name, as in Prometheus, and
 * has levels of its own, so that a chart reads nothing of other metrics. */
#pragma once

#include "model/metric.h"
#include "store/segment/write/summary_writer.h"

typedef struct {
    const series *series;
    uint32_t number;         /* At first, its place in the order in which the series were added. */
    uint32_t source, metric; /* Their numbers in the summary. */
    uint32_t points;
    uint32_t end;     /* The row after its last. */
    uint8_t decimals; /* The fewest with which all its doubles are exact, or more than DECIMALS_MAX if none do. */
    bool has_doubles;
    double largest; /* The largest magnitude of its values. */
} listed_series;

/* Finds or adds a series in `all`, and lists its source and its metric in the summary if they are new. The items of
 * `all` start with a listed_series, and those of `metrics` are a uint32_t. Returns NULL without memory. */
listed_series *families_list_series(summary_writer *to, table *all, table *metrics, const series *s);
/* Puts such a table in the order of the file: by name, metric, source and attributes. */
void families_sort(table *all);

/* The summary's lists of streams and families. A list of zeros is empty. A lack of memory is reported when the summary
 * is saved. */
typedef struct {
    buffer streams, families;
    size_t stream_count, family_count;
} family_list;

/* Adds the family whose series are those from `first` to `end` of a sorted table. Families must come in order of their
 * names. It frees `levels`, which is a list that levels_put has made. */
void family_list_add(family_list *list, summary_writer *to, const table *listed, size_t first, size_t end,
                     buffer *levels);
/* Puts the lists into the summary's root, and frees them. */
void family_list_finish(family_list *list, summary_writer *to);
