/* A worker collects groups until it has twice as many as are wanted, and then sorts them and drops the second half.
 * From then on nearly every group is turned down by one comparison with the last that was kept. */
#include "query/scan/ranking.h"

#include <stdlib.h>

#include "query/scan/labels.h"
#include "query/service_names.h"

/* A worker collects at least so many more than are wanted. */
#define SPARE_GROUPS_MIN 16

static const group_question *question_of(const ranking *r) { return r->state->asked; }

void ranking_init(ranking *r, const accumulators *state, const query_page *page, bool keeps_figures) {
    account *memory = state->asked->query->memory;
    size_t most = SIZE_MAX / 8; /* A caller that wants all groups gives SIZE_MAX. */
    *r = (ranking){.state = state,
                   .wanted = MIN(page->offset, most) + MIN(page->limit, most),
                   .figure_count = keeps_figures ? state->asked->statistic_count : 0};
    assert(r->wanted > 0);
    table_init(&r->totals.services, sizeof(slice), memory);
    for (ranking_worker *w = r->workers; w < r->workers + COUNT(r->workers); w++)
        w->groups.account = w->memory.account = w->text.account = memory;
}

void ranking_free(ranking *r) {
    table_free(&r->totals.services);
    for (ranking_worker *w = r->workers; w < r->workers + COUNT(r->workers); w++) {
        buffer_free(&w->groups);
        arena_free(&w->memory);
        buffer_free(&w->text);
    }
}

/* ---- The names of services ---- */

bool ranking_scan(ranking *r, const accumulators *state, bool by_step, group_destination *to, error *err) {
    if (!grouper_scan(state, by_step, to, &r->totals, err)) return false;
    table *services = &r->totals.services;
    for (size_t i = 0; i < table_count(services); i++) {
        slice *id = table_at(services, i);
        *id = table_key(services, id);
        r->has_namespaces |= service_id_namespace(*id).len > 0;
    }
    return !r->has_namespaces || service_names_replace_in_table(question_of(r)->query, services, 0, err);
}

/* The result means nothing if `out` has failed. */
static slice name_services(const ranking *r, slice key, buffer *out) {
    const group_question *asked = question_of(r);
    buffer_clear(out);
    for (size_t i = 0; i < asked->by_count; i++) {
        slice label = labels_next(&key);
        bool is_id = question_has_service_ids(asked, asked->by[i].column);
        const slice *name = is_id ? table_find(&r->totals.services, label) : NULL;
        if (i > 0) buffer_byte(out, LABEL_SEPARATOR);
        buffer_append(out, name ? *name : label);
    }
    return buffer_slice(out);
}

/* ---- Order ---- */

static int compare_ranks(const ranked_group *a, const ranked_group *b) {
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->fine_rank, b->fine_rank);
}

static int compare_groups(const void *left, const void *right, void *context) {
    const ranked_group *a = left, *b = right;
    const group_order *order = context;
    int result = compare_ranks(a, b);
    if (!result && order->kind == ORDER_BY_KEY) result = slice_compare(a->sorted_label, b->sorted_label);
    if (!result) result = labels_compare(a->labels, b->labels);
    if (!result) result = labels_compare(a->key, b->key);
    return order->kind == ORDER_BY_STATISTIC || order->ascending ? result : -result;
}

static void set_rank(const ranking *r, void *state, ranked_group *group) {
    const group_order *order = &question_of(r)->order;
    group->rank = group->fine_rank = 0;
    if (order->kind != ORDER_BY_STATISTIC) return;
    /* Millions of groups are mostly ranked by their count, which is worth a short cut. */
    figure sorted = accumulators_only_count(r->state)
                        ? figure_of((double)sampling_round(*(uint64_t *)state))
                        : accumulators_figure(r->state, order->index, state, r->totals.timed_ns);
    double sign = order->ascending ? 1 : -1;
    bool is_null = isnan(sorted.number);
    group->rank = is_null ? INFINITY : sign * sorted.number;
    group->fine_rank = is_null ? INFINITY : sign * sorted.remainder;
}

static slice find_sorted_label(const group_order *order, slice labels) {
    slice label = SLICE("");
    for (size_t i = 0; order->kind == ORDER_BY_KEY && i <= order->index; i++) label = labels_next(&labels);
    return label;
}

