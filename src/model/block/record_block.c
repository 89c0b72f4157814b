#include "model/block/record_block.h"

#define RECENT_SOURCE_BITS 10

void record_block_init(record_block *r, signal_kind signal, account *memory) {
    buffer empty = {.account = memory};
    *r = (record_block){.signal = signal,
                        .rows = empty,
                        .seqs = empty,
                        .aggregates = empty,
                        .sketches = empty,
                        .times = empty,
                        .copies.account = memory,
                        .columns.account = memory};
}

void record_block_free(record_block *r) {
    buffer *const lists[] = {&r->rows, &r->seqs, &r->aggregates, &r->sketches, &r->times};
    for (size_t i = 0; i < COUNT(lists); i++) buffer_free(lists[i]);
    arena_free(&r->copies);
    arena_free(&r->columns);
}

void record_block_clear(record_block *r) {
    buffer *const lists[] = {&r->rows, &r->seqs, &r->aggregates, &r->sketches, &r->times};
    for (size_t i = 0; i < COUNT(lists); i++) buffer_clear(lists[i]);
    if (r->copies.size >= RECORD_BLOCK_COPIED_BYTES) arena_free(&r->copies); /* Its largest chunk alone may fill it. */
    arena_reset(&r->copies);
    arena_reset(&r->columns);
}

/* ---- Adding rows ---- */

/* Returns a record that lasts, or NULL without memory. */
static const record *keep(record_block *r, const record *row, record_lifetime lifetime) {
    if (lifetime == LASTS_WHOLE || lifetime == LASTS_BUT_FOR_ITS_TIME) return row;
    record *copy = arena_alloc(&r->copies, sizeof *copy);
    if (!copy) return NULL;
    *copy = *row;
    if (lifetime == LASTS_NOT) return record_keep(copy, r->signal, &r->copies) ? copy : NULL;
    if (row->attribute_count == 0) return copy;
    copy->attributes = arena_dup(&r->copies, row->attributes, row->attribute_count * sizeof(const attribute *));
    return copy->attributes ? copy : NULL;
}

void record_block_add(record_block *r, const record *row, uint64_t seq, record_lifetime lifetime) {
    row = keep(r, row, lifetime);
    r->rows.failed |= !row;
    buffer_write(&r->rows, &row, sizeof(const record *));
    BUFFER_PUSH(&r->seqs, seq);
}

void record_block_add_aggregate(record_block *r, const record *group_key, record_lifetime lifetime,
                                const aggregate *rows, slice encoded_sketch, bool sketch_lasts) {
    record_block_add(r, group_key, 0, lifetime);
    BUFFER_PUSH(&r->aggregates, *rows);
    BUFFER_PUSH(&r->times, group_key->time_ns);
    const char *bytes = encoded_sketch.len ? encoded_sketch.ptr : "";
    if (encoded_sketch.len && !sketch_lasts) bytes = arena_dup(&r->copies, bytes, encoded_sketch.len);
    r->sketches.failed |= !bytes;
    slice *kept = buffer_extend(&r->sketches, sizeof *kept);
    if (kept) *kept = (slice){bytes, encoded_sketch.len};
}

/* ---- Making columns of them ---- */

static const record *const *records_of(const column_block *b) {
    return BUFFER_ITEMS(&CONTAINER_OF(b, record_block, block)->rows, const record *);
}

/* Returns an array with room for an item of this size for each row, or NULL. */
static void *for_each_row(column_block *b, size_t item_size, error *err) {
    void *items = arena_alloc(b->memory, b->rows * item_size);
    if (!items) account_explain(b->memory->account, err);
    return items;
}

/* Defines a function that fills a member of the block, which is an array of `type`, with an expression of `row`. */
#define DEFINE_LOADER(member, type, expression)                                                                        \
    static bool load_##member(column_block *b, error *err) {                                                           \
        __typeof__(type) *items = for_each_row(b, sizeof *items, err);                                                 \
        if (!items) return false;                                                                                      \
        const record *const *rows = records_of(b);                                                                     \
        for (size_t i = 0, count = b->rows; i < count; i++) {                                                          \
            const record *row = rows[i];                                                                               \
            items[i] = expression;                                                                                     \
        }                                                                                                              \
        b->member = items;                                                                                             \
        return true;                                                                                                   \
    }

DEFINE_LOADER(time_ns, int64_t, row->time_ns)
DEFINE_LOADER(trace, trace_id, row->trace)
DEFINE_LOADER(span, span_id, row->span)
DEFINE_LOADER(parent, span_id, row->parent)
DEFINE_LOADER(duration_ns, int64_t, span_duration_ns(row))
DEFINE_LOADER(kind, uint8_t, row->kind)
DEFINE_LOADER(status_code, uint8_t, row->status_code)
DEFINE_LOADER(failed, uint8_t, row->failed)
DEFINE_LOADER(marks, uint8_t, row->marks)
DEFINE_LOADER(severity, uint8_t, row->severity)

