/* redaction.h: takes quotes of telemetry out of old notices. A notice quotes spans, logs and exceptions, and the
 * history may keep it for much longer than retention keeps those. */
#pragma once

#include "alerts/state/store.h"

/* Redacts the notices that are older than their project's retention. Returns whether others still await that. It needs
 * the store's lock. */
bool redaction_run(alert_store *store, const alerts_options *options);
