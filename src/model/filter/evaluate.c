#include "model/filter/filter.h"

typedef verdict judge_function(void *context, const filter_term *term);

static verdict judge_node(const filter_node *node, judge_function *judge, void *context) {
    if (node->kind == NODE_TERM) return judge(context, node->term);
    if (node->kind == NODE_NOT) return VERDICT_YES - judge_node(node->first, judge, context);
    verdict decisive = node->kind == NODE_AND ? VERDICT_NO : VERDICT_YES, result = VERDICT_YES - decisive;
    for (const filter_node *operand = node->first; operand && result != decisive; operand = operand->next) {
        verdict next = judge_node(operand, judge, context);
        if (next == decisive || next == VERDICT_MAYBE) result = next;
    }
    return result;
}

verdict filter_evaluate(const filter *f, judge_function *judge, void *context) {
    return f->root ? judge_node(f->root, judge, context) : VERDICT_YES;
}
