/* kinds.h: the kinds of rule. Each is a `rule_kind` (alerts/rules/kind.h) in a file of this folder, with its functions.
 */
#pragma once

#include "alerts/rules/rule.h"

extern const rule_kind new_issue_rule;                                           /* new_issue.c */
extern const rule_kind error_rate_rule, p95_rule, apdex_rule, traffic_drop_rule; /* requests.c */
extern const rule_kind task_failed_rule, task_overdue_rule;                      /* tasks.c */
extern const rule_kind log_count_rule, no_data_rule;                             /* counts.c */
extern const rule_kind metric_rule;                                              /* metric.c */
extern const rule_kind disk_rule, refusals_rule;                                 /* server.c */

/* Reads and writes a `const rule_kind *` as the kind's name. */
extern const mapping_custom rule_kind_mapping;

/* What a bound that is a percentage must be. */
#define PERCENTAGE_BOUNDS                                                                                              \
    { .min = 0, .max = 100, .meaning = "a percentage, at least 0 and less than 100" }
