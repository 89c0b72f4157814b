#include "store/clickhouse/link.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"

#define CONNECT_TIMEOUT_MS 3000L
#define POLL_MS 10
/* ClickHouse takes 1,000 fields in a URL. */
#define BOUND_MAX 900
#define REFUSAL_MAX_BYTES (16 * KIB)
/* Waiting for more than this would make room for far more than a huge row needs. */
#define RETRY_STEP_MAX_BYTES (256 * KIB)
#define HUGE_ROW_BYTES MIB

/* Compiling to machine code takes longer than most of these statements do. */
#define EVERY_STATEMENT                                                                                                \
    "default_format=RowBinary&max_query_size=16000000&load_balancing=in_order&data_type_default_nullable=0"            \
    "&compile_expressions=0&compile_aggregate_expressions=0&compile_sort_description=0"
#define EVERY_READ "&readonly=2&cancel_http_readonly_queries_on_client_close=1"
/* Whatever the user's profile says, a statement that meets a limit or a fault fails and never does less, and its
 * meaning stays the same. That holds for inserts too, since they and their views select. These settings stand in the
 * statement, because one in the URL does not reach the other shards if the first node has that value anyway. */
#define PINNED_SETTINGS                                                                                                \
    " SETTINGS read_overflow_mode='throw',read_overflow_mode_leaf='throw',timeout_overflow_mode='throw',"              \
    "timeout_overflow_mode_leaf='throw',result_overflow_mode='throw',group_by_overflow_mode='throw',"                  \
    "sort_overflow_mode='throw',set_overflow_mode='throw',join_overflow_mode='throw',"                                 \
    "transfer_overflow_mode='throw',distinct_overflow_mode='throw',limit=0,offset=0,use_query_cache=0,"                \
    "partial_result_on_first_cancel=0,skip_unavailable_shards=0,optimize_skip_unused_shards=0,"                        \
    "materialized_views_ignore_errors=0,input_format_allow_errors_num=0,input_format_allow_errors_ratio=0,"            \
    "insert_deduplicate=1,enable_analyzer=1,final=0,distributed_group_by_no_merge=0,prefer_column_name_to_alias=0,"    \
    "empty_result_for_aggregation_by_empty_set=0,aggregate_functions_null_for_empty=0"
/* A replica that is this many seconds behind is stale, and is passed over. ClickHouse counts whole seconds by the
 * clock, so 1 would take a part that is a millisecond old for a delay. */
#define STALE_AFTER "&max_replica_delay_for_distributed_queries=2"

typedef struct ch_node {
    char *url;  /* With the credentials, so never shown. */
    char *name; /* Without them. */
} ch_node;

/* Each keeps its sockets open for the next statement. */
typedef struct ch_connection {
    CURLM *multi;
    CURL *easy;
    struct ch_connection *next;
} ch_connection;

/* ---- Settings ---- */

static bool take_name(char out[static CH_NAME_MAX + 1], const char *name, const char *flag, error *err) {
    size_t size = strlen(name);
    if (size == 0 || size > CH_NAME_MAX ||
        name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.")]) {
        return error_fail(err, ERR_INVALID, "%s: a name is up to %d letters, digits, '_', '-' and '.'", flag,
                          CH_NAME_MAX);
    }
    memcpy(out, name, size + 1);
    return true;
}

static bool parse_node(ch_node *node, slice text) {
    char *given = strndup(text.ptr, text.len), *scheme = NULL;
    CURLU *url = curl_url();
    bool ok = given && url && !strpbrk(given, "?#") && !curl_url_set(url, CURLUPART_URL, given, 0) &&
              !curl_url_get(url, CURLUPART_SCHEME, &scheme, 0) &&
              (strcmp(scheme, "http") == 0 || strcmp(scheme, "https") == 0) &&
              !curl_url_get(url, CURLUPART_URL, &node->url, 0) && !curl_url_set(url, CURLUPART_USER, NULL, 0) &&
              !curl_url_set(url, CURLUPART_PASSWORD, NULL, 0) && !curl_url_get(url, CURLUPART_URL, &node->name, 0);
    curl_free(scheme);
    curl_url_cleanup(url);
    free(given);
    return ok;
}

static void start_library(void) { curl_global_init(CURL_GLOBAL_DEFAULT); }

