/* Each function here takes one operator of the plan, and returns the columns that it gives to the operator above. An
 * expression refers to those by their places. */
#include "store/console/duckdb/plan.h"

/* The functions that read a plan recurse as deep as it is. */
#define PLAN_DEPTH_MAX 1024

typedef struct materialized {
    size_t index;
    plan_columns columns;
    struct materialized *next;
} materialized;

typedef struct {
    query_plan *plan;
    arena memory;
    materialized *ctes;
    bool failed;
} plan_walk;

static plan_columns read_operator(plan_walk *w, const json_node *op);

/* ---- Lists of columns ---- */

static plan_columns unknown_columns(plan_walk *w, size_t count) {
    plan_columns made = {.items = ARENA_ARRAY(&w->memory, plan_column, count + 1)};
    w->failed |= !made.items;
    made.count = made.items ? count : 0;
    return made;
}

static plan_columns concatenate(plan_walk *w, plan_columns left, plan_columns right) {
    if (left.has_more) {
        plan_note_whole(&right); /* Nobody knows at which places they are. */
        return left;
    }
    plan_columns both = unknown_columns(w, left.count + right.count);
    for (size_t i = 0; i < both.count; i++)
        both.items[i] = i < left.count ? left.items[i] : right.items[i - left.count];
    both.has_more = right.has_more;
    return both;
}

/* Keeps the columns whose places a member of the operator lists, or all if it lists none. */
static plan_columns choose(plan_walk *w, const json_node *op, const char *member, plan_columns all) {
    const json_node *place = json_first(op, member);
    if (!place) return all;
    plan_columns chosen = unknown_columns(w, json_count(op, member));
    for (size_t i = 0; i < chosen.count; i++, place = place->next) {
        if (json_index(place) < all.count) chosen.items[i] = all.items[json_index(place)];
    }
    return chosen;
}

/* Above this, leaving out a row of a scan could change which other rows there are, or what they hold. */
static plan_columns stop_pruning(plan_columns columns) {
    for (size_t i = 0; i < columns.count; i++) {
        columns.items[i].value.can_prune = false;
        columns.items[i].listed.can_prune = false;
    }
    return columns;
}

/* ---- Operators with one input ---- */

/* Reads the input, and notes what the operator's expressions need of it. */
static plan_columns read_input(plan_walk *w, const json_node *op) {
    plan_columns inputs = read_operator(w, json_first(op, "children"));
    for (const json_node *member = op->first; member; member = member->next) {
        if (!slice_equal(member->key, SLICE("children"))) plan_note_uses(w->plan, member, &inputs);
    }
    return inputs;
}

static plan_columns read_filter(plan_walk *w, const json_node *op) {
    plan_columns inputs = read_input(w, op);
    for (const json_node *e = json_first(op, "expressions"); e; e = e->next) plan_add_conditions(w->plan, e, &inputs);
    return choose(w, op, "projection_map", inputs);
}

static plan_columns read_projection(plan_walk *w, const json_node *op) {
    plan_columns inputs = read_operator(w, json_first(op, "children"));
    plan_columns outputs = unknown_columns(w, json_count(op, "expressions"));
    const json_node *e = json_first(op, "expressions");
    for (size_t i = 0; i < outputs.count; i++, e = e->next) {
        outputs.items[i].value = plan_operand(e, &inputs);
        if (outputs.items[i].value.kind != OPERAND_COLUMN) plan_note_uses(w->plan, e, &inputs);
    }
    return outputs;
}

static plan_columns read_order(plan_walk *w, const json_node *op) {
    return choose(w, op, "projections", read_input(w, op));
}

static plan_columns read_limit(plan_walk *w, const json_node *op) { return stop_pruning(read_input(w, op)); }

/* A window or an unnest adds a column for each of its expressions. */
static plan_columns read_widening(plan_walk *w, const json_node *op) {
    plan_columns inputs = stop_pruning(read_input(w, op));
    return concatenate(w, inputs, unknown_columns(w, json_count(op, "expressions")));
}

static plan_columns read_aggregate(plan_walk *w, const json_node *op) {
    read_input(w, op);
    return unknown_columns(w, json_count(op, "groups") + json_count(op, "expressions") +
                                  json_count(op, "grouping_functions"));
}

/* ---- Joins ---- */

