/* worker.h: the worker's side of the channel, which the code for both databases uses.
 *
 * The worker has one thread and answers one query, and is then killed, so it frees only what would otherwise add up.
 * The functions that talk to the server block, and end the process if the server has gone. ERR_BUSY means that the
 * worker's memory has run out. */
#pragma once

#include "store/console/channel.h"
#include "store/console/rows.h"

#define RESULT_COLUMNS_MAX 1000

/* The worker's side of a stream. Zero is one that is not open, and has no rows. */
typedef struct worker_stream worker_stream;
struct worker_stream {
    stream_id id; /* It is 0 unless the stream is open. */
    uint64_t columns;
    view_rows rows; /* Those of the latest message. Their texts are followed by COLUMN_PADDING bytes. */
    struct received *current, *first, *last; /* That message, and those that have come since. */
    uint64_t taken_bytes;                    /* The server has yet to hear that these are done with. */
    worker_stream *next;                     /* Another that is open. */
};

struct worker {
    console_channel server; /* It serves only for sending. */
    query_message query;
    const char *sql;
    void *connection; /* This is a duckdb_connection or a sqlite3 *. */
    worker_stream *streams;
    stream_id last_stream;
    error scan_failure; /* If its kind is not 0, this says why a view could not be read. */
};

/* Asks for the rows of a view. The stream must not be open, and must not move until it is closed. */
bool worker_open_stream(worker *w, worker_stream *s, const view_request *request, error *err);
/* Replaces the stream's rows with the next. At the end there are none, and it closes the stream. */
bool worker_next_rows(worker *w, worker_stream *s, error *err);
/* Frees the stream's rows, and ends its scan. It does nothing if the stream is not open. */
void worker_close_stream(worker *w, worker_stream *s);

/* Queues a column of the result. All of them must come before the first row. */
void worker_send_column(worker *w, sql_type type, const char *name);
/* Queues a row of the result, and sends the queue if it is long. */
bool worker_send_row(worker *w, slice json_array, error *err);

/* Prefixes the error with the line and column of a position in the query, and returns false. The position counts
 * characters if `in_characters` is set, and otherwise bytes. */
bool worker_wrap_position(const worker *w, size_t position, bool in_characters, error *err);
