/* An upload is on the loop's thread until its body is complete. It then belongs to a decode worker and to the engine in
 * turn, and comes back to the loop for its answer. */
#include "ingest/upload.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "accounts/guard.h"
#include "base/text.h"
#include "base/trusted_clock.h"
#include "base/units.h"
#include "ingest/cors.h"
#include "ingest/span_context.h"
#include "server/retention.h"

/* A body's room: a first step, or all of a small body, then eightfold while that is cheap, and then twofold. */
#define FIRST_STEP_BYTES (16 * KIB)
#define SMALL_BODY_BYTES (128 * KIB)
#define FAST_GROWTH_END_BYTES MIB
/* A request that has used up its patience, or was given none, may still wait this long for a worker. */
#define WORKER_WAIT_MIN_NS SECOND_NS
/* How far a sender's clock may be ahead. Retention would never remove a row from the far future. */
#define FUTURE_MAX_NS DAY_NS
/* A sender must hear that we are busy before it gives up, so a request waits for all but this share of its timeout. */
#define TIMEOUT_SHARES 4

#define REFUSED_BEFORE_MESSAGE "they were refused when this request first came, and its other rows were stored then"

typedef struct {
    server *server;
    http_request *request;
    const ingest_dialect *dialect;
    otlp_format format; /* Of the request and its answer. The payload may be rewritten in another. */
    int64_t retention_ns;
    gate_ticket ticket;
    bool complete;
    int64_t completed_ns; /* Steady time. */
    resend_ticket resend;
    receipt earlier; /* Set if the request is a resend. */
    job decoding;
    account scratch;
    buffer rewritten;
    otlp_result result;
    engine_write write;

    bool failed;
    refusal cause;
    error failure;
} upload;

bool ingest_find_signal(const slice paths[static SIGNAL_COUNT], slice path, signal_kind *signal) {
    for (*signal = 0; *signal < SIGNAL_COUNT; ++*signal) {
        if (slice_equal(path, paths[*signal])) return true;
    }
    return false;
}

size_t ingest_content_length(const http_request *request, slice received) {
    (void)received;
    return request->content_length;
}

void ingest_add_advice(http_request *request, refusal cause, const char *encodings) {
    char number[TEXT_NUMBER_MAX];
    unsigned seconds = refusal_describe(cause)->retry_seconds;
    if (seconds) http_add_header(request, "Retry-After", text_from_i64(number, seconds));
    if (cause == REFUSED_UNAUTHENTICATED) http_add_header(request, "WWW-Authenticate", SLICE("Bearer"));
    if (cause == REFUSED_WRONG_METHOD) http_add_header(request, "Allow", SLICE("POST"));
    if (cause == REFUSED_UNSUPPORTED) http_add_header(request, "Accept-Encoding", slice_of(encodings));
}

static void refuse(server *s, const refusal_sender *sender, http_request *request, const ingest_dialect *dialect,
                   refusal cause, const char *message) {
    refusals_add_request(&s->refusals, sender, cause, request->peer, message);
    dialect->refuse(request, cause, slice_of(message));
}

static refusal_sender sender_of(server *s, const http_request *request) {
    credential token;
    project meant;
    if (!guard_trace_export(s->accounts, request, &token, &meant)) return *REFUSAL_UNKNOWN_SENDER;
    refusal_sender sender = {.owner = meant.id};
    snprintf(sender.project_name, sizeof sender.project_name, "%s", meant.name);
    snprintf(sender.token_id, sizeof sender.token_id, "%s", token.id);
    snprintf(sender.token_name, sizeof sender.token_name, "%s", token.name);
    return sender;
}

void ingest_refuse(server *s, http_request *request, const ingest_dialect *dialect, refusal cause, const char *format,
                   ...) {
    char message[2 * sizeof(error)];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    refusal_sender sender = sender_of(s, request);
    refuse(s, &sender, request, dialect, cause, message);
}

static void note_failure(upload *u, refusal cause, const error *failure) {
    u->failed = true;
    u->cause = cause;
    u->failure = *failure;
}

