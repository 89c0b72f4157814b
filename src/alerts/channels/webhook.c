/* A POST of JSON, signed as the Standard Webhooks specification says, so that its libraries can verify it. */
#include <inttypes.h>
#include <openssl/hmac.h>

#include "alerts/channels/channel.h"
#include "base/logger.h"
#include "base/text.h"
#include "base/units.h"

#define SECRET_PREFIX "whsec_"
#define KEY_MIN_BYTES 16

/* A secret in the specification's form stands for the bytes that it encodes, and any other for itself. */
static bool put_key(slice secret, buffer *key) {
    if (!slice_starts_with(secret, SLICE(SECRET_PREFIX))) return buffer_append(key, secret);
    return text_from_base64(slice_tail(secret, strlen(SECRET_PREFIX)), key);
}

static bool refuse_secret(error *err) {
    return error_fail(err, ERR_INVALID,
                      "secret: must be at least %d bytes in base64, after " SECRET_PREFIX
                      ", as from: echo " SECRET_PREFIX "$(openssl rand -base64 32)",
                      KEY_MIN_BYTES);
}

static bool check(const alert_channel *c, error *err) {
    buffer key = {0};
    bool ok = put_key(c->secret, &key) && key.len >= KEY_MIN_BYTES;
    buffer_free(&key);
    if (!ok) return refuse_secret(err);
    return true;
}

/* The libraries read every secret as base64, and not all of them take it without padding, or in its URL-safe form. */
static bool is_standard(slice secret) {
    buffer key = {0}, canonical = {0};
    put_key(secret, &key);
    buffer_text(&canonical, SECRET_PREFIX);
    text_put_base64(&canonical, buffer_slice(&key));
    bool is_same = slice_equal(secret, buffer_slice(&canonical));
    buffer_free(&key);
    buffer_free(&canonical);
    return is_same;
}

bool webhook_check_secret(slice secret, error *err) {
    if (!is_standard(secret)) return refuse_secret(err);
    return true;
}

void webhook_warn_of_secret(const alert_channel *c) {
    if (is_standard(c->secret)) return;
    const char *remedy = slice_starts_with(c->secret, SLICE(SECRET_PREFIX))
                             ? "its base64 with + and / in place of - and _, and padded with ="
                             : "the output of: echo " SECRET_PREFIX "$(printf %s 'THE SECRET' | base64 -w0)";
    log_warn(
        "the Standard Webhooks libraries may misread the secret of the channel '%s'; the same key in their form is %s",
        c->name.ptr, remedy);
}

static void sign(slice secret, const char *id, int64_t time_s, outgoing_message *out) {
    buffer key = {0}, content = {0}, signature = {0};
    put_key(secret, &key);
    buffer_printf(&content, "%s.%" PRId64 ".%.*s", id, time_s, SLICE_ARGS(buffer_slice(&out->body)));
    unsigned char mac[EVP_MAX_MD_SIZE];
    unsigned mac_bytes = 0;
    if (!key.failed && !content.failed)
        HMAC(EVP_sha256(), key.data, (int)key.len, (unsigned char *)content.data, content.len, mac, &mac_bytes);
    text_put_base64(&signature, (slice){(char *)mac, mac_bytes});
    out->headers.failed |= mac_bytes == 0 || signature.failed;
    outgoing_add_header(out, "webhook-id: %s", id);
    outgoing_add_header(out, "webhook-timestamp: %" PRId64, time_s);
    outgoing_add_header(out, "webhook-signature: v1,%.*s", SLICE_ARGS(buffer_slice(&signature)));
    buffer_free(&key);
    buffer_free(&content);
    buffer_free(&signature);
}

static void format_message(const alert_channel *c, const notice *n, int64_t now_ns, outgoing_message *out) {
    char text[UNITS_TEXT_MAX];
    json_writer w = {.out = &out->body};
    jw_object(&w);
    snprintf(text, sizeof text, "alert.%s", notice_status_names[n->status]);
    jw_text(jw_key(&w, "type"), text);
    jw_text(jw_key(&w, "timestamp"), units_format_time(text, n->time_ns));
    jw_object(jw_key(&w, "data"));
    notice_write(n, &w);
    jw_object_end(&w);
    jw_object_end(&w);
    buffer_append(&out->url, c->url);
    sign(c->secret, text_from_id(text, n->id), now_ns / SECOND_NS, out);
}

const channel_ops webhook_channel = {.check = check, .format_message = format_message};
