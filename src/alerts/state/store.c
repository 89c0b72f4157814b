#include "alerts/state/store.h"

#include <stdlib.h>

#include "alerts/state/journal.h"
#include "alerts/state/rule_state_json.h"
#include "base/logger.h"

/* The times at which groups and issues were last seen change in every round, and are worth a write only this often. */
#define SAVE_AT_LEAST_NS HOUR_NS

struct alert_store {
    const alerts_options *options;
    mutex lock; /* Guards the members below. */
    alert_settings *settings;
    buffer states; /* Holds a pointer to each rule_state. */
    outbox outbox;
    alert_journal *journal;
};

mutex *alert_store_mutex(alert_store *s) { return &s->lock; }

alert_settings *alert_store_settings(const alert_store *s) {
    assert(mutex_is_held(&s->lock));
    return s->settings;
}

alert_settings *alert_store_retain_settings(alert_store *s) {
    alert_store_lock(s);
    alert_settings *settings = settings_retain(s->settings);
    alert_store_unlock(s);
    return settings;
}

outbox *alert_store_outbox(alert_store *s) {
    assert(mutex_is_held(&s->lock));
    return &s->outbox;
}

/* Rule states */

size_t alert_store_state_count(const alert_store *s) {
    assert(mutex_is_held(&s->lock));
    return BUFFER_COUNT(&s->states, rule_state *);
}

rule_state *alert_store_state_at(const alert_store *s, size_t index) {
    return BUFFER_ITEMS(&s->states, rule_state *)[index];
}

static rule_state **slot_of(const alert_store *s, slice rule_id, uint64_t owner) {
    for (size_t i = 0; i < alert_store_state_count(s); i++) {
        if (alert_store_state_at(s, i)->project == owner && slice_equal(alert_store_state_at(s, i)->rule, rule_id))
            return &BUFFER_ITEMS(&s->states, rule_state *)[i];
    }
    return NULL;
}

rule_state *alert_store_find_state(const alert_store *s, slice rule_id, project_id owner) {
    rule_state **slot = slot_of(s, rule_id, owner);
    return slot ? *slot : NULL;
}

/* Takes the rule state over, and destroys the one that it replaces. If there is no memory, it destroys the new one and
 * returns false. */
static bool put_state(alert_store *s, rule_state *rs) {
    rs->was_committed = true;
    rule_state **slot = slot_of(s, rs->rule, rs->project);
    if (slot) {
        rule_state_destroy(*slot);
        *slot = rs;
        return true;
    }
    if (BUFFER_PUSH(&s->states, rs)) return true;
    s->states.failed = false; /* What the list holds is intact. */
    rule_state_destroy(rs);
    return false;
}

