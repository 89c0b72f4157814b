/* A day's rows expire together, when its end has passed their time, and go with their partition.
 *
 * TTLs would do that by ClickHouse's clock, of which one step deletes everything. So the primary drops the partitions
 * itself. Each round goes by the partitions that are there, and so may be cut short anywhere. */
#include "store/retention.h"
#include "base/logger.h"
#include "store/clickhouse/store.h"

#define FOREVER_S UINT64_C(4294967295)
#define DAY_S 86400
/* Inserts wait while a round runs, so a long one is made in turns. */
#define TURN_NS (500 * MILLISECOND_NS)
#define RETRY_NS (10 * SECOND_NS)

/* ---- The policy ---- */

static uint64_t seconds_of(int64_t retention_ns) { return MIN((uint64_t)(retention_ns / SECOND_NS) + 1, FOREVER_S); }

/* For CH_OTHER_PROJECTS, unless the caller says otherwise. */
static ch_policy policy_of(const engine_config *config, const buffer *projects, project_id project) {
    ch_policy p = {CH_OTHER_PROJECTS};
    for (signal_kind signal = 0; signal < SIGNAL_COUNT && !retention_is_deleted(projects, project); signal++) {
        p.rows[signal] = seconds_of(retention_of_rows(config, projects, project, signal));
        p.summaries[signal] = seconds_of(retention_of_summaries(config, projects, project, signal));
    }
    return p;
}

bool ch_retain(engine *e, const project_retention *projects, size_t count, error *err) {
    ch_store *s = ch_store_of(e);
    if (s->config.follower) return true;
    buffer given = {0}, list = {0};
    ch_policy usual = policy_of(&s->config, &given, PROJECT_DEFAULT);
    bool ok = retention_list_copy(projects, count, &given, err);
    for (size_t i = 0; ok && i < count; i++) {
        ch_policy own = policy_of(&s->config, &given, projects[i].project);
        if (memcmp(&own, &usual, sizeof own) == 0) continue;
        own.project = projects[i].project;
        BUFFER_PUSH(&list, own);
    }
    BUFFER_PUSH(&list, usual);
    buffer_free(&given);
    ok = ok && buffer_ok(&list, err);
    mutex_lock(&s->lock);
    if (ok) SWAP(list, s->wanted_policy);
    s->policy_due |= ok;
    pthread_cond_signal(&s->wake);
    mutex_unlock(&s->lock);
    buffer_free(&list);
    return ok;
}

/* The first days of which rows and summaries are kept. */
typedef struct {
    uint64_t rows, summaries;
} kept_days;

static kept_days kept_days_by(const buffer *policy, int64_t now_ns, uint64_t project, uint64_t signal) {
    uint64_t now_s = (uint64_t)(now_ns / SECOND_NS);
    for (size_t i = 0; signal < SIGNAL_COUNT && i < BUFFER_COUNT(policy, ch_policy); i++) {
        const ch_policy *p = &BUFFER_ITEMS(policy, ch_policy)[i];
        if (p->project != project && p->project != CH_OTHER_PROJECTS) continue;
        if (p->rows[signal] == 0) return (kept_days){.rows = UINT64_MAX, .summaries = UINT64_MAX}; /* Deleted. */
        return (kept_days){.rows = (now_s - MIN(p->rows[signal], now_s)) / DAY_S,
                           .summaries = (now_s - MIN(p->summaries[signal], now_s)) / DAY_S};
    }
    return (kept_days){0};
}

static bool take_policy(void *context, pb_reader *row, error *err) {
    slice numbers = pb_read_raw(row, pb_read_varint(row) * sizeof(uint64_t));
    buffer_append(context, numbers);
    return buffer_ok(context, err);
}

static bool run_on(ch_store *store, size_t node, ch_statement *s, ch_take_row *take, void *context, error *err) {
    ch_call call = ch_writer_call(store);
    call.node = node;
    call.take = take;
    call.context = context;
    return ch_run(&store->link, s, &call, err);
}

bool ch_read_policy(ch_store *store, size_t node, buffer *out, error *err) {
    ch_statement s = {0};
    ch_sql(&s, CH_SELECT "policy FROM retention");
    return run_on(store, node, &s, take_policy, out, err);
}

/* Followers mark their answers by it. */
static bool publish_policy(ch_store *store, size_t node, const buffer *policy, error *err) {
    buffer there = {0};
    bool ok = ch_read_policy(store, node, &there, err), same = slice_equal(buffer_slice(&there), buffer_slice(policy));
    buffer_free(&there);
    if (!ok || same) return ok;
    ch_statement s = {0};
    ch_sql(&s, "CREATE OR REPLACE VIEW retention AS SELECT CAST([");
    for (size_t i = 0; i < BUFFER_COUNT(policy, uint64_t); i++)
        ch_sql(&s, "%s%" PRIu64, i ? ", " : "", BUFFER_ITEMS(policy, uint64_t)[i]);
    ch_sql(&s, "], 'Array(UInt64)') AS policy");
    return run_on(store, node, &s, NULL, NULL, err);
}

