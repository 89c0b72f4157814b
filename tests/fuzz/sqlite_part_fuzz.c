/* An input is a signal and a count of rows, in a byte each, and then the sections of a part's rows. */
#include "fuzz.h"
#include "stored.h"

#include "model/block/key_column.h"
#include "store/sqlite/db/schema.h"
#include "store/sqlite/part/row_block.h"

#define SEED_ROWS 20

static db *database;
static ZSTD_CCtx *compressor;

static void add_seed(char **argv, signal_kind signal) {
    static const attribute_key keys[] = {{.name = {"a", 1}}, {.name = {"b", 1}}};
    static const slice texts[] = {{"one", 3}, {"two", 3}};
    const attribute attributes[] = {{.key = &keys[0], .value = value_of_int(7)},
                                    {.key = &keys[0], .value = value_of_data(VALUE_MAP, SLICE("\n\x03\n\x01m"))},
                                    {.key = &keys[1], .value = value_of_string(texts[0])}};
    source from;
    source_init(&from, SLICE(""));
    static record_encoder e;
    record_encoder_init(&e, signal);
    for (size_t i = 0; i < SEED_ROWS; i++) {
        const attribute *own[] = {&attributes[i % 2], &attributes[2]};
        record row = {.time_ns = SAMPLE_START_NS + (int64_t)(i * i * 1000),
                      .source = &from,
                      .attributes = own,
                      .attribute_count = (uint16_t)(i % 3),
                      .trace.bytes = {(uint8_t)(i / 4)},
                      .span.bytes = {(uint8_t)(i % 4)},
                      .text = &texts[i % 2],
                      .extra = i % 5 ? NULL : &texts[0],
                      .entry = i % 3 ? &texts[1] : NULL};
        record_encoder_add(&e, &row, i);
    }
    const buffer *sections[RECORD_SECTIONS];
    record_encoder_sections(&e, sections);
    buffer seed = {0};
    buffer_byte(&seed, (char)signal);
    buffer_byte(&seed, SEED_ROWS);
    for (size_t i = 0; i < COUNT(sections); i++) pb_write_bytes(&seed, buffer_slice(sections[i]));
    stored_add_seed(argv, buffer_slice(&seed));
    buffer_free(&seed);
    record_encoder_free(&e);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) { /* NOLINT(readability-non-const-parameter) */
    (void)argc;
    error err;
    require_ok(db_open(":memory:", DB_READ_WRITE, &database, &err) && schema_prepare(database, &err), &err);
    compressor = ZSTD_createCCtx();
    add_seed(*argv, SIGNAL_SPANS);
    add_seed(*argv, SIGNAL_LOGS);
    return 0;
}

static void store_rows(part *p, slice encoded) {
    error err;
    buffer contents[RECORD_SECTIONS] = {0}, blob = {0};
    const buffer *sections[RECORD_SECTIONS];
    pb_reader r = pb_open(encoded);
    for (size_t i = 0; i < COUNT(sections); i++) {
        buffer_append(&contents[i], pb_read_bytes(&r));
        sections[i] = &contents[i];
    }
    require_ok(blob_compress(compressor, sections, COUNT(sections), BLOB_READ_BY_SECTION, &blob, &err), &err);
    require_ok(blob_store(database, p, BLOB_ROWS, buffer_slice(&blob), &err), &err);
    for (size_t i = 0; i < COUNT(contents); i++) buffer_free(&contents[i]);
    buffer_free(&blob);
}

/* Returns `ok`. A failure must be damage. */
static bool is_sound(bool ok, const error *err) {
    require(ok || err->kind == ERR_CORRUPT, "failed with kind %d: %s", err->kind, err->message);
    return ok;
}

/* Has the sanitizer look at every byte. */
static void touch(slice bytes) {
    buffer copy = {0};
    buffer_append(&copy, bytes);
    buffer_free(&copy);
}

static void read_keys(column_block *b) {
    static const char *const names[] = {"a", "a.m", "b", "name", "body", "@endpoint", "@event", "kind", "severity"};
    for (size_t i = 0; i < COUNT(names); i++) {
        error err;
        filter_term key;
        value_column c;
        filter_subject subject = b->signal == SIGNAL_SPANS ? FILTER_SPANS : FILTER_LOGS;
        if (!filter_parse_key(slice_of(names[i]), subject, b->memory, &key, &err)) continue;
        if (!is_sound(key_column(b, &key, selection_of_all(b->rows), b->memory, &c, &err), &err)) continue;
        for (size_t row = 0; row < b->rows; row++) require(c.codes[row] < c.entry_count, "a code has no entry");
        for (size_t code = 1; code < c.entry_count; code++) touch(value_string(column_entry(&c, code)));
    }
}

static void read_records(column_block *b) {
    error err;
    is_sound(block_load(b, BLOCK_DURATION | BLOCK_MARKS, &err), &err);
    if (!is_sound(block_open_records(b, BLOCK_ALL_FIELDS, ATTRIBUTES_ALL, &err), &err)) return;
    for (size_t i = 0; i < b->rows; i++) {
        const record *row = block_record(b, i);
        arena copies = {0};
        record copy = *row;
        require(row->time_ns > 0 && record_keep(&copy, b->signal, &copies), "a record is not whole");
        touch(row->source->encoded);
        arena_free(&copies);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    static const filter everything;
    error err;
    part p = {.partition.signal = data[0] % 2, .id = 1, .rows = data[1], .min_ns = 1, .max_ns = INT64_MAX};
    require_ok(db_begin_write(database, &err), &err);
    store_rows(&p, (slice){(const char *)data + 2, size - 2});
    arena memory = {0};
    row_block rows;
    if (is_sound(row_block_open(&rows, database, &p, &everything, NULL, &memory, &err), &err)) {
        read_keys(&rows.block);
        read_records(&rows.block);
    }
    row_block_close(&rows);
    arena_free(&memory);
    db_rollback(database);
    return 0;
}
