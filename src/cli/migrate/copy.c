/* Pages of the old server's export go to the new server, which keeps the rows that it lacks.
 *
 * Two spans or logs may be alike in every way, and a page may end between them. The new server would then take the
 * second for the first, so each page says how many like each of its rows came before. Only rows of one time can be
 * alike, so only those of the latest time are remembered, and a later run starts with that time. A page of points never
 * ends between two that are alike. */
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
    task *task;
    char from[UNITS_TEXT_MAX];
    size_t limit;
    buffer cursor; /* Of the next page that is to be stored. */
    reply_page page;
    buffer request; /* The page, as protobuf. */
    table ties;     /* By likeness: how many of the rows at the place's last time have been stored. */
    uint64_t tie_count;
} copier;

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
        if (!calls_may_repeat(m, m->old_server, &since_ns, err)) return false;
    }
    buffer_clear(&c->request);
    return otlp_json_to_protobuf(c->task->signal, c->page.contents, &c->request, err);
}

static bool decode_page(copier *c, batch **rows, error *err) {
    otlp_payload payload = {c->task->signal, .received_ns = clock_wall_ns(), .body = buffer_slice(&c->request)};
    otlp_options anything = {payload.body.len, .oldest_ns = INT64_MIN, .newest_ns = INT64_MAX};
    otlp_result decoded;
    if (!otlp_decode(&payload, &anything, &decoded, err)) return false;
    *rows = decoded.rows;
    return decoded.refused_total == 0 || error_fail(err, ERR_INVALID, "%s", decoded.message);
}

static void put_earlier_rows(copier *c, const batch *rows) {
    if (c->tie_count == 0 || rows->min_time_ns > c->task->place.last_ns) return;
    size_t begun = pb_begin(&c->request, REQUEST_EARLIER_ROWS);
    for (size_t i = 0; i < rows->count; i++) {
        hash128 likeness = row_identity_in_batch(rows, i);
        const uint64_t *count = table_find(&c->ties, SLICE_OF_OBJECT(likeness));
        pb_write_varint(&c->request, count ? *count : 0);
    }
    pb_end(&c->request, begun);
}

static bool offer_page(copier *c, const batch *rows, error *err) {
    task *t = c->task;
    rows_path path;
    json_t *reply;
    put_earlier_rows(c, rows);
    client_request request = {calls_path(&path, t->signal, ""), &(client_param){"project", t->project}, 1,
                              .content_type = "application/x-protobuf", .body = buffer_slice(&c->request)};
    if (!buffer_ok(&c->request, err) || !calls_json(c->migration, c->migration->new_server, request, &reply, err))
        return false;
    json_int_t stored = 0, present = 0, too_old = 0;
    json_unpack(reply, "{s:I,s:I,s:I}", "stored", &stored, "present", &present, "too_old", &too_old);
    json_decref(reply);
    t->stored += stored;
    t->present += present;
    t->too_old += too_old;
    return (size_t)(stored + present + too_old) == rows->count ||
           error_fail(err, ERR_INVALID, "the new server did not account for every row of a page");
}

static void count_read(task_place *place, int64_t time_ns, uint64_t rows) {
    place->read += rows;
    if (time_ns >= place->counted_from_ns) place->counted += rows;
}

static void pass_ties(copier *c) {
    count_read(&c->task->place, c->task->place.last_ns, c->tie_count);
    c->tie_count = 0;
    table_free(&c->ties);
    table_init(&c->ties, sizeof(uint64_t), NULL);
}

/* Moves the place past rows that the new server has. */
static bool pass_rows(copier *c, const batch *rows, error *err) {
    task_place *place = &c->task->place;
    if (rows->max_time_ns > place->last_ns) {
        pass_ties(c);
        place->last_ns = rows->max_time_ns;
    }
    for (size_t i = 0; i < rows->count; i++) {
        if (rows->signal == SIGNAL_METRICS || batch_time_ns(rows, i) < place->last_ns) {
            count_read(place, batch_time_ns(rows, i), 1);
            continue;
        }
        hash128 likeness = row_identity_in_batch(rows, i);
        uint64_t *count = table_upsert(&c->ties, SLICE_OF_OBJECT(likeness), NULL);
        if (!count) return error_no_memory(err);
        ++*count;
        c->tie_count++;
    }
    return true;
}

static bool pass_page(copier *c, error *err) {
    task_place *place = &c->task->place;
    SWAP(c->cursor, c->page.cursor);
    place->done = c->cursor.len == 0;
    if (place->done) pass_ties(c);
    buffer_clear(&place->cursor);
    if (c->task->signal == SIGNAL_METRICS) buffer_append(&place->cursor, buffer_slice(&c->cursor));
    return buffer_ok(&place->cursor, err);
}

static bool copy_page(copier *c, error *err) {
    batch *rows = NULL;
    bool ok = fetch_page(c, err) && decode_page(c, &rows, err) &&
              (rows->count == 0 || (offer_page(c, rows, err) && pass_rows(c, rows, err))) && pass_page(c, err);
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

bool task_copy(migration *m, task *t, error *err) {
    task_place *place = &t->place;
    copier c = {m, t, .limit = PAGE_ROWS_MAX};
    table_init(&c.ties, sizeof(uint64_t), NULL);
    units_format_time(c.from, t->signal == SIGNAL_METRICS ? place->from_ns : MAX(place->from_ns, place->last_ns));
    bool ok = buffer_append(&c.cursor, buffer_slice(&place->cursor)) || error_no_memory(err);
    while (ok && !place->done) {
        ok = copy_page(&c, err) && save_if_due(m, err);
        progress_show(m, t);
    }
    page_free(&c.page);
    buffer_free(&c.cursor);
    buffer_free(&c.request);
    table_free(&c.ties);
    return ok || error_wrap(err, "the %s of %s", signal_name(t->signal), t->project);
}
