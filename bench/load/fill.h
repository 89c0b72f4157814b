/* fill.h: sends rows as fast as a server takes them, and measures what they cost it. */
#pragma once

#include "load/load.h"
#include "results/results.h"

/* Measures the floor of up to a million of a stream's rows, in CPU seconds per million rows. Call this while the server
 * is idle. */
bool fill_floor(const stream *s, const options *o, uint64_t rows, double *floor, error *err);
/* Sends `rows` more rows, waits for the server to finish its background work, checks its count of rows, and adds a row
 * to the table "fills". `floor` comes from fill_floor. */
bool fill_run(stream *s, target *t, uint64_t rows, double floor, results *r, error *err);
/* Fails if the server's count of rows is known, and has not grown by exactly `acknowledged`. */
bool fill_check_count(signal_kind signal, const target_usage *before, const target_usage *after, uint64_t acknowledged,
                      error *err);
