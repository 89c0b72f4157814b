/* engine.h: what a storage engine does. Each fills one constant table, and all pass the same tests.
 *
 * An engine stores batches and hands back matching rows, or partial aggregates that stand for them (scan.h). It never
 * works out a percentile, a rate or a page: the query layer does that, once for all engines. */
#pragma once

#include "base/fs.h"
#include "codec/otlp/otlp.h"
#include "store/receipts.h"
#include "store/scan.h"
#include "store/sql.h"

typedef struct engine engine;
struct history_import; /* store/summary/history.h */

#define ENGINE_NO_LIMIT SIZE_MAX

/* Where an engine finds a database server. Each may be NULL. */
typedef struct {
    const char *urls; /* One for each node, with commas between. */
    const char *cluster, *database;
    const char *ca_path; /* Certificates to trust in place of the system's. */
} engine_remote;

typedef struct {
    const char *dir; /* Exists, and this process holds its lock. */
    fs *disk;

    budget *row_memory;         /* Which batches draw on. The engine frees some when a request waits for it. */
    budget *scratch_memory;     /* For inflating bodies, which an engine does when it replays a log. */
    size_t seal_memory_bytes;   /* For writing rows out. */
    size_t reader_memory_bytes; /* For reading them back, beside what each query's account is charged. */

    receipt_set *receipts; /* May be NULL. While the engine opens, it adds those of the latest writes. */

    size_t checkpoint_bytes;  /* Unsealed log that forces a seal. */
    int64_t seal_interval_ns; /* The longest that a row stays unsealed. */
    int64_t apdex_ns;         /* Summaries count exactly for this threshold. */

    int64_t retention_ns[SIGNAL_COUNT]; /* Of rows, unless their project has its own. NEVER_NS keeps everything. */
    int64_t summary_retention_ns;       /* Summaries last as long as their rows at least. */
    size_t disk_limit_bytes;            /* Or ENGINE_NO_LIMIT. */
    const char *const
        *server_folders; /* Those in `dir` that count towards that too, with NULL after them. May be NULL. */
    size_t disk_min_free_bytes;
    /* May be NULL. While it is set, nothing goes for its age or for the disk limit. `retain` follows its clearing. */
    const atomic_bool *retention_held;

    engine_remote remote;
    bool follower; /* Another server decides what is kept, so this one removes nothing. */
} engine_config;

/* One request on its way to the disk. The caller keeps it, its payload's body and its rows alive until `done` runs. */
typedef struct engine_write engine_write;
struct engine_write {
    otlp_payload payload;
    batch *rows; /* Not empty. The engine takes a reference of its own. */
    slice refused_rows;
    receipt receipt; /* If it is set, it is committed together with the rows. */
    /* An engine that `open` cannot give all receipts, because others write to it too, looks for each one as it comes.
     * If it has this one already, it stores nothing, sets this, and answers without a failure. */
    bool stored_before;
    /* Runs once, on any thread, perhaps before append returns, and must not block. Without a failure the rows are
     * durable and every later scan sees them. */
    void (*done)(engine_write *write, const error *failure);
    engine_write *next; /* The engine's. */
};

/* Calls `done` of each write in a list, which may free it. Returns how many there were. */
static inline size_t engine_answer(engine_write *group, const error *failure) {
    size_t count = 0;
    for (engine_write *next; group; group = next, count++) {
        next = group->next;
        group->done(group, failure);
    }
    return count;
}

typedef struct {
    uint64_t rows[SIGNAL_COUNT];
    uint64_t unsealed_rows;
    size_t segments;
    size_t db_bytes, wal_bytes;
    size_t kept_bytes, summary_bytes; /* The parts of db_bytes that have outlasted the rows around them. */
    size_t losses;                    /* How often damage has cost data, since such losses were last accepted. */
    /* How fast db_bytes has grown in the last day, or 0 if it is too early to say; the size at which retention would
     * stop that, which may be infinite; and the size at which the disk limit would. */
    double bytes_per_day, settled_bytes;
    size_t allowance_bytes;
    uint64_t insert_failures;
    bool digesting; /* Background work is running or due. */
    bool writable;  /* If not, `problem` says why. */
    error problem;
} engine_stats;

