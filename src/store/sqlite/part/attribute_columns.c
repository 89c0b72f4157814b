#include "store/sqlite/part/attribute_columns.h"

#include "model/filter/key.h"
#include "model/limits.h"

/* The references of so many attributes are decoded at a time, which those of any one row are not above. */
#define REFERENCES_AT_ONCE LIMIT_ATTRIBUTES

/* Below, the column whose number is the count of columns stands for none. */

typedef struct key_facts {
    uint8_t column;
    bool has_array, has_map; /* These are known once the dictionary has been read. */
} key_facts;

typedef struct entry_code {
    uint16_t column, code;
} entry_code;

typedef struct entry_place {
    uint32_t offset;   /* Where it starts in the dictionary. */
    uint32_t previous; /* The number of the entry before it in its column, or 0. */
} entry_place;

typedef struct column_state {
    uint32_t last, count; /* The number of its last entry in the dictionary, and how many it has there. */
    unsigned types;       /* A bit for the value_type of each of those. */
    value_column loaded;
} column_state;

typedef struct row_start {
    uint32_t offset; /* Where the row's references start. */
    uint32_t used;   /* How many entries the rows before it refer to. */
} row_start;

#define no_memory(a, err) account_fail((a)->blob->memory->account, err)

/* ---- Keys ---- */

static bool is_named_among(const filter_term *const *terms, size_t count, slice name) {
    for (size_t i = 0; i < count; i++) {
        if (key_is_of_attribute(terms[i]) && key_is_named(terms[i], name)) return true;
    }
    return false;
}

static void give_column(attribute_columns *a, size_t key) {
    if (a->count == BLOCK_ATTRIBUTE_COLUMNS_MAX || a->facts[key].column != BLOCK_ATTRIBUTE_COLUMNS_MAX) return;
    a->facts[key].column = (uint8_t)a->count;
    a->keys[a->count++] = &a->all_keys[key];
}

bool attribute_columns_open(attribute_columns *a, blob_reader *blob, size_t rows, const filter *f,
                            const block_request *request, error *err) {
    *a = (attribute_columns){.blob = blob, .rows = rows};
    slice names;
    if (!blob_reader_section(blob, LIST_KEYS, &names, err)) return false;
    if (!record_decode_keys(names, blob->memory, &a->all_keys, &a->key_count, err)) return false;
    a->facts = ARENA_ARRAY(blob->memory, key_facts, a->key_count);
    if (!a->facts) return no_memory(a, err);
    for (size_t i = 0; i < a->key_count; i++) a->facts[i].column = BLOCK_ATTRIBUTE_COLUMNS_MAX;
    for (size_t i = 0; a->key_count > BLOCK_ATTRIBUTE_COLUMNS_MAX && i < a->key_count; i++) {
        slice name = a->all_keys[i].name;
        bool is_requested = request && is_named_among(request->keys, request->key_count, name);
        if (is_requested || is_named_among(f->terms, f->term_count, name)) give_column(a, i);
    }
    /* Keys are in the order in which rows first have them, so the common ones are early. */
    for (size_t i = 0; i < a->key_count; i++) give_column(a, i);
    return true;
}

/* ---- The dictionary ---- */

/* The entry has been checked when the dictionary was read. */
static attribute attribute_at(const attribute_columns *a, uint32_t number) {
    pb_reader r = pb_open(slice_tail(a->dictionary, a->places_of_entries[number].offset));
    attribute found = {.key = a->all_keys};
    record_decode_attribute(pb_read_bytes(&r), a->all_keys, a->key_count, &found);
    return found;
}

