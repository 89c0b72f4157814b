/* Decides a filter for a whole row group, from the footer's count of values and bounds of integers for each chunk. What
 * a malformed chunk says decides nothing, so that loading it then fails. */
#include "model/filter/key.h"
#include "store/segment/read/row_group.h"

typedef struct {
    row_group *group;
    matcher *matcher;
} bounds_question;

static bool find_chunk(const row_group *g, size_t place, parquet_chunk *out) {
    error ignored;
    return row_file_chunk(g->file, g->number, place, out, &ignored);
}

/* A negative duration counts as 0, and no severity is negative. */
static verdict evaluate_range(const row_group *g, const filter_term *term, column_id column) {
    parquet_chunk chunk;
    if (term->test != TEST_RANGE || !find_chunk(g, g->file->places[column], &chunk) || !chunk.has_bounds)
        return VERDICT_MAYBE;
    int64_t least = MAX((int64_t)chunk.least, 0), most = MAX((int64_t)chunk.most, 0);
    if (most < term->low || least > term->high) return VERDICT_NO;
    return least >= term->low && most <= term->high ? VERDICT_YES : VERDICT_MAYBE;
}

static bool chunk_may_match(const bounds_question *q, const filter_term *term, size_t place) {
    parquet_chunk chunk;
    if (!find_chunk(q->group, place, &chunk)) return true;
    if (chunk.count == 0) return false;
    if (!chunk.has_bounds || !term->is_number) return true;
    int64_t least = (int64_t)chunk.least, most = (int64_t)chunk.most;
    if (term->test == TEST_EQUAL) return term->number >= least && term->number <= most;
    return !filter_is_comparison(term) || match_value(q->matcher, term, value_of_int(least)) ||
           match_value(q->matcher, term, value_of_int(most));
}

static verdict evaluate_attribute(const bounds_question *q, const filter_term *term) {
    const column_block *b = &q->group->block;
    for (size_t i = 0; i < b->attribute_count; i++) {
        if (key_is_named(term, b->attribute_keys[i]->name) &&
            chunk_may_match(q, term, q->group->file->attribute_places[i]))
            return VERDICT_MAYBE;
    }
    return block_may_have_other(b, term) || block_may_have_in_source(b, term) ? VERDICT_MAYBE : VERDICT_NO;
}

static verdict evaluate_term(void *context, const filter_term *term) {
    const bounds_question *q = context;
    if (key_is_of_attribute(term)) return evaluate_attribute(q, term);
    if (term->field == TERM_DURATION) return evaluate_range(q->group, term, COLUMN_DURATION);
    if (term->field == TERM_SEVERITY) return evaluate_range(q->group, term, COLUMN_SEVERITY);
    return VERDICT_MAYBE;
}

verdict row_group_evaluate(row_group *g, matcher *m) {
    assert(m->filter->subject != FILTER_EXCEPTIONS); /* Those also look at the attributes of events. */
    return filter_evaluate(m->filter, evaluate_term, &(bounds_question){.group = g, .matcher = m});
}
