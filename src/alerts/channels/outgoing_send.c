/* Sends an outgoing message over HTTP or SMTP, and decides what a failure means for trying again. */
#include "alerts/channels/outgoing.h"
#include "base/build.h"
#include "http/client/client.h"
#include "http/client/smtp.h"
#include "http/client/url.h"

/* To give up on a receiver that has the message is to send it twice, so this is the most that Standard Webhooks names:
 * 15 to 30 seconds. */
#define REQUEST_TIMEOUT_NS (30 * SECOND_NS)
#define CONNECT_TIMEOUT_NS (10 * SECOND_NS)
#define REPLY_MAX_BYTES (16 * KIB)

#define SMTP_LOGIN_NEEDED 530

/* Explains a send that ended early: either it was cancelled, or some time limit has passed. */
static bool fail_stopped(const cancel *stop, error *err) {
    if (!cancel_check(stop, err) && err->kind == ERR_CANCELLED) return false;
    return error_fail(err, ERR_TIMEOUT, "the receiver did not answer in time");
}

/* HTTP */

static bool may_go_on(void *stop, error *err) { return cancel_check(stop, err); }

static bool send_request(const outgoing_message *message, const cancel *stop, retry_advice *advice, error *err) {
    http_client *client = http_client_create(&(http_client_config){
        .user_agent = "Pintail/" PINTAIL_VERSION,
        .proxy = HTTP_PROXY_FROM_ENVIRONMENT,
        .connect_timeout_ns = CONNECT_TIMEOUT_NS,
        .hides_url = true,
    });
    if (!client) return error_no_memory(err);

    slice body = buffer_slice(&message->body);
    buffer reply = {0};
    http_client_request request = {
        .url = message->url.data,
        .username = message->username,
        .password = message->password,
        .headers = buffer_slice(&message->headers),
        .content_type = body.len ? "application/json" : NULL,
        .body = body.len ? &body : NULL,
        .into = &reply,
        .max_bytes = REPLY_MAX_BYTES,
        .truncates = true,
        .may_go_on = may_go_on,
        .poll_ns = SECOND_NS,
        .context = (void *)stop,
        .timeout_ns = REQUEST_TIMEOUT_NS,
    };
    http_client_result result;
    bool ok = http_client_send(client, &request, &result, err);
    http_client_destroy(client);
    if (ok) {
        advice->retry_after_ns = result.retry_after_ns;
        ok = outgoing_check_reply(message, result.status, buffer_slice(&reply), advice, err);
    } else if (err->kind == ERR_TIMEOUT) {
        ok = fail_stopped(stop, err);
    }
    buffer_free(&reply);
    return ok;
}

/* Mail */

/* A 5xx is final if it is about the sender, the recipients or the message (RFC 5321, 4.2.1). A login can be mended. */
static bool fail_refused_mail(const smtp_result *result, retry_advice *advice, error *err) {
    bool is_about_envelope = result->failure == SMTP_FAILURE_ENVELOPE && result->status != SMTP_LOGIN_NEEDED;
    advice->refused = (result->was_sent || is_about_envelope) && result->status >= 500;
    return error_fail(err, ERR_IO, "the mail server answered %d%s", result->status,
                      result->was_sent ? " to the message" : "; check the login, the sender and the recipients");
}

static bool send_mail(const outgoing_message *message, const cancel *stop, retry_advice *advice, error *err) {
    smtp_mail mail = {
        .url = message->url.data,
        .username = message->username,
        .password = message->password,
        .needs_tls = message->mail_needs_tls,
        .sender = message->mail_from,
        .recipients = message->mail_to.items,
        .recipient_count = message->mail_to.count,
        .needs_all_recipients = message->mail_needs_all,
        .message = buffer_slice(&message->body),
    };
    smtp_result result;
    smtp_send(&mail, stop, &result, err);
    switch (result.failure) {
    case SMTP_FAILURE_NONE: return true;
    case SMTP_FAILURE_STOPPED: return fail_stopped(stop, err);
    case SMTP_FAILURE_NO_STARTTLS:
        return error_fail(err, ERR_IO, "the mail server offers no STARTTLS; set tls to false to send in the clear");
    case SMTP_FAILURE_LOGIN: return error_fail(err, ERR_IO, "the mail server refused the username or the password");
    case SMTP_FAILURE_ENVELOPE:
    case SMTP_FAILURE_OTHER:
        if (result.status >= 400) return fail_refused_mail(&result, advice, err);
        return false;
    }
    UNREACHABLE();
}

/* Either */

bool outgoing_can_send(error *err) {
    if (PINTAIL_SMALL) return build_lacks_curl(err, "send messages");
    return true;
}

bool outgoing_send(outgoing_message *message, const cancel *stop, retry_advice *advice, error *err) {
    *advice = (retry_advice){0};
    if (!outgoing_can_send(err)) {
        advice->refused = true;
        return false;
    }
    if (!buffer_c_string(&message->url) || message->body.failed || message->headers.failed) return error_no_memory(err);
    if (message->mail_from) return send_mail(message, stop, advice, err);
    return send_request(message, stop, advice, err);
}

static bool has_scheme(const char *url, const char *scheme) {
    return slice_equal_nocase(slice_head(slice_of(url), strlen(scheme)), slice_of(scheme));
}

bool outgoing_check_url(const char *url, bool for_mail, buffer *host, error *err) {
    /* The small build cannot parse a URL, but must still load the channels that another build has stored. */
    if (PINTAIL_SMALL) return true;

    bool scheme_fits = for_mail ? has_scheme(url, "smtp://") || has_scheme(url, "smtps://")
                                : has_scheme(url, "http://") || has_scheme(url, "https://");
    http_url parsed;
    if (!scheme_fits || !http_url_parse(url, false, &parsed)) {
        return error_fail(err, ERR_INVALID, "must be an address that starts with %s, without spaces",
                          for_mail ? "smtp:// or smtps://" : "https:// or http://");
    }
    if (host) buffer_text(host, parsed.host);
    http_url_free(&parsed);
    return true;
}
