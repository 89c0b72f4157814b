/* smtp.h: hands one mail to a mail server. It lies beside the HTTP client because libcurl speaks both protocols.
 *
 * Certificates are verified, against SSL_CERT_FILE if that is set. */
#pragma once

#include "base/cancel.h"
#include "base/slice.h"

typedef struct {
    const char *url;                 /* smtp:// or smtps://. Its path is the name to give in EHLO. */
    const char *username, *password; /* Each may be NULL. */
    bool needs_tls;                  /* With smtp://, the server must offer STARTTLS. Otherwise that is not used. */

    const char *sender;
    const slice *recipients; /* A NUL follows each. */
    size_t recipient_count;
    bool needs_all_recipients; /* The mail fails if any recipient is refused, and not only if all are. */
    slice message;             /* The headers and the body. */
} smtp_mail;

typedef enum {
    SMTP_FAILURE_NONE,
    SMTP_FAILURE_STOPPED, /* A time limit has passed, or the caller has cancelled. */
    SMTP_FAILURE_NO_STARTTLS,
    SMTP_FAILURE_LOGIN,
    SMTP_FAILURE_ENVELOPE, /* The server refused the sender, the recipients or DATA, or could not be written to. */
    SMTP_FAILURE_OTHER,
} smtp_failure;

typedef struct {
    smtp_failure failure;
    int status;    /* The server's last reply code, or 0. */
    bool was_sent; /* The whole message has gone out, so a refusal is about the message. */
} smtp_result;

/* Blocks until the server has accepted the mail, which may take minutes, or until a second after `stop` says so. Fills
 * `*result` even if it fails. An error holds no part of the URL and nothing that the server said. */
bool smtp_send(const smtp_mail *mail, const cancel *stop, smtp_result *result, error *err);
