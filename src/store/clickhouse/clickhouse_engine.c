#include "store/clickhouse/clickhouse_engine.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/logger.h"
#include "store/clickhouse/engine_internal.h"
#include "store/clickhouse/read/scans.h"
#include "store/clickhouse/write/history_import.h"
#include "store/clickhouse/write/writer.h"

#define MARK "This folder holds only settings. The telemetry is in ClickHouse.\n"
/* Asking for the statistics starts a refresh if they are older. Nothing else is needed to notice that a node is gone.
 */
#define STATS_MAX_AGE_NS SECOND_NS
/* A scan starts a refresh if the inventory is older, and does not wait for it. */
#define SCAN_MAX_AGE_NS MINUTE_NS

typedef struct {
    engine base;
    engine_config config;
    ch_link link;
    ch_inventory *inventory;
    ch_maintenance *maintenance;
    ch_writer *writer;
} clickhouse_store;

static clickhouse_store *store_of(engine *e) { return CONTAINER_OF(e, clickhouse_store, base); }

/* ---- Opening and closing ---- */

static void free_store(clickhouse_store *s) {
    ch_writer_destroy(s->writer);
    ch_maintenance_close(s->maintenance);
    ch_inventory_destroy(s->inventory);
    ch_link_close(&s->link);
    free(s);
}

static bool write_mark_file(const engine_config *config, error *err) {
    fs_path path;
    if (access(fs_join(&path, config->dir, CLICKHOUSE_MARK_FILE), F_OK) == 0) return true;
    return fs_replace_file(config->disk, config->dir, CLICKHOUSE_MARK_FILE, SLICE(MARK), err);
}

static bool start(clickhouse_store *s, error *err) {
    const engine_config *config = &s->config;
    if (!ch_link_open(&s->link, &config->remote, err)) return false;
    if (!ch_inventory_create(config, &s->inventory, err)) return false;
    if (!ch_maintenance_open(config, &s->link, s->inventory, &s->maintenance, err)) return false;
    if (!ch_writer_create(config, &s->link, s->inventory, s->maintenance, &s->writer, err)) return false;
    return write_mark_file(config, err) && ch_writer_start(s->writer, err);
}

static bool open_store(const engine_config *config, engine **out, error *err) {
    clickhouse_store *s = malloc(sizeof *s);
    if (!s) return error_no_memory(err);
    *s = (clickhouse_store){.base.ops = &clickhouse_engine, .config = *config};
    if (!start(s, err)) {
        free_store(s);
        return false;
    }
    *out = &s->base;
    return true;
}

static bool close_store(engine *e, error *err) {
    (void)err;
    free_store(store_of(e));
    return true;
}

/* ---- Writing ---- */

static void append(engine *e, engine_write *write) { ch_writer_append(store_of(e)->writer, write); }

/* There is nothing to do, since a row has its final form once it is acknowledged. */
static void seal(engine *e) { (void)e; }

static bool retain(engine *e, const project_retention *projects, size_t count, error *err) {
    clickhouse_store *s = store_of(e);
    if (s->config.follower) return true;
    if (!ch_maintenance_set_retention(s->maintenance, projects, count, err)) return false;
    ch_writer_wake(s->writer);
    return true;
}

static bool import_history(engine *e, history_import *asked) {
    clickhouse_store *s = store_of(e);
    return ch_history_import(&s->link, s->inventory, asked);
}

/* ---- Snapshots, which have only the mark file ---- */

typedef struct {
    engine_snapshot base;
    snapshot_file mark;
} snapshot;

static bool read_mark(const engine_snapshot *self, size_t file, void *bytes, size_t size, size_t offset, error *err) {
    (void)err;
    assert(file < self->count && offset + size <= self->files[file].size);
    memcpy(bytes, &MARK[offset], size);
    return true;
}

static void release_snapshot(engine_snapshot *self) { free(CONTAINER_OF(self, snapshot, base)); }

static bool take_snapshot(engine *e, engine_snapshot **out, error *err) {
    (void)e;
    snapshot *s = malloc(sizeof *s);
    if (!s) return error_no_memory(err);
    *s = (snapshot){
        .base = {.files = &s->mark, .count = 1, .read = read_mark, .release = release_snapshot},
        .mark = {.name = CLICKHOUSE_MARK_FILE, .size = strlen(MARK), .checksum = hash_bytes(SLICE(MARK))},
    };
    log_warn("the backup has only the settings; back up the telemetry with ClickHouse's own tools");
    *out = &s->base;
    return true;
}

