#include "model/block/key_column.h"

#include "base/clock.h"
#include "model/filter/key.h"
#include "model/filter/match.h"

block_fields key_column_fields(const filter_term *term) {
    switch (term->field) {
    case TERM_WORDS: return BLOCK_TEXT | BLOCK_EVENT_NAME;
    case TERM_ANY:
        return BLOCK_SOURCE | BLOCK_TEXT | BLOCK_EVENT_NAME | BLOCK_TRACE | BLOCK_SPAN | BLOCK_PARENT | BLOCK_EXTRA |
               BLOCK_OTHER_ATTRIBUTES;
    case TERM_ISSUE: return BLOCK_SOURCE | BLOCK_TEXT | BLOCK_EXTRA | BLOCK_SEVERITY | BLOCK_OTHER_ATTRIBUTES;
    case TERM_ATTRIBUTE: return BLOCK_SOURCE | BLOCK_OTHER_ATTRIBUTES;
    case TERM_RECORD_ATTRIBUTE: return BLOCK_OTHER_ATTRIBUTES;
    case TERM_RESOURCE_ATTRIBUTE:
    case TERM_SERVICE:
    case TERM_SCOPE: return BLOCK_SOURCE;
    case TERM_TEXT: return BLOCK_TEXT;
    case TERM_ENDPOINT: return BLOCK_ENTRY;
    case TERM_EVENT: return BLOCK_EVENT_NAME;
    case TERM_TRACE_ID: return BLOCK_TRACE;
    case TERM_SPAN_ID: return BLOCK_SPAN;
    case TERM_PARENT_ID: return BLOCK_PARENT;
    case TERM_KIND: return BLOCK_KIND;
    case TERM_STATUS: return BLOCK_STATUS_CODE | BLOCK_FAILED;
    case TERM_DURATION: return BLOCK_DURATION;
    case TERM_SEVERITY: return BLOCK_SEVERITY;
    }
    UNREACHABLE();
}

/* What one call of key_column was asked. */
typedef struct {
    column_block *block;
    const filter_term *key;
    row_selection rows;
    arena *memory;
} key_request;

#define no_memory(k, err) account_fail((k)->memory->account, err)

/* ---- Fields ---- */

/* Returns a row's kind, status or severity as one small number, and below makes a record of such a number. */
static unsigned trait_of(const column_block *b, term_field field, size_t row) {
    if (field == TERM_KIND) return b->kind[row];
    if (field == TERM_SEVERITY) return b->severity[row];
    return b->failed[row] ? STATUS_ERROR : b->status_code[row];
}

static record record_with_trait(term_field field, unsigned trait) {
    if (field == TERM_KIND) return (record){.kind = trait & 7};
    if (field == TERM_SEVERITY) return (record){.severity = (uint8_t)trait};
    return (record){.status_code = trait & 3};
}

static bool column_of_trait(const key_request *k, value_column *out, error *err) {
    column_builder names;
    if (!column_builder_init(&names, k->block->rows, k->rows.count, k->memory, err)) return false;
    uint16_t code_of_trait[UINT8_MAX + 1] = {0};
    for (size_t i = 0; i < k->rows.count; i++) {
        size_t row = k->rows.rows[i];
        unsigned trait = trait_of(k->block, k->key->field, row);
        if (UNLIKELY(code_of_trait[trait] == CODE_ABSENT)) {
            record example = record_with_trait(k->key->field, trait);
            value name;
            match_find_value(k->key, &(match_item){.record = &example}, &name);
            code_of_trait[trait] = column_builder_code(&names, name);
        }
        names.codes[row] = code_of_trait[trait];
    }
    *out = column_builder_finish(&names);
    return true;
}

