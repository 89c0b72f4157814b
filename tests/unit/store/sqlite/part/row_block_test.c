/* A part's block must give just the rows that were written, whatever they hold, and notice damage to what it reads. */
#include "unit.h"

#include <stdio.h>

#include "model/block/key_column.h"
#include "model/filter/match.h"
#include "store/sqlite/db/schema.h"
#include "store/sqlite/part/part_writer.h"
#include "store/sqlite/part/row_block.h"

#define ROWS 3000
#define KEYS 90 /* These are more than can have columns. */
#define FIRST_NS (20000 * DAY_NS)

typedef struct {
    arena memory;
    uint64_t random;
    signal_kind signal;
    attribute_key keys[KEYS];
    source sources[2];
    record rows[ROWS];
    db *db;
    part stored;
    filter everything;
} fixture;

static uint64_t below(fixture *f, uint64_t limit) {
    f->random = f->random * UINT64_C(6364136223846793005) + 1442695040888963407;
    return (f->random >> 16) % limit;
}

static slice numbered(fixture *f, const char *prefix, uint64_t number) {
    char text[40];
    slice made = {text, (size_t)snprintf(text, sizeof text, "%s%llu", prefix, (unsigned long long)number)};
    check(arena_keep(&f->memory, &made), "no memory");
    return made;
}

/* Returns one of so many texts, an empty one, or none. */
static const slice *some_text(fixture *f, uint64_t kinds) {
    if (below(f, 5) == 0) return NULL;
    slice text = below(f, 20) ? numbered(f, "text ", below(f, kinds)) : SLICE("");
    return arena_dup(&f->memory, &text, sizeof text);
}

static slice one_pair(fixture *f, slice key, value v) {
    buffer pairs = {0};
    value_put_pair(&pairs, 1, key, v);
    slice kept = buffer_slice(&pairs);
    check(arena_keep(&f->memory, &kept), "no memory");
    buffer_free(&pairs);
    return kept;
}

/* The first key has only integers, the second only strings, and the others values of every type. */
static value some_value(fixture *f, size_t key) {
    switch (key < 2 ? key : below(f, 7)) {
    case 0: return value_of_int((int64_t)below(f, 500) - 9);
    case 1: return value_of_string(numbered(f, "v", below(f, 100000)));
    case 2: return value_of_double((double)below(f, 9) / 4);
    case 3: return value_of_bool(below(f, 2));
    case 4: return value_of_data(VALUE_MAP, one_pair(f, SLICE("inner"), value_of_int((int64_t)below(f, 3))));
    case 5: return value_of_data(VALUE_ARRAY, SLICE(""));
    default: return (value){0};
    }
}

static void add_attributes(fixture *f, record *row) {
    const attribute **all = ARENA_ARRAY(&f->memory, const attribute *, KEYS);
    row->attributes = all;
    if (below(f, 4) == 0) return;
    for (size_t key = 0; key < KEYS; key++) {
        if (below(f, key < 4 ? 2 : 30) != 0) continue;
        attribute made = {.key = &f->keys[key], .value = some_value(f, key)};
        all[row->attribute_count++] = arena_dup(&f->memory, &made, sizeof made);
    }
}

static void make_row(fixture *f, record *row) {
    static const int64_t units_ns[] = {1, MICROSECOND_NS, MILLISECOND_NS};
    *row = (record){.time_ns = FIRST_NS + (int64_t)below(f, 50000000) * units_ns[below(f, 3)],
                    .source = &f->sources[below(f, 2)],
                    .flags = below(f, 2) ? 0 : (uint32_t)below(f, UINT32_MAX),
                    .text = some_text(f, 100000),
                    .extra = some_text(f, 3)};
    row->trace.bytes[3] = (uint8_t)below(f, 3);
    row->span.bytes[5] = (uint8_t)below(f, 9);
    if (f->signal == SIGNAL_SPANS) {
        record_set_traits(row, SIGNAL_SPANS, below(f, 1024));
        row->parent.bytes[1] = (uint8_t)below(f, 3);
        row->entry = some_text(f, 9);
        row->duration_ns = below(f, 50) ? ((int64_t)below(f, 100000) - 99) * units_ns[below(f, 3)] : INT64_MAX;
    } else {
        row->severity = (uint8_t)below(f, SEVERITY_MAX + 1);
        row->severity_text = some_text(f, 4);
        row->event_name = some_text(f, 2000);
        row->observed_ns = below(f, 2) ? 0 : row->time_ns + (int64_t)below(f, 999) - 9;
    }
    add_attributes(f, row);
}

