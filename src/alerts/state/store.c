#include <stdlib.h>

#include "alerts/runtime/runtime.h"
#include "base/logger.h"

/* Times of last sightings change in every round, and are worth a write only this often. */
#define SAVE_AT_LEAST_NS HOUR_NS

static rule_state **place_of(const alerts *a, slice rule_id, uint64_t owner) {
    for (size_t i = 0; i < ledger_count(a); i++) {
        if (ledger_at(a, i)->project == owner && slice_equal(ledger_at(a, i)->rule, rule_id))
            return &BUFFER_ITEMS(&a->states, rule_state *)[i];
    }
    return NULL;
}

rule_state *ledger_find(const alerts *a, slice rule_id, project_id owner) {
    rule_state **place = place_of(a, rule_id, owner);
    return place ? *place : NULL;
}

/* Takes the rule state. */
static bool put_watch(alerts *a, rule_state *rs) {
    rs->was_committed = true;
    rule_state **place = place_of(a, rs->rule, rs->project);
    if (!place && BUFFER_PUSH(&a->states, rs)) return true;
    if (place) SWAP(*place, rs);
    rule_state_destroy(rs);
    a->states.failed = false;
    return place != NULL;
}

/* NULL while the settings call for the rule state. */
static const char *why_dropped(const alerts *a, const rule_state *rs) {
    project p = {0};
    bool is_on_server = rs->project == CATALOG_SERVER_WIDE;
    if (!is_on_server && !projects_find_id(a->options.catalog, (project_id)rs->project, &p))
        return "its project was deleted";
    const alert_rule *rule = settings_rule(a->settings, rs->rule);
    if (!rule) return "its rule was deleted";
    if (!rule->enabled) return "its rule was disabled";
    bool applies = is_on_server || rule_covers(rule, slice_of(p.name));
    return applies && rule_shape(rule) == rs->shape ? NULL : "its rule was changed";
}

/* Writing */

static void make_line(const rule_state *rs, outbox_entry *const *entries, size_t count, buffer *line) {
    json_writer json = {.out = line};
    buffer_clear(line);
    jw_object(&json);
    if (rs) rule_state_write(rs, jw_key(&json, "watch"));
    jw_array(jw_key(&json, "notices"));
    for (size_t i = 0; i < count; i++) {
        jw_object(&json);
        outbox_write_entry(entries[i], &json);
        jw_count(jw_key(&json, "project_id"), entries[i]->project);
        jw_object_end(&json);
    }
    jw_array_end(&json);
    jw_object_end(&json);
}

static void describe_all(alert_journal *j, void *context) {
    const alerts *a = context;
    buffer line = {0};
    for (size_t i = 0; i < ledger_count(a); i++) {
        make_line(ledger_at(a, i), NULL, 0, &line);
        alert_journal_add(j, &line);
    }
    for (size_t i = 0; i < outbox_count(&a->outbox); i++) {
        make_line(NULL, (outbox_entry *[]){outbox_at(&a->outbox, i)}, 1, &line);
        alert_journal_add(j, &line);
    }
    buffer_free(&line);
}

/* A channel may have been removed while the notices were made. */
static bool make_entries(const alerts *a, project_id owner, const notifications *made, outbox_entry **entries) {
    bool ok = true;
    for (size_t i = 0; i < made->count; i++) {
        const notification *next = &made->items[i];
        slice ids[SETTINGS_CHANNELS_MAX];
        word_list channels = {.items = ids};
        for (size_t j = 0; j < next->channel_count; j++) {
            if (settings_channel(a->settings, next->channels[j])) ids[channels.count++] = next->channels[j];
        }
        entries[i] = outbox_entry_create(&next->notice, owner, next->silenced, channels);
        ok = ok && entries[i];
    }
    return ok;
}

/* Takes the entries. */
static void post_entries(alerts *a, const notifications *made, outbox_entry **entries) {
    for (size_t i = 0; i < made->count; i++) {
        log_info("alert%s: %.*s", made->items[i].silenced ? ", not sent" : "", SLICE_ARGS(made->items[i].notice.title));
        outbox_add(&a->outbox, entries[i]);
    }
}

/* If anything is lacking, the old state stays, and the next round makes the notices again. */
void ledger_commit(alerts *a, rule_state *rs, const notifications *made, int64_t now_ns) {
    /* Its rule was disabled and enabled again during the round, and its alerts have had their end. */
    bool was_dropped = rs->was_committed && !ledger_find(a, rs->rule, (project_id)rs->project);
    outbox_entry *entries[NOTIFICATIONS_MAX] = {0};
    bool ok = !was_dropped && !why_dropped(a, rs) && make_entries(a, (project_id)rs->project, made, entries);
    if (!ok) rule_state_destroy(rs);
    if (!ok || !put_watch(a, rs)) {
        for (size_t i = 0; i < made->count; i++) free(entries[i]);
        return;
    }
    bool holds_any = rule_state_alert_count(rs) || table_count(&rs->issues);
    if (!rs->changed && (!holds_any || now_ns < rs->saved_ns + SAVE_AT_LEAST_NS)) return;
    rs->changed = false;
    rs->saved_ns = now_ns;

    buffer line = {0};
    make_line(rs, entries, made->count, &line);
    post_entries(a, made, entries);
    alert_journal_write(&a->journal, &line);
    buffer_free(&line);
    if (made->count) alerts_wake(&a->courier);
}

