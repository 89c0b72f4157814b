#include "store/segment/compact/row_buffer.h"

#include <stdlib.h>

#include "store/segment/index.h"
#include "store/segment/write/builder.h"

#define BATCH_ROWS 1024

restock *restock_create(segment_writer *w, segment_kind holds, buffer *out) {
    restock *r = calloc(1, sizeof *r);
    if (!r) return NULL;
    r->writer = w;
    r->holds = holds;
    r->out = out;
    table_init(&r->keys, sizeof(attribute_key), NULL);
    buffer_free(&w->scratch); /* A seal may have left it as large as all our memory. */
    return r;
}

static size_t weight(const restock *r) {
    return r->memory.size + r->keys.memory.size + r->rows * SEGMENT_SCRATCH_PER_ROW;
}

static bool flush(restock *r, error *err) {
    r->group_key.holds = r->holds;
    r->group_key.merge_bytes = (int64_t)weight(r);
    bool ok = r->rows == 0 || draft_write_all(r->writer, BUFFER_ITEMS(&r->batches, batch *),
                                              BUFFER_COUNT(&r->batches, batch *), r->group_key, r->out, err);
    arena_free(&r->memory);
    table_free(&r->keys);
    table_init(&r->keys, sizeof(attribute_key), NULL);
    buffer_clear(&r->batches);
    r->rows = 0;
    memset(r->texts, 0, sizeof r->texts);
    memset(r->attributes, 0, sizeof r->attributes);
    return ok;
}

bool restock_finish(restock *r, bool ok, error *err) {
    if (!r) return error_no_memory(err);
    ok = ok && flush(r, err);
    arena_free(&r->memory);
    arena_free(&r->lasting);
    table_free(&r->keys);
    buffer_free(&r->batches);
    free(r);
    return ok;
}

static batch *new_batch(restock *r) {
    batch *b = ARENA_NEW(&r->memory, batch);
    if (!b) return NULL;
    b->signal = r->from->signal;
    b->project = (project_id)r->from->facts.project;
    if (b->signal == SIGNAL_METRICS) {
        b->points = arena_alloc(&r->memory, BATCH_ROWS * sizeof(point));
    } else {
        b->records = arena_alloc(&r->memory, BATCH_ROWS * sizeof(record));
        b->seqs = arena_alloc(&r->memory, BATCH_ROWS * sizeof(uint64_t));
    }
    bool whole = b->signal == SIGNAL_METRICS ? b->points != NULL : b->records && b->seqs;
    return whole && BUFFER_PUSH(&r->batches, b) ? b : NULL;
}

/* Returns a batch whose last row is the caller's to fill, or NULL. */
static batch *add_row(restock *r, error *err) {
    if ((weight(r) >= r->writer->memory_bytes || r->rows == SEGMENT_ROWS_MAX) && !flush(r, err)) return NULL;
    batch *b = r->rows % BATCH_ROWS ? BUFFER_ITEMS(&r->batches, batch *)[r->rows / BATCH_ROWS] : new_batch(r);
    if (!b) return (void)error_no_memory(err), NULL;
    if (r->rows++ == 0) r->group_key = (segment_facts){.first_seq = r->from->facts.first_seq};
    r->group_key.end_seq = MAX(r->group_key.end_seq, r->from->facts.end_seq);
    b->count++;
    return b;
}

static size_t slot_of(slice bytes, uint64_t seed) { return hash_seeded(bytes, seed) >> (64 - RESTOCK_CACHE_BITS); }

static bool share_text(restock *r, const slice **text) {
    if (!*text) return true;
    const slice **slot = &r->texts[slot_of(**text, 0)];
    if (!*slot || !slice_equal(**slot, **text)) {
        slice *copy = arena_dup(&r->memory, *text, sizeof *copy);
        if (!copy || !arena_keep(&r->memory, copy)) return false;
        *slot = copy;
    }
    *text = *slot;
    return true;
}

static slice bytes_of(const value *v) { return value_has_data(*v) ? value_data(*v) : SLICE_OF_OBJECT(v->integer); }

static const attribute *share_attribute(restock *r, const attribute *a) {
    bool added;
    attribute_key *key = table_upsert(&r->keys, a->key->name, &added);
    if (!key) return NULL;
    if (added) *key = (attribute_key){table_key(&r->keys, key), a->key->meaning};
    slice bytes = bytes_of(&a->value);
    const attribute **slot = &r->attributes[slot_of(bytes, (uintptr_t)key)], *held = *slot;
    if (held && held->key == key && held->value.type == a->value.type && slice_equal(bytes_of(&held->value), bytes))
        return held;
    attribute *copy = arena_dup(&r->memory, &(attribute){key, a->value}, sizeof *copy);
    if (copy && value_has_data(copy->value)) {
        if (!arena_keep(&r->memory, &bytes)) return NULL;
        copy->value.data = bytes.ptr;
    }
    return *slot = copy;
}

static bool share_record(restock *r, record *row, signal_kind signal) {
    const attribute **attributes = ARENA_ARRAY(&r->memory, const attribute *, row->attribute_count);
    if (!attributes) return false;
    for (size_t i = 0; i < row->attribute_count; i++) {
        attributes[i] = share_attribute(r, row->attributes[i]);
        if (!attributes[i]) return false;
    }
    row->attributes = attributes;
    if (!share_text(r, &row->text) || !share_text(r, &row->extra)) return false;
    if (signal == SIGNAL_SPANS) return share_text(r, &row->entry);
    return share_text(r, &row->severity_text) && share_text(r, &row->event_name);
}

bool restock_add_record(restock *r, const record *row, uint64_t seq, error *err) {
    batch *b = add_row(r, err);
    if (!b) return false;
    b->seqs[b->count - 1] = seq;
    b->records[b->count - 1] = *row;
    return share_record(r, &b->records[b->count - 1], b->signal) || error_no_memory(err);
}

bool restock_add_point(restock *r, const point *p, error *err) {
    batch *b = add_row(r, err);
    if (!b) return false;
    point *copy = &b->points[b->count - 1];
    *copy = *p;
    copy->extra = NULL;
    if (metric_is_number(p->series->metric) && !p->extra->flags && !p->extra->exemplars.len) return true;
    point_extra *extra = arena_dup(&r->memory, p->extra, sizeof *extra);
    copy->extra = extra;
    return (extra && arena_keep(&r->memory, &extra->buckets) && arena_keep(&r->memory, &extra->exemplars)) ||
           error_no_memory(err);
}
