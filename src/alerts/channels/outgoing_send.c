/* What parcel.h does through libcurl. */
#include <curl/curl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "alerts/channels/outgoing.h"

/* To give up on a receiver that has the message is to send it twice, so these are the most that the standards name.
 * Standard Webhooks: 15 to 30 seconds. RFC 5321, 4.5.3.2: 5 minutes for a command, 10 for the end of the message. */
#define REQUEST_TIMEOUT_S 30L
#define REQUEST_CONNECT_TIMEOUT_S 10L
#define MAIL_REPLY_TIMEOUT_S 600L
#define MAIL_TIMEOUT_S 3600L
/* The kernel gives up on a port that does not answer after these, in about 15 seconds. */
#define MAIL_SYN_RETRIES 3

#define RETRY_AFTER_MAX_S 3600
#define REPLY_MAX_BYTES (16 * KIB)

#define SMTP_OK 250
#define SMTP_LOGIN_NEEDED 530

typedef struct {
    CURL *curl;
    const outgoing_message *outgoing_message;
    const cancel *stop;
    slice unsent;
    buffer reply; /* Its start. */
    struct curl_slist *headers, *recipients;
} transfer;

static long last_status(const transfer *t) {
    long status = 0;
    curl_easy_getinfo(t->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static bool is_mail_accepted(const transfer *t) {
    return t->outgoing_message->mail_from && t->unsent.len == 0 && last_status(t) == SMTP_OK;
}

static size_t on_reply(char *bytes, size_t size, size_t count, void *context) {
    transfer *t = context;
    buffer_write(&t->reply, bytes, MIN(size * count, REPLY_MAX_BYTES - t->reply.len));
    return size * count;
}

static size_t on_room(char *bytes, size_t size, size_t count, void *context) {
    transfer *t = context;
    slice piece = slice_head(t->unsent, size * count);
    memcpy(bytes, piece.ptr, piece.len);
    t->unsent = slice_tail(t->unsent, piece.len);
    return piece.len;
}

/* libcurl calls it at least once a second. The answer to QUIT is not worth waiting for. */
static int on_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send, curl_off_t sent) {
    (void)to_get, (void)got, (void)to_send, (void)sent;
    const transfer *t = context;
    return !cancel_check(t->stop, &(error){0}) || is_mail_accepted(t);
}

/* libcurl's time for connecting includes the greeting and the login, so it is too long to notice a blocked port. */
static int on_mail_socket(void *context, curl_socket_t fd, curlsocktype purpose) {
    (void)context, (void)purpose;
    setsockopt(fd, IPPROTO_TCP, TCP_SYNCNT, &(int){MAIL_SYN_RETRIES}, sizeof(int));
    return CURL_SOCKOPT_OK;
}

static bool append_to(struct curl_slist **list, const char *line) {
    struct curl_slist *longer = curl_slist_append(*list, line);
    if (longer) *list = longer;
    return longer != NULL;
}

static bool prepare_mail(CURL *curl, const outgoing_message *p, transfer *t) {
    for (size_t i = 0; i < p->mail_to.count; i++) {
        if (!append_to(&t->recipients, p->mail_to.items[i].ptr)) return false;
    }
    curl_easy_setopt(curl, CURLOPT_MAIL_FROM, p->mail_from);
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT, t->recipients);
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT_ALLLOWFAILS, (long)!p->mail_needs_all);
    curl_easy_setopt(curl, CURLOPT_USE_SSL, (long)(p->mail_needs_tls ? CURLUSESSL_ALL : CURLUSESSL_NONE));
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, on_room);
    curl_easy_setopt(curl, CURLOPT_READDATA, t);
    curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, on_mail_socket);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, MAIL_REPLY_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_SERVER_RESPONSE_TIMEOUT, MAIL_REPLY_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, MAIL_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L); /* QUIT is then said while on_progress can end the wait. */
    return true;
}

static bool prepare_request(CURL *curl, const outgoing_message *p, transfer *t) {
    for (size_t at = 0; at < p->headers.len; at += strlen(p->headers.data + at) + 1) {
        if (!append_to(&t->headers, p->headers.data + at)) return false;
    }
    if (p->body.len) {
        if (!append_to(&t->headers, "Content-Type: application/json") || !append_to(&t->headers, "Expect:"))
            return false;
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)p->body.len);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, p->body.data);
    }
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, t->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "Pintail/" PINTAIL_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, REQUEST_CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, REQUEST_TIMEOUT_S);
    return true;
}

