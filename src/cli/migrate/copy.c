/* Copies the rows of one task. Pages of the old server's export go to the new server, which keeps the rows that it
 * lacks.
 *
 * Two spans or logs may be alike in every way, and a page may end between them. The new server would then take the
 * second for the first, so each page says how many rows equal to each of its own came before. Only rows of one time can
 * be alike, so only those of the latest time are remembered, and a later run starts with that time. A page of points
 * never ends between two that are alike. */
#include <stdio.h>

#include "base/table.h"
#include "base/units.h"
#include "cli/client/pages.h"
#include "cli/migrate/requests.h"
#include "codec/otlp/fields.h"
#include "codec/otlp/json.h"
#include "model/row_identity.h"

#define PAGE_ROWS_MAX 10000
#define SAVE_INTERVAL_NS SECOND_NS

typedef struct {
    migration *migration;
    migration_task *task;
    char from[UNITS_TEXT_MAX];
    size_t limit;  /* How many rows to ask for. */
    buffer cursor; /* The cursor of the next page that is to be stored. */
    reply_page page;
    buffer request;     /* The page, as protobuf. */
    table ties;         /* For each identity, how many such rows at the position's last time have been stored. */
    uint64_t tie_count; /* The sum of those. */
} copier;

/* Returns whether a later run goes on from the export's cursor, and not from the latest time that was read. */
static bool resumes_by_cursor(signal_kind signal) {
    switch (signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS: return false;
    case SIGNAL_METRICS: return true;
    }
    UNREACHABLE();
}

static bool fetch_page(copier *c, error *err) {
    migration *m = c->migration;
    char path[32], limit[TEXT_NUMBER_MAX];
    snprintf(path, sizeof path, "/api/v1/%s/export", signal_name(c->task->signal));
    snprintf(limit, sizeof limit, "%zu", c->limit);
    client_param params[] = {
        {"project", c->task->project}, {"from", c->from}, {"to", END_OF_TIME}, {"limit", limit}, {"cursor"}};
    for (int64_t since_ns = 0;;) {
        buffer_clear(&c->page.cursor);
        buffer_append(&c->page.cursor, buffer_slice(&c->cursor));
        if (page_get_next(m->old_server, path, params, COUNT(params), "request", &c->page, err)) break;
        if (!requests_may_retry(m, m->old_server, &since_ns, err)) return false;
    }
    buffer_clear(&c->request);
    return otlp_json_to_protobuf(c->task->signal, c->page.contents, &c->request, err);
}

static bool decode_page(copier *c, batch **rows, error *err) {
    otlp_payload payload = {
        .signal = c->task->signal, .received_ns = clock_wall_ns(), .body = buffer_slice(&c->request)};
    otlp_options anything = {.max_inflated_bytes = payload.body.len, .oldest_ns = INT64_MIN, .newest_ns = INT64_MAX};
    otlp_result decoded;
    if (!otlp_decode(&payload, &anything, &decoded, err)) return false;
    *rows = decoded.rows;
    if (decoded.refused_total) return error_fail(err, ERR_INVALID, "%s", decoded.message);
    return true;
}

static void put_earlier_rows(copier *c, const batch *rows) {
    if (c->tie_count == 0 || rows->min_time_ns > c->task->position.last_ns) return;
    size_t begun = pb_begin(&c->request, REQUEST_EARLIER_ROWS);
    for (size_t i = 0; i < rows->count; i++) {
        hash128 identity = row_identity_in_batch(rows, i);
        const uint64_t *count = table_find(&c->ties, SLICE_OF_OBJECT(identity));
        pb_write_varint(&c->request, count ? *count : 0);
    }
    pb_end(&c->request, begun);
}

