/* Data leaves in whole parts. Rows leave first, and a summary of them by the hour stays. When it is the disk limit that
 * takes them, and not their age, the rows worth keeping stay too. docs/storage.md */
#include <math.h>

#include "base/logger.h"
#include "base/units.h"
#include "store/sqlite/write/writer_internal.h"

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

int64_t depot_expiry_ns(const sqlite_store *d, const part_totals *of, int64_t max_ns) {
    if (retention_is_deleted(&d->projects, of->project)) return 0;
    return retention_time_after(max_ns, (of->content == PART_SUMMARY ? retention_of_summaries : retention_of_rows)(
                                            &d->config, &d->projects, of->project, of->signal));
}

bool depot_is_over_limit(const sqlite_store *d) {
    size_t allowance = depot_allowance(d);
    return depot_holding_count(d) && d->stock.file_bytes - d->stock.free_bytes > allowance - allowance / SLACK_SHARES;
}

/* Appends at most `limit` of them, the oldest first. */
static bool list_oldest(sqlite_store *d, const part_totals *of, int64_t limit, arena *names, buffer *out, error *err) {
    return parts_list(DB_QUERY(d->db,
                               PARTS_SELECT "INDEXED BY parts_by_age WHERE project = ? AND signal = ? AND holds = ?"
                                            " ORDER BY max_ns LIMIT ?",
                               of->project, of->signal, of->content, limit),
                      names, out, err);
}

static bool find_oldest_ns(sqlite_store *d, const part_totals *of, int64_t *max_ns, error *err) {
    db_query q = DB_QUERY(
        d->db, "SELECT max_ns FROM parts WHERE project = ? AND signal = ? AND holds = ? ORDER BY max_ns LIMIT 1",
        of->project, of->signal, of->content);
    bool found = db_next(&q);
    *max_ns = found ? db_int(&q, 0) : NEVER_NS;
    return db_end(&q, true, err) &&
           (found || error_fail(err, ERR_CORRUPT, "the table `totals` counts parts that are not there"));
}

static void note_removal(sqlite_store *d, const part *last, const char *flag) {
    static const char *const kinds[PART_CONTENT_COUNT] = {"", "kept ", "summaries of "};
    int64_t *noted_ns = &d->removal_noted_ns[last->partition.signal], now_ns = clock_steady_ns();
    bool quiet = *noted_ns && now_ns < *noted_ns + NOTE_EVERY_NS;
    if (!quiet) *noted_ns = now_ns;
    char until[UNITS_TEXT_MAX];
    logger_write(quiet ? LOGGER_DEBUG : LOGGER_INFO, "removed %s%s from before %s, for %s",
                 kinds[last->partition.content], signal_name((signal_kind)last->partition.signal),
                 units_format_time(until, last->max_ns + 1), flag);
}

/* Removes a part, and saves nothing of it. */
static bool drop(sqlite_store *d, const part *p, error *err) {
    if (p->exceptions_max_ns) depot_note_messages_gone(d);
    return (p->partition.content == PART_SUMMARY || gaps_add(d->db, p, GAP_ROWS_REMOVED, err)) &&
           (p->partition.content == PART_KEPT_ROWS || gaps_add(d->db, p, GAP_SUMMARIES_REMOVED, err)) &&
           parts_remove(d->db, p, err);
}

/* Begins a summary with the latest of its lane, if that has room. */
static bool begin_summary(sqlite_store *d, partition_key of, error *err) {
    of.content = PART_SUMMARY;
    part_writer_begin(d->writer, &of);
    db_query q = parts_query_partition(d->db, PARTS_OF_PARTITION "ORDER BY id DESC LIMIT ?6", &of, 1);
    part latest;
    bool has_room = parts_next(&q, &latest) && (size_t)latest.weight < PART_WEIGHT_MAX / 4, joined;
    if (!db_end(&q, true, err)) return false;
    if (!has_room) return true;
    latest.partition = of;
    if (part_writer_merge_summary(d->writer, &latest, &joined, err))
        return !joined || parts_remove(d->db, &latest, err);
    depot_suspect(d, latest.id, err);
    return false;
}

