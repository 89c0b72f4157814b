#include "load/load.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/mutex.h"
#include "base/pb.h"
#include "harness/interrupt.h"
#include "harness/samples.h"
#include "target/grpc_client.h"

#define REQUEST_TIMEOUT_NS MINUTE_NS
/* A refused request is retried for this long. The pause between tries is what the server asks for, within bounds. */
#define RETRY_MAX_NS (5 * MINUTE_NS)
#define RETRY_PAUSE_MIN_NS (100 * MILLISECOND_NS)
#define RETRY_PAUSE_MAX_NS (5 * SECOND_NS)

typedef struct {
    load *load;
    pthread_t thread;
    target_client *http; /* A sender has either this or `grpc`. */
    grpc_client *grpc;
    workload_request request; /* The sender is working on this request, unless row_count is 0. */
} sender;

struct load {
    stream *stream;
    const target *target;
    load_plan plan;
    int64_t start_ns;

    mutex lock; /* This guards all that follows, the senders' requests and the stream's next row. */
    pthread_cond_t ended;
    uint64_t claimed_rows, claimed_requests;
    load_totals totals;
    buffer latencies;
    bool stopping, broken;
    error why;
    size_t started, running;
    sender senders[];
};

/* A request's place in the load's schedule. */
typedef struct {
    uint64_t number;
    int64_t due_ns;
} send_slot;

/* Gives the sender its next request and the time at which it is due. It returns false when there is no more to send. */
static bool claim(sender *s, send_slot *t) {
    load *l = s->load;
    const load_plan *plan = &l->plan;
    mutex_lock(&l->lock);
    int64_t offset_ns = plan->rate > 0 ? (int64_t)((double)l->claimed_rows / plan->rate * SECOND_NS) : 0;
    bool in_time = !plan->duration_ns || MAX(offset_ns, clock_steady_ns() - l->start_ns) < plan->duration_ns;
    size_t rows = in_time && !l->stopping ? MIN(plan->batch, plan->rows - l->claimed_rows) : 0;
    *t = (send_slot){.number = l->claimed_requests, .due_ns = l->start_ns + offset_ns};
    s->request = (workload_request){
        .first_row = l->stream->next_row,
        .row_count = rows,
        .now_ns = clock_wall_ns() + MAX(t->due_ns - clock_steady_ns(), 0),
    };
    l->claimed_requests++;
    l->claimed_rows += rows;
    if (!plan->pool) l->stream->next_row += rows;
    mutex_unlock(&l->lock);
    return rows > 0;
}

/* Fails unless the server stored every row. It may answer 200 and still say that it dropped some. */
static bool check_reply(const target_reply *reply, error *err) {
    if (reply->status / 100 != 2) return target_reply_fail(reply, err);
    pb_reader r = pb_open(reply->body);
    for (pb_field partial; pb_next(&r, &partial);) {
        pb_reader inner = pb_open(partial.tag == PB_LEN(1) ? partial.bytes : SLICE(""));
        for (pb_field f; pb_next(&inner, &f);) {
            if (f.tag == PB_VARINT(1) && f.number) {
                return error_fail(err, ERR_INVALID, "the server rejected %" PRIu64 " rows of a request", f.number);
            }
        }
    }
    return true;
}

/* Sends a request once, and counts the attempt. It fails with ERR_BUSY if the server asks for the request again later.
 */
static bool post(sender *s, const built_request *built, const char *key, target_reply *reply, error *err) {
    static const char *const PATHS[SIGNAL_COUNT] = {
        [SIGNAL_SPANS] = "/v1/traces",
        [SIGNAL_LOGS] = "/v1/logs",
        [SIGNAL_METRICS] = "/v1/metrics",
    };
    load *l = s->load;
    signal_kind signal = l->stream->signal;
    bool answered;
    if (s->grpc) {
        answered = grpc_client_export(s->grpc, signal, built->bytes, key, REQUEST_TIMEOUT_NS, reply, err);
    } else {
        answered = target_client_post(s->http, PATHS[signal], built->bytes, key, REQUEST_TIMEOUT_NS, reply, err);
    }
    bool ok = answered && check_reply(reply, err);
    bool refused = answered && (reply->status == 429 || reply->status == 503);
    if (refused) err->kind = ERR_BUSY;

    mutex_lock(&l->lock);
    l->totals.requests++;
    l->totals.refused += refused;
    l->totals.failed += !ok && !refused;
    if (ok) {
        l->totals.rows += built->entry.request.row_count;
        samples_add(&l->latencies, (double)reply->elapsed_ns / MILLISECOND_NS);
    }
    mutex_unlock(&l->lock);
    return ok;
}

static bool send_fresh(sender *s, request_builder *b, send_slot t, error *err) {
    built_request built;
    if (!request_builder_build(b, &s->request, &built, err) || !interrupt_sleep(t.due_ns - clock_steady_ns(), err))
        return false;
    int64_t deadline_ns = clock_steady_ns() + RETRY_MAX_NS;
    for (target_reply reply = {0}; !post(s, &built, NULL, &reply, err);) {
        if (err->kind != ERR_BUSY) return false;
        if (clock_steady_ns() > deadline_ns) return error_wrap(err, "a request was refused for five minutes");
        if (!interrupt_sleep(CLAMP(reply.retry_after_ns, RETRY_PAUSE_MIN_NS, RETRY_PAUSE_MAX_NS), err)) return false;
    }
    return request_list_add(&s->load->stream->acknowledged, &built.entry, err);
}