bool ch_link_open(ch_link *link, const engine_remote *remote, error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    *link = (ch_link){.all = remote->cluster ? "_all" : "", .lock = MUTEX_INITIALIZER};
    link->nodes = calloc(CH_NODES_MAX, sizeof *link->nodes);
    if (!link->nodes || (remote->ca_path && !(link->ca_path = strdup(remote->ca_path)))) return error_no_memory(err);
    if (!take_name(link->database, remote->database ? remote->database : "", "--clickhouse-database", err) ||
        (remote->cluster && !take_name(link->cluster, remote->cluster, "--clickhouse-cluster", err)))
        return false;

    slice rest = slice_of(remote->urls ? remote->urls : "");
    for (slice url; slice_next(&rest, ',', &url);) {
        if (link->node_count == CH_NODES_MAX)
            return error_fail(err, ERR_INVALID, "--clickhouse-url: there are more than %d nodes", CH_NODES_MAX);
        if (!parse_node(&link->nodes[link->node_count++], slice_trim(url))) {
            return error_fail(err, ERR_INVALID,
                              "--clickhouse-url: URL number %zu is not like http://USER:PASSWORD@HOST:8123 or "
                              "https://HOST:8443; a password's special characters need percent-encoding",
                              link->node_count);
        }
    }
    if (link->node_count == 0) return error_fail(err, ERR_INVALID, "the clickhouse engine needs --clickhouse-url");
    return link->node_count == 1 || remote->cluster ||
           error_fail(err, ERR_INVALID, "--clickhouse-url: several nodes need --clickhouse-cluster");
}

/* ---- Connections ---- */

static void connection_close(ch_connection *c) {
    curl_easy_cleanup(c->easy);
    curl_multi_cleanup(c->multi);
    free(c);
}

void ch_link_close(ch_link *link) {
    for (ch_connection *c = link->idle, *next; c; c = next) {
        next = c->next;
        connection_close(c);
    }
    for (size_t i = 0; i < link->node_count; i++) {
        curl_free(link->nodes[i].url);
        curl_free(link->nodes[i].name);
    }
    free(link->nodes);
    free(link->ca_path);
}

static ch_connection *connection_take(ch_link *link) {
    mutex_lock(&link->lock);
    ch_connection *c = link->idle;
    if (c) link->idle = c->next;
    mutex_unlock(&link->lock);
    if (c || !(c = malloc(sizeof *c))) return c;
    *c = (ch_connection){curl_multi_init(), curl_easy_init()};
    if (c->multi && c->easy) return c;
    connection_close(c);
    return NULL;
}

static void connection_return(ch_link *link, ch_connection *c) {
    mutex_lock(&link->lock);
    c->next = link->idle;
    link->idle = c;
    mutex_unlock(&link->lock);
}

/* ---- Statements ---- */

void ch_bind(ch_statement *s, slice bytes) {
    if (s->bound == BOUND_MAX) {
        ch_sql(s, "unhex('");
        text_put_hex(&s->text, bytes);
        ch_sql(s, "')");
        return;
    }
    ch_sql(s, "unhex({p%zu:String})", s->bound);
    buffer_printf(&s->settings, "&param_p%zu=", s->bound++);
    text_put_hex(&s->settings, bytes);
}

void ch_statement_free(ch_statement *s) {
    buffer_free(&s->text);
    buffer_free(&s->settings);
}

bool ch_take_number(void *context, pb_reader *row, error *err) {
    (void)err;
    *(uint64_t *)context = ch_u64(row);
    return true;
}

typedef struct {
    ch_call *call;
    const ch_node *node;
    ch_connection *connection;
    buffer reply;       /* What has not been taken yet. */
    size_t retry_bytes; /* A row that was cut is tried again at this size, so that a huge one takes few tries. */
    bool refused;       /* `reply` is a message, not rows. */
    bool sent;
    char trouble[CURL_ERROR_SIZE];
} transfer;

static size_t on_bytes(char *bytes, size_t one, size_t count, void *context) {
    transfer *t = context;
    long status = 0;
    curl_easy_getinfo(t->connection->easy, CURLINFO_RESPONSE_CODE, &status);
    t->refused |= status != 200 || !(t->call->take || t->call->text);
    bool enough = (t->refused || t->call->text) && t->reply.len > REFUSAL_MAX_BYTES;
    return !enough && buffer_write(&t->reply, bytes, one * count) ? count : 0;
}

