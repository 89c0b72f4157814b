#include "store/console/worker.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "base/utf8.h"
#include "store/console/sandbox.h"

static void exit_if_server_is_gone(const worker *w) {
    if (w->server.ended) _exit(EXIT_FAILURE);
}

static bool send_all(worker *w, error *err) {
    do {
        if (!channel_send(&w->server, err)) return false;
        exit_if_server_is_gone(w);
    } while (channel_unsent(&w->server));
    return true;
}

static bool receive(worker *w, channel_message *out, error *err) {
    while (!channel_next(&w->server, out)) {
        exit_if_server_is_gone(w);
        if (!channel_receive(&w->server, err)) return false;
    }
    return true;
}

bool worker_next_rows(worker *w, view_request *request, rows_message *rows, slice *cells, error *err) {
    /* The server answers only the latest request, so one that has been superseded is sent again. */
    if (request->number == 0 || request->number != w->requests) {
        w->requests++;
        request->number = w->requests;
        channel_put(&w->server, MESSAGE_READ, SLICE_OF_OBJECT(*request), SLICE(""));
        if (!send_all(w, err)) return false;
    }
    channel_message m;
    do {
        if (!receive(w, &m, err)) return false;
        if (m.type != MESSAGE_ROWS || !channel_unpack(&m, rows, sizeof *rows) || rows->count > CHANNEL_BATCH_ROWS)
            return error_fail(err, ERR_IO, "a malformed message came in place of rows");
    } while (rows->request != request->number || (rows->count == 0 && !rows->is_last));
    request->from = rows->next;
    *cells = m.body;
    return true;
}

void worker_send_column(worker *w, sql_type type, const char *name) {
    channel_put(&w->server, MESSAGE_COLUMN, SLICE_OF_OBJECT(type), slice_of(name));
}

bool worker_send_row(worker *w, slice json_array, error *err) {
    channel_put(&w->server, MESSAGE_RESULT, json_array, SLICE(""));
    if (!buffer_ok(&w->server.out, err)) return false;
    if (channel_unsent(&w->server) >= CHANNEL_BATCH_BYTES) return send_all(w, err);
    return true;
}

bool worker_fail_memory(const worker *w, error *err) {
    char limit[UNITS_TEXT_MAX];
    return error_fail(err, ERR_LIMIT,
                      "the query needs more than %s, the share of --memory-limit for SQL; sort, join or group fewer "
                      "rows, or raise the limit",
                      units_format_size(limit, w->query.memory_bytes));
}

bool worker_wrap_position(const worker *w, size_t position, bool in_characters, error *err) {
    slice sql = slice_of(w->sql);
    size_t line = 1, column = 1, characters = 0;
    for (slice rest = sql; rest.len && (in_characters ? characters : sql.len - rest.len) < position; characters++) {
        bool ends_line = utf8_next(&rest) == '\n';
        line += ends_line;
        column = ends_line ? 1 : column + 1;
    }
    return error_wrap(err, "line %zu, column %zu", line, column);
}

static bool receive_query(worker *w, worker_answer *const *answers, error *err) {
    channel_message m;
    if (!receive(w, &m, err)) return false;
    if (m.type != MESSAGE_QUERY || !channel_unpack(&m, &w->query, sizeof w->query))
        return error_fail(err, ERR_IO, "the SQL query did not arrive");
    if (w->query.dialect >= DIALECT_COUNT || !answers[w->query.dialect])
        return error_fail(err, ERR_UNSUPPORTED, "this build lacks the database that runs this engine's SQL");
    w->sql = strndup(m.body.ptr, m.body.len);
    if (!w->sql) return error_no_memory(err);
    return true;
}

void console_worker_main(worker_answer *const answers[static DIALECT_COUNT]) {
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
        fputs("pintail: " CONSOLE_WORKER_COMMAND " is for the server's own use; see pintail sql --help\n", stderr);
        exit(EXIT_FAILURE);
    }
    sandbox_lower_priority();
    worker w = {0};
    channel_init(&w.server, STDIN_FILENO, NULL);
    error failure = {0};
    bool cut = false;
    if (receive_query(&w, answers, &failure) && answers[w.query.dialect](&w, &cut, &failure)) {
        channel_put(&w.server, MESSAGE_DONE, SLICE_OF_OBJECT(cut), SLICE(""));
    } else {
        if (failure.kind == ERR_BUSY) worker_fail_memory(&w, &failure);
        /* Only whole batches have been sent, so what is queued can go. */
        w.server.out.failed = false;
        buffer_clear(&w.server.out);
        channel_put(&w.server, MESSAGE_FAILED, SLICE_OF_OBJECT(failure), SLICE(""));
    }
    /* If we left first, with rows unread, the server could see a broken socket before our last message. */
    bool ok = send_all(&w, &failure);
    for (channel_message unwanted; ok;) ok = receive(&w, &unwanted, &failure);
    _exit(EXIT_FAILURE);
}
