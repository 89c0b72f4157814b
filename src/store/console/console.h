/* console.h: runs a user's SQL in DuckDB or SQLite, in a process of its own that can open nothing.
 *
 *     server                                              worker: `pintail sql-worker`, one for each query
 *     console.c   starts the worker, sends the query  ->  starts the database, enters the sandbox
 *                 reads rows from a row_source        <-  wants some columns of a view, from a place on
 *     packer.c    sends their cells                   ->  hands them to the database
 *                 gives the result to the sink        <-  makes JSON of it
 *
 * The worker only ever gets the rows that the query may see, so there is no path or project for it to get wrong. It
 * is killed when the answer is in or is no longer wanted, which is prompt whatever the database is doing, and the
 * kernel holds it to its memory. */
#pragma once

#include "store/console/worker_main.h"
#include "store/sql.h"

/* Where a reading of a view goes on. Zero is its start; otherwise only the source knows what it means. */
typedef struct {
    uint64_t part, row;
} row_place;

typedef struct row_sink row_sink;
struct row_sink {
    uint64_t kinds; /* Bit k is set if cells of the cell_kind k will be made. */
    /* `row` is a point or a record. It is not looked at again once the source's `tend` has run. */
    bool (*add)(row_sink *self, const void *row, row_place next, error *err);
    /* Passes on the rows so far, which may be all that the query needs, before a step that may take long. */
    bool (*flush)(row_sink *self, error *err);
};

/* The views' rows, which stay the same and in the same order for as long as the query runs. */
typedef struct row_source row_source;
struct row_source {
    uint64_t rows_at_most[SIGNAL_COUNT];
    /* Gives all rows from a place on, until the sink fails. The place comes from the worker, so it may be any. */
    bool (*read)(row_source *self, signal_kind signal, row_place from, row_sink *sink, error *err);
    /* Runs often while the console waits for its worker, also from within a sink. */
    void (*tend)(row_source *self);
    console_dialect dialect;
};

/* A mistake in the SQL is ERR_INVALID, and a want of memory ERR_LIMIT. */
bool console_run(const sql_query *query, row_source *rows, sql_sink *sink, error *err);
