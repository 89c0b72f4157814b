#include "store/clickhouse/db/inventory.h"

#include <stdlib.h>

#include "store/clickhouse/db/policy.h"
#include "store/clickhouse/db/schema.h"
#include "store/retention.h"

/* What is stored of one signal of one project. The members are the columns that read_usage selects. */
typedef struct {
    uint64_t project;
    uint64_t signal; /* It is SIGNAL_COUNT for the bytes of the tables that are neither rows nor summaries. */
    uint64_t rows, bytes;
    uint64_t first_day;     /* The first day that has rows or a summary. */
    uint64_t first_row_day; /* The first day that has rows. It means nothing if there are none. */
    uint64_t whole_day;     /* The day after the last one that has a summary but no rows, or 0. */
} usage;

/* The members are the columns that read_histories selects. */
typedef struct {
    uint64_t project, signal;
    ch_history_extent extent;
} history_entry;

struct ch_inventory {
    const engine_config *config;

    mutex lock; /* It guards all that follows. No other lock is taken while it is held. */
    buffer usages;
    uint64_t rows[SIGNAL_COUNT];
    size_t bytes;
    buffer own_policy;       /* The one that this server is to enforce. */
    buffer published_policy; /* The one that the primary has put on record in ClickHouse. */
    buffer histories;
};

bool ch_inventory_create(const engine_config *config, ch_inventory **out, error *err) {
    ch_inventory *inventory = malloc(sizeof *inventory);
    if (!inventory) return error_no_memory(err);
    *inventory = (ch_inventory){.config = config, .lock = MUTEX_INITIALIZER};
    *out = inventory;
    return true;
}

void ch_inventory_destroy(ch_inventory *inventory) {
    if (!inventory) return;
    buffer_free(&inventory->usages);
    buffer_free(&inventory->own_policy);
    buffer_free(&inventory->published_policy);
    buffer_free(&inventory->histories);
    mutex_destroy(&inventory->lock);
    free(inventory);
}

/* ---- History ---- */

static ch_history_extent *find_history(const ch_inventory *inventory, uint64_t project, uint64_t signal) {
    assert(mutex_is_held(&inventory->lock));
    for (size_t i = 0; i < BUFFER_COUNT(&inventory->histories, history_entry); i++) {
        history_entry *entry = &BUFFER_ITEMS(&inventory->histories, history_entry)[i];
        if (entry->project == project && entry->signal == signal) return &entry->extent;
    }
    return NULL;
}

ch_history_extent ch_inventory_history(ch_inventory *inventory, project_id project, signal_kind signal) {
    mutex_lock(&inventory->lock);
    const ch_history_extent *known = find_history(inventory, project, signal);
    ch_history_extent extent = known ? *known : (ch_history_extent){0};
    mutex_unlock(&inventory->lock);
    return extent;
}

static bool widen_history(ch_inventory *inventory, history_entry more, error *err) {
    bool ok = true;
    mutex_lock(&inventory->lock);
    ch_history_extent *known = find_history(inventory, more.project, more.signal);
    if (known) {
        known->end_day = MAX(known->end_day, more.extent.end_day);
        known->gap_end_ns = MAX(known->gap_end_ns, more.extent.gap_end_ns);
        known->summaries_from_ns = MAX(known->summaries_from_ns, more.extent.summaries_from_ns);
    } else if (!BUFFER_PUSH(&inventory->histories, more)) {
        inventory->histories.failed = false; /* The entries so far are sound, and a later call may find memory. */
        ok = error_no_memory(err);
    }
    mutex_unlock(&inventory->lock);
    return ok;
}

bool ch_inventory_add_history(ch_inventory *inventory, project_id project, signal_kind signal, ch_history_extent more,
                              error *err) {
    return widen_history(inventory, (history_entry){.project = project, .signal = signal, .extent = more}, err);
}

/* ---- Refreshing ---- */

static bool take_history(void *context, pb_reader *row, error *err) {
    history_entry entry = {0};
    ch_copy(row, &entry, sizeof entry);
    if (row->broken) return true;
    return widen_history(context, entry, err);
}

static bool read_histories(ch_inventory *inventory, ch_link *link, ch_call base, error *err) {
    ch_statement s = {0};
    ch_sql(&s,
           CH_SELECT "toUInt64(project), toUInt64(signal), toInt64(max(day) + 1), max(gap_end_ns), "
                     "max(summaries_from_ns) FROM %s%s GROUP BY project, signal",
           ch_tables[CH_TABLE_HISTORY].name, link->all);
    return ch_query(link, base, &s, take_history, inventory, err);
}

static bool take_usage(void *context, pb_reader *row, error *err) {
    buffer_append(context, pb_read_raw(row, sizeof(usage)));
    return buffer_ok(context, err);
}

/* In the statement, a table's `place` is 1 to 3 for the rows of each signal, 4 to 6 for their summaries, and 0 for any
 * other. A day counts as having a summary but no rows only once the summary is a minute old, since an insert may commit
 * it before its rows. */
static bool read_usage(ch_link *link, ch_call base, buffer *out, error *err) {
    _Static_assert(SIGNAL_COUNT == 3, "the SQL has this number");
    ch_statement s = {0};
    ch_sql(&s, "WITH indexOf([");
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++)
        ch_sql(&s, "%s'%s'", signal ? ", " : "", ch_tables[ch_rows_table(signal)].name);
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++)
        ch_sql(&s, ", '%s'", ch_tables[ch_summary_table(signal)].name);
    ch_sql(&s, "], table) AS place, splitByChar('-', partition_id) AS key " CH_SELECT
               "project, signal, sum(n), sum(size), min(day), minIf(day, n > 0), maxIf(day + 1, n = 0 AND old) FROM ("
               "SELECT toUInt64OrZero(key[1]) AS project, toUInt64OrZero(key[2]) AS day, "
               "toUInt64(if(place = 0, 3, (place - 1) %% 3)) AS signal, sumIf(rows, place BETWEEN 1 AND 3) AS n, "
               "sum(bytes_on_disk) AS size, max(modification_time) < now() - 60 AS old FROM ");
    if (link->cluster[0]) {
        ch_sql(&s, "cluster('%s', system.parts)", link->cluster);
    } else {
        ch_sql(&s, "system.parts");
    }
    ch_sql(&s, " WHERE database = '%s' AND active AND rows > 0 GROUP BY ALL) GROUP BY ALL", link->database);
    return ch_query(link, base, &s, take_usage, out, err);
}

