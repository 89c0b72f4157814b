/* worker.h: what the parts of the worker share. It has one thread and answers one query, and is then killed, so it
 * frees only what would otherwise add up. */
#pragma once

#include "store/console/channel.h"

struct worker {
    channel server;
    query_message asked;
    const char *sql;
    void *connection;   /* The database's. */
    uint64_t wants;     /* How many have been sent. */
    error scan_failure; /* Why a view could not be read, if its kind is not 0. */
};

/* ---- worker.c ---- */

/* These block, and end the process if the server has gone. */
bool worker_flush(worker *w, error *err);
bool worker_receive(worker *w, message *out, error *err);

/* The next rows of a reading of a view, which moves `want` on. There are none only if they are the last. `cells` last
 * until the next message. */
bool worker_next_rows(worker *w, want_message *want, rows_message *rows, slice *cells, error *err);
/* Queues a row of the result, and sends the queue when it is long. */
bool worker_send_row(worker *w, slice json_array, error *err);

/* Each is always false. The second says in which line and column of the query the error is. */
bool blame_memory(const worker *w, error *err);
bool blame_place(const worker *w, size_t position, bool in_characters, error *err);

/* ---- cell_json.c ---- */

#define RESULT_COLUMNS_MAX 1000

/* Writes a cell of the result, given as the database prints it, by the API's conventions. */
void cell_put_json(json_writer *w, sql_type type, slice text, buffer *scratch);

static inline slice text_or_empty(const char *text) { return slice_of(text ? text : ""); }

/* ---- sandbox.c ---- */

/* A sanitizer's own memory would count against the limit. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANDBOX_CAPS_MEMORY false
#else
#define SANDBOX_CAPS_MEMORY true
#endif

/* Ties this process to the server's life, and puts it last for the CPU and first for the OOM killer. */
void sandbox_yield(void);
/* For good: no more memory than this in all, and no system call that reaches beyond the open descriptors. `*left_bytes`
 * is how much of that memory is still free. */
bool sandbox_enter(size_t memory_bytes, size_t *left_bytes, error *err);
