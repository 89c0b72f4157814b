#include "store/segment/read/row_file.h"

#include "model/filter/key.h"
#include "model/filter/match.h"

#define mismatched(err) error_fail(err, ERR_CORRUPT, "the file does not have the rows and columns of its segment")

void row_file_init(row_file *f, account *memory) {
    *f = (row_file){.name.account = memory};
    table_reader_init(&f->table, memory);
    table_init(&f->key_homes, sizeof(key_homes), memory);
}

void row_file_close(row_file *f) {
    table_reader_close(&f->table);
    table_free(&f->key_homes);
    table_init(&f->key_homes, sizeof(key_homes), f->name.account);
}

void row_file_free(row_file *f) {
    table_reader_free(&f->table);
    table_free(&f->key_homes);
    buffer_free(&f->name);
}

/* ---- Opening ---- */

static bool find_attribute(row_file *f, const attribute_key *key, value_type type, error *err) {
    assert(f->attribute_count < ATTRIBUTE_COLUMNS_MAX); /* A summary that lists more is not opened. */
    buffer_clear(&f->name);
    attribute_column_name(&f->name, key->name, type);
    if (!buffer_c_string(&f->name)) return buffer_ok(&f->name, err);
    parquet_field defined = {.name = f->name.data, .type = attribute_column_type(type), .nullable = true};
    size_t *place = &f->attribute_places[f->attribute_count];
    if (!table_reader_find(&f->table, defined, place, err)) return false;
    if (*place == TABLE_NO_FIELD) return mismatched(err);
    f->attribute_keys[f->attribute_count++] = key;
    return true;
}

static bool find_columns(row_file *f, error *err) {
    for (column_id id = 0; id < COLUMN_COUNT; id++) {
        if (!table_reader_find(&f->table, column_definitions[id], &f->places[id], err)) return false;
    }
    f->attribute_count = 0;
    for (size_t i = 0; i < f->summary->key_count; i++) {
        const summary_key *key = &f->summary->keys[i];
        for (size_t t = 0; t < ATTRIBUTE_COLUMN_TYPES; t++) {
            value_type type = attribute_column_types[t];
            if (key->stored >> type & 1 && !find_attribute(f, &key->key, type, err)) return false;
        }
    }
    return true;
}

static bool check_shape(const row_file *f, const segment *from, error *err) {
    const parquet_footer *footer = &f->table.footer;
    bool has_points = from->signal == SIGNAL_METRICS;
    if (footer->rows != (size_t)from->facts.rows || f->places[COLUMN_TIME] == TABLE_NO_FIELD ||
        f->places[has_points ? COLUMN_SERIES : COLUMN_SOURCE] == TABLE_NO_FIELD)
        return mismatched(err);
    for (size_t i = 0; !has_points && i < footer->group_count; i++) {
        if (footer->groups[i].rows > BLOCK_ROWS_MAX) return mismatched(err);
    }
    return true;
}

bool row_file_open(row_file *f, const segment *from, const summary *described, arena *memory, error *err) {
    assert(segment_has_rows(from) && !row_file_is_open(f));
    f->summary = described;
    if (!table_reader_open(&f->table, from, SEGMENT_FILE_ROWS, described->row_groups, memory, err)) return false;
    if (find_columns(f, err) && check_shape(f, from, err)) return true;
    (void)segment_input_wrap(&f->table.input, err);
    row_file_close(f);
    return false;
}

/* ---- What is known without reading rows ---- */

bool row_file_chunk(const row_file *f, size_t group, size_t place, parquet_chunk *out, error *err) {
    if (place != TABLE_NO_FIELD) return parquet_footer_chunk(&f->table.footer, group, place, out, err);
    *out = (parquet_chunk){.rows = f->table.footer.groups[group].rows};
    return true;
}

bool row_file_times(const row_file *f, size_t group, int64_t *min_ns, int64_t *max_ns, error *err) {
    parquet_chunk times;
    if (!row_file_chunk(f, group, f->places[COLUMN_TIME], &times, err)) return false;
    *min_ns = (int64_t)times.least;
    *max_ns = (int64_t)times.most;
    if (!times.has_bounds || *min_ns < 0 || *min_ns > *max_ns) return mismatched(err);
    return true;
}

/* Arrays and maps are always in the overflow column, and so are the keys that the summary does not list. */
static bool may_be_in_overflow(const summary *s, const filter_term *key) {
    for (size_t i = 0; i < s->key_count; i++) {
        const summary_key *listed = &s->keys[i];
        if (!(listed->stored & STORED_IN_OVERFLOW)) continue;
        if (key_is_named(key, listed->key.name) || key_is_inside(key, listed->key.name)) return true;
    }
    return s->more_keys;
}

static bool may_be_in_sources(const summary *s, const filter_term *key) {
    for (size_t i = 0; i < s->source_count; i++) {
        if (match_find_value(key, &(match_item){.source = &s->sources[i]}, &(value){0})) return true;
    }
    return false;
}

key_homes row_file_find_key(row_file *f, const filter_term *key) {
    buffer_clear(&f->name);
    buffer_byte(&f->name, (char)key->field);
    buffer_append(&f->name, key->key);
    bool is_new = true;
    key_homes *known = f->name.failed ? NULL : table_upsert(&f->key_homes, buffer_slice(&f->name), &is_new);
    if (known && !is_new) return *known;
    key_homes found = {.in_overflow = may_be_in_overflow(f->summary, key),
                       .in_sources = may_be_in_sources(f->summary, key)};
    if (known) *known = found;
    return found;
}
