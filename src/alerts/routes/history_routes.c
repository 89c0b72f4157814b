/* The routes for the alerts that are active now, and for the history of notices. */
#include <math.h>

#include "alerts/evaluation/describe.h"
#include "alerts/routes/common.h"
#include "api/params.h"
#include "base/text.h"
#include "base/units.h"

#define LIMIT_DEFAULT 50
#define ACTIVE_SHOWN_MAX 1000

static bool is_shown(const route_call *call, uint64_t owner) {
    return owner == call->project.id || (owner == CATALOG_SERVER_WIDE && routes_by_admin(call));
}

/* ---- Now ---- */

static void write_alert(route_call *call, const evaluation *ev, const alert_settings *s, const alert *a) {
    json_writer *w = &call->json;
    char scratch[UNITS_TEXT_MAX];
    buffer words = {0}, plain = {0};
    jw_object(w);
    jw_text(jw_key(w, "id"), text_from_id(scratch, a->id));
    jw_string(jw_key(w, "rule"), ev->rule->id);
    jw_string(jw_key(w, "rule_name"), ev->rule->name);
    jw_text(jw_key(w, "state"), alert_state_names[a->state]);
    labels_write(a->labels, jw_key(w, "labels"));
    if (!isnan(a->value)) jw_double(jw_key(w, "value"), a->value);
    jw_text(jw_key(w, "since"), units_format_time(scratch, a->since_ns));
    jw_bool(jw_key(w, "silenced"), silences_cover(s->silences, s->silence_count, ev->rule, slice_of(ev->project.name),
                                                  a->labels, call->now_ns));
    describe_alert(ev->rule, ev->rule_state, a, &words);
    notice_put_plain(&plain, buffer_slice(&words), NOTICE_SUMMARY_MAX_BYTES, false);
    jw_string(jw_key(w, "summary"), buffer_slice(&plain));
    buffer_clear(&words);
    describe_link(ev, a, &words);
    jw_string(jw_key(w, "link"), buffer_slice(&words));
    jw_object_end(w);
    w->out->failed |= words.failed || plain.failed;
    buffer_free(&words);
    buffer_free(&plain);
}

/* Adds to `*total` how many alerts are in this state, and writes them while that is within the bound. */
static void write_in_state(route_call *call, const alerts *a, alert_state state, uint64_t *total) {
    alerts_options relative = a->options;
    relative.base_url = "";
    for (size_t i = 0; i < alert_store_state_count(a->store); i++) {
        rule_state *rs = alert_store_state_at(a->store, i);
        evaluation ev = {.server = &relative,
                         .rule = settings_rule(alert_store_settings(a->store), rs->rule),
                         .rule_state = rs,
                         .now_ns = call->now_ns};
        if (!ev.rule || !is_shown(call, rs->project)) continue;
        if (!rule_is_on_server(ev.rule)) ev.project = call->project;
        for (size_t j = 0; j < rule_state_alert_count(rs); j++) {
            if (rule_state_alert_at(rs, j)->state != state) continue;
            ++*total;
            if (*total <= ACTIVE_SHOWN_MAX)
                write_alert(call, &ev, alert_store_settings(a->store), rule_state_alert_at(rs, j));
        }
    }
}

static void write_problems(const alerts *a, json_writer *w) {
    const error *unsaved = alert_store_problem(a->store);
    if (unsaved) jw_text(jw_key(w, "unsaved"), unsaved->message);
    if (!a->options.config.heartbeat_url) return;
    const heartbeat_status *heartbeat = dispatcher_heartbeat(a->dispatcher);
    char time[UNITS_TEXT_MAX];
    jw_object(jw_key(w, "heartbeat"));
    if (heartbeat->tried_ns) jw_text(jw_key(w, "tried"), units_format_time(time, heartbeat->tried_ns));
    if (heartbeat->failed) jw_text(jw_key(w, "error"), heartbeat->problem.message);
    jw_object_end(w);
}

static bool has_trouble(const outbox_entry *entry) {
    for (size_t i = 0; i < entry->delivery_count; i++) {
        if (delivery_is_owed(&entry->deliveries[i]) && entry->deliveries[i].error[0]) return true;
    }
    return false;
}

static bool list_active(route_call *call, error *err) {
    (void)err;
    alerts *a = call->state;
    json_writer *w = &call->json;
    uint64_t total = 0, undelivered = 0;
    jw_object(w);
    alert_store_lock(a->store);
    jw_array(jw_key(w, "alerts"));
    write_in_state(call, a, ALERT_FIRING, &total);
    write_in_state(call, a, ALERT_PENDING, &total);
    jw_array_end(w);
    for (size_t i = 0; i < outbox_count(alert_store_outbox(a->store)); i++) {
        const outbox_entry *entry = outbox_at(alert_store_outbox(a->store), i);
        undelivered += is_shown(call, entry->project) && has_trouble(entry) &&
                       entry->time_ns > call->now_ns - 2 * OUTBOX_RETRY_FOR_NS;
    }
    if (routes_by_admin(call)) write_problems(a, w);
    alert_store_unlock(a->store);
    jw_count(jw_key(w, "total"), total);
    jw_count(jw_key(w, "undelivered"), undelivered);
    jw_object_end(w);
    return true;
}

/* ---- History ---- */

