#include "store/native/head.h"

#include <stdlib.h>

#include "base/clock.h"

typedef struct {
    buffer entries; /* An array of head_entry. */
    size_t bytes, rows;
} signal_list;

struct head {
    const store_lock *lock;
    signal_list lists[SIGNAL_COUNT];
    uint64_t end_seq;
    bool is_restored;
};

head *head_create(const store_lock *lock) {
    head *h = calloc(1, sizeof *h);
    if (h) h->lock = lock;
    return h;
}

void head_destroy(head *h) {
    if (!h) return;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        buffer *entries = &h->lists[signal].entries;
        for (size_t i = 0; i < BUFFER_COUNT(entries, head_entry); i++)
            batch_release(BUFFER_ITEMS(entries, head_entry)[i].rows);
        buffer_free(entries);
    }
    free(h);
}

/* ---- Reading ---- */

head_list head_list_of(const head *h, signal_kind signal) {
    assert(store_lock_is_held(h->lock));
    const signal_list *list = &h->lists[signal];
    size_t count = BUFFER_COUNT(&list->entries, head_entry);
    assert(list->rows >= count); /* No batch is empty. */
    assert((count == 0) == (list->rows == 0) && (count == 0) == (list->bytes == 0));
    return (head_list){
        .entries = BUFFER_ITEMS(&list->entries, head_entry), .count = count, .bytes = list->bytes, .rows = list->rows};
}

size_t head_bytes(const head *h) {
    assert(store_lock_is_held(h->lock));
    size_t bytes = 0;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) bytes += h->lists[signal].bytes;
    return bytes;
}

size_t head_rows(const head *h) {
    assert(store_lock_is_held(h->lock));
    size_t rows = 0;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) rows += h->lists[signal].rows;
    return rows;
}

signal_kind head_largest(const head *h) {
    assert(head_rows(h) > 0);
    signal_kind largest = 0;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (h->lists[signal].bytes > h->lists[largest].bytes) largest = signal;
    }
    return largest;
}

/* Returns NULL if the head is empty. */
static const batch *oldest_batch(const head *h) {
    const batch *oldest = NULL;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        head_list list = head_list_of(h, signal);
        if (list.count == 0) continue;
        const batch *first = list.entries[0].rows;
        if (!oldest || first->first_seq < oldest->first_seq) oldest = first;
    }
    return oldest;
}

signal_kind head_oldest(const head *h) {
    const batch *oldest = oldest_batch(h);
    assert(oldest);
    return oldest->signal;
}

uint64_t head_end_seq(const head *h) {
    assert(store_lock_is_held(h->lock));
    return h->end_seq;
}

uint64_t head_unsealed_seq(const head *h) {
    const batch *oldest = oldest_batch(h);
    return oldest ? MIN(oldest->first_seq, h->end_seq) : h->end_seq;
}

/* ---- Changing ---- */

bool head_reserve(head *h, signal_kind signal, size_t count, error *err) {
    assert(store_lock_is_held(h->lock));
    buffer *entries = &h->lists[signal].entries;
    if (buffer_reserve(entries, count * sizeof(head_entry))) return true;
    entries->failed = false; /* The entries are intact, and the next attempt may find memory. */
    return error_no_memory(err);
}

static void append(head *h, batch *rows) {
    assert(store_lock_is_held(h->lock));
    assert(rows->count > 0);
    signal_list *list = &h->lists[rows->signal];
    head_entry entry = {.rows = batch_retain(rows), .arrived_ns = clock_steady_ns()};
    assert(list->entries.capacity - list->entries.len >= sizeof entry); /* A durable row must not fail to be added. */
    BUFFER_PUSH(&list->entries, entry);
    list->bytes += batch_bytes(rows);
    list->rows += rows->count;
    h->end_seq = rows->first_seq + rows->count;
}

void head_add(head *h, batch *rows) {
    assert(h->is_restored);
    assert(rows->first_seq >= head_end_seq(h)); /* It is greater after an append that failed. */
    append(h, rows);
}

void head_restore(head *h, batch *rows) {
    assert(!h->is_restored);
    append(h, rows);
}

void head_end_restore(head *h, uint64_t next_seq) {
    assert(store_lock_is_held(h->lock));
    assert(!h->is_restored);
    h->end_seq = next_seq;
    h->is_restored = true;
}

void head_remove_oldest(head *h, signal_kind signal, size_t count, batch **removed) {
    assert(store_lock_may_change(h->lock));
    signal_list *list = &h->lists[signal];
    head_entry *entries = BUFFER_ITEMS(&list->entries, head_entry);
    assert(count > 0 && count <= BUFFER_COUNT(&list->entries, head_entry));
    size_t bytes = 0, rows = 0;
    for (size_t i = 0; i < count; i++) {
        removed[i] = entries[i].rows;
        bytes += batch_bytes(removed[i]);
        rows += removed[i]->count;
    }
    assert(bytes <= list->bytes && rows <= list->rows);
    list->bytes -= bytes;
    list->rows -= rows;
    buffer_remove(&list->entries, 0, count * sizeof *entries);
}
