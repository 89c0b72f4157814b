/* native_store.h: the engine's state, and what its threads share. For this folder only.
 *
 * A row is in exactly one of two places, the head or a segment, and it moves under `lock`; so a scan that takes its
 * references under that lock sees each row once. Nothing slow happens under it.
 *
 *     any thread   queues a write
 *     committer    appends the queue to the log, syncs once, puts the batches into the head, and answers
 *     sealer       makes one change at a time: a seal, or a step of upkeep. It writes any new segments, and then
 *                  replaces the manifest. It alone changes `manifest`, so it reads that without the lock */
#pragma once

#include "base/fs_meter.h"
#include "base/logger.h"
#include "base/mutex.h"
#include "store/native/manifest.h"
#include "store/native/wal/wal.h"
#include "store/retention.h"
#include "store/segment/read/ddb.h"
#include "store/segment/write/writer.h"
#include "store/watermark.h"

#define STORE_SEGMENTS_DIR "segments"

typedef struct {
    batch *rows;
    int64_t arrived_ns; /* Steady time. */
} head_entry;

/* One signal's rows that are in the log but not yet in a segment. */
typedef struct {
    buffer entries; /* In order of arrival. */
    size_t bytes, rows;
} head;

static inline size_t head_count(const head *h) { return BUFFER_COUNT(&h->entries, head_entry); }
static inline head_entry *head_at(const head *h, size_t i) { return &BUFFER_ITEMS(&h->entries, head_entry)[i]; }

/* What the manifest is about to become. */
typedef struct {
    bool ready; /* Its files are written, and it waits only for its manifest to be. */
    manifest next;
    buffer written;        /* New segments. */
    buffer removed;        /* Those that it drops, */
    segment_disposal fate; /* and what becomes of them. */
    signal_kind signal;    /* For a seal: whose oldest batches, */
    size_t batches;        /* and how many. */
    char note[256];        /* To be logged once it is done. */
    logger_level level;
} change;

/* One kind of work that the sealer repeats until it succeeds. */
typedef struct {
    unsigned failures; /* Since it last worked. */
    int64_t retry_ns;  /* Steady time; 0 if there are none. */
    error problem;
} effort;

/* What the folder takes of the disk limit. Only the sealer changes it, but for the two members about the log. */
typedef struct {
    fs_meter segments;        /* With those that are being written, and those that only a reader still has. */
    size_t drafted_bytes;     /* Of those, the pending change's. */
    size_t refused_bytes;     /* What the latest change would have come to, if it found no room; otherwise 0. */
    size_t fixed_bytes;       /* Of the files that are neither segments nor the log. */
    size_t log_claim;         /* Of the append that is under way. */
    atomic_size_t log_wanted; /* Of the one that waits for room, or 0. */
    size_t seal_max_bytes;    /* Of the head, that a seal may take. */
    size_t seal_taken_bytes;  /* What the latest one took, */
    bool seal_is_divisible;   /* and whether that was more than one batch. */
    size_t seal_wanted;       /* What eviction is to leave free for a seal that found no room, or 0. */
    size_t last_limit;        /* The limit that was in force at the latest measurement. */
    bool is_waived;           /* The limit has been lowered, and eviction needs room on its way down to it. */
    bool is_checking;         /* `pintail check` evicts nothing, so it is held to no limit. */
} disk_room;

typedef struct {
    engine base;
    engine_config config;
    fs_path dir;
    segment_dir segments;
    wal log;
    watermark_file acknowledged; /* The committer's own. */
    parquet_reader reader;
    atomic_bool may_renew; /* From the first seal on, so that a start is spent on the senders' backlog. */

    /* The sealer's own. */
    segment_writer writer;
    change pending;
    buffer projects; /* Of project_retention, by id. It is replaced under the lock, so others may read it there. */
    size_t seal_again_bytes; /* Over the disk limit, the next seal waits until segments take no more than this. */

    mutex lock; /* Over all that follows. */
    pthread_cond_t wake_committer, wake_sealer, imported;
    pthread_t committer, sealer;
    bool committer_runs, sealer_runs; /* Cleared to make each stop. */

    engine_write *queue, **queue_end;
    head heads[SIGNAL_COUNT];
    uint64_t published_seq; /* Every row before it that was stored is in a head or a segment. */
    manifest manifest;
    uint64_t sealed_rows[SIGNAL_COUNT];
    size_t held_bytes[SEGMENT_KINDS];
    size_t losses;
    disk_room room;

    uint64_t seal_before_seq; /* Someone asked for all rows before this one to be sealed. */
    bool memory_wanted;
    bool changing;
    bool save_fails; /* A change is ready, and holds up all others. */
    effort sealing, upkeep;
    struct history_import *import; /* Waits for the sealer. */
    bool import_in_doubt;          /* The last one failed, but its change may yet be saved. */

    buffer next_projects;   /* Has `data` until the sealer has taken it. */
    bool has_projects;      /* Upkeep waits for that. */
    bool upkeep_wanted;     /* Something has changed since upkeep last found nothing to do. */
    int64_t next_expiry_ns; /* By retention_now_ns. */

    uint64_t insert_failures;
    int64_t append_failed_ns; /* 0 once an append has worked again. */
    error append_problem;
} store;

