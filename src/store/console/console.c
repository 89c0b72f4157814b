/* The server's side. It sends the rows that the worker last wanted for as long as the socket takes them, so reading and
 * computing overlap. A new want ends that at once, and the worker drops what was still on its way: each message says
 * where its view goes on, so neither side keeps more than a message for a view that is not being read. */
#include "store/console/console.h"

#include <poll.h>
#include <sys/wait.h>

#include "base/units.h"
#include "store/console/child.h"
#include "store/console/packer.h"

#define CANCEL_POLL_MS 20

typedef struct {
    const sql_query *query;
    row_source *rows;
    sql_sink *sink;
    channel worker;
    want_message want;
    bool want_is_new, done;
} session;

#define garbled(err) error_fail(err, ERR_IO, "the SQL query's process sent a malformed message")

static bool take_failure(message *m, error *err) {
    error sent;
    if (!message_take(m, &sent, sizeof sent)) return garbled(err);
    return error_fail(err, sent.kind, "%.*s", (int)sizeof sent.message - 1, sent.message);
}

static bool take_message(session *s, message *m, error *err) {
    sql_type type;
    switch (m->type) {
    case MESSAGE_WANT:
        s->want_is_new = true;
        return (message_take(m, &s->want, sizeof s->want) && s->want.signal < SIGNAL_COUNT) || garbled(err);
    case MESSAGE_COLUMN:
        if (!message_take(m, &type, sizeof type) || type >= SQL_TYPE_COUNT) return garbled(err);
        return s->sink->column(s->sink, m->body, type, err);
    case MESSAGE_RESULT: return s->sink->row(s->sink, m->body, err);
    case MESSAGE_DONE:
        s->sink->cut = m->body.len && m->body.ptr[0];
        s->done = true;
        return true;
    case MESSAGE_FAILED: return take_failure(m, err);
    default: return garbled(err);
    }
}

/* Waits a little for the socket, and moves what it can both ways. */
static bool exchange(session *s, error *err) {
    channel *c = &s->worker;
    struct pollfd ready = {c->fd, (short)(POLLIN | (channel_unsent(c) ? POLLOUT : 0))};
    poll(&ready, 1, CANCEL_POLL_MS);
    s->rows->tend(s->rows);
    if (!cancel_check(s->query->views->cancel, err) || (ready.revents & ~POLLOUT && !channel_receive(c, err)))
        return false;
    for (message m; !s->done && channel_next(c, &m);) {
        if (!take_message(s, &m, err)) return false;
    }
    if (ready.revents & POLLOUT && !channel_send(c, err)) return false;
    return s->done || !c->ended || error_fail(err, ERR_IO, "the SQL query's process ended");
}

/* The answer to one want. */
typedef struct {
    row_sink sink;
    session *session;
    rows_message header;
    packer packer;
    bool stopped;  /* By us, and not by the source. */
    error failure; /* Why, if its kind is not 0. */
} delivery;

/* To the source any failure is a cancellation, so that it does not lay the worker's trouble on a segment. */
static bool ship(delivery *d, error *err) {
    session *s = d->session;
    d->stopped = !packer_ship(&d->packer, d->header, &s->worker, &d->failure);
    while (!d->stopped && channel_unsent(&s->worker))
        d->stopped = !exchange(s, &d->failure) || s->done || s->want_is_new;
    return !d->stopped || error_fail(err, ERR_CANCELLED, "the rows are no longer wanted");
}

static bool add_row(row_sink *self, const void *row, row_place next, error *err) {
    delivery *d = CONTAINER_OF(self, delivery, sink);
    packer_add(&d->packer, row);
    d->header.next = next;
    return !packer_is_full(&d->packer) || ship(d, err);
}

/* Even without rows, since that is also how we hear from the worker. */
static bool flush_rows(row_sink *self, error *err) { return ship(CONTAINER_OF(self, delivery, sink), err); }

static bool deliver(session *s, error *err) {
    want_message want = s->want;
    signal_kind signal = (signal_kind)want.signal;
    s->want_is_new = false;
    delivery d = {{0, add_row, flush_rows}, s, {.want = want.number, .next = want.from}};
    packer_init(&d.packer, signal, want.columns, s->query->views->memory);
    for (size_t i = 0; i < d.packer.kind_count; i++) d.sink.kinds |= UINT64_C(1) << d.packer.kinds[i];
    bool ok = s->rows->read(s->rows, signal, want.from, &d.sink, err);
    d.header.is_last = true;
    ok = ok && ship(&d, err);
    packer_free(&d.packer);
    if (d.failure.kind) *err = d.failure;
    return ok || (d.stopped && !d.failure.kind);
}

/* Code that finds no memory where it expects some has no better way to end than by a signal. */
static void explain_end(const sql_query *query, int status, error *err) {
    char limit[UNITS_TEXT_MAX];
    if (!WIFSIGNALED(status)) {
        error_set(err, ERR_IO, "the SQL query's process exited with status %d", WEXITSTATUS(status));
        return;
    }
    error_set(err, ERR_LIMIT, "the query's process ended on signal %d; it may have needed more than its %s of memory",
              WTERMSIG(status), units_format_size(limit, query->memory_bytes));
}

bool console_run(const sql_query *query, row_source *rows, sql_sink *sink, error *err) {
    pid_t pid;
    int fd;
    if (!child_start(&pid, &fd, err)) return false;
    session s = {query, rows, sink};
    channel_init(&s.worker, fd, query->views->memory);
    query_message asked = {rows->dialect, query->memory_bytes, query->row_limit};
    memcpy(asked.rows_at_most, rows->rows_at_most, sizeof asked.rows_at_most);
    channel_put(&s.worker, MESSAGE_QUERY, SLICE_OF_OBJECT(asked), query->text);

    bool ok = buffer_ok(&s.worker.out, err);
    while (ok && !s.done) ok = s.want_is_new ? deliver(&s, err) : exchange(&s, err);
    int status = child_end(pid);
    if (!ok && s.worker.ended) explain_end(query, status, err);
    channel_close(&s.worker);
    return ok;
}
