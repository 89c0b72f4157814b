/* The routes for channels. Everyone sees their names, to choose among them; all else is for admins, and the secrets
 * are for nobody. */
#include "alerts/routes/common.h"
#include "alerts/routes/preview.h"
#include "api/revision.h"

static void write_status(alerts *a, const alert_channel *c, json_writer *w) {
    uint64_t pending = 0;
    const delivery *last = NULL;
    jw_object(w);
    alert_store_lock(a->store);
    for (size_t i = 0; i < outbox_count(alert_store_outbox(a->store)); i++) {
        const delivery *d = outbox_delivery_to(outbox_at(alert_store_outbox(a->store), i), c->id);
        if (!d) continue;
        pending += d->state == DELIVERY_PENDING;
        if (d->tried_ns && (!last || d->tried_ns >= last->tried_ns)) last = d;
    }
    if (last) outbox_write_delivery(last, jw_key(w, "last"));
    alert_store_unlock(a->store);
    jw_count(jw_key(w, "pending"), pending);
    jw_object_end(w);
}

static void write_definition(const void *c, json_writer *w) { channel_write(c, CHANNEL_FOR_CATALOG, w); }

/* A channel's revision covers the secrets, so it is shown only to admins, whose backups hold those anyway. */
static const revision_kind channel_revision = {.noun = "channel", .write = write_definition};

static void write_channel(route_call *call, const alert_channel *c) {
    json_writer *w = &call->json;
    jw_object(w);
    channel_write(c, routes_by_admin(call) ? CHANNEL_FOR_ADMIN : CHANNEL_FOR_ANYONE, w);
    jw_text(jw_key(w, "source"), c->from_config ? "config" : "api");
    if (routes_by_admin(call)) {
        revision_put(call, &channel_revision, c);
        write_status(call->state, c, jw_key(w, "status"));
    }
    jw_object_end(w);
}

static bool list_channels(route_call *call, const alert_settings *s, error *err) {
    (void)err;
    jw_object(&call->json);
    jw_array(jw_key(&call->json, "channels"));
    for (size_t i = 0; i < s->channel_count; i++) write_channel(call, &s->channels[i]);
    jw_array_end(&call->json);
    jw_object_end(&call->json);
    return true;
}

static bool find_channel(const alert_settings *s, slice id, const alert_channel **c, error *err) {
    *c = settings_channel_by_id(s, id);
    if (*c) return true;
    return error_fail(err, ERR_NOT_FOUND, "there is no such channel");
}

static bool read_channel(route_call *call, const json_t *body, const alert_channel *before, alert_channel *c,
                         error *err) {
    mapping_reader reader = routes_body_reader(call);
    if (!outgoing_can_send(err) || !channel_read(body, &reader, before, c, err)) return false;
    c->id = before ? before->id : SLICE("");
    bool enters_secret = c->type == CHANNEL_WEBHOOK && json_is_string(json_object_get(body, "secret"));
    if (!enters_secret) return true;
    return webhook_check_secret(c->secret, err);
}

/* Fails if a rule refers to the channel by this id or name. */
static bool check_unused(route_call *call, const alert_settings *s, slice reference, error *err) {
    for (const alert_rule *rule = s->rules; rule < s->rules + s->rule_count; rule++) {
        for (size_t i = 0; i < rule->channels.count; i++) {
            if (slice_equal(rule->channels.items[i], reference))
                return route_fail(call, err, 409, "the rule '%s' names this channel; change that first",
                                  rule->name.ptr);
        }
    }
    return true;
}

static bool store_channel(route_call *call, const alert_settings *s, const alert_channel *before, error *err) {
    json_t *body;
    alert_channel c;
    if (!route_body_json(call, &body, err) || !read_channel(call, body, before, &c, err)) return false;
    const alert_channel *namesake = settings_channel(s, c.name);
    if (namesake && namesake != before) return route_fail(call, err, 409, "name: another channel has it");
    if (before && !slice_equal(before->name, c.name)) {
        if (!check_unused(call, s, before->name, err)) return false;
    }
    buffer object = {0};
    json_writer w = {.out = &object};
    jw_object(&w);
    channel_write(&c, CHANNEL_FOR_CATALOG, &w);
    jw_object_end(&w);
    bool ok = settings_store(call->catalog, CHANNELS_COLLECTION, &object, &call->scratch, &c.id, err);
    buffer_free(&object);
    if (ok) write_channel(call, &c);
    return ok;
}

static bool post_channel(route_call *call, const alert_settings *s, error *err) {
    if (s->channel_count == SETTINGS_CHANNELS_MAX)
        return error_fail(err, ERR_LIMIT, "there may be at most %d channels", SETTINGS_CHANNELS_MAX);
    if (!store_channel(call, s, NULL, err)) return false;
    call->status = 201;
    return true;
}

static bool put_channel(route_call *call, const alert_settings *s, error *err) {
    const alert_channel *before;
    return find_channel(s, call->args[0], &before, err) && routes_refuse_configured(call, before->from_config, err) &&
           revision_check(call, &channel_revision, before, err) && store_channel(call, s, before, err);
}

static bool delete_channel(route_call *call, const alert_settings *s, error *err) {
    const alert_channel *c;
    return find_channel(s, call->args[0], &c, err) && routes_refuse_configured(call, c->from_config, err) &&
           revision_check(call, &channel_revision, c, err) && check_unused(call, s, c->id, err) &&
           check_unused(call, s, c->name, err) && routes_remove(call, CHANNELS_COLLECTION, err);
}

/* Previews or tests a channel that need not be stored. If the body has the id of one that is, it may leave out that
 * one's secrets. */
static bool try_channel(route_call *call, const alert_settings *s, bool sends, error *err) {
    json_t *body;
    const alert_channel *before = NULL;
    alert_channel c;
    notice n;
    if (!route_body_json(call, &body, err)) return false;
    slice id = member_text(body, "id");
    if (id.len) {
        if (!find_channel(s, id, &before, err)) return false;
    }
    if (!read_channel(call, body, before, &c, err) || !preview_test_notice(call->state, call, NULL, &n, err))
        return false;
    routes_send_test(call, &n, (const alert_channel *[]){&c}, sends ? 1 : 0);
    return true;
}

static bool preview_channel(route_call *call, const alert_settings *s, error *err) {
    return try_channel(call, s, false, err);
}
static bool test_channel(route_call *call, const alert_settings *s, error *err) {
    return try_channel(call, s, true, err);
}

static const route routes[] = {
    {"GET", ALERTS_PREFIX "/channels", ACCESS_VIEWER, SCOPE_CALLER, READS(list_channels)},
    {"POST", ALERTS_PREFIX "/channels", ACCESS_ADMIN, SCOPE_SERVER, CHANGES(post_channel),
     .max_body_bytes = BODY_MAX_BYTES},
    {"POST", ALERTS_PREFIX "/channels/preview", ACCESS_ADMIN, SCOPE_SERVER, READS(preview_channel),
     .max_body_bytes = BODY_MAX_BYTES},
    {"POST", ALERTS_PREFIX "/channels/test", ACCESS_ADMIN, SCOPE_SERVER, READS(test_channel),
     .max_body_bytes = BODY_MAX_BYTES},
    {"PUT", ALERTS_PREFIX "/channels/{id}", ACCESS_ADMIN, SCOPE_SERVER, CHANGES(put_channel),
     .max_body_bytes = BODY_MAX_BYTES},
    {"DELETE", ALERTS_PREFIX "/channels/{id}", ACCESS_ADMIN, SCOPE_SERVER, CHANGES(delete_channel)},
};

const route_table alert_channel_routes = {routes, COUNT(routes)};
