/* Evaluates a filter's tree in three-valued logic, given a way to evaluate its terms. */
#include "model/filter/filter.h"

static verdict opposite(verdict v) {
    static const verdict opposites[] = {
        [VERDICT_NO] = VERDICT_YES, [VERDICT_MAYBE] = VERDICT_MAYBE, [VERDICT_YES] = VERDICT_NO};
    return opposites[v];
}

static verdict evaluate_node(const filter_node *node, filter_term_evaluator *evaluate_term, void *context) {
    if (node->kind == NODE_TERM) return evaluate_term(context, node->term);
    if (node->kind == NODE_NOT) return opposite(evaluate_node(node->first, evaluate_term, context));

    verdict decisive = node->kind == NODE_AND ? VERDICT_NO : VERDICT_YES;
    verdict result = opposite(decisive);
    for (const filter_node *operand = node->first; operand; operand = operand->next) {
        verdict next = evaluate_node(operand, evaluate_term, context);
        if (next == decisive) return decisive;
        if (next == VERDICT_MAYBE) result = VERDICT_MAYBE;
    }
    return result;
}

verdict filter_evaluate(const filter *f, filter_term_evaluator *evaluate_term, void *context) {
    return f->root ? evaluate_node(f->root, evaluate_term, context) : VERDICT_YES;
}
