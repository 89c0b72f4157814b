/* condition.h: what a query's WHERE says of the rows of one view, in the form in which the worker tells the server.
 *
 * A condition is only ever a hint. It must hold for every row that the query needs, and may hold for any other, since
 * the database tests the rows again. So whatever part of WHERE is not understood is written as "any row", and there is
 * no NOT: the writer moves a negation down to the tests. */
#pragma once

#include "model/views/views.h"

/* ANDs and ORs may nest this deep. */
#define CONDITION_DEPTH_MAX 24

/* A condition is one of these bytes, and what its comment says. No bytes at all stand for any row too. */
typedef enum {
    CONDITION_ANY,
    CONDITION_AND, /* Conditions, and then CONDITION_END. */
    CONDITION_OR,  /* The same. Without any conditions it holds for no row. */
    CONDITION_END,
    CONDITION_TEST, /* A condition_test. */
} condition_tag;

/* These mean what they do in SQL, so only the first can hold for NULL. Texts are compared by their bytes. */
typedef enum {
    SQL_IS_NULL,
    SQL_IS_NOT_NULL,
    SQL_EQUAL,
    SQL_NOT_EQUAL,
    SQL_LESS,
    SQL_AT_MOST,
    SQL_AT_LEAST,
    SQL_GREATER,
    SQL_LIKE, /* The pattern has no ESCAPE. */
    SQL_ILIKE,
} sql_operator;
#define SQL_OPERATOR_COUNT 10

/* Whether the cell is an object of attributes, whose members a scan can test and give one by one. */
static inline bool cell_has_attributes(cell_kind kind) {
    return kind == CELL_RECORD_ATTRIBUTES || kind == CELL_SERIES_ATTRIBUTES || kind == CELL_RESOURCE;
}

typedef struct {
    size_t column; /* Its place in the view. */
    /* Unless this is empty, the test is of attr(column, key), or of attr_number(column, key) if the constant is a
     * double. */
    slice key;
    sql_operator operation;
    value constant; /* A string, an integer, a double or nothing. A timestamp is an integer of microseconds. */
} condition_test;

static inline void condition_put(buffer *out, condition_tag tag) { buffer_byte(out, (char)tag); }
void condition_put_test(buffer *out, const condition_test *test);

/* Reads what follows CONDITION_TEST, and borrows from it. It returns false unless that is a test of the view. */
bool condition_read_test(pb_reader *r, const sql_view *view, condition_test *out);
