#include "filter_trial.h"

#include <stdlib.h>

#include "model/block/block_filter.h"
#include "model/block/record_block.h"
#include "model/filter/key.h"

const attribute_key trial_keys[TRIAL_KEY_COUNT] = {
    {SLICE_INIT("s")}, {SLICE_INIT("b")}, {SLICE_INIT("n")}, {SLICE_INIT("o")}};

static const attribute_key *const column_keys[] = {&trial_keys[TRIAL_KEY_S], &trial_keys[TRIAL_KEY_B],
                                                   &trial_keys[TRIAL_KEY_N], &trial_keys[TRIAL_KEY_N],
                                                   &trial_keys[TRIAL_KEY_N]};
static const value_type column_types[] = {VALUE_STRING, VALUE_BOOL, VALUE_INT, VALUE_DOUBLE, VALUE_STRING};

/* A block of records that is made to look like one of a file. */
typedef struct {
    record_block records;
    const block_ops *records_ops;
    const record *rows;
    trial_layout layout;
    attribute_set opened;
    record row;
    const attribute *row_attributes[TRIAL_KEY_COUNT];
    buffer allocations; /* Each array has just its size, so that a sanitizer sees a read past it. */
} columnar_block;

static columnar_block *columnar(const column_block *b) { return CONTAINER_OF(b, columnar_block, records.block); }

static void *allocate(columnar_block *c, size_t size) {
    void *made = calloc(size, 1);
    if (!made || !BUFFER_PUSH(&c->allocations, made)) abort();
    return made;
}

static bool are_same(value a, value b) {
    return a.type == VALUE_STRING ? slice_equal(value_data(a), value_data(b)) : a.integer == b.integer;
}

static void pack_texts(columnar_block *c, const value *entries, value_column *out) {
    uint32_t *ends = allocate(c, out->entry_count * sizeof *ends);
    for (size_t code = 1; code < out->entry_count; code++) ends[code] = ends[code - 1] + entries[code].size;
    size_t size = ends[out->entry_count - 1];
    char *bytes = allocate(c, size + COLUMN_PADDING);
    for (size_t code = 1; code < out->entry_count; code++) {
        if (entries[code].size) memcpy(bytes + ends[code - 1], entries[code].data, entries[code].size);
    }
    for (size_t i = 0; size && i < COLUMN_PADDING; i++) bytes[size + i] = bytes[i]; /* Padding may hold anything. */
    out->layout = ENTRIES_TEXTS;
    out->bytes = bytes;
    out->ends = ends;
}

/* A row whose value is of another type lacks the key. */
static value_column make_column(columnar_block *c, const value *of_rows, value_type type) {
    size_t rows = c->records.block.rows, count = 1;
    uint16_t *codes = allocate(c, rows * sizeof *codes);
    value *entries = allocate(c, (rows + 1) * sizeof *entries);
    for (size_t row = 0; row < rows; row++) {
        if (of_rows[row].type != type) continue;
        size_t code = c->layout == LAID_OUT_FLAT ? count : 1;
        while (code < count && !are_same(entries[code], of_rows[row])) code++;
        if (code == count) entries[count++] = of_rows[row];
        codes[row] = (uint16_t)code;
    }
    value_column made = {.codes = codes, .entry_count = count, .layout = ENTRIES_VALUES, .values = entries};
    if (type == VALUE_STRING) pack_texts(c, entries, &made);
    if (type != VALUE_INT && type != VALUE_DOUBLE) return made;
    int64_t *numbers = allocate(c, count * sizeof *numbers);
    for (size_t code = 1; code < count; code++) memcpy(&numbers[code], &entries[code].integer, sizeof *numbers);
    made.layout = type == VALUE_INT ? ENTRIES_INTEGERS : ENTRIES_DOUBLES;
    made.integers = numbers;
    return made;
}

static bool load(column_block *b, block_fields field, error *err) {
    columnar_block *c = columnar(b);
    if (!c->records_ops->load(b, field, err)) return false;
    if (field != BLOCK_TEXT && field != BLOCK_EVENT_NAME && field != BLOCK_EXTRA) return true;
    value_column *texts = field == BLOCK_TEXT ? &b->text : field == BLOCK_EXTRA ? &b->extra : &b->event_name;
    value of_rows[TRIAL_ROWS_MAX] = {0};
    for (size_t row = 0; row < b->rows; row++) of_rows[row] = texts->values[texts->codes[row]];
    *texts = make_column(c, of_rows, VALUE_STRING);
    return true;
}

static bool load_attribute(column_block *b, size_t index, value_column *out, error *err) {
    (void)err;
    value of_rows[TRIAL_ROWS_MAX] = {0};
    for (size_t row = 0; row < b->rows; row++) {
        if (!record_find_attribute(&columnar(b)->rows[row], column_keys[index]->name, &of_rows[row]))
            of_rows[row] = (value){0};
    }
    *out = make_column(columnar(b), of_rows, column_types[index]);
    return true;
}

/* Returns the set of just the attribute's column, which is empty if it is among the others. */
static attribute_set column_of(const attribute *a) {
    for (size_t i = 0; i < COUNT(column_keys); i++) {
        if (a->key == column_keys[i] && a->value.type == column_types[i]) return (attribute_set)1 << i;
    }
    return 0;
}

static bool may_have_other(const column_block *b, const filter_term *key) {
    for (const record *row = columnar(b)->rows; row < columnar(b)->rows + b->rows; row++) {
        for (size_t i = 0; i < row->attribute_count; i++) {
            slice name = row->attributes[i]->key->name;
            if (!column_of(row->attributes[i]) && (!key || key_is_named(key, name) || key_is_inside(key, name)))
                return true;
        }
    }
    return false;
}

