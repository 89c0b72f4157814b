#include "cli/import/pending.h"

#include <assert.h>

/* A slot keeps its memory for the next record, unless it has more than this. */
#define KEPT_MAX_BYTES (64 * KIB)

static size_t size_of(const pending_record *r) { return r->entry.fields.memory.size + r->body.capacity; }

static void free_record(pending_record *r) {
    log_builder_free(&r->entry);
    buffer_free(&r->body);
}

void pending_free(pending_queue *q) {
    for (size_t i = 0; i < COUNT(q->slots); i++) free_record(&q->slots[i]);
}

pending_record *pending_at(pending_queue *q, size_t index) {
    assert(index < q->count);
    return &q->slots[(q->first + index) % COUNT(q->slots)];
}

/* A very large record does not wait behind others, so the queue never has many of those. */
bool pending_is_full(pending_queue *q) {
    return q->count == COUNT(q->slots) ||
           (q->count > 1 && size_of(pending_at(q, q->count - 1)) > IMPORT_JOINED_MAX_BYTES);
}

pending_record *pending_push(pending_queue *q, line_mark start) {
    assert(q->count < COUNT(q->slots));
    q->count++;
    pending_record *r = pending_at(q, q->count - 1);
    log_builder_clear(&r->entry);
    buffer_clear(&r->body);
    r->state = PENDING_EMPTY;
    r->start = start;
    r->from = (envelope){0};
    r->observed_ns = 0;
    r->last_line_ns = 0;
    r->last_read_ns = 0;
    return r;
}

static void leave_slot(pending_record *r) {
    if (size_of(r) > KEPT_MAX_BYTES) free_record(r);
}

void pending_drop_oldest(pending_queue *q) {
    leave_slot(pending_at(q, 0));
    q->count--;
    q->first = q->count ? (q->first + 1) % COUNT(q->slots) : 0;
}

void pending_drop_empty(pending_queue *q) {
    while (q->count && pending_at(q, q->count - 1)->state == PENDING_EMPTY) {
        leave_slot(pending_at(q, q->count - 1));
        q->count--;
    }
}

pending_record *pending_find(pending_queue *q, uint64_t writer, pending_state state) {
    for (size_t i = 0; i < q->count; i++) {
        pending_record *r = pending_at(q, i);
        if (r->state == state && r->from.writer == writer) return r;
    }
    return NULL;
}
