/* Once a day's rows have gone, the table `exceptions` may keep only the masked form of their messages.
 *
 * The rules for that are in C. So this reads a partition's distinct messages, and has a mutation replace each with its
 * masked form, some thousands at a time. It goes by what is stored, so it may be cut short anywhere, and also masks
 * what an earlier release has left. Mutations may wait behind merges, which is why it has a thread of its own. */
#include "base/logger.h"
#include "base/table.h"
#include "model/exceptions/masked_message.h"
#include "store/clickhouse/store.h"

/* The `batch` of a report whose message is masked. */
#define MASKED "18446744073709551615"
/* Any word with a digit is masked, so messages that differ only in those have one masked form. */
#define MESSAGE_KIND "sipHash64(replaceRegexpAll(message, '[0-9a-f]*[0-9][0-9a-f]*', '0'))"
/* A Keeper takes a mutation of up to 1 MB. */
#define KINDS_MAX 8000
#define FORMS_MAX_BYTES (400 * KIB)
#define RETRY_NS MINUTE_NS

typedef struct {
    uint64_t project, day, signal;
} partition;

typedef struct {
    buffer kinds, places, forms; /* The items of three arrays in SQL. A kind's place is that of its form. */
    table numbers;               /* The place of each form. */
    buffer scratch;
} replacements;

static bool is_open(const void *watcher, error *err) {
    return !ch_is_closing((ch_store *)watcher) || error_fail(err, ERR_CANCELLED, "the server is stopping");
}

static bool run_on(ch_store *store, size_t node, ch_statement *s, ch_take_row *take, void *context, error *err) {
    ch_call call = {.take = take, .context = context, .may_go_on = is_open, .watcher = store, .node = node};
    return ch_run(&store->link, s, &call, err);
}

static bool take_message(void *context, pb_reader *row, error *err) {
    replacements *r = context;
    uint64_t kind = ch_u64(row);
    slice message = pb_read_bytes(row);
    if (row->broken || r->forms.len > FORMS_MAX_BYTES) return true;
    slice masked = masked_message_encode(&(exception){.message = message}, &r->scratch);
    bool added;
    size_t *place = table_upsert(&r->numbers, masked, &added);
    if (!place) return error_no_memory(err);
    if (added) {
        *place = table_count(&r->numbers);
        buffer_text(&r->forms, r->forms.len ? ",'" : "'");
        text_put_hex(&r->forms, masked);
        buffer_byte(&r->forms, '\'');
    }
    const char *comma = r->kinds.len ? "," : "";
    buffer_printf(&r->kinds, "%s%" PRIu64, comma, kind);
    buffer_printf(&r->places, "%s%zu", comma, *place);
    return buffer_ok(&r->scratch, err) && buffer_ok(&r->kinds, err) && buffer_ok(&r->places, err) &&
           buffer_ok(&r->forms, err);
}

static bool read_messages(ch_store *store, size_t node, const partition *p, replacements *out, error *err) {
    ch_statement s = {0};
    ch_sql(&s,
           CH_SELECT MESSAGE_KIND " AS kind, message FROM exceptions WHERE project = %" PRIu64 " AND day = %" PRIu64
                                  " AND signal = %" PRIu64 " AND batch != " MASKED " LIMIT 1 BY kind LIMIT %d",
           p->project, p->day, p->signal, KINDS_MAX);
    return run_on(store, node, &s, take_message, out, err);
}

static bool replace_messages(ch_store *store, size_t node, const partition *p, const replacements *r, error *err) {
    slice kinds = buffer_slice(&r->kinds), places = buffer_slice(&r->places), forms = buffer_slice(&r->forms);
    ch_statement s = {0};
    ch_sql(&s,
           "ALTER TABLE exceptions UPDATE batch = " MASKED ", message = unhex([%.*s][transform(" MESSAGE_KIND
           ", CAST([%.*s], 'Array(UInt64)'), [%.*s], 1)])",
           SLICE_ARGS(forms), SLICE_ARGS(kinds), SLICE_ARGS(places));
    ch_sql(&s, " IN PARTITION ID '%" PRIu64 "-%" PRIu64 "-%" PRIu64 "'", p->project, p->day, p->signal);
    ch_sql(&s, " WHERE batch != " MASKED " AND " MESSAGE_KIND " IN [%.*s]", SLICE_ARGS(kinds));
    buffer_text(&s.settings, "&mutations_sync=1");
    return run_on(store, node, &s, NULL, NULL, err);
}

static bool mask_partition(ch_store *store, size_t node, const partition *p, error *err) {
    bool ok = true;
    for (bool has_more = true; ok && has_more;) { /* Ends: each round marks all reports of some kinds. */
        replacements r = {0};
        table_init(&r.numbers, sizeof(size_t), NULL);
        ok = read_messages(store, node, p, &r, err);
        has_more = r.kinds.len > 0;
        ok = ok && (!has_more || replace_messages(store, node, p, &r, err));
        buffer *const all[] = {&r.kinds, &r.places, &r.forms, &r.scratch};
        for (size_t i = 0; i < COUNT(all); i++) buffer_free(all[i]);
        table_free(&r.numbers);
    }
    return ok;
}

static bool take_partition(void *context, pb_reader *row, error *err) {
    buffer_append(context, pb_read_raw(row, sizeof(partition)));
    return buffer_ok(context, err);
}

/* Reports are on the shard of their rows. Today's may be committed just before those, and no rows expire on their day.
 */
static bool mask_node(ch_store *store, size_t node, error *err) {
    ch_statement s = {0};
    ch_sql(&s,
           CH_SELECT
           "toUInt64(project), toUInt64(day), toUInt64(signal) FROM exceptions WHERE day < %" PRId64
           " AND _partition_id NOT IN (SELECT concat(partition_id, if(table = 'spans', '-0', '-1')) FROM system.parts "
           "WHERE database = '%s' AND table IN ('spans', 'logs') AND active AND rows > 0) AND batch != " MASKED
           " GROUP BY project, day, signal",
           clock_wall_ns() / DAY_NS, store->link.database);
    buffer due = {0};
    bool ok = run_on(store, node, &s, take_partition, &due, err);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&due, partition); i++)
        ok = mask_partition(store, node, &BUFFER_ITEMS(&due, partition)[i], err);
    buffer_free(&due);
    return ok;
}

/* A node that is down does not hold up the others. */
static bool mask_all(ch_store *s) {
    error err;
    bool ok = true;
    for (size_t node = 1; node <= s->link.node_count; node++) ok = mask_node(s, node, ok ? &err : &(error){0}) && ok;
    if (!ok && err.kind != ERR_CANCELLED) log_warn("cannot mask the messages of old exceptions yet: %s", err.message);
    return ok;
}

void *ch_masker_main(void *store) {
    ch_store *s = store;
    int64_t retry_ns = NEVER_NS;
    mutex_lock(&s->lock);
    while (!s->closing) {
        if (!s->masking_due && clock_steady_ns() < retry_ns) {
            mutex_wait_until(&s->lock, &s->wake_masker, retry_ns);
            continue;
        }
        s->masking_due = false;
        s->masking = true;
        mutex_unlock(&s->lock);
        retry_ns = mask_all(s) ? NEVER_NS : clock_steady_ns() + RETRY_NS;
        mutex_lock(&s->lock);
        s->masking = false;
    }
    mutex_unlock(&s->lock);
    return NULL;
}
