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
#include "codec/otlp/encode.h"
#include "http/reply.h"
#include "ingest/cors.h"
#include "ingest/internal.h"

/* A body's buffer starts at a first step, or at the whole size of a small body. It grows eightfold while that is cheap,
 * and then twofold. */
#define FIRST_STEP_BYTES (16 * KIB)
#define SMALL_BODY_BYTES (128 * KIB)
#define FAST_GROWTH_END_BYTES MIB
/* A request that has no time left to wait at the gate may still wait this long for a worker. */
#define WORKER_WAIT_MIN_NS SECOND_NS
/* How far a sender's clock may be ahead. Retention would never remove a row from the far future. */
#define FUTURE_MAX_NS DAY_NS
/* A sender must hear that we are busy before it gives up, so a request waits for all but this share of its timeout. */
#define TIMEOUT_SHARES 4

#define REFUSED_BEFORE_MESSAGE "they were refused when this request first came, and its other rows were stored then"

typedef struct {
    ingest *in;
    http_request *request;
    const ingest_receiver *receiver;
    otlp_format format; /* The format of the request and its answer. The payload may be rewritten in another. */
    int64_t retention_ns;

    gate_ticket ticket;   /* Holds the body. */
    bool complete;        /* Whether the whole body has arrived. */
    int64_t completed_ns; /* Steady time. */
    resend_ticket resend;
    receipt earlier; /* It is set if the request has been stored before. */

    job decoding;
    account scratch;
    buffer rewritten; /* The body that the engine gets in place of the sender's, if the two differ. */
    otlp_result result;
    engine_write write;

    bool failed;
    refusal cause;
    error failure;
} upload;

static bool is_on_decode_worker(const upload *u) { return workers_include_caller(u->in->decoders); }

bool upload_find_signal(const slice paths[static SIGNAL_COUNT], slice path, signal_kind *signal) {
    for (signal_kind candidate = 0; candidate < SIGNAL_COUNT; candidate++) {
        if (!slice_equal(path, paths[candidate])) continue;
        *signal = candidate;
        return true;
    }
    return false;
}

size_t upload_content_length(const http_request *request, slice received) {
    (void)received;
    return request->content_length;
}

void upload_add_advice(http_request *request, refusal cause, const char *encodings) {
    char number[TEXT_NUMBER_MAX];
    unsigned seconds = refusal_describe(cause)->retry_seconds;
    if (seconds) http_add_header(request, "Retry-After", text_from_i64(number, seconds));
    if (cause == REFUSED_UNAUTHENTICATED) http_add_header(request, "WWW-Authenticate", SLICE("Bearer"));
    if (cause == REFUSED_WRONG_METHOD) http_add_header(request, "Allow", SLICE("POST"));
    if (cause == REFUSED_UNSUPPORTED) http_add_header(request, "Accept-Encoding", slice_of(encodings));
}

static void refuse(ingest *in, const refusal_sender *sender, http_request *request, const ingest_receiver *receiver,
                   refusal cause, const char *message) {
    refusals_add_request(in->refusals, sender, cause, request->peer, message);
    receiver->refuse(request, cause, slice_of(message));
}

static refusal_sender sender_of(ingest *in, const http_request *request) {
    credential token;
    project meant;
    if (!guard_trace_export(in->config.accounts, request, &token, &meant)) return *REFUSAL_UNKNOWN_SENDER;
    refusal_sender sender = {.owner = meant.id};
    snprintf(sender.project_name, sizeof sender.project_name, "%s", meant.name);
    snprintf(sender.token_id, sizeof sender.token_id, "%s", token.id);
    snprintf(sender.token_name, sizeof sender.token_name, "%s", token.name);
    return sender;
}

void upload_refuse(ingest *in, http_request *request, const ingest_receiver *receiver, refusal cause,
                   const char *format, ...) {
    char message[2 * sizeof(error)];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    refusal_sender sender = sender_of(in, request);
    refuse(in, &sender, request, receiver, cause, message);
}

static void set_failure(upload *u, refusal cause, const error *failure) {
    u->failed = true;
    u->cause = cause;
    u->failure = *failure;
}

/* Returns `otherwise` for a failure that is not the request's own fault. */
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

