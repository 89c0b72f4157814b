/* preview.h: shows what a rule would find now. It takes the same steps as a round, but on a rule state of its own that
 * is then thrown away, so it changes nothing. The rule need not be stored. */
#pragma once

#include "alerts/routes/common.h"

/* Writes the reply to a preview: what would fire, the message, and a chart of the recent windows. */
bool preview_write(alerts *a, route_call *call, const alert_rule *rule, error *err);
/* Makes a test notice in the call's memory: of what would fire, or of a made-up alert. `rule` may be NULL. */
bool preview_test_notice(alerts *a, route_call *call, const alert_rule *rule, notice *out, error *err);
/* Writes a notice as a person would read it. */
void preview_write_message(const notice *n, json_writer *w);