/* ---- A round ---- */

typedef struct {
    ch_store *store;
    buffer policy;
    int64_t now_ns;
    int64_t until_ns; /* Steady time. */
    bool unfinished;
} expiry_round;

typedef struct {
    uint64_t table, project, day, signal; /* The signal means something only where the table has no single one. */
} partition;

static void put_table_number(ch_statement *s, const char *column) {
    ch_sql(s, "toInt64(indexOf([");
    for (ch_table table = 0; table < TABLE_COUNT; table++)
        ch_sql(s, "%s'%s'", table ? ", " : "", ch_tables[table].name);
    ch_sql(s, "], %s)) - 1", column);
}

static bool alter(ch_store *store, size_t node, ch_statement *s, error *err) {
    buffer_text(&s->settings, "&alter_sync=0&mutations_sync=0");
    return run_on(store, node, s, NULL, NULL, err);
}

/* Earlier releases set them. */
static bool remove_ttls(ch_store *store, size_t node, error *err) {
    ch_statement s = {0};
    uint64_t tables = 0;
    ch_sql(&s, "WITH ");
    put_table_number(&s, "name");
    ch_sql(&s,
           " AS number " CH_SELECT "groupBitOr(bitShiftLeft(toUInt64(1), toUInt8(number))) FROM system.tables "
           "WHERE database = '%s' AND number >= 0 AND position(engine_full, ' TTL ') > 0",
           store->link.database);
    if (!run_on(store, node, &s, ch_take_number, &tables, err)) return false;
    for (ch_table table = 0; table < TABLE_COUNT; table++) {
        if (!(tables >> table & 1)) continue;
        s = (ch_statement){0};
        ch_sql(&s, "ALTER TABLE %s REMOVE TTL", ch_tables[table].name);
        if (!alter(store, node, &s, err)) return false;
    }
    return true;
}

static bool take_partition(void *context, pb_reader *row, error *err) {
    buffer_append(context, pb_read_raw(row, sizeof(partition)));
    return buffer_ok(context, err);
}

/* The oldest first, and a day's rows before its summaries and the definitions that both need. */
static bool list_partitions(ch_store *store, size_t node, buffer *out, error *err) {
    ch_statement s = {0};
    ch_sql(&s, "WITH splitByChar('-', partition_id) AS key " CH_SELECT);
    put_table_number(&s, "table");
    ch_sql(&s,
           " AS number, toUInt64OrZero(key[1]) AS project, toUInt64OrZero(key[2]) AS day, "
           "toUInt64OrZero(key[3]) AS signal FROM system.parts WHERE database = '%s' AND active AND rows > 0 "
           "AND number >= 0 GROUP BY number, project, day, signal ORDER BY day, number",
           store->link.database);
    return run_on(store, node, &s, take_partition, out, err);
}

static void put_partition(ch_statement *s, ch_table table, const partition *p, uint64_t signal) {
    ch_sql(s, "PARTITION ID '%" PRIu64 "-%" PRIu64, p->project, p->day);
    if (ch_tables[table].signal == SIGNAL_COUNT) ch_sql(s, "-%" PRIu64, signal);
    ch_sql(s, "'");
}

/* Leaves of a day's summary only the hours. ClickHouse completes a mutation that it has taken, so this comes before the
 * rows are dropped, which show that it is due. */
static bool thin(ch_store *store, size_t node, const partition *rows, signal_kind signal, error *err) {
    ch_statement s = {0};
    ch_sql(&s, "ALTER TABLE %s DELETE IN ", ch_tables[TABLE_SUMMARY + signal].name);
    put_partition(&s, TABLE_SUMMARY + signal, rows, signal);
    ch_sql(&s, " WHERE width_s != 3600");
    return alter(store, node, &s, err);
}

static bool expire_if_due(expiry_round *r, size_t node, const partition *p, error *err) {
    const ch_table_definition *t = &ch_tables[p->table];
    uint64_t signal = t->signal == SIGNAL_COUNT ? p->signal : t->signal;
    kept_days kept = kept_days_by(&r->policy, r->now_ns, p->project, signal);
    if (p->day >= (p->table < TABLE_SUMMARY ? kept.rows : kept.summaries)) return true;
    if (!r->until_ns) r->until_ns = clock_steady_ns() + TURN_NS;
    r->unfinished = clock_steady_ns() > r->until_ns;
    if (r->unfinished) return true;

    if (p->day >= kept.summaries && !thin(r->store, node, p, t->signal, err)) return false;
    ch_statement s = {0};
    ch_sql(&s, "ALTER TABLE %s DROP ", t->name);
    put_partition(&s, (ch_table)p->table, p, signal);
    buffer_text(&s.settings, "&max_partition_size_to_drop=0");
    return alter(r->store, node, &s, err);
}

