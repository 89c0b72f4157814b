#include "alerts/settings/settings.h"

#include <stdlib.h>

#include "base/logger.h"
#include "base/trusted_clock.h"
#include "base/units.h"

#define SETUP_COLLECTION "alert_setup"
#define DEFAULTS_MARK "default-rules"
#define SILENCE_KEPT_NS (7 * DAY_NS)

static catalog_collection collection_of(catalog *c, const char *collection) {
    return (catalog_collection){c, collection, CATALOG_SERVER_WIDE};
}

const alert_rule *settings_rule(const alert_settings *s, slice id) {
    for (size_t i = 0; i < s->rule_count; i++) {
        if (slice_equal(s->rules[i].id, id)) return &s->rules[i];
    }
    return NULL;
}

const alert_channel *settings_channel(const alert_settings *s, slice id_or_name) {
    const alert_channel *named = NULL;
    for (size_t i = 0; i < s->channel_count; i++) {
        if (slice_equal(s->channels[i].id, id_or_name)) return &s->channels[i];
        if (!named && slice_equal(s->channels[i].name, id_or_name)) named = &s->channels[i];
    }
    return named;
}

const alert_channel *settings_channel_by_id(const alert_settings *s, slice id) {
    const alert_channel *c = settings_channel(s, id);
    return c && slice_equal(c->id, id) ? c : NULL;
}

const alert_silence *settings_silence(const alert_settings *s, slice id) {
    for (size_t i = 0; i < s->silence_count; i++) {
        if (slice_equal(s->silences[i].id, id)) return &s->silences[i];
    }
    return NULL;
}

bool settings_have_work(const alert_settings *s) {
    for (size_t i = 0; i < s->rule_count; i++) {
        if (s->rules[i].enabled) return true;
    }
    return false;
}

bool settings_check_channels(const alert_settings *s, const alert_rule *rule, error *err) {
    for (size_t i = 0; i < rule->channels.count; i++) {
        if (!settings_channel(s, rule->channels.items[i]))
            return error_fail(err, ERR_INVALID, "channels: number %zu is no channel's name or id", i + 1);
    }
    return true;
}

/* A rule whose channels have all left the config file goes to every channel, rather than to none. */
word_list settings_channels_of(const alert_settings *s, const alert_rule *rule,
                               slice ids[static SETTINGS_CHANNELS_MAX]) {
    bool chosen[SETTINGS_CHANNELS_MAX] = {0}, any = false;
    for (size_t i = 0; i < rule->channels.count; i++) {
        const alert_channel *named = settings_channel(s, rule->channels.items[i]);
        if (named) any = chosen[named - s->channels] = true;
    }
    word_list list = {ids};
    for (size_t i = 0; i < s->channel_count; i++) {
        if (chosen[i] || !any) ids[list.count++] = s->channels[i].id;
    }
    return list;
}

/* Loading */

typedef struct {
    alert_settings *settings;
    const alerts_config *config;
    catalog *catalog;
    mapping_reader reader; /* Strict for the config file. */
} loader;

typedef bool adder(loader *l, slice id, const json_t *object, error *err);

/* The config file comes first, and hides a stored one with the same id. */
static bool add_channel(loader *l, slice id, const json_t *object, error *err) {
    alert_settings *s = l->settings;
    if (settings_channel_by_id(s, id)) return true;
    if (s->channel_count == SETTINGS_CHANNELS_MAX)
        return error_fail(err, ERR_LIMIT, "there may be at most %d channels", SETTINGS_CHANNELS_MAX);
    alert_channel *c = &s->channels[s->channel_count];
    if (!channel_read(object, &l->reader, NULL, c, err)) return false;
    c->id = id;
    c->from_config = l->reader.strict;
    s->channel_count++;
    return true;
}

static bool add_rule(loader *l, slice id, const json_t *object, error *err) {
    alert_settings *s = l->settings;
    if (settings_rule(s, id)) return true;
    if (s->rule_count == SETTINGS_RULES_MAX)
        return error_fail(err, ERR_LIMIT, "there may be at most %d rules", SETTINGS_RULES_MAX);
    alert_rule *rule = &s->rules[s->rule_count];
    if (!rule_read(object, &l->reader, rule, err)) return false;
    if (l->reader.strict && l->catalog && !settings_check_channels(s, rule, err)) return false;
    rule->id = id;
    rule->from_config = l->reader.strict;
    s->rule_count++;
    return true;
}

static bool add_silence(loader *l, slice id, const json_t *object, error *err) {
    alert_settings *s = l->settings;
    if (s->silence_count == SETTINGS_SILENCES_MAX)
        return error_fail(err, ERR_LIMIT, "there may be at most %d silences", SETTINGS_SILENCES_MAX);
    if (!silence_read(object, &l->reader, &s->silences[s->silence_count], err)) return false;
    s->silences[s->silence_count++].id = id;
    return true;
}

static bool load_configured(loader *l, const char *prefix, adder *add, error *err) {
    json_t *sections = config_sections(l->config, prefix), *section;
    bool ok = sections || error_no_memory(err);
    const char *name;
    l->reader.strict = true;
    json_object_foreach(sections, name, section) {
        slice id = slice_of(name);
        ok = ok && (arena_keep(l->reader.memory, &id) || error_no_memory(err)) &&
             (add(l, id, section, err) || config_blame(l->config, prefix, name, err));
    }
    json_decref(sections);
    return ok;
}