/* libcurl sends a request again if a connection that it has reused ends without a reply. For rows that is the writer's
 * decision, since the reply to the second says nothing of what the first has left. */
/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl gives the type. */
static int before_sending(void *context, char *remote, char *local, int remote_port, int local_port) {
    (void)remote, (void)local, (void)remote_port, (void)local_port;
    transfer *t = context;
    if (t->sent && t->call->rows.len) return CURL_PREREQFUNC_ABORT;
    t->sent = true;
    return CURL_PREREQFUNC_OK;
}

static bool take_rows(transfer *t, error *err) {
    if (t->call->text) return true;
    /* The largest row needs the rest of a query's memory, for the copies that are matched and kept. */
    if (t->retry_bytes >= HUGE_ROW_BYTES) buffer_trim(&t->reply);
    slice rest = buffer_slice(&t->reply);
    while (rest.len && !t->refused) {
        t->refused = rest.ptr[0] != 1;
        if (t->refused) break;
        pb_reader row = pb_open(slice_tail(rest, 1));
        if (!t->call->take(t->call->context, &row, err)) return false;
        if (row.broken) break;
        t->call->gave_rows = true;
        rest = slice_tail(rest, rest.len - pb_left(&row));
    }
    if (rest.len) memmove(t->reply.data, rest.ptr, rest.len);
    t->reply.len = rest.len;
    t->retry_bytes = rest.len + MIN(rest.len, RETRY_STEP_MAX_BYTES);
    return true;
}

/* Whether the user or the settings must change before the statement can run. */
static bool is_forbidden(long status, int code) {
    return status == 401 || status == 403 || code == CH_UNKNOWN_SETTING || code == CH_READONLY ||
           code == CH_SETTING_CONSTRAINT_VIOLATION || code == CH_ACCESS_DENIED;
}

static bool explain_refusal(const transfer *t, long status, error *err) {
    slice text = buffer_slice(&t->reply);
    size_t start = slice_find(text, 0, SLICE("Code: "));
    if (start != SLICE_NOT_FOUND) {
        text = slice_tail(text, start);
        for (size_t i = strlen("Code: "); i < text.len && ascii_is_digit(text.ptr[i]) && t->call->code < 10000; i++)
            t->call->code = 10 * t->call->code + text.ptr[i] - '0';
    }
    slice line = utf8_truncate(slice_head(text, slice_find(text, 0, SLICE(" (version "))), 400);
    return error_fail(err, is_forbidden(status, t->call->code) ? ERR_UNSUPPORTED : ERR_BUSY,
                      "ClickHouse at %s answered %ld: %.*s", t->node->name, status,
                      SLICE_ARGS(utf8_valid(line) ? line : SLICE("")));
}

static bool conclude(transfer *t, CURLcode result, error *err) {
    long status = 0;
    curl_easy_getinfo(t->connection->easy, CURLINFO_RESPONSE_CODE, &status);
    t->call->reached = t->sent;
    if (!buffer_ok(&t->reply, err)) return false;
    if (t->refused || (status && status != 200)) return explain_refusal(t, status, err);
    if (result == CURLE_OK && t->call->text) {
        buffer_append(t->call->text, slice_trim(buffer_slice(&t->reply)));
        return buffer_ok(t->call->text, err);
    }
    if (result == CURLE_OK && t->reply.len == 0) return true;
    bool distrusted = result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE;
    const char *why = t->trouble[0] ? t->trouble : result ? curl_easy_strerror(result) : "its last row is cut short";
    if (result == CURLE_ABORTED_BY_CALLBACK) why = "it closed the connection";
    return error_fail(err, distrusted ? ERR_UNSUPPORTED : ERR_BUSY, "ClickHouse at %s cannot be reached: %s",
                      t->node->name, why);
}

