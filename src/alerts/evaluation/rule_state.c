#include "alerts/evaluation/rule_state.h"

#include <math.h>
#include <stdlib.h>

#include "base/utf8.h"

#define DETAIL_MAX_BYTES 256

const char *const alert_state_names[] = {
    [ALERT_OK] = "ok",
    [ALERT_PENDING] = "pending",
    [ALERT_FIRING] = "firing",
};

static bool set_text(rule_state *rs, slice *member, slice text) {
    if (slice_equal(*member, text)) return true;
    if (!arena_keep(&rs->alerts.memory, &text)) return false;
    *member = text;
    rs->changed = true;
    return true;
}

bool rule_state_note_rule(rule_state *rs, const alert_rule *rule, slice project_name) {
    rs->changed |= rs->send_resolved != rule->send_resolved;
    rs->send_resolved = rule->send_resolved;
    rs->kind = rule->kind;
    return set_text(rs, &rs->rule_name, rule->name) && set_text(rs, &rs->project_name, project_name);
}

bool rule_state_set_unit(rule_state *rs, slice unit) { return set_text(rs, &rs->unit, unit); }

bool rule_state_set_channels(rule_state *rs, word_list ids) {
    slice *copies = ARENA_ARRAY(&rs->alerts.memory, slice, ids.count);
    if (!copies) return false;
    for (size_t i = 0; i < ids.count; i++) {
        copies[i] = ids.items[i];
        if (!arena_keep(&rs->alerts.memory, &copies[i])) return false;
    }
    rs->channels = (word_list){.items = copies, .count = ids.count};
    return true;
}

rule_state *rule_state_create_like(const rule_state *like) {
    rule_state *rs = malloc(sizeof *rs);
    if (!rs) return NULL;
    *rs = *like;
    rs->alerts_max = RULE_STATE_GROUPS_MAX + 1; /* One more is for the rule's own failure. */
    table_init(&rs->alerts, sizeof(alert), NULL);
    table_init(&rs->issues, sizeof(known_issue), NULL);
    arena *memory = &rs->alerts.memory;
    if (arena_keep(memory, &rs->rule) && arena_keep(memory, &rs->rule_name) && arena_keep(memory, &rs->project_name) &&
        arena_keep(memory, &rs->unit) && rule_state_set_channels(rs, like->channels))
        return rs;
    rule_state_destroy(rs);
    return NULL;
}

rule_state *rule_state_create(const alert_rule *rule, project_id owner, int64_t started_ns) {
    rule_state head = {
        .rule = rule->id,
        .project = owner,
        .shape = rule_shape(rule),
        .started_ns = started_ns,
        .kind = rule->kind,
        .changed = true,
    };
    return rule_state_create_like(&head);
}

void rule_state_destroy(rule_state *rs) {
    if (!rs) return;
    table_free(&rs->alerts);
    table_free(&rs->issues);
    free(rs);
}

uint64_t rule_state_id_of(const rule_state *rs, label_set labels) {
    uint64_t id = hash_seeded(rs->rule, rs->project);
    for (size_t i = 0; i < labels.count; i++) id = hash_seeded(labels.items[i].value, id);
    return id;
}

alert *rule_state_add(rule_state *rs, uint64_t id, label_set labels) {
    alert *a = rule_state_find(rs, id);
    if (a) return a;
    if (rule_state_alert_count(rs) >= rs->alerts_max) return NULL;
    if (!labels_keep(&labels, &rs->alerts.memory)) return NULL;
    a = table_upsert(&rs->alerts, SLICE_OF_OBJECT(id), NULL);
    if (a) *a = (alert){.id = id, .labels = labels, .value = NAN};
    return a;
}

void rule_state_set_detail(rule_state *rs, alert *a, slice text) {
    text = utf8_truncate(text, DETAIL_MAX_BYTES);
    if (arena_keep(&rs->alerts.memory, &text)) a->detail = text;
}

bool rule_state_put_alert(rule_state *rs, const alert *original) {
    alert *a = rule_state_add(rs, original->id, original->labels);
    if (!a) return false;
    label_set labels = a->labels;
    *a = *original;
    a->labels = labels;
    return arena_keep(&rs->alerts.memory, &a->detail);
}

bool rule_state_put_issues(rule_state *rs, const known_issue *issues, size_t count) {
    for (size_t i = 0; i < count; i++) {
        known_issue *kept = table_upsert(&rs->issues, SLICE_OF_OBJECT(issues[i].id), NULL);
        if (!kept) return false;
        *kept = issues[i];
    }
    return true;
}

/* An issue that has gone on for long is likely to come again. So a flood of issues that occur once evicts its own kind
 * first. */
static int64_t worth_of(const known_issue *issue) {
    return issue->last_ns / 2 + MIN(issue->last_ns - issue->first_ns, 30 * DAY_NS) / 2;
}

static int by_worth(const void *a, const void *b) { return COMPARE(worth_of(b), worth_of(a)); }

void rule_state_list_issues(const rule_state *rs, buffer *out) {
    for (size_t i = 0; i < table_count(&rs->issues); i++)
        buffer_write(out, table_at(&rs->issues, i), sizeof(known_issue));
    if (table_count(&rs->issues) <= RULE_STATE_ISSUES_MAX || out->failed) return;
    buffer_sort(out, sizeof(known_issue), by_worth);
    out->len = RULE_STATE_ISSUES_MAX * sizeof(known_issue);
}

static bool is_worth_keeping(const alert *a, const alert_rule *rule, bool is_crowded, int64_t now_ns) {
    if (a->state != ALERT_OK || a->notified != NOTIFIED_NOBODY) return true;
    if (rule_expects_groups(rule)) return a->expected || a->steady_since_ns;
    return !is_crowded && a->fired_until_ns > now_ns - LATE_MAX_NS - rule->window_ns;
}

rule_state *rule_state_copy(const rule_state *rs, const alert_rule *rule, int64_t now_ns) {
    rule_state *copy = rule_state_create_like(rs);
    buffer issues = {0};
    rule_state_list_issues(rs, &issues);
    bool ok = copy && !issues.failed &&
              rule_state_put_issues(copy, BUFFER_ITEMS(&issues, known_issue), BUFFER_COUNT(&issues, known_issue));
    buffer_free(&issues);
    for (size_t i = 0; ok && i < rule_state_alert_count(rs); i++) {
        if (is_worth_keeping(rule_state_alert_at(rs, i), rule, rule_state_alert_count(rs) >= rs->alerts_max, now_ns))
            ok = rule_state_put_alert(copy, rule_state_alert_at(rs, i));
    }
    if (!ok) rule_state_destroy(copy);
    return ok ? copy : NULL;
}
