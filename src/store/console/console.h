/* console.h: runs a user's SQL in DuckDB or SQLite, in a process of its own that can open nothing.
 *
 *     server                                              worker: `pintail sql-worker`, one for each query
 *     console.c   starts the worker, sends the query  ->  starts the database, enters the sandbox, plans the query
 *     pruning.c   makes a filter of the condition     <-  requests some columns of a view, and says what WHERE asks
 *     streams.c   scans, and sends the columns        ->  hands them to the database
 *     console.c   gives the result to the sink        <-  makes JSON of it
 *
 * The worker only ever gets the rows that the query may see, so there is no path or project for it to get wrong. It
 * is killed when the answer is in or is no longer wanted, which is prompt whatever the database is doing, and the
 * kernel holds it to its memory. */
#pragma once

#include "store/console/worker_main.h"
#include "store/sql.h"

/* The console gives this to a row_source, to receive the rows of the view `metrics`. */
typedef struct point_feed point_feed;
struct point_feed {
    uint64_t kinds; /* Bit k is set if cells of the cell_kind k will be made, so the source may leave out the others. */
    /* Takes a point, which is not looked at again once the source's `give_way` has run. In SQLite's dialect `id` must
     * tell the point from all others, in every reading of the view. */
    bool (*add)(point_feed *self, const point *row, uint64_t id, error *err);
    /* Sends the points so far, which may be all that the query needs. Call it before a step that may take long. */
    bool (*flush)(point_feed *self, error *err);
};

/* An engine's rows for the three views, as of one moment. The console itself reads spans and logs, as blocks.
 *
 * The two functions are called from several threads, but need no lock: while one call runs, another can start or go on
 * only if the first is inside its point_feed. */
typedef struct row_source row_source;
struct row_source {
    engine *engine;
    console_dialect dialect;
    uint64_t end_seq;                    /* Rows with this sequence number or a higher one came after that moment. */
    uint64_t rows_at_most[SIGNAL_COUNT]; /* The database plans its joins by these. */
    /* Gives all the points of a scan, which is that of the query's view or a narrower one. */
    bool (*read_points)(row_source *self, const scan *s, point_feed *feed, error *err);
    /* The console calls this often, unless it is NULL. If ingest needs the memory of unsealed rows, it lets go of those
     * that it holds and returns true. A scan that waits for the worker among unsealed rows then fails. */
    bool (*give_way)(row_source *self);
};

/* Fails as a query does that has had to give way. */
#define console_fail_unsealed(err)                                                                                     \
    error_fail(err, ERR_BUSY, "ingest needed the memory of unsealed rows that the query had yet to read; try again")

/* Runs the query, and blocks until its whole result is in the sink. A mistake in the SQL is ERR_INVALID, and a query
 * that needs more memory than it can get is ERR_LIMIT. If the deadline passes, the error says how far it got. */
bool console_run(const sql_query *query, row_source *rows, sql_sink *sink, error *err);
