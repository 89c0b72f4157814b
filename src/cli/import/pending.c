#include "cli/import/pending.h"

#include <assert.h>

/* A slot keeps its memory for the next record, unless it has more than this. */
#define KEPT_MAX_BYTES (64 * KIB)

static size_t size_of(const held_record *r) { return r->entry.fields.memory.size + r->body.capacity; }

static void free_record(held_record *r) {
    log_builder_free(&r->entry);
    buffer_free(&r->body);
}

void held_free(held_queue *q) {
    for (size_t i = 0; i < COUNT(q->slots); i++) free_record(&q->slots[i]);
}

held_record *held_at(held_queue *q, size_t index) {
    assert(index < q->count);
    return &q->slots[(q->first + index) % COUNT(q->slots)];
}

/* A very large record does not wait behind others, so the queue never has many of those. */
bool held_is_full(held_queue *q) {
    return q->count == COUNT(q->slots) || (q->count > 1 && size_of(held_at(q, q->count - 1)) > IMPORT_JOINED_MAX_BYTES);
}

held_record *held_push(held_queue *q, line_mark start) {
    assert(q->count < COUNT(q->slots));
    q->count++;
    held_record *r = held_at(q, q->count - 1);
    log_builder_clear(&r->entry);
    buffer_clear(&r->body);
    r->state = HELD_GONE;
    r->start = start;
    r->from = (envelope){0};
    r->observed_ns = r->last_line_ns = r->last_read_ns = 0;
    return r;
}

static void leave_slot(held_record *r) {
    if (size_of(r) > KEPT_MAX_BYTES) free_record(r);
}

void held_drop_oldest(held_queue *q) {
    leave_slot(held_at(q, 0));
    q->count--;
    q->first = q->count ? (q->first + 1) % COUNT(q->slots) : 0;
}

void held_drop_gone(held_queue *q) {
    for (; q->count && held_at(q, q->count - 1)->state == HELD_GONE; q->count--) leave_slot(held_at(q, q->count - 1));
}

held_record *held_find(held_queue *q, uint64_t writer, held_state state) {
    for (size_t i = 0; i < q->count; i++) {
        held_record *r = held_at(q, i);
        if (r->state == state && r->from.writer == writer) return r;
    }
    return NULL;
}
