/* dictionary.h: the sources, series, keys and common values that a decoder has seen, by their wire bytes.
 *
 * A sender repeats them in every request, and a request of metrics is little else. So a dictionary is kept from one
 * request to the next, and the batches share its pool. When it has grown too large, a new one starts. */
#pragma once

#include "base/packed.h"
#include "base/table.h"
#include "codec/otlp/otlp.h"

typedef struct dictionary_entry {
    void *item;                           /* It points into the pool, and is NULL until the caller fills it in. */
    struct dictionary_entry *followed_by; /* The entry that was sought after this one, last time. */
    uint64_t admitted;                    /* For a series, the key of the last report that the series limit admitted. */
} dictionary_entry;

typedef struct {
    const char *wire;
    uint32_t size;
    uint32_t check; /* Part of the hash, and what the bytes are. Never 0 in a slot that is in use. */
    const void *item;
} dictionary_slot;

typedef struct {
    packed_text name;
    const attribute_key *key;
} dictionary_key_slot;

/* Fixed-size caches, small enough to stay in the processor's. An eviction costs only another copy. */
typedef struct {
    dictionary_slot shared[2048][2];
    uint32_t seen_once[4096];            /* The checks of what has been seen once. */
    dictionary_key_slot field_keys[512]; /* The keys of fields in logs' bodies. */
} dictionary_recent;

typedef struct dictionary {
    pool *pool;
    table entries;
    dictionary_entry *last;
    buffer key;

    /* Only intern.c uses the rest. */
    buffer recent; /* One dictionary_recent. */
    table keys;
    buffer key_uses;
    uint64_t records; /* Counts requests, and records that have attributes. */
} dictionary;

/* The hash lookup behind dictionary_find. */
dictionary_entry *dictionary_find_slow(dictionary *known, const void *owner, slice bytes);

/* Returns the entry for `bytes`, which it makes if need be, or NULL without memory. `owner` is the item in the pool
 * that they belong to, such as a metric's source, or NULL for a source itself.
 *
 * Senders keep to one order, so the entry that followed the last one before is tried first. That reads memory in
 * sequence, where a lookup would miss the cache twice. */
static inline dictionary_entry *dictionary_find(dictionary *known, const void *owner, slice bytes) {
    dictionary_entry *guess = known->last ? known->last->followed_by : NULL;
    if (guess) {
        slice key = table_key(&known->entries, guess);
        __builtin_prefetch((const char *)guess + 512);
        if (memcmp(key.ptr, &owner, sizeof owner) == 0 && slice_equal(slice_tail(key, sizeof owner), bytes)) {
            known->last = guess;
            return guess;
        }
    }
    return dictionary_find_slow(known, owner, bytes);
}

/* Returns an idle dictionary from the cache, or a new one, for this thread alone. Returns NULL without memory. */
dictionary *dictionary_acquire(const otlp_options *options, signal_kind signal);
/* Returns a dictionary to the cache, or frees it. After a failed request it may be incomplete, and so is not kept. */
void dictionary_release(dictionary *known, const otlp_options *options, signal_kind signal, bool is_complete);
