#include "store/segment/compact/row_buffer.h"

#include <stdlib.h>

#include "base/table.h"
#include "store/segment/index.h"

#define BATCH_ROWS 1024
#define CACHE_BITS 14

struct row_buffer {
    const compactor *compactor;
    segment_kind kind;
    buffer *out;
    arena lasting;
    const segment *from;
    size_t input_bytes;

    /* The rows that are not written yet. */
    segment_facts facts; /* Their range of seqs. */
    arena memory;
    buffer batches; /* Pointers to batches, of which all but the last are full. */
    size_t rows;
    /* Rows share what they repeat, as they do in the head. The segment writer's speed depends on that. */
    table keys;
    const slice *texts[1 << CACHE_BITS];
    const attribute *attributes[1 << CACHE_BITS];
};

row_buffer *row_buffer_create(const compactor *c, segment_kind kind, buffer *out) {
    assert(kind == SEGMENT_FULL || kind == SEGMENT_KEPT);
    row_buffer *b = calloc(1, sizeof *b);
    if (!b) return NULL;
    b->compactor = c;
    b->kind = kind;
    b->out = out;
    table_init(&b->keys, sizeof(attribute_key), NULL);
    segment_writer_release_memory(c->writer); /* A seal may have left it with all our memory. */
    return b;
}

arena *row_buffer_lasting_memory(row_buffer *b) { return &b->lasting; }

void row_buffer_set_origin(row_buffer *b, const segment *from) { b->from = from; }

void row_buffer_leave_room(row_buffer *b, size_t bytes) { b->input_bytes = MIN(bytes, b->compactor->memory_bytes / 2); }

static size_t bytes_held(const row_buffer *b) {
    return b->memory.size + b->keys.memory.size + b->rows * SEGMENT_SCRATCH_PER_ROW;
}

static bool flush(row_buffer *b, error *err) {
    b->facts.kind = b->kind;
    b->facts.merge_bytes = (int64_t)bytes_held(b);
    bool ok = true;
    if (b->rows > 0) {
        size_t count = BUFFER_COUNT(&b->batches, batch *);
        assert(count == (b->rows + BATCH_ROWS - 1) / BATCH_ROWS);
        ok = segment_write_one(b->compactor->writer, BUFFER_ITEMS(&b->batches, batch *), count, b->facts, b->out, err);
    }
    arena_free(&b->memory);
    table_free(&b->keys);
    table_init(&b->keys, sizeof(attribute_key), NULL);
    buffer_clear(&b->batches);
    b->rows = 0;
    memset(b->texts, 0, sizeof b->texts);
    memset(b->attributes, 0, sizeof b->attributes);
    return ok;
}

bool row_buffer_finish(row_buffer *b, bool ok, error *err) {
    if (ok) ok = flush(b, err);
    arena_free(&b->memory);
    arena_free(&b->lasting);
    table_free(&b->keys);
    buffer_free(&b->batches);
    free(b);
    return ok;
}

static bool allocate_rows(batch *into, arena *memory) {
    switch (into->signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS:
        into->records = arena_alloc(memory, BATCH_ROWS * sizeof(record));
        into->seqs = arena_alloc(memory, BATCH_ROWS * sizeof(uint64_t));
        return into->records && into->seqs;
    case SIGNAL_METRICS: into->points = arena_alloc(memory, BATCH_ROWS * sizeof(point)); return into->points != NULL;
    }
    UNREACHABLE();
}

static batch *new_batch(row_buffer *b) {
    batch *into = ARENA_NEW(&b->memory, batch);
    if (!into) return NULL;
    into->signal = b->from->signal;
    into->project = (project_id)b->from->facts.project;
    if (!allocate_rows(into, &b->memory) || !BUFFER_PUSH(&b->batches, into)) return NULL;
    return into;
}

