#include "accounts/accounts.h"

#include <sodium.h>
#include <stdlib.h>

#include "accounts/internal.h"

bool accounts_refresh(accounts *a, error *err) {
    user_counts counts;
    token_cache_invalidate(a->ingest_tokens);
    if (!users_count(a, &counts, err)) return false;
    if (counts.admins > 0) atomic_store(&a->has_admin, true);
    return true;
}

bool accounts_check_document(const char *collection, const json_t *stored, error *err) {
    if (users_check_document(collection, stored, err) && credentials_check_document(collection, stored, err))
        return true;
    err->kind = ERR_INVALID;
    return false;
}

/* A file that was edited wrongly should stop the start, and not some request much later. */
static bool check_stored(accounts *a, error *err) {
    if (accounts_refresh(a, err) && credentials_check_stored(a->catalog, err)) return true;
    return error_wrap(err, "cannot open the settings");
}

bool accounts_open(const accounts_config *config, accounts **out, error *err) {
    if (sodium_init() < 0) return error_fail(err, ERR_IO, "the system has no source of random numbers");
    accounts *a = calloc(1, sizeof *a);
    if (!a) return error_no_memory(err);
    a->ingest_tokens = token_cache_create();
    if (!a->ingest_tokens) {
        free(a);
        return error_no_memory(err);
    }
    a->config = *config;
    a->catalog = config->catalog;
    passwords_init(&a->passwords, config->memory);
    if (!check_stored(a, err) || !declarations_apply(a, err)) {
        accounts_close(a);
        return false;
    }
    *out = a;
    return true;
}

void accounts_close(accounts *a) {
    if (!a) return;
    passwords_destroy(&a->passwords);
    declarations_destroy(a->declared);
    token_cache_destroy(a->ingest_tokens);
    free(a);
}

bool accounts_have_admin(const accounts *a) { return atomic_load(&a->has_admin); }
