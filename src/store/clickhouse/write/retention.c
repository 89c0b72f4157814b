#include "store/clickhouse/write/retention.h"

#include "store/clickhouse/db/policy.h"
#include "store/clickhouse/db/schema.h"

/* Within a day, rows are dropped before their summaries, and those before the definitions that both need. */
static const ch_table drop_order[] = {
    CH_TABLE_SPANS,         CH_TABLE_LOGS,       CH_TABLE_POINTS,  CH_TABLE_SPAN_SUMMARY, CH_TABLE_LOG_SUMMARY,
    CH_TABLE_POINT_SUMMARY, CH_TABLE_EXCEPTIONS, CH_TABLE_SOURCES, CH_TABLE_SERIES,       CH_TABLE_HISTORY,
};

_Static_assert(COUNT(drop_order) == CH_TABLE_COUNT, "every table expires");

typedef struct {
    ch_link *link;
    ch_call call; /* It is addressed to the node at hand. */
    const buffer *policy;
    int64_t now_ns;
    int64_t until_ns; /* The steady time at which the round must end, or 0 until it has found something to drop. */
    bool unfinished;
} retention_round;

/* The members are the columns that list_partitions selects. */
typedef struct {
    uint64_t table_number; /* An index of `drop_order`. */
    uint64_t project, day;
    uint64_t signal; /* It means something only in a table that serves several signals. */
} partition;

/* Appends an expression for the index in `drop_order` of the table that a column names, or -1. */
static void put_table_number(ch_statement *s, const char *column) {
    ch_sql(s, "toInt64(indexOf([");
    for (size_t i = 0; i < COUNT(drop_order); i++) ch_sql(s, "%s'%s'", i ? ", " : "", ch_tables[drop_order[i]].name);
    ch_sql(s, "], %s)) - 1", column);
}

/* Runs an ALTER TABLE without waiting for other replicas, or for a mutation to finish. */
static bool alter(retention_round *r, ch_statement *s, error *err) {
    buffer_text(&s->settings, "&alter_sync=0&mutations_sync=0");
    return ch_run(r->link, s, &r->call, err);
}

/* Removes the TTLs that earlier releases have set. */
static bool remove_ttls(retention_round *r, error *err) {
    ch_statement s = {0};
    uint64_t with_ttl = 0; /* It has a bit for each table number. */
    ch_sql(&s, "WITH ");
    put_table_number(&s, "name");
    ch_sql(&s,
           " AS number " CH_SELECT "groupBitOr(bitShiftLeft(toUInt64(1), toUInt8(number))) FROM system.tables "
           "WHERE database = '%s' AND number >= 0 AND position(engine_full, ' TTL ') > 0",
           r->link->database);
    if (!ch_query(r->link, r->call, &s, ch_take_number, &with_ttl, err)) return false;
    for (size_t i = 0; i < COUNT(drop_order); i++) {
        if (!(with_ttl >> i & 1)) continue;
        s = (ch_statement){0};
        ch_sql(&s, "ALTER TABLE %s REMOVE TTL", ch_tables[drop_order[i]].name);
        if (!alter(r, &s, err)) return false;
    }
    return true;
}

static bool take_partition(void *context, pb_reader *row, error *err) {
    buffer_append(context, pb_read_raw(row, sizeof(partition)));
    return buffer_ok(context, err);
}

/* Lists the node's partitions in the order in which they are to be dropped: by day, and then by `drop_order`. */
static bool list_partitions(retention_round *r, buffer *out, error *err) {
    ch_statement s = {0};
    ch_sql(&s, "WITH splitByChar('-', partition_id) AS key " CH_SELECT);
    put_table_number(&s, "table");
    ch_sql(&s,
           " AS number, toUInt64OrZero(key[1]) AS project, toUInt64OrZero(key[2]) AS day, "
           "toUInt64OrZero(key[3]) AS signal FROM system.parts WHERE database = '%s' AND active AND rows > 0 "
           "AND number >= 0 GROUP BY number, project, day, signal ORDER BY day, number",
           r->link->database);
    return ch_query(r->link, r->call, &s, take_partition, out, err);
}

static void put_partition(ch_statement *s, const ch_table_definition *t, const partition *p) {
    ch_sql(s, "PARTITION ID '%" PRIu64 "-%" PRIu64, p->project, p->day);
    if (t->signal == SIGNAL_COUNT) ch_sql(s, "-%" PRIu64, p->signal);
    ch_sql(s, "'");
}

/* Deletes all but the cells of an hour from the summary of a day whose rows are about to go. This comes before the rows
 * are dropped, since they are what shows that it is due, and ClickHouse completes a mutation once it has accepted it.
 */
static bool delete_fine_cells(retention_round *r, const partition *rows, signal_kind signal, error *err) {
    const ch_table_definition *summary = &ch_tables[ch_summary_table(signal)];
    ch_statement s = {0};
    ch_sql(&s, "ALTER TABLE %s DELETE IN ", summary->name);
    put_partition(&s, summary, rows);
    ch_sql(&s, " WHERE width_s != 3600");
    return alter(r, &s, err);
}

static bool drop_if_expired(retention_round *r, const partition *p, error *err) {
    const ch_table_definition *t = &ch_tables[drop_order[p->table_number]];
    uint64_t signal = t->signal == SIGNAL_COUNT ? p->signal : t->signal;
    ch_kept_days kept = ch_policy_kept_days(r->policy, r->now_ns, p->project, signal);
    if (p->day >= (t->holds_rows ? kept.rows : kept.summaries)) return true;

    if (!r->until_ns) r->until_ns = clock_steady_ns() + CH_RETENTION_ROUND_NS;
    r->unfinished = clock_steady_ns() > r->until_ns;
    if (r->unfinished) return true;

    bool summary_stays = p->day >= kept.summaries;
    if (summary_stays) {
        assert(t->holds_rows);
        if (!delete_fine_cells(r, p, t->signal, err)) return false;
    }
    ch_statement s = {0};
    ch_sql(&s, "ALTER TABLE %s DROP ", t->name);
    put_partition(&s, t, p);
    buffer_text(&s.settings, "&max_partition_size_to_drop=0");
    return alter(r, &s, err);
}

static bool run_on_node(retention_round *r, error *err) {
    buffer list = {0};
    bool ok =
        remove_ttls(r, err) && ch_policy_publish(r->link, r->call, r->policy, err) && list_partitions(r, &list, err);
    for (size_t i = 0; ok && !r->unfinished && i < BUFFER_COUNT(&list, partition); i++)
        ok = drop_if_expired(r, &BUFFER_ITEMS(&list, partition)[i], err);
    buffer_free(&list);
    return ok;
}

bool ch_retention_run(ch_link *link, ch_call base, const buffer *policy, int64_t now_ns, bool *unfinished, error *err) {
    retention_round r = {.link = link, .call = base, .policy = policy, .now_ns = now_ns};
    bool ok = true;
    for (r.call.node = 1; r.call.node <= link->node_count; r.call.node++) {
        error later_failure;
        if (!run_on_node(&r, ok ? err : &later_failure)) ok = false;
    }
    *unfinished = r.unfinished;
    return ok;
}
