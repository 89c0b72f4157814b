/* engine.h: what a storage engine does. Each engine fills one constant table, engine_ops, and all pass the same tests.
 *
 * An engine stores batches and hands back matching rows, or partial aggregates that stand for them (scan.h). It never
 * works out a percentile, a rate or a page: the query layer does that, once for all engines. */
#pragma once

#include "base/fs.h"
#include "codec/otlp/otlp.h"
#include "store/receipts.h"
#include "store/scan_spec.h"
#include "store/spill_file.h"
#include "store/sql.h"

struct history_import; /* It is defined in store/summary/history.h. */

#define ENGINE_NO_LIMIT SIZE_MAX

/* Where an engine finds a database server. Each member may be NULL. */
typedef struct {
    const char *urls; /* There is one for each node, with commas between them. */
    const char *cluster, *database;
    const char *ca_path; /* This file has the certificates to trust in place of the system's. */
} engine_remote;

typedef struct {
    const char *dir; /* The data folder. It exists, and this process holds its lock. */
    fs *disk;

    budget *row_memory;       /* Batches are charged to this. The engine frees some when a request waits for it. */
    size_t seal_memory_bytes; /* The engine may use this much to write rows out. */

    /* While the engine opens, it adds the receipts of the latest writes to this set. It may be NULL. */
    receipt_set *receipts;

    size_t checkpoint_bytes;  /* The engine seals when this much of its WAL is unsealed. */
    int64_t seal_interval_ns; /* No row stays unsealed for longer than this. */
    int64_t apdex_ns;         /* Summaries hold exact Apdex counts for this threshold. */

    /* How long rows are kept, unless their project has its own retention. NEVER_NS keeps them for ever. */
    int64_t retention_ns[SIGNAL_COUNT];
    /* How long summaries are kept. They last at least as long as their rows, whatever this says. */
    int64_t summary_retention_ns;
    /* The engine evicts its oldest data to stay within this size. It may be ENGINE_NO_LIMIT. */
    size_t disk_limit_bytes;
    /* The server's own folders in `dir`, which count towards that limit too. The list ends with NULL, or is NULL. */
    const char *const *server_folders;
    /* The engine leaves this much space free on the disk. */
    size_t disk_min_free_bytes;
    /* Queries' temporary files count towards the limit as well, and the engine says how large they may be. It may be
     * NULL. */
    spill_space *spill;
    /* While this flag is set, nothing is removed for its age or for the disk limit. Whoever clears it then calls
     * `retain`. The pointer may be NULL. */
    const atomic_bool *retention_held;

    engine_remote remote;
    bool follower; /* Another server decides what is kept, so this one removes nothing. */
} engine_config;

/* One request on its way to the disk. The caller keeps it, its payload's body and its rows alive until `done` runs. */
typedef struct engine_write engine_write;
struct engine_write {
    otlp_payload payload; /* The request as it was sent. */
    batch *rows;          /* What was accepted of it, which is not empty. The engine takes a reference of its own. */
    slice refused_rows;   /* Which rows of the payload are not in `rows`, so that a replay can leave them out too. */
    receipt receipt;      /* If it is set, it is committed together with the rows. */
    /* Where several servers write to one store, `open` cannot know all receipts, so the engine looks each one up as it
     * comes. If it has this one already, it stores nothing, sets this flag, and calls `done` without a failure. */
    bool stored_before;
    /* The engine calls this once, on any thread, perhaps before `append` returns. It must not block. If `failure` is
     * NULL, the rows are durable and every later scan sees them. */
    void (*done)(engine_write *write, const error *failure);
    engine_write *next; /* The engine uses this to link the writes that it has queued. */
};

/* Calls `done` of each write in a list, which may free that write. Returns how many writes there were. */
static inline size_t engine_answer(engine_write *group, const error *failure) {
    size_t count = 0;
    while (group) {
        engine_write *next = group->next;
        group->done(group, failure);
        group = next;
        count++;
    }
    return count;
}

typedef struct {
    uint64_t rows[SIGNAL_COUNT];
    uint64_t unsealed_rows;
    size_t segments;
    size_t db_bytes, wal_bytes;
    /* These are the parts of db_bytes that have outlasted the rows around them: kept rows, and summaries. */
    size_t kept_bytes, summary_bytes;
    size_t losses;          /* How often damage has cost data, since such losses were last accepted. */
    double bytes_per_day;   /* How fast db_bytes has grown in the last day, or 0 if it is too early to say. */
    double settled_bytes;   /* The size at which retention would stop that growth. It may be infinite. */
    size_t allowance_bytes; /* The size at which the disk limit would stop it. */
    uint64_t insert_failures;
    bool digesting; /* Background work is running or due. The API has this name for it. */
    bool writable;  /* If the engine can take no writes at present, this is false and `problem` says why. */
    error problem;
} engine_stats;