static int by_arrival(const void *a, const void *b) {
    return COMPARE(((const part *)a)->first_seq, ((const part *)b)->first_seq);
}

/* Replaces the first of the parts, and some more of its lane, with their summary. Leaves just those in the list. */
static bool thin(sqlite_store *d, buffer *list, bool keeps, error *err) {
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
    for (size_t i = 0; ok && keeps && i < count; i++) ok = depot_keep_rows(d, &parts[i], err);
    ok = ok && begin_summary(d, of, err);
    for (size_t i = 0; ok && i < count; i++) {
        if (parts[i].exceptions_max_ns) depot_note_messages_gone(d);
        ok = depot_copy(d, &parts[i], NULL, NULL, err) && gaps_add(d->db, &parts[i], GAP_ROWS_REMOVED, err) &&
             parts_remove(d->db, &parts[i], err);
    }
    return ok && depot_end_part(d, err);
}

static bool room_is_short(const sqlite_store *d) { return depot_is_over_limit(d) || d->append_failed_ns; }
static unsigned failures_for_room(const sqlite_store *d) { return room_is_short(d) ? d->failures : 0; }

static bool expire(sqlite_store *d, const part_totals *of, int64_t now_ns, error *err) {
    part_totals summaries = {of->project, of->signal, PART_SUMMARY};
    arena names = {0};
    buffer list = {0};
    bool ok = list_oldest(d, of, STEP_PARTS, &names, &list, err);
    const part *parts = BUFFER_ITEMS(&list, part);
    size_t expired = 0, unwanted = 0; /* The latter leave no summary. */
    while (expired < BUFFER_COUNT(&list, part) && depot_expiry_ns(d, of, parts[expired].max_ns) <= now_ns) expired++;
    bool summarises = of->content == PART_ROWS && failures_for_room(d) < FAILURES_WITHOUT_SUMMARY;
    while (unwanted < expired && (!summarises || depot_expiry_ns(d, &summaries, parts[unwanted].max_ns) <= now_ns))
        unwanted++;
    list.len = (unwanted ? unwanted : expired) * sizeof *parts;
    for (size_t i = 0; ok && i < unwanted; i++) ok = drop(d, &parts[i], err);
    if (ok && expired && !unwanted) ok = thin(d, &list, false, err);
    if (ok && expired) note_removal(d, &parts[BUFFER_COUNT(&list, part) - 1], "retention");
    buffer_free(&list);
    arena_free(&names);
    return ok;
}

/* A loss no longer matters once what was lost would have expired anyway. */
static bool forget_gaps(sqlite_store *d, const part_totals *of, int64_t now_ns, error *err) {
    if (retention_is_deleted(&d->projects, of->project)) {
        d->purge_page = 0; /* It starts again when all of these parts have gone. */
        return true;
    }
    int64_t longest_ns = 0;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++)
        longest_ns = MAX(longest_ns, retention_of_summaries(&d->config, &d->projects, GAP_ANY, signal));
    if (!db_run(DB_QUERY(d->db, "DELETE FROM gaps WHERE project = ? AND to_ns <= ?", GAP_ANY, now_ns - longest_ns),
                err))
        return false;
    return db_run(DB_QUERY(d->db, "DELETE FROM gaps WHERE project = ? AND signal = ? AND cause = ? AND to_ns <= ?",
                           of->project, of->signal, GAP_DAMAGE,
                           now_ns - retention_of_summaries(&d->config, &d->projects, of->project, of->signal)),
                  err);
}

