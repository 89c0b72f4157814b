/* The words of an alert. */
#include <inttypes.h>
#include <math.h>

#include "alerts/evaluation/evaluation.h"
#include "alerts/evaluation/quantity.h"
#include "base/units.h"

#define SUBJECT_MAX_BYTES 100

#define PLURAL(count) (count), (count) == 1 ? "" : "s"

void describe_subject(const alert_rule *rule, label_set labels, buffer *out) {
    buffer whole = {0};
    slice service = labels_find(labels, SLICE("service")), type = labels_find(labels, SLICE("type"));
    if (rule->kind == RULE_NEW_ISSUE && service.len) {
        buffer_printf(&whole, "%.*s in %.*s", SLICE_ARGS(type.len ? type : SLICE("An exception")), SLICE_ARGS(service));
    } else {
        for (size_t i = 0; i < labels.count; i++) {
            const chart_label *label = &labels.items[i];
            if (rule->kind == RULE_METRIC) {
                buffer_printf(&whole, "%.*s=", SLICE_ARGS(label->key));
            } else if (slice_equal(label->key, SLICE(SERVICE_NAMESPACE_KEY))) {
                buffer_text(&whole, "in ");
            }
            buffer_append(&whole, label->value);
            buffer_byte(&whole, ' ');
        }
    }
    notice_put_plain(out, buffer_slice(&whole), SUBJECT_MAX_BYTES, false);
    buffer_free(&whole);
}

/* A P95 has none here, since it stays in the milliseconds in which its bound was set. */
static slice unit_of(const alert_rule *rule, const rule_state *rs) {
    switch (rule->kind) {
    case RULE_ERROR_RATE:
    case RULE_TRAFFIC_DROP:
    case RULE_DISK: return SLICE("%");
    case RULE_METRIC: return rs->unit;
    default: return SLICE("");
    }
}

static bool is_rate(const alert_rule *rule) { return rule->kind == RULE_METRIC && rule->agg == AGG_RATE; }

static void put_finding(const alert_rule *rule, slice unit, const alert *a, buffer *out) {
    char window[UNITS_TEXT_MAX];
    buffer amount = {0};
    /* A disk that has room must not read as 100% full. */
    quantity_put_value(&amount, rule->kind == RULE_DISK ? floor(a->value * 10) / 10 : a->value, unit, is_rate(rule));
    const char *n = buffer_c_string(&amount), *ev = units_format_duration(window, rule->window_ns);
    if (!n) n = "";
    switch (rule->kind) {
    case RULE_ERROR_RATE:
        buffer_printf(out, "%s of %" PRIu64 " request%s failed in %s", n, PLURAL(a->count), ev);
        break;
    case RULE_P95: buffer_printf(out, "P95 was %s ms over %" PRIu64 " request%s in %s", n, PLURAL(a->count), ev); break;
    case RULE_APDEX:
        buffer_printf(out, "Apdex was %s over %" PRIu64 " request%s in %s", n, PLURAL(a->count), ev);
        break;
    case RULE_TRAFFIC_DROP:
        buffer_printf(out, "%" PRIu64 " request%s in %s, down %s from the usual %.0f", PLURAL(a->count), ev, n,
                      a->usual);
        break;
    case RULE_TASK_FAILED: buffer_printf(out, "%s of %" PRIu64 " run%s failed in %s", n, PLURAL(a->count), ev); break;
    case RULE_TASK_OVERDUE: buffer_printf(out, a->count ? "Ran within %s" : "Has not run for more than %s", ev); break;
    case RULE_LOG_COUNT: buffer_printf(out, "%" PRIu64 " matching log%s in %s", PLURAL(a->count), ev); break;
    case RULE_METRIC:
        buffer_printf(out, "%s of ", metric_agg_names[rule->agg]);
        notice_put_plain(out, rule->metric, SUBJECT_MAX_BYTES / 2, false);
        buffer_printf(out, " was %s over %s", n, ev);
        break;
    case RULE_NO_DATA: buffer_printf(out, a->count ? "Sent data within %s" : "No data for more than %s", ev); break;
    case RULE_DISK: buffer_printf(out, "Pintail's disk is %s full", n); break;
    case RULE_REFUSALS: buffer_printf(out, "%" PRIu64 " refusal%s in %s", PLURAL(a->count), ev); break;
    case RULE_NEW_ISSUE: break;
    }
    out->failed |= amount.failed;
    buffer_free(&amount);
}

static void put_bound(const alert_rule *rule, slice unit, const alert *a, buffer *out) {
    bool is_above = a->value > rule->above && rule->above != 0;
    if (!is_above && !(a->value < rule->below)) return;
    buffer_text(out, is_above ? " (above " : " (below ");
    quantity_put_bound(out, is_above ? rule->above : rule->below, unit, is_rate(rule));
    buffer_text(out, rule->kind == RULE_P95 ? " ms)" : ")");
}

void describe_alert(const alert_rule *rule, const rule_state *rs, const alert *a, buffer *out) {
    if (a->dropped_because) {
        if (!a->is_failure && a->labels.count) {
            describe_subject(rule, a->labels, out);
            buffer_text(out, ": ");
        }
        buffer_printf(out, "No longer watched, because %s.", a->dropped_because);
        return;
    }
    if (a->is_failure) {
        if (a->state == ALERT_OK) buffer_text(out, "The rule can be evaluated again.");
        if (a->state != ALERT_OK) buffer_printf(out, "The rule cannot be evaluated: %.*s", SLICE_ARGS(a->detail));
        return;
    }
    if (rule_means_damage(rule, a->labels)) {
        buffer_text(out, a->state == ALERT_OK
                             ? "No damage is outstanding."
                             : "Damage on Pintail's disk has cost data. Its log says which, and "
                               "`pintail check --accept-losses`, with the server stopped, ends this alert.");
        return;
    }
    if (rule->kind == RULE_NEW_ISSUE) {
        buffer_text(out, slice_equal(labels_find(a->labels, SLICE("event")), SLICE("new")) ? "New: " : "Returned: ");
        describe_subject(rule, a->labels, out);
        if (a->detail.len) buffer_printf(out, ": %.*s", SLICE_ARGS(a->detail));
        return;
    }
    describe_subject(rule, a->labels, out);
    if (a->labels.count) buffer_text(out, ": ");
    if (isnan(a->value)) {
        bool recovered = a->good_ns && rule->kind != RULE_TRAFFIC_DROP;
        const char *recovery = rule_waits_for_success(rule) ? "Ran without failing" : "Back within bounds";
        buffer_text(out, recovered ? recovery : "No longer watched, for lack of data");
    } else {
        put_finding(rule, unit_of(rule, rs), a, out);
        put_bound(rule, unit_of(rule, rs), a, out);
    }
    buffer_byte(out, '.');
}

bool describe_label_key(const alert_rule *rule, const chart_label *label, slice *key) {
    bool is_entry = rule->kind != RULE_METRIC && slice_equal(label->key, SLICE("name"));
    *key = is_entry ? SLICE("@endpoint") : label->key;
    bool may_be_cut = label->value.len > LABEL_MAX_BYTES - 4;
    return label->value.len > 0 && !may_be_cut;
}

void describe_group(const alert_rule *rule, label_set labels, buffer *out) {
    for (size_t i = 0; i < labels.count; i++) {
        slice key;
        if (!describe_label_key(rule, &labels.items[i], &key)) continue;
        buffer_printf(out, "%s%.*s:", out->len ? " " : "", SLICE_ARGS(key));
        filter_write_quoted(out, labels.items[i].value);
    }
}
