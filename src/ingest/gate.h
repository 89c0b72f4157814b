/* gate.h: admits request bodies into their share of memory, in order of arrival. It belongs to the loop's thread.
 *
 * A body gets its memory step by step as its bytes come, so what a client merely declares costs nothing. Bodies that
 * have part of their memory could then fill the share and all wait for each other. To prevent that, together they may
 * hold only half of it; one at a time, the leader, may go beyond, and so can always finish. */
#pragma once

#include <sys/queue.h>
#include <uv.h>

#include "base/buffer.h"

/* One request's place at the gate. The request embeds it. */
typedef struct gate_ticket gate_ticket;
struct gate_ticket {
    buffer body;          /* The owner fills this, but only the gate changes its capacity. */
    int64_t wait_left_ns; /* How much longer the request may wait, over all its steps. The owner may lower it. */
    bool waiting;         /* Whether a gate_ask is still undecided. */

    /* Only the gate uses the rest. */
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
    int64_t max_wait_ns;
    uint64_t arrivals;
    TAILQ_HEAD(gate_queue, gate_ticket) queue; /* The waiting tickets, by arrival. */
    gate_ticket *leader;
    size_t partial_bytes; /* What is held by bodies that may ask for more, other than the leader. */
    uv_timer_t timer;
    bool deciding;
} gate;

/* All bodies together may hold `limit_bytes`, and each may wait for `max_wait_ns` in all. */
void gate_open(gate *g, uv_loop_t *loop, size_t limit_bytes, int64_t max_wait_ns);
/* Every ticket must have left. The loop must run once more before `g` is freed. */
void gate_close(gate *g);

/* Initialises a ticket. `decided` ends each gate_ask, perhaps before that returns. Its failure is ERR_BUSY once the
 * ticket has waited for as long as it may, and ERR_LIMIT if it asks for more than the whole share. */
void gate_enter(gate *g, gate_ticket *t, void (*decided)(gate_ticket *ticket, const error *failure));
/* Asks to raise the body's capacity to `capacity`. `whole` promises that this is all it needs. */
void gate_ask(gate *g, gate_ticket *t, size_t capacity, bool whole);
/* Tells the gate that the body is complete. It keeps its memory, but will ask for no more. */
void gate_complete(gate *g, gate_ticket *t);
/* Frees the body and gives up the ticket's place. It may be called at any time, even during a wait. */
void gate_leave(gate *g, gate_ticket *t);
