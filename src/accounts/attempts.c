#include "accounts/attempts.h"

#include "accounts/networks.h"
#include "base/hash.h"

enum { PAIR, ADDRESS, ACCOUNT, KEY_COUNT };
static const unsigned limits[KEY_COUNT] = {ATTEMPTS_PER_PAIR, ATTEMPTS_PER_ADDRESS, ATTEMPTS_PER_ACCOUNT};

void attempts_init(attempts *a, uint64_t seed) {
    memset(a, 0, sizeof *a);
    a->seed = seed;
    mutex_init(&a->lock);
}

void attempts_destroy(attempts *a) { mutex_destroy(&a->lock); }

static uint64_t hash_of(const attempts *a, slice text) { return hash_seeded(text, a->seed) | 1; }

static void make_keys(const attempts *a, attempt who, attempts_counter keys[static KEY_COUNT]) {
    ip_address ip;
    slice address = slice_of(who.address);
    if (ip_address_parse(address, &ip)) address = slice_head(SLICE_OF_OBJECT(ip), IN6_IS_ADDR_V4MAPPED(&ip) ? 16 : 8);
    keys[PAIR] = (attempts_counter){hash_of(a, slice_of(who.user)), hash_of(a, address)};
    keys[ADDRESS] = (attempts_counter){.address = keys[PAIR].address};
    keys[ACCOUNT] = (attempts_counter){.user = keys[PAIR].user};
}

static unsigned failures_of(const attempts_counter *t, int64_t now_ns) {
    return t->until_ns > now_ns ? t->failures : 0;
}

static attempts_counter *find(attempts *a, const attempts_counter *key, int64_t now_ns) {
    for (attempts_counter *t = a->tallies; t < a->tallies + ATTEMPTS_COUNTERS; t++) {
        if (t->user == key->user && t->address == key->address && failures_of(t, now_ns)) return t;
    }
    return NULL;
}

static attempts_counter *add(attempts *a, const attempts_counter *key, int64_t now_ns) {
    attempts_counter *least = a->tallies;
    for (attempts_counter *t = a->tallies; t < a->tallies + ATTEMPTS_COUNTERS; t++) {
        int order = COMPARE(failures_of(t, now_ns), failures_of(least, now_ns));
        if (order < 0 || (order == 0 && t->until_ns < least->until_ns)) least = t;
    }
    *least = (attempts_counter){key->user, key->address, now_ns + ATTEMPTS_WINDOW_NS};
    return least;
}

int64_t attempts_wait_ns(attempts *a, attempt who, int64_t now_ns) {
    attempts_counter keys[KEY_COUNT];
    make_keys(a, who, keys);
    int64_t wait_ns = 0;
    mutex_lock(&a->lock);
    for (size_t i = 0; i < KEY_COUNT; i++) {
        const attempts_counter *t = find(a, &keys[i], now_ns);
        if (t && t->failures >= limits[i]) wait_ns = MAX(wait_ns, t->until_ns - now_ns);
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
        attempts_counter *t = find(a, &keys[i], now_ns);
        if (!succeeded) {
            (t ? t : add(a, &keys[i], now_ns))->failures++;
        } else if (t && i == PAIR) {
            t->failures = 0;
        }
    }
    mutex_unlock(&a->lock);
}

void attempts_forget(attempts *a, const char *user_id) {
    uint64_t wanted = hash_of(a, slice_of(user_id));
    mutex_lock(&a->lock);
    for (attempts_counter *t = a->tallies; t < a->tallies + ATTEMPTS_COUNTERS; t++) {
        if (t->user == wanted) t->failures = 0;
    }
    mutex_unlock(&a->lock);
}
