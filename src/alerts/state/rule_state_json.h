/* rule_state_json.h: a rule state as the journal stores it, under the key "watch" (docs/formats/alerts.md). */
#pragma once

#include "alerts/evaluation/rule_state.h"

/* Writes a whole JSON object. */
void rule_state_write(const rule_state *rs, json_writer *out);
/* Creates a rule state from such an object. The caller destroys it. */
bool rule_state_read(const json_t *object, rule_state **out, error *err);
