/* internal.h: what the files of the accounts share. Nothing outside this folder includes it. */
#pragma once

#include "accounts/credentials.h"
#include "accounts/token_cache.h"
#include "accounts/users.h"

/* What the settings declare, which only declarations.c can see into. */
typedef struct declarations declarations;

struct accounts {
    accounts_config config;
    catalog *catalog;
    atomic_bool has_admin;
    passwords passwords;
    declarations *declared; /* It does not change once accounts_open has returned. */
    token_cache *ingest_tokens;
};

/* Creates `a->declared`, and makes the declared admin and projects if they are missing. */
bool declarations_apply(accounts *a, error *err);
/* Does nothing if `d` is NULL. */
void declarations_destroy(declarations *d);
/* Returns the declared token with this kind and digest, or NULL. */
const credential *declarations_find_token(const declarations *d, credential_kind kind, const secret_digest *digest);
/* Appends the `credential` of each declared token, of either kind. */
bool declarations_list_tokens(const declarations *d, buffer *out, error *err);
bool declarations_have_project(const declarations *d, project_id id);