/* ---- duckdb_engine.c ---- */

void store_stop_threads(store *s);
/* Once the threads are stopped. */
bool store_seal_all(store *s, error *err);

/* ---- committer.c ---- */

void *committer_main(void *context);
/* Takes a reference. The lock is held, and the head has room. */
void head_add(store *s, batch *rows);

/* ---- schedule.c: all with the lock held ---- */

/* More rows than this make a segment no cheaper to query, and its raw edges dearer. */
#define SEAL_ROWS_MAX ((size_t)4 << 20)

/* How much of one head a seal takes. */
size_t schedule_seal_bytes(const store *s);
size_t schedule_seal_rows(const store *s);
/* The signal to seal now, or SIGNAL_COUNT. In that case `*next_ns` is when to ask again at the latest. */
signal_kind schedule_seal(const store *s, int64_t *next_ns);
/* Whether to look for upkeep now. If not, it may bring `*next_ns` forward. */
bool schedule_upkeep(const store *s, int64_t *next_ns);

/* ---- room.c ---- */

void room_init(store *s);
/* For the sealer, without the lock. */
void room_measure(store *s);
void room_end_draft(store *s);
/* Whether there is room for work that could wait. */
bool room_is_spare(store *s);
/* Whether the pending change found no room while readers still have segments that were removed. */
bool room_is_held_up(const store *s);

/* For the sealer, or with the lock held. */
size_t room_working_bytes(const store *s);
/* What the segments may take before some are evicted. */
size_t room_allowance(const store *s);

/* These two need the lock. */
/* Sets `room.log_claim` if there is room. The caller clears it after the append. */
bool room_claim_log(store *s, size_t bytes);
/* After each attempt to seal, with the size of its segments. True if it found no room, but the next will be smaller or
 * have more. */
bool room_adjust_seal(store *s, size_t written_bytes);

/* ---- change.c: for the sealer, or for whoever stands in while it does not run ---- */

/* Starts s->pending. Whether or not that works, it ends with change_commit or change_abandon. */
bool change_begin(store *s, error *err);
/* Takes a segment out of the next manifest. */
bool change_remove(change *c, segment *listed, error *err);
void change_note(change *c, logger_level level, const char *format, ...) PRINTF_LIKE(3);
/* If it fails once the change is `ready`, it must be called again before any other change begins. */
bool change_commit(store *s, error *err);
void change_abandon(store *s);
/* Recounts the manifest's rows and bytes. The lock is held. */
void store_count_sealed(store *s);
void store_drop_sealed_log(store *s);

static inline size_t store_db_bytes(const store *s) {
    size_t bytes = 0;
    for (segment_kind holds = 0; holds < SEGMENT_KINDS; holds++) bytes += s->held_bytes[holds];
    return bytes;
}

/* ---- sealer.c ---- */

void *sealer_main(void *context);
/* Seals the signal's oldest batches. If a change is still pending, it finishes just that. */
bool sealer_step(store *s, signal_kind signal, error *err);
/* Logs a failure, and notes when to try again. The lock is held. */
void effort_fail(effort *e, const char *consequence, const error *why);

/* ---- Upkeep. Each step fills the pending change and gives it a note, or else has nothing to do. ---- */

/* repair.c */
bool repair_step(store *s, error *err);
bool store_check(engine *e, engine_check *check, error *err);

/* purge.c */
bool purge_step(store *s, error *err);

/* retention.c */
bool expiry_step(store *s, error *err);
bool eviction_step(store *s, error *err);
/* Whether segments take more than their share of the disk limit. */
bool retention_is_over_limit(const store *s);
/* Sets the stats that say how the store grows. */
void retention_forecast(const store *s, engine_stats *out);
/* How long the segment is kept; NEVER_NS for ever. */
int64_t retention_of(const store *s, const segment *listed);
/* The time at which expiry will next have work. */
int64_t retention_next_expiry_ns(const store *s);

/* merging.c */
bool merge_step(store *s, error *err);
/* The most that a summary or rollup made from others may weigh. */
size_t merge_summary_weight_max(const store *s);

/* rollups.c */
bool rollup_step(store *s, error *err);

/* renewal.c */
bool renewal_step(store *s, error *err);

/* ---- history.c ---- */

bool store_import_history(engine *e, struct history_import *asked);
/* For the sealer. It is called, and returns, with the lock held. */
void store_serve_import(store *s);

/* ---- snapshot.c ---- */

bool store_snapshot(engine *e, engine_snapshot **out, error *err);

/* ---- recovery.c ---- */

bool store_recover(store *s, error *err);

/* ---- scans.c ---- */

bool store_scan_aggregates(engine *e, const scan *asked, aggregate_spec *spec, error *err);
bool store_scan_records(engine *e, const scan *asked, record_spec *spec, error *err);
bool store_scan_exceptions(engine *e, const scan *asked, exception_spec *spec, error *err);
bool store_scan_point_counts(engine *e, const scan *asked, point_count_spec *spec, error *err);
bool store_scan_points(engine *e, const scan *asked, point_spec *spec, error *err);

/* ---- sql.c ---- */

bool store_run_sql(engine *e, const sql_query *query, sql_sink *sink, error *err);