static bool drive(transfer *t, error *err) {
    CURLM *multi = t->connection->multi;
    t->call->reached = true; /* Until we know better. */
    for (int running;;) {
        if (curl_multi_perform(multi, &running) != CURLM_OK) return error_no_memory(err);
        if ((!running || t->reply.len >= t->retry_bytes) && !take_rows(t, err)) return false;
        if (!running) break;
        if (!t->call->may_go_on(t->call->watcher, err)) return false;
        curl_multi_poll(multi, NULL, 0, POLL_MS, NULL);
    }
    const CURLMsg *end = curl_multi_info_read(multi, &(int){0});
    return conclude(t, end ? end->data.result : CURLE_RECV_ERROR, err);
}

/* The statement is the body, unless rows are. */
static const char *make_url(const ch_link *link, const ch_statement *s, const transfer *t, buffer *url) {
    buffer_text(url, t->node->url);
    if (t->call->text) return buffer_c_string(url);
    buffer_text(url, "?" EVERY_STATEMENT STALE_AFTER);
    buffer_printf(url, "&fallback_to_stale_replicas_for_distributed_queries=%d", !t->call->refuses_stale);
    buffer_text(url, t->call->take ? EVERY_READ : "&wait_end_of_query=1");
    if (!t->call->no_database) buffer_printf(url, "&database=%s", link->database);
    buffer_append(url, buffer_slice(&s->settings));
    if (t->call->rows.len) {
        char *escaped = curl_easy_escape(t->connection->easy, s->text.data, (int)s->text.len);
        if (!escaped) return NULL;
        buffer_printf(url, "&query=%s", escaped);
        curl_free(escaped);
    }
    return buffer_c_string(url);
}

static bool run_on(const ch_link *link, const ch_statement *s, transfer *t, error *err) {
    CURL *easy = t->connection->easy;
    slice body = t->call->rows.len ? t->call->rows : buffer_slice(&s->text);
    struct curl_slist zstd = {"Content-Encoding: zstd", NULL};
    struct curl_slist type = {"Content-Type: application/octet-stream", t->call->rows.len ? &zstd : NULL};
    struct curl_slist headers = {"Expect:", &type};
    buffer url = {.account = s->text.account};
    const char *target = make_url(link, s, t, &url);

    curl_easy_reset(easy);
    bool ok = target && !curl_easy_setopt(easy, CURLOPT_URL, target) && !curl_easy_setopt(easy, CURLOPT_PROXY, "") &&
              !curl_easy_setopt(easy, CURLOPT_USERAGENT, "pintail/" PINTAIL_VERSION) &&
              (!link->ca_path || !curl_easy_setopt(easy, CURLOPT_CAINFO, link->ca_path));
    buffer_free(&url);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, &headers);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.len);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, body.ptr);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, before_sending);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, t);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, t);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, t->trouble);
    ok = (ok && curl_multi_add_handle(t->connection->multi, easy) == CURLM_OK) || error_no_memory(err);
    ok = ok && drive(t, err);
    curl_multi_remove_handle(t->connection->multi, easy);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, NULL);
    buffer_free(&t->reply);
    return ok;
}

static void end_statement(ch_statement *s, const ch_call *call) {
    if (s->ended) return;
    s->ended = true;
    if (call->take || slice_starts_with(buffer_slice(&s->text), SLICE("INSERT "))) ch_sql(s, PINNED_SETTINGS);
    if (call->rows.len) ch_sql(s, " FORMAT RowBinary");
}

bool ch_try(ch_link *link, ch_statement *s, ch_call *call, error *err) {
    call->reached = false;
    call->gave_rows = false;
    call->code = 0;
    if (call->began_ns) *call->began_ns = clock_steady_ns();
    end_statement(s, call);
    if (!buffer_ok(&s->text, err) || !buffer_ok(&s->settings, err)) return false;
    ch_connection *c = connection_take(link);
    if (!c) return error_no_memory(err);
    size_t first = call->node ? call->node - 1 : atomic_load(&link->preferred);
    bool ok = false;
    for (size_t i = 0; i < (call->node ? 1 : link->node_count) && !call->reached; i++) {
        size_t number = (first + i) % link->node_count;
        ok = run_on(link, s, &(transfer){call, &link->nodes[number], c, {.account = s->text.account}}, err);
        if (i && call->reached) atomic_store(&link->preferred, number);
    }
    connection_return(link, c);
    return ok;
}

bool ch_run(ch_link *link, ch_statement *s, ch_call *call, error *err) {
    bool ok = ch_try(link, s, call, err);
    ch_statement_free(s);
    return ok;
}
