#include "store/console/worker.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* A message is read straight into a block of its own, where the database can use it. */
typedef struct received {
    struct received *next;
    channel_message message;
    char bytes[];
} received;

static void read_fully(const worker *w, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t more = read(w->server.fd, (char *)bytes + done, size - done);
        if (more == 0 || (more < 0 && errno != EINTR)) _exit(EXIT_FAILURE);
        done += (size_t)MAX(more, 0);
    }
}

/* Returns the next message, which the caller frees, or NULL without memory. No other can be read after that. */
static received *receive(const worker *w) {
    message_header header;
    read_fully(w, &header, sizeof header);
    received *r = malloc(sizeof *r + header.size + COLUMN_PADDING);
    if (!r) return NULL;
    *r = (received){.message = {.type = (message_type)header.type, .body = {r->bytes, header.size}}};
    read_fully(w, r->bytes, header.size);
    memset(r->bytes + header.size, 0, COLUMN_PADDING);
    return r;
}

/* ---- Streams ---- */

bool worker_open_stream(worker *w, worker_stream *s, const view_request *request, error *err) {
    assert(s->id == 0);
    *s = (worker_stream){.id = ++w->last_stream, .columns = request->columns, .next = w->streams};
    w->streams = s;
    buffer bytes = {0};
    view_request_write(&bytes, request);
    bool ok = buffer_ok(&bytes, err);
    if (ok) channel_put(&w->server, MESSAGE_OPEN, SLICE_OF_OBJECT(s->id), buffer_slice(&bytes));
    buffer_free(&bytes);
    return ok && send_all(w, err);
}

/* Receives one message, and adds it to its stream if that is still open. */
static bool receive_rows(worker *w, error *err) {
    received *r = receive(w);
    if (!r) return error_no_memory(err);
    stream_id id;
    if (r->message.type != MESSAGE_ROWS || !channel_unpack(&r->message, &id, sizeof id)) {
        free(r);
        return error_fail(err, ERR_IO, "a malformed message came in place of rows");
    }
    worker_stream *s = w->streams;
    while (s && s->id != id) s = s->next;
    if (!s) {
        free(r);
        return true;
    }
    *(s->first ? &s->last->next : &s->first) = r;
    s->last = r;
    return true;
}

/* The server waits only once a whole window is untaken, so it need not hear of each message. */
static bool take_first(worker *w, worker_stream *s, error *err) {
    s->current = s->first;
    s->first = s->current->next;
    s->taken_bytes += s->current->message.body.len;
    if (s->taken_bytes < STREAM_WINDOW_BYTES / 3) return true;
    channel_put(&w->server, MESSAGE_TAKEN, SLICE_OF_OBJECT(s->id), SLICE_OF_OBJECT(s->taken_bytes));
    s->taken_bytes = 0;
    return send_all(w, err);
}

bool worker_next_rows(worker *w, worker_stream *s, error *err) {
    if (s->id == 0) return true;
    free(s->current);
    s->current = NULL;
    s->rows.count = 0;
    while (!s->first) {
        if (!receive_rows(w, err)) return false;
    }
    if (!take_first(w, s, err)) return false;
    if (s->current->message.body.len) return rows_read(s->current->message.body, s->columns, &s->rows, err);
    worker_close_stream(w, s);
    return true;
}

void worker_close_stream(worker *w, worker_stream *s) {
    if (s->id == 0) return;
    channel_put(&w->server, MESSAGE_CLOSE, SLICE_OF_OBJECT(s->id), SLICE(""));
    send_all(w, &(error){0}); /* If the queue has failed, so does whatever is sent next. */
    worker_stream **link = &w->streams;
    while (*link != s) link = &(*link)->next;
    *link = s->next;
    free(s->current);
    while (s->first) {
        received *unread = s->first;
        s->first = unread->next;
        free(unread);
    }
    *s = (worker_stream){0};
}

/* ---- The query and its result ---- */

void worker_send_column(worker *w, sql_type type, const char *name) {
    channel_put(&w->server, MESSAGE_COLUMN, SLICE_OF_OBJECT(type), slice_of(name));
}

bool worker_send_row(worker *w, slice json_array, error *err) {
    channel_put(&w->server, MESSAGE_RESULT, json_array, SLICE(""));
    if (!buffer_ok(&w->server.out, err)) return false;
    if (channel_unsent(&w->server) >= CHANNEL_BATCH_BYTES) return send_all(w, err);
    return true;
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
    received *r = receive(w);
    if (!r) return error_no_memory(err);
    bool is_query = r->message.type == MESSAGE_QUERY && channel_unpack(&r->message, &w->query, sizeof w->query);
    w->sql = strndup(r->message.body.ptr, r->message.body.len);
    free(r);
    if (!is_query) return error_fail(err, ERR_IO, "the SQL query did not arrive");
    if (w->query.dialect >= DIALECT_COUNT || !answers[w->query.dialect])
        return error_fail(err, ERR_UNSUPPORTED, "this build lacks the database that runs this engine's SQL");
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
    buffer_reserve(&w.server.out, 2 * sizeof(error)); /* So that even a lack of memory can be reported. */
    error failure = {0};
    bool cut = false;
    if (receive_query(&w, answers, &failure) && answers[w.query.dialect](&w, &cut, &failure)) {
        channel_put(&w.server, MESSAGE_DONE, SLICE_OF_OBJECT(cut), SLICE(""));
    } else {
        /* Only whole batches have been sent, so what is queued can go. */
        w.server.out.failed = false;
        buffer_clear(&w.server.out);
        channel_put(&w.server, MESSAGE_FAILED, SLICE_OF_OBJECT(failure), SLICE(""));
    }
    /* If we left first, with rows unread, the server could see a broken socket before our last message. */
    bool ok = send_all(&w, &failure);
    for (char unwanted[4 * KIB]; ok;) ok = read(STDIN_FILENO, unwanted, sizeof unwanted) > 0;
    _exit(EXIT_FAILURE);
}
