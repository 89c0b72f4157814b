#include "store/sqlite/write/retention.h"

#include <math.h>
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

/* The most that one step takes: of parts, and of full ones if their rows are read. */
#define STEP_PARTS 64
#define STEP_FULL_PARTS 2
/* Eviction frees this share of the allowance beyond the need, so that new parts find room without the file growing. */
#define SLACK_SHARES 64

/* While upkeep keeps failing, ever less is saved from a part that has to go, since that takes room too. */
#define FAILURES_WITHOUT_KEEPING 3
#define FAILURES_WITHOUT_SUMMARY 6

/* A log line for each part would drown all others. */
#define NOTE_EVERY_NS (10 * MINUTE_NS)

struct sqlite_retention {
    buffer projects;
    bool has_projects;
    int64_t next_expiry_ns;
    int64_t removal_noted_ns[SIGNAL_COUNT]; /* The steady time of the last line in the log about each signal, or 0. */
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

/* Returns when a part that ends at `max_ns` is to go. */
static int64_t expiry_of(const sqlite_writer *w, const part_totals *of, int64_t max_ns) {
    if (retention_is_deleted(&w->retention->projects, of->project)) return 0;
    return retention_time_after(max_ns, (of->content == PART_SUMMARY ? retention_of_summaries : retention_of_rows)(
                                            w->config, &w->retention->projects, of->project, of->signal));
}

void sqlite_retention_note_part(sqlite_writer *w, const part *stored) {
    const partition_key *partition = &stored->partition;
    part_totals of = {.project = partition->project, .signal = partition->signal, .content = partition->content};
    int64_t expiry_ns = expiry_of(w, &of, stored->max_ns);
    w->retention->next_expiry_ns = MIN(w->retention->next_expiry_ns, expiry_ns);
}

bool sqlite_retention_is_over_limit(const sqlite_writer *w) {
    size_t allowance = sqlite_disk_space_allowance(w);
    return sqlite_inventory_count(&w->inventory) &&
           w->inventory.file_bytes - w->inventory.free_bytes > allowance - allowance / SLACK_SHARES;
}

/* Appends at most `limit` of them, the oldest first. */
static bool list_oldest(sqlite_writer *w, const part_totals *of, int64_t limit, part_list *out, error *err) {
    return part_list_read(out,
                          DB_QUERY(w->db,
                                   PARTS_SELECT "INDEXED BY parts_by_age WHERE project = ? AND signal = ? AND holds = ?"
                                                " ORDER BY max_ns LIMIT ?",
                                   of->project, of->signal, of->content, limit),
                          err);
}

static bool find_oldest_ns(sqlite_writer *w, const part_totals *of, int64_t *max_ns, error *err) {
    db_query q = DB_QUERY(
        w->db, "SELECT max_ns FROM parts WHERE project = ? AND signal = ? AND holds = ? ORDER BY max_ns LIMIT 1",
        of->project, of->signal, of->content);
    bool found = db_next(&q);
    *max_ns = found ? db_int(&q, 0) : NEVER_NS;
    return db_end(&q, true, err) &&
           (found || error_fail(err, ERR_CORRUPT, "the table `totals` counts parts that are not there"));
}

static void note_removal(sqlite_writer *w, const part *last, const char *flag) {
    static const char *const kinds[PART_CONTENT_COUNT] = {"", "kept ", "summaries of "};
    int64_t *noted_ns = &w->retention->removal_noted_ns[last->partition.signal], now_ns = clock_steady_ns();
    bool quiet = *noted_ns && now_ns < *noted_ns + NOTE_EVERY_NS;
    if (!quiet) *noted_ns = now_ns;
    char until[UNITS_TEXT_MAX];
    logger_write(quiet ? LOGGER_DEBUG : LOGGER_INFO, "removed %s%s from before %s, for %s",
                 kinds[last->partition.content], signal_name((signal_kind)last->partition.signal),
                 units_format_time(until, last->max_ns + 1), flag);
}

/* Removes a part, and saves nothing of it. */
static bool drop(sqlite_writer *w, const part *p, error *err) {
    if (p->exceptions_max_ns) sqlite_compaction_ensure_seal(w);
    return (p->partition.content == PART_SUMMARY || gaps_add(w->db, p, GAP_ROWS_REMOVED, err)) &&
           (p->partition.content == PART_KEPT_ROWS || gaps_add(w->db, p, GAP_SUMMARIES_REMOVED, err)) &&
           parts_remove(w->db, p, err);
}

/* Begins a summary with the latest of its partition, if that has room. */
static bool begin_summary(sqlite_writer *w, partition_key of, error *err) {
    of.content = PART_SUMMARY;
    part_writer_begin(w->part_writer, &of);
    db_query q = parts_query_partition(w->db, PARTS_OF_PARTITION "ORDER BY id DESC LIMIT 1", &of);
    part latest;
    bool has_room = parts_next(&q, &latest) && (size_t)latest.weight < PART_WEIGHT_MAX / 4, joined;
    if (!db_end(&q, true, err)) return false;
    if (!has_room) return true;
    latest.partition = of;
    if (part_writer_merge_summary(w->part_writer, &latest, &joined, err))
        return !joined || parts_remove(w->db, &latest, err);
    write_queue_report_damage(w->queue, latest.id, err);
    return false;
}

static int by_arrival(const void *a, const void *b) {
    return COMPARE(((const part *)a)->first_seq, ((const part *)b)->first_seq);
}

/* Replaces the first of the parts, and some more of its partition, with their summary. Leaves just those in the list.
 */
static bool thin(sqlite_writer *w, buffer *list, bool keeps, error *err) {
    part *parts = BUFFER_ITEMS(list, part);
    partition_key of = parts->partition;
    int64_t rows = 0, weight = 0;
    size_t count = 0;
    for (size_t i = 0; i < BUFFER_COUNT(list, part); i++) {
        if (parts[i].partition.day != of.day || !slice_equal(parts[i].partition.name, of.name)) continue;
        rows += parts[i].rows;
        weight += parts[i].weight;
        if (count &&
            (rows > STEP_FULL_PARTS * part_rows_max(of.signal) || (size_t)weight > STEP_FULL_PARTS * PART_WEIGHT_MAX))
            break;
        parts[count++] = parts[i];
    }
    list->len = count * sizeof *parts;
    buffer_sort(list, sizeof *parts, by_arrival);

    bool ok = true;
    for (size_t i = 0; ok && keeps && i < count; i++) ok = sqlite_kept_rows_copy(w, &parts[i], err);
    ok = ok && begin_summary(w, of, err);
    for (size_t i = 0; ok && i < count; i++) {
        if (parts[i].exceptions_max_ns) sqlite_compaction_ensure_seal(w);
        ok = sqlite_transaction_copy_rows(w, &parts[i], NULL, NULL, err) &&
             gaps_add(w->db, &parts[i], GAP_ROWS_REMOVED, err) && parts_remove(w->db, &parts[i], err);
    }
    return ok && sqlite_transaction_end_part(w, err);
}

static bool room_is_short(const sqlite_writer *w) {
    return sqlite_retention_is_over_limit(w) || sqlite_stats_appends_are_failing(w);
}
static unsigned failures_for_room(const sqlite_writer *w) {
    return room_is_short(w) ? sqlite_maintenance_failures(w) : 0;
}

static bool expire(sqlite_writer *w, const part_totals *of, int64_t now_ns, error *err) {
    part_totals summaries = {of->project, of->signal, PART_SUMMARY};
    part_list list = {0};
    bool ok = list_oldest(w, of, STEP_PARTS, &list, err);
    const part *parts = part_list_items(&list);
    size_t expired = 0, unwanted = 0; /* The latter leave no summary. */
    while (expired < part_list_count(&list) && expiry_of(w, of, parts[expired].max_ns) <= now_ns) expired++;
    bool summarises = of->content == PART_ROWS && failures_for_room(w) < FAILURES_WITHOUT_SUMMARY;
    while (unwanted < expired && (!summarises || expiry_of(w, &summaries, parts[unwanted].max_ns) <= now_ns))
        unwanted++;
    list.parts.len = (unwanted ? unwanted : expired) * sizeof *parts;
    for (size_t i = 0; ok && i < unwanted; i++) ok = drop(w, &parts[i], err);
    if (ok && expired && !unwanted) ok = thin(w, &list.parts, false, err);
    if (ok && expired) note_removal(w, &parts[part_list_count(&list) - 1], "retention");
    part_list_free(&list);
    return ok;
}

/* A loss no longer matters once what was lost would have expired anyway. */
static bool forget_gaps(sqlite_writer *w, const part_totals *of, int64_t now_ns, error *err) {
    if (retention_is_deleted(&w->retention->projects, of->project)) {
        sqlite_purge_cancel(w); /* It starts again when all of these parts have gone. */
        return true;
    }
    int64_t longest_ns = 0;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++)
        longest_ns = MAX(longest_ns, retention_of_summaries(w->config, &w->retention->projects, GAP_ANY, signal));
    if (!db_run(DB_QUERY(w->db, "DELETE FROM gaps WHERE project = ? AND to_ns <= ?", GAP_ANY, now_ns - longest_ns),
                err))
        return false;
    return db_run(
        DB_QUERY(w->db, "DELETE FROM gaps WHERE project = ? AND signal = ? AND cause = ? AND to_ns <= ?", of->project,
                 of->signal, GAP_DAMAGE,
                 now_ns - retention_of_summaries(w->config, &w->retention->projects, of->project, of->signal)),
        err);
}

