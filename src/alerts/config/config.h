/* config.h: the alerts' flags, and the rules and channels that the config file sets. */
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "base/error.h"

/* A line `rule.NAME.FIELD = value` or `channel.NAME.FIELD = value` of the config file. The lines with one NAME make up
 * a section. */
typedef struct alert_setting alert_setting;

/* docs/configuration.md gives the meaning of each setting. */
typedef struct {
    int64_t interval_ns, delay_ns;
    const char *heartbeat_url; /* May be NULL. */
    const char *config_path;
    alert_setting *settings;
} alerts_config;

/* Adds a line to `config`, with its copy in `memory`. Fails with ERR_NOT_FOUND if the name is of neither form. */
bool alerts_config_add(alerts_config *config, arena *memory, size_t line, slice name, slice text, error *err);

/* Returns the sections with this prefix, "rule" or "channel", as an object that maps each NAME to the object that the
 * API would take. The caller frees it. Returns NULL if there is no memory. */
json_t *alerts_config_sections(const alerts_config *config, const char *prefix);
/* Puts the file and the line before an error about a section, whose message starts with a field's name. Always returns
 * false. */
bool alerts_config_locate_error(const alerts_config *config, const char *prefix, const char *section, error *err);