/* ---- Statistics ---- */

static void request_refresh(clickhouse_store *s, int64_t max_age_ns) {
    if (ch_maintenance_request_refresh(s->maintenance, max_age_ns)) ch_writer_wake(s->writer);
}

/* A refresh fills the inventory before it makes the store writable, and a round of retention before it ends. So the
 * inventory is read last, and is at least as recent as the two flags. */
static void get_stats(engine *e, engine_stats *out) {
    clickhouse_store *s = store_of(e);
    *out = (engine_stats){.allowance_bytes = ENGINE_NO_LIMIT};
    ch_writer_fill_stats(s->writer, out);
    out->digesting = ch_maintenance_is_busy(s->maintenance);
    ch_inventory_fill_stats(s->inventory, out);
    request_refresh(s, STATS_MAX_AGE_NS);
}

static bool check(engine *e, engine_check *result, error *err) {
    (void)result;
    engine_stats stats;
    get_stats(e, &stats);
    if (!stats.writable) return error_fail(err, ERR_IO, "%s", stats.problem.message);
    log_warn("only the settings and the schema's version were checked; use ClickHouse's CHECK TABLE for the telemetry");
    return true;
}

/* ---- Scans ---- */

bool ch_engine_start_scan(engine *e, const scan *s, ch_scan_state *state, error *err) {
    clickhouse_store *store = store_of(e);
    /* This is asked first, so that if it is true, the state starts from an inventory that has been filled. */
    bool is_ready = ch_maintenance_has_refreshed(store->maintenance);
    ch_scan_init(state, &store->link, store->inventory, s);
    request_refresh(store, SCAN_MAX_AGE_NS);
    if (is_ready) return true;
    engine_stats stats;
    ch_writer_fill_stats(store->writer, &stats);
    return error_fail(err, ERR_BUSY, "%s", stats.problem.message);
}

static bool scan_blocks(engine *e, const scan *s, const block_spec *spec, error *err) {
    ch_scan_state state;
    bool ok = ch_engine_start_scan(e, s, &state, err) && ch_scan_blocks(&state, spec, err);
    return ch_scan_finish(&state, ok, err);
}

static bool scan_records(engine *e, const scan *s, record_spec *spec, error *err) {
    ch_scan_state state;
    bool ok = ch_engine_start_scan(e, s, &state, err) && ch_scan_records(&state, spec, err);
    return ch_scan_finish(&state, ok, err);
}

static bool scan_exceptions(engine *e, const scan *s, exception_spec *spec, error *err) {
    ch_scan_state state;
    bool ok = ch_engine_start_scan(e, s, &state, err) && ch_scan_exceptions(&state, spec, err);
    return ch_scan_finish(&state, ok, err);
}

static bool scan_point_counts(engine *e, const scan *s, point_count_spec *spec, error *err) {
    ch_scan_state state;
    bool ok = ch_engine_start_scan(e, s, &state, err) && ch_scan_point_counts(&state, spec, err);
    return ch_scan_finish(&state, ok, err);
}

static bool scan_point_aggregates(engine *e, const scan *s, aggregate_sink *sink, error *err) {
    ch_scan_state state;
    bool ok = ch_engine_start_scan(e, s, &state, err) && ch_scan_point_aggregates(&state, sink, err);
    return ch_scan_finish(&state, ok, err);
}

static bool scan_points(engine *e, const scan *s, point_spec *spec, error *err) {
    ch_scan_state state;
    bool ok = ch_engine_start_scan(e, s, &state, err) && ch_scan_points(&state, spec, err);
    return ch_scan_finish(&state, ok, err);
}

const engine_ops clickhouse_engine = {
    .name = "clickhouse",
    .shared = true,
    .open = open_store,
    .close = close_store,
    .append = append,
    .seal = seal,
    .retain = retain,
    .import_history = import_history,
    .snapshot = take_snapshot,
    .check = check,
    .stats = get_stats,
    .scan_blocks = scan_blocks,
    .scan_records = scan_records,
    .scan_exceptions = scan_exceptions,
    .scan_point_counts = scan_point_counts,
    .scan_points = scan_points,
    .scan_point_aggregates = scan_point_aggregates,
    .run_sql = ch_run_sql,
};
