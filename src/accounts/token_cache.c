#include "accounts/token_cache.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/hash.h"

#define SLOTS 256

typedef struct {
    secret_digest digest;
    project_id project;
    int64_t expires_ns;
    uint64_t generation; /* The slot is valid while this equals the cache's. */
} slot;

struct token_cache {
    atomic_uint_least64_t generation;
    slot slots[SLOTS]; /* A token's digest chooses its one slot. */
};

token_cache *token_cache_create(void) { return calloc(1, sizeof(token_cache)); }

void token_cache_destroy(token_cache *cache) { free(cache); }

bool token_cache_find(token_cache *cache, const secret_digest *digest, token_lookup *lookup, void *context,
                      project_id *out) {
    slot *cached = &cache->slots[hash_bytes(slice_of(digest->text)) % SLOTS];
    /* This is read before the lookup, so that a revocation during the lookup leaves the slot invalid. */
    uint64_t generation = atomic_load(&cache->generation);
    if (cached->generation != generation || strcmp(cached->digest.text, digest->text) != 0) {
        credential token;
        if (!lookup(context, digest, &token)) return false;
        *cached = (slot){
            .digest = *digest, .project = token.project, .expires_ns = token.expires_ns, .generation = generation};
    }
    *out = cached->project;
    return cached->expires_ns == NEVER_NS || cached->expires_ns > clock_wall_ns();
}

void token_cache_invalidate(token_cache *cache) { atomic_fetch_add(&cache->generation, 1); }
