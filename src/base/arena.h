/* arena.h: many small allocations that are freed together.
 *
 * Any allocation may fail and return NULL. account_fail then makes the error that says why. */
#pragma once

#include "base/budget.h"
#include "base/slice.h"

/* An arena of all zeros is empty, and so is `{.account = a}`, which charges that account as it grows. */
typedef struct {
    account *account;
    char *next;
    size_t room; /* The bytes that are left at `next`. */
    size_t size; /* The bytes of all chunks. */
    struct arena_chunk *chunks;
} arena;

/* This is the part of arena_alloc that adds a chunk. Nothing else calls it. */
void *arena_alloc_slow(arena *a, size_t size);

/* Returns uninitialised memory that is aligned to 8 bytes. */
static inline void *arena_alloc(arena *a, size_t size) {
    size_t padded = (size + 7) & ~(size_t)7;
    if (UNLIKELY(size >= a->room || padded > a->room)) return arena_alloc_slow(a, size);
    char *block = a->next;
    a->next += padded;
    a->room -= padded;
    return block;
}

/* Returns an array that is filled with zeros. */
void *arena_calloc(arena *a, size_t count, size_t size);
/* These return zeroed objects. They do not compile for a type that needs more alignment than an arena gives. */
#define ARENA_NEW(a, type) ARENA_ARRAY(a, type, 1)
#define ARENA_ARRAY(a, type, count)                                                                                    \
    ((type *)arena_calloc(a, count, sizeof(char[_Alignof(type) <= 8 ? (int)sizeof(type) : -1])))

/* Returns a copy of the bytes. */
void *arena_dup(arena *a, const void *bytes, size_t size);
/* Makes `*s` point to a copy, in the arena, of the bytes that it borrows. Returns false if there is no memory. */
bool arena_keep(arena *a, slice *s);

/* Forgets every allocation but keeps a chunk for reuse. */
void arena_reset(arena *a);
void arena_free(arena *a);