static void store_part(fixture *f, signal_kind signal, size_t count) {
    error err;
    *f = (fixture){.signal = signal, .random = count};
    for (size_t i = 0; i < KEYS; i++) f->keys[i].name = numbered(f, "k", i);
    source_init(&f->sources[0], SLICE(""));
    buffer encoded = {0};
    pb_put_bytes(&encoded, SOURCE_RESOURCE, one_pair(f, SLICE("k1"), value_of_string(SLICE("of the resource"))));
    source_init(&f->sources[1], (slice){arena_dup(&f->memory, encoded.data, encoded.len), encoded.len});
    buffer_free(&encoded);

    part_writer *w;
    check_ok(db_open(":memory:", DB_READ_WRITE, &f->db, &err) && schema_prepare(f->db, &err), &err);
    check_ok(db_begin_write(f->db, &err) && part_writer_create(f->db, SECOND_NS, &w, &err), &err);
    part_writer_begin(w, &(partition_key){.signal = signal});
    for (size_t i = 0; i < count; i++) {
        make_row(f, &f->rows[i]);
        part_writer_add_record(w, &f->rows[i], 7 + i * i);
    }
    check_ok(part_writer_end(w, &f->stored, &err), &err);
    part_writer_destroy(w);
}

static void free_fixture(fixture *f) {
    db_close(f->db);
    arena_free(&f->memory);
}

static bool same_value(value a, value b) {
    return a.type == b.type && (value_has_data(a) ? slice_equal(value_data(a), value_data(b)) : a.integer == b.integer);
}

static bool same_text(const slice *a, const slice *b) { return a && b ? slice_equal(*a, *b) : a == b; }

static bool same_record(const record *a, const record *b, signal_kind signal) {
    bool same = a->time_ns == b->time_ns && slice_equal(a->source->encoded, b->source->encoded) &&
                trace_id_compare(&a->trace, &b->trace) == 0 && span_id_equal(a->span, b->span) &&
                a->flags == b->flags && record_traits(a, signal) == record_traits(b, signal) &&
                same_text(a->text, b->text) && same_text(a->extra, b->extra) &&
                a->attribute_count == b->attribute_count;
    for (size_t i = 0; same && i < a->attribute_count; i++) {
        same = slice_equal(a->attributes[i]->key->name, b->attributes[i]->key->name) &&
               same_value(a->attributes[i]->value, b->attributes[i]->value);
    }
    if (signal == SIGNAL_SPANS)
        return same && a->duration_ns == b->duration_ns && span_id_equal(a->parent, b->parent) &&
               same_text(a->entry, b->entry);
    return same && a->observed_ns == b->observed_ns && same_text(a->severity_text, b->severity_text) &&
           same_text(a->event_name, b->event_name);
}

static void check_key(fixture *f, column_block *b, slice name) {
    error err;
    filter_term key;
    value_column c;
    check_ok(filter_parse_key(name, f->signal == SIGNAL_SPANS ? FILTER_SPANS : FILTER_LOGS, &f->memory, &key, &err),
             &err);
    check_ok(key_column(b, &key, selection_of_all(b->rows), &f->memory, &c, &err), &err);
    for (size_t i = 0; i < b->rows; i++) {
        value wanted;
        bool has = match_find_value(&key, &(match_item){.source = f->rows[i].source, .record = &f->rows[i]}, &wanted);
        check(has ? c.codes[i] != CODE_ABSENT && same_value(column_entry(&c, c.codes[i]), wanted)
                  : c.codes[i] == CODE_ABSENT,
              "row %zu has another %.*s", i, SLICE_ARGS(name));
    }
}

