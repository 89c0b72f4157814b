/* Making, copying, measurement and writing a rule state. Its stored form: docs/formats/alerts.md. */
#include <math.h>
#include <stdlib.h>

#include "alerts/evaluation/rule_state.h"
#include "base/text.h"
#include "base/utf8.h"
#include "catalog/catalog.h"

#define DETAIL_MAX_BYTES 256
#define HANDOVER_WINDOWS 3

const char *const alert_state_names[] = {"ok", "pending", "firing", NULL};
static const char *const notified_names[] = {"nobody", "history", "channels", NULL};

static const mapping_field alert_fields[] = {
    {"id", MAPPING_ID, offsetof(alert, id)},
    {"labels", MAPPING_LABELS, offsetof(alert, labels)},
    {"state", MAPPING_CHOICE, offsetof(alert, state), .choices = alert_state_names},
    {"told", MAPPING_CHOICE, offsetof(alert, notified), .choices = notified_names},
    {"channels", MAPPING_COUNT, offsetof(alert, channels)},
    {"told_id", MAPPING_ID, offsetof(alert, notified_id)},
    {"failure", MAPPING_FLAG, offsetof(alert, is_failure)},
    {"value", MAPPING_NUMBER, offsetof(alert, value)},
    {"usual", MAPPING_NUMBER, offsetof(alert, usual)},
    {"count", MAPPING_COUNT, offsetof(alert, count)},
    {"detail", MAPPING_TEXT, offsetof(alert, detail)},
    {"since", MAPPING_TIME, offsetof(alert, since_ns)},
    {"bad", MAPPING_TIME, offsetof(alert, bad_ns)},
    {"well", MAPPING_TIME, offsetof(alert, good_ns)},
    {"fired_until", MAPPING_TIME, offsetof(alert, fired_until_ns)},
    {"seen", MAPPING_TIME, offsetof(alert, seen_ns)},
    {"steady_since", MAPPING_TIME, offsetof(alert, steady_since_ns)},
    {"patience", MAPPING_DURATION, offsetof(alert, longest_run_ns)},
    {"expected", MAPPING_FLAG, offsetof(alert, expected)},
};
static const json_mapping alert_mapping = {alert_fields, COUNT(alert_fields)};

static const mapping_field rule_state_fields[] = {
    {"rule", MAPPING_TEXT, offsetof(rule_state, rule)},
    {"project_id", MAPPING_COUNT, offsetof(rule_state, project)},
    {"rule_name", MAPPING_TEXT, offsetof(rule_state, rule_name)},
    {"project", MAPPING_TEXT, offsetof(rule_state, project_name)},
    {"kind", MAPPING_CHOICE, offsetof(rule_state, kind), .choices = rule_kind_names},
    {"send_resolved", MAPPING_FLAG, offsetof(rule_state, send_resolved)},
    {"channels", MAPPING_WORDS, offsetof(rule_state, channels), CATALOG_ID_MAX_BYTES},
    {"shape", MAPPING_ID, offsetof(rule_state, shape)},
    {"started", MAPPING_TIME, offsetof(rule_state, started_ns)},
    {"learned", MAPPING_FLAG, offsetof(rule_state, learned)},
    {"unit", MAPPING_TEXT, offsetof(rule_state, unit)},
    {"pace", MAPPING_TIME, offsetof(rule_state, throttle_ns)},
    {"unlisted", MAPPING_COUNT, offsetof(rule_state, unlisted)},
    {"backlog_from", MAPPING_TIME, offsetof(rule_state, backlog.from_ns)},
    {"backlog_to", MAPPING_TIME, offsetof(rule_state, backlog.to_ns)},
};
static const json_mapping rule_state_form = {rule_state_fields, COUNT(rule_state_fields)};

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

/* With the plain members of `like`, and no alerts or issues. */
static rule_state *create_like(const rule_state *like) {
    rule_state *rs = malloc(sizeof *rs);
    if (!rs) return NULL;
    *rs = *like;
    rs->alerts_max = RULE_STATE_GROUPS_MAX + 1;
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
    return create_like(&(rule_state){rule->id, owner, rule_shape(rule), started_ns, .changed = true});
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
    if (a || rule_state_alert_count(rs) >= rs->alerts_max || !labels_keep(&labels, &rs->alerts.memory)) return a;
    a = table_upsert(&rs->alerts, SLICE_OF_OBJECT(id), NULL);
    if (a) *a = (alert){id, labels, .value = NAN};
    return a;
}

void rule_state_set_detail(rule_state *rs, alert *a, slice text) {
    text = utf8_truncate(text, DETAIL_MAX_BYTES);
    if (arena_keep(&rs->alerts.memory, &text)) a->detail = text;
}

static bool put_alert(rule_state *rs, const alert *original) {
    alert *a = rule_state_add(rs, original->id, original->labels);
    if (!a) return false;
    label_set labels = a->labels;
    *a = *original;
    a->labels = labels;
    return arena_keep(&rs->alerts.memory, &a->detail);
}