typedef struct {
    slice rule;
    bool only_undelivered;
    uint64_t limit;
    bool has_cursor;
    uint64_t cursor; /* The id of the last notice on the page before. */
} history_page;

static bool read_page(route_call *call, history_page *page, error *err) {
    slice limit, after, undelivered;
    *page = (history_page){.limit = LIMIT_DEFAULT};
    if (!route_param(call, "rule", &page->rule, err) || !route_param(call, "limit", &limit, err) ||
        !route_param(call, "cursor", &after, err) || !route_param(call, "undelivered", &undelivered, err))
        return false;
    if (limit.len && (!text_to_u64(limit, &page->limit) || page->limit < 1 || page->limit > PARAMS_LIMIT_MAX))
        return error_fail(err, ERR_INVALID, "limit: must be a number from 1 to %d", PARAMS_LIMIT_MAX);
    page->only_undelivered = slice_equal(undelivered, SLICE("true"));
    if (undelivered.len && !page->only_undelivered && !slice_equal(undelivered, SLICE("false")))
        return error_fail(err, ERR_INVALID, "undelivered: must be true or false");
    page->has_cursor = after.len > 0;
    if (!page->has_cursor) return true;
    if (text_to_id(after, &page->cursor)) return true;
    return error_fail(err, ERR_INVALID, "cursor: this is not a next_cursor of this route");
}

static void write_entry(const outbox_entry *entry, json_writer *w) {
    jw_object(w);
    outbox_write_entry(entry, w);
    jw_object_end(w);
}

static bool list_history(route_call *call, error *err) {
    history_page page;
    if (!read_page(call, &page, err)) return false;
    alerts *a = call->state;
    json_writer *w = &call->json;
    uint64_t listed = 0, last = 0;
    jw_object(w);
    jw_array(jw_key(w, "notices"));
    alert_store_lock(a->store);
    for (size_t i = outbox_count(alert_store_outbox(a->store)); i-- > 0;) {
        const outbox_entry *entry = outbox_at(alert_store_outbox(a->store), i);
        bool is_wanted = !page.has_cursor && is_shown(call, entry->project) &&
                         (page.rule.len == 0 || slice_equal(page.rule, slice_of(entry->rule))) &&
                         (!page.only_undelivered || has_trouble(entry));
        if (entry->id == page.cursor) page.has_cursor = false;
        if (!is_wanted) continue;
        listed++;
        if (listed > page.limit) break; /* This one only shows that there is a next page. */
        write_entry(entry, w);
        last = entry->id;
    }
    alert_store_unlock(a->store);
    jw_array_end(w);
    char id[TEXT_ID_SIZE];
    if (listed > page.limit) {
        jw_text(jw_key(w, "next_cursor"), text_from_id(id, last));
    } else {
        jw_null(jw_key(w, "next_cursor"));
    }
    jw_object_end(w);
    return true;
}

static bool retry_notice(route_call *call, error *err) {
    alerts *a = call->state;
    uint64_t id;
    alert_store_lock(a->store);
    outbox_entry *entry = text_to_id(call->args[0], &id) ? outbox_find(alert_store_outbox(a->store), id) : NULL;
    bool found = entry && is_shown(call, entry->project);
    for (size_t i = 0; found && i < entry->delivery_count; i++) {
        delivery *d = &entry->deliveries[i];
        if (d->state != DELIVERY_FAILED) continue;
        d->state = DELIVERY_PENDING;
        alert_store_save_delivery(a->store, entry, d);
    }
    if (found) {
        write_entry(entry, &call->json);
        outbox_make_all_due(alert_store_outbox(a->store));
        dispatcher_wake(a->dispatcher);
    }
    alert_store_unlock(a->store);
    if (!found) return error_fail(err, ERR_NOT_FOUND, "there is no such notice");
    return true;
}

/* Cancels the deliveries that have failed. Those that are still being tried are left alone. */
static bool dismiss_failures(route_call *call, error *err) {
    (void)err;
    alerts *a = call->state;
    bool changed = false;
    alert_store_lock(a->store);
    for (size_t i = 0; i < outbox_count(alert_store_outbox(a->store)); i++) {
        outbox_entry *entry = outbox_at(alert_store_outbox(a->store), i);
        for (delivery *d = entry->deliveries; d < entry->deliveries + entry->delivery_count; d++) {
            if (d->state != DELIVERY_FAILED || !is_shown(call, entry->project)) continue;
            d->state = DELIVERY_CANCELLED;
            changed = true;
        }
    }
    if (changed) alert_store_save_all(a->store);
    alert_store_unlock(a->store);
    call->status = 204;
    return true;
}

static const route routes[] = {
    {"GET", ALERTS_PREFIX, ACCESS_VIEWER, SCOPE_PROJECT, list_active},
    {"GET", ALERTS_PREFIX "/history", ACCESS_VIEWER, SCOPE_PROJECT, list_history},
    {"POST", ALERTS_PREFIX "/history/dismiss", ACCESS_EDITOR, SCOPE_PROJECT, dismiss_failures},
    {"POST", ALERTS_PREFIX "/history/{id}/retry", ACCESS_EDITOR, SCOPE_PROJECT, retry_notice},
};

const route_table alert_history_routes = {routes, COUNT(routes)};
