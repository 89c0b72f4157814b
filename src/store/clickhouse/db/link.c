#include "store/clickhouse/db/link.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "http/client/client.h"
#include "http/client/url.h"

#define CONNECT_TIMEOUT_NS (3 * SECOND_NS)
#define POLL_NS (10 * MILLISECOND_NS)
/* ClickHouse takes 1,000 fields in a URL. */
#define BOUND_MAX 900
#define REFUSAL_MAX_BYTES (16 * KIB)
/* A row that was cut is tried again after at most this much more, or the buffer would grow far beyond a huge row. */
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
    http_url url;
} ch_node;

/* A connection serves one statement at a time, and keeps its sockets open for the next statement. */
typedef struct ch_connection {
    http_client *client;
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
    char *given = strndup(text.ptr, text.len);
    bool ok = given && !strpbrk(given, "?#") && http_url_parse(given, false, &node->url) && node->url.is_http;
    free(given);
    return ok;
}

bool ch_link_open(ch_link *link, const engine_remote *remote, error *err) {
    *link = (ch_link){.all = remote->cluster ? "_all" : "", .lock = MUTEX_INITIALIZER};
    link->nodes = calloc(CH_NODES_MAX, sizeof *link->nodes);
    if (!link->nodes) return error_no_memory(err);
    if (remote->ca_path) {
        link->ca_path = strdup(remote->ca_path);
        if (!link->ca_path) return error_no_memory(err);
    }
    if (!take_name(link->database, remote->database ? remote->database : "", "--clickhouse-database", err))
        return false;
    if (remote->cluster && !take_name(link->cluster, remote->cluster, "--clickhouse-cluster", err)) return false;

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
    if (link->node_count > 1 && !remote->cluster)
        return error_fail(err, ERR_INVALID, "--clickhouse-url: several nodes need --clickhouse-cluster");
    return true;
}

/* ---- Connections ---- */

static ch_connection *connection_create(const ch_link *link) {
    ch_connection *c = calloc(1, sizeof *c);
    if (!c) return NULL;
    c->client = http_client_create(&(http_client_config){
        .proxy = HTTP_PROXY_NEVER,
        .connect_timeout_ns = CONNECT_TIMEOUT_NS,
        .ca_path = link->ca_path,
        .http1_only = true,
    });
    if (c->client) return c;
    free(c);
    return NULL;
}

void ch_link_close(ch_link *link) {
    for (ch_connection *c = link->idle, *next; c; c = next) {
        next = c->next;
        http_client_destroy(c->client);
        free(c);
    }
    for (size_t i = 0; i < link->node_count; i++) http_url_free(&link->nodes[i].url);
    free(link->nodes);
    free(link->ca_path);
}

void ch_link_prefer(ch_link *link, size_t node) {
    assert(node >= 1 && node <= link->node_count);
    atomic_store(&link->preferred, node - 1);
}