/* Answers the request and frees the upload, on the loop. */
static void finish(http_request *request) {
    upload *u = request->context;
    assert(!is_on_decode_worker(u));
    ingest *in = u->in;
    u->write.payload.format = u->format;
    if (u->failed) {
        char message[2 * sizeof(error)];
        snprintf(message, sizeof message, "%s%s", u->failure.message, advice_for(u->cause));
        refuse(in, &(refusal_sender){.owner = u->write.payload.project}, request, u->receiver, u->cause, message);
    } else if (receipt_is_set(&u->earlier)) {
        otlp_result repeated = {.refused_total = u->earlier.refused_rows};
        if (repeated.refused_total) snprintf(repeated.message, sizeof repeated.message, "%s", REFUSED_BEFORE_MESSAGE);
        u->receiver->accept(request, &u->write.payload, &repeated);
    } else {
        refusals_add_rows(in->refusals, u->write.payload.project, &u->result, request->peer);
        u->receiver->accept(request, &u->write.payload, &u->result);
    }
    bool stored = !u->failed && receipt_is_set(&u->write.receipt);
    resends_leave(&in->resends, &u->resend, stored ? &u->write.receipt : NULL);
    batch_release(u->result.rows);
    buffer_free(&u->rewritten);
    gate_leave(&in->gate, &u->ticket);
    free(u);
}

static void fail(upload *u, refusal cause, const error *failure) {
    set_failure(u, cause, failure);
    finish(u->request);
}

/* Of a resend, only the rows without a time of their own are stored. */
static void store_what_is_new(upload *u) {
    if (!receipt_is_set(&u->earlier) || u->earlier.untimed_rows) {
        workers_submit(u->in->decoders, &u->decoding);
    } else {
        finish(u->request);
    }
}

/* The engine has found a receipt that this server lacked, since another server stored the request. */
static void start_over_as_resend(http_request *request) {
    upload *u = request->context;
    batch_release(u->result.rows);
    u->result.rows = NULL;
    u->write.stored_before = false;
    u->earlier = u->write.receipt;
    u->write.receipt = (receipt){0};
    resends_leave(&u->in->resends, &u->resend, &u->earlier);
    store_what_is_new(u);
}

/* Decoding and appending, off the loop */

/* This runs on any thread. */
static void on_written(engine_write *write, const error *failure) {
    upload *u = CONTAINER_OF(write, upload, write);
    if (!failure && write->stored_before) {
        http_resume(u->request, start_over_as_resend);
        return;
    }
    const ingest_config *config = &u->in->config;
    if (failure) {
        set_failure(u, cause_of(failure, REFUSED_STORAGE), failure);
    } else {
        config->on_stored(config->context, write->rows, write->payload.received_ns);
    }
    http_resume(u->request, finish);
}

static void count_omissions(otlp_result *result, const prometheus_omissions *omitted) {
    if (omitted->count == 0) return;
    if (result->refused_total == 0) snprintf(result->message, sizeof result->message, "%s", omitted->message);
    result->refused_total += omitted->count;
    result->refused[OTLP_BAD_POINT] += omitted->count;
}

static otlp_options decoding_options(upload *u) {
    ingest *in = u->in;
    const otlp_payload *payload = &u->write.payload;
    otlp_options options = {
        .max_inflated_bytes = in->config.max_request_bytes,
        .max_row_bytes = in->config.max_row_bytes,
        .oldest_ns = INT64_MIN,
        .newest_ns = INT64_MAX,
        .scratch_memory = in->config.scratch_memory,
        .row_memory = in->config.row_memory,
        .cache = &in->decoder_cache,
        .series_limit = in->series_limit,
        /* A resend that starts over may have been joined already, and then `rewritten` is its body. */
        .joined = payload->signal == SIGNAL_LOGS && u->rewritten.len == 0 ? &u->rewritten : NULL,
        .deadline_ns = u->scratch.deadline_ns,
    };
    /* Where the two clocks differ either may be right, so a row is refused only if it would be by both. */
    int64_t measured_ns = trusted_clock_measure().time_ns;
    if (u->retention_ns != NEVER_NS) {
        options.oldest_ns = MIN(payload->received_ns, measured_ns) - u->retention_ns;
        options.newest_ns = MAX(payload->received_ns, measured_ns) + FUTURE_MAX_NS;
    }
    /* Of a resend, only the rows without a time of their own are kept. Those are given the time of arrival. */
    if (receipt_is_set(&u->earlier)) options.oldest_ns = options.newest_ns = payload->received_ns;
    return options;
}

