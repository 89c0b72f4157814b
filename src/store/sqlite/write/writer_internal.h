/* writer_internal.h: the engine's state. For this folder only.
 *
 * A row of SQLite for each span would cost more than all else together, so rows are stored by the thousand, as parts
 * (parts.h). One thread writes. It puts all requests that wait into one transaction, with their summaries and indexes,
 * and the commit is the acknowledgement. Between commits it merges small parts, expires, evicts, gives space back and
 * checkpoints, a few milliseconds at a time. Each scan is a read transaction on a connection of its own. */
#pragma once

#include "base/mutex.h"
#include "base/table.h"
#include "store/retention.h"
#include "store/sqlite/db/wal_quota.h"
#include "store/sqlite/part/part_writer.h"
#include "store/watermark.h"

#define DEPOT_READERS_KEPT 2

/* A row of the table `totals`. */
typedef struct {
    int64_t project, signal, content;
    int64_t parts, rows, bytes;
} part_totals;

/* As the writer's connection last saw it. */
typedef struct {
    buffer totals;
    size_t content_bytes[PART_CONTENT_COUNT];
    size_t page_bytes, file_bytes, free_bytes;
    size_t losses;
} inventory;

/* What the folder takes of the disk limit. */
typedef struct {
    wal_quota log;
    size_t file_bytes;   /* Of the database on the disk. */
    size_t fixed_bytes;  /* Of the files that are neither of those. */
    size_t wanted_bytes; /* What eviction is to leave free for a request that found no room, or 0. */
    bool is_appending;   /* The transaction is not upkeep's. */
    bool is_cramped;     /* Upkeep has found no room, so it takes one step at a time. */
    bool is_waived;      /* The limit has been lowered, and eviction needs room on its way down to it. */
    bool is_checking;    /* `pintail check` evicts nothing, so it is held to no limit. */
} depot_room;

typedef struct {
    engine base;
    engine_config config; /* With a checkpoint_bytes that suits SQLite. */
    fs_path dir, path;
    int fd; /* Closing any descriptor of the file would drop SQLite's locks, so this one outlasts the connections. */
    pthread_t thread;
    bool has_thread;

    /* The writer's own. */
    db *db;
    part_writer *writer; /* NULL while it rests. */
    int64_t next_seq;
    watermark_file acknowledged;
    inventory stock;
    depot_room room;
    buffer projects; /* Of project_retention, in order. */
    bool has_projects;
    table untidy;           /* Lanes that have had small parts since the last seal. */
    buffer due;             /* Pointers to those that are to be merged now. */
    bool sealing;           /* They are merged as far as they can be. */
    bool shrinking;         /* Free pages are being given back. */
    bool renewing;          /* There may be outdated parts. Each seal ends by setting this. */
    bool masking;           /* There may be summaries with whole messages. The start and each seal set this. */
    uint64_t unsealed_rows; /* Those that are only in the write-ahead log. */
    uint32_t purge_page;    /* The last that is still to be scrubbed of a deleted project, or 0. */
    int64_t repairing;      /* A part to repair next, or 0. */
    int64_t expiry_ns;      /* Before which nothing expires, by retention_now_ns. */
    int64_t seal_ns;        /* Steady times, as are the next two. */
    int64_t retry_ns;       /* Of upkeep, after a failure. */
    int64_t forecast_ns;    /* When it may next be worked out. */
    int64_t removal_noted_ns[SIGNAL_COUNT];
    unsigned failures;    /* Of upkeep, in a row. */
    size_t log_bytes;     /* Of the write-ahead log, unless all of it is in the database. */
    size_t checkpoint_at; /* The size of the log at which to try next, */
    size_t patient_at;    /* and that at which to wait for readers. */

    mutex lock; /* For the rest. */
    pthread_cond_t wake, checkpointed, imported;
    bool downsamples;
    engine_write *queue, **queue_end;
    history_import *import; /* Waits for the writer. */
    buffer next_projects;
    bool projects_changed, seal_wanted;
    int64_t suspect;    /* A part that could not be read, or 0. */
    engine_stats shown; /* But for what is worked out when it is asked for. */
    int64_t append_failed_ns;
    unsigned snapshots; /* While there is one, there are no checkpoints. */
    bool checkpointing;
    db *readers[DEPOT_READERS_KEPT];
    size_t reader_count;
} sqlite_store;

static inline size_t depot_holding_count(const sqlite_store *d) { return BUFFER_COUNT(&d->stock.totals, part_totals); }
static inline part_totals depot_holding(const sqlite_store *d, size_t i) {
    return BUFFER_ITEMS(&d->stock.totals, part_totals)[i];
}

/* ---- sqlite_engine.c ---- */

/* Finishes the appends. The caller then is the writer. */
void depot_stop_thread(sqlite_store *d);

/* ---- writer.c ---- */

