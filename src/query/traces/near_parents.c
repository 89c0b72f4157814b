#include "query/traces/near_parents.h"

#include "model/block/record_block.h"
#include "query/scan/partitions.h"

/* The carry takes at most this share of the memory for queries. */
#define CARRY_SHARE 8
#define CARRY_SPANS_MIN ((size_t)1024)
/* Clocks differ, and some children start after their parent has ended. So the spans in this share of a block's time, at
 * either end of it, are carried. */
#define EDGE_SHARE 256

/* ---- Joining some spans with each other ---- */

/* A hash table with chains. Each number in it is one more than a span's index, or 0 for none. */
typedef struct {
    call_span *spans;
    uint16_t *first, *next;
    unsigned shift;
} span_index;

static bool index_spans(span_index *x, call_span *spans, size_t count, arena *memory, error *err) {
    assert(count > 0 && count <= BLOCK_ROWS_MAX);
    unsigned bits = 2 + (63 - (unsigned)__builtin_clzll(count));
    *x = (span_index){.spans = spans,
                      .first = ARENA_ARRAY(memory, uint16_t, (size_t)1 << bits),
                      .next = arena_alloc(memory, (count + 1) * sizeof(uint16_t)),
                      .shift = 64 - bits};
    if (!x->first || !x->next) return account_fail(memory->account, err);
    for (size_t i = 0; i < count; i++) {
        uint16_t *first = &x->first[spans[i].hash >> x->shift];
        x->next[i + 1] = *first;
        *first = (uint16_t)(i + 1);
    }
    return true;
}

/* Returns the first span with the hash, from `at` on in its chain. */
static inline size_t find_from(const span_index *x, size_t at, uint64_t hash) {
    while (at && x->spans[at - 1].hash != hash) at = x->next[at];
    return at;
}

/* A library above a driver has a span of its own for each query, which is not a second call. This takes back the calls
 * of that span and of any copies of it, once. */
static void withdraw_wrapper(const span_index *x, size_t at, call_tally *tally) {
    for (uint64_t hash = x->spans[at - 1].hash; at; at = find_from(x, x->next[at], hash)) {
        call_span *wrapper = &x->spans[at - 1];
        if (wrapper->flags & CALL_IS_WITHDRAWN) return;
        call_tally_withdraw(tally, wrapper->class, call_span_sum(wrapper));
        wrapper->flags |= CALL_IS_WITHDRAWN;
    }
}

static bool join(call_span *spans, size_t count, call_tally *tally, arena *memory, error *err) {
    span_index x;
    if (!index_spans(&x, spans, count, memory, err)) return false;
    for (call_span *child = spans; child < spans + count; child++) {
        if (!(child->flags & CALL_SEEKS_PARENT)) continue;
        size_t at = find_from(&x, x.first[child->parent >> x.shift], child->parent);
        if (!at) continue;
        span_class parent = spans[at - 1].class;
        if (child->class.traits & parent.traits & CLASS_QUERIES) withdraw_wrapper(&x, at, tally);
        if (call_span_crosses(child, parent)) {
            /* Whether this one counts depends on its siblings, which only the second scan is sure to see. */
            if (call_span_is_nested(child) && child->class.service != parent.service) continue;
            call_tally_add_child(tally, child, parent);
        }
        child->flags &= ~CALL_SEEKS_PARENT;
    }
    return call_tally_ok(tally, err);
}

/* ---- The carry ---- */

void near_parents_init(near_parents *n, orphans *left, call_tally *tally, const query *q) {
    account *memory = q->memory;
    size_t fitting = query_memory_room(q) / CARRY_SHARE / (sizeof(call_span) + sizeof(trace_id));
    *n = (near_parents){.orphans = left,
                        .tally = tally,
                        .spans.account = memory,
                        .traces.account = memory,
                        .capacity = CLAMP(fitting, CARRY_SPANS_MIN, BLOCK_ROWS_MAX),
                        .scratch.account = memory};
    mutex_init(&n->lock);
}

static void free_carry(near_parents *n) {
    buffer_free(&n->spans);
    buffer_free(&n->traces);
    arena_free(&n->scratch);
}

void near_parents_free(near_parents *n) {
    free_carry(n);
    mutex_destroy(&n->lock);
}

static size_t carried_count(const near_parents *n) { return BUFFER_COUNT(&n->spans, call_span); }

/* Joins the carry, and then drops so many of its oldest spans. */
static bool settle(near_parents *n, size_t dropped, error *err) {
    assert(mutex_is_held(&n->lock));
    call_span *spans = BUFFER_ITEMS(&n->spans, call_span);
    const trace_id *traces = BUFFER_ITEMS(&n->traces, trace_id);
    arena_reset(&n->scratch);
    if (!join(spans, carried_count(n), n->tally, &n->scratch, err)) return false;
    for (size_t i = 0; i < dropped; i++) {
        if (spans[i].flags & CALL_SEEKS_PARENT && !orphans_add(n->orphans, &spans[i], &traces[i], err)) return false;
    }
    buffer_remove(&n->spans, 0, dropped * sizeof *spans);
    buffer_remove(&n->traces, 0, dropped * sizeof *traces);
    return true;
}

static bool carry(near_parents *n, const call_span *span, const trace_id *trace, error *err) {
    if (carried_count(n) == n->capacity && !settle(n, n->capacity / 2, err)) return false;
    if (!BUFFER_PUSH(&n->spans, *span) || !BUFFER_PUSH(&n->traces, *trace)) return account_fail(n->spans.account, err);
    return true;
}

/* Lists the places in `spans` of those to carry, and returns their number. A small block may be in order of arrival
 * and not of time, and has cost its engine far more than carrying all of it does. */
static size_t choose_carried(const column_block *b, row_selection rows, const call_span *spans, uint16_t *out) {
    int64_t edge_ns = (b->max_ns - b->min_ns) / EDGE_SHARE;
    int64_t early_ns = b->rows <= RECORD_BLOCK_ROWS ? INT64_MAX : b->min_ns + edge_ns, late_ns = b->max_ns - edge_ns;
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        int64_t time_ns = b->time_ns[rows.rows[i]];
        bool is_at_edge = (time_ns <= early_ns) | (spans[i].duration_ns >= late_ns - time_ns);
        out[count] = (uint16_t)i;
        count += is_at_edge | ((spans[i].flags & CALL_SEEKS_PARENT) != 0);
    }
    return count;
}

bool near_parents_add(near_parents *n, column_block *b, row_selection rows, call_span *spans, call_tally *tally,
                      error *err) {
    if (!block_load(b, BLOCK_TIME, err) || !join(spans, rows.count, tally, b->memory, err)) return false;
    uint16_t *chosen = arena_alloc(b->memory, rows.count * sizeof *chosen);
    if (!chosen) return account_fail(b->memory->account, err);
    size_t count = choose_carried(b, rows, spans, chosen);
    bool ok = true;
    mutex_lock(&n->lock);
    for (size_t i = 0; ok && i < count; i++) ok = carry(n, &spans[chosen[i]], &b->trace[rows.rows[chosen[i]]], err);
    if (!ok) free_carry(n); /* Other workers may still call, and must not find it half changed. */
    mutex_unlock(&n->lock);
    return ok;
}

bool near_parents_finish(near_parents *n, error *err) {
    mutex_lock(&n->lock);
    bool ok = carried_count(n) == 0 || settle(n, carried_count(n), err);
    free_carry(n);
    mutex_unlock(&n->lock);
    return ok;
}
