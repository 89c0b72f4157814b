/* However many groups or issues go bad at once, a rule makes one notice of them all in a round. And a rule that keeps
 * finding more is slowed down: after a burst of rounds with notices, it has one such round in every few. Nothing is
 * lost by that, since an alert stays as it is until it has been notified.
 *
 * The end of an alert goes to the channels that were told of it, whatever has been silenced or changed since. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/random.h>

#include "alerts/evaluation/evaluation.h"
#include "base/units.h"

#define PACE_BURST 5
#define PACE_INTERVALS 10

static const char *const headings[] = {"Firing", "Resolved", "Test"};

/* Moves the scratch text, made plain, to `memory`. */
static bool keep_plain(buffer *scratch, size_t max_bytes, bool lines, arena *memory, slice *out) {
    buffer plain = {0};
    notice_put_plain(&plain, buffer_slice(scratch), max_bytes, lines);
    *out = buffer_slice(&plain);
    bool ok = !scratch->failed && !plain.failed && arena_keep(memory, out);
    buffer_free(&plain);
    buffer_clear(scratch);
    return ok;
}

static bool keep_link(const evaluation *ev, const alert *a, buffer *scratch, arena *memory, slice *out) {
    link_to(ev, a, scratch);
    return keep_plain(scratch, NOTICE_LINK_MAX_BYTES, false, memory, out);
}

static bool compose_item(const evaluation *ev, const alert *a, size_t evidence_bytes, buffer *scratch, arena *memory,
                         notice_item *out) {
    *out = (notice_item){
        .id = a->notified_id ? a->notified_id : a->id, .labels = a->labels, .value = a->value, .since_ns = a->since_ns};
    describe_alert(ev->rule, ev->rule_state, a, scratch);
    char time[UNITS_TEXT_MAX];
    if (a->state != ALERT_OK && a->bad_ns && a->bad_ns < ev->time.end_ns - MINUTE_NS && ev->rule->window_ns)
        buffer_printf(scratch, " That was at %s.", units_format_time(time, a->bad_ns - a->bad_ns % SECOND_NS));
    if (!keep_plain(scratch, NOTICE_SUMMARY_MAX_BYTES, false, memory, &out->summary)) return false;
    if (evidence_bytes && a->state != ALERT_OK && !a->is_failure) evidence_find(ev, a, scratch);
    return keep_plain(scratch, evidence_bytes, true, memory, &out->evidence) &&
           keep_link(ev, a, scratch, memory, &out->link) && labels_keep(&out->labels, memory);
}

static void put_heading(const evaluation *ev, const notice *n, const alert *first, buffer *out) {
    buffer_printf(out, "[%s] %.*s", headings[n->status], SLICE_ARGS(ev->rule->name));
    if (ev->project.id != PROJECT_DEFAULT && ev->project.name[0]) buffer_printf(out, " (%s)", ev->project.name);
    if (first->labels.count) {
        buffer_text(out, ": ");
        if (first->is_failure) buffer_text(out, "cannot be evaluated");
        if (!first->is_failure) describe_subject(ev->rule, first->labels, out);
    }
}

/* However long the rest is, it says how many alerts there are. */
static void put_title(const evaluation *ev, const notice *n, const alert *first, buffer *out) {
    char more[40] = "";
    if (n->count > 1) snprintf(more, sizeof more, " and %" PRIu64 " more", n->count - 1);
    buffer heading = {0};
    put_heading(ev, n, first, &heading);
    notice_put_plain(out, buffer_slice(&heading), NOTICE_TITLE_MAX_BYTES - strlen(more), false);
    buffer_text(out, more);
    buffer_free(&heading);
}

/* The furthest past its bound comes first. */
static int by_severity(const void *left, const void *right, void *rule) {
    const alert *a = *(const alert *const *)left, *b = *(const alert *const *)right;
    double sign = isnan(((const alert_rule *)rule)->above) ? 1 : -1;
    int order = COMPARE(isnan(a->value) ? INFINITY : sign * a->value, isnan(b->value) ? INFINITY : sign * b->value);
    if (!order) order = COMPARE(b->count, a->count);
    return order ? order : COMPARE(a->id, b->id);
}

