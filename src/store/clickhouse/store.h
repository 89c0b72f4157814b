/* store.h: the engine's state, which its files share.
 *
 *     writer.c     one thread: gathers writes, inserts them (encoder.c), and retries (repair.c); in between it runs
 *     upkeep.c     which prepares the schema (schema.c) and surveys the cluster, and
 *     retention.c  which drops what has expired
 *     masker.c     another thread: masks the messages of exceptions whose rows have been dropped
 *     reading.c    what every scan needs: its sources, and which summaries cover its range
 *     records.c    spans, logs and exceptions, with condition.c for the filter
 *     points.c     metrics
 *     history.c    the summaries that a migration has brought, with history_scans.c
 *
 * Nothing here is the truth about the data. That is all in ClickHouse, where other servers may add to it. */
#pragma once

#include "base/mutex.h"
#include "store/clickhouse/encoder.h"
#include "store/clickhouse/receipt_column.h"

/* How long a write waits for ClickHouse, and how long that may be silent before it counts as down. */
#define CH_PATIENCE_NS (20 * SECOND_NS)

/* The longest time without a survey, and without a look for what has expired. */
#define CH_UPKEEP_EVERY_NS HOUR_NS

/* In seconds, as the view `retention` lists them. */
typedef struct {
    uint64_t project; /* CH_OTHER_PROJECTS in the last. */
    uint64_t rows[SIGNAL_COUNT], summaries[SIGNAL_COUNT];
} ch_policy;

#define CH_OTHER_PROJECTS UINT64_MAX

/* What the survey found of one signal of one project. */
typedef struct {
    uint64_t project, signal, rows, bytes;
    uint64_t first_day;     /* Of its summaries. */
    uint64_t first_row_day; /* Means nothing without rows. */
    uint64_t whole_day;     /* The day after the last that has summaries but no rows, or 0. */
} ch_holding;

/* What the table `history` has of one signal of one project. */
typedef struct {
    uint64_t project, signal;
    int64_t end_day;                       /* The day after its last. */
    int64_t gap_end_ns, summaries_from_ns; /* The latest of its pages': see store/summary/history.h. */
} ch_history_extent;

typedef struct {
    engine base;
    engine_config config;
    ch_link link;
    pthread_t masker;

    /* The writer's own. */
    pthread_t thread;
    budget memory;
    account account;
    ch_encoder encoder;
    uint64_t next_batch;
    unsigned slot;
    ch_receipt_watch watches[SIGNAL_COUNT];
    engine_write *sending;   /* Until they are answered. */
    int64_t waiting_from_ns; /* Steady time, as are the others. */
    int64_t retain_at_ns;

    mutex lock; /* For all that follows. */
    pthread_cond_t wake, wake_masker;
    engine_write *queue, **queue_end;
    bool prepared, closing, survey_wanted, policy_due, applying, masking_due, masking;
    int64_t surveyed_ns, applied_ns;
    buffer wanted_policy, policy; /* Of ch_policy: ours, and the one in force. */
    buffer holdings;              /* Of ch_holding. */
    buffer histories;             /* Of ch_history_extent. */
    engine_stats stats;
} ch_store;

static inline ch_store *ch_store_of(engine *e) { return CONTAINER_OF(e, ch_store, base); }

/* writer.c */
void *ch_writer_main(void *store);
void ch_append(engine *e, engine_write *write);
/* For statements of the writer's, each of which is given up if it takes too long. */
ch_call ch_writer_call(ch_store *s);
/* NULL for none. While there is one, writes are refused. */
void ch_set_problem(ch_store *s, const error *problem);
/* From any thread, without the lock. */
bool ch_is_closing(ch_store *s);

/* upkeep.c */
/* Prepares the schema if need be, and brings the statistics up to date. It fails unless every shard answers. */
bool ch_survey(ch_store *s, error *err);
/* With the lock: asks for a survey, unless the last is recent. */
void ch_want_survey(ch_store *s, int64_t max_age_ns);

/* retention.c */
bool ch_retain(engine *e, const project_retention *projects, size_t count, error *err);
/* Appends each ch_policy that the node has on record. Node 0 is any. */
bool ch_read_policy(ch_store *store, size_t node, buffer *out, error *err);
/* Drops what has expired. If some is left, `policy_due` stays set, and `retain_at_ns` says when to go on. */
void ch_apply_policy(ch_store *s);
/* With the lock, as is the next: whether the last survey found something that this server is to drop by now. */
bool ch_holds_expired(const ch_store *s);

/* Before the first only summaries by the hour can be relied on, and before the second nothing. 0 if no row has expired.
 */
typedef struct {
    int64_t rows_ns, summaries_ns;
} ch_horizon;

ch_horizon ch_find_horizon(const ch_store *s, project_id project, signal_kind signal);

/* masker.c */
void *ch_masker_main(void *store);

/* history.c */
/* Brings `histories` up to date. */
bool ch_survey_history(ch_store *s, ch_call patience, error *err);
/* With the lock. All zeros if there is none. */
ch_history_extent ch_find_history(const ch_store *s, project_id project, signal_kind signal);

/* records.c, points.c and sql.c */
bool ch_scan_aggregates(engine *e, const scan *s, aggregate_spec *spec, error *err);
bool ch_scan_records(engine *e, const scan *s, record_spec *spec, error *err);
bool ch_scan_exceptions(engine *e, const scan *s, exception_spec *spec, error *err);
bool ch_scan_point_counts(engine *e, const scan *s, point_count_spec *spec, error *err);
bool ch_scan_point_aggregates(engine *e, const scan *s, aggregate_sink *sink, error *err);
bool ch_scan_points(engine *e, const scan *s, point_spec *spec, error *err);
bool ch_run_sql(engine *e, const sql_query *query, sql_sink *sink, error *err);
