/* A chart needs the top groups over the whole range, and then a state for each of those and each step.
 *
 * The first scan hopes to serve both. It keeps a *cell* for every group and step, from which first the groups' totals
 * and then the series are added up. If the cells outgrow their memory, they are folded into the totals there and then,
 * the scan goes on without steps, and a second scan makes the series. */
#include "query/scan/groups.h"
#include "query/scan/plot.h"
#include "query/scan/ranking.h"
#include "query/timeouts.h"

#define CELLS_PER_CANCEL_CHECK 256

typedef struct {
    const group_question *asked;
    query *query;
    group_chart_options options;
    accumulators for_order, for_series; /* If the first scan keeps cells, their states are laid out alike. */

    atomic_bool has_cells; /* Every row so far is in a cell. */
    group_map cells[PARALLEL_WORKERS_MAX];
    group_destination totals;
    ranking top;

    /* The number of the series of each group up to the end of the page, by the group's key. */
    table series_numbers;
    uint32_t rest_number;     /* That of any other group. */
    group_destination series; /* The key of a cell here is the number of its series, and its tag is the step. */
    bool are_cells_whole;     /* One worker has all cells, so those of a group need no merging to be plotted, */
    bool are_cells_plotted;   /* which is done in the first pass. */
    plot points;
} chart_builder;

#define IN_NO_SERIES UINT32_MAX

/* ---- Cells ---- */

typedef bool cell_taker(chart_builder *c, unsigned worker, group_key key, void *state, error *err);

static bool take_cells(chart_builder *c, unsigned worker, cell_taker *take, error *err) {
    group_entry cell;
    for (size_t position = 0, count = 1; group_map_next(&c->cells[worker], &position, &cell); count++) {
        if (count % CELLS_PER_CANCEL_CHECK == 0 && !cancel_check(c->query->cancel, err)) return false;
        if (!take(c, worker, cell.key, cell.state, err)) return false;
    }
    if (!c->has_cells) group_map_free(&c->cells[worker]);
    return true;
}

static bool take_all_cells(chart_builder *c, cell_taker *take, error *err) {
    for (unsigned worker = 0; worker < COUNT(c->cells); worker++) {
        if (!take_cells(c, worker, take, err)) return false;
    }
    return true;
}

/* ---- Finding the top groups ---- */

static bool add_to_total(chart_builder *c, unsigned worker, group_key key, void *state, error *err) {
    key.tag = 0;
    return group_table_add(c->totals.table, worker, key, state, err);
}

static bool begin_in_first_scan(group_destination *self, unsigned worker, group_key *keys, size_t count, void **states,
                                arena **memory, error *err) {
    chart_builder *c = CONTAINER_OF(self, chart_builder, totals);
    group_map *cells = &c->cells[worker];
    if (group_table_is_too_large(c->totals.table, cells)) c->has_cells = false;
    if (c->has_cells) {
        *memory = &cells->memory;
        return group_map_find(cells, keys, count, states, err);
    }
    if (cells->count && !take_cells(c, worker, add_to_total, err)) return false;
    for (size_t i = 0; i < count; i++) keys[i].tag = 0;
    return group_table_begin(self->table, worker, keys, count, states, memory, err);
}

static bool fill_totals(void *context, bool is_first_pass, error *err) {
    chart_builder *c = context;
    bool needs_scan = is_first_pass || !c->has_cells;
    if (needs_scan &&
        !ranking_scan(&c->top, c->has_cells ? &c->for_series : &c->for_order, c->has_cells, &c->totals, err))
        return false;
    return take_all_cells(c, add_to_total, err);
}

static bool offer_group(void *context, unsigned worker, group_key key, void *state, error *err) {
    return ranking_offer(&((chart_builder *)context)->top, worker, group_key_bytes(key), state, err);
}

static bool rank_groups(chart_builder *c, error *err) {
    c->totals.table = group_table_create(c->query, &c->for_order.type);
    if (!c->totals.table) return query_no_memory(c->query, err);
    bool ok = group_table_run(c->totals.table, fill_totals, offer_group, c, err);
    group_table_destroy(c->totals.table);
    return ok;
}

/* Makes a chart without points, and notes which series each group is in. */
static bool choose_series(chart_builder *c, query_page *page, chart *out, error *err) {
    const ranked_group *ranked;
    size_t count;
    if (!ranking_finish(&c->top, page, &ranked, &count, err)) return false;
    size_t listed = count - MIN(page->offset, count);
    bool has_rest = c->options.wants_rest && page->more;
    *out =
        (chart){.series = ARENA_ARRAY(&c->query->results, chart_series, listed + has_rest), .count = listed + has_rest};
    if (!out->series) return query_no_memory(c->query, err);
    c->rest_number = has_rest ? (uint32_t)listed : IN_NO_SERIES;
    if (has_rest) out->series[listed].is_rest = true;
    for (size_t i = 0; i < count; i++) {
        uint32_t *number = table_upsert(&c->series_numbers, ranked[i].key, NULL);
        if (!number) return query_no_memory(c->query, err);
        *number = i < page->offset ? IN_NO_SERIES : (uint32_t)(i - page->offset);
        if (*number == IN_NO_SERIES) continue;
        out->series[*number] =
            (chart_series){.labels = ranking_keep_labels(&c->top, &ranked[i]), .label_count = c->asked->by_count};
        if (!out->series[*number].labels) return query_no_memory(c->query, err);
    }
    return true;
}

