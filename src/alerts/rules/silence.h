/* silence.h: a period in which some alerts are written to the history, but sent to no channel. */
#pragma once

#include "alerts/rules/rule.h"

typedef struct {
    slice id;
    slice rule;       /* A rule's id, or empty for any rule. */
    slice project;    /* A project's name, or RULE_ALL_PROJECTS, which also covers the server's own alerts. */
    label_set labels; /* An alert must have them all. */
    int64_t from_ns, until_ns;
    slice comment, author;
} alert_silence;

/* Reads and checks a silence. The caller sets `id`. */
bool silence_read(const json_t *object, const mapping_reader *r, alert_silence *out, error *err);
/* Writes the members, without the braces. */
void silence_write(const alert_silence *s, json_writer *w);

/* Whether the silence is meant for the rule, by its `rule` and its `project`. */
bool silence_concerns(const alert_silence *s, const alert_rule *rule);
/* Whether an alert of the rule could have the silence's labels. If not, `err` says why. */
bool silence_fits(const alert_silence *s, const alert_rule *rule, error *err);
/* Fails, with the reason, if the silence can cover no alert of any of the rules, be they enabled or not. */
bool silence_check(const alert_silence *s, const alert_rule *rules, size_t count, error *err);

/* Whether any silence in the list covers an alert at `now_ns`. `project_name` is empty for a rule on the server. */
bool silences_cover(const alert_silence *list, size_t count, const alert_rule *rule, slice project_name,
                    label_set labels, int64_t now_ns);
