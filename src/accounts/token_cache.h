/* token_cache.h: remembers the ingest tokens that were looked up lately, so that an export need not parse its token's
 * document again. Only the event loop may use it, but any thread may invalidate it. */
#pragma once

#include "accounts/credentials.h"

typedef struct token_cache token_cache;

/* Returns NULL if there is no memory. */
token_cache *token_cache_create(void);
/* Does nothing if `cache` is NULL. */
void token_cache_destroy(token_cache *cache);

/* Finds a token that is not cached. Returns false if there is none. */
typedef bool token_lookup(void *context, const secret_digest *digest, credential *out);

/* Gives the project of the ingest token with this digest, calling `lookup` if the token is not cached. Returns false if
 * the token is unknown or has expired. */
bool token_cache_find(token_cache *cache, const secret_digest *digest, token_lookup *lookup, void *context,
                      project_id *out);
/* Forgets every token. Call this after a token has been removed from the catalog. */
void token_cache_invalidate(token_cache *cache);
