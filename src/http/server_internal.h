/* server_internal.h: what connections and exchanges share with their server. Private to this folder. */
#pragma once

#include <sys/queue.h>

#include "base/clock.h"
#include "base/mutex.h"
#include "http/server.h"

#define HTTP_READ_MAX_BYTES (64 * KIB)

typedef struct connection connection;
typedef struct exchange exchange;

typedef enum {
    HTTP_SERVER_RUNNING,
    HTTP_SERVER_DRAINING, /* Requests from before the stop are unanswered. */
    HTTP_SERVER_CLOSING,  /* It no longer listens, and connections close as they fall idle. */
    HTTP_SERVER_CLOSED,
} http_server_phase;

struct http_server {
    uv_loop_t *loop;
    http_options options;
    http_server_phase phase;
    unsigned open_handles; /* While it is closing: libuv's handles that have not closed yet. */

    SLIST_HEAD(, acceptor) acceptors;
    uv_timer_t accept_timer; /* Runs while accepting is paused. */
    uv_timer_t grace_timer;  /* Runs from the stop until the remaining connections are cut. */

    LIST_HEAD(, connection) connections;
    size_t connection_count;
    /* Connections with work to do. Putting it off until the loop is about to sleep keeps handlers from being entered
     * again while they call us. */
    TAILQ_HEAD(, connection) woken;
    uv_prepare_t before_sleep;

    size_t request_count;        /* Requests that handlers have and have not answered. */
    size_t preceding_stop_count; /* How many of those requests came before the stop. */

    budget early_memory; /* For the body that an HTTP/2 client may send before it is asked. */
    account early_account;

    /* Requests that other threads have passed to http_resume. The lock guards the queue, and nothing else here. */
    mutex resumed_lock;
    STAILQ_HEAD(exchange_queue, exchange) resumed;
    uv_async_t resumed_signal;

    time_t date_second; /* The second that `date` holds. */
    char date[32];
    char scratch[HTTP_READ_MAX_BYTES]; /* Every connection reads into this, so an idle one holds no buffer. */
};

/* Returns the loop's steady time, which moves in whole milliseconds. */
static inline int64_t http_server_now_ns(const http_server *s) { return (int64_t)uv_now(s->loop) * MILLISECOND_NS; }

/* Returns the time by which a transfer that starts now must have made progress. */
static inline int64_t http_server_read_deadline_ns(const http_server *s) {
    return http_server_now_ns(s) + s->options.read_timeout_ns;
}

/* Returns a transfer's deadline once `bytes` have moved. Credit is capped, so a fast start does not pay for a long
 * stall. */
static inline int64_t http_server_paced_deadline_ns(const http_server *s, int64_t deadline_ns, size_t bytes) {
    return MIN(http_server_read_deadline_ns(s), deadline_ns + (int64_t)bytes * (SECOND_NS / HTTP_MIN_BYTES_PER_SECOND));
}

/* Returns the value for a Date header. It lasts until the next call. */
const char *http_server_date(http_server *s);
