/* identity.h: finds out who sent a request: by its token, by a trusted proxy's header or by its cookie, in that order.
 * Nothing here waits for the disk. Nothing outside this folder includes it. */
#pragma once

#include "accounts/internal.h"

#define LOGIN_COOKIE "pintail_login"

/* Returns the token of an Authorization header. It is empty if there is no header, or if its scheme is not Bearer. */
slice identity_bearer(const http_request *request);

typedef enum { TOKEN_UNKNOWN, TOKEN_VALID, TOKEN_EXPIRED, TOKEN_REVOKED } token_state;

/* Says what has become of an ingest token or an API token. Sets `out` unless the token is unknown. */
token_state identity_token_state(accounts *a, const secret_digest *digest, credential *out);
/* Returns a message that tells a token's holder why it was refused. */
const char *identity_explain_token(accounts *a, const secret_digest *digest);

/* Finds a stored or declared credential that has not expired. */
bool identity_find_token(accounts *a, credential_kind kind, const secret_digest *digest, credential *out);

typedef struct {
    caller caller;
    user user;   /* It holds the caller's projects, even if the caller is no user. */
    int status;  /* A stranger gets this status: 401, or 403 if they are known but may do nothing. */
    error cause; /* It says why the caller is a stranger. */
} identity;

/* Returns false unless the digest is that of a valid API token whose user, if it has one, still exists. */
bool identity_of_api_token(accounts *a, const secret_digest *digest, identity *out);
/* Identifies the caller on a server that has an admin. A stranger gets the role ACCESS_PUBLIC. */
void identity_of_request(accounts *a, const http_request *request, identity *out);
/* Returns the caller that a user is when they use this login. */
caller identity_of_login(const user *u, const credential *login);
