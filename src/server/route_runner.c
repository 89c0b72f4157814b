#include "server/route_runner.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "accounts/guard.h"
#include "api/unknown_params.h"
#include "base/logger.h"
#include "base/units.h"
#include "http/reply.h"

#define RUNNING_MAX 32
#define QUEUED_MAX 256
/* A wait for memory cannot be cancelled, so it is no longer than a query may take to stop. */
#define MEMORY_WAIT_NS (100 * MILLISECOND_NS)
/* A body's buffer grows as it arrives, so that a client holds little more memory than it has sent. */
#define BODY_STEP_BYTES KIB

/* One request for a route. It belongs to the loop, except while its own thread runs. */
typedef struct route_job {
    route_runner *runner;
    http_request *request;
    route_call call;
    int64_t arrived_ns; /* Steady time. */
    cancel cancel;
    account memory;
    buffer body;
    buffer reply; /* It is charged until the client has read it. */
    enum { READING, QUEUED, RUNNING } phase;
    bool forwards; /* Whether the primary answers in place of this server. */
    bool succeeded;
    error failure;
    pthread_t thread;
    TAILQ_ENTRY(route_job) link;
} route_job;

struct route_runner {
    route_runner_config config;
    bool draining;
    size_t running_count, queued_count;
    TAILQ_HEAD(, route_job) queue;
};

route_runner *route_runner_create(const route_runner_config *config) {
    route_runner *runner = calloc(1, sizeof *runner);
    if (!runner) return NULL;
    runner->config = *config;
    TAILQ_INIT(&runner->queue);
    return runner;
}

void route_runner_drain(route_runner *runner) {
    if (runner) runner->draining = true;
}

void route_runner_destroy(route_runner *runner) {
    if (!runner) return;
    assert(runner->running_count == 0 && runner->queued_count == 0);
    free(runner);
}

static void free_job(void *context) {
    route_job *j = context;
    buffer_free(&j->reply);
    free(j);
}

/* The answer */

