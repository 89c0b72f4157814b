/* console.h: runs a user's SQL in DuckDB or SQLite, in a process of its own that can open nothing.
 *
 *     server                                              worker: `pintail sql-worker`, one for each query
 *     console.c   starts the worker, sends the query  ->  starts the database, enters the sandbox
 *                 reads rows from a row_source        <-  requests some columns of a view, from a position on
 *     packer.c    sends their cells                   ->  hands them to the database
 *                 gives the result to the sink        <-  makes JSON of it
 *
 * The worker only ever gets the rows that the query may see, so there is no path or project for it to get wrong. It
 * is killed when the answer is in or is no longer wanted, which is prompt whatever the database is doing, and the
 * kernel holds it to its memory. */
#pragma once

#include "store/console/worker_main.h"
#include "store/sql.h"

/* A position in the rows of a view. Zero is the start, and only the source knows what any other value means. */
typedef struct {
    uint64_t part, row;
} view_position;

/* The console gives this to a row_source, to receive the rows of one view. */
typedef struct row_sink row_sink;
struct row_sink {
    uint64_t kinds; /* Bit k is set if cells of the cell_kind k will be made, so the source may leave out the others. */
    /* Takes a point or a record, and the position after it. The row is not looked at again once the source's `on_wait`
     * has run. It fails with ERR_CANCELLED when no more rows are wanted. */
    bool (*add)(row_sink *self, const void *row, view_position next, error *err);
    /* Sends the rows so far, which may be all that the query needs. Call it before a step that may take long. */
    bool (*flush)(row_sink *self, error *err);
};

/* An engine's rows for the three views. They must stay the same, and in the same order, while the query runs. */
typedef struct row_source row_source;
struct row_source {
    uint64_t rows_at_most[SIGNAL_COUNT]; /* The database plans its joins by these. */
    /* Gives all rows from a position on, until the sink fails. The position comes from the worker, so it may be any. */
    bool (*read)(row_source *self, signal_kind signal, view_position from, row_sink *sink, error *err);
    /* The console calls this often while it waits for the worker, also from within a sink, so that the source can let
     * go of what others need. */
    void (*on_wait)(row_source *self);
    console_dialect dialect;
};

/* Runs the query, and blocks until its whole result is in the sink. A mistake in the SQL is ERR_INVALID, and a query
 * that needs more than its memory is ERR_LIMIT. */
bool console_run(const sql_query *query, row_source *rows, sql_sink *sink, error *err);
