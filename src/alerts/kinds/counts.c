/* The kinds of rule that count a service's rows: log_count and no_data. */
#include <inttypes.h>
#include <math.h>

#include "alerts/evaluation/describe.h"
#include "alerts/evaluation/evidence.h"
#include "alerts/evaluation/measure.h"
#include "alerts/evaluation/no_data.h"
#include "alerts/kinds/kinds.h"
#include "query/pages/counts.h"
#include "query/records.h"

static bool measure_counts(const evaluation *ev, query *q, table *measurements, error *err) {
    service_row *rows;
    size_t count;
    if (!query_services(q, measure_counted_signals(ev->rule), &rows, &count, err)) return false;
    for (const service_row *row = rows; row < rows + count; row++) {
        measurement *m = measurement_of_service(ev, measurements, row->name);
        if (!m) return query_no_memory(q, err);
        for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) m->count += row->rows[signal];
        m->value = (double)m->count;
    }
    return true;
}

/* log_count */

static void describe_log_count(const alert_finding *f, buffer *out) {
    buffer_printf(out, "%" PRIu64 " matching log%s in %s", PLURAL(f->alert->count), f->window);
}

static void find_newest_log(const evaluation *ev, const alert *a, buffer *out) {
    query q = evidence_query(ev, a);
    filter_builder b = {.memory = &q.results};
    record_list found;
    bool ok = evidence_narrow(&q, ev, a, SIGNAL_LOGS, &b, NULL) &&
              query_records(&q, SIGNAL_LOGS, POSITION_LAST, 1, &found, &(error){0});
    if (ok && found.count) evidence_put_log(out, &found.items[0].row);
    arena_free(&q.results);
}

static void explain_no_logs(no_data_check *check) { no_data_explain_absence(check, "logs"); }

const rule_kind log_count_rule = {
    .name = "log_count",
    .number = 7,
    .source = RULE_ON_LOGS,
    .fields = RULE_WINDOWED_FIELDS | RULE_HAS_ABOVE | RULE_HAS_BELOW,
    .defaults = {.by = "", .window_ns = 5 * MINUTE_NS, .above = NAN},
    .bounds = {.min = 0, .max = INFINITY, .meaning = "a number of logs that the count can pass", .only_one = true},
    .page = "logs",
    .counts_rows = true,
    .measure_rows = measure_counts,
    .describe_finding = describe_log_count,
    .find_evidence = find_newest_log,
    .explain_no_data = explain_no_logs,
};

/* no_data */

static void describe_no_data(const alert_finding *f, buffer *out) {
    buffer_printf(out, f->alert->count ? "Sent data within %s" : "No data for more than %s", f->window);
}

static void explain_no_services(no_data_check *check) { no_data_explain_absence(check, "services"); }

const rule_kind no_data_rule = {
    .name = "no_data",
    .number = 9,
    .source = RULE_ON_SERVICES,
    .fields = RULE_WINDOWED_FIELDS | RULE_HAS_SIGNAL | RULE_HAS_STEADY,
    .defaults = {.by = "service", .window_ns = 15 * MINUTE_NS, .above = NAN},
    .page = "",
    .counts_rows = true,
    .needs_one_row = true,
    .measure_rows = measure_counts,
    .describe_finding = describe_no_data,
    .explain_no_data = explain_no_services,
};
