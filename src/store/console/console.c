/* The server's side of the console. A query first runs within its own share of memory, which is enough for nearly all.
 * One that runs out of that is started again, with the memory and the disk space that it can borrow. If that memory is
 * recalled, it is started a last time, with only the space. */
#include "store/console/console.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "base/units.h"
#include "store/console/child.h"
#include "store/console/loan.h"
#include "store/console/streams.h"
#include "store/engine.h"

#define CANCEL_POLL_MS 20

typedef struct {
    const sql_query *query;
    row_source *rows;
    sql_sink *sink;
    size_t memory_bytes;
    memory_loan loan;
    spill_file spill;
    size_t runs;
    size_t columns_given; /* How many the sink has, perhaps from the run before. */
    bool has_given_rows;

    /* The rest is of one run. */
    console_channel worker;
    stream_set streams;
    size_t columns_received;
    bool is_done, has_ended, lacks_memory, is_recalled;
} session;

/* ---- The worker's messages ---- */

static bool handle_failure(session *s, channel_message *m, error *err) {
    error sent;
    if (!channel_unpack(m, &sent, sizeof sent)) return channel_fail_malformed(err);
    s->lacks_memory = sent.kind == ERR_BUSY;
    error_kind kind =
        sent.kind == ERR_INVALID || sent.kind == ERR_LIMIT || sent.kind == ERR_UNSUPPORTED ? sent.kind : ERR_IO;
    return error_fail(err, kind, "%.*s", (int)sizeof sent.message - 1, sent.message);
}

static bool handle_column(session *s, channel_message *m, error *err) {
    sql_type type;
    if (!channel_unpack(m, &type, sizeof type) || type >= SQL_TYPE_COUNT) return channel_fail_malformed(err);
    s->columns_received++;
    if (s->columns_received <= s->columns_given) return true;
    s->columns_given++;
    return s->sink->column(s->sink, m->body, type, err);
}

static bool handle_message(session *s, channel_message *m, error *err) {
    switch (m->type) {
    case MESSAGE_OPEN:
    case MESSAGE_TAKEN:
    case MESSAGE_CLOSE: return streams_handle(&s->streams, m, err);
    case MESSAGE_COLUMN: return handle_column(s, m, err);
    case MESSAGE_RESULT: s->has_given_rows = true; return s->sink->row(s->sink, m->body, err);
    case MESSAGE_DONE:
        s->sink->cut = m->body.len && m->body.ptr[0];
        s->is_done = true;
        return true;
    case MESSAGE_FAILED: return handle_failure(s, m, err);
    case MESSAGE_QUERY:
    case MESSAGE_ROWS: break;
    }
    return channel_fail_malformed(err); /* The worker is not trusted, so the type may be any number. */
}

/* ---- One run ---- */

#define fail_recalled(err) error_fail(err, ERR_BUSY, "ingest needed the memory that the query had borrowed; try again")

/* Waits a little for the socket, and moves what it can both ways. */
static bool transfer(session *s, error *err) {
    console_channel *c = &s->worker;
    struct pollfd ready[] = {{.fd = c->fd, .events = POLLIN}, {.fd = s->streams.wake_fd, .events = POLLIN}};
    mutex_lock(&s->streams.lock);
    if (channel_unsent(c)) ready[0].events |= POLLOUT;
    mutex_unlock(&s->streams.lock);
    poll(ready, COUNT(ready), CANCEL_POLL_MS);
    if (ready[1].revents) eventfd_read(s->streams.wake_fd, &(eventfd_t){0});

    mutex_lock(&s->streams.lock);
    bool ok = !(ready[0].revents & ~POLLOUT) || channel_receive(c, err);
    if (ok && ready[0].revents & POLLOUT) ok = channel_send(c, err);
    s->has_ended = c->ended;
    mutex_unlock(&s->streams.lock);
    return ok;
}

static bool exchange(session *s, error *err) {
    if (!transfer(s, err) || !cancel_check(s->query->views->cancel, err)) return false;
    for (channel_message m; !s->is_done && channel_next(&s->worker, &m);) {
        if (!handle_message(s, &m, err)) return false;
    }
    if (s->is_done) return true;
    if (s->has_ended) return error_fail(err, ERR_IO, "the SQL query's process ended");
    s->is_recalled = loan_is_recalled(&s->loan);
    if (s->is_recalled) return fail_recalled(err);
    return streams_check(&s->streams, err);
}

