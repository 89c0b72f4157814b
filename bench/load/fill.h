/* fill.h: sending rows as fast as a server takes them, and measuring what they cost it. */
#pragma once

#include "load/load.h"
#include "results/results.h"

/* The floor of a stream's requests, in CPU seconds per million rows. Measure it while the server is idle. */
bool fill_floor(const stream *s, const options *o, uint64_t rows, double *floor, error *err);
/* Sends `rows` more rows, waits for the server to digest them, checks its count, and adds a row to "fills". */
bool fill_run(stream *s, target *t, uint64_t rows, double floor, results *r, error *err);
/* Fails if the server's count of rows is known, and has not grown by those acknowledged. */
bool fill_check_count(signal_kind signal, const target_usage *before, const target_usage *after, uint64_t acknowledged,
                      error *err);
