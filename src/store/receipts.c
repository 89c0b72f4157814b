/* A set is a ring of receipts in their order of arrival, with hash chains through it that lead from newer to older.
 * Each receipt has a position, which counts all that were ever added. Forgetting the oldest only raises `first`: a
 * chain ends where it reaches a position before that, so nothing is ever unlinked. */
#include "store/receipts.h"

#include <assert.h>
#include <stdlib.h>

#include "base/trusted_clock.h"

#define CAPACITY_MIN 256

typedef struct {
    receipt receipt;
    uint64_t older; /* The position of the next in its chain. */
    uint64_t chain; /* The position of the newest receipt whose hash leads to this slot. */
} slot;

struct receipt_set {
    account memory;
    size_t max_capacity;
    slot *slots;
    size_t capacity;     /* 0, or a power of two. */
    uint64_t first, end; /* Positions. They start at 1, so that a link of 0 leads nowhere. */
};

/* A clock that is put back must not keep a receipt alive for longer either. */
static bool is_recent(int64_t time_ns, int64_t now_ns) {
    return time_ns > now_ns - RECEIPT_LIFE_NS && time_ns < now_ns + RECEIPT_LIFE_NS;
}

/* Finds the age of a wall time. Returns false if it is recent by neither the wall clock nor the measured time. */
static bool find_age(int64_t time_ns, int64_t *age_ns) {
    int64_t now_ns = clock_wall_ns();
    if (!is_recent(time_ns, now_ns)) now_ns = trusted_clock_measure().time_ns;
    if (!is_recent(time_ns, now_ns)) return false;
    *age_ns = MAX(now_ns - time_ns, 0);
    return true;
}

bool receipt_time_is_recent(int64_t time_ns) { return find_age(time_ns, &(int64_t){0}); }

receipt_set *receipt_set_create(budget *memory, size_t max_bytes) {
    receipt_set *set = malloc(sizeof *set);
    if (!set) return NULL;
    *set = (receipt_set){.memory.from = memory, .max_capacity = max_bytes / sizeof(slot), .first = 1, .end = 1};
    return set;
}

void receipt_set_destroy(receipt_set *set) {
    if (!set) return;
    account_free(&set->memory, set->slots, set->capacity * sizeof(slot));
    free(set);
}

static slot *slot_at(const receipt_set *set, uint64_t number) { return &set->slots[number & (set->capacity - 1)]; }

static void put(receipt_set *set, const receipt *added) {
    assert(set->end - set->first < set->capacity);
    slot *own = slot_at(set, set->end);
    slot *bucket = slot_at(set, added->request.low);
    own->receipt = *added;
    own->older = bucket->chain;
    bucket->chain = set->end++;
}

/* Leaves the set as it is if there is no memory. */
static void resize(receipt_set *set, size_t capacity) {
    assert((capacity & (capacity - 1)) == 0);
    assert(set->end - set->first < capacity);
    slot *slots = account_realloc(&set->memory, NULL, 0, capacity * sizeof(slot));
    if (!slots) return;
    receipt_set old = *set;
    memset(slots, 0, capacity * sizeof(slot));
    set->slots = slots;
    set->capacity = capacity;
    set->end = set->first;
    for (uint64_t position = old.first; position < old.end; position++) put(set, &slot_at(&old, position)->receipt);
    account_free(&set->memory, old.slots, old.capacity * sizeof(slot));
}

void receipt_set_add(receipt_set *set, const receipt *added, int64_t now_ns) {
    if (!is_recent(added->time_ns, now_ns)) return;
    while (set->first < set->end && !is_recent(slot_at(set, set->first)->receipt.time_ns, now_ns)) set->first++;

    size_t count = set->end - set->first;
    size_t doubled = MAX(2 * set->capacity, CAPACITY_MIN);
    if (count == set->capacity && doubled <= set->max_capacity) resize(set, doubled);
    if (count < set->capacity / 4 && set->capacity > CAPACITY_MIN) resize(set, set->capacity / 2);
    if (set->capacity == 0) return;
    if (count == set->capacity) set->first++;
    put(set, added);
}

void receipt_set_load(receipt_set *set, const receipt *stored) {
    int64_t age_ns;
    if (!find_age(stored->time_ns, &age_ns)) return;
    int64_t now_ns = receipt_set_now_ns();
    receipt loaded = *stored;
    loaded.time_ns = now_ns - age_ns;
    receipt_set_add(set, &loaded, now_ns);
}

bool receipt_set_find(const receipt_set *set, hash128 request, int64_t now_ns, receipt *out) {
    if (set->capacity == 0) return false;
    for (uint64_t position = slot_at(set, request.low)->chain; position >= set->first;) {
        const slot *candidate = slot_at(set, position);
        if (hash128_equal(candidate->receipt.request, request)) {
            *out = candidate->receipt;
            return is_recent(out->time_ns, now_ns);
        }
        position = candidate->older;
    }
    return false;
}
