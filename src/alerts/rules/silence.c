#include "alerts/rules/silence.h"

#include "base/utf8.h"
#include "catalog/projects.h"

#define AT(member) offsetof(alert_silence, member)

static const mapping_field fields[] = {
    {"rule", MAPPING_LINE, AT(rule), .max_bytes = CATALOG_ID_MAX_BYTES},
    {"project", MAPPING_LINE, AT(project), .max_bytes = PROJECT_NAME_MAX},
    {"labels", MAPPING_LABELS, AT(labels)},
    {"from", MAPPING_TIME, AT(from_ns)},
    {"until", MAPPING_TIME, AT(until_ns)},
    {"comment", MAPPING_LINE, AT(comment), .max_bytes = 1000},
    {"author", MAPPING_LINE, AT(author), .max_bytes = 1000},
};
static const char *const reply_only[] = {"id", "status", NULL};
static const json_mapping silence_mapping = {.fields = fields, .count = COUNT(fields), .reply_only = reply_only};

bool silence_read(const json_t *object, const mapping_reader *r, alert_silence *out, error *err) {
    *out = (alert_silence){.project = SLICE(PROJECT_DEFAULT_NAME), .from_ns = r->now_ns};
    if (!mapping_read(&silence_mapping, 0, object, r, out, err)) return false;
    if (out->until_ns > MAX(out->from_ns, r->now_ns)) return true;
    return error_fail(err, ERR_INVALID, "until: must be a time after both now and `from`, such as now+2h");
}

void silence_write(const alert_silence *s, json_writer *w) {
    jw_string(jw_key(w, "id"), s->id);
    mapping_write(&silence_mapping, 0, s, false, w);
}

/* An alert is of a service also if its metric is grouped by the attribute that names it, or its filter lets in no
 * other. */
static const char *const service_keys[] = {"service", "service.name", "resource.service.name"};

static bool is_grouped_by_service(const alert_rule *rule) {
    for (size_t i = 0; i < COUNT(service_keys); i++) {
        if (rule_has_label(rule, slice_of(service_keys[i]))) return true;
    }
    return false;
}

static slice label_of(const alert_rule *rule, label_set labels, slice key) {
    if (!slice_equal(key, SLICE("service"))) return labels_find(labels, key);
    for (size_t i = 0; i < COUNT(service_keys); i++) {
        slice service = labels_find(labels, slice_of(service_keys[i]));
        if (service.len) return service;
    }
    return utf8_truncate(rule->service, LABEL_MAX_BYTES);
}

static bool is_everywhere(const alert_silence *s) { return slice_equal(s->project, SLICE(RULE_ALL_PROJECTS)); }

bool silence_concerns(const alert_silence *s, const alert_rule *rule) {
    return (s->rule.len == 0 || slice_equal(s->rule, rule->id)) && (is_everywhere(s) || rule_covers(rule, s->project));
}

static bool check_service(const alert_rule *rule, slice wanted, error *err) {
    if (rule->service.len && !slice_equal(rule->service, wanted))
        return error_fail(err, ERR_INVALID, "the rule watches only the service %.*s", SLICE_ARGS(rule->service));
    if (rule->service.len || is_grouped_by_service(rule)) return true;
    return error_fail(err, ERR_INVALID, "the rule is not grouped by service, so it can only be silenced as a whole");
}

bool silence_fits(const alert_silence *s, const alert_rule *rule, error *err) {
    for (const chart_label *wanted = s->labels.items; wanted != s->labels.items + s->labels.count; wanted++) {
        bool is_failure = slice_equal(wanted->key, SLICE("problem")) && slice_equal(wanted->value, SLICE("evaluation"));
        if (is_failure || wanted->value.len == 0) continue; /* Any rule can fail, and any alert can lack a label. */
        if (slice_equal(wanted->key, SLICE("service"))) {
            if (!check_service(rule, wanted->value, err)) return false;
        } else if (!rule_has_label(rule, wanted->key)) {
            return error_fail(err, ERR_INVALID, "the rule's alerts have no label '%.*s'",
                              SLICE_ARGS(utf8_truncate(wanted->key, 64)));
        }
    }
    return true;
}

bool silence_check(const alert_silence *s, const alert_rule *rules, size_t count, error *err) {
    bool concerns_any = false;
    for (const alert_rule *rule = rules; rule < rules + count; rule++) {
        if (!silence_concerns(s, rule)) continue;
        if (silence_fits(s, rule, err)) return true;
        if (s->rule.len) return false;
        concerns_any = true;
    }
    if (s->rule.len) return error_fail(err, ERR_INVALID, "the rule has been deleted, or moved out of this project");
    if (!concerns_any) return true; /* It is for the rules to come. */
    bool is_service = s->labels.count == 1 && slice_equal(s->labels.items[0].key, SLICE("service"));
    return error_fail(err, ERR_INVALID, "%s",
                      is_service ? "no rule is grouped by service, or watches only that one"
                                 : "no rule has alerts with these labels");
}

static bool covers(const alert_silence *s, const alert_rule *rule, slice project_name, label_set labels,
                   int64_t now_ns) {
    if (now_ns < s->from_ns || now_ns >= s->until_ns) return false;
    if (s->rule.len && !slice_equal(s->rule, rule->id)) return false;
    if (!is_everywhere(s) && !slice_equal(s->project, project_name)) return false;
    for (const chart_label *wanted = s->labels.items; wanted != s->labels.items + s->labels.count; wanted++) {
        if (!slice_equal(label_of(rule, labels, wanted->key), utf8_truncate(wanted->value, LABEL_MAX_BYTES)))
            return false;
    }
    return true;
}

bool silences_cover(const alert_silence *list, size_t count, const alert_rule *rule, slice project_name,
                    label_set labels, int64_t now_ns) {
    for (size_t i = 0; i < count; i++) {
        if (covers(&list[i], rule, project_name, labels, now_ns)) return true;
    }
    return false;
}
