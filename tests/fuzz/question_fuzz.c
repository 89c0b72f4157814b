/* The parameters of a question about groups, one on each line: stat, by, sort and extract. What is accepted names only
 * columns that the question has, and a state can be laid out for it. */
#include "fuzz.h"
#include "query/scan/accumulators.h"

static void check_question(const group_question *asked) {
    for (size_t i = 0; i < asked->by_count; i++)
        require(asked->by[i].column < asked->column_count, "a key has no column");
    for (size_t i = 0; i < asked->column_count; i++)
        require(asked->columns[i].capture <= asked->capture_count, "a column has no group in the pattern");
    size_t sortable = asked->order.kind == ORDER_BY_KEY ? asked->by_count : asked->statistic_count;
    require(asked->order.index < sortable, "the order is by nothing");

    accumulators layout;
    accumulators_init(&layout, asked, statistics_first(asked->statistic_count));
    void *empty = calloc(1, layout.type.size);
    for (size_t i = 0; empty && i < asked->statistic_count; i++) {
        double number = accumulators_figure(&layout, i, empty, 0).number;
        require(number == 0 || isnan(number), "a statistic of no rows is %g", number);
    }
    free(empty);
}

static void ask(slice text, signal_kind signal, span_role role) {
    slice stat = SLICE(""), by = stat, sort = stat;
    slice_next(&text, '\n', &stat);
    slice_next(&text, '\n', &by);
    slice_next(&text, '\n', &sort);
    query q = {0};
    group_question asked;
    error err;
    bool ok = question_start(&asked, &q, signal, role, slice_head(text, 64), &err) &&
              question_group_by(&asked, by, &err) && question_add_statistics(&asked, stat, &err) &&
              (sort.len == 0 || question_sort_by(&asked, sort, &err));
    if (!ok) require_refusal(&err);
    if (ok && asked.statistic_count) check_question(&asked);
    arena_free(&q.results);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    slice text = {(const char *)data, size};
    ask(text, SIGNAL_LOGS, ROLE_NONE);
    ask(text, SIGNAL_SPANS, size % 2 ? ROLE_NONE : ROLE_ENDPOINT);
    return 0;
}
