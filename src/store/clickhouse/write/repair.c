#include "store/clickhouse/write/repair.h"

static void put_own_rows(ch_statement *s, const ch_insert *insert) {
    ch_sql(s, "batch = %" PRIu64 " AND time_ns BETWEEN %" PRId64 " AND %" PRId64, insert->batch,
           insert->extent.min_time_ns, insert->extent.max_time_ns);
}

/* Appends FROM and WHERE for what a table has of the insert. `all` is the link's, or empty for one node's table. */
static void put_stored(ch_statement *s, ch_table from, const char *all, const ch_insert *insert) {
    const ch_table_definition *t = &ch_tables[from];
    ch_sql(s, " FROM %s%s WHERE ", t->name, all);
    if (ch_tables[from].holds_rows) {
        put_own_rows(s, insert);
        return;
    }
    ch_sql(s, "%s BETWEEN %" PRId64 " AND %" PRId64 " AND ", t->day, insert->extent.min_time_ns / DAY_NS,
           insert->extent.max_time_ns / DAY_NS);
    if (from == CH_TABLE_EXCEPTIONS) {
        ch_sql(s, "batch = %" PRIu64, insert->batch);
    } else {
        ch_sql(s, "width_s = 0 AND %s = %" PRIu64 " AND last_batch >= %" PRIu64, t->shard_key,
               insert->batch >> CH_BATCH_COUNTER_BITS, insert->batch);
    }
}

/* ---- Replicas ---- */

static bool take_table_name(void *context, pb_reader *row, error *err) {
    (void)err;
    bool *replicated = context;
    slice name = pb_read_bytes(row);
    for (ch_table table = 0; table < CH_TABLE_COUNT; table++)
        replicated[table] |= slice_equal(name, slice_of(ch_tables[table].name));
    return true;
}

/* Syncs the node of `call`. If that is down, it succeeds and clears `*is_up`. */
static bool sync_replica(ch_link *link, ch_call call, bool *is_up, error *err) {
    *is_up = true;
    if (!link->cluster[0]) return true;
    bool replicated[CH_TABLE_COUNT] = {0};
    ch_call listing = call;
    listing.take = take_table_name;
    listing.context = replicated;
    ch_statement s = {0};
    ch_sql(&s, CH_SELECT "name FROM system.tables WHERE database = '%s' AND startsWith(engine, 'Replicated')",
           link->database);
    if (!ch_run(link, &s, &listing, err)) {
        *is_up = listing.reached;
        return !listing.reached;
    }
    for (ch_table table = 0; table < CH_TABLE_COUNT; table++) {
        if (!replicated[table]) continue;
        s = (ch_statement){0};
        ch_sql(&s, "SYSTEM SYNC REPLICA %s LIGHTWEIGHT", ch_tables[table].name);
        buffer_text(&s.settings, "&receive_timeout=1");
        if (!ch_run(link, &s, &call, err)) return error_wrap(err, "wait for a replica of %s", ch_tables[table].name);
    }
    return true;
}

bool ch_sync_replicas(ch_link *link, ch_call base, error *err) {
    for (base.node = 1; base.node <= link->node_count; base.node++) {
        if (!sync_replica(link, base, &(bool){false}, err)) return false;
    }
    return true;
}

/* ---- Progress ---- */

typedef struct {
    uint64_t partitions; /* How many, counted by shard, have anything of the insert. */
    uint64_t rows;
    uint64_t lacking; /* How many partitions have rows without their cells or their exceptions. */
} stored_counts;

static bool take_counts(void *context, pb_reader *row, error *err) {
    (void)err;
    ch_copy(row, context, sizeof(stored_counts));
    return true;
}

/* Appends a SELECT with a row for each part that the insert has made in a table. Its column `of` names the table. */
static void put_parts(ch_statement *s, const ch_link *link, ch_table from, const ch_insert *insert) {
    bool reports = ch_tables[from].holds_rows && ch_has_exceptions(insert->signal);
    ch_sql(s, "SELECT %s AS shard, project, toInt64(%s) AS part_day, %d AS of, count() AS n, %s AS reports",
           link->cluster[0] ? "_shard_num" : "toUInt32(1)", ch_tables[from].day, from,
           reports ? "sum(length(exceptions))" : "toUInt64(0)");
    put_stored(s, from, link->all, insert);
    ch_sql(s, " GROUP BY shard, project, part_day");
}

