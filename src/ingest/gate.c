#include "ingest/gate.h"

#include <assert.h>

#include "base/clock.h"

void gate_open(gate *g, uv_loop_t *loop, size_t limit_bytes, int64_t max_wait_ns) {
    *g = (gate){.max_wait_ns = max_wait_ns};
    budget_init(&g->memory, "request bodies", limit_bytes);
    TAILQ_INIT(&g->queue);
    uv_timer_init(loop, &g->timer);
    g->timer.data = g;
}

void gate_close(gate *g) {
    assert(TAILQ_EMPTY(&g->queue) && !g->leader && g->partial_bytes == 0);
    budget_destroy(&g->memory);
    uv_close((uv_handle_t *)&g->timer, NULL);
}

void gate_enter(gate *g, gate_ticket *t, void (*decided)(gate_ticket *ticket, const error *failure)) {
    *t = (gate_ticket){
        .wait_left_ns = g->max_wait_ns, .decided = decided, .memory = {.from = &g->memory}, .arrival = g->arrivals++};
    t->body.account = &t->memory;
}

static void set_partial_bytes(gate *g, gate_ticket *t, size_t bytes) {
    g->partial_bytes = g->partial_bytes - t->partial_bytes + bytes;
    t->partial_bytes = bytes;
}

/* A body that gets all of its memory in one step never waits while holding any. */
static bool is_single_step(const gate_ticket *t) { return t->wants_whole && t->body.capacity == 0; }

static bool must_lead(const gate *g, const gate_ticket *t) {
    return !is_single_step(t) && g->partial_bytes - t->partial_bytes + t->wanted_bytes > g->memory.limit / 2;
}

static bool fits(gate *g, const gate_ticket *t) {
    return t->wanted_bytes - t->body.capacity <= g->memory.limit - budget_used(&g->memory);
}

static gate_ticket *next_to_admit(gate *g) {
    if (g->leader && g->leader->waiting && fits(g, g->leader)) return g->leader;
    gate_ticket *t;
    TAILQ_FOREACH(t, &g->queue, link) {
        /* One that waits for its turn to lead does not hold up smaller ones, since the leader may be slow. */
        if (g->leader && t != g->leader && must_lead(g, t)) continue;
        return fits(g, t) ? t : NULL;
    }
    return NULL;
}

static gate_ticket *next_to_expire(gate *g) {
    gate_ticket *first = NULL, *t;
    TAILQ_FOREACH(t, &g->queue, link) {
        if (!first || t->deadline_ns < first->deadline_ns) first = t;
    }
    return first;
}

static void stop_waiting(gate *g, gate_ticket *t) {
    assert(t->waiting);
    TAILQ_REMOVE(&g->queue, t, link);
    t->waiting = false;
    int64_t left_ns = t->deadline_ns - clock_steady_ns();
    t->wait_left_ns = MAX(left_ns, 0);
}

static void refuse(gate_ticket *t) {
    error err;
    account_explain(&t->memory, &err);
    t->decided(t, &err);
}

static void admit(gate *g, gate_ticket *t) {
    stop_waiting(g, t);
    char *data = account_realloc(&t->memory, t->body.data, t->body.capacity, t->wanted_bytes);
    if (!data) {
        refuse(t);
        return;
    }
    if (must_lead(g, t)) {
        assert(!g->leader || g->leader == t);
        g->leader = t;
    }
    set_partial_bytes(g, t, t == g->leader || is_single_step(t) ? 0 : t->wanted_bytes);
    t->body.data = data;
    t->body.capacity = t->wanted_bytes;
    t->decided(t, NULL);
}

static void on_timer(uv_timer_t *timer);

/* Decides for one ticket if it can. If not, it sets the timer for when it can. */
static bool decide_one(gate *g) {
    gate_ticket *t = next_to_admit(g);
    if (t) {
        admit(g, t);
        return true;
    }
    t = next_to_expire(g);
    if (!t) {
        uv_timer_stop(&g->timer);
        return false;
    }
    int64_t left_ns = t->deadline_ns - clock_steady_ns();
    if (left_ns > 0) {
        uv_timer_start(&g->timer, on_timer, (uint64_t)(left_ns / MILLISECOND_NS) + 1, 0);
        return false;
    }
    stop_waiting(g, t);
    refuse(t);
    return true;
}

/* A ticket's owner may call the gate while it hears of a decision; the outermost call does the work. */
static void decide(gate *g) {
    if (g->deciding) return;
    g->deciding = true;
    while (decide_one(g)) continue;
    g->deciding = false;
}

static void on_timer(uv_timer_t *timer) { decide(timer->data); }

void gate_ask(gate *g, gate_ticket *t, size_t capacity, bool whole) {
    assert(!t->waiting && capacity > t->body.capacity);
    if (capacity > g->memory.limit) {
        t->memory.too_large = true;
        refuse(t);
        return;
    }
    t->wanted_bytes = capacity;
    t->wants_whole = whole;
    t->deadline_ns = clock_steady_ns() + t->wait_left_ns;
    t->waiting = true;
    gate_ticket *before = TAILQ_LAST(&g->queue, gate_queue);
    while (before && before->arrival > t->arrival) before = TAILQ_PREV(before, gate_queue, link);
    if (before) {
        TAILQ_INSERT_AFTER(&g->queue, before, t, link);
    } else {
        TAILQ_INSERT_HEAD(&g->queue, t, link);
    }
    decide(g);
}

void gate_complete(gate *g, gate_ticket *t) {
    set_partial_bytes(g, t, 0);
    if (g->leader == t) g->leader = NULL;
    decide(g);
}

void gate_leave(gate *g, gate_ticket *t) {
    if (t->waiting) stop_waiting(g, t);
    buffer_free(&t->body);
    gate_complete(g, t);
}
