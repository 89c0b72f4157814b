/* classic.h: how Prometheus' classic histograms and summaries are stored.
 *
 * Each bucket or quantile is a series of its own there, and a sender spreads one scrape's over several requests. So
 * they are stored as they come, as pieces, and a query joins them. In the scope CLASSIC_SCOPE:
 *
 *     NAME_bucket{le}     a histogram NAME without buckets, whose count is the sample, with the attribute `le`
 *     NAME{quantile}      a summary NAME with that one quantile and no observations, with the attribute `quantile`
 *     NAME_sum, _count    cumulative sums under their own names */
#pragma once

#include "model/metric.h"

#define CLASSIC_SCOPE "prometheus.remote_write"
#define CLASSIC_BOUND "le"
#define CLASSIC_QUANTILE "quantile"

/* In a metric's metadata, these mark a gauge that was not declared to be one. The Collector uses the same words. */
#define CLASSIC_TYPE_KEY "prometheus.type"
#define CLASSIC_UNTYPED "unknown"

static inline bool classic_is_untyped(const metric *m) {
    if (m->type != METRIC_GAUGE) return false;
    value_walk metadata = value_walk_field(m->encoded, METRIC_METADATA);
    slice key;
    for (value v; value_next_pair(&metadata, &key, &v);) {
        if (slice_equal(key, SLICE(CLASSIC_TYPE_KEY))) return slice_equal(value_string(v), SLICE(CLASSIC_UNTYPED));
    }
    return false;
}

static inline bool classic_is_source(const source *from) {
    enum { SCOPE_NAME = 1 };
    return slice_equal(value_field(from->scope, PB_LEN(SCOPE_NAME)).bytes, SLICE(CLASSIC_SCOPE));
}

/* Removes a suffix from a name. Returns false, and leaves the name, unless it has the suffix and something before that.
 */
static inline bool classic_take_suffix(slice *name, const char *suffix) {
    size_t length = strlen(suffix);
    if (name->len <= length || !slice_equal(slice_tail(*name, name->len - length), slice_of(suffix))) return false;
    name->len -= length;
    return true;
}

/* Parses the value of `le` or `quantile`, which may be infinite. */
static inline bool classic_parse_number(slice text, double *number) {
    bool negative = slice_starts_with(text, SLICE("-"));
    slice word = slice_tail(text, negative || slice_starts_with(text, SLICE("+")) ? 1 : 0);
    if (!slice_equal_nocase(word, SLICE("inf")) && !slice_equal_nocase(word, SLICE("infinity")))
        return text_to_double(text, number);
    *number = negative ? -__builtin_inf() : __builtin_inf();
    return true;
}