/* Returns a batch whose last row is the caller's to fill, or NULL after a failure. */
static batch *add_row(row_buffer *b, error *err) {
    bool is_full = bytes_held(b) + b->input_bytes >= b->compactor->memory_bytes || b->rows == SEGMENT_ROWS_MAX;
    if (is_full && !flush(b, err)) return NULL;
    batch *into = b->rows % BATCH_ROWS ? BUFFER_ITEMS(&b->batches, batch *)[b->rows / BATCH_ROWS] : new_batch(b);
    if (!into) {
        (void)error_no_memory(err);
        return NULL;
    }
    if (b->rows == 0) b->facts = (segment_facts){.first_seq = b->from->facts.first_seq};
    b->rows++;
    b->facts.end_seq = MAX(b->facts.end_seq, b->from->facts.end_seq);
    into->count++;
    return into;
}

static size_t slot_of(slice bytes, uint64_t seed) { return hash_seeded(bytes, seed) >> (64 - CACHE_BITS); }

/* Points `*text` at the buffer's copy of it. This and the other share_ functions fail only without memory. */
static bool share_text(row_buffer *b, const slice **text) {
    if (!*text) return true;
    const slice **slot = &b->texts[slot_of(**text, 0)];
    if (!*slot || !slice_equal(**slot, **text)) {
        slice *copy = arena_dup(&b->memory, *text, sizeof *copy);
        if (!copy || !arena_keep(&b->memory, copy)) return false;
        *slot = copy;
    }
    *text = *slot;
    return true;
}

static slice bytes_of(const value *v) { return value_has_data(*v) ? value_data(*v) : SLICE_OF_OBJECT(v->integer); }

static const attribute *share_attribute(row_buffer *b, const attribute *a) {
    bool added;
    attribute_key *key = table_upsert(&b->keys, a->key->name, &added);
    if (!key) return NULL;
    if (added) *key = (attribute_key){table_key(&b->keys, key), a->key->meaning};
    slice bytes = bytes_of(&a->value);
    const attribute **slot = &b->attributes[slot_of(bytes, (uintptr_t)key)];
    const attribute *held = *slot;
    if (held && held->key == key && held->value.type == a->value.type && slice_equal(bytes_of(&held->value), bytes))
        return held;
    attribute *copy = arena_dup(&b->memory, &(attribute){key, a->value}, sizeof *copy);
    if (copy && value_has_data(copy->value)) {
        if (!arena_keep(&b->memory, &bytes)) return NULL;
        copy->value.data = bytes.ptr;
    }
    *slot = copy;
    return copy;
}

static bool share_record(row_buffer *b, record *row, signal_kind signal) {
    const attribute **attributes = ARENA_ARRAY(&b->memory, const attribute *, row->attribute_count);
    if (!attributes) return false;
    for (size_t i = 0; i < row->attribute_count; i++) {
        attributes[i] = share_attribute(b, row->attributes[i]);
        if (!attributes[i]) return false;
    }
    row->attributes = attributes;
    if (!share_text(b, &row->text) || !share_text(b, &row->extra)) return false;
    switch (signal) {
    case SIGNAL_SPANS: return share_text(b, &row->entry);
    case SIGNAL_LOGS: return share_text(b, &row->severity_text) && share_text(b, &row->event_name);
    case SIGNAL_METRICS: break;
    }
    UNREACHABLE();
}

bool row_buffer_add_record(row_buffer *b, const record *row, uint64_t seq, error *err) {
    batch *into = add_row(b, err);
    if (!into) return false;
    into->seqs[into->count - 1] = seq;
    into->records[into->count - 1] = *row;
    if (!share_record(b, &into->records[into->count - 1], into->signal)) return error_no_memory(err);
    return true;
}

bool row_buffer_add_point(row_buffer *b, const point *p, error *err) {
    batch *into = add_row(b, err);
    if (!into) return false;
    point *copy = &into->points[into->count - 1];
    *copy = *p;
    copy->extra = NULL;
    if (metric_is_number(p->series->metric) && !p->extra->flags && !p->extra->exemplars.len) return true;
    point_extra *extra = arena_dup(&b->memory, p->extra, sizeof *extra);
    copy->extra = extra;
    if (!extra || !arena_keep(&b->memory, &extra->buckets) || !arena_keep(&b->memory, &extra->exemplars))
        return error_no_memory(err);
    return true;
}
