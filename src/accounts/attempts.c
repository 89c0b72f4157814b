#include "accounts/attempts.h"

#include "accounts/networks.h"
#include "base/hash.h"

enum { PAIR, ADDRESS, ACCOUNT, KEY_COUNT };
static const unsigned limits[KEY_COUNT] = {
    [PAIR] = ATTEMPTS_PER_PAIR,
    [ADDRESS] = ATTEMPTS_PER_ADDRESS,
    [ACCOUNT] = ATTEMPTS_PER_ACCOUNT,
};

void attempts_init(attempts *a, uint64_t seed) {
    memset(a, 0, sizeof *a);
    a->seed = seed;
    mutex_init(&a->lock);
}

void attempts_destroy(attempts *a) { mutex_destroy(&a->lock); }

/* The result is never 0, which stands for all users or addresses. */
static uint64_t hash_of(const attempts *a, slice text) { return hash_seeded(text, a->seed) | 1; }

static void make_keys(const attempts *a, attempt who, attempts_counter keys[static KEY_COUNT]) {
    ip_address ip;
    slice address = slice_of(who.address);
    if (ip_address_parse(address, &ip)) address = slice_head(SLICE_OF_OBJECT(ip), IN6_IS_ADDR_V4MAPPED(&ip) ? 16 : 8);
    keys[PAIR] = (attempts_counter){.user = hash_of(a, slice_of(who.user)), .address = hash_of(a, address)};
    keys[ADDRESS] = (attempts_counter){.address = keys[PAIR].address};
    keys[ACCOUNT] = (attempts_counter){.user = keys[PAIR].user};
}

static unsigned failures_of(const attempts_counter *counter, int64_t now_ns) {
    return counter->until_ns > now_ns ? counter->failures : 0;
}

static attempts_counter *find(attempts *a, const attempts_counter *key, int64_t now_ns) {
    assert(mutex_is_held(&a->lock));
    for (attempts_counter *counter = a->counters; counter < a->counters + ATTEMPTS_COUNTERS; counter++) {
        if (counter->user == key->user && counter->address == key->address && failures_of(counter, now_ns))
            return counter;
    }
    return NULL;
}

static attempts_counter *add(attempts *a, const attempts_counter *key, int64_t now_ns) {
    assert(mutex_is_held(&a->lock));
    attempts_counter *least = a->counters;
    for (attempts_counter *counter = a->counters; counter < a->counters + ATTEMPTS_COUNTERS; counter++) {
        int order = COMPARE(failures_of(counter, now_ns), failures_of(least, now_ns));
        if (order < 0 || (order == 0 && counter->until_ns < least->until_ns)) least = counter;
    }
    *least = (attempts_counter){.user = key->user, .address = key->address, .until_ns = now_ns + ATTEMPTS_WINDOW_NS};
    return least;
}

int64_t attempts_wait_ns(attempts *a, attempt who, int64_t now_ns) {
    attempts_counter keys[KEY_COUNT];
    make_keys(a, who, keys);
    int64_t wait_ns = 0;
    mutex_lock(&a->lock);
    for (size_t i = 0; i < KEY_COUNT; i++) {
        const attempts_counter *counter = find(a, &keys[i], now_ns);
        if (counter && counter->failures >= limits[i]) wait_ns = MAX(wait_ns, counter->until_ns - now_ns);
    }
    mutex_unlock(&a->lock);
    return wait_ns;
}

/* Success clears the pair alone. Otherwise a guesser could clear an address with a login of their own. */
void attempts_note(attempts *a, attempt who, bool succeeded, int64_t now_ns) {
    attempts_counter keys[KEY_COUNT];
    make_keys(a, who, keys);
    mutex_lock(&a->lock);
    for (size_t i = 0; i < KEY_COUNT; i++) {
        attempts_counter *counter = find(a, &keys[i], now_ns);
        if (!succeeded) {
            if (!counter) counter = add(a, &keys[i], now_ns);
            counter->failures++;
        } else if (counter && i == PAIR) {
            counter->failures = 0;
        }
    }
    mutex_unlock(&a->lock);
}

void attempts_forget(attempts *a, const char *user_id) {
    uint64_t wanted = hash_of(a, slice_of(user_id));
    mutex_lock(&a->lock);
    for (attempts_counter *counter = a->counters; counter < a->counters + ATTEMPTS_COUNTERS; counter++) {
        if (counter->user == wanted) counter->failures = 0;
    }
    mutex_unlock(&a->lock);
}
