/* history.h: exports what a store's summaries say by the hour, for moving that between servers. A query that is passed
 * here must have no filter, and a range of whole hours.
 *
 * A page counts every row of its range, whether the store still has that row or not. So it stays the same while rows
 * expire and summaries merge, and the store that receives it adds only what it does not count yet. */
#pragma once

#include "query/query.h"
#include "store/summary/history.h"

typedef struct {
    int64_t from_ns;
    uint64_t rows; /* How many rows the day's pages count. A day may have exceptions and no rows. */
} history_day_count;

/* Appends a history_day_count for each day in the range whose page would not be empty, in order. */
bool query_history_days(query *q, signal_kind signal, buffer *days, error *err);

/* A day that is too much for one page is divided into `count` shares, by hashes that are the same on every server. */
typedef struct {
    uint64_t number, count;
} history_share;

#define HISTORY_SHARES_MAX 65536

/* Appends the page for a range within one day. `rows_from_ns` goes into its header. A page of more than about
 * `max_bytes` is ERR_LIMIT. */
bool query_history_page(query *q, signal_kind signal, history_share share, int64_t rows_from_ns, size_t max_bytes,
                        buffer *page, error *err);

/* Decodes a page from another server as history_decode does, and refuses it too if it cannot be subtracted from. */
bool history_decode_offered(slice page, signal_kind signal, arena *memory, history *out, error *err);

/* Appends a page with what `offered` has and `stored` has not; both are of the same range and share.
 *
 * A downsample cannot be divided. If the store has only some of its points it is left out, and `*left_out` counts the
 * points that are lost by that. */
bool history_subtract(const history *offered, const history *stored, history_header header, account *memory,
                      buffer *page, uint64_t *left_out, error *err);