/* Whatever is not the request's own fault is `otherwise`. */
static refusal cause_of(const error *failure, refusal otherwise) {
    switch (failure->kind) {
    case ERR_INVALID: return REFUSED_INVALID;
    case ERR_UNSUPPORTED: return REFUSED_UNSUPPORTED;
    case ERR_LIMIT: return REFUSED_TOO_LARGE;
    default: return otherwise;
    }
}

static const char *advice_for(refusal cause) {
    if (cause == REFUSED_TOO_LARGE) return "; nothing was stored";
    return cause == REFUSED_OVERLOADED ? "; the server is overloaded, so try again" : "";
}

static void finish(http_request *request) {
    upload *u = request->context;
    server *s = u->server;
    u->write.payload.format = u->format;
    if (u->failed) {
        char message[2 * sizeof(error)];
        snprintf(message, sizeof message, "%s%s", u->failure.message, advice_for(u->cause));
        refuse(s, &(refusal_sender){.owner = u->write.payload.project}, request, u->dialect, u->cause, message);
    } else if (receipt_is_set(&u->earlier)) {
        otlp_result repeated = {.refused_total = u->earlier.refused_rows};
        if (repeated.refused_total) snprintf(repeated.message, sizeof repeated.message, "%s", REFUSED_BEFORE_MESSAGE);
        u->dialect->accept(request, &u->write.payload, &repeated);
    } else {
        refusals_add_rows(&s->refusals, u->write.payload.project, &u->result, request->peer);
        u->dialect->accept(request, &u->write.payload, &u->result);
    }
    bool stored = !u->failed && receipt_is_set(&u->write.receipt);
    resends_leave(&s->resends, &u->resend, stored ? &u->write.receipt : NULL);
    batch_release(u->result.rows);
    buffer_free(&u->rewritten);
    gate_leave(&s->gate, &u->ticket);
    free(u);
}

static void fail(upload *u, refusal cause, const error *failure) {
    note_failure(u, cause, failure);
    finish(u->request);
}

/* Of a resend, only the rows without a time of their own are stored. */
static void store_what_is_new(upload *u) {
    if (!receipt_is_set(&u->earlier) || u->earlier.untimed_rows) {
        workers_submit(u->server->decoders, &u->decoding);
    } else {
        finish(u->request);
    }
}

/* The engine has a receipt that this server lacked. */
static void start_over_as_resend(http_request *request) {
    upload *u = request->context;
    batch_release(u->result.rows);
    u->result.rows = NULL;
    u->write.stored_before = false;
    u->earlier = u->write.receipt;
    u->write.receipt = (receipt){0};
    resends_leave(&u->server->resends, &u->resend, &u->earlier);
    store_what_is_new(u);
}

/* Off the loop */

static void on_written(engine_write *write, const error *failure) {
    upload *u = CONTAINER_OF(write, upload, write);
    if (!failure && write->stored_before) {
        http_resume(u->request, start_over_as_resend);
        return;
    }
    if (failure) note_failure(u, cause_of(failure, REFUSED_STORAGE), failure);
    if (!failure && u->server->alerts) alerts_note_rows(u->server->alerts, write->rows, write->payload.received_ns);
    http_resume(u->request, finish);
}

static void count_omissions(otlp_result *result, const prometheus_omissions *omitted) {
    if (omitted->count == 0) return;
    if (result->refused_total == 0) snprintf(result->message, sizeof result->message, "%s", omitted->message);
    result->refused_total += omitted->count;
    result->refused[OTLP_BAD_POINT] += omitted->count;
}

