#include "store/sqlite/write/stats.h"

#include <stdlib.h>

#include "store/sqlite/write/checkpoint.h"
#include "store/sqlite/write/compaction.h"
#include "store/sqlite/write/disk_space.h"
#include "store/sqlite/write/maintenance.h"
#include "store/sqlite/write/purge.h"
#include "store/sqlite/write/retention.h"

/* A failed append makes the engine unwritable for only this long. Otherwise a load balancer that then sends it nothing
 * would keep it so for ever. */
#define UNWRITABLE_NS (10 * SECOND_NS)
#define FORECAST_EVERY_NS MINUTE_NS

/* The times are by the steady clock. */
struct sqlite_stats {
    engine_stats current;
    int64_t unwritable_until_ns; /* It is 0 unless the last commit failed. */
    int64_t next_forecast_ns;
};

struct sqlite_stats *sqlite_stats_create(void) {
    return calloc(1, sizeof(struct sqlite_stats));
}

void sqlite_stats_destroy(struct sqlite_stats *stats) { free(stats); }

static void publish_current(sqlite_writer *w) {
    assert(sqlite_writer_is_owned(w));
    write_queue_publish(w->queue, &w->stats->current, w->stats->unwritable_until_ns);
}

void sqlite_stats_publish(sqlite_writer *w) {
    const sqlite_inventory *inventory = &w->inventory;
    engine_stats *out = &w->stats->current;
    memset(out->rows, 0, sizeof out->rows);
    out->segments = 0;
    for (size_t i = 0; i < sqlite_inventory_count(inventory); i++) {
        part_totals totals = sqlite_inventory_at(inventory, i);
        if (totals.content != PART_SUMMARY) out->rows[totals.signal] += (uint64_t)totals.rows;
        out->segments += (size_t)totals.parts;
    }
    out->unsealed_rows = sqlite_compaction_unsealed_rows(w);
    out->db_bytes = inventory->file_bytes;
    out->wal_bytes = sqlite_checkpoint_wal_bytes(w);
    out->kept_bytes = inventory->content_bytes[PART_KEPT_ROWS];
    out->summary_bytes = inventory->content_bytes[PART_SUMMARY];
    out->losses = inventory->losses;
    out->allowance_bytes = sqlite_disk_space_allowance(w);
    out->digesting = sqlite_purge_is_pending(w) || sqlite_maintenance_is_due(w);
    publish_current(w);
}

void sqlite_stats_publish_wal_bytes(sqlite_writer *w) {
    w->stats->current.wal_bytes = sqlite_checkpoint_wal_bytes(w);
    publish_current(w);
}

void sqlite_stats_update_forecast(sqlite_writer *w) {
    struct sqlite_stats *stats = w->stats;
    stats->next_forecast_ns = clock_steady_ns() + FORECAST_EVERY_NS;
    engine_stats forecast = {0};
    if (!sqlite_retention_forecast(w, &forecast, &(error){0})) return;
    stats->current.bytes_per_day = forecast.bytes_per_day;
    stats->current.settled_bytes = forecast.settled_bytes;
    publish_current(w);
}

bool sqlite_stats_forecast_is_due(const sqlite_writer *w) { return clock_steady_ns() >= w->stats->next_forecast_ns; }

void sqlite_stats_count_commit(sqlite_writer *w, const engine_write *writes, const error *failure) {
    struct sqlite_stats *stats = w->stats;
    if (!failure) {
        stats->unwritable_until_ns = 0;
        return;
    }
    stats->unwritable_until_ns = clock_steady_ns() + UNWRITABLE_NS;
    stats->current.problem = *failure;
    for (const engine_write *write = writes; write; write = write->next) stats->current.insert_failures++;
}

bool sqlite_stats_appends_are_failing(const sqlite_writer *w) { return w->stats->unwritable_until_ns != 0; }
