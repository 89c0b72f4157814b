/* describe.h: puts an alert into words, and links it to the dashboard. Nothing here makes a query. */
#pragma once

#include "alerts/evaluation/evaluation.h"

#define SUBJECT_MAX_BYTES 100
/* Expands to the arguments for `"%" PRIu64 " thing%s"`. */
#define PLURAL(count) (count), (count) == 1 ? "" : "s"

/* What a kind's `describe_finding` function is given. */
typedef struct alert_finding {
    const alert_rule *rule;
    const alert *alert;
    const char *value; /* The alert's value, with its unit. */
    const char *window;
} alert_finding;

/* Appends a few plain words that name the group. They are none for a rule's only group. */
void describe_subject(const alert_rule *rule, label_set labels, buffer *out);
/* Appends the alert's summary, which is a sentence or two. */
void describe_alert(const alert_rule *rule, const rule_state *rs, const alert *a, buffer *out);
/* Gives the key under which a filter finds the label's value. Returns false if the value is empty or may have been cut
 * short, since no term then selects just the label's rows. */
bool describe_label_key(const alert_rule *rule, const chart_label *label, slice *key);
/* Appends the text of the terms that narrow a filter to the rows of one group, as far as its labels allow. */
void describe_group(const alert_rule *rule, label_set labels, buffer *out);
/* Appends the address of the page that shows an alert, or that of the history if `a` is NULL. */
void describe_link(const evaluation *ev, const alert *a, buffer *out);