/* How long one project's data is kept. Where a duration is 0, that of engine_config holds. */
typedef struct {
    project_id project;
    int64_t retention_ns[SIGNAL_COUNT];
    int64_t summary_retention_ns;
    bool deleted; /* The project has been deleted, so none of its data is to be kept. */
} project_retention;

/* The options and the results of engine_ops.check. */
typedef struct {
    bool rebuild;       /* Make every index and summary anew, sound or not. */
    bool accept_losses; /* Stop marking answers as partial because of the data that has been lost. */
    /* The engine sets the other members. */
    size_t parts, bytes; /* How much it verified. */
    size_t rebuilt;      /* How many parts it rebuilt without a loss. */
    size_t losses;       /* This is counted as in engine_stats, but before any losses are accepted. */
} engine_check;

typedef struct {
    const char *name; /* Its path within the data folder. */
    size_t size;
    uint64_t checksum; /* The XXH3 hash of its bytes. */
} snapshot_file;

/* Files that, put into an empty folder, hold every row that was acknowledged before the snapshot was taken. */
typedef struct engine_snapshot engine_snapshot;
struct engine_snapshot {
    const snapshot_file *files;
    size_t count;
    /* Reads a range of one file, which must lie within that file's size. Any thread may call it. */
    bool (*read)(const engine_snapshot *self, size_t file, void *bytes, size_t size, size_t offset, error *err);
    /* Frees the snapshot, and the disk space that its files hold. Call it before the engine is closed. */
    void (*release)(engine_snapshot *self);
};

/* Between `open` and `close`, any thread may call any of the other functions. */
typedef struct {
    const char *name;
    bool shared; /* Several servers may use one store. */

    /* Opens the store, and recovers whatever was acknowledged before. It copies `config`, but borrows what that points
     * to. */
    bool (*open)(const engine_config *config, engine **out, error *err);
    /* Finishes the appends, seals, and frees the engine even if that fails. No scan may be running. */
    bool (*close)(engine *e, error *err);

    /* Queues a write, and returns at once. The write's `done` gets the outcome. */
    void (*append)(engine *e, engine_write *write);
    /* Starts to move all unsealed rows to their final form, and returns at once. */
    void (*seal)(engine *e);
    /* Sets the retention of the projects that have their own. It copies the list, which may be empty, and returns at
     * once. Nothing is expired, evicted or compacted before the first call. */
    bool (*retain)(engine *e, const project_retention *projects, size_t count, error *err);
    /* Stores a page of history, either all of it or none. It blocks until the page is durable and every later scan sees
     * it. Only one call may run at a time. */
    bool (*import_history)(engine *e, struct history_import *asked);
    /* Takes a snapshot for a backup. It blocks its caller, while appends and scans go on. */
    bool (*snapshot)(engine *e, engine_snapshot **out, error *err);
    /* Verifies all that is stored, mends what it can, and logs each finding. The engine is open for nothing else. */
    bool (*check)(engine *e, engine_check *check, error *err);
    /* Reports the engine's figures. It is quick enough for the event loop. */
    void (*stats)(engine *e, engine_stats *out);

    /* These carry out the operations of scan.h, through which they are called. scan_spec.h says which serves which. */
    bool (*scan_blocks)(engine *e, const scan *s, const block_spec *spec, error *err);
    bool (*scan_records)(engine *e, const scan *s, record_spec *spec, error *err);
    bool (*scan_exceptions)(engine *e, const scan *s, exception_spec *spec, error *err);
    bool (*scan_point_counts)(engine *e, const scan *s, point_count_spec *spec, error *err);
    bool (*scan_points)(engine *e, const scan *s, point_spec *spec, error *err);
    /* This one carries out engine_count_points_by_step, and may be NULL. */
    bool (*scan_point_aggregates)(engine *e, const scan *s, aggregate_sink *sink, error *err);

    /* Runs a user's SQL. Like a scan, it blocks until it is done, or until soon after it is cancelled. */
    bool (*run_sql)(engine *e, const sql_query *query, sql_sink *sink, error *err);
} engine_ops;

/* This is the first member of each engine's own struct. */
struct engine {
    const engine_ops *ops;
    spill_space *spill; /* Whoever opens the engine may set this to that of its config, for the queries to find. */
};
