/* The rules that come with the first channel. */
#include "alerts/settings/settings.h"

#define SETUP_COLLECTION "alert_setup"
/* The id of the document that says that the default rules have been added. */
#define DEFAULTS_MARKER "default-rules"

/* Each rule is set so that it is rarely sent for nothing. A burst of errors leaves a five-minute window before `for`
 * has passed, and a service that is quiet at night, or that a developer ran once, is never steady for a day. */
static const char default_rules[] =
    "[{\"id\":\"default-new-issues\",\"name\":\"New issues\",\"kind\":\"new_issue\",\"project\":\"*\"},"
    "{\"id\":\"default-error-rate\",\"name\":\"Error rate\",\"kind\":\"error_rate\",\"project\":\"*\","
    "\"above\":5,\"min_count\":20,\"window\":\"5m\",\"for\":\"6m\"},"
    "{\"id\":\"default-silent-service\",\"name\":\"Silent service\",\"kind\":\"no_data\",\"project\":\"*\","
    "\"window\":\"15m\",\"steady\":\"1d\"},"
    "{\"id\":\"default-disk\",\"name\":\"Disk\",\"kind\":\"disk\",\"above\":90}]";

/* Whether there is a rule of the same kind without a filter, which would say the same twice. */
static bool has_equivalent(const alert_settings *s, const json_t *candidate) {
    for (const alert_rule *rule = s->rules; rule < s->rules + s->rule_count; rule++) {
        if (rule->filter.len == 0 && slice_equal(slice_of(rule->kind->name), member_text(candidate, "kind")))
            return true;
    }
    return false;
}

/* The marker is stored last, and the rules have fixed ids, so a crash half-way is mended by the next start. */
static bool store_defaults(const alert_settings *s, catalog *c, json_t *rules, json_t *marker, error *err) {
    for (size_t i = 0; i < json_array_size(rules); i++) {
        json_t *rule = json_array_get(rules, i);
        if (has_equivalent(s, rule)) continue;
        if (!catalog_put(catalog_server_wide(c, RULES_COLLECTION), rule, err)) return false;
    }
    return catalog_put(catalog_server_wide(c, SETUP_COLLECTION), marker, err);
}

bool settings_add_defaults(const alert_settings *s, catalog *c, bool *added, error *err) {
    assert(catalog_is_locked(c));
    *added = false;
    if (s->channel_count == 0) return true;
    json_t *marker;
    if (catalog_get(catalog_server_wide(c, SETUP_COLLECTION), SLICE(DEFAULTS_MARKER), &marker, err)) {
        json_decref(marker);
        return true;
    }
    if (err->kind != ERR_NOT_FOUND) return false;

    json_t *rules = json_loads(default_rules, 0, NULL);
    marker = json_pack("{ss}", "id", DEFAULTS_MARKER);
    bool ok;
    if (rules && marker) {
        *added = true;
        ok = store_defaults(s, c, rules, marker, err);
    } else {
        ok = error_no_memory(err);
    }
    json_decref(rules);
    json_decref(marker);
    return ok;
}
