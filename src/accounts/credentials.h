/* credentials.h: ingest tokens, API tokens and logins.
 *
 * Each is a random secret that its holder shows. Only its SHA-256 is kept, as the id of its record, so finding one is a
 * single lookup whose time says nothing about any secret. */
#pragma once

#include "api/route.h"

/* All our secrets start so, which lets people and scanners know them. */
#define SECRET_PREFIX "pt_"
#define SECRET_MAX_BYTES 64
#define CREDENTIAL_NAME_MAX_BYTES 100
/* Of one project, or of one user. As many again are kept that have expired, and as many that were revoked. */
#define TOKENS_PER_OWNER_MAX 100
/* A further one ends the oldest. */
#define LOGINS_PER_USER_MAX 20

/* In hex. */
typedef struct {
    char text[65];
} secret_digest;

secret_digest secret_digest_of(slice secret);

typedef enum { CREDENTIAL_INGEST, CREDENTIAL_API, CREDENTIAL_LOGIN } credential_kind;

typedef struct {
    credential_kind kind;
    secret_digest digest;
    char id[CATALOG_ID_MAX_BYTES + 1]; /* By which the API names it. */
    char name[CREDENTIAL_NAME_MAX_BYTES + 1];
    project_id project;              /* Of an ingest token. */
    char user_id[USER_ID_BYTES + 1]; /* Of the others, unless it is declared. */
    access_level role;               /* The most that an API token may do. */
    int64_t created_ns, expires_ns;  /* It may expire at NEVER_NS. */
    bool declared;                   /* In the settings, and not stored. */
} credential;

/* Stores one like `made`, filling in its digest and id, and gives the secret. Logins that have expired are removed. */
bool credentials_issue(catalog *c, credential *made, char secret[static SECRET_MAX_BYTES], error *err);
/* Never waits for the disk. ERR_NOT_FOUND if there is none. It may have expired. */
bool credentials_find(catalog *c, credential_kind kind, const secret_digest *digest, credential *out, error *err);
/* Appends each `credential`, oldest first. */
bool credentials_list(catalog *c, credential_kind kind, buffer *out, error *err);
bool credentials_revoke(catalog *c, const credential *held, error *err);
/* All that have the kind and the project or user of `like`, but for one with its digest. None is remembered. */
bool credentials_revoke_alike(catalog *c, const credential *like, error *err);

/* Revoked tokens are kept apart, where they can only tell whose request was refused. Call this after
 * credentials_revoke. */
bool credentials_remember_revoked(catalog *c, const credential *token, int64_t now_ns, error *err);
/* As credentials_find. */
bool credentials_find_revoked(catalog *c, credential_kind kind, const secret_digest *digest, credential *out,
                              error *err);

/* See accounts_check_document. */
bool credentials_check_document(const char *collection, const json_t *stored, error *err);