static int status_of(const route_job *j) {
    if (j->succeeded || j->call.status >= 400) return j->call.status;
    switch (j->failure.kind) {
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

static void log_answer(const route_job *j, int status) {
    logger_write(status == 500 ? LOGGER_ERROR : LOGGER_DEBUG, "%s %.*s?%.*s: %d in %.1f ms%s%s", j->call.route->method,
                 QUOTED_ARGS(j->request->path), QUOTED_ARGS(j->request->query), status,
                 (double)(clock_steady_ns() - j->arrived_ns) / MILLISECOND_NS, j->succeeded ? "" : ": ",
                 j->succeeded ? "" : j->failure.message);
}

/* Answers the request. The job is freed, at once or when the client has read the reply. */
static void answer(route_job *j) {
    route_call *call = &j->call;
    int status = status_of(j);
    log_answer(j, status);
    primary_mark_answer(j->runner->config.primary, j->request);
    json_decref(call->parsed_body);
    account_refund(&j->memory, call->parsed_bytes);
    buffer_free(&j->body);
    arena_free(&call->scratch);

    http_field headers[REPLY_HEADERS_MAX + ROUTE_HEADERS_MAX];
    size_t count = reply_usual_headers(status, headers);
    memcpy(headers + count, call->headers, call->header_count * sizeof *headers);
    http_response response = {.status = status,
                              .content_type = call->content_type,
                              .headers = headers,
                              .header_count = count + call->header_count};
    if (status == 204) response.content_type = NULL;

    arena head_memory = call->head_memory; /* The headers must outlive http_respond, and the job may not. */
    if (j->succeeded) {
        response.body = buffer_slice(&j->reply);
        response.release = free_job;
        response.release_context = j;
        http_respond(j->request, &response);
    } else {
        reply_failure(j->request, response, "%s%s", j->failure.message,
                      j->memory.too_large ? "; ask for less, by limit, range or filter, or raise --memory-limit" : "");
        free_job(j);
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

static bool call_route(route_job *j, error *err) {
    if (j->forwards) return follower_forward(j->runner->config.follower, &j->call, err);
    return answer_here(&j->call, err);
}

static void run_route(route_job *j) {
    error *err = &j->failure;
    j->call.now_ns = clock_wall_ns();
    j->succeeded = cancel_check(&j->cancel, err) && call_route(j, err) && buffer_ok(&j->reply, err);
}

static void start_queued(route_runner *runner);

static void on_finished(http_request *request) {
    route_job *j = request->context;
    route_runner *runner = j->runner;
    assert(j->phase == RUNNING && runner->running_count > 0);
    pthread_join(j->thread, NULL);
    runner->running_count--;
    answer(j);
    start_queued(runner);
}

static void *run_job(void *context) {
    route_job *j = context;
    pthread_setname_np(pthread_self(), "query");
    j->memory.deadline_ns = clock_steady_ns() + MEMORY_WAIT_NS;
    run_route(j);
    http_resume(j->request, on_finished);
    return NULL;
}

static void dequeue(route_runner *runner, route_job *j) {
    assert(j->phase == QUEUED && runner->queued_count > 0);
    TAILQ_REMOVE(&runner->queue, j, link);
    runner->queued_count--;
    j->phase = RUNNING;
}

/* The queue needs no timer: the running queries, but for a few that are slow by nature, have earlier deadlines than any
 * that waits. */
static void start_queued(route_runner *runner) {
    for (route_job *j = TAILQ_FIRST(&runner->queue), *next; j && runner->running_count < RUNNING_MAX; j = next) {
        next = TAILQ_NEXT(j, link);
        dequeue(runner, j);
        int cause = pthread_create(&j->thread, NULL, run_job, j);
        if (cause == 0) {
            runner->running_count++;
        } else {
            error_set(&j->failure, ERR_BUSY, "cannot start a thread for the query: %s", strerror(cause));
            answer(j);
        }
    }
}

static void enqueue(route_job *j) {
    route_runner *runner = j->runner;
    if (runner->queued_count >= QUEUED_MAX) {
        error_set(&j->failure, ERR_BUSY, "%zu queries are running and %zu are waiting; try again",
                  runner->running_count, runner->queued_count);
        answer(j);
        return;
    }
    j->call.body = buffer_slice(&j->body);
    j->cancel.deadline_ns = clock_steady_ns() + runner->config.query_timeout_ns;
    j->phase = QUEUED;
    TAILQ_INSERT_TAIL(&runner->queue, j, link);
    runner->queued_count++;
    start_queued(runner);
}

static void on_abandon(http_request *request, const error *why) {
    route_job *j = request->context;
    cancel_request(&j->cancel);
    if (j->phase == RUNNING) return;
    if (j->phase == QUEUED) dequeue(j->runner, j);
    if (why->kind == ERR_TIMEOUT) j->call.status = 408;
    j->failure = *why;
    answer(j);
}

/* The request */

static void on_body(http_request *request, bool ended) {
    route_job *j = request->context;
    size_t limit = j->call.route->max_body_bytes, declared = request->content_length;
    if (j->body.len > limit || (declared != HTTP_LENGTH_UNKNOWN && declared > limit)) {
        char text[UNITS_TEXT_MAX];
        j->call.status = 413;
        error_set(&j->failure, ERR_LIMIT, "the body is larger than the limit of %s", units_format_size(text, limit));
        answer(j);
    } else if (ended) {
        enqueue(j);
    } else if (buffer_reserve(&j->body, BODY_STEP_BYTES)) {
        http_read_body(request, &j->body, on_body);
    } else {
        account_explain(&j->memory, &j->failure);
        answer(j);
    }
}

static bool admit(route_job *j, const route_match *match, error *err) {
    route_call *call = &j->call;
    if (j->runner->draining && !call->route->on_loop) return error_fail(err, ERR_BUSY, REPLY_STOPPING_MESSAGE);
    for (size_t i = 0; i < match->arg_count; i++) {
        if (!route_decode(match->args[i], false, &call->head_memory, &call->args[i])) return error_no_memory(err);
    }
    return guard_route(j->runner->config.accounts, call, err);
}

void route_runner_start(route_runner *runner, http_request *request, const route_match *match) {
    route_job *j = calloc(1, sizeof *j);
    if (!j) {
        reply_error(request, 503, "out of memory");
        return;
    }
    const route *r = match->route;
    j->runner = runner;
    j->request = request;
    j->forwards = runner->config.follower && match->for_primary;
    j->arrived_ns = clock_steady_ns();
    j->cancel.deadline_ns = NEVER_NS;
    j->memory.from = runner->config.query_memory;
    /* What runs on the loop is small, and must work while queries hold all their memory. */
    j->body.account = j->reply.account = r->on_loop ? NULL : &j->memory;
    j->call = (route_call){
        .route = r,
        .request = request,
        .state = match->state,
        .engine = runner->config.engine,
        .catalog = runner->config.catalog,
        .families = runner->config.families,
        .apdex_ns = runner->config.apdex_ns,
        .cancel = &j->cancel,
        .memory = &j->memory,
        .scratch.account = &j->memory,
        .status = 200,
        .content_type = ROUTE_JSON,
        .out = &j->reply,
        .json.out = &j->reply,
    };
    request->context = j;
    request->on_abandon = on_abandon;

    if (!admit(j, match, &j->failure)) {
        answer(j);
    } else if (r->on_loop) {
        run_route(j);
        answer(j);
    } else if (r->max_body_bytes) {
        on_body(request, request->content_length == 0);
    } else {
        enqueue(j);
    }
}
