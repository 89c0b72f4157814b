#include "alerts/evaluation/describe.h"

#include <math.h>

#include "alerts/channels/notice.h"
#include "alerts/evaluation/quantity.h"
#include "base/units.h"

/* The names of services and endpoints speak for themselves. The values of keys that the rule's author chose do not. */
static bool needs_key(const alert_rule *rule, slice key) {
    if (rule_is_on_metric(rule)) return true;
    if (rule->kind->source != RULE_ON_REQUESTS && rule->kind->source != RULE_ON_TASKS) return false;
    return !slice_equal(key, SLICE("service")) && !slice_equal(key, SLICE("name")) &&
           !slice_equal(key, SLICE(SERVICE_NAMESPACE_KEY)) && rule_has_label(rule, key);
}

void describe_subject(const alert_rule *rule, label_set labels, buffer *out) {
    buffer whole = {0};
    slice service = labels_find(labels, SLICE("service")), type = labels_find(labels, SLICE("type"));
    if (rule->kind->source == RULE_ON_EXCEPTIONS && service.len) {
        buffer_printf(&whole, "%.*s in %.*s", SLICE_ARGS(type.len ? type : SLICE("An exception")), SLICE_ARGS(service));
    } else {
        for (size_t i = 0; i < labels.count; i++) {
            const chart_label *label = &labels.items[i];
            if (needs_key(rule, label->key)) {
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

static slice unit_of(const alert_rule *rule, const rule_state *rs) {
    if (rule_is_on_metric(rule)) return rs->unit;
    return rule->kind->unit ? slice_of(rule->kind->unit) : SLICE("");
}

static bool is_rate(const alert_rule *rule) { return rule_is_on_metric(rule) && rule->agg == AGG_RATE; }

static void put_finding(const alert_rule *rule, slice unit, const alert *a, buffer *out) {
    char window[UNITS_TEXT_MAX];
    buffer amount = {0};
    quantity_put_value(&amount, a->value, unit, is_rate(rule));
    const char *text = buffer_c_string(&amount);
    alert_finding finding = {
        .rule = rule,
        .alert = a,
        .value = text ? text : "",
        .window = units_format_duration(window, rule->window_ns),
    };
    rule->kind->describe_finding(&finding, out);
    out->failed |= amount.failed;
    buffer_free(&amount);
}

static void put_bound(const alert_rule *rule, slice unit, const alert *a, buffer *out) {
    bool is_above = a->value > rule->above && rule->above != 0;
    if (!is_above && !(a->value < rule->below)) return;
    buffer_text(out, is_above ? " (above " : " (below ");
    quantity_put_bound(out, is_above ? rule->above : rule->below, unit, is_rate(rule));
    if (rule->kind->bound_suffix) buffer_text(out, rule->kind->bound_suffix);
    buffer_byte(out, ')');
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
        if (a->state == ALERT_OK) {
            buffer_text(out, "The rule can be evaluated again.");
        } else {
            buffer_printf(out, "The rule cannot be evaluated: %.*s", SLICE_ARGS(a->detail));
        }
        return;
    }
    if (rule->kind->describe_whole) {
        if (rule->kind->describe_whole(rule, a, out)) return;
    }

    describe_subject(rule, a->labels, out);
    if (a->labels.count) buffer_text(out, ": ");
    if (isnan(a->value)) {
        bool recovered = a->good_ns && !rule->kind->compares_with_usual;
        const char *recovery = rule->kind->waits_for_success ? "Ran without failing" : "Back within bounds";
        buffer_text(out, recovered ? recovery : "No longer watched, for lack of data");
    } else {
        put_finding(rule, unit_of(rule, rs), a, out);
        put_bound(rule, unit_of(rule, rs), a, out);
    }
    buffer_byte(out, '.');
}

bool describe_label_key(const alert_rule *rule, const chart_label *label, slice *key) {
    bool is_entry = !rule_is_on_metric(rule) && slice_equal(label->key, SLICE("name"));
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