/* Sets `u->result`. */
static bool decode(upload *u, error *err) {
    ingest *in = u->in;
    otlp_payload *payload = &u->write.payload;
    if (clock_steady_ns() > u->completed_ns + MAX(u->ticket.wait_left_ns, WORKER_WAIT_MIN_NS))
        return error_fail(err, ERR_BUSY, "requests arrive faster than they can be decoded");

    otlp_options options = decoding_options(u);
    if (payload->signal == SIGNAL_METRICS) warm_up_once(in->warm_up, payload->project, WARM_UP_SERIES);

    prometheus_omissions omitted = {0};
    if (u->receiver->rewrite && !u->receiver->rewrite(in, payload, &u->rewritten, &omitted, err)) return false;
    if (!otlp_decode(payload, &options, &u->result, err)) {
        u->result.rows = NULL;
        return false;
    }
    if (options.joined && options.joined->len) otlp_replace_body(payload, buffer_slice(options.joined));
    count_omissions(&u->result, &omitted);

    /* A row that came without a time has ours, which says nothing about the sender's clock. */
    const batch *rows = u->result.rows;
    if (rows->count && rows->max_time_ns != payload->received_ns)
        trusted_clock_witness(payload->received_ns, rows->max_time_ns);
    return true;
}

/* Looks at each span beside those that came before it: nested server spans become one request, and endless names are
 * bounded. A replay of the write-ahead log knows nothing of earlier spans. So if any span changes, the write gets
 * another payload, which says what became of each. */
static bool apply_span_context(upload *u, error *err) {
    ingest *in = u->in;
    batch *spans = u->write.rows;
    bool changed = false;
    warm_up_once(in->warm_up, spans->project, WARM_UP_NESTING);
    if (!nesting_apply(in->nesting, spans, &changed, err) ||
        !name_limit_apply(in->name_limit, spans, clock_steady_ns(), &changed, err))
        return false;
    if (!changed) return true;

    assert(u->rewritten.len == 0);
    otlp_put_chosen(&u->rewritten, spans, NULL);
    otlp_replace_body(&u->write.payload, buffer_slice(&u->rewritten));
    u->write.refused_rows = SLICE("");
    return buffer_ok(&u->rewritten, err);
}

/* Fills in `u->write` from a result that has rows. */
static bool prepare_write(upload *u, error *err) {
    engine_write *write = &u->write;
    write->rows = u->result.rows;
    write->refused_rows = u->result.refused_rows;
    write->done = on_written;
    if (!receipt_is_set(&u->earlier)) write->receipt = resends_make_receipt(&u->resend, &write->payload, &u->result);
    if (write->payload.signal != SIGNAL_SPANS) return true;
    return apply_span_context(u, err);
}

static void decode_and_append(job *decoding) {
    upload *u = CONTAINER_OF(decoding, upload, decoding);
    assert(is_on_decode_worker(u));
    assert(u->complete && !u->failed && !u->result.rows);
    error err;
    bool ok = decode(u, &err);
    bool has_rows = ok && u->result.rows->count > 0;
    if (has_rows) ok = prepare_write(u, &err);
    if (!ok) set_failure(u, cause_of(&err, REFUSED_OVERLOADED), &err);

    if (ok && has_rows) {
        engine *e = u->in->config.engine;
        e->ops->append(e, &u->write);
    } else {
        http_resume(u->request, finish);
    }
}

/* Reading the body, on the loop */

static void store_unless_resent(resend_ticket *ticket) {
    upload *u = CONTAINER_OF(ticket, upload, resend);
    receipt found;
    resend_verdict outcome = resends_check(&u->in->resends, ticket, &found);
    if (outcome == RESEND_WAITING) return;
    if (outcome == RESEND_STORED) u->earlier = found;
    store_what_is_new(u);
}

/* Hands on an upload whose body is complete. */
static void submit(upload *u) {
    assert(!u->complete && !u->ticket.waiting);
    otlp_payload *payload = &u->write.payload;
    payload->body = buffer_slice(&u->ticket.body);
    payload->received_ns = clock_wall_ns();
    error err;
    if (u->receiver->unwrap && !u->receiver->unwrap(payload, &err)) {
        fail(u, cause_of(&err, REFUSED_INVALID), &err);
        return;
    }
    u->complete = true;
    u->completed_ns = clock_steady_ns();
    u->scratch =
        (account){.from = u->in->config.scratch_memory, .deadline_ns = u->completed_ns + u->ticket.wait_left_ns};
    u->rewritten.account = &u->scratch;
    u->decoding.run = decode_and_append;
    u->resend.request = resends_identify(payload, http_header(u->request, "idempotency-key"));
    u->resend.wake = store_unless_resent;
    gate_complete(&u->in->gate, &u->ticket);
    store_unless_resent(&u->resend);
}

