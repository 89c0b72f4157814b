/* worker.h: the worker's side of the channel, which the code for both databases uses.
 *
 * The worker has one thread and answers one query, and is then killed, so it frees only what would otherwise add up.
 * The functions that talk to the server block, and end the process if the server has gone. */
#pragma once

#include "store/console/channel.h"

#define RESULT_COLUMNS_MAX 1000

struct worker {
    console_channel server;
    query_message query;
    const char *sql;
    void *connection;   /* This is a duckdb_connection or a sqlite3 *. */
    uint64_t requests;  /* How many view_requests have been sent. */
    error scan_failure; /* If its kind is not 0, this says why a view could not be read. */
};

/* Gives the next rows of a view, and moves `request` on past them. A query may read several views by turns, each with
 * its own request, whose `number` starts as 0. There are no rows only if `rows->is_last` is set. `cells` is valid until
 * the next call. */
bool worker_next_rows(worker *w, view_request *request, rows_message *rows, slice *cells, error *err);

/* Queues a column of the result. All of them must come before the first row. */
void worker_send_column(worker *w, sql_type type, const char *name);
/* Queues a row of the result, and sends the queue if it is long. */
bool worker_send_row(worker *w, slice json_array, error *err);

/* Fails with the message for a query that needs more than its memory. */
bool worker_fail_memory(const worker *w, error *err);
/* Prefixes the error with the line and column of a position in the query, and returns false. The position counts
 * characters if `in_characters` is set, and otherwise bytes. */
bool worker_wrap_position(const worker *w, size_t position, bool in_characters, error *err);
