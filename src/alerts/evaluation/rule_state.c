/* Making, copying, reading and writing a watch. Its stored form: docs/formats/alerts.md. */
#include <math.h>
#include <stdlib.h>

#include "alerts/evaluation/rule_state.h"
#include "base/text.h"
#include "base/utf8.h"
#include "catalog/catalog.h"

#define DETAIL_MAX_BYTES 256
#define HANDOVER_WINDOWS 3

const char *const alert_state_names[] = {"ok", "pending", "firing", NULL};
static const char *const told_names[] = {"nobody", "history", "channels", NULL};

static const form_field alert_fields[] = {
    {"id", FORM_ID, offsetof(alert, id)},
    {"labels", FORM_LABELS, offsetof(alert, labels)},
    {"state", FORM_CHOICE, offsetof(alert, state), .choices = alert_state_names},
    {"told", FORM_CHOICE, offsetof(alert, told), .choices = told_names},
    {"channels", FORM_COUNT, offsetof(alert, channels)},
    {"told_id", FORM_ID, offsetof(alert, told_id)},
    {"failure", FORM_FLAG, offsetof(alert, is_failure)},
    {"value", FORM_NUMBER, offsetof(alert, value)},
    {"usual", FORM_NUMBER, offsetof(alert, usual)},
    {"count", FORM_COUNT, offsetof(alert, count)},
    {"detail", FORM_TEXT, offsetof(alert, detail)},
    {"since", FORM_TIME, offsetof(alert, since_ns)},
    {"bad", FORM_TIME, offsetof(alert, bad_ns)},
    {"well", FORM_TIME, offsetof(alert, well_ns)},
    {"fired_until", FORM_TIME, offsetof(alert, fired_until_ns)},
    {"seen", FORM_TIME, offsetof(alert, seen_ns)},
    {"steady_since", FORM_TIME, offsetof(alert, steady_since_ns)},
    {"patience", FORM_DURATION, offsetof(alert, patience_ns)},
    {"expected", FORM_FLAG, offsetof(alert, expected)},
};
static const form alert_form = {alert_fields, COUNT(alert_fields)};

static const form_field watch_fields[] = {
    {"rule", FORM_TEXT, offsetof(watch, rule)},
    {"project_id", FORM_COUNT, offsetof(watch, project)},
    {"rule_name", FORM_TEXT, offsetof(watch, rule_name)},
    {"project", FORM_TEXT, offsetof(watch, project_name)},
    {"kind", FORM_CHOICE, offsetof(watch, kind), .choices = rule_kind_names},
    {"send_resolved", FORM_FLAG, offsetof(watch, send_resolved)},
    {"channels", FORM_WORDS, offsetof(watch, channels), CATALOG_ID_MAX_BYTES},
    {"shape", FORM_ID, offsetof(watch, shape)},
    {"started", FORM_TIME, offsetof(watch, started_ns)},
    {"learned", FORM_FLAG, offsetof(watch, learned)},
    {"unit", FORM_TEXT, offsetof(watch, unit)},
    {"pace", FORM_TIME, offsetof(watch, pace_ns)},
    {"unlisted", FORM_COUNT, offsetof(watch, unlisted)},
    {"backlog_from", FORM_TIME, offsetof(watch, backlog.from_ns)},
    {"backlog_to", FORM_TIME, offsetof(watch, backlog.to_ns)},
};
static const form watch_form = {watch_fields, COUNT(watch_fields)};

static bool set_text(watch *w, slice *member, slice text) {
    if (slice_equal(*member, text)) return true;
    if (!arena_keep(&w->alerts.memory, &text)) return false;
    *member = text;
    w->changed = true;
    return true;
}

bool watch_note_rule(watch *w, const alert_rule *rule, slice project_name) {
    w->changed |= w->send_resolved != rule->send_resolved;
    w->send_resolved = rule->send_resolved;
    w->kind = rule->kind;
    return set_text(w, &w->rule_name, rule->name) && set_text(w, &w->project_name, project_name);
}