typedef struct {
    project_id project;
    int64_t retention_ns[SIGNAL_COUNT]; /* 0 where that of the configuration holds. */
    int64_t summary_retention_ns;       /* Likewise. */
    bool deleted;                       /* Nothing of it is to be kept. */
} project_retention;

/* Verifies all that is stored, and mends what it can. Each finding is logged. */
typedef struct {
    bool rebuild;       /* Make every index and summary anew, sound or not. */
    bool accept_losses; /* Stop marking answers as partial for them. */
    /* The engine sets these. */
    size_t parts, bytes; /* What it verified. */
    size_t rebuilt;      /* Parts that lost nothing. */
    size_t losses;       /* As in engine_stats, but before any are accepted. */
} engine_check;

typedef struct {
    const char *name; /* Within the data folder. */
    size_t size;
    uint64_t checksum; /* XXH3. */
} snapshot_file;

/* Files that, put into an empty folder, hold every row that was acknowledged before the snapshot was taken. */
typedef struct engine_snapshot engine_snapshot;
struct engine_snapshot {
    const snapshot_file *files;
    size_t count;
    /* From any thread. The bytes are within the file's size. */
    bool (*read)(const engine_snapshot *self, size_t file, void *bytes, size_t size, size_t offset, error *err);
    /* Before the engine is closed. Until then the files take their room on the disk. */
    void (*release)(engine_snapshot *self);
};

typedef struct {
    const char *name;
    bool shared; /* Several servers may use one store. */
    /* Recovers whatever was acknowledged before. Copies `config`, but borrows what it points to. */
    bool (*open)(const engine_config *config, engine **out, error *err);
    /* Finishes the appends, seals, and frees the engine even if that fails. No scan may be running. */
    bool (*close)(engine *e, error *err);
    /* Returns at once. From any thread, as are all that follow. */
    void (*append)(engine *e, engine_write *write);
    /* Starts moving all unsealed rows to their final form, and returns at once. */
    void (*seal)(engine *e);
    /* Copies the list, and returns at once. Nothing is expired, evicted or merged before the first call, which may be
     * with none. */
    bool (*retain)(engine *e, const project_retention *projects, size_t count, error *err);
    /* Blocks until all of the page is durable and every later scan sees it, or else none of it. One call at a time. */
    bool (*import_history)(engine *e, struct history_import *asked);
    /* Blocks, while appends and scans go on. */
    bool (*snapshot)(engine *e, engine_snapshot **out, error *err);
    /* For an engine that is opened for nothing else. */
    bool (*check)(engine *e, engine_check *check, error *err);
    /* Quick enough for the event loop. */
    void (*stats)(engine *e, engine_stats *out);

    /* Each blocks until it is done, or until soon after the scan is cancelled. */
    bool (*scan_aggregates)(engine *e, const scan *s, aggregate_sink *sink, error *err);
    bool (*scan_newest)(engine *e, const scan *s, record_sink *sink, error *err);
    bool (*scan_exceptions)(engine *e, const scan *s, exception_sink *sink, error *err);
    bool (*scan_point_counts)(engine *e, const scan *s, point_count_sink *sink, error *err);
    /* Counts metric points as `scan_aggregates` does logs. NULL where a census of each step costs little more. */
    bool (*scan_point_aggregates)(engine *e, const scan *s, aggregate_sink *sink, error *err);
    bool (*scan_downsamples)(engine *e, const scan *s, downsample_sink *sink, error *err);
    bool (*run_sql)(engine *e, const sql_query *query, sql_sink *sink, error *err);
} engine_ops;

/* The first member of each engine's own struct. */
struct engine {
    const engine_ops *ops;
};