static bool column_of_ids(const key_request *k, const void *ids, size_t id_size, value_column *out, error *err) {
    static const char digits[] = "0123456789abcdef", none[sizeof(trace_id)];
    uint16_t *codes = ARENA_ARRAY(k->memory, uint16_t, k->block->rows);
    uint32_t *ends = ARENA_ARRAY(k->memory, uint32_t, k->rows.count + 1);
    char *bytes = arena_calloc(k->memory, k->rows.count * id_size * 2 + COLUMN_PADDING, 1);
    if (!codes || !ends || !bytes) return no_memory(k, err);
    size_t count = 1;
    char *next = bytes;
    for (size_t i = 0; i < k->rows.count; i++) {
        const uint8_t *id = (const uint8_t *)ids + k->rows.rows[i] * id_size;
        if (memcmp(id, none, id_size) == 0) continue;
        for (size_t byte = 0; byte < id_size; byte++) {
            *next++ = digits[id[byte] >> 4];
            *next++ = digits[id[byte] & 15];
        }
        ends[count] = (uint32_t)(next - bytes);
        codes[k->rows.rows[i]] = (uint16_t)count++;
    }
    *out = (value_column){.codes = codes, .entry_count = count, .layout = ENTRIES_TEXTS, .bytes = bytes, .ends = ends};
    return true;
}

static bool column_of_durations(const key_request *k, value_column *out, error *err) {
    const column_block *b = k->block;
    double *entries = ARENA_ARRAY(k->memory, double, b->rows + 1);
    if (!entries) return no_memory(k, err);
    for (size_t row = 0; row < b->rows; row++) entries[row + 1] = (double)b->duration_ns[row] / MILLISECOND_NS;
    *out = (value_column){
        .codes = column_flat_codes(), .entry_count = b->rows + 1, .layout = ENTRIES_DOUBLES, .doubles = entries};
    return true;
}

/* ---- Attributes, and what sources have ---- */

/* Gives the selected rows that still lack a value that of their source, which is looked up once for each. */
static bool fill_from_sources(const key_request *k, column_builder *values, error *err) {
    enum { NOT_LOOKED_UP = UINT16_MAX };
    column_block *b = k->block;
    if (!block_load(b, BLOCK_SOURCE, err)) return false;
    uint16_t *code_of_source = arena_alloc(k->memory, b->source_count * sizeof *code_of_source);
    if (!code_of_source) return no_memory(k, err);
    for (size_t i = 0; i < b->source_count; i++) code_of_source[i] = NOT_LOOKED_UP;
    for (size_t i = 0; i < k->rows.count; i++) {
        size_t row = k->rows.rows[i];
        if (values->codes[row] != CODE_ABSENT) continue;
        uint16_t *code = &code_of_source[b->source_codes[row]];
        if (UNLIKELY(*code == NOT_LOOKED_UP)) {
            value found;
            bool has_key = match_find_value(k->key, &(match_item){.source = b->sources[b->source_codes[row]]}, &found);
            *code = has_key ? column_builder_code(values, found) : CODE_ABSENT;
        }
        values->codes[row] = *code;
    }
    return true;
}

/* Whichever attribute or member of a map holds a key's value, its name ends as the key does after its last dot. */
static slice last_part(slice key) {
    size_t start = key.len;
    while (start > 0 && key.ptr[start - 1] != '.') start--;
    return slice_tail(key, start);
}

/* Keeps the rows whose other attributes have the end of the key somewhere in their bytes. */
static bool narrow_to_mentions(const key_request *k, row_selection *rows, error *err) {
    enum { UNTESTED = 2 };
    value_column others;
    if (!k->block->ops->load_others(k->block, &others, err)) return false;
    uint8_t *passes = arena_alloc(k->memory, others.entry_count);
    uint16_t *out = arena_alloc(k->memory, rows->count * sizeof *out);
    if (!passes || !out) return no_memory(k, err);
    memset(passes, UNTESTED, others.entry_count);
    passes[CODE_ABSENT] = false;
    slice end = last_part(k->key->key), former_end = last_part(k->key->former_key);
    for (size_t i = 0; i < rows->count; i++) {
        size_t code = others.codes[rows->rows[i]];
        if (passes[code] != UNTESTED) continue;
        slice encoded = value_data(column_entry(&others, code));
        passes[code] =
            !end.len || slice_contains(encoded, end) || (former_end.len && slice_contains(encoded, former_end));
    }
    *rows = selection_by_code(*rows, others.codes, passes, out);
    return true;
}

/* Gives a value to at least those selected rows which have it among their other attributes. */
static bool fill_from_records(const key_request *k, attribute_set named, column_builder *values, error *err) {
    column_block *b = k->block;
    row_selection rows = k->rows;
    if (b->ops->load_others && !narrow_to_mentions(k, &rows, err)) return false;
    if (!block_open_records(b, BLOCK_OTHER_ATTRIBUTES, named, err)) return false;
    for (size_t i = 0; i < rows.count; i++) {
        const record *row = block_record(b, rows.rows[i]);
        if (!row) return no_memory(k, err);
        value found;
        if (match_find_in_record(k->key, row, &found)) values->codes[rows.rows[i]] = column_builder_code(values, found);
    }
    return true;
}

