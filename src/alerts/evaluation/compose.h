/* compose.h: turns alerts into a notice. The notice is wholly in `memory`, and so may outlive the evaluation. */
#pragma once

#include "alerts/channels/notice.h"
#include "alerts/evaluation/evaluation.h"

/* Makes a notice of one or more alerts. It sorts `list`, the worst first, and queries for evidence of those that fire.
 */
bool compose_notice(const evaluation *ev, notice_status status, const alert **list, size_t count, arena *memory,
                    notice *out, error *err);
/* Makes a test notice with a made-up alert. `ev` need not have a rule. */
bool compose_test_notice(const evaluation *ev, arena *memory, notice *out, error *err);
