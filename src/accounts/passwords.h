/* passwords.h: hashes and checks passwords with argon2id. These block, so the event loop must not call them.
 *
 * A hash takes 19 MiB and much of a core, by design. So they are made one at a time, and charged to a budget. */
#pragma once

#include <stdatomic.h>

#include "accounts/attempts.h"
#include "base/budget.h"
#include "base/mutex.h"
#include "base/slice.h"

#define PASSWORD_MIN_CHARACTERS 8
#define PASSWORD_MAX_BYTES 1024
/* At most this many threads wait to hash. That is half of the query threads, so a flood of logins leaves the rest free.
 */
#define PASSWORDS_WAITING_MAX 16

/* A hash in the PHC format, which names its own cost: $argon2id$v=19$m=19456,t=2,p=1$SALT$HASH. It is empty if the user
 * has no password. */
typedef struct {
    char text[128];
} password_hash;

typedef struct {
    budget *memory;
    mutex hashing; /* It is held while a hash is made. */
    atomic_uint waiting;
    attempts failures;
} passwords;

/* `memory` may be NULL. */
void passwords_init(passwords *p, budget *memory);
void passwords_destroy(passwords *p);

/* Fails with ERR_INVALID, and a message that states the rule, unless this text may become a password. */
bool password_validate(slice password, error *err);
/* Validates and hashes a new password. Fails with ERR_BUSY if too many threads are waiting to hash. */
bool passwords_hash(passwords *p, slice password, password_hash *out, error *err);

typedef struct {
    bool right;
    int64_t wait_ns; /* Unless this is 0, there have been too many failures and the password was not looked at. */
} password_verdict;

/* Checks a password, and counts the attempt. A wrong password is a verdict, not a failure. No password is right for an
 * empty hash, but finding that out takes as long, so that the time tells nothing. */
bool passwords_verify(passwords *p, attempt who, slice password, const password_hash *hash, password_verdict *out,
                      error *err);
