/* gate.h: admits request bodies into their share of memory, in order of arrival. It belongs to the loop's thread.
 *
 * A body gets its room step by step as its bytes come, so what a client merely declares costs nothing. Bodies that have
 * part of their room could then fill the share and all wait for each other. To prevent that, together they may hold
 * only half of it; one at a time, the leader, may go beyond, and so can always finish. */
#pragma once

#include <sys/queue.h>
#include <uv.h>

#include "base/buffer.h"

typedef struct gate_ticket gate_ticket;
struct gate_ticket {
    buffer body;         /* Fill it, but leave its capacity to the gate. */
    int64_t patience_ns; /* How much longer the request may wait. */
    bool waiting;

    /* The gate's. */
    void (*decided)(gate_ticket *ticket, const error *failure);
    account memory;
    uint64_t arrival;
    size_t wanted_bytes, partial_bytes;
    bool wants_whole;
    int64_t deadline_ns;
    TAILQ_ENTRY(gate_ticket) link;
};

typedef struct {
    budget memory;
    int64_t patience_ns;
    uint64_t arrivals;
    TAILQ_HEAD(gate_queue, gate_ticket) queue;
    gate_ticket *leader;
    size_t partial_bytes; /* Held by bodies that may ask for more, other than the leader. */
    uv_timer_t timer;
    bool deciding;
} gate;

void gate_open(gate *g, uv_loop_t *loop, size_t limit_bytes, int64_t patience_ns);
/* No ticket may be left. The loop must run once more before `g` goes. */
void gate_close(gate *g);

/* `decided` ends each gate_ask, perhaps before it returns. Its failure is ERR_BUSY when patience has run out, and
 * ERR_LIMIT for more than the whole share. */
void gate_enter(gate *g, gate_ticket *t, void (*decided)(gate_ticket *ticket, const error *failure));
/* Raises the body's capacity to `capacity`. `whole` promises that this is all it needs. */
void gate_ask(gate *g, gate_ticket *t, size_t capacity, bool whole);
/* The body is complete. */
void gate_settle(gate *g, gate_ticket *t);
/* At any time. Frees the body. */
void gate_leave(gate *g, gate_ticket *t);
