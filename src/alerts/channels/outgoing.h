/* outgoing.h: one HTTP request or one mail, and how to send it.
 *
 * An address is a secret, and a receiver's reply may repeat it, so an error holds neither. */
#pragma once

#include "alerts/rules/mapping.h"
#include "base/cancel.h"

/* What a failure says about trying again. */
typedef struct {
    bool refused;           /* The receiver works, but will never take this message. */
    int64_t retry_after_ns; /* It is 0 if the receiver named no time. */
} retry_advice;

typedef struct outgoing_message outgoing_message;

/* What a service's HTTP replies mean, beyond what they mean everywhere. Zero adds nothing. */
typedef struct {
    long refusals[2]; /* The statuses after which it is no use to try again. */
    /* Fails if the body of a 2xx says that the request was not taken. */
    bool (*check_body)(const outgoing_message *message, slice body, retry_advice *advice, error *err);
} reply_rules;

/* Zero is an empty message. A request without a body is a GET. */
struct outgoing_message {
    buffer url, body;
    buffer headers;                  /* Each header line is ended by a NUL. */
    const char *username, *password; /* These may be NULL. They are borrowed, as is all below. */
    reply_rules replies;

    const char *mail_from; /* The message is a mail if this is set. */
    word_list mail_to;
    bool mail_needs_tls;
    bool mail_needs_all; /* Fails if any recipient is refused, rather than if all are. */
};

void outgoing_free(outgoing_message *message);
void outgoing_add_header(outgoing_message *message, const char *format, ...) PRINTF_LIKE(2);

/* Fails in the small build, which cannot send. */
bool outgoing_can_send(error *err);
/* Sends the message, and fills `advice`. It blocks for as long as the receiver may take, which for a mail is minutes,
 * or until a second after `stop` says so. */
bool outgoing_send(outgoing_message *message, const cancel *stop, retry_advice *advice, error *err);

/* Fails unless an HTTP reply says that the request was taken. */
bool outgoing_check_reply(const outgoing_message *message, long status, slice body, retry_advice *advice, error *err);
/* A `check_body` for services that follow Slack's API, which fails with 200 and {"ok": false, "error": WORD}. */
bool outgoing_check_ok_member(const outgoing_message *message, slice body, retry_advice *advice, error *err);

/* Checks that a URL is absolute, and is HTTP(S) or, for mail, SMTP(S). Appends its host to `host`, which may be NULL.
 */
bool outgoing_check_url(const char *url, bool for_mail, buffer *host, error *err);

/* The parts of a URL, without its fragment. They point into the URL. */
typedef struct {
    slice origin, path, query;
} url_parts;

url_parts outgoing_split_url(slice url);
