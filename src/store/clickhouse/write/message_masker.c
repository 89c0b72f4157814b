#include "store/clickhouse/write/message_masker.h"

#include <stdlib.h>

#include "base/logger.h"
#include "base/table.h"
#include "model/exceptions/masked_message.h"

/* A report whose message is masked has this in its column `batch`. */
#define MASKED "18446744073709551615"
/* Any word with a digit is masked, so messages that differ only in such words have one masked form. This hash, their
 * *shape*, is the same for all of them. */
#define MESSAGE_SHAPE "sipHash64(replaceRegexpAll(message, '[0-9a-f]*[0-9][0-9a-f]*', '0'))"
/* A Keeper takes a mutation of up to 1 MB. */
#define SHAPES_MAX 8000
#define FORMS_MAX_BYTES (400 * KIB)
#define RETRY_NS MINUTE_NS

struct ch_message_masker {
    ch_link *link;
    pthread_t thread;

    mutex lock; /* It guards all that follows. No other lock is taken while it is held. */
    pthread_cond_t wake;
    bool requested, running, closing;
};

/* The members are the columns that mask_node selects. */
typedef struct {
    uint64_t project, day, signal;
} partition;

/* What one mutation replaces. The first three buffers hold the items of three arrays in SQL. */
typedef struct {
    buffer shapes;
    buffer indexes;     /* For each shape, the index in `forms` of its masked form, counted from 1. */
    buffer forms;       /* The distinct masked forms, in hex. */
    table form_indexes; /* The index of each of those. */
    buffer scratch;
} replacements;

static bool is_open(const void *watcher, error *err) {
    ch_message_masker *m = (ch_message_masker *)watcher;
    mutex_lock(&m->lock);
    bool closing = m->closing;
    mutex_unlock(&m->lock);
    if (closing) return error_fail(err, ERR_CANCELLED, "the server is stopping");
    return true;
}

static bool run_on(ch_message_masker *m, size_t node, ch_statement *s, ch_take_row *take, void *context, error *err) {
    ch_call call = {.may_go_on = is_open, .watcher = m, .node = node};
    return ch_query(m->link, call, s, take, context, err);
}

static bool take_message(void *context, pb_reader *row, error *err) {
    replacements *r = context;
    uint64_t shape = ch_u64(row);
    slice message = pb_read_bytes(row);
    if (row->broken || r->forms.len > FORMS_MAX_BYTES) return true;
    slice masked = masked_message_encode(&(exception){.message = message}, &r->scratch);
    bool added;
    size_t *index = table_upsert(&r->form_indexes, masked, &added);
    if (!index) return error_no_memory(err);
    if (added) {
        *index = table_count(&r->form_indexes);
        buffer_text(&r->forms, r->forms.len ? ",'" : "'");
        text_put_hex(&r->forms, masked);
        buffer_byte(&r->forms, '\'');
    }
    const char *comma = r->shapes.len ? "," : "";
    buffer_printf(&r->shapes, "%s%" PRIu64, comma, shape);
    buffer_printf(&r->indexes, "%s%zu", comma, *index);
    return buffer_ok(&r->scratch, err) && buffer_ok(&r->shapes, err) && buffer_ok(&r->indexes, err) &&
           buffer_ok(&r->forms, err);
}

static bool read_messages(ch_message_masker *m, size_t node, const partition *p, replacements *out, error *err) {
    ch_statement s = {0};
    ch_sql(&s,
           CH_SELECT MESSAGE_SHAPE " AS kind, message FROM exceptions WHERE project = %" PRIu64 " AND day = %" PRIu64
                                   " AND signal = %" PRIu64 " AND batch != " MASKED " LIMIT 1 BY kind LIMIT %d",
           p->project, p->day, p->signal, SHAPES_MAX);
    return run_on(m, node, &s, take_message, out, err);
}

static bool replace_messages(ch_message_masker *m, size_t node, const partition *p, const replacements *r, error *err) {
    slice shapes = buffer_slice(&r->shapes), indexes = buffer_slice(&r->indexes), forms = buffer_slice(&r->forms);
    ch_statement s = {0};
    ch_sql(&s,
           "ALTER TABLE exceptions UPDATE batch = " MASKED ", message = unhex([%.*s][transform(" MESSAGE_SHAPE
           ", CAST([%.*s], 'Array(UInt64)'), [%.*s], 1)])",
           SLICE_ARGS(forms), SLICE_ARGS(shapes), SLICE_ARGS(indexes));
    ch_sql(&s, " IN PARTITION ID '%" PRIu64 "-%" PRIu64 "-%" PRIu64 "'", p->project, p->day, p->signal);
    ch_sql(&s, " WHERE batch != " MASKED " AND " MESSAGE_SHAPE " IN [%.*s]", SLICE_ARGS(shapes));
    buffer_text(&s.settings, "&mutations_sync=1");
    return run_on(m, node, &s, NULL, NULL, err);
}