void *depot_writer_main(void *context);
/* Begins a transaction. depot_end commits it if `ok`, and otherwise rolls it back. */
bool depot_begin(sqlite_store *d, error *err);
bool depot_end(sqlite_store *d, bool ok, error *err);
/* Brings `stock` up to date. */
bool depot_measure(sqlite_store *d, error *err);
/* Makes that what `stats` gives. The lock is held, if there is a thread. */
void depot_show(sqlite_store *d);
/* Keeps snapshots from starting while the database's file is changed. False, and needs no release, if there is one. */
bool depot_take_file(sqlite_store *d);
void depot_release_file(sqlite_store *d);
/* Moves the log into the database, as far as readers and snapshots allow. `empties` also cuts the log's file. */
bool depot_checkpoint(sqlite_store *d, bool empties, error *err);
void depot_watch_log(sqlite_store *d);

/* ---- room.c ---- */

/* A commit, a part or a step of shrinking is kept to about this size, which is a share of the working room. */
size_t depot_step_bytes(const sqlite_store *d);
/* What the database may take before parts are evicted. */
size_t depot_allowance(const sqlite_store *d);
/* At the start, after a checkpoint, and when the limit may have come into force. */
void depot_measure_room(sqlite_store *d);
/* Lowers the log's quota to what `stock` leaves. Fails, as a write would, if the log is past that already. */
bool depot_bound_log(sqlite_store *d, error *err);
/* Lowers the allowance for a request that did not fit. False if it has been lowered as far as it may be. */
bool depot_ask_for_more_room(sqlite_store *d);

/* ---- append.c ---- */

bool depot_store(sqlite_store *d, engine_write *group, error *err);

/* ---- merge.c ---- */

/* Ends the part that is being written, and notes its lane for merging if it is small. */
bool depot_end_part(sqlite_store *d, error *err);
/* Makes every lane that has had small parts due. */
void depot_start_seal(sqlite_store *d);
/* Forgets them all. */
void depot_end_seal(sqlite_store *d);
/* There is a lane that is due. */
bool depot_merge_step(sqlite_store *d, error *err);
/* part_writer_copy, which on damage has the part repaired next. */
bool depot_copy(sqlite_store *d, const part *from, record_predicate *wants, void *context, error *err);

/* ---- retention.c ---- */

/* When a part that ends at this time is to go. */
int64_t depot_expiry_ns(const sqlite_store *d, const part_totals *of, int64_t max_ns);
bool depot_is_over_limit(const sqlite_store *d);
bool depot_expire_step(sqlite_store *d, error *err);
bool depot_evict_step(sqlite_store *d, error *err);
bool depot_forecast(sqlite_store *d, engine_stats *out, error *err);

/* ---- purge.c ---- */

/* Once no deleted project has parts. Sets `purge_page` if one may have left bytes behind. */
bool depot_plan_purge(sqlite_store *d, error *err);
/* Outside a transaction, with no free pages. Clears `purge_page` when it is done. */
bool depot_purge_turn(sqlite_store *d, error *err);

/* ---- renewal.c ---- */

/* Clears `renewing` once no part is left. */
bool depot_renew_step(sqlite_store *d, error *err);

/* ---- masking.c ---- */

/* Clears `masking` once no summary is left. */
bool depot_mask_step(sqlite_store *d, error *err);
/* Call it when a part with whole messages is removed, so that its bytes leave the files too. */
void depot_note_messages_gone(sqlite_store *d);

/* ---- history.c ---- */

bool depot_import_history(engine *e, history_import *asked);
/* For the writer. It is called, and returns, with the lock held. */
void depot_serve_import(sqlite_store *d);

/* ---- kept.c ---- */

/* Copies the rows of a part that are to outlast it. */
bool depot_keep_rows(sqlite_store *d, const part *from, error *err);

/* ---- repair.c ---- */

/* From any thread. Returns whether the error is damage. */
bool depot_suspect(sqlite_store *d, int64_t part_id, const error *err);
bool depot_repair_step(sqlite_store *d, int64_t part_id, error *err);
/* At the start. Notes a loss if the database lacks rows that were acknowledged. */
bool depot_account_for_rows(sqlite_store *d, error *err);
bool depot_check(engine *e, engine_check *check, error *err);

/* ---- snapshot.c, scan_records.c, scan_points.c, sql.c ---- */

bool depot_snapshot(engine *e, engine_snapshot **out, error *err);
bool depot_scan_aggregates(engine *e, const scan *s, aggregate_spec *spec, error *err);
bool depot_scan_records(engine *e, const scan *s, record_spec *spec, error *err);
bool depot_scan_exceptions(engine *e, const scan *s, exception_spec *spec, error *err);
bool depot_scan_point_counts(engine *e, const scan *s, point_count_spec *spec, error *err);
bool depot_scan_points(engine *e, const scan *s, point_spec *spec, error *err);
bool depot_run_sql(engine *e, const sql_query *query, sql_sink *sink, error *err);