/* `member` is the offset in a record of a pointer to a text. */
static bool load_texts(column_block *b, size_t member, value_column *out, error *err) {
    column_builder texts;
    if (!column_builder_init(&texts, b->rows, b->rows, b->memory, err)) return false;
    const record *const *rows = records_of(b);
    for (size_t i = 0; i < b->rows; i++) {
        const slice *text = *(const slice *const *)(const void *)((const char *)rows[i] + member);
        if (text) texts.codes[i] = column_builder_code(&texts, value_of_string(*text));
    }
    *out = column_builder_finish(&texts);
    return true;
}

static bool load_sources(column_block *b, error *err) {
    uint16_t *codes = for_each_row(b, sizeof *codes, err);
    const source **sources = arena_alloc(b->memory, (b->rows + 1) * sizeof(const source *));
    if (!codes || !sources) return account_fail(b->memory->account, err);
    sources[CODE_ABSENT] = NULL;
    size_t count = 1;
    uint16_t recent[1 << RECENT_SOURCE_BITS] = {0};
    const record *const *rows = records_of(b);
    for (size_t i = 0; i < b->rows; i++) {
        uint16_t *code = &recent[hash_pointer_slot(rows[i]->source, RECENT_SOURCE_BITS)];
        if (sources[*code] != rows[i]->source) {
            *code = (uint16_t)count;
            sources[count++] = rows[i]->source;
        }
        codes[i] = *code;
    }
    b->source_codes = codes;
    b->sources = sources;
    b->source_count = count;
    return true;
}

static bool load(column_block *b, block_fields field, error *err) {
    switch (field) {
    case BLOCK_TIME: return load_time_ns(b, err);
    case BLOCK_SOURCE: return load_sources(b, err);
    case BLOCK_TRACE: return load_trace(b, err);
    case BLOCK_SPAN: return load_span(b, err);
    case BLOCK_TEXT: return load_texts(b, offsetof(record, text), &b->text, err);
    case BLOCK_EXTRA: return load_texts(b, offsetof(record, extra), &b->extra, err);
    case BLOCK_PARENT: return load_parent(b, err);
    case BLOCK_DURATION: return load_duration_ns(b, err);
    case BLOCK_KIND: return load_kind(b, err);
    case BLOCK_STATUS_CODE: return load_status_code(b, err);
    case BLOCK_FAILED: return load_failed(b, err);
    case BLOCK_MARKS: return load_marks(b, err);
    case BLOCK_ENTRY: return load_texts(b, offsetof(record, entry), &b->entry, err);
    case BLOCK_SEVERITY: return load_severity(b, err);
    case BLOCK_EVENT_NAME: return load_texts(b, offsetof(record, event_name), &b->event_name, err);
    default: UNREACHABLE();
    }
}

/* No attribute has a column, and the records are whole already. */

static bool may_have(const column_block *b, const filter_term *key) {
    (void)b;
    (void)key;
    return true;
}

static bool open_records(column_block *b, block_fields fields, attribute_set attributes, error *err) {
    (void)b;
    (void)fields;
    (void)attributes;
    (void)err;
    return true;
}

static const record *record_at(column_block *b, size_t row) {
    const record *found = records_of(b)[row];
    if (!b->aggregates || found->time_ns == b->time_ns[row]) return found;
    record *timed = &CONTAINER_OF(b, record_block, block)->timed;
    *timed = *found;
    timed->time_ns = b->time_ns[row];
    return timed;
}

column_block *record_block_open(record_block *r, error *err) {
    static const block_ops ops = {.load = load,
                                  .may_have_other = may_have,
                                  .may_have_in_source = may_have,
                                  .open_records = open_records,
                                  .record = record_at};
    if (!buffer_ok(&r->rows, err) || !buffer_ok(&r->seqs, err) || !buffer_ok(&r->aggregates, err) ||
        !buffer_ok(&r->sketches, err) || !buffer_ok(&r->times, err))
        return NULL;
    size_t count = record_block_count(r), aggregate_count = BUFFER_COUNT(&r->aggregates, aggregate);
    assert(count > 0 && count <= RECORD_BLOCK_ROWS && (aggregate_count == 0 || aggregate_count == count));
    column_block *b = &r->block;
    *b = (column_block){.ops = &ops,
                        .signal = r->signal,
                        .rows = count,
                        .min_ns = INT64_MAX,
                        .memory = &r->columns,
                        .aggregates = aggregate_count ? BUFFER_ITEMS(&r->aggregates, aggregate) : NULL,
                        .sketches = aggregate_count ? BUFFER_ITEMS(&r->sketches, slice) : NULL,
                        .loaded = BLOCK_SEQ | (aggregate_count ? BLOCK_TIME : 0),
                        .time_ns = BUFFER_ITEMS(&r->times, int64_t),
                        .seq = BUFFER_ITEMS(&r->seqs, uint64_t)};
    if (!block_load(b, BLOCK_TIME, err)) return NULL;
    for (size_t i = 0; i < count; i++) {
        b->min_ns = MIN(b->min_ns, b->time_ns[i]);
        b->max_ns = MAX(b->max_ns, b->time_ns[i]);
    }
    return b;
}