static void fail_as_too_large(upload *u) {
    char limit[UNITS_TEXT_MAX];
    error err;
    error_set(&err, ERR_LIMIT,
              "the request is larger than the limit of %s; send smaller batches or raise --max-request-size",
              units_format_size(limit, u->in->config.max_request_bytes));
    fail(u, REFUSED_TOO_LARGE, &err);
}

static size_t next_capacity(size_t capacity) {
    if (capacity == 0) return FIRST_STEP_BYTES;
    return capacity < FAST_GROWTH_END_BYTES ? MIN(capacity * 8, FAST_GROWTH_END_BYTES) : capacity * 2;
}

/* Asks the gate for more memory, since more of the body is coming than its buffer can hold. */
static void grow_body(upload *u) {
    gate *g = &u->in->gate;
    size_t capacity = u->ticket.body.capacity, limit = u->in->config.max_request_bytes + u->receiver->prefix_bytes;
    size_t total = u->receiver->body_bytes(u->request, buffer_slice(&u->ticket.body));
    if (total == HTTP_LENGTH_UNKNOWN ? capacity >= limit : total > limit) {
        fail_as_too_large(u);
    } else if (total <= capacity) {
        fail(u, REFUSED_INVALID, &(error){ERR_INVALID, "the body goes on past the length that it declares"});
    } else if (total == HTTP_LENGTH_UNKNOWN) {
        /* Spare capacity must not turn a body that fits the share into one that does not. */
        size_t ceiling = MIN(limit, MAX(g->memory.limit, capacity + 1));
        gate_ask(g, &u->ticket, MIN(next_capacity(capacity), ceiling), false);
    } else {
        /* A body that can never fit asks for its whole size, and so is refused at once. */
        bool whole = total <= MAX(next_capacity(capacity), SMALL_BODY_BYTES) || total > g->memory.limit;
        gate_ask(g, &u->ticket, whole ? total : next_capacity(capacity), whole);
    }
}

static void on_body(http_request *request, bool ended) {
    if (ended) {
        submit(request->context);
    } else {
        grow_body(request->context);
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
    if (u->complete) return; /* The rows are stored even if nobody waits for the answer. */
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

static bool authorise(ingest *in, http_request *request, const ingest_receiver *receiver, project *target) {
    error err;
    const char *origins = in->config.cors_origins;
    bool origin_listed = origins && cors_allows(origins, http_header(request, "origin"));
    export_verdict outcome = guard_export(in->config.accounts, request, origin_listed, target, &err);
    if (outcome == EXPORT_ALLOWED) return true;
    upload_refuse(in, request, receiver, outcome == EXPORT_FORBIDDEN ? REFUSED_FORBIDDEN : REFUSED_UNAUTHENTICATED,
                  "%s", err.message);
    return false;
}

void upload_start(ingest *in, http_request *request, const ingest_receiver *receiver, otlp_payload payload) {
    if (in->draining) {
        upload_refuse(in, request, receiver, REFUSED_STOPPING, REPLY_STOPPING_MESSAGE);
        return;
    }
    project target;
    if (!authorise(in, request, receiver, &target)) return;
    payload.project = target.id;
    upload *u = malloc(sizeof *u);
    if (!u) {
        upload_refuse(in, request, receiver, REFUSED_OVERLOADED, "out of memory");
        return;
    }
    *u = (upload){
        .in = in, .request = request, .receiver = receiver, .format = payload.format, .write.payload = payload};
    u->retention_ns = in->config.retention_ns(in->config.context, &target, payload.signal);
    request->context = u;
    request->on_abandon = on_abandon;
    gate_enter(&in->gate, &u->ticket, on_decided);
    if (receiver->timeout_ns) {
        int64_t timeout_ns = receiver->timeout_ns(request);
        u->ticket.wait_left_ns = MIN(u->ticket.wait_left_ns, timeout_ns - timeout_ns / TIMEOUT_SHARES);
    }
    on_body(request, request->content_length == 0);
}
