/* views.h: the views `spans`, `logs` and `metrics`, as docs/sql.md promises them for every engine.
 *
 * A cell is a function of the row alone, so a row looks the same wherever it is stored. Columns may be added, at the
 * end, but never removed or changed. */
#pragma once

#include "model/metric.h"
#include "model/observations.h"

/* The types of columns, which are so few that any SQL engine has them. */
typedef enum { SQL_TEXT, SQL_INTEGER, SQL_REAL, SQL_BOOLEAN, SQL_TIMESTAMP, SQL_JSON } sql_type;
#define SQL_TYPE_COUNT 6

const char *sql_type_name(sql_type type);

/* What a column holds. */
typedef enum {
    /* These depend on the source alone. */
    CELL_SERVICE,
    CELL_RESOURCE,
    CELL_SCOPE,

    /* These depend on the series alone. */
    CELL_METRIC_NAME,
    CELL_METRIC_TYPE,
    CELL_UNIT,
    CELL_TEMPORALITY,
    CELL_MONOTONIC,
    CELL_SERIES_ID,
    CELL_SERIES_ATTRIBUTES,

    /* The rest depend on the row, which for these three may be of any signal. */
    CELL_TIME,
    CELL_TIME_NS,
    CELL_FLAGS,
    /* Spans and logs. */
    CELL_TRACE_ID,
    CELL_SPAN_ID,
    CELL_RECORD_ATTRIBUTES,
    /* Spans. */
    CELL_PARENT_ID,
    CELL_SPAN_NAME,
    CELL_KIND,
    CELL_STATUS,
    CELL_STATUS_MESSAGE,
    CELL_DURATION_MS,
    CELL_DURATION_NS,
    CELL_ENDPOINT,
    CELL_TASK,
    CELL_EVENTS,
    CELL_LINKS,
    CELL_TRACE_STATE,
    /* Logs. */
    CELL_SEVERITY,
    CELL_SEVERITY_NUMBER,
    CELL_SEVERITY_TEXT,
    CELL_BODY,
    CELL_EVENT_NAME,
    CELL_OBSERVED_NS,
    /* Points. */
    CELL_START_NS,
    CELL_VALUE,
    CELL_VALUE_INT,
    CELL_OBSERVATIONS,
    CELL_SUM,
    CELL_MIN,
    CELL_MAX,
    CELL_BUCKETS,
    CELL_QUANTILES,
    CELL_EXEMPLARS,
    CELL_KINDS,
} cell_kind;

static inline bool cell_is_of_source(cell_kind kind) {
    return kind == CELL_SERVICE || kind == CELL_RESOURCE || kind == CELL_SCOPE;
}
static inline bool cell_is_of_series(cell_kind kind) {
    return kind == CELL_METRIC_NAME || kind == CELL_METRIC_TYPE || kind == CELL_UNIT || kind == CELL_TEMPORALITY ||
           kind == CELL_MONOTONIC || kind == CELL_SERIES_ID || kind == CELL_SERIES_ATTRIBUTES;
}

typedef struct {
    const char *name;
    sql_type type;
    cell_kind kind;
} view_column;

#define VIEW_COLUMNS_MAX 64

/* A view has the name of its signal. */
typedef struct {
    const view_column *columns;
    size_t count;
} sql_view;

extern const sql_view sql_views[SIGNAL_COUNT];

/* The scratch memory in which one thread makes cells. */
typedef struct {
    buffer text, work;
    observations observed;
} cell_scratch;

void cell_scratch_init(cell_scratch *scratch, account *memory);
void cell_scratch_free(cell_scratch *scratch);
/* Returns true unless memory was refused, in which case the cells that were made since are wrong. */
bool cell_scratch_ok(const cell_scratch *scratch, error *err);

/* These return one cell. SQL's NULL is an empty value, text and JSON are strings, and a timestamp is an integer of
 * microseconds. A string lasts until the next cell is made, and no longer than the row. */
value cell_of_source(cell_kind kind, const source *from, cell_scratch *scratch);
value cell_of_record(cell_kind kind, const record *row, cell_scratch *scratch);
value cell_of_point(cell_kind kind, const point *row, cell_scratch *scratch);