static bool tend_node(expiry_round *r, size_t node, error *err) {
    buffer list = {0};
    bool ok = remove_ttls(r->store, node, err) && publish_policy(r->store, node, &r->policy, err) &&
              list_partitions(r->store, node, &list, err);
    for (size_t i = 0; ok && !r->unfinished && i < BUFFER_COUNT(&list, partition); i++)
        ok = expire_if_due(r, node, &BUFFER_ITEMS(&list, partition)[i], err);
    buffer_free(&list);
    return ok;
}

void ch_apply_policy(ch_store *s) {
    expiry_round r = {.store = s};
    error err;
    mutex_lock(&s->lock);
    buffer_append(&r.policy, buffer_slice(&s->wanted_policy));
    s->policy_due = false;
    s->applying = true;
    s->applied_ns = clock_steady_ns();
    mutex_unlock(&s->lock);
    r.now_ns = retention_now_ns(&s->config);

    bool ok = buffer_ok(&r.policy, &err);
    /* A node that is down does not hold up the others. */
    for (size_t node = 1; !r.policy.failed && node <= s->link.node_count; node++)
        ok = tend_node(&r, node, ok ? &err : &(error){0}) && ok;
    ok = ok && ch_survey(s, &err);
    if (!ok) log_warn("cannot apply the retention yet: %s", err.message);

    mutex_lock(&s->lock);
    s->applying = false;
    s->masking_due |= ok;
    pthread_cond_signal(&s->wake_masker);
    s->policy_due |= !ok || r.unfinished;
    /* Replicas drop in the background, so the survey may still have seen what this round has dropped. */
    bool was_in_vain = ch_holds_expired(s) && slice_equal(buffer_slice(&r.policy), buffer_slice(&s->wanted_policy));
    if (ok && r.unfinished) {
        s->retain_at_ns = clock_steady_ns() + TURN_NS;
    } else if (!ok || was_in_vain) {
        s->retain_at_ns = clock_steady_ns() + RETRY_NS;
    }
    mutex_unlock(&s->lock);
    buffer_free(&r.policy);
}

/* ---- What has expired ---- */

bool ch_holds_expired(const ch_store *s) {
    int64_t now_ns = retention_now_ns(&s->config);
    for (size_t i = 0; i < BUFFER_COUNT(&s->holdings, ch_holding); i++) {
        const ch_holding *h = &BUFFER_ITEMS(&s->holdings, ch_holding)[i];
        kept_days kept = kept_days_by(&s->wanted_policy, now_ns, h->project, h->signal);
        if ((h->rows && h->first_row_day < kept.rows) || h->first_day < kept.summaries) return true;
    }
    return false;
}

/* A new policy removes rows before a survey has seen it. A follower does not know its primary's time, which is never
 * ahead of the wall clock. */
static kept_days surely_kept_days(const ch_store *s, const ch_holding *h) {
    int64_t now_ns = s->config.follower ? clock_wall_ns() : retention_now_ns(&s->config);
    kept_days seen = kept_days_by(&s->policy, now_ns, h->project, h->signal);
    kept_days wanted = kept_days_by(&s->wanted_policy, now_ns, h->project, h->signal);
    return (kept_days){.rows = MAX(seen.rows, wanted.rows), .summaries = MAX(seen.summaries, wanted.summaries)};
}

/* The clock knows before the survey that rows are due to go. The survey knows of those that went under a shorter
 * retention. */
ch_horizon ch_find_horizon(const ch_store *s, project_id project, signal_kind signal) {
    for (size_t i = 0; i < BUFFER_COUNT(&s->holdings, ch_holding); i++) {
        const ch_holding *h = &BUFFER_ITEMS(&s->holdings, ch_holding)[i];
        if (h->project != project || h->signal != signal) continue;
        kept_days kept = surely_kept_days(s, h);
        /* Data that reaches back to where all is removed probably went further. */
        uint64_t day = MAX(h->first_day < kept.rows || h->first_day == kept.summaries ? kept.rows : 0, h->whole_day);
        if (day == 0 || day > INT64_MAX / DAY_NS) break;
        return (ch_horizon){(int64_t)day * DAY_NS, (int64_t)kept.summaries * DAY_NS};
    }
    return (ch_horizon){0};
}