/* Redirects are not followed: they would take the message, and its credentials, to where no admin sent it. */
static bool prepare(CURL *curl, const outgoing_message *p, transfer *t) {
    const char *authorities = getenv("SSL_CERT_FILE");
    if (authorities && *authorities) curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    curl_easy_setopt(curl, CURLOPT_URL, p->url.data);
    curl_easy_setopt(curl, CURLOPT_USERNAME, p->username);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, p->password);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, t);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, t);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    return p->mail_from ? prepare_mail(curl, p, t) : prepare_request(curl, p, t);
}

static bool judge_request(const transfer *t, retry_advice *advice, error *err) {
    curl_off_t wait_s = 0;
    curl_easy_getinfo(t->curl, CURLINFO_RETRY_AFTER, &wait_s);
    advice->retry_after_ns = CLAMP(wait_s, 0, RETRY_AFTER_MAX_S) * SECOND_NS;
    return buffer_ok(&t->reply, err) &&
           outgoing_check_reply(t->outgoing_message, last_status(t), buffer_slice(&t->reply), advice, err);
}

/* A 5xx is final if it is about the sender, the recipients or the message (RFC 5321, 4.2.1). A login can be mended. */
static bool fail_mail(const transfer *t, CURLcode code, retry_advice *advice, error *err) {
    long status = last_status(t);
    bool was_read = t->unsent.len == 0;
    bool is_about_mail = was_read || (code == CURLE_SEND_ERROR && status != SMTP_LOGIN_NEEDED);
    advice->refused = is_about_mail && status >= 500;
    return error_fail(err, ERR_IO, "the mail server answered %ld%s", status,
                      was_read ? " to the message" : "; check the login, the sender and the recipients");
}

static bool judge(const transfer *t, CURLcode code, retry_advice *advice, error *err) {
    bool is_mail = t->outgoing_message->mail_from != NULL;
    if (is_mail_accepted(t)) return true;
    switch (code) {
    case CURLE_OK: return is_mail || judge_request(t, advice, err);
    case CURLE_ABORTED_BY_CALLBACK:
    case CURLE_OPERATION_TIMEDOUT:
        if (!cancel_check(t->stop, err) && err->kind == ERR_CANCELLED) return false;
        return error_fail(err, ERR_TIMEOUT, "the receiver did not answer in time");
    case CURLE_USE_SSL_FAILED:
        return error_fail(err, ERR_IO, "the mail server offers no STARTTLS; set tls to false to send in the clear");
    case CURLE_LOGIN_DENIED: return error_fail(err, ERR_IO, "the mail server refused the username or the password");
    default: break;
    }
    if (is_mail && last_status(t) >= 400) return fail_mail(t, code, advice, err);
    return error_fail(err, ERR_IO, "%s", curl_easy_strerror(code));
}

/* At the first use, so that a server without channels never pays for it. */
static void start_library(void) { curl_global_init(CURL_GLOBAL_DEFAULT); }

bool outgoing_can_send(error *err) {
    (void)err;
    return true;
}

bool outgoing_send(outgoing_message *p, const cancel *stop, retry_advice *advice, error *err) {
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_library);
    *advice = (retry_advice){0};
    CURL *curl = buffer_c_string(&p->url) && !p->body.failed && !p->headers.failed ? curl_easy_init() : NULL;
    transfer t = {.curl = curl, .outgoing_message = p, .stop = stop, .unsent = buffer_slice(&p->body)};
    bool ok = curl && prepare(curl, p, &t) ? judge(&t, curl_easy_perform(curl), advice, err) : error_no_memory(err);
    curl_easy_cleanup(curl);
    buffer_free(&t.reply);
    curl_slist_free_all(t.headers);
    curl_slist_free_all(t.recipients);
    return ok;
}

static bool has_scheme(slice url, const char *scheme) {
    return slice_equal_nocase(slice_head(url, strlen(scheme)), slice_of(scheme));
}

bool outgoing_check_url(const char *url, bool for_mail, buffer *host, error *err) {
    slice text = slice_of(url);
    CURLU *parsed = curl_url();
    char *name = NULL;
    bool ok = (for_mail ? has_scheme(text, "smtp://") || has_scheme(text, "smtps://")
                        : has_scheme(text, "http://") || has_scheme(text, "https://")) &&
              parsed && curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK &&
              curl_url_get(parsed, CURLUPART_HOST, &name, 0) == CURLUE_OK;
    if (ok && host) buffer_text(host, name);
    curl_free(name);
    curl_url_cleanup(parsed);
    return ok || error_fail(err, ERR_INVALID, "must be an address that starts with %s, without spaces",
                            for_mail ? "smtp:// or smtps://" : "https:// or http://");
}
