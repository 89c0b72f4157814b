/* accounts.h: users, tokens and logins, kept in the catalog. docs/accounts.md says what they mean.
 *
 * guard.h holds each request to them, routes.h lets admins change them, and so does `pintail user`, by control.h. */
#pragma once

#include "accounts/networks.h"
#include "api/route.h"

typedef struct accounts accounts;

/* docs/configuration.md gives the meaning of each. A text may be NULL. */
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
    budget *memory; /* For hashing passwords. May be NULL. */
} accounts_config;

/* Checks what is stored, and adds what is declared. Copies `config`, but borrows what it points to. */
bool accounts_open(const accounts_config *config, accounts **out, error *err);
/* Takes NULL. */
void accounts_close(accounts *a);

/* Call it after users or tokens have been put into the catalog, or taken out, by other means than these. */
bool accounts_refresh(accounts *a, error *err);
/* Fails if the collection is one of the accounts', and they could not read this record of it. */
bool accounts_check_document(const char *collection, const json_t *stored, error *err);

/* Once this is true it stays so, and callers need a login or a token. */
bool accounts_have_admin(const accounts *a);
