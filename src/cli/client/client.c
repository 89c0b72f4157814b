#include "cli/client/client.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <time.h>

#include "cli/client/refusal.h"

#define CONNECT_TIMEOUT_S 10L
#define RETRY_AFTER_MAX_S 30
#define REFUSAL_MAX_BYTES (64 * KIB)
#define LINGER_NS (5 * SECOND_NS)
#define PAUSE_SLICE_NS (200 * MILLISECOND_NS)

struct client {
    client_config config;
    CURL *curl;
    char *base;  /* The URL, without a slash at its end. */
    char *shown; /* The same without a password, for messages. */
    buffer url, reply;
    char curl_message[CURL_ERROR_SIZE];

    const client_request *request; /* The one in flight, */
    error *take_error;             /* and where its `take` reports. */
    bool take_failed;
    int64_t linger_until_ns; /* 0 until it has been told to stop. */
};

static bool is_stopped(const client *c) { return c->config.stop && *c->config.stop; }
static const char *prefix_of(const client *c) { return c->config.flag_prefix ? c->config.flag_prefix : ""; }
static bool is_success(int status) { return status / 100 == 2; }

int client_status(const client *c) {
    long status = 0;
    curl_easy_getinfo(c->curl, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

const char *client_header(const client *c, const char *name) {
    struct curl_header *header;
    return curl_easy_header(c->curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value : NULL;
}

static bool keep_piece(client *c, slice piece, error *err) {
    if (c->reply.len + piece.len > CLIENT_REPLY_MAX_BYTES)
        return error_fail(err, ERR_LIMIT, "the reply is larger than %zuGB", CLIENT_REPLY_MAX_BYTES / GIB);
    return buffer_append(&c->reply, piece) || error_no_memory(err);
}

static size_t on_data(char *data, size_t size, size_t count, void *context) { // NOLINT(readability-non-const-parameter)
    client *c = context;
    slice piece = {data, size * count};
    if (!is_success(client_status(c))) {
        buffer_append(&c->reply, slice_head(piece, REFUSAL_MAX_BYTES - c->reply.len));
    } else if (c->request->take) {
        c->take_failed = !c->request->take(c->request->context, piece, c->take_error);
    } else {
        c->take_failed = !keep_piece(c, piece, c->take_error);
    }
    return c->take_failed ? 0 : piece.len;
}

static int on_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send, curl_off_t sent) {
    (void)to_get, (void)got, (void)to_send, (void)sent;
    client *c = context;
    if (!is_stopped(c)) return false;
    if (!c->linger_until_ns) c->linger_until_ns = clock_steady_ns() + LINGER_NS;
    return !c->request || !c->request->lingers || clock_steady_ns() >= c->linger_until_ns;
}

/* Opening */

static bool has_part(CURLU *url, CURLUPart which) {
    char *part = NULL;
    bool found = curl_url_get(url, which, &part, 0) == CURLUE_OK;
    curl_free(part);
    return found;
}

static bool get_without_slash(CURLU *url, char **text) {
    if (curl_url_get(url, CURLUPART_URL, text, 0) != CURLUE_OK) return false;
    for (size_t length = strlen(*text); length && (*text)[length - 1] == '/';) (*text)[--length] = '\0';
    return true;
}

static bool take_url(client *c, error *err) {
    CURLU *url = curl_url();
    bool ok = url && curl_url_set(url, CURLUPART_URL, c->config.url, CURLU_GUESS_SCHEME) == CURLUE_OK &&
              !has_part(url, CURLUPART_QUERY) && !has_part(url, CURLUPART_FRAGMENT) &&
              get_without_slash(url, &c->base) && curl_url_set(url, CURLUPART_PASSWORD, NULL, 0) == CURLUE_OK &&
              get_without_slash(url, &c->shown) &&
              (slice_starts_with(slice_of(c->base), SLICE("http://")) ||
               slice_starts_with(slice_of(c->base), SLICE("https://")));
    curl_url_cleanup(url);
    return ok || error_fail(err, ERR_INVALID, "--%surl must be the server's address, such as http://127.0.0.1:4318",
                            prefix_of(c));
}

/* It goes into a header. */
static bool check_word(const char *prefix, const char *flag, const char *word, error *err) {
    for (; word && *word; word++) {
        if ((uint8_t)*word <= ' ' || (uint8_t)*word > '~')
            return error_fail(err, ERR_INVALID, "--%s%s holds a space, a line's end or a letter that it cannot have",
                              prefix, flag);
    }
    return true;
}

static void set_lasting_options(client *c) {
    curl_easy_setopt(c->curl, CURLOPT_USERAGENT, "pintail/" PINTAIL_VERSION);
    curl_easy_setopt(c->curl, CURLOPT_ERRORBUFFER, c->curl_message);
    curl_easy_setopt(c->curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
    curl_easy_setopt(c->curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(c->curl, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(c->curl, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(c->curl, CURLOPT_WRITEDATA, c);
    curl_easy_setopt(c->curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(c->curl, CURLOPT_XFERINFODATA, c);
    curl_easy_setopt(c->curl, CURLOPT_NOPROGRESS, 0L);
    /* A proxy's loopback is not ours. Setting this hides the variable, so it is set only in the variable's absence. */
    if (!getenv("no_proxy") && !getenv("NO_PROXY"))
        curl_easy_setopt(c->curl, CURLOPT_NOPROXY, "localhost,127.0.0.1,::1");
    /* As for the program curl, so that a certificate of one's own can be trusted. */
    const char *authorities = getenv("CURL_CA_BUNDLE");
    if (authorities && *authorities) curl_easy_setopt(c->curl, CURLOPT_CAINFO, authorities);
}

bool client_open(const client_config *config, client **out, error *err) {
    client *c = malloc(sizeof *c);
    if (!c) return error_no_memory(err);
    *c = (client){.config = *config, .curl = curl_easy_init()};
    if (!(c->curl || error_no_memory(err)) || !take_url(c, err) ||
        !check_word(prefix_of(c), "token", config->token, err) || !check_word("", "project", config->project, err)) {
        client_close(c);
        return false;
    }
    set_lasting_options(c);
    *out = c;
    return true;
}

void client_close(client *c) {
    if (!c) return;
    curl_easy_cleanup(c->curl);
    curl_free(c->base);
    curl_free(c->shown);
    buffer_free(&c->url);
    buffer_free(&c->reply);
    free(c);
}

/* Requests */

static void put_param(client *c, char *separator, client_param param) {
    if (!param.value) return;
    char *escaped = curl_easy_escape(c->curl, param.value, 0);
    if (escaped) buffer_printf(&c->url, "%c%s=%s", *separator, param.name, escaped);
    c->url.failed |= !escaped;
    curl_free(escaped);
    *separator = '&';
}

static const char *make_url(client *c, const client_request *request) {
    char separator = '?';
    buffer_clear(&c->url);
    buffer_printf(&c->url, "%s%s", c->base, request->path);
    put_param(c, &separator, (client_param){"project", c->config.project});
    for (size_t i = 0; i < request->param_count; i++) put_param(c, &separator, request->params[i]);
    return buffer_c_string(&c->url);
}

static bool add_header(struct curl_slist **headers, const char *start, const char *rest) {
    if (!rest) return true;
    buffer line = {0};
    buffer_printf(&line, "%s%s", start, rest);
    const char *text = buffer_c_string(&line);
    struct curl_slist *longer = text ? curl_slist_append(*headers, text) : NULL;
    buffer_free(&line);
    if (longer) *headers = longer;
    return longer != NULL;
}

/* An ingest token has its project, but one for the API may write only where the request says. */
static const char *written_project(const client *c) {
    if (c->config.project) return c->config.project;
    return c->config.token && slice_starts_with(slice_of(c->config.token), SLICE("pt_api_")) ? "default" : NULL;
}

static bool prepare(client *c, const client_request *request, struct curl_slist **headers, error *err) {
    const char *url = make_url(c, request);
    if (!url || !add_header(headers, "Authorization: Bearer ", c->config.token) ||
        !add_header(headers, "Pintail-Project: ", written_project(c)) ||
        !add_header(headers, "Content-Type: ", request->content_type) ||
        !add_header(headers, "Content-Encoding: ", request->content_encoding) ||
        !add_header(headers, "Idempotency-Key: ", request->idempotency_key))
        return error_no_memory(err);
    curl_easy_setopt(c->curl, CURLOPT_URL, url);
    curl_easy_setopt(c->curl, CURLOPT_HTTPHEADER, *headers);
    curl_easy_setopt(c->curl, CURLOPT_HTTPGET, 1L);
    if (request->content_type) {
        curl_easy_setopt(c->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.len);
        curl_easy_setopt(c->curl, CURLOPT_POSTFIELDS, request->body.len ? request->body.ptr : "");
    }
    curl_easy_setopt(c->curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(c->curl, CURLOPT_LOW_SPEED_LIMIT, request->stall_ns ? 1L : 0L);
    curl_easy_setopt(c->curl, CURLOPT_LOW_SPEED_TIME, (long)(request->stall_ns / SECOND_NS));
    return true;
}

static bool fail_transfer(const client *c, CURLcode code, error *err) {
    if (is_stopped(c)) return error_fail(err, ERR_CANCELLED, "interrupted");
    if (code == CURLE_COULDNT_CONNECT)
        return error_fail(err, ERR_IO, "nothing answers at %s; start pintail serve, or give its address as --%surl",
                          c->shown, prefix_of(c));
    const char *why = c->curl_message[0] ? c->curl_message : curl_easy_strerror(code);
    return error_fail(err, code == CURLE_OPERATION_TIMEDOUT ? ERR_TIMEOUT : ERR_IO, "%s: %s", c->shown, why);
}

static bool attempt(client *c, error *err) {
    buffer_clear(&c->reply);
    c->take_error = err;
    c->take_failed = false;
    CURLcode code = curl_easy_perform(c->curl);
    if (c->take_failed) return false;
    if (code != CURLE_OK) return fail_transfer(c, code, err);
    if (is_success(client_status(c))) return true;
    client_explain_refusal(client_status(c), buffer_slice(&c->reply), client_header(c, "Location"),
                           c->config.flag_prefix, err);
    return false;
}

/* How long the server asks us to wait, or 0 if it did not say that it is busy. */
static int64_t retry_after_ns(const client *c) {
    if (client_status(c) != 429 && client_status(c) != 503) return 0;
    curl_off_t seconds = 0;
    curl_easy_getinfo(c->curl, CURLINFO_RETRY_AFTER, &seconds);
    return CLAMP(seconds, 1, RETRY_AFTER_MAX_S) * SECOND_NS;
}

static bool persist(client *c, error *err) {
    int64_t deadline_ns = clock_steady_ns() + CLIENT_PATIENCE_NS;
    while (!attempt(c, err)) {
        int64_t wait_ns = retry_after_ns(c);
        if (!wait_ns || clock_steady_ns() + wait_ns > deadline_ns || !client_pause(c, wait_ns, err)) return false;
    }
    return true;
}

bool client_call(client *c, const client_request *request, slice *reply, error *err) {
    struct curl_slist *headers = NULL;
    c->request = request;
    bool ok = prepare(c, request, &headers, err) && persist(c, err);
    c->request = NULL;
    curl_easy_setopt(c->curl, CURLOPT_HTTPHEADER, NULL);
    curl_slist_free_all(headers);
    if (ok && reply) *reply = buffer_slice(&c->reply);
    return ok;
}

bool client_pause(const client *c, int64_t duration_ns, error *err) {
    int64_t end_ns = clock_steady_ns() + duration_ns;
    for (int64_t left_ns = duration_ns; left_ns > 0 && !is_stopped(c); left_ns = end_ns - clock_steady_ns())
        nanosleep(&(struct timespec){.tv_nsec = MIN(left_ns, PAUSE_SLICE_NS)}, NULL);
    return !is_stopped(c) || error_fail(err, ERR_CANCELLED, "interrupted");
}
