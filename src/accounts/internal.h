/* internal.h: what the parts of the accounts share. Private to this folder. */
#pragma once

#include "accounts/credentials.h"
#include "accounts/users.h"

#define KNOWN_TOKENS 256

/* An ingest token that was looked up lately. It holds for as long as none has been revoked. */
typedef struct {
    secret_digest digest;
    project_id project;
    int64_t expires_ns;
    uint64_t revocations;
} known_token;

struct accounts {
    accounts_config config;
    catalog *catalog;
    atomic_bool has_admin;
    passwords passwords;

    /* These do not change after the start. */
    buffer declared_tokens;   /* credential */
    buffer declared_projects; /* project_id */

    atomic_uint_least64_t revocations;      /* Of ingest tokens. It goes up after each. */
    known_token known_tokens[KNOWN_TOKENS]; /* The loop's. */
};
