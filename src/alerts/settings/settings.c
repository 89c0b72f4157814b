#include "alerts/settings/settings.h"

#include <stdlib.h>

#include "base/logger.h"
#include "base/trusted_clock.h"
#include "base/units.h"

/* A silence that has ended is kept for this long. */
#define SILENCE_KEPT_NS (7 * DAY_NS)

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
    bool chosen[SETTINGS_CHANNELS_MAX] = {0};
    bool any = false;
    for (size_t i = 0; i < rule->channels.count; i++) {
        const alert_channel *named = settings_channel(s, rule->channels.items[i]);
        if (!named) continue;
        chosen[named - s->channels] = true;
        any = true;
    }
    word_list list = {.items = ids};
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
    mapping_reader reader; /* It is strict while the config file is read, and only then. */
} loader;

typedef bool adder(loader *l, slice id, const json_t *object, error *err);

/* The config file comes first, and hides a stored channel or rule with the same id. */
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
    if (l->reader.strict && l->catalog) {
        if (!settings_check_channels(s, rule, err)) return false;
    }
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

static bool load_section(loader *l, const char *prefix, const char *name, const json_t *section, adder *add,
                         error *err) {
    slice id = slice_of(name);
    if (!arena_keep(l->reader.memory, &id)) return error_no_memory(err);
    if (!add(l, id, section, err)) return alerts_config_locate_error(l->config, prefix, name, err);
    return true;
}

static bool load_configured(loader *l, const char *prefix, adder *add, error *err) {
    json_t *sections = alerts_config_sections(l->config, prefix);
    if (!sections) return error_no_memory(err);
    l->reader.strict = true;
    bool ok = true;
    const char *name;
    json_t *section;
    json_object_foreach(sections, name, section) {
        ok = load_section(l, prefix, name, section, add, err);
        if (!ok) break;
    }
    json_decref(sections);
    return ok;
}

/* Whether the document's project has been deleted. Its name may have gone to a new project, but an id never does. */
static bool is_orphan(catalog *c, const json_t *stored) {
    const json_t *id = json_object_get(stored, "project_id");
    return id && !projects_find_id(c, (project_id)json_integer_value(id), &(project){0});
}

/* A document that cannot be read must not keep the server from starting, or the others from working. */
static bool load_document(loader *l, const char *collection, const json_t *stored, adder *add, error *err) {
    slice id = member_text(stored, "id");
    if (!arena_keep(l->reader.memory, &id)) return error_no_memory(err);
    if (is_orphan(l->catalog, stored)) return true;
    if (add(l, id, stored, err)) return true;
    if (err->kind == ERR_BUSY) return false;
    log_error("%s: %.*s is passed over: %s", collection, SLICE_ARGS(id), err->message);
    return true;
}

static bool load_stored(loader *l, const char *collection, adder *add, error *err) {
    if (!l->catalog) return true;
    l->reader.strict = false;
    json_t *list;
    bool ok = catalog_list(catalog_server_wide(l->catalog, collection), &list, err);
    for (size_t i = 0; ok && i < json_array_size(list); i++)
        ok = load_document(l, collection, json_array_get(list, i), add, err);
    json_decref(list);
    return ok;
}

/* Channels come first, since rules name them. */
static bool load_all(loader *l, error *err) {
    alert_settings *s = l->settings;
    s->rules = ARENA_ARRAY(&s->memory, alert_rule, SETTINGS_RULES_MAX);
    s->channels = ARENA_ARRAY(&s->memory, alert_channel, SETTINGS_CHANNELS_MAX);
    s->silences = ARENA_ARRAY(&s->memory, alert_silence, SETTINGS_SILENCES_MAX);
    if (!s->rules || !s->channels || !s->silences) return error_no_memory(err);
    if (!load_configured(l, "channel", add_channel, err) || !load_stored(l, CHANNELS_COLLECTION, add_channel, err))
        return false;
    if (!load_configured(l, "rule", add_rule, err) || !load_stored(l, RULES_COLLECTION, add_rule, err)) return false;
    return load_stored(l, SILENCES_COLLECTION, add_silence, err);
}

bool settings_load(const alerts_config *config, catalog *c, int64_t now_ns, alert_settings **out, error *err) {
    alert_settings *s = calloc(1, sizeof *s);
    if (!s) return error_no_memory(err);
    s->references = 1;
    s->loaded_ns = now_ns;
    loader l = {.settings = s, .config = config, .catalog = c, .reader.memory = &s->memory};
    if (!load_all(&l, err)) {
        settings_release(s);
        return false;
    }
    *out = s;
    return true;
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

static bool store_document(catalog_collection into, json_t *stored, arena *memory, slice *id, error *err) {
    if (id->len == 0) json_object_del(stored, "id");
    /* With its project's id, the document is removed with that project. */
    project owner;
    if (projects_find(into.catalog, member_text(stored, "project"), &owner)) {
        if (json_object_set_new(stored, "project_id", json_integer(owner.id)) != 0) return error_no_memory(err);
    }
    if (!catalog_put(into, stored, err)) return false;
    *id = member_text(stored, "id");
    if (!arena_keep(memory, id)) return account_fail(memory->account, err);
    return true;
}

bool settings_store(catalog *c, const char *collection, const buffer *object, arena *memory, slice *id, error *err) {
    assert(catalog_is_locked(c));
    json_t *stored = object->failed ? NULL : json_loadb(object->data, object->len, JSON_ALLOW_NUL, NULL);
    if (!stored) return error_no_memory(err);
    bool ok = store_document(catalog_server_wide(c, collection), stored, memory, id, err);
    json_decref(stored);
    return ok;
}

bool settings_remove_old_silences(catalog *c, int64_t now_ns, error *err) {
    assert(catalog_is_locked(c));
    catalog_collection silences = catalog_server_wide(c, SILENCES_COLLECTION);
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