/* Gives each entry its code and its place. Returns false if one is malformed. */
static bool assign_codes(attribute_columns *a, column_state *columns, entry_code *codes, entry_place *places) {
    pb_reader r = pb_open(a->dictionary);
    for (uint32_t number = 1; number <= a->entry_count; number++) {
        uint32_t offset = (uint32_t)(a->dictionary.len - pb_left(&r));
        pb_reader entry = pb_open(pb_read_bytes(&r));
        uint64_t head = pb_read_varint(&entry), key = (head >> 3) - 1;
        value_type type = head & 7;
        if (key >= a->key_count) return false;
        key_facts *facts = &a->facts[key];
        size_t column = facts->column;
        if (UNLIKELY(type == VALUE_ARRAY || type == VALUE_MAP)) {
            *(type == VALUE_MAP ? &facts->has_map : &facts->has_array) = true;
            column = a->count;
        }
        column_state *c = &columns[column];
        codes[number] = (entry_code){.column = (uint16_t)column, .code = (uint16_t)++c->count};
        places[number] = (entry_place){.offset = offset, .previous = c->last};
        c->last = number;
        c->types |= 1U << type;
    }
    for (size_t i = 0; i < a->count; i++) {
        if (columns[i].count > a->rows) return false; /* A row has a key only once. */
    }
    return true;
}

static bool read_dictionary(attribute_columns *a, error *err) {
    if (a->columns) return true;
    if (!blob_reader_section(a->blob, LIST_ATTRIBUTES, &a->dictionary, err)) return false;
    pb_reader r = pb_open(a->dictionary);
    size_t count = 0;
    for (; pb_more(&r); count++) pb_read_bytes(&r);
    if (r.broken) return blob_malformed(err);
    a->entry_count = count;

    arena *memory = a->blob->memory;
    column_state *columns = ARENA_ARRAY(memory, column_state, a->count + 1);
    a->codes_of_entries = arena_alloc(memory, (count + 1) * sizeof(entry_code));
    a->places_of_entries = arena_alloc(memory, (count + 1) * sizeof(entry_place));
    if (!columns || !a->codes_of_entries || !a->places_of_entries) return no_memory(a, err);
    if (!assign_codes(a, columns, a->codes_of_entries, a->places_of_entries)) return blob_malformed(err);
    a->columns = columns;
    return true;
}

bool attribute_columns_may_have_other(attribute_columns *a, const filter_term *key) {
    for (size_t i = 0; i < a->key_count; i++) {
        bool is_named = !key || key_is_named(key, a->all_keys[i].name);
        if (!is_named && !key_is_inside(key, a->all_keys[i].name)) continue;
        const key_facts *facts = &a->facts[i];
        if (is_named && facts->column == a->count) return true;
        if (!read_dictionary(a, &(error){0})) return true;
        if (facts->has_map || (is_named && facts->has_array)) return true;
    }
    return false;
}

/* ---- Columns ---- */

static bool read_references(attribute_columns *a, error *err) {
    return read_dictionary(a, err) &&
           blob_reader_section(a->blob, RECORD_DICTIONARIES + FIELD_ATTRIBUTES, &a->references, err);
}

/* Returns how far apart the codes of the columns lie. With a power of two, they would compete for one set of the cache.
 */
static size_t stride_of(const attribute_columns *a) { return a->rows + 32; }

/* Fills the codes of every column. Rows have different numbers of attributes, so a loop over each row's would often be
 * mispredicted. This one goes over the references of many rows, and `advance` says by how many rows each moves on. */
static bool distribute_codes(const attribute_columns *a, const uint16_t *counts, uint16_t *codes) {
    pb_reader r = pb_open(a->references);
    const entry_code *of_entries = a->codes_of_entries;
    size_t rows = a->rows, stride = stride_of(a), entry_count = a->entry_count;
    uint32_t used = 0;
    for (size_t first = 0, end = 0; first < rows; first = end) {
        uint32_t references[REFERENCES_AT_ONCE];
        uint16_t advance[REFERENCES_AT_ONCE + 1] = {0};
        size_t total = 0;
        for (; end < rows && total + counts[end] <= REFERENCES_AT_ONCE; end++) {
            total += counts[end];
            advance[total]++;
        }
        assert(end > first);
        varints_read(&r, references, total);
        if (r.broken) return false;
        for (size_t i = 0, row = first; i < total; i++) {
            row += advance[i];
            size_t number = record_resolve_reference(references[i], &used);
            if (UNLIKELY(number - 1 >= entry_count)) return false;
            codes[of_entries[number].column * stride + row] = of_entries[number].code;
        }
    }
    return !pb_more(&r);
}