static void check_block(fixture *f, column_block *b) {
    error err;
    static const char *const keys[] = {"k0",       "k1",   "attr.k1", "k2",     "k2.inner",
                                       "k0.inner", "none", "kind",    "status", "severity"};
    for (size_t i = 0; i < COUNT(keys); i++) check_key(f, b, slice_of(keys[i]));
    for (size_t i = 4; i < KEYS; i += 5) check_key(f, b, f->keys[i].name);
    check_ok(block_load(b, BLOCK_DURATION | BLOCK_MARKS, &err), &err);
    check_ok(block_open_records(b, BLOCK_ALL_FIELDS, ATTRIBUTES_ALL, &err), &err);
    for (size_t i = b->rows; i-- > 0;) {
        const record *written = &f->rows[i];
        check(same_record(block_record(b, i), written, f->signal) && b->seq[i] == 7 + i * i, "row %zu differs", i);
        if (f->signal != SIGNAL_SPANS) continue;
        check(b->duration_ns[i] == span_duration_ns(written) && b->marks[i] == written->marks, "span %zu differs", i);
    }
}

static void gives_what_was_written(void **state) {
    (void)state;
    static fixture f;
    static const size_t counts[] = {1, 17, ROWS}; /* Only the last is divided into frames. */
    for (size_t i = 0; i < 2 * COUNT(counts); i++) {
        error err;
        row_block r;
        store_part(&f, i % 2 ? SIGNAL_LOGS : SIGNAL_SPANS, counts[i / 2]);
        check_ok(row_block_open(&r, f.db, &f.stored, &f.everything, NULL, &f.memory, &err), &err);
        check_block(&f, &r.block);
        row_block_close(&r);
        free_fixture(&f);
    }
}

static void flip_bit(fixture *f, int offset) {
    sqlite3_blob *blob;
    uint8_t byte;
    assert_int_equal(sqlite3_blob_open(db_handle(f->db), "main", "pieces", "data", f->stored.id * 8, true, &blob),
                     SQLITE_OK);
    if (offset < 0) offset += sqlite3_blob_bytes(blob);
    assert_int_equal(sqlite3_blob_read(blob, &byte, 1, offset), SQLITE_OK);
    byte ^= 1;
    assert_int_equal(sqlite3_blob_write(blob, &byte, 1, offset), SQLITE_OK);
    sqlite3_blob_close(blob);
}

/* Returns whether the fields can be loaded, and checks that a failure is taken for damage. */
static bool loads(fixture *f, const part *p, block_fields fields) {
    error err;
    row_block r;
    bool ok =
        row_block_open(&r, f->db, p, &f->everything, NULL, &f->memory, &err) && block_load(&r.block, fields, &err);
    row_block_close(&r);
    check(ok || err.kind == ERR_CORRUPT, "%s", err.message);
    return ok;
}

static void notices_damage_to_what_it_reads(void **state) {
    (void)state;
    static fixture f;
    store_part(&f, SIGNAL_SPANS, ROWS);
    flip_bit(&f, -1); /* The last frame has the ids of spans. */
    check(loads(&f, &f.stored, BLOCK_TIME | BLOCK_TEXT) && !loads(&f, &f.stored, BLOCK_SPAN),
          "it reads the wrong frames");
    flip_bit(&f, -1);
    for (int offset = 0; offset < 8 + 4 * RECORD_SECTIONS;
         offset += offset == 3 ? 5 : 1) { /* Bytes 4 to 7 are for zstd. */
        flip_bit(&f, offset);
        check(!loads(&f, &f.stored, BLOCK_TIME), "damage to byte %d of the index is missed", offset);
        flip_bit(&f, offset);
    }

    /* No checksum covers the table `parts`. */
    part listed[] = {f.stored, f.stored, f.stored, f.stored};
    listed[0].rows--;
    listed[1].rows++;
    listed[2].rows = INT64_MAX;
    listed[3].max_ns--;
    for (size_t i = 0; i < COUNT(listed); i++) check(!loads(&f, &listed[i], BLOCK_TIME), "case %zu is missed", i);
    free_fixture(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(gives_what_was_written),
                                       cmocka_unit_test(notices_damage_to_what_it_reads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