bool depot_expire_step(sqlite_store *d, error *err) {
    int64_t now_ns = retention_now_ns(&d->config), next_ns = NEVER_NS;
    for (size_t i = 0; i < depot_holding_count(d); i++) {
        part_totals of = depot_holding(d, i);
        int64_t max_ns;
        if (!find_oldest_ns(d, &of, &max_ns, err)) return false;
        next_ns = MIN(next_ns, depot_expiry_ns(d, &of, max_ns));
        if (next_ns <= now_ns) return expire(d, &of, now_ns, err) && forget_gaps(d, &of, now_ns, err);
    }
    d->expiry_ns = next_ns;
    return depot_plan_purge(d, err);
}

static part_content next_to_go(const sqlite_store *d) {
    const size_t *held = d->stock.content_bytes;
    size_t percent = d->config.disk_limit_bytes / 100;
    if (held[PART_KEPT_ROWS] > KEPT_PERCENT * percent) return PART_KEPT_ROWS;
    if (held[PART_SUMMARY] > SUMMARY_PERCENT * percent) return PART_SUMMARY;
    return held[PART_ROWS] ? PART_ROWS : held[PART_KEPT_ROWS] ? PART_KEPT_ROWS : PART_SUMMARY;
}

bool depot_evict_step(sqlite_store *d, error *err) {
    part_totals oldest = {.content = next_to_go(d)};
    int64_t oldest_ns = NEVER_NS, max_ns;
    for (size_t i = 0; i < depot_holding_count(d); i++) {
        part_totals of = depot_holding(d, i);
        if (of.content != oldest.content) continue;
        if (!find_oldest_ns(d, &of, &max_ns, err)) return false;
        if (max_ns <= oldest_ns) oldest = of, oldest_ns = max_ns;
    }
    arena names = {0};
    buffer list = {0};
    unsigned failures = failures_for_room(d);
    bool ok = list_oldest(d, &oldest, 1, &names, &list, err) &&
              (list.len || error_fail(err, ERR_CORRUPT, "the table `totals` counts bytes that are not there"));
    const part *p = BUFFER_ITEMS(&list, part);
    ok = ok && (oldest.content == PART_ROWS && failures < FAILURES_WITHOUT_SUMMARY
                    ? thin(d, &list, failures < FAILURES_WITHOUT_KEEPING, err)
                    : drop(d, p, err));
    if (ok) note_removal(d, p, "--disk-limit");
    buffer_free(&list);
    arena_free(&names);
    return ok;
}

/* A part that began before the last day counts by its share within it. */
static bool forecast_holding(sqlite_store *d, const part_totals *of, int64_t now_ns, engine_stats *out, error *err) {
    db_query q = DB_QUERY(d->db,
                          "SELECT min(max(min_ns, ?4)), CAST(total(bytes * (min(max_ns, ?5) - max(min_ns, ?4) + 1.0)"
                          " / (max_ns - min_ns + 1)) AS INTEGER) FROM parts"
                          " WHERE project = ?1 AND signal = ?2 AND holds = ?3 AND max_ns >= ?4 AND min_ns <= ?5",
                          of->project, of->signal, of->content, now_ns - DAY_NS, now_ns);
    if (db_next(&q) && db_int(&q, 1) && now_ns - db_int(&q, 0) >= FORECAST_MIN_NS) {
        double bytes_per_ns = (double)db_int(&q, 1) / (double)(now_ns - db_int(&q, 0));
        int64_t retention_ns = retention_of_rows(&d->config, &d->projects, of->project, of->signal);
        out->bytes_per_day += bytes_per_ns * (double)DAY_NS;
        out->settled_bytes += retention_ns == NEVER_NS ? INFINITY : bytes_per_ns * (double)retention_ns;
    }
    return db_end(&q, true, err);
}

bool depot_forecast(sqlite_store *d, engine_stats *out, error *err) {
    out->settled_bytes = (double)(d->stock.content_bytes[PART_KEPT_ROWS] + d->stock.content_bytes[PART_SUMMARY]);
    for (size_t i = 0; i < depot_holding_count(d); i++) {
        part_totals of = depot_holding(d, i);
        if (of.content == PART_ROWS && !forecast_holding(d, &of, clock_wall_ns(), out, err)) return false;
    }
    return true;
}
