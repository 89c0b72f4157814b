/* Recognises the expressions that stand for a column of a scan or for one of its attributes. */
#include "store/console/duckdb/plan.h"

static const view_column *column_of(const operand *o) { return &sql_views[o->scan->signal].columns[o->column]; }

static bool is_call(const json_node *expression, const char *name) {
    return json_says(expression, "expression_class", "BOUND_FUNCTION") && json_says(expression, "name", name);
}

const plan_column *plan_referenced(const json_node *expression, const plan_columns *inputs) {
    if (!json_says(expression, "expression_class", "BOUND_REF")) return NULL;
    size_t index = json_index(json_get(expression, "index"));
    return index < inputs->count ? &inputs->items[index] : NULL;
}

bool plan_constant(const json_node *value_node, slice *type, slice *text) {
    const json_node *its_type = json_get(value_node, "type"), *content = json_get(value_node, "value");
    if (!content || (content->type != JR_STRING && content->type != JR_NUMBER) || json_get(its_type, "type_info"))
        return false;
    *type = json_get_text(its_type, "id");
    *text = content->text;
    return true;
}

static operand operand_of_cast(const json_node *cast, const plan_columns *inputs) {
    operand inner = plan_operand(json_get(cast, "child"), inputs);
    const json_node *to = json_get(cast, "return_type");
    if (json_get(to, "type_info")) return (operand){0};
    if (inner.kind == OPERAND_MEMBER && json_says(to, "id", "DOUBLE")) {
        inner.kind = OPERAND_NUMBER;
        return inner;
    }
    if (inner.kind != OPERAND_COLUMN) return (operand){0};
    sql_type from = column_of(&inner)->type;
    if (from == SQL_JSON && json_says(to, "id", "VARCHAR")) return inner;
    if (from == SQL_TIMESTAMP && json_says(to, "id", "TIMESTAMP WITH TIME ZONE")) return inner; /* The zone is UTC. */
    return (operand){0};
}

/* The macro attr() is a CASE whose first branch takes a packed member. No query may call those functions itself. */
static operand operand_of_case(const json_node *expression, const plan_columns *inputs) {
    const json_node *branch = json_first(expression, "case_checks"), *taken = json_get(branch, "then_expr");
    const json_node *object = json_first(taken, "children");
    if (!is_call(taken, PLAN_PACKED_MEMBER) || !object) return (operand){0};
    if (plan_operand(json_get(branch, "when_expr"), inputs).kind != OPERAND_IS_PACKED) return (operand){0};
    operand member = plan_operand(object, inputs);
    slice type;
    if (member.kind != OPERAND_COLUMN || !plan_constant(json_get(object->next, "value"), &type, &member.key) ||
        member.key.len == 0)
        return (operand){0};
    member.kind = OPERAND_MEMBER;
    return member;
}

static operand operand_of_call(const json_node *call, const plan_columns *inputs) {
    bool lowers = is_call(call, "lower") || is_call(call, "lcase");
    if (!lowers && !is_call(call, PLAN_IS_PACKED)) return (operand){0};
    operand inner = plan_operand(json_first(call, "children"), inputs);
    if (inner.kind != OPERAND_COLUMN && (inner.kind != OPERAND_MEMBER || !lowers)) return (operand){0};
    inner.kind = lowers ? OPERAND_LOWERED : OPERAND_IS_PACKED;
    return inner;
}

operand plan_operand(const json_node *expression, const plan_columns *inputs) {
    const plan_column *referenced = plan_referenced(expression, inputs);
    if (referenced) return referenced->value;
    if (json_says(expression, "expression_class", "BOUND_CAST")) return operand_of_cast(expression, inputs);
    if (json_says(expression, "expression_class", "BOUND_CASE")) return operand_of_case(expression, inputs);
    return operand_of_call(expression, inputs);
}

/* ---- What is needed of the columns ---- */

size_t plan_find_key(const query_plan *plan, slice key) {
    size_t number = 0;
    while (number < plan->key_count && !slice_equal(plan->keys[number], key)) number++;
    return number;
}

static void need_whole(const operand *o) { o->scan->whole |= UINT64_C(1) << o->column; }

static void need_member(query_plan *plan, const operand *member) {
    size_t number = plan_find_key(plan, member->key);
    slice key = member->key;
    if (!cell_has_attributes(column_of(member)->kind) || number == VIEW_KEYS_MAX || key.len > VIEW_KEY_MAX_BYTES ||
        !arena_keep(&plan->memory, &key)) {
        need_whole(member);
        return;
    }
    if (number == plan->key_count) plan->keys[plan->key_count++] = key;
    member->scan->keys_of_column[member->column] |= UINT64_C(1) << number;
}

/* The columns of other kinds have been worked out below, where what they need was noted. */
static void note_column(const plan_column *c) {
    if (c->value.kind == OPERAND_COLUMN) need_whole(&c->value);
}

void plan_note_whole(const plan_columns *columns) {
    for (size_t i = 0; i < columns->count; i++) note_column(&columns->items[i]);
}

static bool is_exact_quantile(const json_node *node) {
    if (!json_says(node, "expression_class", "BOUND_AGGREGATE")) return false;
    return slice_starts_with(json_get_text(node, "name"), SLICE("quantile")) || json_says(node, "name", "median");
}

void plan_note_uses(query_plan *plan, const json_node *node, const plan_columns *inputs) {
    /* The references in the data of a function are to the parameters of its lambda. */
    if (!node || !node->first || slice_equal(node->key, SLICE("function_data"))) return;
    const plan_column *referenced = plan_referenced(node, inputs);
    if (referenced) {
        note_column(referenced);
        return;
    }
    plan->has_exact_quantile |= is_exact_quantile(node);
    if (json_says(node, "expression_class", "BOUND_COLUMN_REF")) { /* It does not say which input it means. */
        plan_note_whole(inputs);
        return;
    }
    if (json_says(node, "expression_class", "BOUND_CASE")) {
        operand member = operand_of_case(node, inputs);
        if (member.kind == OPERAND_MEMBER) {
            need_member(plan, &member);
            return;
        }
    }
    if (operand_of_call(node, inputs).kind == OPERAND_IS_PACKED) return;
    for (const json_node *inner = node->first; inner; inner = inner->next) plan_note_uses(plan, inner, inputs);
}
