/* Puts the rows of a row group together as records, from the columns that were asked for. The other fields of a record
 * are zero, except that its time is then the block's first. */
#include "model/conventions.h"
#include "store/segment/read/row_group.h"

/* An attribute of the overflow column has a key of its own. */
typedef struct {
    attribute attribute;
    attribute_key key;
} held_attribute;

static bool load_rest(row_group *g, error *err) {
    row_group_records *r = &g->records;
    const size_t *places = g->file->places;
    r->has_rest = row_group_load_column(g, places[COLUMN_FLAGS], &r->flags, err) &&
                  row_group_load_column(g, places[COLUMN_OBSERVED], &r->observed, err) &&
                  row_group_load_column(g, places[COLUMN_SEVERITY_TEXT], &r->severity_text, err) &&
                  row_group_load_column(g, places[COLUMN_SEVERITY_FROM_TEXT], &r->severity_from_text, err);
    return r->has_rest;
}

bool row_group_load_others(column_block *b, value_column *out, error *err) {
    row_group *g = row_group_of(b);
    row_group_records *r = &g->records;
    if (!r->has_overflow && !row_group_load_column(g, g->file->places[COLUMN_OVERFLOW], &r->overflow, err))
        return false;
    r->has_overflow = true;
    *out = r->overflow;
    return true;
}

bool row_group_open_records(column_block *b, block_fields fields, attribute_set attributes, error *err) {
    row_group *g = row_group_of(b);
    row_group_records *r = &g->records;
    fields = (fields | BLOCK_SOURCE) & block_fields_of_signal(b->signal) & ~(block_fields)BLOCK_SEQ;
    if (fields & BLOCK_REST && b->signal == SIGNAL_LOGS) fields |= BLOCK_TIME; /* The observed time counts from it. */
    r->fields = 0;
    r->attributes = 0;
    if (!block_load(b, fields & ~(block_fields)(BLOCK_OTHER_ATTRIBUTES | BLOCK_REST), err)) return false;
    if (fields & BLOCK_REST && !r->has_rest && !load_rest(g, err)) return false;
    if (fields & BLOCK_OTHER_ATTRIBUTES && !row_group_load_others(b, &(value_column){0}, err)) return false;
    for (size_t i = 0; i < b->attribute_count; i++) {
        if (!(attributes >> i & 1)) continue;
        value_column column;
        if (!block_load_attribute(b, i, &column, err)) return false;
        if (!column_is_empty(&column)) r->attributes |= (attribute_set)1 << i;
    }
    r->fields = fields;
    return true;
}

/* Returns `room` with the row's text in it, or NULL if the row has none. */
static const slice *text_of(const value_column *c, size_t row, slice *room) {
    if (c->codes[row] == CODE_ABSENT) return NULL;
    *room = column_text(c, c->codes[row]);
    return room;
}

static int64_t integer_of(const value_column *c, size_t row) {
    return c->codes[row] == CODE_ABSENT ? 0 : column_entry(c, c->codes[row]).integer;
}

static void set_span_fields(row_group *g, size_t row, record *out) {
    const column_block *b = &g->block;
    block_fields fields = g->records.fields;
    if (fields & BLOCK_PARENT) out->parent = b->parent[row];
    if (fields & BLOCK_DURATION) out->duration_ns = g->sent_duration_ns[row];
    if (fields & BLOCK_KIND) out->kind = b->kind[row] & (unsigned)TRAIT_KIND_MASK;
    if (fields & BLOCK_STATUS_CODE) out->status_code = b->status_code[row] & (unsigned)TRAIT_STATUS_MASK;
    if (fields & BLOCK_FAILED) out->failed = b->failed[row] != 0;
    if (fields & BLOCK_MARKS) out->marks = b->marks[row] & (unsigned)MARKS_ALL;
    if (fields & BLOCK_ENTRY) out->entry = text_of(&b->entry, row, &g->records.label);
}

static void set_log_fields(row_group *g, size_t row, record *out) {
    const column_block *b = &g->block;
    row_group_records *r = &g->records;
    if (r->fields & BLOCK_SEVERITY) out->severity = b->severity[row];
    if (r->fields & BLOCK_EVENT_NAME) out->event_name = text_of(&b->event_name, row, &r->label);
    if (!(r->fields & BLOCK_REST)) return;
    if (r->observed.codes[row] != CODE_ABSENT)
        out->observed_ns = (int64_t)((uint64_t)out->time_ns + (uint64_t)integer_of(&r->observed, row));
    out->severity_text = text_of(&r->severity_text, row, &r->severity_name);
    out->severity_from_text = integer_of(&r->severity_from_text, row);
}

static void add_overflow(row_group_records *r, slice overflow) {
    value_walk pairs = value_walk_field(overflow, 1);
    held_attribute next = {0};
    while (BUFFER_COUNT(&r->items, held_attribute) < UINT16_MAX &&
           value_next_pair(&pairs, &next.key.name, &next.attribute.value)) {
        next.key.meaning = (uint8_t)convention_of_key(next.key.name);
        if (!BUFFER_PUSH(&r->items, next)) return;
    }
}

/* Returns false without memory. */
static bool set_attributes(row_group *g, size_t row, record *out) {
    row_group_records *r = &g->records;
    buffer_clear(&r->items);
    for (attribute_set left = r->attributes; left; left &= left - 1) {
        size_t index = (size_t)__builtin_ctzll(left);
        const value_column *c = &g->attributes[index];
        if (c->codes[row] == CODE_ABSENT) continue;
        held_attribute *next = buffer_extend(&r->items, sizeof *next);
        if (!next) return false;
        next->attribute = (attribute){g->block.attribute_keys[index], column_entry(c, c->codes[row])};
    }
    slice overflow;
    if (r->fields & BLOCK_OTHER_ATTRIBUTES && text_of(&r->overflow, row, &overflow)) add_overflow(r, overflow);

    size_t count = BUFFER_COUNT(&r->items, held_attribute);
    if (r->items.failed || !buffer_reserve(&r->pointers, count * sizeof(const attribute *))) return false;
    held_attribute *items = BUFFER_ITEMS(&r->items, held_attribute);
    const attribute **pointers = BUFFER_ITEMS(&r->pointers, const attribute *);
    for (size_t i = 0; i < count; i++) {
        if (!items[i].attribute.key) items[i].attribute.key = &items[i].key; /* Only now has it stopped moving. */
        pointers[i] = &items[i].attribute;
    }
    out->attributes = pointers;
    out->attribute_count = (uint16_t)count;
    return true;
}

const record *row_group_record(column_block *b, size_t row) {
    row_group *g = row_group_of(b);
    row_group_records *r = &g->records;
    block_fields fields = r->fields;
    record *out = &r->row;
    *out = (record){.time_ns = fields & BLOCK_TIME ? b->time_ns[row] : b->min_ns,
                    .source = b->sources[b->source_codes[row]]};
    if (fields & BLOCK_TRACE) out->trace = b->trace[row];
    if (fields & BLOCK_SPAN) out->span = b->span[row];
    if (fields & BLOCK_TEXT) out->text = text_of(&b->text, row, &r->text);
    if (fields & BLOCK_EXTRA) out->extra = text_of(&b->extra, row, &r->extra);
    if (fields & BLOCK_REST) out->flags = (uint32_t)integer_of(&r->flags, row);
    if (b->signal == SIGNAL_SPANS) {
        set_span_fields(g, row, out);
    } else {
        set_log_fields(g, row, out);
    }
    if (!r->attributes && !(fields & BLOCK_OTHER_ATTRIBUTES)) return out;
    return set_attributes(g, row, out) ? out : NULL;
}
