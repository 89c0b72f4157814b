#include "store/retention.h"

#include <math.h>
#include <stdlib.h>

#include "base/trusted_clock.h"

/* Kept rows and summaries are safe from eviction while they take no more than these shares of the disk limit. */
#define KEPT_SAFE_PERCENT 20
#define SUMMARY_SAFE_PERCENT 15

/* Rows that cover less time than this say too little about a day. */
#define FORECAST_SPAN_MIN_NS (10 * MINUTE_NS)

void retention_usage_add(retention_usage *usage, retention_tier tier, size_t bytes) {
    switch (tier) {
    case TIER_ORDINARY: usage->ordinary_bytes += bytes; return;
    case TIER_KEPT: usage->kept_bytes += bytes; return;
    case TIER_SUMMARY: usage->summary_bytes += bytes; return;
    }
    UNREACHABLE();
}

/* ---- The projects' settings ---- */

static int by_project(const void *a, const void *b) {
    return COMPARE(((const project_retention *)a)->project, ((const project_retention *)b)->project);
}

bool retention_list_copy(const project_retention *projects, size_t count, buffer *list, error *err) {
    assert(list->len == 0);
    if (!buffer_write(list, projects, count * sizeof *projects)) return error_no_memory(err);
    buffer_sort(list, sizeof *projects, by_project);
    return true;
}

static int compare_project(const void *id, const void *listed) {
    return COMPARE(*(const int64_t *)id, (int64_t)((const project_retention *)listed)->project);
}

static const project_retention *find_project(const buffer *list, int64_t id) {
    static const project_retention unlisted = {0};
    size_t count = BUFFER_COUNT(list, project_retention);
    if (count == 0) return &unlisted;
    const project_retention *found = bsearch(&id, list->data, count, sizeof *found, compare_project);
    return found ? found : &unlisted;
}

bool retention_is_deleted(const buffer *list, int64_t project) { return find_project(list, project)->deleted; }

size_t retention_deleted_count(const buffer *list) {
    size_t count = 0;
    for (size_t i = 0; i < BUFFER_COUNT(list, project_retention); i++) {
        if (BUFFER_ITEMS(list, project_retention)[i].deleted) count++;
    }
    return count;
}

retention_rule retention_rule_for(const engine_config *config, const buffer *list, int64_t project, int64_t signal) {
    const project_retention *own = find_project(list, project);
    int64_t rows_ns = own->retention_ns[signal] ? own->retention_ns[signal] : config->retention_ns[signal];
    int64_t summaries_ns = own->summary_retention_ns ? own->summary_retention_ns : config->summary_retention_ns;
    return (retention_rule){.rows_ns = rows_ns, .summaries_ns = MAX(rows_ns, summaries_ns), .is_deleted = own->deleted};
}

int64_t retention_of_rows(const engine_config *config, const buffer *list, int64_t project, int64_t signal) {
    return retention_rule_for(config, list, project, signal).rows_ns;
}

int64_t retention_of_summaries(const engine_config *config, const buffer *list, int64_t project, int64_t signal) {
    return retention_rule_for(config, list, project, signal).summaries_ns;
}

/* ---- Expiry ---- */

bool retention_is_held(const engine_config *config) {
    return config->retention_held && atomic_load(config->retention_held);
}

int64_t retention_now_ns(const engine_config *config) { return retention_is_held(config) ? 0 : trusted_clock_ns(); }

int64_t retention_period_ns(retention_rule rule, retention_tier tier) {
    return retention_tier_has_rows(tier) ? rule.rows_ns : rule.summaries_ns;
}

int64_t retention_expiry_ns(retention_rule rule, retention_tier tier, int64_t max_ns) {
    if (rule.is_deleted) return 0;
    return retention_time_after(max_ns, retention_period_ns(rule, tier));
}

int64_t retention_damage_horizon_ns(retention_rule rule, int64_t now_ns) { return now_ns - rule.summaries_ns; }

/* ---- Eviction ---- */

retention_tier retention_tier_to_evict(const engine_config *config, retention_usage usage) {
    size_t percent = config->disk_limit_bytes / 100;
    if (usage.kept_bytes > KEPT_SAFE_PERCENT * percent) return TIER_KEPT;
    if (usage.summary_bytes > SUMMARY_SAFE_PERCENT * percent) return TIER_SUMMARY;
    if (usage.ordinary_bytes) return TIER_ORDINARY;
    return usage.kept_bytes ? TIER_KEPT : TIER_SUMMARY;
}

/* ---- What stays of a unit that leaves ---- */

retention_remains retention_remains_of_expiry(retention_rule rule, retention_tier tier, int64_t max_ns,
                                              int64_t now_ns) {
    bool summary_lives_on = retention_expiry_ns(rule, TIER_SUMMARY, max_ns) > now_ns;
    return (retention_remains){.summary = tier == TIER_ORDINARY && summary_lives_on};
}

retention_remains retention_remains_of_eviction(retention_tier tier) {
    bool is_ordinary = tier == TIER_ORDINARY;
    return (retention_remains){.summary = is_ordinary, .kept_rows = is_ordinary};
}

retention_remains retention_remains_after_failures(retention_remains wanted, unsigned failures, unsigned patience) {
    assert(wanted.summary || !wanted.kept_rows);
    return (retention_remains){.summary = wanted.summary && failures < 2 * patience,
                               .kept_rows = wanted.kept_rows && failures < patience};
}

/* ---- The forecast of growth ---- */

void retention_growth_add(retention_growth *growth, double bytes, retention_rule rule) {
    growth->bytes += bytes;
    growth->byte_ns += rule.rows_ns == NEVER_NS ? INFINITY : bytes * (double)rule.rows_ns;
}

void retention_forecast_begin(engine_stats *out, retention_usage usage) {
    out->bytes_per_day = 0;
    out->settled_bytes = (double)(usage.kept_bytes + usage.summary_bytes);
}

void retention_forecast_add(engine_stats *out, retention_growth growth, int64_t span_ns) {
    if (span_ns < FORECAST_SPAN_MIN_NS) return;
    out->bytes_per_day += growth.bytes * (double)DAY_NS / (double)span_ns;
    out->settled_bytes += growth.byte_ns / (double)span_ns;
}
