/* The routes for rules. */
#include "alerts/routes/common.h"
#include "alerts/routes/preview.h"
#include "api/revision.h"
#include "base/units.h"

typedef struct {
    uint64_t firing, pending;
} alert_counts;

/* `kept` may be NULL. */
static const char *state_of(const alert_rule *rule, const rule_state *kept, alert_counts counts, bool has_project) {
    if (!rule->enabled) return "disabled";
    if (!has_project || (kept && kept->failures)) return "error";
    if (counts.firing) return "firing";
    if (counts.pending) return "pending";
    if (!kept || !kept->end_ns) return "unevaluated";
    return kept->no_data[0] ? "no_data" : "ok";
}

static void write_status(route_call *call, const alert_rule *rule) {
    alerts *a = call->state;
    json_writer *w = &call->json;
    alert_counts counts = {0};
    char time[UNITS_TEXT_MAX];
    bool has_project = routes_show(call, rule->project);
    jw_object(w);
    alert_store_lock(a->store);
    const rule_state *kept =
        alert_store_find_state(a->store, rule->id, rule_is_on_server(rule) ? CATALOG_SERVER_WIDE : call->project.id);
    for (size_t i = 0; kept && i < rule_state_alert_count(kept); i++) {
        counts.firing += rule_state_alert_at(kept, i)->state == ALERT_FIRING;
        counts.pending += rule_state_alert_at(kept, i)->state == ALERT_PENDING;
    }
    jw_text(jw_key(w, "state"), state_of(rule, kept, counts, has_project));
    if (kept && kept->no_data[0]) jw_text(jw_key(w, "no_data"), kept->no_data);
    if (kept && kept->end_ns) jw_text(jw_key(w, "evaluated_until"), units_format_time(time, kept->end_ns));
    if (kept && kept->failures) jw_text(jw_key(w, "problem"), kept->problem.message);
    alert_store_unlock(a->store);
    if (!has_project) jw_text(jw_key(w, "problem"), "there is no such project");
    jw_count(jw_key(w, "firing"), counts.firing);
    jw_count(jw_key(w, "pending"), counts.pending);
    jw_object_end(w);
}

static void write_definition(const void *rule, json_writer *w) { rule_write(rule, w); }

static const revision_kind rule_revision = {.noun = "rule", .write = write_definition};

static void write_rule(route_call *call, const alert_rule *rule) {
    json_writer *w = &call->json;
    jw_object(w);
    rule_write(rule, w);
    jw_text(jw_key(w, "source"), rule->from_config ? "config" : "api");
    revision_put(call, &rule_revision, rule);
    jw_key(w, "status");
    write_status(call, rule);
    jw_object_end(w);
}

static bool list_rules(route_call *call, const alert_settings *s, error *err) {
    (void)err;
    jw_object(&call->json);
    jw_array(jw_key(&call->json, "rules"));
    for (const alert_rule *rule = s->rules; rule < s->rules + s->rule_count; rule++) {
        if (routes_show_rule(call, rule)) write_rule(call, rule);
    }
    jw_array_end(&call->json);
    jw_object_end(&call->json);
    return true;
}

static bool get_rule(route_call *call, const alert_settings *s, error *err) {
    const alert_rule *rule;
    if (!routes_find_rule(call, s, call->args[0], &rule, err)) return false;
    write_rule(call, rule);
    return true;
}

static bool read_rule(route_call *call, const alert_settings *s, alert_rule *rule, error *err) {
    json_t *body;
    const rule_kind *kind;
    if (!route_body_json(call, &body, err) || !rule_read_kind(body, &kind, err)) return false;
    if (kind->source != RULE_ON_SERVER) {
        if (!routes_default_project(call, body, err)) return false;
    }
    mapping_reader reader = routes_body_reader(call);
    return rule_read(body, &reader, rule, err) && settings_check_channels(s, rule, err);
}

/* A preview shows one project's data, so it is not held back from those who could not store the rule. */
static bool read_for_preview(route_call *call, const alert_settings *s, alert_rule *rule, error *err) {
    if (!read_rule(call, s, rule, err)) return false;
    rule->id = SLICE("preview");
    if (routes_show(call, rule->project)) return true;
    return routes_may_change(call, rule->project, err);
}