bool watch_set_unit(watch *w, slice unit) { return set_text(w, &w->unit, unit); }

bool watch_set_channels(watch *w, word_list ids) {
    slice *copies = ARENA_ARRAY(&w->alerts.memory, slice, ids.count);
    if (!copies) return false;
    for (size_t i = 0; i < ids.count; i++) {
        copies[i] = ids.items[i];
        if (!arena_keep(&w->alerts.memory, &copies[i])) return false;
    }
    w->channels = (word_list){.items = copies, .count = ids.count};
    return true;
}

/* With the plain members of `like`, and no alerts or issues. */
static watch *create_like(const watch *like) {
    watch *w = malloc(sizeof *w);
    if (!w) return NULL;
    *w = *like;
    w->room = WATCH_GROUPS_MAX + 1;
    table_init(&w->alerts, sizeof(alert), NULL);
    table_init(&w->issues, sizeof(known_issue), NULL);
    arena *memory = &w->alerts.memory;
    if (arena_keep(memory, &w->rule) && arena_keep(memory, &w->rule_name) && arena_keep(memory, &w->project_name) &&
        arena_keep(memory, &w->unit) && watch_set_channels(w, like->channels))
        return w;
    watch_destroy(w);
    return NULL;
}

watch *watch_create(const alert_rule *rule, project_id owner, int64_t started_ns) {
    return create_like(&(watch){rule->id, owner, rule_shape(rule), started_ns, .changed = true});
}

void watch_destroy(watch *w) {
    if (!w) return;
    table_free(&w->alerts);
    table_free(&w->issues);
    free(w);
}

uint64_t watch_id_of(const watch *w, label_set labels) {
    uint64_t id = hash_seeded(w->rule, w->project);
    for (size_t i = 0; i < labels.count; i++) id = hash_seeded(labels.items[i].value, id);
    return id;
}

alert *watch_add(watch *w, uint64_t id, label_set labels) {
    alert *a = watch_find(w, id);
    if (a || watch_count(w) >= w->room || !labels_keep(&labels, &w->alerts.memory)) return a;
    a = table_upsert(&w->alerts, SLICE_OF_OBJECT(id), NULL);
    if (a) *a = (alert){id, labels, .value = NAN};
    return a;
}

void watch_set_detail(watch *w, alert *a, slice text) {
    text = utf8_truncate(text, DETAIL_MAX_BYTES);
    if (arena_keep(&w->alerts.memory, &text)) a->detail = text;
}

static bool put_alert(watch *w, const alert *original) {
    alert *a = watch_add(w, original->id, original->labels);
    if (!a) return false;
    label_set labels = a->labels;
    *a = *original;
    a->labels = labels;
    return arena_keep(&w->alerts.memory, &a->detail);
}

/* Whether one group began about when the other ended. A rolling deploy has both for a while, and so has a window. */
static bool is_successor(const alert *after, const alert *before, const alert_rule *rule) {
    return after->state == ALERT_OK && before->state == ALERT_OK && before->seen_ns &&
           after->steady_since_ns >= before->seen_ns - HANDOVER_WINDOWS * rule->window_ns;
}

void watch_follow_namespaces(watch *w, const alert_rule *rule, const table *readings) {
    for (size_t i = 0; i < table_count(readings); i++) {
        const reading *r = table_at(readings, i);
        size_t count = r->labels.count;
        if (count == 0 || !slice_equal(r->labels.items[count - 1].key, SLICE(SERVICE_NAMESPACE_KEY))) continue;
        alert *before = watch_find(w, watch_id_of(w, (label_set){r->labels.items, count - 1}));
        if (!before || before->has_moved || before->is_failure || table_find(readings, SLICE_OF_OBJECT(before->id)))
            continue;
        const alert *after = watch_find(w, r->id);
        if (after && !is_successor(after, before, rule)) continue;
        alert moved = *before;
        if (moved.told != TOLD_NOBODY) moved.told_id = before->id;
        moved.id = r->id;
        moved.labels = r->labels;
        if (!put_alert(w, &moved)) continue;
        *before = (alert){.id = before->id, .labels = before->labels, .value = NAN, .has_moved = true};
        w->changed = true;
    }
}

