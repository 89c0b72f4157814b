/* Writes what the expression of a filter says of one scan, as a condition (store/console/condition.h). */
#include "store/console/duckdb/plan.h"

/* An AND goes around all the expressions of a scan, and one test may take another level. */
#define DEPTH_MAX (CONDITION_DEPTH_MAX - 2)
/* No filter has room for a longer list. */
#define LIST_MAX FILTER_MAX_TERMS

typedef struct {
    planned_scan *scan;
    const plan_columns *inputs;
} condition_writer;

static void put_tag(const condition_writer *w, condition_tag tag) { condition_put(&w->scan->condition, tag); }

/* ---- Tests of one operand ---- */

/* The constant's type must be the operand's, or the two would not compare as the server takes them to. */
static bool read_constant(const operand *o, const json_node *value_node, value *out) {
    slice type, text;
    if (!plan_constant(value_node, &type, &text)) return false;
    sql_type wanted = sql_views[o->scan->signal].columns[o->column].type;
    if (o->kind != OPERAND_COLUMN) wanted = o->kind == OPERAND_NUMBER ? SQL_REAL : SQL_TEXT;
    *out = value_of_int(0);
    switch (wanted) {
    case SQL_TEXT: *out = value_of_string(text); return slice_equal(type, SLICE("VARCHAR"));
    case SQL_INTEGER: return slice_equal(type, SLICE("BIGINT")) && text_to_i64(text, &out->integer);
    case SQL_REAL:
        out->type = VALUE_DOUBLE;
        return slice_equal(type, SLICE("DOUBLE")) && text_to_double(text, &out->real);
    case SQL_TIMESTAMP:
        if (!slice_equal(type, SLICE("TIMESTAMP")) && !slice_equal(type, SLICE("TIMESTAMP WITH TIME ZONE")))
            return false;
        return text_to_i64(text, &out->integer);
    case SQL_BOOLEAN:
    case SQL_JSON: return false;
    }
    UNREACHABLE();
}

static bool is_testable(const condition_writer *w, const operand *o) {
    return o->kind != OPERAND_UNKNOWN && o->kind != OPERAND_IS_PACKED && o->scan == w->scan && o->can_prune;
}

static void put_test(const condition_writer *w, const operand *o, sql_operator operation, value constant) {
    if (!is_testable(w, o) || (operation == SQL_IS_NULL && o->kind != OPERAND_COLUMN)) {
        put_tag(w, CONDITION_ANY);
        return;
    }
    if (o->kind == OPERAND_LOWERED) {
        bool finds_text = operation == SQL_EQUAL || operation == SQL_LIKE || operation == SQL_ILIKE;
        operation = finds_text ? SQL_ILIKE : SQL_IS_NOT_NULL;
    }
    condition_test test = {.column = o->column, .key = o->key, .operation = operation, .constant = constant};
    condition_put_test(&w->scan->condition, &test);
}

static void put_not_null(const condition_writer *w, const operand *o) { put_test(w, o, SQL_IS_NOT_NULL, (value){0}); }

/* No comparison holds for NULL, which is something to go by even if the other side is unknown. */
static void put_comparison(const condition_writer *w, const operand *o, sql_operator operation,
                           const json_node *value_node) {
    value constant;
    if (is_testable(w, o) && read_constant(o, value_node, &constant)) {
        put_test(w, o, operation, constant);
    } else {
        put_not_null(w, o);
    }
}

static const json_node *value_of(const json_node *expression) {
    return json_says(expression, "expression_class", "BOUND_CONSTANT") ? json_get(expression, "value") : NULL;
}

/* ---- Comparisons ---- */

typedef struct {
    const char *type;
    sql_operator operation, negated, mirrored;
} comparison;