static const struct {
    const char *type;
    bool gives_left, gives_right;
    bool prunes_left, prunes_right; /* The rows of that side are never replaced by NULLs. */
} joins[] = {
    {"INNER", true, true, true, true},        {"LEFT", true, true, true, false},
    {"SINGLE", true, true, true, false},      {"RIGHT", true, true, false, true},
    {"FULL", true, true, false, false},       {"SEMI", true, false, true, false},
    {"ANTI", true, false, true, false},       {"MARK", true, false, true, false},
    {"RIGHT_SEMI", false, true, false, true}, {"RIGHT_ANTI", false, true, false, true},
};

static bool has_reference(const json_node *node) {
    if (json_get(node, "expression_class")) return true;
    for (const json_node *inner = node->first; inner; inner = inner->next) {
        if (has_reference(inner)) return true;
    }
    return false;
}

static void note_join_uses(plan_walk *w, const json_node *op, const plan_columns *left, const plan_columns *right) {
    for (const json_node *member = op->first; member; member = member->next) {
        if (slice_equal(member->key, SLICE("conditions"))) {
            for (const json_node *sides = member->first; sides; sides = sides->next) {
                plan_note_uses(w->plan, json_get(sides, "left"), left);
                plan_note_uses(w->plan, json_get(sides, "right"), right);
            }
        } else if (slice_equal(member->key, SLICE("duplicate_eliminated_columns"))) {
            plan_note_uses(w->plan, member, json_says_true(op, "delim_flipped") ? right : left);
        } else if (!slice_equal(member->key, SLICE("children")) && has_reference(member)) {
            plan_note_whole(left);
            plan_note_whole(right);
        }
    }
}

/* DuckDB turns a long IN into a join with its constants, which adds a column for a filter to test. */
static plan_columns mark_column(plan_walk *w, const json_node *op, const plan_columns *left) {
    plan_columns mark = unknown_columns(w, 1);
    const json_node *sides = json_first(op, "conditions"), *constants = json_first(op, "children")->next;
    const json_node *values = json_first(json_get(constants, "collection"), "values");
    if (mark.count && values && json_says(constants, "type", "LOGICAL_CHUNK_GET") &&
        json_count(op, "conditions") == 1 && json_says(sides, "comparison", "COMPARE_EQUAL") &&
        json_says(json_get(sides, "right"), "type", "BOUND_REF") && !values->next) {
        mark.items[0].list = values->first;
        mark.items[0].listed = plan_operand(json_get(sides, "left"), left);
    }
    return mark;
}

static plan_columns read_unknown(plan_walk *w, const json_node *op);

static plan_columns read_join(plan_walk *w, const json_node *op) {
    size_t which = 0; /* A cross product has no type, and is an inner join. */
    while (json_get(op, "join_type") && which < COUNT(joins) && !json_says(op, "join_type", joins[which].type)) which++;
    if (which == COUNT(joins)) return read_unknown(w, op);
    plan_columns left = read_operator(w, json_first(op, "children"));
    plan_columns right = read_operator(w, json_first(op, "children")->next);
    note_join_uses(w, op, &left, &right);
    plan_columns added = json_says(op, "join_type", "MARK") ? mark_column(w, op, &left) : unknown_columns(w, 0);
    left = choose(w, op, "left_projection_map", joins[which].prunes_left ? left : stop_pruning(left));
    right = choose(w, op, "right_projection_map", joins[which].prunes_right ? right : stop_pruning(right));
    if (!joins[which].gives_left) return right;
    return concatenate(w, left, joins[which].gives_right ? right : added);
}

/* ---- Where rows come from ---- */

static planned_scan *find_scan(const plan_walk *w, const json_node *op) {
    slice name = json_get_text(op, "name");
    size_t number = json_index(json_get(json_first(op, "parameters"), "value"));
    if (!slice_starts_with(name, SLICE(PLAN_OWN_PREFIX)) || number >= w->plan->scan_count) return NULL;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (!slice_equal(slice_tail(name, strlen(PLAN_OWN_PREFIX)), slice_of(signal_name(signal)))) continue;
        w->plan->scans[number].signal = signal;
        return &w->plan->scans[number];
    }
    return NULL;
}

static plan_columns read_scan(plan_walk *w, const json_node *op) {
    planned_scan *found = find_scan(w, op);
    if (!found) return read_unknown(w, op);
    plan_columns outputs = unknown_columns(w, json_count(op, "column_indexes"));
    const json_node *listed = json_first(op, "column_indexes");
    w->failed |= !listed || json_first(op, "projection_ids"); /* The places of its columns would not be these. */
    for (size_t i = 0; listed && i < outputs.count; i++, listed = listed->next) {
        size_t column = json_index(json_get(listed, "index"));
        if (column >= sql_views[found->signal].count) continue;
        outputs.items[i].value = (operand){.kind = OPERAND_COLUMN, .scan = found, .column = column, .can_prune = true};
    }
    found->copies++;
    return outputs;
}