static bool read_codes(attribute_columns *a, const uint16_t *counts, error *err) {
    if (a->codes) return true;
    if (!read_references(a, err)) return false;
    uint16_t *codes = ARENA_ARRAY(a->blob->memory, uint16_t, (a->count + 1) * stride_of(a));
    if (!codes) return no_memory(a, err);
    if (!distribute_codes(a, counts, codes)) return blob_malformed(err);
    a->codes = codes;
    return true;
}

static bool read_entries(attribute_columns *a, const column_state *c, value_column *out, error *err) {
    bool of_integers = c->types == 1U << VALUE_INT;
    size_t entry_size = of_integers ? sizeof(int64_t) : sizeof(value);
    void *entries = arena_calloc(a->blob->memory, c->count + 1, entry_size);
    if (!entries) return no_memory(a, err);
    int64_t *integers = entries;
    value *values = entries;
    for (uint32_t number = c->last, code = c->count; number; number = a->places_of_entries[number].previous, code--) {
        value found = attribute_at(a, number).value;
        if (of_integers) {
            integers[code] = found.integer;
        } else {
            values[code] = found;
        }
    }
    *out = (value_column){.layout = ENTRIES_VALUES, .values = values};
    if (of_integers) *out = (value_column){.layout = ENTRIES_INTEGERS, .integers = integers};
    out->entry_count = c->count + 1;
    return true;
}

bool attribute_columns_load(attribute_columns *a, const uint16_t *counts, size_t column, value_column *out,
                            error *err) {
    if (!read_codes(a, counts, err)) return false;
    column_state *c = &a->columns[column];
    if (!c->loaded.codes) {
        if (!read_entries(a, c, &c->loaded, err)) return false;
        c->loaded.codes = a->codes + column * stride_of(a);
    }
    *out = c->loaded;
    return true;
}

/* ---- Rows ---- */

bool attribute_columns_open_rows(attribute_columns *a, const uint16_t *counts, error *err) {
    if (a->row_starts) return true;
    if (!read_references(a, err)) return false;
    arena *memory = a->blob->memory;
    row_start *starts = arena_alloc(memory, a->rows * sizeof *starts);
    if (!starts) return no_memory(a, err);
    pb_reader r = pb_open(a->references);
    uint32_t used = 0;
    size_t most = 0;
    for (size_t row = 0; row < a->rows; row++) {
        starts[row] = (row_start){.offset = (uint32_t)(a->references.len - pb_left(&r)), .used = used};
        most = MAX(most, counts[row]);
        for (size_t i = 0; i < counts[row]; i++) {
            size_t number = record_resolve_reference((uint32_t)pb_read_varint(&r), &used);
            if (number - 1 >= a->entry_count) return blob_malformed(err);
        }
    }
    a->of_row = ARENA_ARRAY(memory, attribute, most);
    a->pointers = ARENA_ARRAY(memory, const attribute *, most);
    if (!a->of_row || !a->pointers) return no_memory(a, err);
    for (size_t i = 0; i < most; i++) a->pointers[i] = &a->of_row[i];
    a->row_starts = starts;
    return true;
}

void attribute_columns_fill(attribute_columns *a, size_t row, size_t count, attribute_set columns, bool takes_others,
                            record *out) {
    pb_reader r = pb_open(slice_tail(a->references, a->row_starts[row].offset));
    uint32_t used = a->row_starts[row].used;
    uint16_t taken = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t number = record_resolve_reference((uint32_t)pb_read_varint(&r), &used);
        size_t column = a->codes_of_entries[number].column;
        if (column == a->count ? takes_others : columns >> column & 1) a->of_row[taken++] = attribute_at(a, number);
    }
    out->attributes = a->pointers;
    out->attribute_count = taken;
}