/* ---- Making the series ---- */

static bool relabel_as_series(const group_destination *self, slice *labels) {
    const chart_builder *c = CONTAINER_OF(self, chart_builder, series);
    const uint32_t *number = table_find(&c->series_numbers, *labels);
    if (!number) number = &c->rest_number;
    *labels = SLICE_OF_OBJECT(*number);
    return *number != IN_NO_SERIES;
}

static uint32_t number_of_series(slice label) {
    uint32_t number;
    memcpy(&number, label.ptr, sizeof number);
    return number;
}

static bool plot_cell(void *context, unsigned worker, group_key key, void *state, error *err) {
    return plot_add(&((chart_builder *)context)->points, worker, number_of_series(group_key_bytes(key)), key.tag, state,
                    err);
}

static bool add_to_series(chart_builder *c, unsigned worker, group_key key, void *state, error *err) {
    slice label = group_key_bytes(key);
    if (!relabel_as_series(&c->series, &label)) return true;
    key = group_key_of(label, key.tag);
    if (!c->are_cells_whole || number_of_series(label) == c->rest_number)
        return group_table_add(c->series.table, worker, key, state, err);
    if (c->are_cells_plotted) return true;
    return plot_cell(c, worker, key, state, err);
}

static bool fill_series(void *context, bool is_first_pass, error *err) {
    chart_builder *c = context;
    if (!c->has_cells) return grouper_scan(&c->for_series, true, &c->series, NULL, err);
    size_t workers = 0;
    for (size_t i = 0; i < COUNT(c->cells); i++) workers += c->cells[i].count > 0;
    c->are_cells_whole = workers == 1;
    c->are_cells_plotted = !is_first_pass;
    return take_all_cells(c, add_to_series, err);
}

static bool plot_series(chart_builder *c, error *err) {
    c->series = destination_of_table(group_table_create(c->query, &c->for_series.type));
    c->series.relabel = relabel_as_series;
    if (!c->series.table) return query_no_memory(c->query, err);
    bool ok = group_table_run(c->series.table, fill_series, plot_cell, c, err);
    group_table_destroy(c->series.table);
    return ok ? true : timeout_after_first_scan(err, "made the series");
}

/* ---- Both ---- */

/* Summaries give the totals of many names far sooner than their steps, most of which the chart would not show. */
static bool is_summarised_by_name(const group_question *asked) {
    bool has_name = false;
    for (const question_column *c = asked->columns; c < asked->columns + asked->column_count; c++) {
        if (key_is_of_attribute(&c->key)) return false;
        has_name |= c->key.field == TERM_ENDPOINT || c->key.field == TERM_TEXT;
    }
    return has_name && asked->role != ROLE_NONE;
}

static void builder_init(chart_builder *c, const group_question *asked, group_chart_options options,
                         const query_page *page) {
    *c = (chart_builder){.asked = asked,
                         .query = asked->query,
                         .options = options,
                         .totals.begin = begin_in_first_scan,
                         .has_cells = !is_summarised_by_name(asked)};
    statistic_set charted = statistics_first(options.statistic_count);
    statistic_set sorted = asked->order.kind == ORDER_BY_STATISTIC ? (statistic_set)1 << asked->order.index : 0;
    accumulators_init(&c->for_order, asked, c->has_cells ? charted | sorted : sorted);
    accumulators_init(&c->for_series, asked, c->has_cells ? charted | sorted : charted);
    accumulators_keep_sketches_of(&c->for_order, sorted);
    for (size_t i = 0; i < COUNT(c->cells); i++) group_map_init(&c->cells[i], c->for_order.type.size, c->query->memory);
    ranking_init(&c->top, &c->for_order, page, false);
    table_init(&c->series_numbers, sizeof(uint32_t), c->query->memory);
    plot_init(&c->points, &c->for_series, options.statistic_count);
}

static void builder_free(chart_builder *c) {
    for (size_t i = 0; i < COUNT(c->cells); i++) group_map_free(&c->cells[i]);
    ranking_free(&c->top);
    table_free(&c->series_numbers);
    plot_free(&c->points);
}

bool query_group_charts(const group_question *asked, group_chart_options options, query_page *page, chart *charts,
                        uint64_t *rows, error *err) {
    assert(options.statistic_count > 0 && options.statistic_count <= asked->statistic_count);
    chart_builder c;
    chart empty;
    builder_init(&c, asked, options, page);
    bool ok = rank_groups(&c, err) && choose_series(&c, page, &empty, err) &&
              (empty.count == 0 || plot_series(&c, err)) && plot_finish(&c.points, &empty, charts, err);
    *rows = c.top.totals.rows;
    builder_free(&c);
    return ok;
}
