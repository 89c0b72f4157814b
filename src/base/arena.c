#include "base/arena.h"

/* A chunk is a quarter of what the arena holds already, so that the unused end of a long-lived arena stays small. */
#define CHUNK_MIN_BYTES (2 * KIB)
#define CHUNK_MAX_BYTES (256 * KIB)

struct arena_chunk {
    struct arena_chunk *next;
    size_t size;
    char data[];
};

void *arena_alloc_slow(arena *a, size_t size) {
    if (size > SIZE_MAX / 2) return NULL;
    size_t padded = (size + 7) & ~(size_t)7;
    size_t usual = CLAMP(a->size / 4, CHUNK_MIN_BYTES, CHUNK_MAX_BYTES) & ~(size_t)7;
    size_t capacity = padded > usual / 2 ? padded : usual;
    struct arena_chunk *chunk = account_realloc(a->account, NULL, 0, sizeof *chunk + capacity);
    if (!chunk) return NULL;
    *chunk = (struct arena_chunk){a->chunks, sizeof *chunk + capacity};
    a->chunks = chunk;
    a->size += chunk->size;
    if (capacity - padded > a->room) {
        a->next = chunk->data + padded;
        a->room = capacity - padded;
    }
    return chunk->data;
}

void *arena_calloc(arena *a, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total)) return NULL;
    void *block = arena_alloc(a, total);
    return block ? memset(block, 0, total) : NULL;
}

void *arena_dup(arena *a, const void *bytes, size_t size) {
    void *copy = arena_alloc(a, size);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

bool arena_keep(arena *a, slice *s) {
    const char *copy = s->len ? arena_dup(a, s->ptr, s->len) : "";
    if (copy) s->ptr = copy;
    return copy != NULL;
}

void arena_reset(arena *a) {
    if (!a->chunks) return;
    struct arena_chunk **largest = &a->chunks;
    for (struct arena_chunk **link = largest; *link; link = &(*link)->next) {
        if ((*link)->size > (*largest)->size) largest = link;
    }
    struct arena_chunk *kept = *largest;
    *largest = kept->next;
    a->size -= kept->size; /* It stays charged. */
    arena_free(a);
    kept->next = NULL;
    *a = (arena){.account = a->account,
                 .next = kept->data,
                 .room = kept->size - sizeof *kept,
                 .size = kept->size,
                 .chunks = kept};
}

void arena_free(arena *a) {
    while (a->chunks) {
        struct arena_chunk *chunk = a->chunks;
        a->chunks = chunk->next;
        account_free(NULL, chunk, chunk->size);
    }
    account_refund(a->account, a->size);
    *a = (arena){.account = a->account};
}