static bool mask_partition(ch_message_masker *m, size_t node, const partition *p, error *err) {
    bool ok = true;
    for (bool has_more = true; ok && has_more;) { /* Ends: each round marks all reports of some shapes. */
        replacements r = {0};
        table_init(&r.form_indexes, sizeof(size_t), NULL);
        ok = read_messages(m, node, p, &r, err);
        has_more = r.shapes.len > 0;
        if (ok && has_more) ok = replace_messages(m, node, p, &r, err);
        buffer *const all[] = {&r.shapes, &r.indexes, &r.forms, &r.scratch};
        for (size_t i = 0; i < COUNT(all); i++) buffer_free(all[i]);
        table_free(&r.form_indexes);
    }
    return ok;
}

static bool take_partition(void *context, pb_reader *row, error *err) {
    buffer_append(context, pb_read_raw(row, sizeof(partition)));
    return buffer_ok(context, err);
}

/* Masks each partition of reports that has no rows on this node, which is where they would be. Today is left out: its
 * reports may be committed just before their rows, and no rows expire on their own day. */
static bool mask_node(ch_message_masker *m, size_t node, error *err) {
    ch_statement s = {0};
    ch_sql(&s,
           CH_SELECT
           "toUInt64(project), toUInt64(day), toUInt64(signal) FROM exceptions WHERE day < %" PRId64
           " AND _partition_id NOT IN (SELECT concat(partition_id, if(table = 'spans', '-0', '-1')) FROM system.parts "
           "WHERE database = '%s' AND table IN ('spans', 'logs') AND active AND rows > 0) AND batch != " MASKED
           " GROUP BY project, day, signal",
           clock_wall_ns() / DAY_NS, m->link->database);
    buffer due = {0};
    bool ok = run_on(m, node, &s, take_partition, &due, err);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&due, partition); i++)
        ok = mask_partition(m, node, &BUFFER_ITEMS(&due, partition)[i], err);
    buffer_free(&due);
    return ok;
}

/* A node that is down does not hold up the others. */
static bool mask_all(ch_message_masker *m) {
    error err;
    bool ok = true;
    for (size_t node = 1; node <= m->link->node_count; node++) {
        error later_failure;
        if (!mask_node(m, node, ok ? &err : &later_failure)) ok = false;
    }
    if (!ok && err.kind != ERR_CANCELLED) log_warn("cannot mask the messages of old exceptions yet: %s", err.message);
    return ok;
}

static void *masker_main(void *masker) {
    ch_message_masker *m = masker;
    int64_t retry_at_ns = NEVER_NS;
    mutex_lock(&m->lock);
    while (!m->closing) {
        if (!m->requested && clock_steady_ns() < retry_at_ns) {
            mutex_wait_until(&m->lock, &m->wake, retry_at_ns);
            continue;
        }
        m->requested = false;
        m->running = true;
        mutex_unlock(&m->lock);
        bool ok = mask_all(m);
        retry_at_ns = ok ? NEVER_NS : clock_steady_ns() + RETRY_NS;
        mutex_lock(&m->lock);
        m->running = false;
    }
    mutex_unlock(&m->lock);
    return NULL;
}

bool ch_message_masker_open(ch_link *link, ch_message_masker **out, error *err) {
    ch_message_masker *m = malloc(sizeof *m);
    if (!m) return error_no_memory(err);
    *m = (ch_message_masker){.link = link, .lock = MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    int cause = pthread_create(&m->thread, NULL, masker_main, m);
    if (cause) {
        free(m);
        return error_fail(err, ERR_IO, "cannot start a thread: %s", strerror(cause));
    }
    *out = m;
    return true;
}

void ch_message_masker_close(ch_message_masker *m) {
    mutex_lock(&m->lock);
    m->closing = true;
    pthread_cond_signal(&m->wake);
    mutex_unlock(&m->lock);
    pthread_join(m->thread, NULL);
    pthread_cond_destroy(&m->wake);
    mutex_destroy(&m->lock);
    free(m);
}

void ch_message_masker_request(ch_message_masker *m) {
    mutex_lock(&m->lock);
    m->requested = true;
    pthread_cond_signal(&m->wake);
    mutex_unlock(&m->lock);
}

bool ch_message_masker_is_busy(ch_message_masker *m) {
    mutex_lock(&m->lock);
    bool busy = m->requested || m->running;
    mutex_unlock(&m->lock);
    return busy;
}