static bool begin_notice(const evaluation *ev, notice_status status, size_t listed, arena *memory, notice *out) {
    *out =
        (notice){.time_ns = ev->now_ns, .status = status, .alerts = {ARENA_ARRAY(memory, notice_item, listed), listed}};
    return out->alerts.items && getrandom(&out->id, sizeof out->id, 0) == sizeof out->id;
}

bool compose_notice(const evaluation *ev, notice_status status, const alert **list, size_t count, arena *memory,
                    notice *out, error *err) {
    qsort_r(list, count, sizeof *list, by_severity, (void *)ev->rule);
    if (!begin_notice(ev, status, MIN(count, NOTICE_ITEMS_MAX), memory, out)) return error_no_memory(err);
    out->rule = ev->rule->id;
    out->rule_name = ev->rule->name;
    out->kind = slice_of(rule_kind_names[ev->rule->kind]);
    out->project = slice_of(ev->project.name);
    out->count = count + (status == NOTICE_RESOLVED ? 0 : ev->rule_state->unlisted);
    /* The notice outlives the evaluation. */
    if (!arena_keep(memory, &out->rule) || !arena_keep(memory, &out->rule_name) || !arena_keep(memory, &out->project))
        return error_no_memory(err);

    buffer scratch = {0};
    put_title(ev, out, list[0], &scratch);
    bool ok = keep_plain(&scratch, NOTICE_TITLE_MAX_BYTES, false, memory, &out->title) &&
              keep_link(ev, out->count == 1 ? list[0] : NULL, &scratch, memory, &out->link);
    size_t evidenced = MIN(count, NOTICE_EVIDENCED_MAX);
    for (size_t i = 0; ok && i < out->alerts.count; i++) {
        size_t evidence_bytes = i < evidenced ? NOTICE_EVIDENCE_MAX_BYTES / evidenced : 0;
        ok = compose_item(ev, list[i], evidence_bytes, &scratch, memory, &out->alerts.items[i]);
    }
    buffer_free(&scratch);
    return ok || error_no_memory(err);
}

bool compose_test_notice(const evaluation *ev, arena *memory, notice *out, error *err) {
    buffer scratch = {0};
    slice name = ev->rule ? ev->rule->name : SLICE("Pintail can reach this channel");
    buffer_printf(&scratch, "[%s] %.*s", headings[NOTICE_TEST], SLICE_ARGS(name));
    bool ok = begin_notice(ev, NOTICE_TEST, 1, memory, out) &&
              keep_plain(&scratch, NOTICE_TITLE_MAX_BYTES, false, memory, &out->title) &&
              keep_link(ev, NULL, &scratch, memory, &out->link);
    buffer_free(&scratch);
    if (!ok) return error_no_memory(err);
    out->count = 1;
    out->alerts.items[0] = (notice_item){
        .id = out->id,
        .value = NAN,
        .since_ns = ev->now_ns,
        .summary = SLICE("This is a test. A real alert says here what went wrong."),
        .evidence = SLICE("The log line or the top of the stack comes here."),
        .link = out->link,
    };
    return true;
}

typedef struct {
    evaluation *ev;
    const alert_settings *settings;
} audience;

static bool is_silenced(const audience *to, const alert *a) {
    const evaluation *ev = to->ev;
    return silences_cover(to->settings->silences, to->settings->silence_count, ev->rule, slice_of(ev->project.name),
                          a->labels, ev->now_ns);
}

static bool belongs_in(const audience *to, const alert *a, notice_status status, bool silenced) {
    if (status == NOTICE_FIRING) {
        return a->state == ALERT_FIRING && a->notified < (silenced ? NOTIFIED_HISTORY : NOTIFIED_CHANNELS) &&
               is_silenced(to, a) == silenced;
    }
    if (a->state != ALERT_OK || a->notified == NOTIFIED_NOBODY) return false;
    return (a->notified == NOTIFIED_HISTORY || !to->ev->rule->send_resolved) == silenced;
}

/* A set of channels is a bit for each of the settings'. */
_Static_assert(SETTINGS_CHANNELS_MAX <= 64, "a set of channels must fit 64 bits");

