#include "alerts/state/rule_state_json.h"

#include <math.h>

#include "alerts/kinds/kinds.h"
#include "base/text.h"
#include "catalog/catalog.h"

static const char *const notified_names[] = {
    [NOTIFIED_NOBODY] = "nobody",
    [NOTIFIED_HISTORY] = "history",
    [NOTIFIED_CHANNELS] = "channels",
};

static const mapping_field alert_fields[] = {
    {"id", MAPPING_ID, offsetof(alert, id)},
    {"labels", MAPPING_LABELS, offsetof(alert, labels)},
    {"state", MAPPING_CHOICE, offsetof(alert, state), MAPPING_CHOICES(alert_state_names)},
    {"told", MAPPING_CHOICE, offsetof(alert, notified), MAPPING_CHOICES(notified_names)},
    {"channels", MAPPING_COUNT, offsetof(alert, channels)},
    {"told_id", MAPPING_ID, offsetof(alert, notified_id)},
    {"failure", MAPPING_FLAG, offsetof(alert, is_failure)},
    {"value", MAPPING_NUMBER, offsetof(alert, value)},
    {"usual", MAPPING_NUMBER, offsetof(alert, usual)},
    {"count", MAPPING_COUNT, offsetof(alert, count)},
    {"detail", MAPPING_TEXT, offsetof(alert, detail)},
    {"since", MAPPING_TIME, offsetof(alert, since_ns)},
    {"bad", MAPPING_TIME, offsetof(alert, bad_ns)},
    {"well", MAPPING_TIME, offsetof(alert, good_ns)},
    {"fired_until", MAPPING_TIME, offsetof(alert, fired_until_ns)},
    {"seen", MAPPING_TIME, offsetof(alert, seen_ns)},
    {"steady_since", MAPPING_TIME, offsetof(alert, steady_since_ns)},
    {"patience", MAPPING_DURATION, offsetof(alert, longest_run_ns)},
    {"expected", MAPPING_FLAG, offsetof(alert, expected)},
};
static const json_mapping alert_mapping = {.fields = alert_fields, .count = COUNT(alert_fields)};

static const mapping_field rule_state_fields[] = {
    {"rule", MAPPING_TEXT, offsetof(rule_state, rule)},
    {"project_id", MAPPING_COUNT, offsetof(rule_state, project)},
    {"rule_name", MAPPING_TEXT, offsetof(rule_state, rule_name)},
    {"project", MAPPING_TEXT, offsetof(rule_state, project_name)},
    {"kind", MAPPING_CUSTOM, offsetof(rule_state, kind), .custom = &rule_kind_mapping},
    {"send_resolved", MAPPING_FLAG, offsetof(rule_state, send_resolved)},
    {"channels", MAPPING_WORDS, offsetof(rule_state, channels), .max_bytes = CATALOG_ID_MAX_BYTES},
    {"shape", MAPPING_ID, offsetof(rule_state, shape)},
    {"started", MAPPING_TIME, offsetof(rule_state, started_ns)},
    {"learned", MAPPING_FLAG, offsetof(rule_state, learned)},
    {"unit", MAPPING_TEXT, offsetof(rule_state, unit)},
    {"pace", MAPPING_TIME, offsetof(rule_state, throttle_ns)},
    {"unlisted", MAPPING_COUNT, offsetof(rule_state, unlisted)},
    {"backlog_from", MAPPING_TIME, offsetof(rule_state, backlog.from_ns)},
    {"backlog_to", MAPPING_TIME, offsetof(rule_state, backlog.to_ns)},
};
static const json_mapping rule_state_mapping = {.fields = rule_state_fields, .count = COUNT(rule_state_fields)};

void rule_state_write(const rule_state *rs, json_writer *out) {
    jw_object(out);
    mapping_write(&rule_state_mapping, 0, rs, false, out);
    jw_array(jw_key(out, "alerts"));
    for (size_t i = 0; i < rule_state_alert_count(rs); i++) {
        jw_object(out);
        mapping_write(&alert_mapping, 0, rule_state_alert_at(rs, i), false, out);
        jw_object_end(out);
    }
    jw_array_end(out);
    buffer issues = {0};
    rule_state_list_issues(rs, &issues);
    jw_base64(jw_key(out, "issues"), buffer_slice(&issues));
    out->out->failed |= issues.failed;
    buffer_free(&issues);
    jw_object_end(out);
}

static bool read_contents(rule_state *rs, const json_t *object, const mapping_reader *r, error *err) {
    const json_t *alerts = json_object_get(object, "alerts");
    for (size_t i = 0; i < json_array_size(alerts); i++) {
        alert a = {.value = NAN};
        if (!mapping_read(&alert_mapping, 0, json_array_get(alerts, i), r, &a, err)) return false;
        if (!rule_state_put_alert(rs, &a)) return error_no_memory(err);
    }
    buffer issues = {0};
    bool ok = text_from_base64(member_text(object, "issues"), &issues) &&
              rule_state_put_issues(rs, BUFFER_ITEMS(&issues, known_issue), BUFFER_COUNT(&issues, known_issue));
    buffer_free(&issues);
    if (!ok) return error_fail(err, ERR_CORRUPT, "issues: cannot be read");
    return true;
}

/* `*out` may be set even after a failure. */
static bool read_whole(const json_t *object, const mapping_reader *r, rule_state **out, error *err) {
    /* The kind is optional. Without it a metric's will do, since its wording suits any labels. */
    rule_state head = {.kind = &metric_rule, .send_resolved = true};
    if (!mapping_read(&rule_state_mapping, 0, object, r, &head, err)) return false;
    *out = rule_state_create_like(&head);
    if (!*out) return error_no_memory(err);
    return read_contents(*out, object, r, err);
}

bool rule_state_read(const json_t *object, rule_state **out, error *err) {
    arena scratch = {0};
    rule_state *rs = NULL;
    bool ok = read_whole(object, &(mapping_reader){.memory = &scratch}, &rs, err);
    arena_free(&scratch);
    if (!ok) {
        rule_state_destroy(rs);
        return false;
    }
    *out = rs;
    return true;
}
