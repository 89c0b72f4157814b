/* settings.h: a snapshot of all rules, channels and silences, from the config file and the catalog. A snapshot never
 * changes, so any thread that holds a reference may read it. */
#pragma once

#include <stdatomic.h>

#include "alerts/channels/channel.h"
#include "alerts/config/config.h"
#include "alerts/rules/silence.h"
#include "alerts/settings/rule_json.h"
#include "catalog/projects.h"

#define SETTINGS_RULES_MAX 250
#define SETTINGS_CHANNELS_MAX 32
#define SETTINGS_SILENCES_MAX 500

#define RULES_COLLECTION "alert_rules"
#define CHANNELS_COLLECTION "alert_channels"
#define SILENCES_COLLECTION "alert_silences"

typedef struct {
    alert_rule *rules;
    alert_channel *channels;
    alert_silence *silences;
    size_t rule_count, channel_count, silence_count;
    int64_t loaded_ns;
    arena memory;
    atomic_uint references;
} alert_settings;

/* Loads a snapshot, which has one reference. If `c` is NULL, it has only what the config file says. */
bool settings_load(const alerts_config *config, catalog *c, int64_t now_ns, alert_settings **out, error *err);
alert_settings *settings_retain(alert_settings *s);
void settings_release(alert_settings *s); /* Does nothing if `s` is NULL. */

/* These four functions return NULL if there is none. */
const alert_rule *settings_rule(const alert_settings *s, slice id);
const alert_channel *settings_channel(const alert_settings *s, slice id_or_name);
const alert_channel *settings_channel_by_id(const alert_settings *s, slice id);
const alert_silence *settings_silence(const alert_settings *s, slice id);

/* Whether any rule is enabled. */
bool settings_have_work(const alert_settings *s);
/* Checks that all the channels that a rule names are there. */
bool settings_check_channels(const alert_settings *s, const alert_rule *rule, error *err);
/* Returns the ids of the channels that a rule sends to, as a list in `ids`. */
word_list settings_channels_of(const alert_settings *s, const alert_rule *rule,
                               slice ids[static SETTINGS_CHANNELS_MAX]);

/* The functions below change the catalog, which the caller has locked. */

/* Stores an object whose members are from rule_write, channel_write or silence_write. If `*id` is empty, the object
 * gets a new id, which `*id` is set to, in `memory`. */
bool settings_store(catalog *c, const char *collection, const buffer *object, arena *memory, slice *id, error *err);
/* Removes the silences that ended long ago. */
bool settings_remove_old_silences(catalog *c, int64_t now_ns, error *err);
/* Adds the default rules if there is a channel, unless that has been done before. `*added` says whether the catalog may
 * have changed, also after a failure. */
bool settings_add_defaults(const alert_settings *s, catalog *c, bool *added, error *err);