static ch_connection *connection_take(ch_link *link) {
    mutex_lock(&link->lock);
    ch_connection *c = link->idle;
    if (c) link->idle = c->next;
    mutex_unlock(&link->lock);
    if (c) return c;
    return connection_create(link);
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

static bool is_not_cancelled(const void *watcher, error *err) { return cancel_check(watcher, err); }

ch_call ch_cancellable_call(const cancel *watched) {
    return (ch_call){.may_go_on = is_not_cancelled, .watcher = watched};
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
    bool abandoned;     /* The caller has failed to take a row, or has said to stop. */
} transfer;

static bool keep_reply(void *context, int status, slice bytes, error *err) {
    transfer *t = context;
    if (status != 200 || !(t->call->take || t->call->text)) t->refused = true;
    if ((t->refused || t->call->text) && t->reply.len > REFUSAL_MAX_BYTES)
        return error_fail(err, ERR_LIMIT, "its reply is too long");
    buffer_append(&t->reply, bytes);
    return buffer_ok(&t->reply, err);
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
static bool is_forbidden(int status, int code) {
    return status == 401 || status == 403 || code == CH_UNKNOWN_SETTING || code == CH_READONLY ||
           code == CH_SETTING_CONSTRAINT_VIOLATION || code == CH_ACCESS_DENIED;
}

static bool explain_refusal(const transfer *t, int status, error *err) {
    slice text = buffer_slice(&t->reply);
    size_t start = slice_find(text, 0, SLICE("Code: "));
    if (start != SLICE_NOT_FOUND) {
        text = slice_tail(text, start);
        for (size_t i = strlen("Code: "); i < text.len && ascii_is_digit(text.ptr[i]) && t->call->code < 10000; i++)
            t->call->code = 10 * t->call->code + text.ptr[i] - '0';
    }
    slice line = utf8_truncate(slice_head(text, slice_find(text, 0, SLICE(" (version "))), 400);
    return error_fail(err, is_forbidden(status, t->call->code) ? ERR_UNSUPPORTED : ERR_BUSY,
                      "ClickHouse at %s answered %d: %.*s", t->node->url.without_credentials, status,
                      SLICE_ARGS(utf8_valid(line) ? line : SLICE("")));
}

/* Hands the caller the rows that have arrived, and asks it whether to go on. */
static bool may_go_on(void *context, error *err) {
    transfer *t = context;
    if (t->reply.len >= t->retry_bytes) t->abandoned = !take_rows(t, err);
    if (!t->abandoned) t->abandoned = !t->call->may_go_on(t->call->watcher, err);
    return !t->abandoned;
}

static bool fail_unreachable(const transfer *t, error_kind kind, const char *why, error *err) {
    return error_fail(err, kind, "ClickHouse at %s cannot be reached: %s", t->node->url.without_credentials, why);
}

/* Judges a transfer that has ended. `cause` is the HTTP client's error, if `result` holds a failure. */
static bool conclude(transfer *t, const http_client_result *result, const error *cause, error *err) {
    t->call->reached = result->was_sent;
    if (!buffer_ok(&t->reply, err)) return false;
    if (t->refused || (result->status && result->status != 200)) return explain_refusal(t, result->status, err);
    if (result->failure != HTTP_FAILURE_NONE) {
        error_kind kind = result->failure == HTTP_FAILURE_UNTRUSTED ? ERR_UNSUPPORTED : ERR_BUSY;
        return fail_unreachable(t, kind, cause->message, err);
    }
    if (t->call->text) {
        buffer_append(t->call->text, slice_trim(buffer_slice(&t->reply)));
        return buffer_ok(t->call->text, err);
    }
    if (t->reply.len) return fail_unreachable(t, ERR_BUSY, "its last row is cut short", err);
    return true;
}

/* The statement is the body, unless rows are. */
static const char *make_url(const ch_link *link, const ch_statement *s, const transfer *t, buffer *url) {
    buffer_text(url, t->node->url.whole);
    if (t->call->text) return buffer_c_string(url);
    buffer_text(url, "?" EVERY_STATEMENT STALE_AFTER);
    buffer_printf(url, "&fallback_to_stale_replicas_for_distributed_queries=%d", !t->call->refuses_stale);
    buffer_text(url, t->call->take ? EVERY_READ : "&wait_end_of_query=1");
    if (!t->call->no_database) buffer_printf(url, "&database=%s", link->database);
    buffer_append(url, buffer_slice(&s->settings));
    if (t->call->rows.len) {
        buffer_text(url, "&query=");
        http_url_put_escaped(url, buffer_slice(&s->text));
    }
    return buffer_c_string(url);
}

static bool post(transfer *t, const char *url, const ch_statement *s, error *err) {
    bool has_rows = t->call->rows.len > 0;
    slice body = has_rows ? t->call->rows : buffer_slice(&s->text);
    http_client_request request = {
        .url = url,
        .headers = has_rows ? SLICE("Content-Encoding: zstd\0") : SLICE(""),
        .content_type = "application/octet-stream",
        .body = &body,
        .take = keep_reply,
        .may_go_on = may_go_on,
        .poll_ns = POLL_NS,
        .context = t,
        /* Whether rows are sent again is the writer's decision, since the reply to a second try says nothing of what
         * the first has left. */
        .sends_once = has_rows,
    };
    t->call->reached = true; /* Until we know better. */
    http_client_result result;
    error cause;
    http_client_send(t->connection->client, &request, &result, &cause);
    if (t->abandoned) {
        *err = cause;
        return false;
    }
    return take_rows(t, err) && conclude(t, &result, &cause, err);
}

static bool run_on(const ch_link *link, const ch_statement *s, transfer *t, error *err) {
    buffer url = {.account = s->text.account};
    const char *target = make_url(link, s, t, &url);
    bool ok;
    if (target) {
        ok = post(t, target, s, err);
    } else {
        ok = error_no_memory(err);
    }
    buffer_free(&url);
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
    assert(call->may_go_on && call->node <= link->node_count);
    assert(!call->take || (!call->text && !call->rows.len));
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
        transfer t = {.call = call, .node = &link->nodes[number], .connection = c, .reply.account = s->text.account};
        ok = run_on(link, s, &t, err);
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

bool ch_query(ch_link *link, ch_call base, ch_statement *s, ch_take_row *take, void *context, error *err) {
    base.take = take;
    base.context = context;
    return ch_run(link, s, &base, err);
}