static bool decode(upload *u, error *err) {
    server *s = u->server;
    otlp_payload *payload = &u->write.payload;
    if (clock_steady_ns() > u->completed_ns + MAX(u->ticket.patience_ns, WORKER_WAIT_MIN_NS))
        return error_fail(err, ERR_BUSY, "requests arrive faster than they can be decoded");

    /* Where the two clocks differ either may be right, so a row is refused only if it would be by both. */
    int64_t retention_ns = u->retention_ns, measured_ns = trusted_clock_measure().time_ns;
    otlp_options options = {
        .max_inflated_bytes = s->config.max_request_bytes,
        .max_row_bytes = s->max_row_bytes,
        .oldest_ns = retention_ns == NEVER_NS ? INT64_MIN : MIN(payload->received_ns, measured_ns) - retention_ns,
        .newest_ns = retention_ns == NEVER_NS ? INT64_MAX : MAX(payload->received_ns, measured_ns) + FUTURE_MAX_NS,
        .scratch_memory = &s->scratch_memory,
        .row_memory = &s->row_memory,
        .cache = &s->decoder_cache,
        .series_limit = s->series_limit,
        .joined = payload->signal == SIGNAL_LOGS ? &u->rewritten : NULL,
        .deadline_ns = u->completed_ns + u->ticket.patience_ns,
    };
    /* Just the rows without a time of their own have this one. */
    if (receipt_is_set(&u->earlier)) options.oldest_ns = options.newest_ns = payload->received_ns;
    prometheus_omissions omitted = {0};
    u->scratch = (account){.from = &s->scratch_memory, .deadline_ns = options.deadline_ns};
    u->rewritten.account = &u->scratch;
    if (payload->signal == SIGNAL_METRICS) recall_once(s, payload->project, RECALL_SERIES);
    if ((u->dialect->rewrite && !u->dialect->rewrite(s, payload, &u->rewritten, &omitted, err)) ||
        !otlp_decode(payload, &options, &u->result, err)) {
        u->result.rows = NULL;
        return false;
    }
    if (options.joined && options.joined->len) otlp_replace_body(payload, buffer_slice(options.joined));
    count_omissions(&u->result, &omitted);
    /* A row that had no time has ours. */
    const batch *rows = u->result.rows;
    if (rows->count && rows->max_time_ns != payload->received_ns)
        trusted_clock_witness(payload->received_ns, rows->max_time_ns);
    return true;
}

static void decode_and_append(job *decoding) {
    upload *u = CONTAINER_OF(decoding, upload, decoding);
    error err;
    if (!decode(u, &err)) note_failure(u, cause_of(&err, REFUSED_OVERLOADED), &err);
    if (u->failed || u->result.rows->count == 0) {
        http_resume(u->request, finish);
        return;
    }
    u->write.rows = u->result.rows;
    u->write.refused_rows = u->result.refused_rows;
    if (!receipt_is_set(&u->earlier))
        u->write.receipt = resends_make_receipt(&u->resend, &u->write.payload, &u->result);
    if (u->write.payload.signal == SIGNAL_SPANS && !span_context_apply(u->server, &u->write, &u->rewritten, &err)) {
        note_failure(u, cause_of(&err, REFUSED_OVERLOADED), &err);
        http_resume(u->request, finish);
        return;
    }
    u->write.done = on_written;
    u->server->engine->ops->append(u->server->engine, &u->write);
}

/* Reading the body */

static void store_unless_resent(resend_ticket *ticket) {
    upload *u = CONTAINER_OF(ticket, upload, resend);
    receipt found;
    resend_verdict outcome = resends_check(&u->server->resends, ticket, &found);
    if (outcome == RESEND_WAITING) return;
    if (outcome == RESEND_STORED) u->earlier = found;
    store_what_is_new(u);
}

static void submit(upload *u) {
    otlp_payload *payload = &u->write.payload;
    payload->body = buffer_slice(&u->ticket.body);
    payload->received_ns = clock_wall_ns();
    error err;
    if (u->dialect->unwrap && !u->dialect->unwrap(payload, &err)) {
        fail(u, cause_of(&err, REFUSED_INVALID), &err);
        return;
    }
    u->complete = true;
    u->completed_ns = clock_steady_ns();
    u->decoding.run = decode_and_append;
    u->resend.request = resends_identify(payload, http_header(u->request, "idempotency-key"));
    u->resend.wake = store_unless_resent;
    gate_settle(&u->server->gate, &u->ticket);
    store_unless_resent(&u->resend);
}

static void fail_as_too_large(upload *u) {
    char limit[UNITS_TEXT_MAX];
    error err;
    error_set(&err, ERR_LIMIT,
              "the request is larger than the limit of %s; send smaller batches or raise --max-request-size",
              units_format_size(limit, u->server->config.max_request_bytes));
    fail(u, REFUSED_TOO_LARGE, &err);
}

static size_t next_capacity(size_t capacity) {
    if (capacity == 0) return FIRST_STEP_BYTES;
    return capacity < FAST_GROWTH_END_BYTES ? MIN(capacity * 8, FAST_GROWTH_END_BYTES) : capacity * 2;
}

