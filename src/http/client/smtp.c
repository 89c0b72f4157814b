#include "http/client/smtp.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "http/client/libcurl.h"

/* To give up on a server that has the message is to send it twice, so we wait as long as RFC 5321, 4.5.3.2 asks: 5
 * minutes for a command, and 10 for the end of the message. */
#define REPLY_TIMEOUT_S 600L
#define MAIL_TIMEOUT_S 3600L
/* The kernel gives up on a port that does not answer after this many tries, in about 15 seconds. */
#define SYN_RETRIES 3

#define REPLY_OK 250

typedef struct {
    CURL *easy;
    const cancel *stop;
    slice unsent;
    struct curl_slist *recipients;
} transfer;

static bool is_accepted(const transfer *t) { return t->unsent.len == 0 && libcurl_status(t->easy) == REPLY_OK; }

static size_t on_read(char *bytes, size_t size, size_t count, void *context) {
    transfer *t = context;
    slice piece = slice_head(t->unsent, size * count);
    memcpy(bytes, piece.ptr, piece.len);
    t->unsent = slice_tail(t->unsent, piece.len);
    return piece.len;
}

/* Drops what libcurl would otherwise write to the standard output. */
/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl gives the type. */
static size_t on_write(char *bytes, size_t size, size_t count, void *context) {
    (void)bytes;
    (void)context;
    return size * count;
}

/* libcurl calls this at least once a second, and stops if it returns non-zero. The answer to QUIT is not worth waiting
 * for. */
static int on_progress(void *context, curl_off_t to_receive, curl_off_t received, curl_off_t to_send, curl_off_t sent) {
    (void)to_receive;
    (void)received;
    (void)to_send;
    (void)sent;
    const transfer *t = context;
    error ignored;
    return !cancel_check(t->stop, &ignored) || is_accepted(t);
}

/* libcurl's time for connecting includes the greeting and the login, so it is too long to notice a blocked port. */
static int on_socket(void *context, curl_socket_t fd, curlsocktype purpose) {
    (void)context;
    (void)purpose;
    int retries = SYN_RETRIES;
    setsockopt(fd, IPPROTO_TCP, TCP_SYNCNT, &retries, sizeof retries);
    return CURL_SOCKOPT_OK;
}

/* Returns false if there is no memory. */
static bool set_options(transfer *t, const smtp_mail *mail) {
    CURL *easy = t->easy;
    for (size_t i = 0; i < mail->recipient_count; i++) {
        if (!libcurl_append(&t->recipients, mail->recipients[i].ptr)) return false;
    }
    curl_easy_setopt(easy, CURLOPT_URL, mail->url);
    curl_easy_setopt(easy, CURLOPT_USERNAME, mail->username);
    curl_easy_setopt(easy, CURLOPT_PASSWORD, mail->password);
    curl_easy_setopt(easy, CURLOPT_USE_SSL, (long)(mail->needs_tls ? CURLUSESSL_ALL : CURLUSESSL_NONE));
    curl_easy_setopt(easy, CURLOPT_MAIL_FROM, mail->sender);
    curl_easy_setopt(easy, CURLOPT_MAIL_RCPT, t->recipients);
    curl_easy_setopt(easy, CURLOPT_MAIL_RCPT_ALLLOWFAILS, (long)!mail->needs_all_recipients);

    curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(easy, CURLOPT_READFUNCTION, on_read);
    curl_easy_setopt(easy, CURLOPT_READDATA, t);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_write);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, t);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, on_socket);

    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, REPLY_TIMEOUT_S);
    curl_easy_setopt(easy, CURLOPT_SERVER_RESPONSE_TIMEOUT, REPLY_TIMEOUT_S);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT, MAIL_TIMEOUT_S);
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L); /* QUIT is then said while on_progress can end the wait. */
    return libcurl_choose_ca(easy, NULL, false);
}

static smtp_failure classify(CURLcode code) {
    switch (code) {
    case CURLE_OK: return SMTP_FAILURE_NONE;
    case CURLE_ABORTED_BY_CALLBACK:
    case CURLE_OPERATION_TIMEDOUT: return SMTP_FAILURE_STOPPED;
    case CURLE_USE_SSL_FAILED: return SMTP_FAILURE_NO_STARTTLS;
    case CURLE_LOGIN_DENIED: return SMTP_FAILURE_LOGIN;
    case CURLE_SEND_ERROR: return SMTP_FAILURE_ENVELOPE;
    default: return SMTP_FAILURE_OTHER;
    }
}

static bool perform(transfer *t, const smtp_mail *mail, smtp_result *result, error *err) {
    if (!t->easy || !set_options(t, mail)) return error_no_memory(err);
    CURLcode code = curl_easy_perform(t->easy);
    if (is_accepted(t)) code = CURLE_OK; /* Whatever became of QUIT. */
    *result =
        (smtp_result){.failure = classify(code), .status = libcurl_status(t->easy), .was_sent = t->unsent.len == 0};
    if (code != CURLE_OK) return error_fail(err, ERR_IO, "%s", curl_easy_strerror(code));
    return true;
}

bool smtp_send(const smtp_mail *mail, const cancel *stop, smtp_result *result, error *err) {
    *result = (smtp_result){.failure = SMTP_FAILURE_OTHER};
    transfer t = {.easy = libcurl_create_handle(), .stop = stop, .unsent = mail->message};
    bool ok = perform(&t, mail, result, err);
    curl_easy_cleanup(t.easy);
    curl_slist_free_all(t.recipients);
    return ok;
}