/* Returns why the rule state must be dropped, or NULL while the settings still call for it. */
static const char *why_dropped(const alert_store *s, const rule_state *rs) {
    project p = {0};
    bool is_on_server = rs->project == CATALOG_SERVER_WIDE;
    if (!is_on_server) {
        if (!projects_find_id(s->options->catalog, (project_id)rs->project, &p)) return "its project was deleted";
    }
    const alert_rule *rule = settings_rule(s->settings, rs->rule);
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

static void snapshot(void *context, alert_journal *j) {
    const alert_store *s = context;
    buffer line = {0};
    for (size_t i = 0; i < alert_store_state_count(s); i++) {
        make_line(alert_store_state_at(s, i), NULL, 0, &line);
        alert_journal_add(j, &line);
    }
    for (size_t i = 0; i < outbox_count(&s->outbox); i++) {
        make_line(NULL, (outbox_entry *[]){outbox_at(&s->outbox, i)}, 1, &line);
        alert_journal_add(j, &line);
    }
    buffer_free(&line);
}

/* A channel may have been removed while the notices were made. */
static bool make_entries(const alert_store *s, project_id owner, const notifications *made, outbox_entry **entries) {
    bool ok = true;
    for (size_t i = 0; i < made->count; i++) {
        const notification *next = &made->items[i];
        slice ids[SETTINGS_CHANNELS_MAX];
        word_list channels = {.items = ids};
        for (size_t j = 0; j < next->channel_count; j++) {
            if (settings_channel(s->settings, next->channels[j])) ids[channels.count++] = next->channels[j];
        }
        entries[i] = outbox_entry_create(&next->notice, owner, next->silenced, channels);
        ok = ok && entries[i];
    }
    return ok;
}

/* Gives the entries to the outbox. */
static void post_entries(alert_store *s, const notifications *made, outbox_entry **entries) {
    for (size_t i = 0; i < made->count; i++) {
        log_info("alert%s: %.*s", made->items[i].silenced ? ", not sent" : "", SLICE_ARGS(made->items[i].notice.title));
        outbox_add(&s->outbox, entries[i]);
    }
}

static void free_entries(outbox_entry **entries, size_t count) {
    for (size_t i = 0; i < count; i++) free(entries[i]);
}

bool alert_store_commit(alert_store *s, rule_state *rs, const notifications *made, int64_t now_ns) {
    assert(mutex_is_held(&s->lock));
    assert(made->count == 0 || rs->changed);
    project_id owner = (project_id)rs->project;
    /* If the rule was disabled and enabled again during the round, its alerts have already been resolved. */
    bool was_dropped = rs->was_committed && !alert_store_find_state(s, rs->rule, owner);
    outbox_entry *entries[NOTIFICATIONS_MAX] = {0};
    if (was_dropped || why_dropped(s, rs) || !make_entries(s, owner, made, entries)) {
        rule_state_destroy(rs);
        free_entries(entries, made->count);
        return false;
    }
    if (!put_state(s, rs)) {
        free_entries(entries, made->count);
        return false;
    }
    bool holds_any = rule_state_alert_count(rs) || table_count(&rs->issues);
    if (!rs->changed && (!holds_any || now_ns < rs->saved_ns + SAVE_AT_LEAST_NS)) return false;
    rs->changed = false;
    rs->saved_ns = now_ns;

    buffer line = {0};
    make_line(rs, entries, made->count, &line);
    post_entries(s, made, entries);
    alert_journal_write(s->journal, &line);
    buffer_free(&line);
    return made->count > 0;
}

void alert_store_save_all(alert_store *s) {
    assert(mutex_is_held(&s->lock));
    alert_journal_rewrite(s->journal);
}

const error *alert_store_problem(const alert_store *s) {
    assert(mutex_is_held(&s->lock));
    return alert_journal_problem(s->journal);
}

void alert_store_copy(alert_store *s, buffer *out) {
    if (alert_store_state_count(s) > 0 || outbox_count(&s->outbox) > 0) alert_journal_copy(s->journal, out);
}

void alert_store_save_delivery(alert_store *s, const outbox_entry *entry, const delivery *d) {
    assert(mutex_is_held(&s->lock));
    char id[TEXT_ID_SIZE];
    buffer line = {0};
    json_writer json = {.out = &line};
    jw_object(&json);
    jw_text(jw_key(&json, "notice"), text_from_id(id, entry->id));
    outbox_write_delivery(d, jw_key(&json, "delivery"));
    jw_object_end(&json);
    alert_journal_write(s->journal, &line);
    buffer_free(&line);
}

/* Changes of the settings */

/* Returns the rule as its alerts knew it. */
static alert_rule former_rule(const alert_store *s, const rule_state *rs) {
    const alert_rule *present = settings_rule(s->settings, rs->rule);
    alert_rule rule = {.id = rs->rule, .name = rs->rule, .kind = rs->kind, .send_resolved = rs->send_resolved};
    if (present) rule = *present;
    if (rs->rule_name.len) {
        rule.name = rs->rule_name;
        rule.kind = rs->kind;
    }
    return rule;
}

static void end_alerts(alert_store *s, rule_state *rs, const char *why) {
    alert_rule rule = former_rule(s, rs);
    evaluation ev = {.server = s->options, .rule = &rule, .rule_state = rs, .now_ns = s->settings->loaded_ns};
    if (rs->project != CATALOG_SERVER_WIDE) ev.project.id = (project_id)rs->project;
    snprintf(ev.project.name, sizeof ev.project.name, "%.*s", SLICE_ARGS(rs->project_name));

    notifications made = {0};
    outbox_entry *entries[NOTIFICATIONS_MAX] = {0};
    if (notifier_resolve_all(&ev, s->settings, why, &made, &(error){0}) &&
        make_entries(s, (project_id)rs->project, &made, entries)) {
        post_entries(s, &made, entries);
    } else {
        log_error("the end of the alerts of '%.*s' cannot be announced: out of memory", SLICE_ARGS(rule.name));
        free_entries(entries, made.count);
    }
    arena_free(&made.memory);
}

/* One rewrite drops the rule states and stores their last notices, so a crash before it leaves both to the next start.
 */
static void drop_obsolete_states(alert_store *s) {
    size_t kept = 0, count = alert_store_state_count(s);
    for (size_t i = 0; i < count; i++) {
        rule_state *rs = alert_store_state_at(s, i);
        const char *why = why_dropped(s, rs);
        if (why) {
            end_alerts(s, rs, why);
            rule_state_destroy(rs);
        } else {
            BUFFER_ITEMS(&s->states, rule_state *)[kept++] = rs;
        }
    }
    s->states.len = kept * sizeof(rule_state *);
    if (kept < count) alert_journal_rewrite(s->journal);
}

static bool outlives_project(const alert_store *s, const outbox_entry *entry) {
    project p;
    if (entry->project == CATALOG_SERVER_WIDE || projects_find_id(s->options->catalog, entry->project, &p))
        return false;
    for (size_t i = 0; entry->status == NOTICE_RESOLVED && i < entry->delivery_count; i++) {
        if (entry->deliveries[i].state == DELIVERY_PENDING) return false;
    }
    return true;
}

void alert_store_forget_deleted(alert_store *s) {
    assert(mutex_is_held(&s->lock));
    size_t count = outbox_count(&s->outbox);
    for (size_t i = count; i-- > 0;) {
        if (outlives_project(s, outbox_at(&s->outbox, i))) outbox_remove(&s->outbox, i);
    }
    if (outbox_count(&s->outbox) < count) alert_journal_rewrite(s->journal);
}

void alert_store_cancel_orphans(alert_store *s) {
    assert(mutex_is_held(&s->lock));
    bool changed = false;
    for (size_t i = 0; i < outbox_count(&s->outbox); i++) {
        outbox_entry *entry = outbox_at(&s->outbox, i);
        for (delivery *d = entry->deliveries; d < entry->deliveries + entry->delivery_count; d++) {
            if (!delivery_is_owed(d) || settings_channel_by_id(s->settings, slice_of(d->channel))) continue;
            delivery_cancel(d, "the channel has been removed");
            changed = true;
        }
    }
    if (changed) alert_journal_rewrite(s->journal);
}

void alert_store_swap_settings(alert_store *s, alert_settings **settings) {
    assert(mutex_is_held(&s->lock));
    SWAP(s->settings, *settings);
    drop_obsolete_states(s);
    alert_store_cancel_orphans(s);
    alert_store_forget_deleted(s);
    outbox_make_all_due(&s->outbox); /* A channel may have been mended. */
}

/* Replaying the journal */

static bool replay_delivery(alert_store *s, const json_t *line, error *err) {
    uint64_t id = 0;
    delivery stored;
    if (!outbox_read_delivery(json_object_get(line, "delivery"), &stored, err)) return false;
    outbox_entry *entry = text_to_id(member_text(line, "notice"), &id) ? outbox_find(&s->outbox, id) : NULL;
    delivery *d = entry ? outbox_delivery_to(entry, slice_of(stored.channel)) : NULL;
    if (d) *d = stored;
    return true;
}

static bool replay_line(void *context, const json_t *line, error *err) {
    alert_store *s = context;
    if (json_object_get(line, "delivery")) return replay_delivery(s, line, err);
    const json_t *notices = json_object_get(line, "notices");
    for (size_t i = 0; i < json_array_size(notices); i++) {
        const json_t *stored = json_array_get(notices, i);
        project_id owner = (project_id)json_integer_value(json_object_get(stored, "project_id"));
        outbox_entry *entry;
        if (!outbox_read_entry(stored, owner, &entry, err)) return false;
        outbox_add(&s->outbox, entry);
    }
    const json_t *state = json_object_get(line, "watch");
    if (!state) return true;
    rule_state *rs;
    if (!rule_state_read(state, &rs, err)) return false;
    if (!put_state(s, rs)) return error_no_memory(err);
    return true;
}

bool alert_store_open(const alerts_options *options, alert_store **out, error *err) {
    alert_store *s = calloc(1, sizeof *s);
    if (!s) return error_no_memory(err);
    s->options = options;
    mutex_init(&s->lock);
    alert_journal_owner owner = {.replay = replay_line, .snapshot = snapshot, .context = s};
    alert_store_lock(s);
    bool ok = alert_journal_open(options->disk, options->data_dir, owner, &s->journal, err);
    alert_store_unlock(s);
    if (!ok) {
        alert_store_close(s);
        return false;
    }
    if (alert_journal_is_from_backup(s->journal)) outbox_hold_back(&s->outbox);
    outbox_restore_superseded(&s->outbox);
    *out = s;
    return true;
}

void alert_store_close(alert_store *s) {
    if (!s) return;
    alert_store_lock(s);
    if (s->journal && alert_store_problem(s)) alert_store_save_all(s);
    for (size_t i = 0; i < alert_store_state_count(s); i++) rule_state_destroy(alert_store_state_at(s, i));
    alert_store_unlock(s);
    alert_journal_close(s->journal);
    buffer_free(&s->states);
    outbox_free(&s->outbox);
    settings_release(s->settings);
    mutex_destroy(&s->lock);
    free(s);
}