/* Code that finds no memory where it expects some has no better way to end than by a signal. */
static void explain_exit(session *s, int status, error *err) {
    char limit[UNITS_TEXT_MAX];
    if (!WIFSIGNALED(status)) {
        error_set(err, ERR_IO, "the SQL query's process exited with status %d", WEXITSTATUS(status));
        return;
    }
    s->lacks_memory = WTERMSIG(status) != SIGKILL;
    error_set(err, ERR_LIMIT, "the query's process ended on signal %d; it may have needed more than its %s of memory",
              WTERMSIG(status), units_format_size(limit, s->memory_bytes));
}

/* A scan that knows how many rows its range has says more than cancel_check does. */
static void explain_timeout(const session *s, error *err) {
    error plain;
    cancel_check(&(cancel){0}, &plain);
    const error *of_scan = &s->streams.failure;
    if (of_scan->kind == ERR_TIMEOUT && strcmp(of_scan->message, plain.message) != 0) {
        *err = *of_scan;
        return;
    }
    error_set(err, ERR_TIMEOUT,
              "the query passed its deadline after reading %" PRIu64 " rows, while it was %s; narrow it with from and "
              "to, or with WHERE on the time, the service, an id or an attribute",
              s->streams.rows_sent, of_scan->kind ? "reading more" : "working on those");
}

static bool run_once(session *s, error *err) {
    pid_t pid;
    int fd;
    s->runs++;
    s->columns_received = 0;
    s->has_ended = false;
    s->lacks_memory = false;
    if (!streams_init(&s->streams, s->query, s->rows, &s->worker, err)) return false;
    if (!child_start(s->spill.size ? s->spill.fd : -1, &pid, &fd, err)) {
        streams_end(&s->streams);
        return false;
    }
    channel_init(&s->worker, fd, s->query->views->memory);
    query_message header = {.dialect = s->rows->dialect,
                            .memory_bytes = s->memory_bytes,
                            .row_limit = s->query->row_limit,
                            .is_first_run = s->runs == 1,
                            .spill_bytes = s->spill.size};
    memcpy(header.rows_at_most, s->rows->rows_at_most, sizeof header.rows_at_most);
    channel_put(&s->worker, MESSAGE_QUERY, SLICE_OF_OBJECT(header), s->query->text);

    bool ok = buffer_ok(&s->worker.out, err);
    while (ok && !s->is_done) ok = exchange(s, err);
    int status = child_end(pid);
    loan_give_back(&s->loan);
    streams_end(&s->streams);
    channel_close(&s->worker);
    if (!ok && err->kind == ERR_TIMEOUT) {
        explain_timeout(s, err);
    } else if (!ok && s->has_ended) {
        explain_exit(s, status, err);
    }
    return ok;
}

/* ---- The query ---- */

static bool fail_memory(const session *s, error *err) {
    char limit[UNITS_TEXT_MAX];
    bool has_sketches = s->rows->dialect == DIALECT_DUCKDB;
    return error_fail(err, ERR_LIMIT,
                      "the query needs more than %s, which is all that --memory-limit leaves for SQL; sort, join or "
                      "group fewer rows, %sask the route spans/groups or logs/groups, which can group by any number of "
                      "values, or raise the limit",
                      units_format_size(limit, s->memory_bytes),
                      has_sketches ? "use approx_quantile, approx_count_distinct or approx_top_k, " : "");
}

static bool run_with_loans(session *s, error *err) {
    size_t own_bytes = s->memory_bytes;
    if (s->rows->dialect == DIALECT_DUCKDB) s->spill = loan_take_space(s->rows->engine->spill);
    s->memory_bytes += loan_take(&s->loan, s->query);
    bool ok = run_once(s, err);
    loan_give_back(&s->loan);
    if (s->is_recalled && !s->has_given_rows) {
        s->memory_bytes = own_bytes;
        ok = run_once(s, err);
        if (!ok && s->lacks_memory) {
            s->lacks_memory = false;
            ok = fail_recalled(err);
        }
    }
    spill_file_close(&s->spill);
    return ok;
}

bool console_run(const sql_query *query, row_source *rows, sql_sink *sink, error *err) {
    session s = {.query = query, .rows = rows, .sink = sink, .memory_bytes = query->memory_bytes};
    bool ok = run_once(&s, err);
    if (!ok && s.lacks_memory && !s.has_given_rows) ok = run_with_loans(&s, err);
    if (!ok && s.lacks_memory && !s.has_ended) return fail_memory(&s, err);
    return ok;
}
