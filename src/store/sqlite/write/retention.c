#include "store/sqlite/write/retention.h"

#include <stdlib.h>

#include "base/logger.h"
#include "base/units.h"
#include "store/retention.h"
#include "store/sqlite/part/gaps.h"
#include "store/sqlite/write/compaction.h"
#include "store/sqlite/write/disk_space.h"
#include "store/sqlite/write/kept_rows.h"
#include "store/sqlite/write/maintenance.h"
#include "store/sqlite/write/purge.h"
#include "store/sqlite/write/stats.h"
#include "store/sqlite/write/transaction.h"

/* One step removes at most so many parts. If their rows have to be read, it takes only as much as so many full ones. */
#define STEP_PARTS 64
#define STEP_FULL_PARTS 2
/* Eviction frees the allowance divided by this beyond the need, so that new parts fit without the file growing. */
#define SLACK_DIVISOR 64

/* See retention_remains_after_failures. */
#define PATIENCE 3

/* A line in the log for each part would drown all others. */
#define LOG_EVERY_NS (10 * MINUTE_NS)

struct sqlite_retention {
    buffer projects;
    bool has_projects;
    int64_t next_expiry_ns;
    int64_t removal_logged_ns[SIGNAL_COUNT]; /* The steady time of the last line in the log about each signal, or 0. */
};

struct sqlite_retention *sqlite_retention_create(void) {
    return calloc(1, sizeof(struct sqlite_retention));
}

void sqlite_retention_destroy(struct sqlite_retention *r) {
    if (!r) return;
    buffer_free(&r->projects);
    free(r);
}

void sqlite_retention_set_projects(sqlite_writer *w, buffer projects) {
    struct sqlite_retention *r = w->retention;
    buffer_free(&r->projects);
    r->projects = projects;
    r->has_projects = true;
    r->next_expiry_ns = 0;
}

bool sqlite_retention_has_projects(const sqlite_writer *w) { return w->retention->has_projects; }

const buffer *sqlite_retention_projects(const sqlite_writer *w) { return &w->retention->projects; }

int64_t sqlite_retention_next_expiry_ns(const sqlite_writer *w) { return w->retention->next_expiry_ns; }

void sqlite_retention_set_next_expiry(sqlite_writer *w, int64_t expiry_ns) { w->retention->next_expiry_ns = expiry_ns; }

bool sqlite_retention_expiry_is_due(const sqlite_writer *w) {
    return retention_now_ns(w->config) >= w->retention->next_expiry_ns;
}

/* ---- Parts in the terms of store/retention.h ---- */

static retention_tier tier_of(int64_t content) {
    switch ((part_content)content) {
    case PART_ROWS: return TIER_ORDINARY;
    case PART_KEPT_ROWS: return TIER_KEPT;
    case PART_SUMMARY: return TIER_SUMMARY;
    }
    UNREACHABLE();
}

static retention_rule rule_for(const sqlite_writer *w, int64_t project, int64_t signal) {
    return retention_rule_for(w->config, &w->retention->projects, project, signal);
}

static retention_usage usage_of(const sqlite_inventory *inventory) {
    return (retention_usage){.ordinary_bytes = inventory->content_bytes[PART_ROWS],
                             .kept_bytes = inventory->content_bytes[PART_KEPT_ROWS],
                             .summary_bytes = inventory->content_bytes[PART_SUMMARY]};
}

/* Returns what is to stay of a part, given how maintenance has fared while disk space is short. */
static retention_remains affordable_remains(const sqlite_writer *w, retention_remains wanted) {
    bool space_is_short = sqlite_retention_is_over_limit(w) || sqlite_stats_appends_are_failing(w);
    return retention_remains_after_failures(wanted, space_is_short ? sqlite_maintenance_failures(w) : 0, PATIENCE);
}

/* ---- Finding the oldest parts ---- */

/* Appends at most `limit` of the parts that the totals count, the oldest first. */
static bool list_oldest(sqlite_writer *w, const part_totals *of, int64_t limit, part_list *out, error *err) {
    return part_list_read(out,
                          DB_QUERY(w->db,
                                   PARTS_SELECT "INDEXED BY parts_by_age WHERE project = ? AND signal = ? AND holds = ?"
                                                " ORDER BY max_ns LIMIT ?",
                                   of->project, of->signal, of->content, limit),
                          err);
}

