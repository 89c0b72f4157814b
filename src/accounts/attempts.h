/* attempts.h: limits the guessing of passwords. Any thread may call these.
 *
 * Failures count against the pair of an account and an address, and with more patience against each of the two. So one
 * guesser cannot lock an account's owner out, and many cannot go on for long. */
#pragma once

#include "base/clock.h"
#include "base/mutex.h"

#define ATTEMPTS_PER_PAIR 5
#define ATTEMPTS_PER_ADDRESS 20
#define ATTEMPTS_PER_ACCOUNT 50
/* Counted from the first failure. */
#define ATTEMPTS_WINDOW_NS (15 * MINUTE_NS)
/* When all are in use, that with the fewest failures makes way. */
#define ATTEMPTS_COUNTERS 4096

typedef struct {
    uint64_t user, address; /* Hashes, or 0 for all. */
    int64_t until_ns;
    unsigned failures;
} attempts_counter;

typedef struct {
    mutex lock;
    uint64_t seed;
    attempts_counter tallies[ATTEMPTS_COUNTERS];
} attempts;

typedef struct {
    const char *user;
    const char *address; /* One IPv6 network of 64 bits counts as one address, since one client has it all. */
} attempt;

/* `seed` must be hard to guess. */
void attempts_init(attempts *a, uint64_t seed);
void attempts_destroy(attempts *a);

/* How long this one must wait, or 0. Times are steady. */
int64_t attempts_wait_ns(attempts *a, attempt who, int64_t now_ns);
void attempts_note(attempts *a, attempt who, bool succeeded, int64_t now_ns);
/* For an account with a new password. */
void attempts_forget(attempts *a, const char *user_id);
