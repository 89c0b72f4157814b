/* scan_history.h: the summaries that a migration has brought.
 *
 * The tables of cells cannot hold all that other engines know of an hour, such as a histogram or a counter's reset. So
 * the table `history` keeps pages of history as they come, and each scan adds what they say to its own answer. A page
 * is stored in pieces, so that a scan reads only what it needs: its aggregates, its reports, or the runs of one name.
 */
#pragma once

#include "store/clickhouse/scan_state.h"
#include "store/summary/history.h"

/* history.c, which also has two functions in store.h */
bool ch_import_history(engine *e, history_import *asked);

/* A piece of a page of metrics goes by the hash of its name. */
enum { PIECE_OF_AGGREGATES, PIECE_OF_REPORTS };

/* history_scans.c */
bool ch_history_aggregates(ch_reading *r, aggregate_spec *spec, error *err);
bool ch_history_exceptions(ch_reading *r, exception_spec *spec, error *err);
bool ch_history_point_counts(ch_reading *r, point_count_spec *spec, error *err);
bool ch_history_point_aggregates(ch_reading *r, aggregate_sink *sink, error *err);
bool ch_history_downsamples(ch_reading *r, point_spec *spec, error *err);
/* Marks the answer, for when it needs the rows that history stands for. */
void ch_miss_history(const ch_reading *r);
