/* retention.h: decides which data leaves, when, and what stays of it. docs/storage.md gives the rules for users.
 *
 * Data leaves for two reasons. It *expires* when it is older than its project's retention, and it is *evicted* when the
 * stored data takes more than the disk limit allows. Either way it leaves in whole units, which are segments in the
 * native store and parts in SQLite. The decisions are made here, and each engine carries them out.
 *
 * Nothing here has state of its own, so any thread may call it. */
#pragma once

#include "model/severity.h"
#include "store/disk_limit.h"
#include "store/engine.h"

/* ---- Tiers ---- */

/* What a unit of stored data holds. Removing an ordinary unit can leave one of each other tier behind. */
typedef enum {
    TIER_ORDINARY, /* Rows as they were stored, with the summary that counts them. */
    TIER_KEPT,     /* Errors that outlast the rows around them. A unit of TIER_SUMMARY counts them. */
    TIER_SUMMARY,  /* A summary by the hour, whose rows are gone. */
} retention_tier;

/* Removing a unit with rows leaves a gap in lists of rows, and removing one with counts leaves a gap in charts. */
static inline bool retention_tier_has_rows(retention_tier tier) { return tier != TIER_SUMMARY; }
static inline bool retention_tier_has_counts(retention_tier tier) { return tier != TIER_KEPT; }

/* The disk space that each tier takes. */
typedef struct {
    size_t ordinary_bytes, kept_bytes, summary_bytes;
} retention_usage;

void retention_usage_add(retention_usage *usage, retention_tier tier, size_t bytes);

/* ---- The projects' settings ---- */

/* Copies the projects into `list`, which is empty, in the order that the functions below rely on. A project that is not
 * in a list has the retention of the configuration. */
bool retention_list_copy(const project_retention *projects, size_t count, buffer *list, error *err);
bool retention_is_deleted(const buffer *list, int64_t project);
/* Returns the number of deleted projects. It never falls from one list to the next, since those stay listed. */
size_t retention_deleted_count(const buffer *list);

/* Each returns how long the data is kept, or NEVER_NS for ever. Summaries last at least as long as their rows. */
int64_t retention_of_rows(const engine_config *config, const buffer *list, int64_t project, int64_t signal);
int64_t retention_of_summaries(const engine_config *config, const buffer *list, int64_t project, int64_t signal);

/* All that the settings say about one signal of one project. */
typedef struct {
    int64_t rows_ns, summaries_ns;
    bool is_deleted;
} retention_rule;

retention_rule retention_rule_for(const engine_config *config, const buffer *list, int64_t project, int64_t signal);

/* ---- Expiry ---- */

/* Whether retention is held, as it may be after a restore. Nothing then goes for its age or for the disk limit. */
bool retention_is_held(const engine_config *config);
/* Returns the time to hold expiry times against. While retention is held that is 0, at which only the data of deleted
 * projects has expired. */
int64_t retention_now_ns(const engine_config *config);

/* Adds a period to a time. Either may be NEVER_NS, and then so is the sum. */
static inline int64_t retention_time_after(int64_t time_ns, int64_t wait_ns) {
    return time_ns > NEVER_NS - wait_ns ? NEVER_NS : time_ns + wait_ns;
}

/* Returns how long a unit of the tier is kept after its last row, or NEVER_NS. */
int64_t retention_period_ns(retention_rule rule, retention_tier tier);
/* Returns when a unit whose last row is of `max_ns` expires. That is 0 in a deleted project, and may be NEVER_NS. */
int64_t retention_expiry_ns(retention_rule rule, retention_tier tier, int64_t max_ns);
/* Damage that ended by the returned time no longer matters, because what it cost would have expired anyway. */
int64_t retention_damage_horizon_ns(retention_rule rule, int64_t now_ns);

/* ---- Eviction ---- */

/* Returns the tier whose oldest unit is to be evicted. It is one that takes space, unless none does. */
retention_tier retention_tier_to_evict(const engine_config *config, retention_usage usage);

/* The rows that eviction keeps are logs of at least this severity, and all spans of a trace in which a span failed or a
 * request was frustrated. That span may lie this far outside the times of the unit that is being evicted. */
#define RETENTION_KEEP_SEVERITY SEVERITY_ERROR
#define RETENTION_KEEP_REACH_NS (5 * MINUTE_NS)

/* ---- What stays of a unit that leaves ---- */

typedef struct {
    bool summary;
    bool kept_rows; /* These never stay without the summary, which counts them. */
} retention_remains;

retention_remains retention_remains_of_expiry(retention_rule rule, retention_tier tier, int64_t max_ns, int64_t now_ns);
retention_remains retention_remains_of_eviction(retention_tier tier);
/* Writing the remains takes disk space too, so a unit could be impossible to remove just when space is short. Given how
 * often the removal has failed meanwhile, this gives up the kept rows after `patience` failures, and the summary after
 * as many again. */
retention_remains retention_remains_after_failures(retention_remains wanted, unsigned failures, unsigned patience);

/* ---- The forecast of growth, in engine_stats ---- */

/* The forecast goes by the rows of this last stretch of time. */
#define RETENTION_FORECAST_WINDOW_NS DAY_NS

/* The ordinary data that was stored during some stretch of time. Zero is none. */
typedef struct {
    double bytes;
    double byte_ns; /* The sum of each byte's retention, which may be infinite. */
} retention_growth;

void retention_growth_add(retention_growth *growth, double bytes, retention_rule rule);

/* Sets `bytes_per_day` and `settled_bytes` to those of a store that gets no more rows. */
void retention_forecast_begin(engine_stats *out, retention_usage usage);
/* Adds the growth of a stretch of `span_ns` to them, unless that is too short to say anything about a day. */
void retention_forecast_add(engine_stats *out, retention_growth growth, int64_t span_ns);