static bool send_page(copier *c, const batch *rows, error *err) {
    migration_task *t = c->task;
    rows_path path;
    json_t *reply;
    put_earlier_rows(c, rows);
    client_param project = {"project", t->project};
    client_request request = {.path = requests_path(&path, t->signal, ""),
                              .params = &project,
                              .param_count = 1,
                              .content_type = "application/x-protobuf",
                              .body = buffer_slice(&c->request)};
    if (!buffer_ok(&c->request, err) ||
        !requests_send_for_json(c->migration, c->migration->new_server, request, &reply, err))
        return false;
    json_int_t stored = 0, present = 0, too_old = 0;
    json_unpack(reply, "{s:I,s:I,s:I}", "stored", &stored, "present", &present, "too_old", &too_old);
    json_decref(reply);
    t->stored += stored;
    t->present += present;
    t->too_old += too_old;
    if ((size_t)(stored + present + too_old) == rows->count) return true;
    return error_fail(err, ERR_INVALID, "the new server did not account for every row of a page");
}

static void count_read(task_position *position, int64_t time_ns, uint64_t rows) {
    position->read += rows;
    if (time_ns >= position->counted_from_ns) position->counted += rows;
}

static void commit_ties(copier *c) {
    count_read(&c->task->position, c->task->position.last_ns, c->tie_count);
    c->tie_count = 0;
    table_free(&c->ties);
    table_init(&c->ties, sizeof(uint64_t), NULL);
}

/* Moves the position past rows that the new server has. */
static bool commit_rows(copier *c, const batch *rows, error *err) {
    task_position *position = &c->task->position;
    if (rows->max_time_ns > position->last_ns) {
        commit_ties(c);
        position->last_ns = rows->max_time_ns;
    }
    for (size_t i = 0; i < rows->count; i++) {
        if (resumes_by_cursor(rows->signal) || batch_time_ns(rows, i) < position->last_ns) {
            count_read(position, batch_time_ns(rows, i), 1);
            continue;
        }
        hash128 identity = row_identity_in_batch(rows, i);
        uint64_t *count = table_upsert(&c->ties, SLICE_OF_OBJECT(identity), NULL);
        if (!count) return error_no_memory(err);
        ++*count;
        c->tie_count++;
    }
    return true;
}

static bool commit_page(copier *c, error *err) {
    task_position *position = &c->task->position;
    SWAP(c->cursor, c->page.cursor);
    position->done = c->cursor.len == 0;
    if (position->done) commit_ties(c);
    buffer_clear(&position->cursor);
    if (resumes_by_cursor(c->task->signal)) buffer_append(&position->cursor, buffer_slice(&c->cursor));
    return buffer_ok(&position->cursor, err);
}

static bool copy_page(copier *c, error *err) {
    batch *rows = NULL;
    bool ok = fetch_page(c, err) && decode_page(c, &rows, err);
    if (ok && rows->count) ok = send_page(c, rows, err) && commit_rows(c, rows, err);
    if (ok) ok = commit_page(c, err);
    /* The new server may have less memory than the old one. */
    size_t count = rows ? MIN(rows->count, c->limit) : 0;
    bool shortens = !ok && err->kind == ERR_LIMIT && count > 1;
    c->limit = shortens ? (count + 3) / 4 : MIN(c->limit + c->limit / 16 + 1, PAGE_ROWS_MAX);
    batch_release(rows);
    return ok || shortens;
}

static bool save_if_due(migration *m, error *err) {
    if (clock_steady_ns() < m->save_due_ns) return true;
    m->save_due_ns = clock_steady_ns() + SAVE_INTERVAL_NS;
    return state_save(m, err);
}

bool task_copy(migration *m, migration_task *t, error *err) {
    task_position *position = &t->position;
    copier c = {.migration = m, .task = t, .limit = PAGE_ROWS_MAX};
    table_init(&c.ties, sizeof(uint64_t), NULL);
    units_format_time(c.from,
                      resumes_by_cursor(t->signal) ? position->from_ns : MAX(position->from_ns, position->last_ns));
    buffer_append(&c.cursor, buffer_slice(&position->cursor));
    bool ok = buffer_ok(&c.cursor, err);
    while (ok && !position->done) {
        ok = copy_page(&c, err) && save_if_due(m, err);
        progress_show(m, t);
    }
    page_free(&c.page);
    buffer_free(&c.cursor);
    buffer_free(&c.request);
    table_free(&c.ties);
    if (!ok) return error_wrap(err, "the %s of %s", signal_name(t->signal), t->project);
    return true;
}
