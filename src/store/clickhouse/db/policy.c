#include "store/clickhouse/db/policy.h"

#include "store/retention.h"

#define FOREVER_S UINT64_C(4294967295)
#define DAY_S 86400
/* The last entry of a policy has this for its project, and holds for all that have no entry of their own. */
#define OTHER_PROJECTS UINT64_MAX

/* The durations are in seconds, and are 0 for a deleted project. */
typedef struct {
    uint64_t project;
    uint64_t rows[SIGNAL_COUNT], summaries[SIGNAL_COUNT];
} policy_entry;

_Static_assert(sizeof(policy_entry) == 7 * sizeof(uint64_t), "the view `retention` has seven numbers a project");

static uint64_t seconds_of(int64_t retention_ns) { return MIN((uint64_t)(retention_ns / SECOND_NS) + 1, FOREVER_S); }

/* Returns the durations of one project, but in an entry for OTHER_PROJECTS, so that entries can be compared. */
static policy_entry durations_of(const engine_config *config, const buffer *projects, project_id project) {
    policy_entry entry = {.project = OTHER_PROJECTS};
    if (retention_is_deleted(projects, project)) return entry;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        entry.rows[signal] = seconds_of(retention_of_rows(config, projects, project, signal));
        entry.summaries[signal] = seconds_of(retention_of_summaries(config, projects, project, signal));
    }
    return entry;
}

bool ch_policy_build(const engine_config *config, const project_retention *projects, size_t count, buffer *out,
                     error *err) {
    buffer given = {0};
    policy_entry usual = durations_of(config, &given, PROJECT_DEFAULT);
    bool ok = retention_list_copy(projects, count, &given, err);
    for (size_t i = 0; ok && i < count; i++) {
        policy_entry own = durations_of(config, &given, projects[i].project);
        if (memcmp(&own, &usual, sizeof own) == 0) continue;
        own.project = projects[i].project;
        BUFFER_PUSH(out, own);
    }
    BUFFER_PUSH(out, usual);
    buffer_free(&given);
    return ok && buffer_ok(out, err);
}

static bool take_policy(void *context, pb_reader *row, error *err) {
    slice numbers = pb_read_raw(row, pb_read_varint(row) * sizeof(uint64_t));
    buffer_append(context, numbers);
    return buffer_ok(context, err);
}

bool ch_policy_read(ch_link *link, ch_call call, buffer *out, error *err) {
    ch_statement s = {0};
    ch_sql(&s, CH_SELECT "policy FROM retention");
    return ch_query(link, call, &s, take_policy, out, err);
}

bool ch_policy_publish(ch_link *link, ch_call call, const buffer *policy, error *err) {
    buffer recorded = {0};
    bool ok = ch_policy_read(link, call, &recorded, err);
    bool same = slice_equal(buffer_slice(&recorded), buffer_slice(policy));
    buffer_free(&recorded);
    if (!ok) return false;
    if (same) return true;

    ch_statement s = {0};
    ch_sql(&s, "CREATE OR REPLACE VIEW retention AS SELECT CAST([");
    for (size_t i = 0; i < BUFFER_COUNT(policy, uint64_t); i++)
        ch_sql(&s, "%s%" PRIu64, i ? ", " : "", BUFFER_ITEMS(policy, uint64_t)[i]);
    ch_sql(&s, "], 'Array(UInt64)') AS policy");
    return ch_run(link, &s, &call, err);
}

ch_kept_days ch_policy_kept_days(const buffer *policy, int64_t now_ns, uint64_t project, uint64_t signal) {
    if (signal >= SIGNAL_COUNT) return (ch_kept_days){0};
    uint64_t now_s = (uint64_t)(now_ns / SECOND_NS);
    for (size_t i = 0; i < BUFFER_COUNT(policy, policy_entry); i++) {
        const policy_entry *entry = &BUFFER_ITEMS(policy, policy_entry)[i];
        if (entry->project != project && entry->project != OTHER_PROJECTS) continue;
        bool is_deleted = entry->rows[signal] == 0;
        if (is_deleted) return (ch_kept_days){.rows = UINT64_MAX, .summaries = UINT64_MAX};
        return (ch_kept_days){.rows = (now_s - MIN(entry->rows[signal], now_s)) / DAY_S,
                              .summaries = (now_s - MIN(entry->summaries[signal], now_s)) / DAY_S};
    }
    return (ch_kept_days){0};
}