static plan_columns read_materialized(plan_walk *w, const json_node *op) {
    plan_columns defined = stop_pruning(read_operator(w, json_first(op, "children")));
    materialized *cte = ARENA_NEW(&w->memory, materialized);
    w->failed |= !cte;
    if (!cte) return defined;
    *cte = (materialized){.index = json_index(json_get(op, "table_index")), .columns = defined, .next = w->ctes};
    w->ctes = cte;
    return read_operator(w, json_first(op, "children")->next);
}

static plan_columns read_cte(plan_walk *w, const json_node *op) {
    const materialized *cte = w->ctes;
    while (cte && cte->index != json_index(json_get(op, "cte_index"))) cte = cte->next;
    if (!cte) return read_unknown(w, op);
    if (cte->columns.count == json_count(op, "chunk_types")) return cte->columns;
    plan_note_whole(&cte->columns);
    return read_unknown(w, op);
}

/* ---- Any operator ---- */

static plan_columns read_unknown(plan_walk *w, const json_node *op) {
    for (const json_node *input = json_first(op, "children"); input; input = input->next) {
        plan_columns used = read_operator(w, input);
        plan_note_whole(&used);
    }
    plan_columns none = unknown_columns(w, 0);
    none.has_more = true;
    return none;
}

static plan_columns read_operator(plan_walk *w, const json_node *op) {
    static const struct {
        const char *type;
        size_t inputs;
        plan_columns (*read)(plan_walk *w, const json_node *op);
    } readers[] = {
        {"LOGICAL_GET", 0, read_scan},
        {"LOGICAL_CTE_REF", 0, read_cte},
        {"LOGICAL_FILTER", 1, read_filter},
        {"LOGICAL_PROJECTION", 1, read_projection},
        {"LOGICAL_ORDER_BY", 1, read_order},
        {"LOGICAL_LIMIT", 1, read_limit},
        {"LOGICAL_TOP_N", 1, read_limit},
        {"LOGICAL_WINDOW", 1, read_widening},
        {"LOGICAL_UNNEST", 1, read_widening},
        {"LOGICAL_AGGREGATE_AND_GROUP_BY", 1, read_aggregate},
        {"LOGICAL_COMPARISON_JOIN", 2, read_join},
        {"LOGICAL_DELIM_JOIN", 2, read_join},
        {"LOGICAL_CROSS_PRODUCT", 2, read_join},
        {"LOGICAL_MATERIALIZED_CTE", 2, read_materialized},
    };
    for (size_t i = 0; i < COUNT(readers); i++) {
        if (json_says(op, "type", readers[i].type) && json_count(op, "children") == readers[i].inputs)
            return readers[i].read(w, op);
    }
    return read_unknown(w, op);
}

void plan_read(query_plan *plan, slice json, size_t scan_count) {
    plan_walk w = {.plan = plan};
    plan->scans = ARENA_ARRAY(&plan->memory, planned_scan, scan_count);
    plan->scan_count = scan_count;
    const json_node *root = json_first(json_tree_parse(json, PLAN_DEPTH_MAX, &w.memory), "plans");
    if (root && plan->scans) {
        plan_columns result = read_operator(&w, root);
        plan_note_whole(&result);
    }
    if (!root || !plan->scans || w.failed) plan->scan_count = 0;
    arena_free(&w.memory);
}

void plan_make_request(const query_plan *plan, size_t scan_number, signal_kind signal, uint64_t columns,
                       buffer *condition, view_request *out) {
    *out = (view_request){.signal = signal, .columns = columns};
    const planned_scan *s = scan_number < plan->scan_count ? &plan->scans[scan_number] : NULL;
    if (!s || s->copies == 0 || s->signal != signal) return;
    memcpy(out->keys, plan->keys, sizeof out->keys);
    for (uint64_t left = columns & ~s->whole; left; left &= left - 1) {
        size_t column = lowest_of_set(left);
        out->keys_of_column[column] = s->keys_of_column[column];
        if (!s->keys_of_column[column]) out->columns ^= UINT64_C(1) << column; /* As for count(*). */
    }
    if (s->copies > 1) return; /* Each copy has a condition of its own, and nothing says which one this is. */
    condition_put(condition, CONDITION_AND);
    buffer_append(condition, buffer_slice(&s->condition));
    condition_put(condition, CONDITION_END);
    if (!s->condition.failed && !condition->failed) out->condition = buffer_slice(condition);
}
