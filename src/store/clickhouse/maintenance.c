#include "store/clickhouse/arrivals.h"
#include "store/clickhouse/store.h"

static bool take_holding(void *context, pb_reader *row, error *err) {
    buffer_append(context, pb_read_raw(row, sizeof(ch_holding)));
    return buffer_ok(context, err);
}

/* A day's summary counts as alone only once it is a minute old, since an insert may commit it before its rows. The
 * tables that belong to no signal add their bytes to SIGNAL_COUNT. */
static bool read_holdings(ch_store *store, buffer *out, error *err) {
    ch_statement s = {0};
    ch_sql(&s, "WITH indexOf([");
    for (ch_table table = 0; table < TABLE_EXCEPTIONS; table++)
        ch_sql(&s, "%s'%s'", table ? ", " : "", ch_tables[table].name);
    ch_sql(&s, "], table) AS place, splitByChar('-', partition_id) AS key " CH_SELECT
               "project, signal, sum(n), sum(size), min(day), minIf(day, n > 0), maxIf(day + 1, n = 0 AND old) FROM ("
               "SELECT toUInt64OrZero(key[1]) AS project, toUInt64OrZero(key[2]) AS day, "
               "toUInt64(if(place = 0, 3, (place - 1) %% 3)) AS signal, sumIf(rows, place BETWEEN 1 AND 3) AS n, "
               "sum(bytes_on_disk) AS size, max(modification_time) < now() - 60 AS old FROM ");
    if (store->link.cluster[0]) {
        ch_sql(&s, "cluster('%s', system.parts)", store->link.cluster);
    } else {
        ch_sql(&s, "system.parts");
    }
    ch_sql(&s, " WHERE database = '%s' AND active AND rows > 0 GROUP BY ALL) GROUP BY ALL", store->link.database);
    ch_call call = ch_writer_call(store);
    call.take = take_holding;
    call.context = out;
    return ch_run(&store->link, &s, &call, err);
}

/* The inserts to wait for may be those of a server that was killed, which ClickHouse goes on with. */
static bool prepare(ch_store *s, error *err) {
    return ch_schema_prepare(&s->link, ch_writer_call(s), err) &&
           ch_arrivals_await(&s->link, ch_writer_call(s), &(uint64_t){0}, err);
}

bool ch_survey(ch_store *s, error *err) {
    buffer holdings = {0}, policy = {0};
    /* A node that comes back may have lost its tables, or another server may have upgraded them. */
    bool ok = ((s->prepared && s->stats.writable) || prepare(s, err)) && read_holdings(s, &holdings, err) &&
              ch_read_policy(s, 0, &policy, err) && ch_survey_history(s, ch_writer_call(s), err);
    mutex_lock(&s->lock);
    s->survey_wanted = false;
    s->surveyed_ns = clock_steady_ns();
    if (ok) {
        s->prepared = true;
        SWAP(holdings, s->holdings);
        if (policy.len) SWAP(policy, s->policy);
        memset(s->stats.rows, 0, sizeof s->stats.rows);
        s->stats.db_bytes = 0;
        for (size_t i = 0; i < BUFFER_COUNT(&s->holdings, ch_holding); i++) {
            const ch_holding *h = &BUFFER_ITEMS(&s->holdings, ch_holding)[i];
            if (h->signal < SIGNAL_COUNT) s->stats.rows[h->signal] += h->rows;
            s->stats.db_bytes += h->bytes;
        }
        /* The holdings do not tell the age of every table's partitions. */
        bool is_time = s->wanted_policy.len && s->surveyed_ns - s->applied_ns >= CH_UPKEEP_EVERY_NS;
        s->policy_due |= is_time || ch_holds_expired(s);
    }
    mutex_unlock(&s->lock);
    buffer_free(&holdings);
    buffer_free(&policy);
    return ok;
}

void ch_want_survey(ch_store *s, int64_t max_age_ns) {
    if (clock_steady_ns() - s->surveyed_ns < max_age_ns) return;
    s->survey_wanted = true;
    pthread_cond_signal(&s->wake);
}