/* Whether one group began about when the other ended. A rolling deploy has both for a while, and so has a window. */
static bool is_successor(const alert *after, const alert *before, const alert_rule *rule) {
    return after->state == ALERT_OK && before->state == ALERT_OK && before->seen_ns &&
           after->steady_since_ns >= before->seen_ns - HANDOVER_WINDOWS * rule->window_ns;
}

void rule_state_follow_namespaces(rule_state *rs, const alert_rule *rule, const table *measurements) {
    for (size_t i = 0; i < table_count(measurements); i++) {
        const measurement *m = table_at(measurements, i);
        size_t count = m->labels.count;
        if (count == 0 || !slice_equal(m->labels.items[count - 1].key, SLICE(SERVICE_NAMESPACE_KEY))) continue;
        alert *before = rule_state_find(rs, rule_state_id_of(rs, (label_set){m->labels.items, count - 1}));
        if (!before || before->has_moved || before->is_failure || table_find(measurements, SLICE_OF_OBJECT(before->id)))
            continue;
        const alert *after = rule_state_find(rs, m->id);
        if (after && !is_successor(after, before, rule)) continue;
        alert moved = *before;
        if (moved.notified != NOTIFIED_NOBODY) moved.notified_id = before->id;
        moved.id = m->id;
        moved.labels = m->labels;
        if (!put_alert(rs, &moved)) continue;
        *before = (alert){.id = before->id, .labels = before->labels, .value = NAN, .has_moved = true};
        rs->changed = true;
    }
}

static bool put_issues(rule_state *rs, const known_issue *issues, size_t count) {
    for (size_t i = 0; i < count; i++) {
        known_issue *kept = table_upsert(&rs->issues, SLICE_OF_OBJECT(issues[i].id), NULL);
        if (!kept) return false;
        *kept = issues[i];
    }
    return true;
}

/* An issue that has gone on for long is likely to come again. So a flood of single ones pushes out its own kind. */
static int64_t worth_of(const known_issue *issue) {
    return issue->last_ns / 2 + MIN(issue->last_ns - issue->first_ns, 30 * DAY_NS) / 2;
}

static int by_worth(const void *a, const void *b) { return COMPARE(worth_of(b), worth_of(a)); }

static void list_issues(const rule_state *rs, buffer *out) {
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
    rule_state *copy = create_like(rs);
    buffer issues = {0};
    list_issues(rs, &issues);
    bool ok = copy && !issues.failed &&
              put_issues(copy, BUFFER_ITEMS(&issues, known_issue), BUFFER_COUNT(&issues, known_issue));
    buffer_free(&issues);
    for (size_t i = 0; ok && i < rule_state_alert_count(rs); i++) {
        if (is_worth_keeping(rule_state_alert_at(rs, i), rule, rule_state_alert_count(rs) >= rs->alerts_max, now_ns))
            ok = put_alert(copy, rule_state_alert_at(rs, i));
    }
    if (!ok) rule_state_destroy(copy);
    return ok ? copy : NULL;
}

void rule_state_write(const rule_state *rs, json_writer *out) {
    jw_object(out);
    mapping_write(&rule_state_form, 0, rs, false, out);
    jw_array(jw_key(out, "alerts"));
    for (size_t i = 0; i < rule_state_alert_count(rs); i++) {
        jw_object(out);
        mapping_write(&alert_mapping, 0, rule_state_alert_at(rs, i), false, out);
        jw_object_end(out);
    }
    jw_array_end(out);
    buffer issues = {0};
    list_issues(rs, &issues);
    jw_base64(jw_key(out, "issues"), buffer_slice(&issues));
    out->out->failed |= issues.failed;
    buffer_free(&issues);
    jw_object_end(out);
}

static bool read_contents(rule_state *rs, const json_t *object, const mapping_reader *r, error *err) {
    const json_t *alerts = json_object_get(object, "alerts");
    for (size_t i = 0; i < json_array_size(alerts); i++) {
        alert a = {.value = NAN};
        if (!mapping_read(&alert_mapping, 0, json_array_get(alerts, i), r, &a, err)) return false;
        if (!put_alert(rs, &a)) return error_no_memory(err);
    }
    buffer issues = {0};
    bool ok = text_from_base64(member_text(object, "issues"), &issues) &&
              put_issues(rs, BUFFER_ITEMS(&issues, known_issue), BUFFER_COUNT(&issues, known_issue));
    buffer_free(&issues);
    return ok || error_fail(err, ERR_CORRUPT, "issues: cannot be read");
}

bool rule_state_read(const json_t *object, rule_state **out, error *err) {
    arena scratch = {0};
    mapping_reader r = {&scratch};
    /* Should it not know its kind, a metric's words suit any labels. */
    rule_state head = {.kind = RULE_METRIC, .send_resolved = true}, *w = NULL;
    bool ok = mapping_read(&rule_state_form, 0, object, &r, &head, err);
    if (ok) w = create_like(&head);
    ok = ok && (w ? read_contents(w, object, &r, err) : error_no_memory(err));
    arena_free(&scratch);
    if (!ok) rule_state_destroy(w);
    *out = ok ? w : NULL;
    return ok;
}
