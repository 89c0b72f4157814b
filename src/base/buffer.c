#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define CAPACITY_MIN 64

bool buffer_grow(buffer *b, size_t more) {
    if (b->failed || more > SIZE_MAX / 4 - b->len) {
        b->failed = true;
        return false;
    }
    size_t needed = MAX(b->len + more, CAPACITY_MIN);
    if (needed <= b->capacity) return true;
    /* Growing by half keeps appends cheap, but that spare capacity must not make the account refuse the memory. */
    size_t roomy = b->capacity + b->capacity / 2;
    if (b->account) roomy = MIN(roomy, b->capacity + account_room(b->account));
    size_t capacity = MAX(needed, roomy);
    char *data = account_realloc(b->account, b->data, b->capacity, capacity);
    if (!data) {
        b->failed = true;
        return false;
    }
    b->data = data;
    b->capacity = capacity;
    return true;
}

void buffer_trim(buffer *b) {
    char *data = b->len && b->len < b->capacity ? realloc(b->data, b->len) : NULL;
    if (!data) return;
    account_refund(b->account, b->capacity - b->len);
    b->data = data;
    b->capacity = b->len;
}

bool buffer_printf(buffer *b, const char *format, ...) {
    size_t wanted = CAPACITY_MIN;
    while (buffer_reserve(b, wanted)) {
        va_list args;
        va_start(args, format);
        int length = vsnprintf(b->data + b->len, b->capacity - b->len, format, args);
        va_end(args);
        if (length < 0) break;
        if ((size_t)length < b->capacity - b->len) {
            b->len += (size_t)length;
            return true;
        }
        wanted = (size_t)length + 1;
    }
    b->failed = true;
    return false;
}

const char *buffer_c_string(buffer *b) {
    if (!buffer_reserve(b, 1)) return NULL;
    b->data[b->len] = '\0';
    return b->data;
}

void buffer_free(buffer *b) {
    account_free(b->account, b->data, b->capacity);
    *b = (buffer){.account = b->account};
}

void buffer_sort(buffer *b, size_t item_size, int (*compare)(const void *, const void *)) {
    if (b->len > item_size) qsort(b->data, b->len / item_size, item_size, compare);
}