/* More of the body is coming than there is room for. */
static void ask_for_room(upload *u) {
    gate *g = &u->server->gate;
    size_t capacity = u->ticket.body.capacity, limit = u->server->config.max_request_bytes + u->dialect->prefix_bytes;
    size_t total = u->dialect->body_bytes(u->request, buffer_slice(&u->ticket.body));
    if (total == HTTP_LENGTH_UNKNOWN ? capacity >= limit : total > limit) {
        fail_as_too_large(u);
    } else if (total <= capacity) {
        fail(u, REFUSED_INVALID, &(error){ERR_INVALID, "the body goes on past the length that it declares"});
    } else if (total == HTTP_LENGTH_UNKNOWN) {
        /* Spare room must not turn a body that fits the share into one that does not. */
        size_t ceiling = MIN(limit, MAX(g->memory.limit, capacity + 1));
        gate_ask(g, &u->ticket, MIN(next_capacity(capacity), ceiling), false);
    } else {
        /* One that can never fit asks for it all, and so hears that at once. */
        bool whole = total <= MAX(next_capacity(capacity), SMALL_BODY_BYTES) || total > g->memory.limit;
        gate_ask(g, &u->ticket, whole ? total : next_capacity(capacity), whole);
    }
}

static void on_body(http_request *request, bool ended) {
    if (ended) {
        submit(request->context);
    } else {
        ask_for_room(request->context);
    }
}

static void on_decided(gate_ticket *ticket, const error *failure) {
    upload *u = CONTAINER_OF(ticket, upload, ticket);
    if (failure) {
        fail(u, cause_of(failure, REFUSED_OVERLOADED), failure);
    } else {
        http_read_body(u->request, &ticket->body, on_body);
    }
}

static void on_abandon(http_request *request, const error *why) {
    upload *u = request->context;
    if (u->complete) return; /* A client that sends and goes has still sent. */
    if (why->kind == ERR_BUSY) {
        fail(u, REFUSED_OVERLOADED, why);
    } else if (u->ticket.waiting) {
        fail(u, REFUSED_OVERLOADED, &(error){ERR_BUSY, "the client left while it waited to be admitted"});
    } else if (why->kind == ERR_CANCELLED) {
        fail(u, REFUSED_INCOMPLETE, why);
    } else {
        fail(u, why->kind == ERR_TIMEOUT ? REFUSED_TOO_SLOW : REFUSED_MALFORMED_HTTP, why);
    }
}

static bool authorise(server *s, http_request *request, const ingest_dialect *dialect, project *target) {
    error err;
    const char *origins = s->config.cors_origins;
    bool origin_listed = origins && cors_allows(origins, http_header(request, "origin"));
    export_verdict outcome = guard_export(s->accounts, request, origin_listed, target, &err);
    if (outcome == EXPORT_ALLOWED) return true;
    ingest_refuse(s, request, dialect, outcome == EXPORT_FORBIDDEN ? REFUSED_FORBIDDEN : REFUSED_UNAUTHENTICATED, "%s",
                  err.message);
    return false;
}

void ingest_start(server *s, http_request *request, const ingest_dialect *dialect, otlp_payload payload) {
    if (s->stopping) {
        ingest_refuse(s, request, dialect, REFUSED_STOPPING, SERVER_STOPPING_MESSAGE);
        return;
    }
    project target;
    if (!authorise(s, request, dialect, &target)) return;
    payload.project = target.id;
    upload *u = malloc(sizeof *u);
    if (!u) {
        ingest_refuse(s, request, dialect, REFUSED_OVERLOADED, "out of memory");
        return;
    }
    *u = (upload){
        .server = s, .request = request, .dialect = dialect, .format = payload.format, .write.payload = payload};
    u->retention_ns = server_retention_ns(s, &target, payload.signal);
    request->context = u;
    request->on_abandon = on_abandon;
    gate_enter(&s->gate, &u->ticket, on_decided);
    if (dialect->timeout_ns) {
        int64_t timeout_ns = dialect->timeout_ns(request);
        u->ticket.patience_ns = MIN(u->ticket.patience_ns, timeout_ns - timeout_ns / TIMEOUT_SHARES);
    }
    on_body(request, request->content_length == 0);
}