/* Finds the time at which the oldest of them ends. */
static bool find_oldest_ns(sqlite_writer *w, const part_totals *of, int64_t *max_ns, error *err) {
    db_query q = DB_QUERY(
        w->db, "SELECT max_ns FROM parts WHERE project = ? AND signal = ? AND holds = ? ORDER BY max_ns LIMIT 1",
        of->project, of->signal, of->content);
    bool found = db_next(&q);
    *max_ns = found ? db_int(&q, 0) : NEVER_NS;
    if (!db_end(&q, true, err)) return false;
    if (!found) return error_fail(err, ERR_CORRUPT, "the table `totals` counts parts that are not there");
    return true;
}

/* ---- Removing parts ---- */

/* `cause` is the setting that the log names. */
static void log_removal(sqlite_writer *w, const part *last, const char *cause) {
    static const char *const prefixes[PART_CONTENT_COUNT] = {
        [PART_ROWS] = "", [PART_KEPT_ROWS] = "kept ", [PART_SUMMARY] = "summaries of "};
    int64_t *logged_ns = &w->retention->removal_logged_ns[last->partition.signal];
    int64_t now_ns = clock_steady_ns();
    bool is_repeat = *logged_ns && now_ns < *logged_ns + LOG_EVERY_NS;
    if (!is_repeat) *logged_ns = now_ns;
    char until[UNITS_TEXT_MAX];
    logger_write(is_repeat ? LOGGER_DEBUG : LOGGER_INFO, "removed %s%s from before %s, for %s",
                 prefixes[last->partition.content], signal_name((signal_kind)last->partition.signal),
                 units_format_time(until, last->max_ns + 1), cause);
}

/* The bytes of a part's whole messages leave the files only at a seal, so one must follow its removal. */
static void seal_if_it_had_messages(sqlite_writer *w, const part *removed) {
    if (removed->exceptions_max_ns) sqlite_compaction_ensure_seal(w);
}

/* Removes a part, and leaves nothing of it. */
static bool drop(sqlite_writer *w, const part *p, error *err) {
    retention_tier tier = tier_of(p->partition.content);
    seal_if_it_had_messages(w, p);
    if (retention_tier_has_rows(tier) && !gaps_add(w->db, p, GAP_ROWS_REMOVED, err)) return false;
    if (retention_tier_has_counts(tier) && !gaps_add(w->db, p, GAP_SUMMARIES_REMOVED, err)) return false;
    return parts_remove(w->db, p, err);
}

/* Begins a summary in the partition. It takes the place of the latest one there, if that is small. */
static bool begin_summary(sqlite_writer *w, partition_key of, error *err) {
    of.content = PART_SUMMARY;
    part_writer_begin(w->part_writer, &of);
    db_query q = parts_query_partition(w->db, PARTS_OF_PARTITION "ORDER BY id DESC LIMIT 1", &of);
    part latest;
    bool is_small = parts_next(&q, &latest) && (size_t)latest.weight < PART_WEIGHT_MAX / 4;
    if (!db_end(&q, true, err)) return false;
    if (!is_small) return true;
    latest.partition = of;
    bool is_merged;
    if (!part_writer_merge_summary(w->part_writer, &latest, &is_merged, err)) {
        write_queue_report_damage(w->queue, latest.id, err);
        return false;
    }
    if (!is_merged) return true;
    return parts_remove(w->db, &latest, err);
}

static int by_arrival(const void *a, const void *b) {
    return COMPARE(((const part *)a)->first_seq, ((const part *)b)->first_seq);
}

/* Cuts the list down to its first part and as many more of that partition as one step takes, in order of arrival. */
static void narrow_to_one_step(part_list *list) {
    part *parts = BUFFER_ITEMS(&list->parts, part);
    partition_key of = parts[0].partition;
    int64_t rows = 0, weight = 0;
    size_t count = 0;
    for (size_t i = 0; i < part_list_count(list); i++) {
        if (parts[i].partition.day != of.day || !slice_equal(parts[i].partition.name, of.name)) continue;
        rows += parts[i].rows;
        weight += parts[i].weight;
        bool is_too_much =
            rows > STEP_FULL_PARTS * part_rows_max(of.signal) || (size_t)weight > STEP_FULL_PARTS * PART_WEIGHT_MAX;
        if (count > 0 && is_too_much) break;
        parts[count++] = parts[i];
    }
    list->parts.len = count * sizeof *parts;
    buffer_sort(&list->parts, sizeof *parts, by_arrival);
}

