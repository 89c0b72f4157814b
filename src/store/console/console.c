/* The server's side of the console. It sends the rows that the worker last requested for as long as the socket takes
 * them, so reading and computing overlap. A new request ends that at once, and the worker drops what was still on its
 * way. Each message says where its view goes on, so neither side keeps more than a message for a view that is not being
 * read. */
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
    console_channel worker;
    view_request request; /* This is the latest that the worker has sent. */
    bool has_new_request, done;
} session;

#define malformed_message(err) error_fail(err, ERR_IO, "the SQL query's process sent a malformed message")

static bool handle_failure(channel_message *m, error *err) {
    error sent;
    if (!channel_unpack(m, &sent, sizeof sent)) return malformed_message(err);
    return error_fail(err, sent.kind, "%.*s", (int)sizeof sent.message - 1, sent.message);
}

static bool handle_message(session *s, channel_message *m, error *err) {
    sql_type type;
    switch (m->type) {
    case MESSAGE_READ:
        s->has_new_request = true;
        if (!channel_unpack(m, &s->request, sizeof s->request) || s->request.signal >= SIGNAL_COUNT)
            return malformed_message(err);
        return true;
    case MESSAGE_COLUMN:
        if (!channel_unpack(m, &type, sizeof type) || type >= SQL_TYPE_COUNT) return malformed_message(err);
        return s->sink->column(s->sink, m->body, type, err);
    case MESSAGE_RESULT: return s->sink->row(s->sink, m->body, err);
    case MESSAGE_DONE:
        s->sink->cut = m->body.len && m->body.ptr[0];
        s->done = true;
        return true;
    case MESSAGE_FAILED: return handle_failure(m, err);
    case MESSAGE_QUERY:
    case MESSAGE_ROWS: break;
    }
    return malformed_message(err); /* The worker is not trusted, so the type may be any number. */
}

/* Waits a little for the socket, and moves what it can both ways. */
static bool exchange(session *s, error *err) {
    console_channel *c = &s->worker;
    struct pollfd ready = {.fd = c->fd, .events = POLLIN};
    if (channel_unsent(c)) ready.events |= POLLOUT;
    poll(&ready, 1, CANCEL_POLL_MS);
    s->rows->on_wait(s->rows);
    if (!cancel_check(s->query->views->cancel, err)) return false;
    if (ready.revents & ~POLLOUT && !channel_receive(c, err)) return false;
    for (channel_message m; !s->done && channel_next(c, &m);) {
        if (!handle_message(s, &m, err)) return false;
    }
    if (ready.revents & POLLOUT && !channel_send(c, err)) return false;
    if (c->ended && !s->done) return error_fail(err, ERR_IO, "the SQL query's process ended");
    return true;
}

/* Sends the rows that answer one request. */
typedef struct {
    row_sink sink;
    session *session;
    rows_message header;
    packer packer;
    bool stopped;  /* We have told the source to stop. */
    error failure; /* Its kind is 0 unless we stopped because something failed. */
} row_sender;

/* Sends the rows that have been packed, and returns whether the worker wants more. */
static bool send_packed(row_sender *sender) {
    session *s = sender->session;
    if (!packer_flush(&sender->packer, sender->header, &s->worker, &sender->failure)) return false;
    while (channel_unsent(&s->worker)) {
        if (!exchange(s, &sender->failure) || s->done || s->has_new_request) return false;
    }
    return true;
}

/* The source sees any failure as a cancellation, so that it does not take the worker's trouble for damage. */
static bool send_rows(row_sender *sender, error *err) {
    sender->stopped = !send_packed(sender);
    if (sender->stopped) return error_fail(err, ERR_CANCELLED, "the rows are no longer wanted");
    return true;
}

static bool add_row(row_sink *self, const void *row, view_position next, error *err) {
    row_sender *sender = CONTAINER_OF(self, row_sender, sink);
    packer_add(&sender->packer, row);
    sender->header.next = next;
    if (packer_is_full(&sender->packer)) return send_rows(sender, err);
    return true;
}

/* It sends a message even if there are no rows, since that is also how we hear from the worker. */
static bool flush_rows(row_sink *self, error *err) { return send_rows(CONTAINER_OF(self, row_sender, sink), err); }

static bool answer_request(session *s, error *err) {
    view_request request = s->request;
    signal_kind signal = (signal_kind)request.signal;
    s->has_new_request = false;
    row_sender sender = {
        .sink = {.add = add_row, .flush = flush_rows},
        .session = s,
        .header = {.request = request.number, .next = request.from},
    };
    packer_init(&sender.packer, signal, request.columns, s->query->views->memory);
    for (size_t i = 0; i < sender.packer.kind_count; i++) sender.sink.kinds |= UINT64_C(1) << sender.packer.kinds[i];
    bool ok = s->rows->read(s->rows, signal, request.from, &sender.sink, err);
    sender.header.is_last = true;
    ok = ok && send_rows(&sender, err);
    packer_free(&sender.packer);
    if (sender.failure.kind) {
        *err = sender.failure;
        return false;
    }
    return ok || sender.stopped;
}

/* Code that finds no memory where it expects some has no better way to end than by a signal. */
static void explain_exit(const sql_query *query, int status, error *err) {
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
    session s = {.query = query, .rows = rows, .sink = sink};
    channel_init(&s.worker, fd, query->views->memory);
    query_message header = {
        .dialect = rows->dialect, .memory_bytes = query->memory_bytes, .row_limit = query->row_limit};
    memcpy(header.rows_at_most, rows->rows_at_most, sizeof header.rows_at_most);
    channel_put(&s.worker, MESSAGE_QUERY, SLICE_OF_OBJECT(header), query->text);

    bool ok = buffer_ok(&s.worker.out, err);
    while (ok && !s.done) {
        if (s.has_new_request) {
            ok = answer_request(&s, err);
        } else {
            ok = exchange(&s, err);
        }
    }
    int status = child_end(pid);
    if (!ok && s.worker.ended) explain_exit(query, status, err);
    channel_close(&s.worker);
    return ok;
}
