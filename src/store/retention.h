/* retention.h: the rules of docs/storage.md, for the engines that look after a disk of their own. */
#pragma once

#include "model/severity.h"
#include "store/engine.h"

/* Under the disk limit, each is safe up to this share of it. */
#define KEPT_PERCENT 20
#define SUMMARY_PERCENT 15
/* A span is kept for another of its trace that is this near to what is being removed. */
#define RETENTION_KEEP_REACH_NS (5 * MINUTE_NS)

/* Rows that cover less time than this say too little about a day. */
#define FORECAST_MIN_NS (10 * MINUTE_NS)

/* Fails with less free than --disk-min-free. */
bool disk_limit_check_min_free(const engine_config *config, error *err);

/* The time by which data expires. While retention is held it is 0, when only a deleted project's has. */
int64_t retention_now_ns(const engine_config *config);
/* The one in force, which may be ENGINE_NO_LIMIT. */
size_t disk_limit_in_force(const engine_config *config);

/* Makes a list for those that follow, in an empty buffer. */
bool retention_list_copy(const project_retention *projects, size_t count, buffer *list, error *err);
bool retention_is_deleted(const buffer *list, int64_t project);
/* It never falls, since a deleted project stays listed. */
size_t retention_deleted_count(const buffer *list);
int64_t retention_of_rows(const engine_config *config, const buffer *list, int64_t project, int64_t signal);
int64_t retention_of_summaries(const engine_config *config, const buffer *list, int64_t project, int64_t signal);

/* Either may be NEVER_NS. */
static inline int64_t retention_time_after(int64_t time_ns, int64_t wait_ns) {
    return time_ns > NEVER_NS - wait_ns ? NEVER_NS : time_ns + wait_ns;
}
