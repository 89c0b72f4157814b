/* The kinds of rule on background tasks: task_failed and task_overdue. */
#include <inttypes.h>
#include <math.h>

#include "alerts/evaluation/describe.h"
#include "alerts/evaluation/measure.h"
#include "alerts/evaluation/no_data.h"
#include "alerts/kinds/kinds.h"
#include "alerts/kinds/spans.h"

/* task_failed */

static void read_task_failed(const alert_rule *rule, const endpoint_row *row, measurement *m) {
    (void)rule;
    m->value = (double)row->errors;
}

static bool measure_task_failed(const evaluation *ev, query *q, table *measurements, error *err) {
    return spans_measure(ev, q, false, read_task_failed, measurements, err);
}

static void describe_task_failed(const alert_finding *f, buffer *out) {
    buffer_printf(out, "%s of %" PRIu64 " run%s failed in %s", f->value, PLURAL(f->alert->count), f->window);
}

static void explain_no_runs(no_data_check *check) {
    if (!no_data_was_seen(check->ev, measure_has_rows))
        buffer_printf(&check->reason, "No tasks%s have been seen.", check->matching);
}

const rule_kind task_failed_rule = {
    .name = "task_failed",
    .number = 5,
    .source = RULE_ON_TASKS,
    .fields = RULE_WINDOWED_FIELDS | RULE_HAS_ABOVE,
    .defaults = {.by = "service,name", .window_ns = 5 * MINUTE_NS, .above = 0},
    .bounds = {.min = 0, .max = INFINITY, .meaning = "a number of runs"},
    .page = "tasks",
    .waits_for_success = true,
    .measure_rows = measure_task_failed,
    .describe_finding = describe_task_failed,
    .find_evidence = spans_find_failure,
    .explain_no_data = explain_no_runs,
};

/* task_overdue */

static void read_task_overdue(const alert_rule *rule, const endpoint_row *row, measurement *m) {
    m->value = (double)row->count;
    m->longest_run_ns = (int64_t)fmin(row->stats[STAT_MAX] * MILLISECOND_NS, (double)rule->window_ns);
}

static bool measure_task_overdue(const evaluation *ev, query *q, table *measurements, error *err) {
    return spans_measure(ev, q, false, read_task_overdue, measurements, err);
}

static void describe_task_overdue(const alert_finding *f, buffer *out) {
    buffer_printf(out, f->alert->count ? "Ran within %s" : "Has not run for more than %s", f->window);
}

static void explain_no_tasks(no_data_check *check) { no_data_explain_absence(check, "tasks"); }

/* It has no default window, since only its author knows how often the task runs. */
const rule_kind task_overdue_rule = {
    .name = "task_overdue",
    .number = 6,
    .source = RULE_ON_TASKS,
    .fields = RULE_WINDOWED_FIELDS,
    .defaults = {.by = "service,name", .above = NAN},
    .page = "tasks",
    .counts_rows = true,
    .needs_one_row = true,
    .measure_rows = measure_task_overdue,
    .describe_finding = describe_task_overdue,
    .explain_no_data = explain_no_tasks,
};