static bool store_rule(route_call *call, const alert_settings *s, slice id, error *err) {
    alert_rule rule;
    if (!read_rule(call, s, &rule, err) || !routes_may_change(call, rule.project, err)) return false;
    rule.id = id;
    for (size_t i = 0; i < rule.channels.count; i++)
        rule.channels.items[i] = settings_channel(s, rule.channels.items[i])->id;
    buffer object = {0};
    json_writer w = {.out = &object};
    jw_object(&w);
    rule_write(&rule, &w);
    jw_object_end(&w);
    bool ok = settings_store(call->catalog, RULES_COLLECTION, &object, &call->scratch, &rule.id, err);
    buffer_free(&object);
    if (ok) write_rule(call, &rule);
    return ok;
}

static bool post_rule(route_call *call, const alert_settings *s, error *err) {
    if (s->rule_count == SETTINGS_RULES_MAX)
        return error_fail(err, ERR_LIMIT, "there may be at most %d rules", SETTINGS_RULES_MAX);
    if (!store_rule(call, s, SLICE(""), err)) return false;
    call->status = 201;
    return true;
}

static bool may_change_rule(route_call *call, const alert_settings *s, error *err) {
    const alert_rule *rule;
    return routes_find_rule(call, s, call->args[0], &rule, err) &&
           routes_refuse_configured(call, rule->from_config, err) && routes_may_change(call, rule->project, err) &&
           revision_check(call, &rule_revision, rule, err);
}

static bool put_rule(route_call *call, const alert_settings *s, error *err) {
    return may_change_rule(call, s, err) && store_rule(call, s, call->args[0], err);
}

static bool delete_rule(route_call *call, const alert_settings *s, error *err) {
    return may_change_rule(call, s, err) && routes_remove(call, RULES_COLLECTION, err);
}

static bool preview_rule(route_call *call, const alert_settings *s, error *err) {
    alert_rule rule;
    return read_for_preview(call, s, &rule, err) && preview_write(call->state, call, &rule, err);
}

static bool test_rule(route_call *call, const alert_settings *s, error *err) {
    alert_rule rule;
    notice n;
    if (!read_for_preview(call, s, &rule, err) || !preview_test_notice(call->state, call, &rule, &n, err)) return false;
    slice ids[SETTINGS_CHANNELS_MAX];
    const alert_channel *channels[SETTINGS_CHANNELS_MAX];
    word_list chosen = settings_channels_of(s, &rule, ids);
    for (size_t i = 0; i < chosen.count; i++) channels[i] = settings_channel(s, chosen.items[i]);
    routes_send_test(call, &n, channels, chosen.count);
    return true;
}

static const route routes[] = {
    {"GET", ALERTS_PREFIX "/rules", ACCESS_VIEWER, SCOPE_PROJECT, READS(list_rules)},
    {"POST", ALERTS_PREFIX "/rules", ACCESS_EDITOR, SCOPE_PROJECT, CHANGES(post_rule),
     .max_body_bytes = BODY_MAX_BYTES},
    {"POST", ALERTS_PREFIX "/rules/preview", ACCESS_VIEWER, SCOPE_PROJECT, READS(preview_rule),
     .max_body_bytes = BODY_MAX_BYTES},
    {"POST", ALERTS_PREFIX "/rules/test", ACCESS_EDITOR, SCOPE_PROJECT, READS(test_rule),
     .max_body_bytes = BODY_MAX_BYTES},
    {"GET", ALERTS_PREFIX "/rules/{id}", ACCESS_VIEWER, SCOPE_PROJECT, READS(get_rule)},
    {"PUT", ALERTS_PREFIX "/rules/{id}", ACCESS_EDITOR, SCOPE_PROJECT, CHANGES(put_rule),
     .max_body_bytes = BODY_MAX_BYTES},
    {"DELETE", ALERTS_PREFIX "/rules/{id}", ACCESS_EDITOR, SCOPE_PROJECT, CHANGES(delete_rule)},
};

const route_table alert_rule_routes = {routes, COUNT(routes)};