static bool send_from_pool(sender *s, send_slot t, error *err) {
    const buffer *requests = &s->load->plan.pool->requests;
    const built_request *built =
        &BUFFER_ITEMS(requests, built_request)[t.number % BUFFER_COUNT(requests, built_request)];
    /* A pool that runs out starts over. A new key makes the server store each body again, and not take it for a resend.
     */
    char key[48];
    snprintf(key, sizeof key, "%" PRId64 "-%" PRIu64, s->load->start_ns, t.number);
    if (!interrupt_sleep(t.due_ns - clock_steady_ns(), err)) return false;
    target_reply reply;
    if (post(s, built, key, &reply, err)) return true;
    return interrupt_check(err); /* The failure has been counted, and only an interrupt ends the load. */
}

static bool open_connection(sender *s, error *err) {
    const target *t = s->load->target;
    const options *o = t->options;
    if (o->grpc) return grpc_client_open(t->grpc_address, options_headers(o), o->compression, &s->grpc, err);
    return target_client_open(t->url, options_headers(o), o->compression, &s->http, err);
}

/* Ends the load with an error, unless an earlier one has. */
static void fail_load(load *l, const error *why) {
    assert(mutex_is_held(&l->lock));
    if (l->broken) return;
    l->stopping = true;
    l->broken = true;
    l->why = *why;
}

static void *run_sender(void *context) {
    sender *s = context;
    load *l = s->load;
    const options *o = l->target->options;
    request_builder b = {.workload = l->stream->workload, .compression = o->compression};
    error err;
    bool ok = open_connection(s, &err);
    send_slot slot;
    while (ok && claim(s, &slot)) {
        if (l->plan.pool) {
            ok = send_from_pool(s, slot, &err);
        } else {
            ok = send_fresh(s, &b, slot, &err);
        }
    }
    target_client_close(s->http);
    grpc_client_close(s->grpc);
    request_builder_free(&b);

    mutex_lock(&l->lock);
    if (!ok) fail_load(l, &err);
    l->totals.elapsed_ns = clock_steady_ns() - l->start_ns;
    l->running--;
    if (l->running == 0) pthread_cond_broadcast(&l->ended);
    mutex_unlock(&l->lock);
    return NULL;
}

bool load_start(stream *s, const target *t, const load_plan *plan, load **out, error *err) {
    assert(!plan->pool || plan->pool->rows > 0);
    load *l = calloc(1, sizeof *l + plan->connections * sizeof(sender));
    if (!l) return error_no_memory(err);
    *l = (load){.stream = s, .target = t, .plan = *plan, .start_ns = clock_steady_ns()};
    mutex_init(&l->lock);
    pthread_cond_init(&l->ended, NULL);
    mutex_lock(&l->lock);
    for (; l->started < plan->connections; l->started++, l->running++) {
        sender *next = &l->senders[l->started];
        next->load = l;
        if (pthread_create(&next->thread, NULL, run_sender, next) == 0) continue;
        error why;
        error_set(&why, ERR_LIMIT, "cannot start a thread for each of %zu connections", plan->connections);
        fail_load(l, &why);
        break;
    }
    mutex_unlock(&l->lock);
    *out = l;
    return true;
}

bool load_wait(load *l, int64_t timeout_ns) {
    int64_t deadline_ns = clock_steady_ns() + timeout_ns;
    mutex_lock(&l->lock);
    while (l->running && mutex_wait_until(&l->lock, &l->ended, deadline_ns)) continue;
    bool ended = !l->running;
    mutex_unlock(&l->lock);
    return ended;
}

void load_stop(load *l) {
    mutex_lock(&l->lock);
    l->stopping = true;
    mutex_unlock(&l->lock);
}

uint64_t load_rows(load *l) {
    mutex_lock(&l->lock);
    uint64_t rows = l->totals.rows;
    mutex_unlock(&l->lock);
    return rows;
}

int64_t load_acknowledged_before_ns(load *l) {
    mutex_lock(&l->lock);
    const workload *w = l->stream->workload;
    workload_request next = {.first_row = l->stream->next_row, .row_count = 1, .now_ns = clock_wall_ns()};
    int64_t before_ns = workload_earliest_ns(w, &next);
    for (const sender *s = l->senders; s < l->senders + l->started; s++) {
        if (s->request.row_count) before_ns = MIN(before_ns, workload_earliest_ns(w, &s->request));
    }
    mutex_unlock(&l->lock);
    return before_ns;
}

bool load_finish(load *l, load_totals *totals, error *err) {
    for (size_t i = 0; i < l->started; i++) pthread_join(l->senders[i].thread, NULL);
    *totals = l->totals;
    totals->p50_ms = samples_percentile(&l->latencies, 50);
    totals->p99_ms = samples_percentile(&l->latencies, 99);
    bool ok = !l->broken;
    if (!ok) *err = l->why;
    buffer_free(&l->latencies);
    pthread_cond_destroy(&l->ended);
    mutex_destroy(&l->lock);
    free(l);
    return ok;
}