void ledger_save_delivery(alerts *a, const outbox_entry *entry, const delivery *d) {
    char id[MAPPING_ID_TEXT_MAX];
    buffer line = {0};
    json_writer json = {.out = &line};
    jw_object(&json);
    jw_text(jw_key(&json, "notice"), mapping_format_id(id, entry->id));
    outbox_write_delivery(d, jw_key(&json, "delivery"));
    jw_object_end(&json);
    alert_journal_write(&a->journal, &line);
    buffer_free(&line);
}

/* The rule as its alerts knew it. */
static alert_rule former_rule(const alerts *a, const rule_state *rs) {
    const alert_rule *present = settings_rule(a->settings, rs->rule);
    alert_rule rule = {.id = rs->rule, .name = rs->rule, .kind = rs->kind, .send_resolved = rs->send_resolved};
    if (present) rule = *present;
    if (rs->rule_name.len) {
        rule.name = rs->rule_name;
        rule.kind = rs->kind;
    }
    return rule;
}

static void end_alerts(alerts *a, rule_state *rs, const char *why) {
    alert_rule rule = former_rule(a, rs);
    evaluation ev = {.server = &a->options, .rule = &rule, .rule_state = rs, .now_ns = a->settings->loaded_ns};
    if (rs->project != CATALOG_SERVER_WIDE) ev.project.id = (project_id)rs->project;
    snprintf(ev.project.name, sizeof ev.project.name, "%.*s", SLICE_ARGS(rs->project_name));

    notifications made = {0};
    outbox_entry *entries[NOTIFICATIONS_MAX] = {0};
    if (notifier_resolve_all(&ev, a->settings, why, &made, &(error){0}) &&
        make_entries(a, (project_id)rs->project, &made, entries)) {
        post_entries(a, &made, entries);
    } else {
        log_error("the end of the alerts of '%.*s' cannot be announced: out of memory", SLICE_ARGS(rule.name));
        for (size_t i = 0; i < made.count; i++) free(entries[i]);
    }
    arena_free(&made.memory);
}

/* One rewrite drops the rule states and stores their last notices, so a crash before it leaves both to the next start.
 */
void ledger_prune(alerts *a) {
    size_t kept = 0, count = ledger_count(a);
    for (size_t i = 0; i < count; i++) {
        rule_state *rs = ledger_at(a, i);
        const char *why = why_dropped(a, rs);
        if (why) {
            end_alerts(a, rs, why);
            rule_state_destroy(rs);
        } else {
            BUFFER_ITEMS(&a->states, rule_state *)[kept++] = rs;
        }
    }
    a->states.len = kept * sizeof(rule_state *);
    if (kept < count) alert_journal_rewrite(&a->journal);
}

static bool outlives_project(const alerts *a, const outbox_entry *entry) {
    project p;
    if (entry->project == CATALOG_SERVER_WIDE || projects_find_id(a->options.catalog, entry->project, &p)) return false;
    for (size_t i = 0; entry->status == NOTICE_RESOLVED && i < entry->delivery_count; i++) {
        if (entry->deliveries[i].state == DELIVERY_PENDING) return false;
    }
    return true;
}

void ledger_forget_deleted(alerts *a) {
    size_t count = outbox_count(&a->outbox);
    for (size_t i = count; i-- > 0;) {
        if (outlives_project(a, outbox_at(&a->outbox, i))) outbox_remove(&a->outbox, i);
    }
    if (outbox_count(&a->outbox) < count) alert_journal_rewrite(&a->journal);
}

/* Reading */

static bool take_delivery(alerts *a, const json_t *line, error *err) {
    uint64_t id = 0;
    delivery stored;
    if (!outbox_read_delivery(json_object_get(line, "delivery"), &stored, err)) return false;
    outbox_entry *entry = mapping_parse_id(member_text(line, "notice"), &id) ? outbox_find(&a->outbox, id) : NULL;
    delivery *d = entry ? outbox_delivery_to(entry, slice_of(stored.channel)) : NULL;
    if (d) *d = stored;
    return true;
}

static bool take_line(void *context, const json_t *line, error *err) {
    alerts *a = context;
    if (json_object_get(line, "delivery")) return take_delivery(a, line, err);
    const json_t *notices = json_object_get(line, "notices"), *state = json_object_get(line, "watch");
    for (size_t i = 0; i < json_array_size(notices); i++) {
        const json_t *stored = json_array_get(notices, i);
        outbox_entry *entry;
        if (!outbox_read_entry(stored, (project_id)json_integer_value(json_object_get(stored, "project_id")), &entry,
                               err))
            return false;
        outbox_add(&a->outbox, entry);
    }
    rule_state *rs;
    return !state || (rule_state_read(state, &rs, err) && (put_watch(a, rs) || error_no_memory(err)));
}

bool ledger_open(alerts *a, error *err) {
    a->journal = (alert_journal){a->options.disk, .describe = describe_all, a};
    return alert_journal_open(&a->journal, a->options.data_dir, take_line, err);
}

void ledger_close(alerts *a) {
    if (a->journal.behind) alert_journal_rewrite(&a->journal);
    alert_journal_close(&a->journal);
    for (size_t i = 0; i < ledger_count(a); i++) rule_state_destroy(ledger_at(a, i));
    buffer_free(&a->states);
    outbox_free(&a->outbox);
}
