/* The routes for silences. */
#include "alerts/routes/common.h"

/* Writes the ids of the caller's rules that go on alerting, though the silence names no rule. */
static void write_left_out(route_call *call, const alert_settings *s, const alert_silence *silence) {
    jw_array(&call->json);
    for (const alert_rule *rule = s->rules; rule < s->rules + s->rule_count; rule++) {
        if (!rule->enabled || !routes_show(call, rule->project)) continue;
        if (!silence_concerns(silence, rule) || !silence_fits(silence, rule, &(error){0}))
            jw_string(&call->json, rule->id);
    }
    jw_array_end(&call->json);
}

/* Fails, with the reason, if the silence has no effect. Its rule may have changed since it was set. */
static bool check_effect(const alert_settings *s, const alert_silence *silence, error *err) {
    if (!silence_check(silence, s->rules, s->rule_count, err)) return false;
    const alert_rule *rule = settings_rule(s, silence->rule);
    if (rule && !rule->enabled) return error_fail(err, ERR_INVALID, "the rule is disabled");
    return true;
}

static void write_silence_status(route_call *call, const alert_settings *s, const alert_silence *silence) {
    json_writer *w = &call->json;
    error problem;
    jw_object(w);
    if (silence->until_ns <= call->now_ns) {
        jw_text(jw_key(w, "state"), "ended");
    } else if (!check_effect(s, silence, &problem)) {
        jw_text(jw_key(w, "state"), "no_effect");
        jw_text(jw_key(w, "problem"), problem.message);
    } else {
        jw_text(jw_key(w, "state"), silence->from_ns > call->now_ns ? "planned" : "active");
        if (silence->rule.len == 0) {
            jw_key(w, "left_out");
            write_left_out(call, s, silence);
        }
    }
    jw_object_end(w);
}

static void write_silence(route_call *call, const alert_settings *s, const alert_silence *silence) {
    jw_object(&call->json);
    silence_write(silence, &call->json);
    jw_key(&call->json, "status");
    write_silence_status(call, s, silence);
    jw_object_end(&call->json);
}

static bool list_silences(route_call *call, const alert_settings *s, error *err) {
    (void)err;
    jw_object(&call->json);
    jw_array(jw_key(&call->json, "silences"));
    for (const alert_silence *silence = s->silences; silence < s->silences + s->silence_count; silence++) {
        if (routes_show(call, silence->project)) write_silence(call, s, silence);
    }
    jw_array_end(&call->json);
    jw_object_end(&call->json);
    return true;
}

static bool read_silence(route_call *call, const alert_settings *s, alert_silence *silence, error *err) {
    json_t *body;
    const alert_rule *rule = NULL;
    mapping_reader reader = routes_body_reader(call);
    if (!route_body_json(call, &body, err) || !routes_default_project(call, body, err) ||
        !silence_read(body, &reader, silence, err))
        return false;
    if (silence->rule.len) {
        if (!routes_find_rule(call, s, silence->rule, &rule, err))
            return error_fail(err, ERR_INVALID, "rule: is no rule's id");
    }
    if (rule && rule_is_on_server(rule)) silence->project = SLICE(RULE_ALL_PROJECTS);
    silence->author = slice_of(call->caller.email);
    if (!routes_may_change(call, silence->project, err)) return false;
    if (silence_check(silence, s->rules, s->rule_count, err)) return true;
    return error_wrap(err, rule && !silence_concerns(silence, rule) ? "rule" : "labels");
}

static bool post_silence(route_call *call, const alert_settings *s, error *err) {
    if (s->silence_count == SETTINGS_SILENCES_MAX)
        return error_fail(err, ERR_LIMIT, "there may be at most %d silences; delete some", SETTINGS_SILENCES_MAX);
    alert_silence silence;
    if (!read_silence(call, s, &silence, err)) return false;
    buffer object = {0};
    json_writer w = {.out = &object};
    jw_object(&w);
    silence_write(&silence, &w);
    jw_object_end(&w);
    bool ok = settings_store(call->catalog, SILENCES_COLLECTION, &object, &call->scratch, &silence.id, err);
    buffer_free(&object);
    if (!ok) return false;
    call->status = 201;
    write_silence(call, s, &silence);
    return true;
}

static bool delete_silence(route_call *call, const alert_settings *s, error *err) {
    const alert_silence *silence = settings_silence(s, call->args[0]);
    if (!silence || !routes_show(call, silence->project))
        return error_fail(err, ERR_NOT_FOUND, "there is no such silence");
    return routes_may_change(call, silence->project, err) && routes_remove(call, SILENCES_COLLECTION, err);
}

static const route routes[] = {
    {"GET", ALERTS_PREFIX "/silences", ACCESS_VIEWER, SCOPE_PROJECT, READS(list_silences)},
    {"POST", ALERTS_PREFIX "/silences", ACCESS_EDITOR, SCOPE_PROJECT, CHANGES(post_silence),
     .max_body_bytes = BODY_MAX_BYTES},
    {"DELETE", ALERTS_PREFIX "/silences/{id}", ACCESS_EDITOR, SCOPE_PROJECT, CHANGES(delete_silence)},
};

const route_table alert_silence_routes = {routes, COUNT(routes)};