/* The parts are ordinary ones of one partition, in order of arrival. */
static bool replace_with_remains(sqlite_writer *w, const part *parts, size_t count, retention_remains remains,
                                 error *err) {
    assert(count > 0 && remains.summary);
    for (size_t i = 0; remains.kept_rows && i < count; i++) {
        if (!sqlite_kept_rows_copy(w, &parts[i], err)) return false;
    }
    if (!begin_summary(w, parts[0].partition, err)) return false;
    for (size_t i = 0; i < count; i++) {
        seal_if_it_had_messages(w, &parts[i]);
        if (!sqlite_transaction_copy_rows(w, &parts[i], NULL, NULL, err)) return false;
        if (!gaps_add(w->db, &parts[i], GAP_ROWS_REMOVED, err)) return false;
        if (!parts_remove(w->db, &parts[i], err)) return false;
    }
    return sqlite_transaction_end_part(w, err);
}

/* Removes parts from a list that is not empty: all if nothing is to remain of them, and otherwise one step's worth. */
static bool remove_parts(sqlite_writer *w, part_list *list, retention_remains remains, const char *cause, error *err) {
    if (remains.summary) narrow_to_one_step(list);
    const part *parts = part_list_items(list);
    size_t count = part_list_count(list);
    if (remains.summary) {
        if (!replace_with_remains(w, parts, count, remains, err)) return false;
    } else {
        for (size_t i = 0; i < count; i++) {
            if (!drop(w, &parts[i], err)) return false;
        }
    }
    log_removal(w, &parts[count - 1], cause);
    return true;
}

/* ---- Expiry ---- */

void sqlite_retention_note_part(sqlite_writer *w, const part *stored) {
    const partition_key *of = &stored->partition;
    int64_t expiry_ns = retention_expiry_ns(rule_for(w, of->project, of->signal), tier_of(of->content), stored->max_ns);
    w->retention->next_expiry_ns = MIN(w->retention->next_expiry_ns, expiry_ns);
}

/* Cuts a list of the oldest parts down to the first ones that have expired and leave the same remains, and returns
 * those remains. */
static retention_remains narrow_to_expired(const sqlite_writer *w, const part_totals *of, part_list *list,
                                           int64_t now_ns) {
    retention_rule rule = rule_for(w, of->project, of->signal);
    retention_tier tier = tier_of(of->content);
    const part *parts = part_list_items(list);
    retention_remains first = {0};
    size_t count = 0;
    for (; count < part_list_count(list); count++) {
        int64_t max_ns = parts[count].max_ns;
        if (retention_expiry_ns(rule, tier, max_ns) > now_ns) break;
        retention_remains remains = affordable_remains(w, retention_remains_of_expiry(rule, tier, max_ns, now_ns));
        if (count == 0) first = remains;
        if (remains.summary != first.summary) break;
    }
    list->parts.len = count * sizeof *parts;
    return first;
}

static bool expire(sqlite_writer *w, const part_totals *of, int64_t now_ns, error *err) {
    part_list list = {0};
    bool ok = list_oldest(w, of, STEP_PARTS, &list, err);
    if (ok) {
        retention_remains remains = narrow_to_expired(w, of, &list, now_ns);
        if (part_list_count(&list) > 0) ok = remove_parts(w, &list, remains, "retention", err);
    }
    part_list_free(&list);
    return ok;
}

static bool remove_obsolete_gaps(sqlite_writer *w, const part_totals *of, int64_t now_ns, error *err) {
    retention_rule rule = rule_for(w, of->project, of->signal);
    if (rule.is_deleted) {
        sqlite_purge_cancel(w); /* The purge removes the gaps, and starts again when all of these parts have gone. */
        return true;
    }
    /* A gap that is of no known project and signal lasts as long as any signal's would. */
    int64_t shared_horizon_ns = now_ns;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        int64_t horizon_ns = retention_damage_horizon_ns(rule_for(w, GAP_ANY, signal), now_ns);
        shared_horizon_ns = MIN(shared_horizon_ns, horizon_ns);
    }
    if (!db_run(DB_QUERY(w->db, "DELETE FROM gaps WHERE project = ? AND to_ns <= ?", GAP_ANY, shared_horizon_ns), err))
        return false;
    return db_run(DB_QUERY(w->db, "DELETE FROM gaps WHERE project = ? AND signal = ? AND cause = ? AND to_ns <= ?",
                           of->project, of->signal, GAP_DAMAGE, retention_damage_horizon_ns(rule, now_ns)),
                  err);
}

