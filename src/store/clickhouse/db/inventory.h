/* inventory.h: what this server last learned about the data in ClickHouse: how much there is of each project and
 * signal, how far back it reaches, and under which retention policy.
 *
 * It is a cache, which spares scans and statistics a statement of their own. The truth is in ClickHouse, where other
 * servers may change it. Any thread may call these functions, and only ch_inventory_refresh blocks for long. */
#pragma once

#include "store/clickhouse/db/link.h"

typedef struct ch_inventory ch_inventory;

/* The inventory borrows `config`. It is empty until it is refreshed. */
bool ch_inventory_create(const engine_config *config, ch_inventory **out, error *err);
void ch_inventory_destroy(ch_inventory *inventory); /* It accepts NULL. */

/* Asks ClickHouse anew. It fails unless every shard answers, and the old figures then stay. */
bool ch_inventory_refresh(ch_inventory *inventory, ch_link *link, ch_call base, error *err);

/* ---- Sizes ---- */

/* Counts the rows of an insert, until the next refresh finds them. */
void ch_inventory_add_rows(ch_inventory *inventory, signal_kind signal, uint64_t rows);

/* Sets `rows` and `db_bytes`. */
void ch_inventory_fill_stats(ch_inventory *inventory, engine_stats *out);

/* ---- Retention ---- */

/* Sets the policy (policy.h) that this server is to enforce. `policy` gets the previous one, for the caller to free. */
void ch_inventory_swap_policy(ch_inventory *inventory, buffer *policy);

/* Appends that policy, which is empty on a follower, and until it has been set. */
void ch_inventory_copy_policy(ch_inventory *inventory, buffer *out);

/* Whether the last refresh found something that has expired by now, under that policy. */
bool ch_inventory_has_expired(ch_inventory *inventory);

/* How far back retention has left a signal of a project whole. Both times are 0 if no row has expired. */
typedef struct {
    int64_t rows_ns;      /* Before this time, only cells of an hour can be relied on. */
    int64_t summaries_ns; /* Before this time, nothing can. */
} ch_horizon;

ch_horizon ch_inventory_horizon(ch_inventory *inventory, project_id project, signal_kind signal);

/* ---- History ---- */

/* What the table `history` has of a signal of a project. */
typedef struct {
    int64_t end_day;           /* The day after the last one that has a page. */
    int64_t gap_end_ns;        /* The latest time before which a page says that rows are missing. */
    int64_t summaries_from_ns; /* The latest time before which a page says that summaries are missing too. */
} ch_history_extent;

/* Returns all zeros if there is no history. */
ch_history_extent ch_inventory_history(ch_inventory *inventory, project_id project, signal_kind signal);

/* Widens the extent so that it includes `more`. Extents only grow, so a refresh that began earlier cannot undo this. */
bool ch_inventory_add_history(ch_inventory *inventory, project_id project, signal_kind signal, ch_history_extent more,
                              error *err);