/* A name may be given to a new project, but an id never is. */
static bool is_orphan(catalog *c, const json_t *stored) {
    const json_t *id = json_object_get(stored, "project_id");
    return id && !projects_find_id(c, (project_id)json_integer_value(id), &(project){0});
}

/* One that cannot be read must not keep the server from starting, or the others from working. */
static bool load_stored(loader *l, const char *collection, adder *add, error *err) {
    json_t *list = NULL;
    bool ok = !l->catalog || catalog_list(collection_of(l->catalog, collection), &list, err);
    l->reader.strict = false;
    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        const json_t *stored = json_array_get(list, i);
        slice id = member_text(stored, "id");
        ok = arena_keep(l->reader.memory, &id) || error_no_memory(err);
        if (!ok || is_orphan(l->catalog, stored) || add(l, id, stored, err)) continue;
        ok = err->kind != ERR_BUSY;
        if (ok) log_error("%s: %.*s is passed over: %s", collection, SLICE_ARGS(id), err->message);
    }
    json_decref(list);
    return ok;
}

bool settings_load(const alerts_config *config, catalog *c, int64_t now_ns, alert_settings **out, error *err) {
    alert_settings *s = calloc(1, sizeof *s);
    if (!s) return error_no_memory(err);
    s->references = 1;
    s->loaded_ns = now_ns;
    s->rules = ARENA_ARRAY(&s->memory, alert_rule, SETTINGS_RULES_MAX);
    s->channels = ARENA_ARRAY(&s->memory, alert_channel, SETTINGS_CHANNELS_MAX);
    s->silences = ARENA_ARRAY(&s->memory, alert_silence, SETTINGS_SILENCES_MAX);
    loader l = {s, config, c, {&s->memory}};
    bool ok = ((s->rules && s->channels && s->silences) || error_no_memory(err)) &&
              load_configured(&l, "channel", add_channel, err) &&
              load_stored(&l, CHANNELS_COLLECTION, add_channel, err) && load_configured(&l, "rule", add_rule, err) &&
              load_stored(&l, RULES_COLLECTION, add_rule, err) &&
              load_stored(&l, SILENCES_COLLECTION, add_silence, err);
    if (ok) *out = s;
    if (!ok) settings_release(s);
    return ok;
}

alert_settings *settings_retain(alert_settings *s) {
    atomic_fetch_add(&s->references, 1);
    return s;
}

void settings_release(alert_settings *s) {
    if (!s || atomic_fetch_sub(&s->references, 1) > 1) return;
    arena_free(&s->memory);
    free(s);
}

/* Changing */

bool settings_store(catalog *c, const char *collection, const buffer *object, arena *memory, slice *id, error *err) {
    json_t *stored = object->failed ? NULL : json_loadb(object->data, object->len, JSON_ALLOW_NUL, NULL);
    if (!stored) return error_no_memory(err);
    if (id->len == 0) json_object_del(stored, "id");
    project owner;
    bool ok = !projects_find(c, member_text(stored, "project"), &owner) ||
              json_object_set_new(stored, "project_id", json_integer(owner.id)) == 0 || error_no_memory(err);
    ok = ok && catalog_put(collection_of(c, collection), stored, err);
    *id = member_text(stored, "id");
    ok = ok && (arena_keep(memory, id) || account_fail(memory->account, err));
    json_decref(stored);
    return ok;
}

bool settings_remove_old_silences(catalog *c, int64_t now_ns, error *err) {
    catalog_collection silences = collection_of(c, SILENCES_COLLECTION);
    json_t *list = NULL;
    bool ok = catalog_list(silences, &list, err);
    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        const json_t *stored = json_array_get(list, i);
        int64_t until_ns;
        bool is_old = units_parse_time(member_text(stored, "until"), 0, &until_ns, &(error){0}) &&
                      until_ns < now_ns - trusted_clock_lag_ns() - SILENCE_KEPT_NS;
        if (is_old) ok = catalog_remove(silences, member_text(stored, "id"), err);
    }
    json_decref(list);
    return ok;
}

/* A rule of the same kind on everything would say the same twice. */
static bool has_equivalent(const alert_settings *s, const json_t *candidate) {
    for (const alert_rule *rule = s->rules; rule < s->rules + s->rule_count; rule++) {
        if (rule->filter.len == 0 && slice_equal(slice_of(rule_kind_names[rule->kind]), member_text(candidate, "kind")))
            return true;
    }
    return false;
}

/* The mark is stored last, and the rules have fixed ids, so a crash half-way is mended by the next start. */
bool settings_add_defaults(const alert_settings *s, catalog *c, bool *added, error *err) {
    json_t *mark = NULL;
    *added = false;
    if (s->channel_count == 0 || catalog_get(collection_of(c, SETUP_COLLECTION), SLICE(DEFAULTS_MARK), &mark, err)) {
        json_decref(mark);
        return true;
    }
    if (err->kind != ERR_NOT_FOUND) return false;
    json_t *rules = json_loads(rule_defaults, 0, NULL);
    mark = json_pack("{ss}", "id", DEFAULTS_MARK);
    bool ok = *added = (rules && mark) || error_no_memory(err);
    for (size_t i = 0; ok && i < json_array_size(rules); i++) {
        json_t *rule = json_array_get(rules, i);
        ok = has_equivalent(s, rule) || catalog_put(collection_of(c, RULES_COLLECTION), rule, err);
    }
    ok = ok && catalog_put(collection_of(c, SETUP_COLLECTION), mark, err);
    json_decref(rules);
    json_decref(mark);
    return ok;
}
