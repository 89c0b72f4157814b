#include "server/route_runner.h"

#include <stdlib.h>

#include "accounts/guard.h"
#include "api/unknown_params.h"
#include "base/logger.h"
#include "base/units.h"
#include "http/reply.h"

/* A wait for memory cannot be cancelled, so it is no longer than a query may take to stop. */
#define MEMORY_WAIT_NS (100 * MILLISECOND_NS)
/* A body's room grows as it arrives, so that a client holds little more memory than it has sent. */
#define BODY_STEP_BYTES KIB

typedef struct query {
    server *server;
    http_request *request;
    route_call call;
    int64_t arrived_ns; /* Steady time. */
    cancel cancel;
    account memory;
    buffer body;
    buffer reply; /* Charged until the client has read it. */
    enum { READING, QUEUED, RUNNING } phase;
    bool forwards; /* To the primary. */
    bool answered;
    error failure;
    pthread_t thread;
    TAILQ_ENTRY(query) link;
} query;

static void free_query(void *context) {
    query *q = context;
    buffer_free(&q->reply);
    free(q);
}

/* The answer */

static int status_of(const query *q) {
    if (q->answered || q->call.status >= 400) return q->call.status;
    switch (q->failure.kind) {
    case ERR_INVALID:
    case ERR_UNSUPPORTED: return 400;
    case ERR_NOT_FOUND: return 404;
    case ERR_LIMIT: return 422;
    case ERR_BUSY:
    case ERR_CANCELLED: return 503;
    case ERR_TIMEOUT: return 504;
    default: return 500;
    }
}

static void log_answer(const query *q, int status) {
    logger_write(status == 500 ? LOGGER_ERROR : LOGGER_DEBUG, "%s %.*s?%.*s: %d in %.1f ms%s%s", q->call.route->method,
                 QUOTED_ARGS(q->request->path), QUOTED_ARGS(q->request->query), status,
                 (double)(clock_steady_ns() - q->arrived_ns) / MILLISECOND_NS, q->answered ? "" : ": ",
                 q->answered ? "" : q->failure.message);
}

static void answer(query *q) {
    route_call *call = &q->call;
    int status = status_of(q);
    log_answer(q, status);
    primary_mark_answer(q->server->primary, q->request);
    json_decref(call->parsed_body);
    account_refund(&q->memory, call->parsed_bytes);
    buffer_free(&q->body);
    arena_free(&call->scratch);

    http_field headers[REPLY_HEADERS_MAX + ROUTE_HEADERS_MAX];
    size_t count = reply_usual_headers(status, headers);
    memcpy(headers + count, call->headers, call->header_count * sizeof *headers);
    http_response response = {status, call->content_type, headers, .header_count = count + call->header_count};
    if (status == 204) response.content_type = NULL;

    arena head_memory = call->head_memory; /* The headers must outlive http_respond, and the query may not. */
    if (q->answered) {
        response.body = buffer_slice(&q->reply);
        response.release = free_query;
        response.release_context = q;
        http_respond(q->request, &response);
    } else {
        reply_failure(q->request, response, "%s%s", q->failure.message,
                      q->memory.too_large ? "; ask for less, by limit, range or filter, or raise --memory-limit" : "");
        free_query(q);
    }
    arena_free(&head_memory);
}

/* Running */

static bool answer_here(route_call *call, error *err) {
    if (!call->route->answer(call, err)) {
        unknown_params_explain_failure(call, err);
        return false;
    }
    unknown_params_warn(call);
    return true;
}

static void run_route(query *q) {
    q->call.now_ns = clock_wall_ns();
    q->answered = cancel_check(&q->cancel, &q->failure) &&
                  (q->forwards ? follower_forward(q->server->follower, &q->call, &q->failure)
                               : answer_here(&q->call, &q->failure)) &&
                  buffer_ok(&q->reply, &q->failure);
}

static void start_queued(server *s);

static void on_finished(http_request *request) {
    query *q = request->context;
    server *s = q->server;
    pthread_join(q->thread, NULL);
    s->running_queries--;
    answer(q);
    start_queued(s);
}

static void *run_query(void *context) {
    query *q = context;
    pthread_setname_np(pthread_self(), "query");
    q->memory.deadline_ns = clock_steady_ns() + MEMORY_WAIT_NS;
    run_route(q);
    http_resume(q->request, on_finished);
    return NULL;
}