bool sqlite_retention_expire_step(sqlite_writer *w, error *err) {
    int64_t now_ns = retention_now_ns(w->config);
    int64_t next_ns = NEVER_NS;
    for (size_t i = 0; i < sqlite_inventory_count(&w->inventory); i++) {
        part_totals of = sqlite_inventory_at(&w->inventory, i);
        int64_t max_ns;
        if (!find_oldest_ns(w, &of, &max_ns, err)) return false;
        int64_t expiry_ns = retention_expiry_ns(rule_for(w, of.project, of.signal), tier_of(of.content), max_ns);
        if (expiry_ns <= now_ns) return expire(w, &of, now_ns, err) && remove_obsolete_gaps(w, &of, now_ns, err);
        next_ns = MIN(next_ns, expiry_ns);
    }
    w->retention->next_expiry_ns = next_ns;
    return sqlite_purge_plan(w, err);
}

/* ---- Eviction ---- */

bool sqlite_retention_is_over_limit(const sqlite_writer *w) {
    if (sqlite_inventory_count(&w->inventory) == 0) return false;
    size_t allowance = sqlite_disk_space_allowance(w);
    return w->inventory.file_bytes - w->inventory.free_bytes > allowance - allowance / SLACK_DIVISOR;
}

/* Appends the oldest part of the tier, whatever its project and signal. */
static bool list_oldest_of_tier(sqlite_writer *w, retention_tier tier, part_list *out, error *err) {
    part_totals oldest = {0};
    int64_t oldest_ns = NEVER_NS;
    for (size_t i = 0; i < sqlite_inventory_count(&w->inventory); i++) {
        part_totals of = sqlite_inventory_at(&w->inventory, i);
        if (tier_of(of.content) != tier) continue;
        int64_t max_ns;
        if (!find_oldest_ns(w, &of, &max_ns, err)) return false;
        if (max_ns > oldest_ns) continue;
        oldest = of;
        oldest_ns = max_ns;
    }
    if (oldest.parts > 0 && !list_oldest(w, &oldest, 1, out, err)) return false;
    if (part_list_count(out) == 0)
        return error_fail(err, ERR_CORRUPT, "the table `totals` counts bytes that are not there");
    return true;
}

bool sqlite_retention_evict_step(sqlite_writer *w, error *err) {
    retention_tier tier = retention_tier_to_evict(w->config, usage_of(&w->inventory));
    retention_remains remains = affordable_remains(w, retention_remains_of_eviction(tier));
    part_list list = {0};
    bool ok = list_oldest_of_tier(w, tier, &list, err) && remove_parts(w, &list, remains, "--disk-limit", err);
    part_list_free(&list);
    return ok;
}

/* ---- The forecast ---- */

/* A part that began before the window counts by its share within it. */
static bool forecast_totals(sqlite_writer *w, const part_totals *of, int64_t now_ns, engine_stats *out, error *err) {
    db_query q = DB_QUERY(w->db,
                          "SELECT min(max(min_ns, ?4)), CAST(total(bytes * (min(max_ns, ?5) - max(min_ns, ?4) + 1.0)"
                          " / (max_ns - min_ns + 1)) AS INTEGER) FROM parts"
                          " WHERE project = ?1 AND signal = ?2 AND holds = ?3 AND max_ns >= ?4 AND min_ns <= ?5",
                          of->project, of->signal, of->content, now_ns - RETENTION_FORECAST_WINDOW_NS, now_ns);
    if (db_next(&q) && db_int(&q, 1)) {
        int64_t first_ns = db_int(&q, 0), recent_bytes = db_int(&q, 1);
        retention_growth growth = {0};
        retention_growth_add(&growth, (double)recent_bytes, rule_for(w, of->project, of->signal));
        retention_forecast_add(out, growth, now_ns - first_ns);
    }
    return db_end(&q, true, err);
}

bool sqlite_retention_forecast(sqlite_writer *w, engine_stats *out, error *err) {
    retention_forecast_begin(out, usage_of(&w->inventory));
    for (size_t i = 0; i < sqlite_inventory_count(&w->inventory); i++) {
        part_totals of = sqlite_inventory_at(&w->inventory, i);
        if (of.content == PART_ROWS && !forecast_totals(w, &of, clock_wall_ns(), out, err)) return false;
    }
    return true;
}
