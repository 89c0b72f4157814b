/* credentials.h: ingest tokens, API tokens and logins.
 *
 * Each is a random secret that its holder shows. Only its SHA-256 is kept, as the id of its document, so finding one is
 * a single lookup whose time says nothing about any secret. */
#pragma once

#include "api/route.h"

/* All our secrets start so, which lets people and scanners know them. */
#define SECRET_PREFIX "pt_"
#define SECRET_MAX_BYTES 64
#define CREDENTIAL_NAME_MAX_BYTES 100
/* A project or a user may have this many valid tokens. As many expired ones are kept, and as many revoked ones. */
#define TOKENS_PER_OWNER_MAX 100
/* A login beyond this many ends the user's oldest. */
#define LOGINS_PER_USER_MAX 20

/* The SHA-256 of a secret, in hex. */
typedef struct {
    char text[65];
} secret_digest;

secret_digest secret_digest_of(slice secret);

typedef enum { CREDENTIAL_INGEST, CREDENTIAL_API, CREDENTIAL_LOGIN } credential_kind;

typedef struct {
    credential_kind kind;
    secret_digest digest;
    char id[CATALOG_ID_MAX_BYTES + 1]; /* The API names a token by this id. */
    char name[CREDENTIAL_NAME_MAX_BYTES + 1];
    project_id project;              /* Only an ingest token has a project. */
    char user_id[USER_ID_BYTES + 1]; /* A login or a stored API token has a user. */
    access_level role;               /* The most that an API token may do. */
    int64_t created_ns, expires_ns;  /* `expires_ns` is NEVER_NS if it does not expire. */
    bool declared;                   /* It comes from the settings, and is not stored. */
} credential;

/* Makes a new secret, fills in the digest and the id of `made`, and stores it. Issuing a login also removes the logins
 * that have expired. Fails with ERR_LIMIT if the owner has too many tokens. */
bool credentials_issue(catalog *c, credential *made, char secret[static SECRET_MAX_BYTES], error *err);
/* Finds a stored credential, even one that has expired, without waiting for the disk. Fails with ERR_NOT_FOUND if there
 * is none. */
bool credentials_find(catalog *c, credential_kind kind, const secret_digest *digest, credential *out, error *err);
/* Appends each stored `credential` of this kind, oldest first. */
bool credentials_list(catalog *c, credential_kind kind, buffer *out, error *err);
/* Removes the credential with the kind and the digest of `held`. */
bool credentials_revoke(catalog *c, const credential *held, error *err);
/* Removes all credentials that have the kind and the owner (the project or the user) of `pattern`, except the one with
 * its digest. They are not remembered as revoked, and the owner's revoked tokens are forgotten. */
bool credentials_revoke_alike(catalog *c, const credential *pattern, error *err);

/* Revoked tokens are kept apart, where they can only tell whose request was refused. Call this after
 * credentials_revoke. */
bool credentials_remember_revoked(catalog *c, const credential *token, int64_t now_ns, error *err);
/* Works like credentials_find, but among the revoked tokens. */
bool credentials_find_revoked(catalog *c, credential_kind kind, const secret_digest *digest, credential *out,
                              error *err);

/* Fails if the collection holds credentials and this document of it cannot be read. */
bool credentials_check_document(const char *collection, const json_t *stored, error *err);
/* Fails if any stored token or login cannot be read. */
bool credentials_check_stored(catalog *c, error *err);
