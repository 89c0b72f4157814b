#include "alerts/rules/rule.h"

#include "query/metrics/grouping.h"

bool rule_counts(const alert_rule *rule) {
    if (rule_is_on_metric(rule)) return rule->agg == AGG_COUNT || rule->agg == AGG_INCREASE || rule->agg == AGG_RATE;
    return rule->kind->counts_rows;
}

bool rule_detects_absence(const alert_rule *rule) {
    return rule->kind->needs_one_row || rule->kind->compares_with_usual || (rule_counts(rule) && rule->below > 0);
}

/* A rule that compares with the usual finds its groups in the windows before. */
bool rule_expects_groups(const alert_rule *rule) {
    return rule_detects_absence(rule) && !rule->kind->compares_with_usual;
}

bool rule_has_label(const alert_rule *rule, slice key) {
    bool is_namespace = !rule->kind->is_event && slice_equal(key, SLICE(SERVICE_NAMESPACE_KEY));
    slice keys = rule->kind->label_keys ? slice_of(rule->kind->label_keys) : rule->by;
    for (slice listed; keys_next(&keys, &listed);) {
        if (slice_equal(listed, key) || (is_namespace && slice_equal(listed, SLICE("service")))) return true;
    }
    return false;
}

_Static_assert(AGG_AVG == 0 && AGG_P99 == 11, "the journal stores a hash of a metric_agg, so new ones go last");

uint64_t rule_shape(const alert_rule *rule) {
    uint32_t choices[] = {rule->kind->number, rule->agg, rule->signal, rule_detects_absence(rule)};
    uint64_t hash = hash_bytes(SLICE_OF_OBJECT(choices));
    hash = hash_seeded(rule->metric, hash);
    hash = hash_seeded(rule->by, hash);
    return hash_seeded(rule->filter, hash);
}