static const comparison comparisons[] = {
    {"COMPARE_EQUAL", SQL_EQUAL, SQL_NOT_EQUAL, SQL_EQUAL},
    {"COMPARE_NOTEQUAL", SQL_NOT_EQUAL, SQL_EQUAL, SQL_NOT_EQUAL},
    {"COMPARE_LESSTHAN", SQL_LESS, SQL_AT_LEAST, SQL_GREATER},
    {"COMPARE_LESSTHANOREQUALTO", SQL_AT_MOST, SQL_GREATER, SQL_AT_LEAST},
    {"COMPARE_GREATERTHANOREQUALTO", SQL_AT_LEAST, SQL_LESS, SQL_AT_MOST},
    {"COMPARE_GREATERTHAN", SQL_GREATER, SQL_AT_MOST, SQL_LESS},
};

static const comparison *comparison_for(sql_operator operation) {
    const comparison *c = comparisons;
    while (c->operation != operation) c++;
    return c;
}

static sql_operator negate_if(bool is_negated, sql_operator operation) {
    return is_negated ? comparison_for(operation)->negated : operation;
}

static void put_binary(const condition_writer *w, const json_node *e, sql_operator operation) {
    const json_node *left = json_get(e, "left"), *right = json_get(e, "right");
    if (value_of(left)) {
        SWAP(left, right);
        operation = comparison_for(operation)->mirrored;
    }
    operand o = plan_operand(left, w->inputs);
    put_comparison(w, &o, operation, value_of(right));
}

static void put_between(const condition_writer *w, const json_node *e, bool is_negated) {
    operand o = plan_operand(json_get(e, "input"), w->inputs);
    sql_operator lower = json_says_true(e, "lower_inclusive") ? SQL_AT_LEAST : SQL_GREATER;
    sql_operator upper = json_says_true(e, "upper_inclusive") ? SQL_AT_MOST : SQL_LESS;
    put_tag(w, is_negated ? CONDITION_OR : CONDITION_AND);
    put_comparison(w, &o, negate_if(is_negated, lower), value_of(json_get(e, "lower")));
    put_comparison(w, &o, negate_if(is_negated, upper), value_of(json_get(e, "upper")));
    put_tag(w, CONDITION_END);
}

/* The items are expressions, or else values. */
static void put_list(const condition_writer *w, const operand *o, const json_node *items, bool is_negated) {
    size_t count = 0;
    for (const json_node *item = items; item; item = item->next) count++;
    if (count > LIST_MAX || !is_testable(w, o)) {
        put_not_null(w, o);
        return;
    }
    put_tag(w, is_negated ? CONDITION_AND : CONDITION_OR);
    for (const json_node *item = items; item; item = item->next) {
        const json_node *value_node = json_get(item, "expression_class") ? value_of(item) : item;
        put_comparison(w, o, negate_if(is_negated, SQL_EQUAL), value_node);
    }
    put_tag(w, CONDITION_END);
}

/* ---- Functions and operators ---- */

/* A wildcard in the text that the first few look for only makes the pattern looser. */
static const struct {
    const char *name;
    sql_operator operation;
    const char *before, *after;
} searches[] = {
    {"prefix", SQL_LIKE, "", "%"}, {"starts_with", SQL_LIKE, "", "%"}, {"^@", SQL_LIKE, "", "%"},
    {"suffix", SQL_LIKE, "%", ""}, {"ends_with", SQL_LIKE, "%", ""},   {"contains", SQL_LIKE, "%", "%"},
    {"~~", SQL_LIKE, "", ""},      {"~~*", SQL_ILIKE, "", ""},
};