bool sqlite_retention_expire_step(sqlite_writer *w, error *err) {
    int64_t now_ns = retention_now_ns(w->config), next_ns = NEVER_NS;
    for (size_t i = 0; i < sqlite_inventory_count(&w->inventory); i++) {
        part_totals of = sqlite_inventory_at(&w->inventory, i);
        int64_t max_ns;
        if (!find_oldest_ns(w, &of, &max_ns, err)) return false;
        next_ns = MIN(next_ns, expiry_of(w, &of, max_ns));
        if (next_ns <= now_ns) return expire(w, &of, now_ns, err) && forget_gaps(w, &of, now_ns, err);
    }
    w->retention->next_expiry_ns = next_ns;
    return sqlite_purge_plan(w, err);
}

static part_content next_to_go(const sqlite_writer *w) {
    const size_t *held = w->inventory.content_bytes;
    size_t percent = w->config->disk_limit_bytes / 100;
    if (held[PART_KEPT_ROWS] > KEPT_PERCENT * percent) return PART_KEPT_ROWS;
    if (held[PART_SUMMARY] > SUMMARY_PERCENT * percent) return PART_SUMMARY;
    return held[PART_ROWS] ? PART_ROWS : held[PART_KEPT_ROWS] ? PART_KEPT_ROWS : PART_SUMMARY;
}

