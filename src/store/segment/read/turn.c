#include "store/segment/read/turn.h"

#define TURNS_MIN 2
#define OVERSIZED_TURNS_MAX 2
/* A row group is oversized above this part of the budget. Up to that, TURNS_MIN of them fit along with their compressed
 * pages. */
#define OVERSIZED_SHARE 5
/* This is many times what it takes to read a row group. */
#define TURN_COUNTS_NS (100 * MILLISECOND_NS)
#define POLL_NS (20 * MILLISECOND_NS)

/* The turns of the whole process, which has one budget for queries. Those that wait are listed too, so that each has
 * only to look at the ones before it. */
static struct {
    mutex lock;
    pthread_cond_t ended;
    reading_turn *first;
} queue = {.lock = MUTEX_INITIALIZER, .ended = PTHREAD_COND_INITIALIZER};

static bool may_begin(const reading_turn *turn, size_t bytes_max, int64_t now_ns) {
    assert(mutex_is_held(&queue.lock));
    size_t all = 1, count = 1, bytes = turn->bytes;
    for (const reading_turn *earlier = queue.first; earlier != turn; earlier = earlier->next) {
        if (earlier->is_oversized != turn->is_oversized) continue;
        all++;
        if (earlier->counts_until_ns <= now_ns) continue;
        count++;
        bytes += earlier->bytes;
    }
    if (turn->is_oversized) return count == 1 && all <= OVERSIZED_TURNS_MAX;
    return count <= TURNS_MIN || bytes <= bytes_max;
}

bool reading_turn_take(reading_turn *turn, const budget *from, size_t bytes, const cancel *stop, error *err) {
    assert(bytes > 0);
    reading_turn_end(turn);
    *turn = (reading_turn){
        .bytes = bytes, .is_oversized = bytes > from->limit / OVERSIZED_SHARE, .counts_until_ns = NEVER_NS};
    mutex_lock(&queue.lock);
    reading_turn **end = &queue.first;
    while (*end) end = &(*end)->next;
    *end = turn;
    bool ok;
    while ((ok = cancel_check(stop, err)) && !may_begin(turn, from->limit / 2, clock_steady_ns()))
        mutex_wait_until(&queue.lock, &queue.ended, clock_steady_ns() + POLL_NS);
    turn->counts_until_ns = clock_steady_ns() + TURN_COUNTS_NS;
    mutex_unlock(&queue.lock);
    return ok;
}

void reading_turn_end(reading_turn *turn) {
    if (turn->bytes == 0) return;
    mutex_lock(&queue.lock);
    reading_turn **link = &queue.first;
    while (*link != turn) link = &(*link)->next;
    *link = turn->next;
    if (turn->next) pthread_cond_broadcast(&queue.ended);
    mutex_unlock(&queue.lock);
    *turn = (reading_turn){0};
}
