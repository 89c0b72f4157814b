/* buffer.h: bytes, or an array, that grow at the end.
 *
 * A failed allocation sets `failed` and every later write is dropped, so a writer checks once, at the end. */
#pragma once

#include "base/budget.h"
#include "base/slice.h"

/* A buffer of all zeros is empty, and so is `{.account = a}`, which charges that account as it grows. */
typedef struct {
    account *account;
    char *data;
    size_t len;
    size_t capacity;
    bool failed;
} buffer;

/* This is the part of buffer_reserve that allocates. Nothing else calls it. */
bool buffer_grow(buffer *b, size_t more);

/* Makes room for `more` bytes after the end, without adding them. */
static inline bool buffer_reserve(buffer *b, size_t more) {
    if (LIKELY(!b->failed && b->data && more <= b->capacity - b->len)) return true;
    return buffer_grow(b, more);
}

/* Adds `size` uninitialised bytes and returns them, or NULL. */
static inline void *buffer_extend(buffer *b, size_t size) {
    if (!buffer_reserve(b, size)) return NULL;
    b->len += size;
    return b->data + b->len - size;
}

/* This and the next three append, and return false if the buffer has failed. */
static inline bool buffer_write(buffer *b, const void *bytes, size_t size) {
    void *target = buffer_extend(b, size);
    if (target && size) memcpy(target, bytes, size);
    return target != NULL;
}

static inline bool buffer_append(buffer *b, slice s) { return buffer_write(b, s.ptr, s.len); }
static inline bool buffer_byte(buffer *b, char c) { return buffer_write(b, &c, 1); }
static inline bool buffer_text(buffer *b, const char *text) { return buffer_write(b, text, strlen(text)); }
/* Returns the contents, which stay where they are until the buffer next grows. */
static inline slice buffer_slice(const buffer *b) { return b->data ? (slice){b->data, b->len} : SLICE(""); }
static inline void buffer_clear(buffer *b) { b->len = 0; }

bool buffer_printf(buffer *b, const char *format, ...) PRINTF_LIKE(2);
/* Returns the contents with a NUL after them, or NULL if any write has failed. */
const char *buffer_c_string(buffer *b);
/* Returns true unless a write has failed, in which case `err` says why. */
static inline bool buffer_ok(const buffer *b, error *err) {
    if (b->failed) return account_fail(b->account, err);
    return true;
}
/* Removes some of the bytes, and moves those behind them up. */
static inline void buffer_remove(buffer *b, size_t offset, size_t size) {
    assert(offset + size <= b->len);
    b->len -= size;
    if (offset < b->len) memmove(b->data + offset, b->data + offset + size, b->len - offset);
}
/* Gives back the spare room, unless the buffer is empty. The bytes may move. */
void buffer_trim(buffer *b);
void buffer_free(buffer *b);

/* These macros treat a buffer as an array of one type. */
#define BUFFER_PUSH(b, item) buffer_write(b, &(item), sizeof(item))
#define BUFFER_ITEMS(b, type) ((type *)(void *)(b)->data)
#define BUFFER_COUNT(b, type) ((b)->len / sizeof(type))
/* Points just past the last item. An empty buffer may have NULL for its data, to which not even 0 may be added. */
#define BUFFER_END(b, type) ((b)->len ? BUFFER_ITEMS(b, type) + BUFFER_COUNT(b, type) : BUFFER_ITEMS(b, type))
void buffer_sort(buffer *b, size_t item_size, int (*compare)(const void *, const void *));
