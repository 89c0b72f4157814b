/* plan.h: reads from DuckDB's plan what a query needs of each of its scans. For this folder only.
 *
 * DuckDB's C interface tells a table function which columns it needs, and nothing of WHERE or of what is taken from a
 * column. But DuckDB can write out its optimised plan, in which names are resolved, constants are folded, and filters
 * have moved down through subqueries and joins. plan.c follows each column of a scan up through that plan's operators.
 *
 * What is not understood can only make a scan read more: a column that goes into anything unknown is needed whole, and
 * an unknown test holds for any row. */
#pragma once

#include "store/console/duckdb/json_tree.h"
#include "store/console/view_request.h"

/* Each mention of a view in a query gets a number, in the order of binding, as the argument of its table function. */
typedef struct {
    signal_kind signal;
    size_t copies;  /* How often the plan has it. The optimiser may have dropped it, or copied it. */
    uint64_t whole; /* The columns that the query uses in any other way than by attr() of a constant key. */
    key_set keys_of_column[VIEW_COLUMNS_MAX];
    buffer condition; /* Conditions, one after another, which all hold. */
} planned_scan;

typedef struct {
    planned_scan *scans; /* By their numbers. */
    size_t scan_count;
    slice keys[VIEW_KEYS_MAX];
    size_t key_count;
    bool has_exact_quantile; /* Such an aggregate keeps every value that it is given. */
    arena memory;
} query_plan;

/* Reads what json_serialize_plan has written of a statement with so many scans. If that fails, it leaves the plan
 * without scans. */
void plan_read(query_plan *plan, slice json, size_t scan_count);

/* Makes the request for those of `columns` that a scan needs. Its condition is written into `condition`. */
void plan_make_request(const query_plan *plan, size_t scan_number, signal_kind signal, uint64_t columns,
                       buffer *condition, view_request *out);

/* Returns the number of a key, or `key_count` if it has none. */
size_t plan_find_key(const query_plan *plan, slice key);

/* The functions that the macro attr() calls first, and the prefix of those that give the views. */
#define PLAN_IS_PACKED "pintail_is_packed"
#define PLAN_PACKED_MEMBER "pintail_packed_member"
#define PLAN_OWN_PREFIX "pintail_"

/* ---- Between plan.c, plan_operands.c and plan_conditions.c ---- */

/* How a value follows from a column of a scan. */
typedef enum {
    OPERAND_UNKNOWN,
    OPERAND_COLUMN,    /* It is the column, perhaps cast in a way that changes nothing. */
    OPERAND_MEMBER,    /* attr(column, key) */
    OPERAND_NUMBER,    /* attr_number(column, key) */
    OPERAND_LOWERED,   /* lower() of the column, or of its member if there is a key. */
    OPERAND_IS_PACKED, /* The first test of attr(column, ...). */
} operand_kind;

typedef struct {
    operand_kind kind;
    planned_scan *scan;
    size_t column;
    slice key;
    /* A row of the scan can be left out if a filter here turns down its value. That is not so above a LIMIT, say. */
    bool can_prune;
} operand;

/* A column that an operator gives. */
typedef struct {
    operand value;
    /* Unless this is NULL, the column says whether `listed` is among the constants from this one on. */
    const json_node *list;
    operand listed;
} plan_column;

/* The columns that an operator gives. Any past `count` are unknown. */
typedef struct {
    plan_column *items;
    size_t count;
    bool has_more; /* There may be such columns. */
} plan_columns;

/* Returns the column that an expression refers to, or NULL if it is no reference to a known one. */
const plan_column *plan_referenced(const json_node *expression, const plan_columns *inputs);
operand plan_operand(const json_node *expression, const plan_columns *inputs);
/* Gives the value of a constant as a DuckDB type's name and a text, unless it is NULL or has a collation. */
bool plan_constant(const json_node *value_node, slice *type, slice *text);

/* Notes what the scans must give for some JSON, in which there may be expressions at any depth. */
void plan_note_uses(query_plan *plan, const json_node *node, const plan_columns *inputs);
void plan_note_whole(const plan_columns *columns);

/* Adds what an expression of a filter says of each scan to that scan's condition. */
void plan_add_conditions(query_plan *plan, const json_node *expression, const plan_columns *inputs);
