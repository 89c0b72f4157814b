/* sql.h: a user's own query over the views of model/views/views.h, in the engine's dialect. docs/sql.md has the
 * promises.
 *
 * The text is not trusted. Whatever it says, an engine lets it read those rows and nothing else, change nothing, and
 * take no more than its memory and its time. */
#pragma once

#include "model/views/views.h"
#include "store/scan.h"

#define SQL_LENDERS 2

typedef struct {
    slice text; /* It is UTF-8, and has no NUL. */
    /* Each scan says which rows one signal's view has, all as of one moment. They share their cancel, memory and
     * caveats. */
    scan views[SIGNAL_COUNT];
    size_t row_limit;    /* The sink gets no more rows than this. */
    size_t memory_bytes; /* Running the statement may take this much, beside what reading the views is charged. */
    /* If that is too little, the statement borrows what these budgets have to spare, until someone waits for it. */
    budget *lenders[SQL_LENDERS];
} sql_query;

/* Takes the result: first each column, and then each row, as a JSON array. What it is given is borrowed for that call.
 */
typedef struct sql_sink sql_sink;
struct sql_sink {
    bool (*column)(sql_sink *self, slice name, sql_type type, error *err);
    bool (*row)(sql_sink *self, slice json_array, error *err);
    bool cut; /* The engine sets it if there were more rows than the limit. */
};
