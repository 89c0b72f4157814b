#include "codec/otlp/dictionary.h"

#include <stdlib.h>

/* A kept dictionary holds on to the rows' memory, so each may have only this fraction of it. A series takes about 250
 * bytes, which is enough for 200,000 of them under a memory limit of 2GB. */
#define SERIES_SHARE 12
#define RECORDS_SHARE 64

static void dictionary_free(dictionary *known) {
    if (!known) return;
    table_free(&known->entries);
    table_free(&known->keys);
    buffer_free(&known->key);
    buffer_free(&known->recent);
    buffer_free(&known->key_uses);
    pool_release(known->pool);
    free(known);
}

static dictionary *dictionary_create(budget *from) {
    dictionary *known = calloc(1, sizeof *known);
    if (!known) return NULL;
    known->pool = pool_create(from);
    if (!known->pool) {
        free(known);
        return NULL;
    }
    account *memory = known->pool->memory.account;
    known->key.account = known->recent.account = known->key_uses.account = memory;
    table_init(&known->entries, sizeof(dictionary_entry), memory);
    table_init(&known->keys, sizeof(void *), memory);
    return known;
}

dictionary_entry *dictionary_find_slow(dictionary *known, const void *owner, slice bytes) {
    buffer_clear(&known->key);
    if (!BUFFER_PUSH(&known->key, owner) || !buffer_append(&known->key, bytes)) return NULL;
    dictionary_entry *found = table_upsert(&known->entries, buffer_slice(&known->key), NULL);
    if (known->last) known->last->followed_by = found;
    known->last = found;
    return found;
}

dictionary *dictionary_acquire(const otlp_options *options, signal_kind signal) {
    dictionary *known = NULL;
    for (size_t i = 0; options->cache && !known && i < OTLP_CACHE_WAYS; i++)
        known = atomic_exchange(&options->cache->idle[signal][i], NULL);
    if (!known) known = dictionary_create(options->row_memory);
    if (known) known->pool->account.deadline_ns = options->deadline_ns;
    return known;
}

void dictionary_release(dictionary *known, const otlp_options *options, signal_kind signal, bool is_complete) {
    size_t share = signal == SIGNAL_METRICS ? SERIES_SHARE : RECORDS_SHARE;
    bool keep = is_complete && options->cache && options->row_memory &&
                known->pool->account.held <= options->row_memory->limit / share;
    for (size_t i = 0; keep && i < OTLP_CACHE_WAYS; i++) {
        dictionary *vacant = NULL;
        if (atomic_compare_exchange_strong(&options->cache->idle[signal][i], &vacant, known)) return;
    }
    dictionary_free(known);
}

void otlp_cache_clear(otlp_cache *cache) {
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        for (size_t i = 0; i < OTLP_CACHE_WAYS; i++) dictionary_free(atomic_exchange(&cache->idle[signal][i], NULL));
    }
}