static void dequeue(server *s, query *q) {
    TAILQ_REMOVE(&s->query_queue, q, link);
    s->queued_queries--;
    q->phase = RUNNING;
}

/* The queue needs no timer: the running queries, but for a few that are slow by nature, have earlier deadlines than any
 * that waits. */
static void start_queued(server *s) {
    for (query *q = TAILQ_FIRST(&s->query_queue), *next; q && s->running_queries < QUERIES_RUNNING_MAX; q = next) {
        next = TAILQ_NEXT(q, link);
        dequeue(s, q);
        int cause = pthread_create(&q->thread, NULL, run_query, q);
        if (cause == 0) {
            s->running_queries++;
        } else {
            error_set(&q->failure, ERR_BUSY, "cannot start a thread for the query: %s", strerror(cause));
            answer(q);
        }
    }
}

static void enqueue(query *q) {
    server *s = q->server;
    if (s->queued_queries >= QUERIES_QUEUED_MAX) {
        error_set(&q->failure, ERR_BUSY, "%zu queries are running and %zu are waiting; try again", s->running_queries,
                  s->queued_queries);
        answer(q);
        return;
    }
    q->call.body = buffer_slice(&q->body);
    q->cancel.deadline_ns = clock_steady_ns() + s->config.query_timeout_ns;
    q->phase = QUEUED;
    TAILQ_INSERT_TAIL(&s->query_queue, q, link);
    s->queued_queries++;
    start_queued(s);
}

static void on_abandon(http_request *request, const error *why) {
    query *q = request->context;
    cancel_request(&q->cancel);
    if (q->phase == RUNNING) return;
    if (q->phase == QUEUED) dequeue(q->server, q);
    if (why->kind == ERR_TIMEOUT) q->call.status = 408;
    q->failure = *why;
    answer(q);
}

/* The request */

static void on_body(http_request *request, bool ended) {
    query *q = request->context;
    size_t limit = q->call.route->max_body_bytes, declared = request->content_length;
    if (q->body.len > limit || (declared != HTTP_LENGTH_UNKNOWN && declared > limit)) {
        char text[UNITS_TEXT_MAX];
        q->call.status = 413;
        error_set(&q->failure, ERR_LIMIT, "the body is larger than the limit of %s", units_format_size(text, limit));
        answer(q);
    } else if (ended) {
        enqueue(q);
    } else if (buffer_reserve(&q->body, BODY_STEP_BYTES)) {
        http_read_body(request, &q->body, on_body);
    } else {
        account_explain(&q->memory, &q->failure);
        answer(q);
    }
}

static bool admit(query *q, const route_match *match, error *err) {
    route_call *call = &q->call;
    if (q->server->stopping && !call->route->on_loop) return error_fail(err, ERR_BUSY, SERVER_STOPPING_MESSAGE);
    for (size_t i = 0; i < match->arg_count; i++) {
        if (!route_decode(match->args[i], false, &call->head_memory, &call->args[i])) return error_no_memory(err);
    }
    return guard_route(q->server->accounts, call, err);
}

void queries_start(server *s, http_request *request, const route_match *match) {
    query *q = calloc(1, sizeof *q);
    if (!q) {
        reply_error(request, 503, "out of memory");
        return;
    }
    const route *r = match->route;
    q->server = s;
    q->request = request;
    q->forwards = s->follower && match->for_primary;
    q->arrived_ns = clock_steady_ns();
    q->cancel.deadline_ns = NEVER_NS;
    q->memory.from = &s->query_memory;
    /* What runs on the loop is small, and must work while queries hold all their memory. */
    q->body.account = q->reply.account = r->on_loop ? NULL : &q->memory;
    q->call = (route_call){
        .route = r,
        .request = request,
        .state = match->state,
        .engine = s->engine,
        .catalog = s->catalog,
        .families = s->families,
        .apdex_ns = s->config.apdex_ns,
        .cancel = &q->cancel,
        .memory = &q->memory,
        .scratch.account = &q->memory,
        .status = 200,
        .content_type = ROUTE_JSON,
        .out = &q->reply,
        .json.out = &q->reply,
    };
    request->context = q;
    request->on_abandon = on_abandon;

    if (!admit(q, match, &q->failure)) {
        answer(q);
    } else if (r->on_loop) {
        run_route(q);
        answer(q);
    } else if (r->max_body_bytes) {
        on_body(request, request->content_length == 0);
    } else {
        enqueue(q);
    }
}
