/* maintenance.h: the work that the writer's thread does between inserts, and when that is due.
 *
 * A *refresh* prepares the schema if need be, and brings the inventory up to date; it is also how the server notices
 * that a node has gone or has come back. A round of *retention* drops what has expired, and then has the messages of
 * old exceptions masked.
 *
 * Any thread may call these functions, except the two that do the work. Whoever makes work due from another thread must
 * then call ch_writer_wake. */
#pragma once

#include "store/clickhouse/db/inventory.h"

typedef struct ch_maintenance ch_maintenance;

/* It borrows all three, and starts the thread that masks messages. */
bool ch_maintenance_open(const engine_config *config, ch_link *link, ch_inventory *inventory, ch_maintenance **out,
                         error *err);
void ch_maintenance_close(ch_maintenance *m); /* It accepts NULL. */

/* Makes a refresh due, unless the last one is more recent than `max_age_ns`. Returns whether it did. */
bool ch_maintenance_request_refresh(ch_maintenance *m, int64_t max_age_ns);

/* Sets the retention policy, and makes a round of retention due. */
bool ch_maintenance_set_retention(ch_maintenance *m, const project_retention *projects, size_t count, error *err);

/* Whether any refresh has succeeded. Until one has, the tables may not exist and the inventory is empty. */
bool ch_maintenance_has_refreshed(ch_maintenance *m);

/* Whether something is being dropped or masked, or is due to be. */
bool ch_maintenance_is_busy(ch_maintenance *m);

typedef struct {
    bool refresh, retention;
    int64_t next_ns; /* If neither is due, ask again at this steady time. */
} ch_due_work;

ch_due_work ch_maintenance_due(ch_maintenance *m);

/* Refreshes now, and fails unless every shard answers. Set `check_schema` at the start and after any failure: a node
 * that comes back may have lost its tables, or another server may have upgraded them. */
bool ch_maintenance_refresh(ch_maintenance *m, ch_call base, bool check_schema, error *err);

/* Runs a round of retention now. If that fails or runs out of time, another becomes due after a pause. */
void ch_maintenance_run_retention(ch_maintenance *m, ch_call base);