static bool may_have_in_source(const column_block *b, const filter_term *key) {
    for (const record *row = columnar(b)->rows; row < columnar(b)->rows + b->rows; row++) {
        if (match_find_value(key, &(match_item){.source = row->source}, &(value){0})) return true;
    }
    return false;
}

static bool load_others(column_block *b, value_column *out, error *err) {
    column_builder lists;
    if (!column_builder_init(&lists, b->rows, b->rows, b->memory, err)) return false;
    buffer encoded = {0};
    for (size_t number = 0; number < b->rows; number++) {
        const record *row = &columnar(b)->rows[number];
        buffer_clear(&encoded);
        for (size_t i = 0; i < row->attribute_count; i++) {
            const attribute *a = row->attributes[i];
            if (!column_of(a)) value_put_pair(&encoded, 1, a->key->name, a->value);
        }
        slice list = buffer_slice(&encoded);
        encoded.failed |= !arena_keep(b->memory, &list);
        if (list.len) lists.codes[number] = column_builder_code(&lists, value_of_string(list));
    }
    *out = column_builder_finish(&lists);
    bool ok = buffer_ok(&encoded, err);
    buffer_free(&encoded);
    return ok;
}

static bool open_records(column_block *b, block_fields fields, attribute_set attributes, error *err) {
    (void)fields;
    (void)err;
    columnar(b)->opened = attributes;
    return true;
}

static const record *record_at(column_block *b, size_t row) {
    columnar_block *c = columnar(b);
    c->row = c->rows[row];
    c->row.attributes = c->row_attributes;
    c->row.attribute_count = 0;
    for (size_t i = 0; i < c->rows[row].attribute_count; i++) {
        const attribute *a = c->rows[row].attributes[i];
        if (!column_of(a) || column_of(a) & c->opened) c->row_attributes[c->row.attribute_count++] = a;
    }
    return &c->row;
}

/* ---- The trial ---- */

/* Whether the index of a text that the term matches has every key that the term asks of it. */
static bool is_indexed(const filter_term *term, slice text) {
    buffer required = {0}, held = {0};
    words_hash_required(&required, filter_term_sought(term), filter_term_fit(term), WORDS_VERSION);
    if (required.len) words_hash(&held, text);
    bool has_all = true;
    for (size_t at = 0; at < required.len; at += sizeof(uint64_t))
        has_all &= slice_contains(buffer_slice(&held), (slice){required.data + at, sizeof(uint64_t)});
    buffer_free(&required);
    buffer_free(&held);
    return has_all;
}

static bool compare_rows(const filter *f, const record *rows, row_selection selected, row_selection kept, error *err) {
    matcher m;
    matcher_init(&m, f, NULL, NULL);
    const filter_term *only = f->root ? f->root->term : NULL;
    bool ok = true;
    size_t next = 0;
    for (size_t i = 0; ok && i < selected.count; i++) {
        const record *row = &rows[selected.rows[i]];
        bool is_kept = next < kept.count && kept.rows[next] == selected.rows[i];
        next += is_kept;
        if (is_kept != match_record(&m, row)) {
            ok = error_fail(err, ERR_INVALID, "row %u is wrongly %s: %.*s", selected.rows[i],
                            is_kept ? "kept" : "dropped", SLICE_ARGS(text_at(row->text)));
        } else if (is_kept && only && only->field == TERM_WORDS && row->text && !is_indexed(only, *row->text)) {
            ok = error_fail(err, ERR_INVALID, "an index would miss %.*s", SLICE_ARGS(*row->text));
        }
    }
    if (ok && next != kept.count) ok = error_fail(err, ERR_INVALID, "a row is kept that was not selected");
    ok = ok && matcher_ok(&m, err);
    matcher_free(&m);
    return ok;
}

bool filter_trial(const filter *f, const record *rows, size_t count, row_selection selected, trial_layout layout,
                  size_t *matched, error *err) {
    static const block_ops ops = {.load = load,
                                  .load_attribute = load_attribute,
                                  .may_have_other = may_have_other,
                                  .may_have_in_source = may_have_in_source,
                                  .open_records = open_records,
                                  .record = record_at,
                                  .load_others = load_others};
    assert(count <= TRIAL_ROWS_MAX);
    columnar_block c = {.rows = rows, .layout = layout};
    record_block_init(&c.records, f->subject == FILTER_SPANS ? SIGNAL_SPANS : SIGNAL_LOGS, NULL);
    for (size_t i = 0; i < count; i++) record_block_add(&c.records, &rows[i], i, LASTS_WHOLE);
    column_block *b = record_block_open(&c.records, err);
    if (b && layout != LAID_OUT_AS_RECORDS) {
        c.records_ops = b->ops;
        b->ops = &ops;
        b->attribute_keys = column_keys;
        b->attribute_count = COUNT(column_keys);
    }
    matcher m;
    matcher_init(&m, f, NULL, NULL);
    row_selection kept = selected;
    bool ok = b && block_filter(b, &m, &kept, err) && compare_rows(f, rows, selected, kept, err);
    *matched += kept.count;
    matcher_free(&m);
    record_block_free(&c.records);
    for (size_t i = 0; i < BUFFER_COUNT(&c.allocations, void *); i++) free(BUFFER_ITEMS(&c.allocations, void *)[i]);
    buffer_free(&c.allocations);
    return ok;
}
