#include "store/console/worker.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "base/utf8.h"

static bool server_is_there(const worker *w) {
    if (w->server.ended) _exit(EXIT_FAILURE);
    return true;
}

bool worker_flush(worker *w, error *err) {
    do {
        if (!channel_send(&w->server, err)) return false;
    } while (server_is_there(w) && channel_unsent(&w->server));
    return true;
}

bool worker_receive(worker *w, message *out, error *err) {
    while (!channel_next(&w->server, out) && server_is_there(w)) {
        if (!channel_receive(&w->server, err)) return false;
    }
    return true;
}

bool worker_next_rows(worker *w, want_message *want, rows_message *rows, slice *cells, error *err) {
    if (want->number == 0 || want->number != w->wants) {
        want->number = ++w->wants;
        channel_put(&w->server, MESSAGE_WANT, SLICE_OF_OBJECT(*want), SLICE(""));
        if (!worker_flush(w, err)) return false;
    }
    message m;
    do {
        if (!worker_receive(w, &m, err)) return false;
        if (m.type != MESSAGE_ROWS || !message_take(&m, rows, sizeof *rows) || rows->count > CHANNEL_BATCH_ROWS)
            return error_fail(err, ERR_IO, "a malformed message came in place of rows");
    } while (rows->want != want->number || (rows->count == 0 && !rows->is_last));
    want->from = rows->next;
    *cells = m.body;
    return true;
}

bool worker_send_row(worker *w, slice json_array, error *err) {
    channel_put(&w->server, MESSAGE_RESULT, json_array, SLICE(""));
    return buffer_ok(&w->server.out, err) && (channel_unsent(&w->server) < CHANNEL_BATCH_BYTES || worker_flush(w, err));
}

bool blame_memory(const worker *w, error *err) {
    char limit[UNITS_TEXT_MAX];
    return error_fail(err, ERR_LIMIT,
                      "the query needs more than %s, the share of --memory-limit for SQL; sort, join or group fewer "
                      "rows, or raise the limit",
                      units_format_size(limit, w->asked.memory_bytes));
}

bool blame_place(const worker *w, size_t position, bool in_characters, error *err) {
    slice sql = slice_of(w->sql);
    size_t line = 1, column = 1, characters = 0;
    for (slice rest = sql; rest.len && (in_characters ? characters : sql.len - rest.len) < position; characters++) {
        bool ends_line = utf8_next(&rest) == '\n';
        line += ends_line;
        column = ends_line ? 1 : column + 1;
    }
    return error_wrap(err, "line %zu, column %zu", line, column);
}

static bool take_query(worker *w, worker_answer *const *answers, error *err) {
    message m;
    if (!worker_receive(w, &m, err)) return false;
    if (m.type != MESSAGE_QUERY || !message_take(&m, &w->asked, sizeof w->asked))
        return error_fail(err, ERR_IO, "the SQL query did not arrive");
    if (w->asked.dialect >= DIALECT_COUNT || !answers[w->asked.dialect])
        return error_fail(err, ERR_UNSUPPORTED, "this build lacks the database that runs this engine's SQL");
    w->sql = strndup(m.body.ptr, m.body.len);
    return w->sql || error_no_memory(err);
}

void console_worker_main(worker_answer *const answers[static DIALECT_COUNT]) {
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
        fputs("pintail: " CONSOLE_WORKER_COMMAND " is for the server's own use; see pintail sql --help\n", stderr);
        exit(EXIT_FAILURE);
    }
    sandbox_yield();
    worker w = {0};
    channel_init(&w.server, STDIN_FILENO, NULL);
    error failure = {0};
    bool cut = false;
    if (take_query(&w, answers, &failure) && answers[w.asked.dialect](&w, &cut, &failure)) {
        channel_put(&w.server, MESSAGE_DONE, SLICE_OF_OBJECT(cut), SLICE(""));
    } else {
        if (failure.kind == ERR_BUSY) blame_memory(&w, &failure);
        /* Only whole batches have been sent, so what is queued can go. */
        w.server.out.failed = false;
        buffer_clear(&w.server.out);
        channel_put(&w.server, MESSAGE_FAILED, SLICE_OF_OBJECT(failure), SLICE(""));
    }
    /* If we left first, with rows unread, the server could see a broken socket before it sees our last word. */
    bool ok = worker_flush(&w, &failure);
    for (message unwanted; ok;) ok = worker_receive(&w, &unwanted, &failure);
    _exit(EXIT_FAILURE);
}
