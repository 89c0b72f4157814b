/* dictionary.h: the sources, series, keys and common values that a decoder has met, by their wire bytes.
 *
 * A sender repeats them in every request, and a request of metrics is little else. So a dictionary is kept from one
 * request to the next, and the batches share its pool. When it has grown too large, a new one starts. */
#pragma once

#include "base/packed.h"
#include "base/table.h"
#include "codec/otlp/otlp.h"

typedef struct dictionary_entry {
    void *item; /* In the pool; NULL until the caller fills it in. */
    struct dictionary_entry *followed_by;
    uint64_t admitted; /* Of a series: the stamp of the last report that the series limit admitted. */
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

/* Caches that forget, which costs only another copy. They are small enough to stay in the processor's. */
typedef struct {
    dictionary_slot shared[2048][2];
    uint32_t met[4096];                  /* The checks of what was met once. */
    dictionary_key_slot field_keys[512]; /* Of the fields of logs' bodies. */
} dictionary_recent;

typedef struct dictionary {
    pool *pool;
    table entries;
    dictionary_entry *last;
    buffer key;

    /* For intern.c. */
    buffer recent; /* One dictionary_recent. */
    table keys;
    buffer key_uses;
    uint64_t records; /* Counts requests, and records that have attributes. */
} dictionary;

/* The entry for bytes that belong to something in the pool, or with NULL for a source. NULL without memory. */
dictionary_entry *dictionary_find_slow(dictionary *known, const void *owner, slice bytes);

/* Senders keep to one order, so the entry that followed the last one before is tried first. That reads memory in
 * sequence, where a lookup would miss the cache twice. */
static inline dictionary_entry *dictionary_find(dictionary *known, const void *owner, slice bytes) {
    dictionary_entry *guess = known->last ? known->last->followed_by : NULL;
    if (guess) {
        slice key = table_key(&known->entries, guess);
        __builtin_prefetch((const char *)guess + 512);
        if (memcmp(key.ptr, &owner, sizeof owner) == 0 && slice_equal(slice_tail(key, sizeof owner), bytes))
            return known->last = guess;
    }
    return dictionary_find_slow(known, owner, bytes);
}

/* For this thread alone, until it is put back. NULL without memory. */
dictionary *dictionary_take(const otlp_options *options, signal_kind signal);
/* One that was used for a failed request may be incomplete, and is not kept. */
void dictionary_put_back(dictionary *known, const otlp_options *options, signal_kind signal, bool sound);