bool ch_find_progress(ch_link *link, ch_call base, const ch_insert *insert, ch_progress *out, error *err) {
    ch_table rows = ch_rows_table(insert->signal), summary = ch_summary_table(insert->signal);
    ch_statement s = {0};
    ch_sql(&s,
           CH_SELECT "count(), sum(stored), countIf(lacks) FROM (SELECT sumIf(n, of = %d) AS stored, "
                     "(stored > 0 AND countIf(of = %d) = 0) OR sum(reports) > sumIf(n, of = %d) AS lacks FROM (",
           rows, summary, CH_TABLE_EXCEPTIONS);
    put_parts(&s, link, rows, insert);
    ch_sql(&s, " UNION ALL ");
    put_parts(&s, link, summary, insert);
    ch_sql(&s, " UNION ALL ");
    put_parts(&s, link, CH_TABLE_EXCEPTIONS, insert);
    ch_sql(&s, ") GROUP BY shard, project, part_day)");

    stored_counts found = {0};
    if (!ch_query(link, base, &s, take_counts, &found, err)) return false;
    bool has_rows = found.rows >= insert->extent.rows;
    *out = (ch_progress){
        .has_nothing = found.partitions == 0, .has_rows = has_rows, .is_whole = has_rows && !found.lacking};
    return true;
}

/* ---- Repair ---- */

/* A repair gets a deduplication token of its own, since ClickHouse may be dropping all that has the insert's. */
static void put_new_token(ch_statement *s, const ch_insert *insert) {
    buffer_printf(&s->settings, CH_INSERT_SETTINGS "&insert_deduplication_token=repair-%" PRIu64 "-%" PRId64,
                  insert->batch, clock_wall_ns());
}

/* Rows of one partition that have one shard key are in one part, so either all of them are stored or none is. */
void ch_put_missing_rows(ch_statement *s, const ch_link *link, const ch_insert *insert) {
    const ch_table_definition *t = &ch_tables[ch_rows_table(insert->signal)];
    ch_sql(s, " WHERE (project, %s, %s) NOT IN (SELECT project, %s, %s", t->day, t->shard_key, t->day, t->shard_key);
    put_stored(s, ch_rows_table(insert->signal), link->all, insert);
    ch_sql(s, ")");
    put_new_token(s, insert);
    buffer_text(&s->settings, "&log_comment=" CH_ROWS_ONLY);
}

/* One statement looks and inserts, and a node runs one query with an id at a time. So nothing is added twice. */
static bool complete_view(ch_link *link, ch_call call, ch_table target, const ch_insert *insert, error *err) {
    const ch_table_definition *t = &ch_tables[target];
    ch_statement missing = {0}, s = {0};
    put_own_rows(&missing, insert);
    ch_sql(&missing, " AND (project, %s) NOT IN (SELECT project, %s", ch_tables[ch_rows_table(insert->signal)].day,
           t->day);
    put_stored(&missing, target, "", insert);
    ch_sql(&missing, ")");
    const char *condition = buffer_c_string(&missing.text);
    if (!condition) {
        ch_statement_free(&missing);
        return error_no_memory(err);
    }

    ch_sql(&s, "INSERT INTO %s (", t->name);
    ch_put_columns(&s, t->other_columns, false);
    ch_sql(&s, ") SELECT ");
    ch_put_columns(&s, t->other_columns, false);
    ch_sql(&s, " FROM (");
    ch_put_view(&s, target, insert->signal, condition);
    ch_sql(&s, ")");
    put_new_token(&s, insert);
    buffer_printf(&s.settings, "&query_id=pintail-repair:%s:%" PRIu64, link->database, insert->batch);
    ch_statement_free(&missing);
    return ch_run(link, &s, &call, err);
}

/* A replica first fetches what the one before it has added, and so finds nothing lacking. A node that is down may have
 * no replica to stand in for it, so the result is looked up. */
bool ch_complete_views(ch_link *link, ch_call base, const ch_insert *insert, error *err) {
    for (base.node = 1; base.node <= link->node_count; base.node++) {
        bool is_up;
        if (!sync_replica(link, base, &is_up, err)) return false;
        if (!is_up) continue;
        if (!complete_view(link, base, ch_summary_table(insert->signal), insert, err)) return false;
        if (ch_has_exceptions(insert->signal) && !complete_view(link, base, CH_TABLE_EXCEPTIONS, insert, err))
            return false;
    }
    base.node = 0;
    ch_progress progress;
    if (!ch_sync_replicas(link, base, err) || !ch_find_progress(link, base, insert, &progress, err)) return false;
    if (!progress.is_whole) return error_fail(err, ERR_BUSY, "a shard still lacks a part of an insert");
    return true;
}
