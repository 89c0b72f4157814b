#include "query/pages/endpoints.h"

/* What a row has beside its stats. */
enum { OWN_IMPACT = ENDPOINT_STATS, OWN_IMPACT_REASON, OWN_TIME_SHARE, OWN_STREAMS, OWN_SAMPLED_ROWS, OWN_STATISTICS };

/* Those that have a name can give the order. */
static const statistic own_statistics[OWN_STATISTICS] = {
    [STAT_COUNT] = {.written = SLICE_INIT("count"), .kind = STATISTIC_COUNT},
    [STAT_ERRORS] = {.written = SLICE_INIT("errors"), .kind = STATISTIC_ERRORS},
    [STAT_ERROR_RATE] = {.written = SLICE_INIT("error_rate"), .kind = STATISTIC_ERROR_RATE},
    [STAT_MEAN] = {.written = SLICE_INIT("mean"), .kind = STATISTIC_MEAN},
    [STAT_P50] = {.written = SLICE_INIT("p50"), .kind = STATISTIC_PERCENTILE, .percent = 50},
    [STAT_P95] = {.written = SLICE_INIT("p95"), .kind = STATISTIC_PERCENTILE, .percent = 95},
    [STAT_P99] = {.written = SLICE_INIT("p99"), .kind = STATISTIC_PERCENTILE, .percent = 99},
    [STAT_MAX] = {.written = SLICE_INIT("max"), .kind = STATISTIC_MAX},
    [STAT_TOTAL_TIME] = {.written = SLICE_INIT("total_time"), .kind = STATISTIC_TOTAL_TIME},
    [STAT_APDEX] = {.written = SLICE_INIT("apdex"), .kind = STATISTIC_APDEX},
    [OWN_IMPACT] = {.written = SLICE_INIT("impact"), .kind = STATISTIC_IMPACT},
    [OWN_IMPACT_REASON] = {.kind = STATISTIC_IMPACT_REASON},
    [OWN_TIME_SHARE] = {.kind = STATISTIC_TIME_SHARE},
    [OWN_STREAMS] = {.kind = STATISTIC_STREAMS},
    [OWN_SAMPLED_ROWS] = {.kind = STATISTIC_SAMPLED_ROWS},
};

_Static_assert(STATISTICS_ASKED_MAX + OWN_STATISTICS + 1 <= STATISTICS_MAX, "with one more for the order");

/* Returns the place of a statistic among our own, or OWN_STATISTICS. */
static size_t find_own(slice name) {
    size_t place = 0;
    while (place < OWN_STATISTICS && !slice_equal(own_statistics[place].written, name)) place++;
    return place;
}

/* The series of a chart have our own statistics in our own order, and then the others as they were asked for. */
static void put_own_first(group_question *groups) {
    statistic *listed = groups->statistics;
    for (size_t i = 1; i < groups->statistic_count; i++) {
        for (size_t at = i; at > 0 && find_own(listed[at].written) < find_own(listed[at - 1].written); at--)
            SWAP(listed[at], listed[at - 1]);
    }
}

/* That is the endpoint's name, or else the span's. Groups that have neither go by their labels. */
static group_order order_by_name(const group_question *groups) {
    group_order order = {.kind = ORDER_BY_LABELS, .ascending = true};
    for (size_t i = 0; i < groups->by_count; i++) {
        bool is_endpoint = groups->columns[groups->by[i].column].key.field == TERM_ENDPOINT;
        if (!is_endpoint && !slice_equal(groups->by[i].written, SLICE("name"))) continue;
        order = (group_order){.kind = ORDER_BY_KEY, .index = i, .ascending = true};
        if (is_endpoint) break;
    }
    return order;
}

static bool choose_order(group_question *groups, slice sort, error *err) {
    size_t own = find_own(sort.len ? sort : SLICE("count"));
    if (own < OWN_STATISTICS) {
        groups->order = (group_order){.kind = ORDER_BY_STATISTIC,
                                      .index = question_add_own(groups, own_statistics[own]),
                                      .ascending = own == STAT_APDEX};
        return true;
    }
    if (!slice_equal(sort, SLICE("name"))) return question_sort_by(groups, sort, err);
    groups->order = order_by_name(groups);
    return true;
}

bool endpoint_question_init(endpoint_question *out, query *q, const endpoint_options *wanted, error *err) {
    group_question *groups = &out->groups;
    if (!question_start(groups, q, SIGNAL_SPANS, wanted->role, wanted->extract, err)) return false;
    groups->name_is_endpoint = wanted->name_is_endpoint || wanted->by.len == 0;
    if (!question_group_by(groups, wanted->by.len ? wanted->by : SLICE("service,name"), err) ||
        !question_add_statistics(groups, wanted->stat, err))
        return false;
    put_own_first(groups);
    out->asked_count = groups->statistic_count;
    return choose_order(groups, wanted->sort, err);
}

static endpoint_row row_of_group(const listed_group *group, size_t label_count, size_t first_own) {
    const figure *own = group->figures + first_own;
    endpoint_row row = {.labels = group->labels,
                        .label_count = label_count,
                        .count = (uint64_t)own[STAT_COUNT].number,
                        .errors = (uint64_t)own[STAT_ERRORS].number,
                        .streams = (uint64_t)own[OWN_STREAMS].number,
                        .estimated = own[OWN_SAMPLED_ROWS].number > 0,
                        .time_share = own[OWN_TIME_SHARE].number,
                        .impact = own[OWN_IMPACT].number,
                        .reason = (impact_reason)own[OWN_IMPACT_REASON].number,
                        .figures = group->figures};
    for (size_t stat = 0; stat < ENDPOINT_STATS; stat++) row.stats[stat] = own[stat].number;
    return row;
}

bool endpoint_question_list(endpoint_question *asked, query_page *page, endpoint_row **rows, size_t *count,
                            error *err) {
    group_question *groups = &asked->groups;
    size_t first_own = groups->statistic_count;
    for (size_t i = 0; i < OWN_STATISTICS; i++) question_add_own(groups, own_statistics[i]);
    group_list list;
    if (!query_groups(groups, page, &list, err)) return false;
    *count = list.count;
    *rows = ARENA_ARRAY(&groups->query->results, endpoint_row, list.count);
    if (!*rows) return query_no_memory(groups->query, err);
    for (size_t i = 0; i < list.count; i++) (*rows)[i] = row_of_group(&list.groups[i], groups->by_count, first_own);
    return true;
}

bool query_endpoints(query *q, const endpoint_options *wanted, query_page *page, endpoint_row **rows, size_t *count,
                     error *err) {
    endpoint_question asked;
    return endpoint_question_init(&asked, q, wanted, err) && endpoint_question_list(&asked, page, rows, count, err);
}
