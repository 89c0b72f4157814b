#include "alerts/state/notifier.h"

#include <math.h>

#include "alerts/evaluation/compose.h"

/* A rule may have this many rounds with notices in a row, and then one in every THROTTLE_INTERVALS. */
#define THROTTLE_BURST 5
#define THROTTLE_INTERVALS 10

typedef struct {
    evaluation *ev;
    const alert_settings *settings;
} notifier;

static bool is_silenced(const notifier *n, const alert *a) {
    const evaluation *ev = n->ev;
    return silences_cover(n->settings->silences, n->settings->silence_count, ev->rule, slice_of(ev->project.name),
                          a->labels, ev->now_ns);
}

/* Whether the alert belongs in the notice with this status that is, or is not, silenced. */
static bool belongs_in(const notifier *n, const alert *a, notice_status status, bool silenced) {
    if (status == NOTICE_FIRING) {
        /* An alert that only the history knows of goes to the channels once its silence is over. */
        bool is_due = a->notified == NOTIFIED_NOBODY || (a->notified == NOTIFIED_HISTORY && !silenced);
        return a->state == ALERT_FIRING && is_due && is_silenced(n, a) == silenced;
    }
    if (a->state != ALERT_OK || a->notified == NOTIFIED_NOBODY) return false;
    bool is_for_history = a->notified == NOTIFIED_HISTORY || !n->ev->rule->send_resolved;
    return is_for_history == silenced;
}

/* In a set of channels, bit N stands for channel N of the settings. */
_Static_assert(SETTINGS_CHANNELS_MAX <= 64, "a set of channels must fit 64 bits");

/* Returns the set of those `ids` that have their bit in `chosen` and still exist. */
static uint64_t channel_set(const alert_settings *s, word_list ids, uint64_t chosen) {
    uint64_t set = 0;
    for (size_t i = 0; i < ids.count; i++) {
        const alert_channel *channel = chosen >> i & 1 ? settings_channel(s, ids.items[i]) : NULL;
        if (channel) set |= UINT64_C(1) << (channel - s->channels);
    }
    return set;
}

static word_list channel_ids(const alert_settings *s, uint64_t set, slice ids[static SETTINGS_CHANNELS_MAX]) {
    word_list list = {.items = ids};
    for (size_t i = 0; i < s->channel_count; i++) {
        if (set >> i & 1) ids[list.count++] = s->channels[i].id;
    }
    return list;
}

/* Makes the bits of the rule state's alerts stand for the settings' channels. */
static bool renumber_channels(rule_state *rs, const alert_settings *s) {
    slice ids[SETTINGS_CHANNELS_MAX];
    word_list before = rs->channels;
    if (!rule_state_set_channels(rs, channel_ids(s, UINT64_MAX, ids))) return false;
    for (size_t i = 0; i < rule_state_alert_count(rs); i++)
        rule_state_alert_at(rs, i)->channels = channel_set(s, before, rule_state_alert_at(rs, i)->channels);
    return true;
}

/* The rule's own channels hear of a new alert, and of the end of one that none of the present channels has heard of. */
static uint64_t channels_for(const notifier *n, alert *const *list, size_t count) {
    slice ids[SETTINGS_CHANNELS_MAX];
    uint64_t of_rule = channel_set(n->settings, settings_channels_of(n->settings, n->ev->rule, ids), UINT64_MAX);
    uint64_t set = 0;
    for (size_t i = 0; i < count; i++) set |= list[i]->channels ? list[i]->channels : of_rule;
    return set;
}

static void note_notified(const evaluation *ev, alert *a, notice_status status, bool silenced, uint64_t channels) {
    bool is_event = ev->rule->kind->is_event && !a->is_failure;
    if (status == NOTICE_RESOLVED) a->notified_id = 0;
    if (is_event) a->state = ALERT_OK;
    if (status == NOTICE_RESOLVED || is_event) {
        a->notified = NOTIFIED_NOBODY;
        a->channels = 0;
    } else {
        a->notified = silenced ? NOTIFIED_HISTORY : NOTIFIED_CHANNELS;
        a->channels = channels;
    }
}

static bool add_notification(const notifier *n, notice_status status, bool silenced, alert **list, size_t count,
                             notifications *out, error *err) {
    rule_state *rs = n->ev->rule_state;
    assert(out->count < NOTIFICATIONS_MAX);
    notification *made = &out->items[out->count];
    if (!renumber_channels(rs, n->settings)) return error_no_memory(err);
    if (!compose_notice(n->ev, status, (const alert **)list, count, &out->memory, &made->notice, err)) return false;

    uint64_t channels = silenced ? 0 : channels_for(n, list, count);
    made->silenced = silenced;
    made->channel_count = channel_ids(n->settings, channels, made->channels).count;
    out->count++;
    for (size_t i = 0; i < count; i++) note_notified(n->ev, list[i], status, silenced, channels);
    if (status == NOTICE_FIRING) rs->unlisted = 0;
    rs->changed = true;
    return true;
}

/* Adds one notification of all alerts that belong in it, unless there are none. */
static bool notify_all(const notifier *n, notice_status status, bool silenced, notifications *out, error *err) {
    rule_state *rs = n->ev->rule_state;
    buffer chosen = {0};
    for (size_t i = 0; i < rule_state_alert_count(rs); i++) {
        alert *a = rule_state_alert_at(rs, i);
        if (belongs_in(n, a, status, silenced)) BUFFER_PUSH(&chosen, a);
    }
    size_t count = BUFFER_COUNT(&chosen, alert *);
    bool ok = buffer_ok(&chosen, err);
    if (ok && count > 0) ok = add_notification(n, status, silenced, BUFFER_ITEMS(&chosen, alert *), count, out, err);
    buffer_free(&chosen);
    return ok;
}

bool notifier_run(evaluation *ev, const alert_settings *s, notifications *out, error *err) {
    notifier n = {.ev = ev, .settings = s};
    rule_state *rs = ev->rule_state;
    int64_t spacing_ns = THROTTLE_INTERVALS * ev->time.interval_ns;
    /* `throttle_ns` is when the rule will have paid for its notices so far. The clock may have been set back. */
    int64_t owed_ns = CLAMP(rs->throttle_ns - ev->now_ns, 0, THROTTLE_BURST * spacing_ns);
    if (owed_ns <= (THROTTLE_BURST - 1) * spacing_ns) {
        if (!notify_all(&n, NOTICE_FIRING, false, out, err) || !notify_all(&n, NOTICE_RESOLVED, false, out, err))
            return false;
        if (out->count) owed_ns += spacing_ns;
    }
    rs->throttle_ns = ev->now_ns + owed_ns;
    return notify_all(&n, NOTICE_FIRING, true, out, err) && notify_all(&n, NOTICE_RESOLVED, true, out, err);
}

bool notifier_resolve_all(evaluation *ev, const alert_settings *s, const char *why, notifications *out, error *err) {
    for (size_t i = 0; i < rule_state_alert_count(ev->rule_state); i++) {
        alert *a = rule_state_alert_at(ev->rule_state, i);
        a->state = ALERT_OK;
        a->value = NAN;
        a->dropped_because = why;
    }
    notifier n = {.ev = ev, .settings = s};
    return notify_all(&n, NOTICE_RESOLVED, false, out, err) && notify_all(&n, NOTICE_RESOLVED, true, out, err);
}
