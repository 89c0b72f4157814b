#include "alerts/channels/channel.h"

#define URL_MAX_BYTES 4096
#define CREDENTIAL_MAX_BYTES 1024
#define ADDRESS_MAX_BYTES 254

static const char *const type_names[] = {
    [CHANNEL_WEBHOOK] = "webhook", [CHANNEL_SLACK] = "slack", [CHANNEL_DISCORD] = "discord",
    [CHANNEL_NTFY] = "ntfy",       [CHANNEL_EMAIL] = "email",
};
static const channel_ops *const types[] = {
    [CHANNEL_WEBHOOK] = &webhook_channel, [CHANNEL_SLACK] = &slack_channel, [CHANNEL_DISCORD] = &discord_channel,
    [CHANNEL_NTFY] = &ntfy_channel,       [CHANNEL_EMAIL] = &email_channel,
};

#define TYPE(name) (1u << CHANNEL_##name)
#define AT(member) offsetof(alert_channel, member)

static const mapping_field fields[] = {
    {"type", MAPPING_CHOICE, AT(type), MAPPING_CHOICES(type_names)},
    {"name", MAPPING_LINE, AT(name), .max_bytes = ALERT_NAME_MAX_BYTES},
    {"url", MAPPING_LINE, AT(url), .max_bytes = URL_MAX_BYTES, .secret = true},
    {"secret", MAPPING_LINE, AT(secret), .max_bytes = CREDENTIAL_MAX_BYTES, .only = TYPE(WEBHOOK), .secret = true},
    {"token", MAPPING_LINE, AT(token), .max_bytes = CREDENTIAL_MAX_BYTES, .only = TYPE(NTFY), .secret = true},
    {"username", MAPPING_LINE, AT(username), .max_bytes = CREDENTIAL_MAX_BYTES, .only = TYPE(NTFY) | TYPE(EMAIL)},
    {"password", MAPPING_LINE, AT(password), .max_bytes = CREDENTIAL_MAX_BYTES, .only = TYPE(NTFY) | TYPE(EMAIL),
     .secret = true},
    {"from", MAPPING_LINE, AT(from), .max_bytes = ADDRESS_MAX_BYTES, .only = TYPE(EMAIL)},
    {"to", MAPPING_WORDS, AT(to), .max_bytes = ADDRESS_MAX_BYTES, .only = TYPE(EMAIL)},
    {"tls", MAPPING_FLAG, AT(tls), .only = TYPE(EMAIL)},
};
static const char *const reply_only[] = {"id", "revision", "source", "status", "host", "secrets", NULL};
static const json_mapping channel_mapping = {.fields = fields, .count = COUNT(fields), .reply_only = reply_only};
static const json_mapping public_mapping = {.fields = fields, .count = 2}; /* Only the type and the name. */

bool channel_read(const json_t *object, const mapping_reader *r, const alert_channel *before, alert_channel *out,
                  error *err) {
    unsigned type;
    if (!mapping_read_choice(fields[0].choices, json_object_get(object, "type"), &type, err))
        return error_wrap(err, "type");
    *out = (alert_channel){.type = type, .url = SLICE(""), .tls = true};
    if (before && before->type == type && !json_is_string(json_object_get(object, "url"))) {
        out->url = before->url;
        out->secret = before->secret;
        out->token = before->token;
        out->password = before->password;
    }
    if (!mapping_read(&channel_mapping, 1u << type, object, r, out, err)) return false;
    if (out->name.len == 0) return error_fail(err, ERR_INVALID, "name: is needed");
    if (!outgoing_check_url(out->url.ptr, type == CHANNEL_EMAIL, NULL, err)) return error_wrap(err, "url");
    if ((out->username.len == 0) != (out->password.len == 0))
        return error_fail(err, ERR_INVALID, "password: and username are given together, or not at all");
    if (!types[type]->check) return true;
    return types[type]->check(out, err);
}

/* Writes which secrets are set, and enough of the address to tell it from others. */
static void write_hints(const alert_channel *c, json_writer *w) {
    jw_array(jw_key(w, "secrets"));
    for (const mapping_field *f = fields; f < fields + COUNT(fields); f++) {
        if (f->secret && ((const slice *)((const char *)c + f->offset))->len) jw_text(w, f->name);
    }
    jw_array_end(w);
    buffer host = {0};
    outgoing_check_url(c->url.ptr, c->type == CHANNEL_EMAIL, &host, &(error){0});
    jw_string(jw_key(w, "host"), buffer_slice(&host));
    buffer_free(&host);
}

void channel_write(const alert_channel *c, channel_audience audience, json_writer *w) {
    jw_string(jw_key(w, "id"), c->id);
    mapping_write(audience == CHANNEL_FOR_ANYONE ? &public_mapping : &channel_mapping, 1u << c->type, c,
                  audience == CHANNEL_FOR_CATALOG, w);
    if (audience == CHANNEL_FOR_ADMIN) write_hints(c, w);
}

bool channel_deliver(const alert_channel *c, const notice *n, int64_t now_ns, const cancel *stop, retry_advice *advice,
                     error *err) {
    outgoing_message message = {.username = c->username.len ? c->username.ptr : NULL,
                                .password = c->password.len ? c->password.ptr : NULL,
                                .replies = types[c->type]->replies};
    types[c->type]->format_message(c, n, now_ns, &message);
    bool sent = outgoing_send(&message, stop, advice, err);
    outgoing_free(&message);
    return sent;
}