static void sum_usages(ch_inventory *inventory) {
    assert(mutex_is_held(&inventory->lock));
    memset(inventory->rows, 0, sizeof inventory->rows);
    inventory->bytes = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&inventory->usages, usage); i++) {
        const usage *u = &BUFFER_ITEMS(&inventory->usages, usage)[i];
        if (u->signal < SIGNAL_COUNT) inventory->rows[u->signal] += u->rows;
        inventory->bytes += u->bytes;
    }
}

bool ch_inventory_refresh(ch_inventory *inventory, ch_link *link, ch_call base, error *err) {
    buffer usages = {0}, policy = {0};
    bool ok = read_usage(link, base, &usages, err) && ch_policy_read(link, base, &policy, err) &&
              read_histories(inventory, link, base, err);
    if (ok) {
        mutex_lock(&inventory->lock);
        SWAP(usages, inventory->usages);
        if (policy.len) SWAP(policy, inventory->published_policy);
        sum_usages(inventory);
        mutex_unlock(&inventory->lock);
    }
    buffer_free(&usages);
    buffer_free(&policy);
    return ok;
}

/* ---- Sizes ---- */

void ch_inventory_add_rows(ch_inventory *inventory, signal_kind signal, uint64_t rows) {
    mutex_lock(&inventory->lock);
    inventory->rows[signal] += rows;
    mutex_unlock(&inventory->lock);
}

void ch_inventory_fill_stats(ch_inventory *inventory, engine_stats *out) {
    mutex_lock(&inventory->lock);
    memcpy(out->rows, inventory->rows, sizeof out->rows);
    out->db_bytes = inventory->bytes;
    mutex_unlock(&inventory->lock);
}

/* ---- Retention ---- */

void ch_inventory_swap_policy(ch_inventory *inventory, buffer *policy) {
    mutex_lock(&inventory->lock);
    SWAP(*policy, inventory->own_policy);
    mutex_unlock(&inventory->lock);
}

void ch_inventory_copy_policy(ch_inventory *inventory, buffer *out) {
    mutex_lock(&inventory->lock);
    buffer_append(out, buffer_slice(&inventory->own_policy));
    mutex_unlock(&inventory->lock);
}

bool ch_inventory_has_expired(ch_inventory *inventory) {
    int64_t now_ns = retention_now_ns(inventory->config);
    bool found = false;
    mutex_lock(&inventory->lock);
    for (size_t i = 0; !found && i < BUFFER_COUNT(&inventory->usages, usage); i++) {
        const usage *u = &BUFFER_ITEMS(&inventory->usages, usage)[i];
        ch_kept_days kept = ch_policy_kept_days(&inventory->own_policy, now_ns, u->project, u->signal);
        found = (u->rows && u->first_row_day < kept.rows) || u->first_day < kept.summaries;
    }
    mutex_unlock(&inventory->lock);
    return found;
}

/* Takes the stricter of the two policies, since a new one removes rows before a refresh has seen it. A follower does
 * not know the time that its primary goes by, but that is never ahead of the wall clock. */
static ch_kept_days surely_kept_days(const ch_inventory *inventory, const usage *u) {
    assert(mutex_is_held(&inventory->lock));
    int64_t now_ns = inventory->config->follower ? clock_wall_ns() : retention_now_ns(inventory->config);
    ch_kept_days published = ch_policy_kept_days(&inventory->published_policy, now_ns, u->project, u->signal);
    ch_kept_days own = ch_policy_kept_days(&inventory->own_policy, now_ns, u->project, u->signal);
    return (ch_kept_days){.rows = MAX(published.rows, own.rows), .summaries = MAX(published.summaries, own.summaries)};
}

/* This needs both the policy and the usage. The policy tells that rows are due to go before a refresh finds them gone.
 * The usage tells of those that went under an earlier, shorter retention. */
static ch_horizon horizon_of(const ch_inventory *inventory, const usage *u) {
    ch_kept_days kept = surely_kept_days(inventory, u);
    /* Data that reaches back just to where everything is removed probably went further. */
    bool has_lost_rows = u->first_day < kept.rows || u->first_day == kept.summaries;
    uint64_t day = MAX(has_lost_rows ? kept.rows : 0, u->whole_day);
    if (day == 0 || day > INT64_MAX / DAY_NS) return (ch_horizon){0};
    return (ch_horizon){.rows_ns = (int64_t)day * DAY_NS, .summaries_ns = (int64_t)kept.summaries * DAY_NS};
}

ch_horizon ch_inventory_horizon(ch_inventory *inventory, project_id project, signal_kind signal) {
    ch_horizon horizon = {0};
    mutex_lock(&inventory->lock);
    for (size_t i = 0; i < BUFFER_COUNT(&inventory->usages, usage); i++) {
        const usage *u = &BUFFER_ITEMS(&inventory->usages, usage)[i];
        if (u->project != project || u->signal != signal) continue;
        horizon = horizon_of(inventory, u);
        break;
    }
    mutex_unlock(&inventory->lock);
    return horizon;
}
