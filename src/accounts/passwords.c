#include "accounts/passwords.h"

#include <sodium.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "base/text.h"
#include "base/utf8.h"

/* This cost is what OWASP recommends. It fits the share for decoding under the least memory limit. */
#define HASH_BYTES (19 * MIB)
#define HASH_PASSES 2
#define MEMORY_WAIT_NS (2 * SECOND_NS)

_Static_assert(sizeof(password_hash) == crypto_pwhash_argon2id_STRBYTES, "libsodium fills all of it");

void passwords_init(passwords *p, budget *memory) {
    uint64_t seed;
    randombytes_buf(&seed, sizeof seed);
    attempts_init(&p->failures, seed);
    mutex_init(&p->hashing);
    atomic_init(&p->waiting, 0);
    p->memory = memory;
}

void passwords_destroy(passwords *p) {
    attempts_destroy(&p->failures);
    mutex_destroy(&p->hashing);
}

bool password_validate(slice password, error *err) {
    size_t characters = 0;
    for (slice rest = password; rest.len; characters++) {
        if (utf8_next(&rest) < ' ') return error_fail(err, ERR_INVALID, "a password cannot hold a control character");
    }
    if (!utf8_valid(password)) return error_fail(err, ERR_INVALID, "a password must be UTF-8");
    if (characters >= PASSWORD_MIN_CHARACTERS && password.len <= PASSWORD_MAX_BYTES) return true;
    return error_fail(err, ERR_INVALID, "a password must have at least %d characters, and at most %d bytes",
                      PASSWORD_MIN_CHARACTERS, PASSWORD_MAX_BYTES);
}

static bool lock_for_hashing(passwords *p, error *err) {
    bool has_place = atomic_fetch_add(&p->waiting, 1) < PASSWORDS_WAITING_MAX;
    if (has_place) mutex_lock(&p->hashing);
    atomic_fetch_sub(&p->waiting, 1);
    if (has_place) return true;
    return error_fail(err, ERR_BUSY, "too many passwords are waiting to be checked; try again");
}

/* A hash may have been made with another cost than ours. */
static size_t cost_bytes(const password_hash *hash) {
    const char *start = strstr(hash->text, "$m=");
    uint64_t kib;
    if (!start || !text_to_u64((slice){start + 3, strcspn(start + 3, ",")}, &kib)) return HASH_BYTES;
    return MIN(kib, UINT32_MAX) * KIB;
}

/* Fills an empty `hash`, or tests one that is not. One keyboard gives "é" as one code point and another as two, so the
 * password is put into Unicode's form C first. */
static bool run_argon(passwords *p, slice password, password_hash *hash, bool *matches, error *err) {
    assert(mutex_is_held(&p->hashing));
    account own = {p->memory, clock_steady_ns() + MEMORY_WAIT_NS};
    account *memory = p->memory ? &own : NULL;
    size_t bytes = cost_bytes(hash);
    if (!account_charge(memory, bytes)) return account_fail(memory, err);
    utf8proc_uint8_t *normal = NULL;
    utf8proc_ssize_t length = utf8proc_map((const utf8proc_uint8_t *)password.ptr, (utf8proc_ssize_t)password.len,
                                           &normal, UTF8PROC_STABLE | UTF8PROC_COMPOSE);
    bool ok = length >= 0;
    *matches = false;
    if (ok && hash->text[0]) {
        *matches = crypto_pwhash_argon2id_str_verify(hash->text, (const char *)normal, length) == 0;
    } else if (ok) {
        ok = crypto_pwhash_argon2id_str(hash->text, (const char *)normal, length, HASH_PASSES, HASH_BYTES) == 0;
    }
    if (length > 0) sodium_memzero(normal, length);
    free(normal);
    account_refund(memory, bytes);
    if (!ok) return error_no_memory(err);
    return true;
}

bool passwords_hash(passwords *p, slice password, password_hash *out, error *err) {
    if (!password_validate(password, err) || !lock_for_hashing(p, err)) return false;
    *out = (password_hash){0};
    bool ok = run_argon(p, password, out, &(bool){0}, err);
    mutex_unlock(&p->hashing);
    return ok;
}

bool passwords_verify(passwords *p, attempt who, slice password, const password_hash *hash, password_verdict *out,
                      error *err) {
    *out = (password_verdict){.wait_ns = attempts_wait_ns(&p->failures, who, clock_steady_ns())};
    if (out->wait_ns) return true;
    if (!lock_for_hashing(p, err)) return false;
    /* The limit is checked again, or guesses that are sent together would all get past the limit. */
    out->wait_ns = attempts_wait_ns(&p->failures, who, clock_steady_ns());
    bool ok = true;
    if (out->wait_ns == 0) {
        password_hash copy = *hash;
        ok = run_argon(p, password, &copy, &out->right, err);
        if (ok) attempts_note(&p->failures, who, out->right, clock_steady_ns());
    }
    mutex_unlock(&p->hashing);
    return ok;
}
