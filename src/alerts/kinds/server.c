/* The kinds of rule on the server itself: disk and refusals. */
#include <inttypes.h>
#include <math.h>

#include "alerts/evaluation/describe.h"
#include "alerts/evaluation/measure.h"
#include "alerts/evaluation/quantity.h"
#include "alerts/kinds/kinds.h"
#include "base/units.h"

/* disk */

/* The disk has two groups: its space, which has no labels, and the damage that has cost data. */
static bool is_damage(label_set labels) { return labels.count > 0; }

static bool measure_disk(const evaluation *ev, table *measurements, error *err) {
    double percent = health_disk_percent(ev->health);
    if (isnan(percent)) return error_fail(err, ERR_IO, "the file system does not say how full it is");
    measurement *space = measurement_of(ev, measurements, (label_set){0});
    measurement *damage =
        measurement_of(ev, measurements, (label_set){&(chart_label){SLICE("problem"), SLICE("damage")}, 1});
    if (!space || !damage) return account_fail(ev->memory, err);
    space->value = percent;
    damage->value = (double)ev->health->losses;
    return true;
}

/* Any damage is bad, whatever the rule's bound on space. */
static bool adjust_damage(const evaluation *ev, int64_t end_ns, table *measurements, error *err) {
    (void)ev;
    (void)end_ns;
    (void)err;
    for (size_t i = 0; i < table_count(measurements); i++) {
        measurement *m = table_at(measurements, i);
        if (is_damage(m->labels)) m->verdict = m->value > 0 ? MEASURED_BAD : MEASURED_GOOD;
    }
    return true;
}

static void describe_space(const alert_finding *f, buffer *out) {
    buffer_text(out, "Pintail's disk is ");
    /* The value is rounded down, so that a disk that has space left does not read as 100% full. */
    quantity_put_value(out, floor(f->alert->value * 10) / 10, SLICE("%"), false);
    buffer_text(out, " full");
}

static bool describe_damage(const alert_rule *rule, const alert *a, buffer *out) {
    (void)rule;
    if (!is_damage(a->labels)) return false;
    buffer_text(out, a->state == ALERT_OK
                         ? "No damage is outstanding."
                         : "Damage on Pintail's disk has cost data. Its log says which, and "
                           "`pintail check --accept-losses`, with the server stopped, ends this alert.");
    return true;
}

static void put_disk_sizes(const evaluation *ev, const alert *a, buffer *out) {
    if (is_damage(a->labels)) return;
    const server_health *h = ev->health;
    char available[UNITS_TEXT_MAX], total[UNITS_TEXT_MAX], reserved[UNITS_TEXT_MAX];
    if (!h->writable) buffer_printf(out, "Telemetry is being refused: %s\n", h->problem.message);
    buffer_printf(out, "%s of %s is free, and ingest stops at %s.", units_format_size(available, h->free_bytes),
                  units_format_size(total, h->disk_bytes), units_format_size(reserved, h->reserved_bytes));
}

const rule_kind disk_rule = {
    .name = "disk",
    .number = 10,
    .source = RULE_ON_SERVER,
    .fields = RULE_HAS_ABOVE | RULE_HAS_FOR,
    .defaults = {.by = "", .above = 90},
    .bounds = PERCENTAGE_BOUNDS,
    .page = "status",
    .label_keys = "problem",
    .unit = "%",
    .measure_server = measure_disk,
    .adjust = adjust_damage,
    .describe_finding = describe_space,
    .describe_whole = describe_damage,
    .find_evidence = put_disk_sizes,
};

/* refusals */

static bool measure_refusals(const evaluation *ev, table *measurements, error *err) {
    const buffer *events = &ev->health->refused;
    for (size_t i = 0; i < BUFFER_COUNT(events, refusal_event); i++) {
        const refusal_event *event = &BUFFER_ITEMS(events, refusal_event)[i];
        if (event->time_ns <= ev->now_ns - ev->rule->window_ns) continue;
        measurement *m =
            measurement_of(ev, measurements, (label_set){&(chart_label){SLICE("cause"), slice_of(event->cause)}, 1});
        if (!m) return account_fail(ev->memory, err);
        m->count += event->count;
        m->value = (double)m->count;
    }
    return true;
}

static void describe_refusals(const alert_finding *f, buffer *out) {
    buffer_printf(out, "%" PRIu64 " refusal%s in %s", PLURAL(f->alert->count), f->window);
}

const rule_kind refusals_rule = {
    .name = "refusals",
    .number = 11,
    .source = RULE_ON_SERVER,
    .fields = RULE_HAS_ABOVE | RULE_HAS_WINDOW | RULE_HAS_FOR,
    .defaults = {.by = "", .window_ns = 5 * MINUTE_NS, .above = 0},
    .bounds = {.min = 0, .max = INFINITY, .meaning = "a number of refusals"},
    .page = "status",
    .label_keys = "cause",
    .counts_rows = true,
    .measure_server = measure_refusals,
    .describe_finding = describe_refusals,
};
