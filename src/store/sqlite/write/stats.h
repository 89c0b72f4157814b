/* stats.h: works out the engine's statistics on the writer's thread, and publishes them through the write queue. */
#pragma once

#include "store/sqlite/write/writer_internal.h"

/* Returns NULL if there is no memory. */
struct sqlite_stats *sqlite_stats_create(void);
void sqlite_stats_destroy(struct sqlite_stats *stats); /* Accepts NULL. */

/* Brings all but the forecast up to date, and publishes the result. */
void sqlite_stats_publish(sqlite_writer *w);
/* Publishes the WAL's size, and leaves the rest as it was last published. */
void sqlite_stats_publish_wal_bytes(sqlite_writer *w);

/* Works out again how fast the database grows, and publishes that. A failure leaves the previous forecast. */
void sqlite_stats_update_forecast(sqlite_writer *w);
/* Whether the forecast is old enough for a commit to update it. */
bool sqlite_stats_forecast_is_due(const sqlite_writer *w);

/* Records how the commit of a list of writes went; `failure` is NULL if it succeeded. It does not publish. */
void sqlite_stats_count_commit(sqlite_writer *w, const engine_write *writes, const error *failure);
/* Whether the last commit that was recorded failed. */
bool sqlite_stats_appends_are_failing(const sqlite_writer *w);