/* Gives the selected rows that still lack a value that of those columns which have exactly this name. */
static bool fill_from_columns(const key_request *k, attribute_set named, slice name, column_builder *values,
                              error *err) {
    for (; named; named &= named - 1) {
        size_t index = (size_t)__builtin_ctzll(named);
        if (!slice_equal(k->block->attribute_keys[index]->name, name)) continue;
        value_column own;
        if (!block_load_attribute(k->block, index, &own, err)) return false;
        for (size_t i = 0; i < k->rows.count; i++) {
            size_t row = k->rows.rows[i];
            if (values->codes[row] == CODE_ABSENT && own.codes[row] != CODE_ABSENT)
                values->codes[row] = column_builder_code(values, column_entry(&own, own.codes[row]));
        }
    }
    return true;
}

static attribute_set columns_named_by(const column_block *b, const filter_term *key) {
    attribute_set named = 0;
    for (size_t i = 0; key_is_of_attribute(key) && i < b->attribute_count; i++)
        named |= (attribute_set)key_is_named(key, b->attribute_keys[i]->name) << i;
    return named;
}

static bool column_of_attribute(const key_request *k, value_column *out, error *err) {
    column_block *b = k->block;
    const filter_term *key = k->key;
    attribute_set named = columns_named_by(b, key);
    bool is_in_others = key_is_of_attribute(key) && block_may_have_other(b, key);
    bool is_in_sources = key->field != TERM_RECORD_ATTRIBUTE && block_may_have_in_source(b, key);

    /* Most keys are in one column and nowhere else, and that column then serves as it is. */
    if (!is_in_others && !is_in_sources && __builtin_popcountll(named) <= 1) {
        *out = column_of_nothing();
        if (!named) return true;
        return block_load_attribute(b, (size_t)__builtin_ctzll(named), out, err);
    }

    column_builder values;
    if (!column_builder_init(&values, b->rows, k->rows.count, k->memory, err)) return false;
    if (is_in_others && !fill_from_records(k, named, &values, err)) return false;
    if (!fill_from_columns(k, named, key->key, &values, err)) return false;
    if (key->former_key.len && !fill_from_columns(k, named, key->former_key, &values, err)) return false;
    if (is_in_sources && !fill_from_sources(k, &values, err)) return false;
    *out = column_builder_finish(&values);
    return true;
}

static bool give(value_column found, value_column *out) {
    *out = found;
    return true;
}

bool key_column(column_block *b, const filter_term *key, row_selection rows, arena *memory, value_column *out,
                error *err) {
    key_request k = {.block = b, .key = key, .rows = rows, .memory = memory};
    block_fields fields = key_column_fields(key);
    switch (key->field) {
    case TERM_WORDS:
    case TERM_ANY:
    case TERM_ISSUE: return give(column_of_nothing(), out);
    case TERM_ATTRIBUTE:
    case TERM_RECORD_ATTRIBUTE:
    case TERM_RESOURCE_ATTRIBUTE:
    case TERM_SERVICE:
    case TERM_SCOPE: return column_of_attribute(&k, out, err);
    case TERM_TEXT: return block_load(b, fields, err) && give(b->text, out);
    case TERM_ENDPOINT: return block_load(b, fields, err) && give(b->entry, out);
    case TERM_EVENT: return block_load(b, fields, err) && give(b->event_name, out);
    case TERM_TRACE_ID: return block_load(b, fields, err) && column_of_ids(&k, b->trace, sizeof *b->trace, out, err);
    case TERM_SPAN_ID: return block_load(b, fields, err) && column_of_ids(&k, b->span, sizeof *b->span, out, err);
    case TERM_PARENT_ID: return block_load(b, fields, err) && column_of_ids(&k, b->parent, sizeof *b->parent, out, err);
    case TERM_KIND:
    case TERM_STATUS:
    case TERM_SEVERITY: return block_load(b, fields, err) && column_of_trait(&k, out, err);
    case TERM_DURATION: return block_load(b, fields, err) && column_of_durations(&k, out, err);
    }
    UNREACHABLE();
}