/* ---- Collecting ---- */

static bool keep_parts(const ranking *r, ranked_group *group, arena *memory) {
    if (!arena_keep(memory, &group->key)) return false;
    if (!r->has_namespaces) group->labels = group->key;
    if (r->has_namespaces && !arena_keep(memory, &group->labels)) return false;
    group->sorted_label = find_sorted_label(&question_of(r)->order, group->labels);
    if (r->figure_count == 0) return true;
    group->figures = arena_dup(memory, group->figures, r->figure_count * sizeof *group->figures);
    return group->figures != NULL;
}

static void sort_and_cut(const ranking *r, buffer *groups) {
    size_t count = BUFFER_COUNT(groups, ranked_group);
    if (count > 1) qsort_r(groups->data, count, sizeof(ranked_group), compare_groups, (void *)&question_of(r)->order);
    groups->len = MIN(count, r->wanted) * sizeof(ranked_group);
}

static bool drop_unwanted(const ranking *r, ranking_worker *w) {
    sort_and_cut(r, &w->groups);
    arena before = w->memory;
    w->memory = (arena){.account = before.account};
    bool ok = true;
    ranked_group *groups = BUFFER_ITEMS(&w->groups, ranked_group);
    for (size_t i = 0; ok && i < r->wanted; i++) ok = keep_parts(r, &groups[i], &w->memory);
    arena_free(&before);
    w->last = groups[r->wanted - 1];
    w->is_cut = true;
    return ok;
}

static bool collect(const ranking *r, ranking_worker *w, ranked_group group, void *state) {
    figure figures[STATISTICS_MAX];
    for (size_t i = 0; i < r->figure_count; i++)
        figures[i] = accumulators_figure(r->state, i, state, r->totals.timed_ns);
    group.figures = r->figure_count ? figures : NULL;
    if (!keep_parts(r, &group, &w->memory) || !BUFFER_PUSH(&w->groups, group)) return false;
    bool is_full = BUFFER_COUNT(&w->groups, ranked_group) >= r->wanted + MAX(r->wanted, SPARE_GROUPS_MIN);
    return !is_full || drop_unwanted(r, w);
}

bool ranking_offer(ranking *r, unsigned worker, slice key, void *state, error *err) {
    const group_question *asked = question_of(r);
    ranking_worker *w = &r->workers[worker];
    w->offered++;
    ranked_group group;
    set_rank(r, state, &group);
    if (w->is_cut && compare_ranks(&group, &w->last) > 0) return true;

    group.key = key;
    group.labels = r->has_namespaces ? name_services(r, key, &w->text) : key;
    group.sorted_label = find_sorted_label(&asked->order, group.labels);
    group.figures = NULL;
    if (!buffer_ok(&w->text, err)) return false;
    if (w->is_cut && compare_groups(&group, &w->last, (void *)&asked->order) > 0) return true;
    if (!collect(r, w, group, state)) return query_no_memory(asked->query, err);
    return true;
}

bool ranking_finish(ranking *r, query_page *page, const ranked_group **groups, size_t *count, error *err) {
    buffer *all = &r->workers[0].groups;
    uint64_t offered = r->workers[0].offered;
    for (ranking_worker *w = r->workers + 1; w < r->workers + COUNT(r->workers); w++) {
        offered += w->offered;
        if (w->groups.len) buffer_append(all, buffer_slice(&w->groups));
        buffer_free(&w->groups);
    }
    if (!buffer_ok(all, err)) return false;
    sort_and_cut(r, all);
    query_page_size(page, offered);
    *groups = BUFFER_ITEMS(all, ranked_group);
    *count = BUFFER_COUNT(all, ranked_group);
    return true;
}

chart_label *ranking_keep_labels(const ranking *r, const ranked_group *group) {
    const group_question *asked = question_of(r);
    slice labels = group->labels;
    chart_label *kept = ARENA_ARRAY(&asked->query->results, chart_label, asked->by_count);
    if (!kept || !arena_keep(&asked->query->results, &labels)) return NULL;
    for (size_t i = 0; i < asked->by_count; i++)
        kept[i] = (chart_label){.key = asked->by[i].written, .value = labels_next(&labels)};
    return kept;
}
