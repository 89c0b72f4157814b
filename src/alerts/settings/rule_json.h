/* rule_json.h: reads, checks and writes a rule in the JSON form that the API, the config file and the catalog share. */
#pragma once

#include "alerts/rules/rule.h"

/* Reads only the member "kind". */
bool rule_read_kind(const json_t *object, const rule_kind **kind, error *err);
/* Reads a rule, fills in its kind's defaults, and checks the whole. The caller sets `id` and `from_config`. */
bool rule_read(const json_t *object, const mapping_reader *r, alert_rule *out, error *err);
/* Writes the members, without the braces. */
void rule_write(const alert_rule *rule, json_writer *w);