static void put_call(const condition_writer *w, const json_node *e, bool is_negated) {
    size_t which = 0;
    while (which < COUNT(searches) && !json_says(e, "name", searches[which].name)) which++;
    const json_node *searched = json_first(e, "children");
    if (which == COUNT(searches) || json_count(e, "children") != 2) {
        put_tag(w, CONDITION_ANY);
        return;
    }
    operand o = plan_operand(searched, w->inputs);
    value sought;
    buffer pattern = {0};
    bool is_known = !is_negated && is_testable(w, &o) && read_constant(&o, value_of(searched->next), &sought);
    if (is_known) {
        buffer_text(&pattern, searches[which].before);
        buffer_append(&pattern, value_string(sought));
        buffer_text(&pattern, searches[which].after);
    }
    if (is_known && !pattern.failed) {
        put_test(w, &o, searches[which].operation, value_of_string(buffer_slice(&pattern)));
    } else {
        put_not_null(w, &o);
    }
    buffer_free(&pattern);
}

static void put_null_test(const condition_writer *w, const json_node *tested, bool wants_null) {
    bool is_coalesce = json_says(tested, "type", "OPERATOR_COALESCE");
    put_tag(w, wants_null ? CONDITION_AND : CONDITION_OR);
    for (const json_node *e = is_coalesce ? json_first(tested, "children") : tested; e; e = e->next) {
        operand o = plan_operand(e, w->inputs);
        put_test(w, &o, wants_null ? SQL_IS_NULL : SQL_IS_NOT_NULL, (value){0});
    }
    put_tag(w, CONDITION_END);
}

/* Writes a condition that holds wherever the expression is true or, if `is_negated` is set, wherever it is false. */
static void put_expression(const condition_writer *w, const json_node *e, bool is_negated, unsigned depth) {
    for (const comparison *c = comparisons; c < comparisons + COUNT(comparisons); c++) {
        if (!json_says(e, "type", c->type)) continue;
        put_binary(w, e, negate_if(is_negated, c->operation));
        return;
    }
    const json_node *first = json_first(e, "children");
    const plan_column *referenced = plan_referenced(e, w->inputs);
    bool is_and = json_says(e, "type", "CONJUNCTION_AND"), is_in = json_says(e, "type", "COMPARE_IN");
    bool is_null = json_says(e, "type", "OPERATOR_IS_NULL");
    if (first && depth < DEPTH_MAX && (is_and || json_says(e, "type", "CONJUNCTION_OR"))) {
        put_tag(w, is_and != is_negated ? CONDITION_AND : CONDITION_OR);
        for (const json_node *inner = first; inner; inner = inner->next)
            put_expression(w, inner, is_negated, depth + 1);
        put_tag(w, CONDITION_END);
    } else if (first && json_says(e, "type", "OPERATOR_NOT")) {
        put_expression(w, first, !is_negated, depth);
    } else if (first && (is_null || json_says(e, "type", "OPERATOR_IS_NOT_NULL"))) {
        put_null_test(w, first, is_null != is_negated);
    } else if (first && (is_in || json_says(e, "type", "COMPARE_NOT_IN"))) {
        operand o = plan_operand(first, w->inputs);
        put_list(w, &o, first->next, is_in == is_negated);
    } else if (referenced && referenced->list) {
        put_list(w, &referenced->listed, referenced->list, is_negated);
    } else if (json_says(e, "type", "COMPARE_BETWEEN")) {
        put_between(w, e, is_negated);
    } else if (json_says(e, "expression_class", "BOUND_FUNCTION")) {
        put_call(w, e, is_negated);
    } else {
        put_tag(w, CONDITION_ANY);
    }
}

static bool feeds(const plan_columns *inputs, const planned_scan *fed_from) {
    for (const plan_column *c = inputs->items; c < inputs->items + inputs->count; c++) {
        if (c->value.scan == fed_from && c->value.can_prune) return true;
        if (c->listed.scan == fed_from && c->listed.can_prune) return true;
    }
    return false;
}

void plan_add_conditions(query_plan *plan, const json_node *expression, const plan_columns *inputs) {
    for (planned_scan *next = plan->scans; next < plan->scans + plan->scan_count; next++) {
        if (feeds(inputs, next))
            put_expression(&(condition_writer){.scan = next, .inputs = inputs}, expression, false, 0);
    }
}
