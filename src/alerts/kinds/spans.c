#include "alerts/kinds/spans.h"

#include <math.h>

#include "alerts/evaluation/measure.h"
#include "query/records.h"

/* A span that is no stream is sought among this many of the newest. */
#define TIMED_CANDIDATES 64

static span_role role_of(const alert_rule *rule) {
    return rule->kind->source == RULE_ON_TASKS ? ROLE_TASK : ROLE_ENDPOINT;
}

bool spans_measure(const evaluation *ev, query *q, bool timed_only, endpoint_reader *read, table *measurements,
                   error *err) {
    endpoint_options asked = {
        .role = role_of(ev->rule), .by = ev->rule->by.len ? ev->rule->by : BY_NONE, .name_is_endpoint = true};
    endpoint_row *rows;
    size_t count;
    if (!query_endpoints(q, &asked, &(query_page){.limit = SIZE_MAX}, &rows, &count, err)) return false;
    for (const endpoint_row *row = rows; row < rows + count; row++) {
        if (timed_only && isnan(row->stats[STAT_P95])) continue;
        measurement *m = measurement_of(ev, measurements, (label_set){row->labels, row->label_count});
        if (!m) return query_no_memory(q, err);
        m->count = timed_only ? row->count - row->streams : row->count;
        read(ev->rule, row, m);
    }
    return true;
}

void spans_find_example(const evaluation *ev, const alert *a, bool timed_only, example_builder *build, buffer *out) {
    query q = evidence_query(ev, a);
    filter_builder b = {.memory = &q.results};
    const filter_node *example = build(&b, ev, a);
    example = filter_build_and(&b, query_build_role(&b, role_of(ev->rule)), example);
    size_t limit = timed_only ? TIMED_CANDIDATES : 1;
    record_list found;
    bool ok = evidence_narrow(&q, ev, a, SIGNAL_SPANS, &b, example) &&
              query_records(&q, SIGNAL_SPANS, POSITION_LAST, limit, &found, &(error){0});
    for (size_t i = 0; ok && i < found.count; i++) {
        if (timed_only && !span_is_timed(&found.items[i].row)) continue;
        evidence_put_span(out, &found.items[i].row);
        break;
    }
    arena_free(&q.results);
}

const filter_node *spans_build_failed(filter_builder *b, const evaluation *ev, const alert *a) {
    (void)ev;
    (void)a;
    return filter_build_compare(b, TERM_STATUS, TEST_EQUAL, STATUS_ERROR);
}

void spans_find_failure(const evaluation *ev, const alert *a, buffer *out) {
    spans_find_example(ev, a, false, spans_build_failed, out);
}