static bool put_issues(watch *w, const known_issue *issues, size_t count) {
    for (size_t i = 0; i < count; i++) {
        known_issue *kept = table_upsert(&w->issues, SLICE_OF_OBJECT(issues[i].id), NULL);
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

static void list_issues(const watch *w, buffer *out) {
    for (size_t i = 0; i < table_count(&w->issues); i++)
        buffer_write(out, table_at(&w->issues, i), sizeof(known_issue));
    if (table_count(&w->issues) <= WATCH_ISSUES_MAX || out->failed) return;
    buffer_sort(out, sizeof(known_issue), by_worth);
    out->len = WATCH_ISSUES_MAX * sizeof(known_issue);
}

static bool is_worth_keeping(const alert *a, const alert_rule *rule, bool is_crowded, int64_t now_ns) {
    if (a->state != ALERT_OK || a->told != TOLD_NOBODY) return true;
    if (rule_expects_groups(rule)) return a->expected || a->steady_since_ns;
    return !is_crowded && a->fired_until_ns > now_ns - LATE_MAX_NS - rule->window_ns;
}

watch *watch_copy(const watch *w, const alert_rule *rule, int64_t now_ns) {
    watch *copy = create_like(w);
    buffer issues = {0};
    list_issues(w, &issues);
    bool ok = copy && !issues.failed &&
              put_issues(copy, BUFFER_ITEMS(&issues, known_issue), BUFFER_COUNT(&issues, known_issue));
    buffer_free(&issues);
    for (size_t i = 0; ok && i < watch_count(w); i++) {
        if (is_worth_keeping(watch_at(w, i), rule, watch_count(w) >= w->room, now_ns))
            ok = put_alert(copy, watch_at(w, i));
    }
    if (!ok) watch_destroy(copy);
    return ok ? copy : NULL;
}

void watch_write(const watch *w, json_writer *out) {
    jw_object(out);
    form_write(&watch_form, 0, w, false, out);
    jw_array(jw_key(out, "alerts"));
    for (size_t i = 0; i < watch_count(w); i++) {
        jw_object(out);
        form_write(&alert_form, 0, watch_at(w, i), false, out);
        jw_object_end(out);
    }
    jw_array_end(out);
    buffer issues = {0};
    list_issues(w, &issues);
    jw_base64(jw_key(out, "issues"), buffer_slice(&issues));
    out->out->failed |= issues.failed;
    buffer_free(&issues);
    jw_object_end(out);
}

static bool read_contents(watch *w, const json_t *object, const form_reader *r, error *err) {
    const json_t *alerts = json_object_get(object, "alerts");
    for (size_t i = 0; i < json_array_size(alerts); i++) {
        alert a = {.value = NAN};
        if (!form_read(&alert_form, 0, json_array_get(alerts, i), r, &a, err)) return false;
        if (!put_alert(w, &a)) return error_no_memory(err);
    }
    buffer issues = {0};
    bool ok = text_from_base64(member_text(object, "issues"), &issues) &&
              put_issues(w, BUFFER_ITEMS(&issues, known_issue), BUFFER_COUNT(&issues, known_issue));
    buffer_free(&issues);
    return ok || error_fail(err, ERR_CORRUPT, "issues: cannot be read");
}

bool watch_read(const json_t *object, watch **out, error *err) {
    arena scratch = {0};
    form_reader r = {&scratch};
    /* Should it not know its kind, a metric's words suit any labels. */
    watch head = {.kind = RULE_METRIC, .send_resolved = true}, *w = NULL;
    bool ok = form_read(&watch_form, 0, object, &r, &head, err);
    if (ok) w = create_like(&head);
    ok = ok && (w ? read_contents(w, object, &r, err) : error_no_memory(err));
    arena_free(&scratch);
    if (!ok) watch_destroy(w);
    *out = ok ? w : NULL;
    return ok;
}