/* The set of those `ids` that have their bit in `chosen`, and are still there. */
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
static uint64_t channels_for(const audience *to, alert *const *list, size_t count) {
    slice ids[SETTINGS_CHANNELS_MAX];
    uint64_t of_rule = channel_set(to->settings, settings_channels_of(to->settings, to->ev->rule, ids), UINT64_MAX);
    uint64_t set = 0;
    for (size_t i = 0; i < count; i++) set |= list[i]->channels ? list[i]->channels : of_rule;
    return set;
}

static void note_told(const evaluation *ev, alert *a, notice_status status, bool silenced, uint64_t channels) {
    if (status == NOTICE_RESOLVED) a->notified_id = 0;
    a->channels = status == NOTICE_RESOLVED ? 0 : channels;
    a->notified = status == NOTICE_RESOLVED ? NOTIFIED_NOBODY : silenced ? NOTIFIED_HISTORY : NOTIFIED_CHANNELS;
    if (ev->rule->kind != RULE_NEW_ISSUE || a->is_failure) return;
    a->state = ALERT_OK; /* It is an event, and has no end. */
    a->notified = NOTIFIED_NOBODY;
    a->channels = 0;
}

static bool tell(const audience *to, notice_status status, bool silenced, alert **list, size_t count,
                 notifications *out, error *err) {
    rule_state *rs = to->ev->rule_state;
    notification *made = &out->items[out->count];
    if (!renumber_channels(rs, to->settings)) return error_no_memory(err);
    if (!compose_notice(to->ev, status, (const alert **)list, count, &out->memory, &made->notice, err)) return false;

    uint64_t channels = silenced ? 0 : channels_for(to, list, count);
    made->silenced = silenced;
    made->channel_count = channel_ids(to->settings, channels, made->channels).count;
    out->count++;
    for (size_t i = 0; i < count; i++) note_told(to->ev, list[i], status, silenced, channels);
    if (status == NOTICE_FIRING) rs->unlisted = 0;
    rs->changed = true;
    return true;
}

static bool announce_one(const audience *to, notice_status status, bool silenced, notifications *out, error *err) {
    rule_state *rs = to->ev->rule_state;
    buffer chosen = {0};
    for (size_t i = 0; i < rule_state_alert_count(rs); i++) {
        alert *a = rule_state_alert_at(rs, i);
        if (belongs_in(to, a, status, silenced)) BUFFER_PUSH(&chosen, a);
    }
    size_t count = BUFFER_COUNT(&chosen, alert *);
    bool ok = buffer_ok(&chosen, err) &&
              (count == 0 || tell(to, status, silenced, BUFFER_ITEMS(&chosen, alert *), count, out, err));
    buffer_free(&chosen);
    return ok;
}

bool notifier_run(evaluation *ev, const alert_settings *s, notifications *out, error *err) {
    audience to = {.ev = ev, .settings = s};
    rule_state *rs = ev->rule_state;
    int64_t spacing_ns = PACE_INTERVALS * ev->time.interval_ns;
    /* `throttle_ns` is when the rule will have paid for its notices so far. The clock may have been set back. */
    int64_t owed_ns = CLAMP(rs->throttle_ns - ev->now_ns, 0, PACE_BURST * spacing_ns);
    if (owed_ns <= (PACE_BURST - 1) * spacing_ns) {
        if (!announce_one(&to, NOTICE_FIRING, false, out, err) || !announce_one(&to, NOTICE_RESOLVED, false, out, err))
            return false;
        if (out->count) owed_ns += spacing_ns;
    }
    rs->throttle_ns = ev->now_ns + owed_ns;
    return announce_one(&to, NOTICE_FIRING, true, out, err) && announce_one(&to, NOTICE_RESOLVED, true, out, err);
}

bool notifier_resolve_all(evaluation *ev, const alert_settings *s, const char *why, notifications *out, error *err) {
    for (size_t i = 0; i < rule_state_alert_count(ev->rule_state); i++) {
        alert *a = rule_state_alert_at(ev->rule_state, i);
        a->state = ALERT_OK;
        a->value = NAN;
        a->dropped_because = why;
    }
    audience to = {.ev = ev, .settings = s};
    return announce_one(&to, NOTICE_RESOLVED, false, out, err) && announce_one(&to, NOTICE_RESOLVED, true, out, err);
}
