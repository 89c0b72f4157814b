/* accounts.h: users, tokens and logins, which are kept in the catalog. docs/accounts.md says what they mean.
 *
 * guard.h checks each request against them. Admins change them through routes.h, and `pintail user` through control.h.
 */
#pragma once

#include "accounts/networks.h"
#include "api/route.h"

typedef struct accounts accounts;

/* docs/configuration.md gives the meaning of each setting. A text is NULL if it was not given. */
typedef struct {
    const char *admin_email, *admin_password;
    const char *projects, *ingest_tokens, *api_tokens; /* Lists that declarations.h has checked. */
    networks trusted_proxies;
    const char *proxy_user_header;
    int64_t login_lifetime_ns;
} accounts_settings;

typedef struct {
    accounts_settings settings;
    bool no_auth;
    const char *public_url; /* May be NULL. */
    const char *base_path;  /* May be NULL, or empty. */
    const char *own_host;   /* The name that the server listens on, which counts as loopback. May be NULL. */
    catalog *catalog;
    budget *memory; /* Hashing a password is charged to this. It may be NULL. */
} accounts_config;

/* Checks the stored accounts, and adds those that the settings declare. Copies `config`, but borrows what it points to.
 */
bool accounts_open(const accounts_config *config, accounts **out, error *err);
/* Does nothing if `a` is NULL. */
void accounts_close(accounts *a);

/* Call this after code outside this folder has added users or tokens to the catalog, or removed any. */
bool accounts_refresh(accounts *a, error *err);
/* Fails with ERR_INVALID if the collection belongs to the accounts and this document of it cannot be read. */
bool accounts_check_document(const char *collection, const json_t *stored, error *err);

/* Whether there is an admin. Once there is, this stays true, and callers need a login or a token. */
bool accounts_have_admin(const accounts *a);
