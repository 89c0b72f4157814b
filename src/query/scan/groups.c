#include "query/scan/groups.h"

#include "query/scan/ranking.h"

typedef struct {
    group_destination all;
    ranking top;
} group_search;

static bool scan_groups(void *context, bool is_first_pass, error *err) {
    (void)is_first_pass;
    group_search *s = context;
    return ranking_scan(&s->top, s->top.state, false, &s->all, err);
}

static bool offer_group(void *context, unsigned worker, group_key key, void *state, error *err) {
    return ranking_offer(&((group_search *)context)->top, worker, group_key_bytes(key), state, err);
}

static bool list_page(ranking *top, query_page *page, group_list *out, error *err) {
    const group_question *asked = top->state->asked;
    query *q = asked->query;
    const ranked_group *ranked;
    size_t count;
    if (!ranking_finish(top, page, &ranked, &count, err)) return false;
    *out = (group_list){.count = count - MIN(page->offset, count), .rows = top->totals.rows};
    out->groups = ARENA_ARRAY(&q->results, listed_group, out->count);
    if (!out->groups) return query_no_memory(q, err);
    for (size_t i = 0; i < out->count; i++) {
        const ranked_group *group = &ranked[page->offset + i];
        listed_group *listed = &out->groups[i];
        listed->labels = ranking_keep_labels(top, group);
        listed->figures = arena_dup(&q->results, group->figures, asked->statistic_count * sizeof(figure));
        if (!listed->labels || !listed->figures) return query_no_memory(q, err);
        for (size_t k = 0; k < asked->statistic_count; k++) q->distinct_estimated |= listed->figures[k].is_approximate;
    }
    return true;
}

bool query_groups(const group_question *asked, query_page *page, group_list *out, error *err) {
    assert(asked->statistic_count > 0);
    accumulators state;
    accumulators_init(&state, asked, statistics_first(asked->statistic_count));
    group_search s = {.all = destination_of_table(group_table_create(asked->query, &state.type))};
    if (!s.all.table) return query_no_memory(asked->query, err);
    ranking_init(&s.top, &state, page, true);
    bool ok = group_table_run(s.all.table, scan_groups, offer_group, &s, err);
    group_table_destroy(s.all.table);
    ok = ok && list_page(&s.top, page, out, err);
    ranking_free(&s.top);
    return ok;
}
