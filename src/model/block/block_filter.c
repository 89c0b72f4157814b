#include "model/block/block_filter.h"

#include "model/block/key_column.h"
#include "model/block/range_filter.h"
#include "model/block/term_filter.h"

/* Every select_ function below keeps the rows that match a node, or unless `wanted` those that do not. It narrows
 * `*rows`, and may write them to `out`, which may be where they were. */
typedef struct {
    column_block *block;
    matcher *matcher;
    arena scratch; /* It holds what one term needs. */
} selector;

block_fields block_filter_fields(const filter *f) {
    block_fields fields = 0;
    for (size_t i = 0; i < f->term_count; i++) fields |= key_column_fields(f->terms[i]);
    return fields;
}

static unsigned cost_of(const filter_node *node) {
    unsigned cost = node->kind == NODE_TERM ? term_filter_cost(node->term) : 0;
    for (const filter_node *operand = node->first; operand; operand = operand->next) {
        unsigned own = cost_of(operand);
        cost = MAX(cost, own);
    }
    return cost;
}

static bool select_node(selector *s, const filter_node *node, bool wanted, row_selection *rows, uint16_t *out,
                        error *err);

/* Narrows the rows by each operand in turn, the cheapest first. That finds the rows that match an AND, and those that
 * do not match an OR. */
static bool select_by_operands(selector *s, const filter_node *node, bool wanted, row_selection *rows, uint16_t *out,
                               error *err) {
    for (unsigned cost = 0; cost <= TERM_COST_MAX; cost++) {
        for (const filter_node *operand = node->first; operand && rows->count; operand = operand->next) {
            if (cost_of(operand) == cost && !select_node(s, operand, wanted, rows, out, err)) return false;
        }
    }
    return true;
}

/* Finds the rows that are not wanted, and keeps the others. */
static bool select_by_complement(selector *s, const filter_node *node, bool wanted, row_selection *rows, uint16_t *out,
                                 error *err) {
    buffer room = {.account = s->scratch.account};
    row_selection unwanted = *rows;
    uint16_t *unwanted_rows = buffer_extend(&room, rows->count * sizeof *unwanted_rows);
    bool ok = buffer_ok(&room, err) && select_node(s, node, !wanted, &unwanted, unwanted_rows, err);
    if (ok) *rows = selection_subtract(*rows, unwanted, out);
    buffer_free(&room);
    return ok;
}

static bool select_node(selector *s, const filter_node *node, bool wanted, row_selection *rows, uint16_t *out,
                        error *err) {
    if (node->kind == NODE_NOT) return select_node(s, node->first, !wanted, rows, out, err);
    bool is_term = node->kind == NODE_TERM;
    bool is_direct = is_term ? term_filter_can_keep(node->term, wanted) : wanted == (node->kind == NODE_AND);
    if (!is_direct) return select_by_complement(s, node, wanted, rows, out, err);
    if (!is_term) return select_by_operands(s, node, wanted, rows, out, err);
    term_request request = {
        .block = s->block, .matcher = s->matcher, .term = node->term, .wanted = wanted, .scratch = &s->scratch};
    return term_filter(&request, rows, out, err);
}

/* Returns room in the block for a selection of so many rows, or NULL. */
static uint16_t *room_for(column_block *b, const row_selection *rows, error *err) {
    uint16_t *room = arena_alloc(b->memory, rows->count * sizeof *room);
    if (!room) account_explain(b->memory->account, err);
    return room;
}

bool block_filter(column_block *b, matcher *m, row_selection *rows, error *err) {
    if (!m->filter->root || rows->count == 0) return true;
    uint16_t *out = room_for(b, rows, err);
    if (!out) return false;
    selector s = {.block = b, .matcher = m, .scratch.account = b->memory->account};
    bool ok = select_node(&s, m->filter->root, true, rows, out, err);
    arena_free(&s.scratch);
    return ok;
}

bool block_filter_times(column_block *b, int64_t from_ns, int64_t to_ns, row_selection *rows, error *err) {
    if (b->max_ns < from_ns || b->min_ns >= to_ns) rows->count = 0;
    if (rows->count == 0 || (b->min_ns >= from_ns && b->max_ns < to_ns)) return true;
    uint16_t *out = room_for(b, rows, err);
    if (!out || !block_load(b, BLOCK_TIME, err)) return false;
    *rows = range_filter(*rows, b->time_ns, (integer_range){from_ns, to_ns - 1}, true, out);
    return true;
}

bool block_filter_role(column_block *b, span_role role, row_selection *rows, error *err) {
    if (role == ROLE_NONE || rows->count == 0) return true;
    assert(b->signal == SIGNAL_SPANS);
    uint16_t *out = room_for(b, rows, err);
    if (!out || !block_load(b, BLOCK_KIND | BLOCK_ENTRY, err)) return false;
    const uint16_t *entries = b->entry.codes;
    const uint8_t *kinds = b->kind;
    bool wants_servers = role == ROLE_ENDPOINT;
    KEEP_IF(rows, out, (entries[row] != CODE_ABSENT) & ((kinds[row] == KIND_SERVER) == wants_servers));
    return true;
}
