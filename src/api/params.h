/* params.h: a request's parameters, checked. Each error names the parameter. */
#pragma once

#include "api/route.h"
#include "query/records.h"

#define PARAMS_LIMIT_DEFAULT 50
#define PARAMS_LIMIT_MAX 10000
#define PARAMS_BUCKETS_MAX 100000

typedef enum {
    PARAM_FROM,
    PARAM_TO,
    PARAM_Q,
    PARAM_STEP,
    PARAM_LIMIT,
    PARAM_CURSOR,
    PARAM_STAT,
    PARAM_NAME,
    PARAM_AGG,
    PARAM_BY,
    PARAM_SORT,
    PARAM_ORDER,
    PARAM_REST,
    PARAM_EXTRACT,
    PARAM_INCLUDE,
    PARAM_POSITION,
    PARAM_STATE,
    PARAM_NEW,
    PARAM_KEY,
    PARAM_KEYS,
    PARAM_CONTAINS,
    PARAM_FORMAT,
    PARAM_COLUMNS,
    PARAM_IDS,
    PARAM_SELECTION,
    PARAM_SELECTION_FROM,
    PARAM_SELECTION_TO,
    PARAM_COUNT,
} param_name;

/* A set of parameters has one of these bits for each. */
#define PARAM_BIT(name) (1u << (name))
#define PARAMS_TIMES (PARAM_BIT(PARAM_FROM) | PARAM_BIT(PARAM_TO))

/* The decoded values. That of an absent parameter is empty. */
typedef struct {
    slice of[PARAM_COUNT];
} params;

/* Reads the parameters in `wanted`, which is the set of all that the route takes. */
bool params_read(route_call *call, unsigned wanted, params *out, error *err);

/* Sets the query's range and filter. */
bool params_range(const params *p, int64_t now_ns, query *q, error *err);
/* Sets the query's step. Call it after params_range. */
bool params_step(const params *p, query *q, error *err);
/* Gives the name of a metric, and fails if there is none. */
bool params_metric(const params *p, slice *name, error *err);

/* These leave their result as it is if the parameter is absent. */
bool params_time(const params *p, param_name name, int64_t now_ns, int64_t *time_ns, error *err);
bool params_limit(const params *p, size_t max, size_t *limit, error *err);
bool params_flag(const params *p, param_name name, bool *flag, error *err);
bool params_choice(const params *p, param_name name, const char *const *choices, size_t count, unsigned *index,
                   error *err);
/* Reads a list of choices with commas between them, and sets a bit for each. */
bool params_set(const params *p, param_name name, const char *const *choices, size_t count, unsigned *bits, error *err);

/* Does what params_choice does, for text that is not a parameter. An error starts with `name`. */
bool params_choose(const char *name, slice text, const char *const *choices, size_t count, unsigned *index, error *err);

/* These read and write a row's position. As text, positions sort in the order of their rows. */
bool params_position(const params *p, row_position *out, error *err);
void position_write(json_writer *w, row_position position);

/* Where the next page starts. It has the range too, so that "now" stays where it was. */
typedef struct {
    int64_t from_ns, to_ns;
    bool by_position; /* The page starts at `before` if this is set, and otherwise at `offset`. */
    row_position before;
    size_t offset;
    bool by_duration; /* The rows are sorted by duration, and the one at `before` has this one. */
    int64_t duration_ns;
} cursor;

/* Reads the cursor, whose range replaces the one that params_range has set. Without a cursor, `out` is the start of the
 * list. A cursor by position is by duration too if `sort` says so. */
bool params_cursor(const params *p, bool by_position, query *q, cursor *out, error *err);
void cursor_write(json_writer *w, const cursor *c);
#define CURSOR_TEXT_SIZE 97
/* Writes a cursor into `text`, and returns that. */
const char *cursor_format(char text[static CURSOR_TEXT_SIZE], const cursor *c);

bool params_tail_cursor(const params *p, tail_cursor *out, error *err);
void tail_cursor_write(json_writer *w, const tail_cursor *place);
