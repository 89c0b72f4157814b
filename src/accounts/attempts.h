/* attempts.h: limits the guessing of passwords. Any thread may call these functions.
 *
 * A failure counts against the pair of its account and its address, and, with higher limits, against each of the two.
 * So one guesser cannot lock an account's owner out, and many guessers cannot go on for long. */
#pragma once

#include "base/clock.h"
#include "base/mutex.h"

#define ATTEMPTS_PER_PAIR 5
#define ATTEMPTS_PER_ADDRESS 20
#define ATTEMPTS_PER_ACCOUNT 50
/* A counter expires this long after its first failure. */
#define ATTEMPTS_WINDOW_NS (15 * MINUTE_NS)
/* When all counters are in use, the one with the fewest failures is evicted. */
#define ATTEMPTS_COUNTERS 4096

typedef struct {
    uint64_t user, address; /* Each is a hash, or 0 if the counter is for every user or every address. */
    int64_t until_ns;
    unsigned failures;
} attempts_counter;

typedef struct {
    mutex lock;
    uint64_t seed;
    attempts_counter counters[ATTEMPTS_COUNTERS];
} attempts;

typedef struct {
    const char *user;
    const char *address; /* One IPv6 network of 64 bits counts as one address, since one client has it all. */
} attempt;

/* `seed` must be hard to guess. */
void attempts_init(attempts *a, uint64_t seed);
void attempts_destroy(attempts *a);

/* Returns how long this attempt must wait, or 0 if it may go ahead. `now_ns` is of the steady clock, here and below. */
int64_t attempts_wait_ns(attempts *a, attempt who, int64_t now_ns);
/* Counts the outcome of an attempt that went ahead. */
void attempts_note(attempts *a, attempt who, bool succeeded, int64_t now_ns);
/* Clears the failures of an account, which has been given a new password. */
void attempts_forget(attempts *a, const char *user_id);
