#include "store/console/pruning.h"

typedef struct {
    pb_reader reader;
    signal_kind signal;
    filter_builder builder;
} condition_walk;

/* An operand for which the filter has no room is left out, which only makes it looser. */
static pruning intersect(filter_builder *b, pruning left, pruning right) {
    left.from_ns = MAX(left.from_ns, right.from_ns);
    left.to_ns = MIN(left.to_ns, right.to_ns);
    if (left.weight + right.weight > FILTER_MAX_TERMS) return left;
    left.filter = filter_build_and(b, left.filter, right.filter);
    left.weight += right.weight;
    return left;
}

static pruning unite(filter_builder *b, pruning left, pruning right) {
    if (pruning_leaves_nothing(&left)) return right;
    if (pruning_leaves_nothing(&right)) return left;
    pruning either = {.from_ns = MIN(left.from_ns, right.from_ns), .to_ns = MAX(left.to_ns, right.to_ns)};
    if (!left.filter || !right.filter || left.weight + right.weight > FILTER_MAX_TERMS) return either;
    either.filter = filter_build_or(b, left.filter, right.filter);
    either.weight = left.weight + right.weight;
    return either;
}

static pruning read_condition(condition_walk *w, uint64_t tag, unsigned depth);

static pruning read_operands(condition_walk *w, bool is_and, unsigned depth) {
    pruning all = is_and ? PRUNE_NOTHING : PRUNE_EVERYTHING;
    while (!w->reader.broken) {
        uint64_t tag = pb_read_varint(&w->reader);
        if (tag == CONDITION_END) break;
        pruning next = read_condition(w, tag, depth + 1);
        all = is_and ? intersect(&w->builder, all, next) : unite(&w->builder, all, next);
    }
    return all;
}

static pruning read_condition(condition_walk *w, uint64_t tag, unsigned depth) {
    condition_test test;
    if (tag == CONDITION_ANY) return PRUNE_NOTHING;
    if (tag == CONDITION_TEST && condition_read_test(&w->reader, &sql_views[w->signal], &test))
        return pruning_of_test(&w->builder, w->signal, &test);
    if ((tag == CONDITION_AND || tag == CONDITION_OR) && depth < CONDITION_DEPTH_MAX)
        return read_operands(w, tag == CONDITION_AND, depth);
    pb_break(&w->reader);
    return PRUNE_NOTHING;
}

bool pruning_of_condition(slice condition, signal_kind signal, arena *memory, pruning *out, error *err) {
    condition_walk w = {.reader = pb_open(condition), .signal = signal, .builder.memory = memory};
    *out = PRUNE_NOTHING;
    if (condition.len) *out = read_condition(&w, pb_read_varint(&w.reader), 0);
    if (w.reader.broken || pb_more(&w.reader)) return error_fail(err, ERR_INVALID, "a condition is malformed");
    return filter_builder_ok(&w.builder, err);
}