bool sqlite_retention_evict_step(sqlite_writer *w, error *err) {
    part_totals oldest = {.content = next_to_go(w)};
    int64_t oldest_ns = NEVER_NS, max_ns;
    for (size_t i = 0; i < sqlite_inventory_count(&w->inventory); i++) {
        part_totals of = sqlite_inventory_at(&w->inventory, i);
        if (of.content != oldest.content) continue;
        if (!find_oldest_ns(w, &of, &max_ns, err)) return false;
        if (max_ns <= oldest_ns) oldest = of, oldest_ns = max_ns;
    }
    part_list list = {0};
    unsigned failures = failures_for_room(w);
    bool ok = list_oldest(w, &oldest, 1, &list, err) &&
              (list.parts.len || error_fail(err, ERR_CORRUPT, "the table `totals` counts bytes that are not there"));
    const part *p = part_list_items(&list);
    ok = ok && (oldest.content == PART_ROWS && failures < FAILURES_WITHOUT_SUMMARY
                    ? thin(w, &list.parts, failures < FAILURES_WITHOUT_KEEPING, err)
                    : drop(w, p, err));
    if (ok) note_removal(w, p, "--disk-limit");
    part_list_free(&list);
    return ok;
}

/* A part that began before the last day counts by its share within it. */
static bool forecast_totals(sqlite_writer *w, const part_totals *of, int64_t now_ns, engine_stats *out, error *err) {
    db_query q = DB_QUERY(w->db,
                          "SELECT min(max(min_ns, ?4)), CAST(total(bytes * (min(max_ns, ?5) - max(min_ns, ?4) + 1.0)"
                          " / (max_ns - min_ns + 1)) AS INTEGER) FROM parts"
                          " WHERE project = ?1 AND signal = ?2 AND holds = ?3 AND max_ns >= ?4 AND min_ns <= ?5",
                          of->project, of->signal, of->content, now_ns - DAY_NS, now_ns);
    if (db_next(&q) && db_int(&q, 1) && now_ns - db_int(&q, 0) >= FORECAST_MIN_NS) {
        double bytes_per_ns = (double)db_int(&q, 1) / (double)(now_ns - db_int(&q, 0));
        int64_t retention_ns = retention_of_rows(w->config, &w->retention->projects, of->project, of->signal);
        out->bytes_per_day += bytes_per_ns * (double)DAY_NS;
        out->settled_bytes += retention_ns == NEVER_NS ? INFINITY : bytes_per_ns * (double)retention_ns;
    }
    return db_end(&q, true, err);
}

bool sqlite_retention_forecast(sqlite_writer *w, engine_stats *out, error *err) {
    out->settled_bytes =
        (double)(w->inventory.content_bytes[PART_KEPT_ROWS] + w->inventory.content_bytes[PART_SUMMARY]);
    for (size_t i = 0; i < sqlite_inventory_count(&w->inventory); i++) {
        part_totals of = sqlite_inventory_at(&w->inventory, i);
        if (of.content == PART_ROWS && !forecast_totals(w, &of, clock_wall_ns(), out, err)) return false;
    }
    return true;
}
