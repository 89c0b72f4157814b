/* identity.h: who a request is from, by its token, a trusted proxy's word or its cookie, in that order. Nothing here
 * waits for the disk. Private to this folder. */
#pragma once

#include "accounts/internal.h"

#define LOGIN_COOKIE "pintail_login"

/* The token of an Authorization header. Empty if there is none, or if its scheme is another. */
slice identity_bearer(const http_request *request);

typedef enum { TOKEN_UNKNOWN, TOKEN_VALID, TOKEN_EXPIRED, TOKEN_REVOKED } token_state;

/* What has become of an ingest token or an API token. Sets `out` unless it is unknown. */
token_state identity_recall_token(accounts *a, const secret_digest *digest, credential *out);
/* Why a token was not taken, for its holder. */
const char *identity_explain_token(accounts *a, const secret_digest *digest);

/* A stored or declared one that has not expired. */
bool identity_find_token(accounts *a, credential_kind kind, const secret_digest *digest, credential *out);

typedef struct {
    caller caller;
    user user;   /* With the caller's projects, even where the caller is no user. */
    int status;  /* For a stranger: 401, or 403 if they are known but may do nothing. */
    error cause; /* And why. */
} identity;

bool identity_of_api_token(accounts *a, const secret_digest *digest, identity *out);
/* Where there is an admin. A stranger has the role ACCESS_PUBLIC. */
void identity_of_request(accounts *a, const http_request *request, identity *out);
/* One who has just given their password. */
caller identity_of_login(const user *u, const credential *login);
