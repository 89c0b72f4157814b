/* sql.h: a user's own query over the views of model/views/views.h, in the engine's dialect. docs/sql.md has the
 * promises.
 *
 * The text is not trusted. Whatever it says, an engine lets it read those rows and nothing else, change nothing, and
 * take no more than its memory and its time. */
#pragma once

#include "model/views/views.h"
#include "store/scan.h"

typedef struct {
    slice text; /* UTF-8 without a NUL. */
    /* Which rows each view has, all as of one moment. The three share their cancel, memory and caveats. */
    scan views[SIGNAL_COUNT];
    size_t row_limit;
    size_t memory_bytes; /* Set aside for running the statement, beside what reading the views is charged. */
} sql_query;

/* Takes all columns, and then the rows. What it is given is borrowed for that call. */
typedef struct sql_sink sql_sink;
struct sql_sink {
    bool (*column)(sql_sink *self, slice name, sql_type type, error *err);
    bool (*row)(sql_sink *self, slice json_array, error *err);
    bool cut; /* The engine sets it if there were more rows than the limit. */
};
