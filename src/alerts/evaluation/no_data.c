#include "alerts/evaluation/no_data.h"

#include "base/utf8.h"

/* This is long enough for a monthly task. */
#define LOOK_BACK_NS (35 * DAY_NS)

bool no_data_was_seen(const evaluation *ev, row_search *search) {
    rule_state *rs = ev->rule_state;
    int64_t end_ns = ev->time.end_ns;
    if (!rs->matched_ns && !rs->looked_back) {
        error err;
        bool found = false;
        bool ok = search(ev, (period){.from_ns = end_ns - LOOK_BACK_NS, .to_ns = end_ns}, &found, &err);
        rs->looked_back = ok || err.kind == ERR_TIMEOUT;
        if (found) rs->matched_ns = end_ns;
    }
    return rs->matched_ns && rs->matched_ns > end_ns - LOOK_BACK_NS - ev->rule->window_ns;
}

bool no_data_has_rows(const no_data_check *check) {
    for (size_t i = 0; i < table_count(check->measurements); i++) {
        const measurement *m = table_at(check->measurements, i);
        if (m->count) return true;
    }
    return false;
}

bool no_data_expects_any(const no_data_check *check) {
    const rule_state *rs = check->ev->rule_state;
    for (size_t i = 0; i < rule_state_alert_count(rs); i++) {
        if (rule_state_alert_at(rs, i)->expected) return true;
    }
    return false;
}

void no_data_explain_absence(no_data_check *check, const char *plural) {
    const alert_rule *rule = check->ev->rule;
    if (!rule_expects_groups(rule) || no_data_expects_any(check)) return;
    if (rule->steady_ns && no_data_has_rows(check)) {
        char steady[UNITS_TEXT_MAX];
        buffer_printf(&check->reason, "No service has yet sent for %s without a gap of %s, so none would be missed.",
                      units_format_duration(steady, rule->steady_ns), check->window);
        return;
    }
    buffer_printf(&check->reason, "No %s%s have been seen lately, so none would be missed.", plural, check->matching);
}

void no_data_note(const evaluation *ev, const table *measurements) {
    no_data_check check = {
        .ev = ev, .measurements = measurements, .matching = ev->rule->filter.len ? " that match the filter" : ""};
    units_format_duration(check.window, ev->rule->window_ns);
    int64_t deadline_ns = ev->cancel->deadline_ns;
    ev->cancel->deadline_ns -= (deadline_ns - clock_steady_ns()) / 2; /* The rest of the evaluation needs time too. */
    if (ev->rule->kind->explain_no_data) ev->rule->kind->explain_no_data(&check);
    ev->cancel->deadline_ns = deadline_ns;

    rule_state *rs = ev->rule_state;
    utf8_copy(rs->no_data, sizeof rs->no_data, buffer_slice(&check.reason));
    buffer_free(&check.reason);
}
