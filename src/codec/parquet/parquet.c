/* The file is a magic number, the row groups, and a footer that describes them. The numbers of Thrift fields here and
 * in chunk.c are those of parquet.thrift. */

#include <stdlib.h>

#include "base/arena.h"
#include "codec/parquet/chunk.h"

/* A column's buffer is kept for the next row group, if this one filled at least one of so many parts of it. */
#define BYTES_KEPT_SHARE 4

typedef struct {
    parquet_table *table;
    const parquet_options *options;
    fs *disk;
    int fd;
    parquet_result *result;
    hasher file_hash;

    arena memory;
    parquet_column columns[PARQUET_COLUMNS_MAX];
    parquet_dictionary *dictionaries[PARQUET_COLUMNS_MAX];
    chunk_choice choices[PARQUET_COLUMNS_MAX];
    chunk_writer chunks;
    buffer out;        /* What is not written yet. */
    buffer row_groups; /* The footer's entries for the row groups so far. */
} writer;

static size_t presence_bytes(size_t rows) { return (rows + 63) / 64 * sizeof(uint64_t); }

static bool allocate(writer *w) {
    size_t rows = MIN(w->table->row_count, w->options->row_group_rows);
    w->chunks.zstd = ZSTD_createCCtx();
    w->chunks.codes = arena_alloc(&w->memory, rows * sizeof(uint64_t));
    bool ok = w->chunks.zstd && w->chunks.codes;
    for (size_t i = 0; ok && i < w->table->field_count; i++) {
        parquet_column *c = &w->columns[i];
        c->values = arena_alloc(&w->memory, rows * sizeof *c->values);
        c->present = arena_calloc(&w->memory, presence_bytes(rows), 1);
        ok = c->values && c->present;
        if (!parquet_storage_of[w->table->fields[i].type].is_byte_array) continue;
        c->shared = arena_alloc(&w->memory, sizeof *c->shared << PARQUET_SHARED_BITS);
        w->dictionaries[i] = arena_alloc(&w->memory, sizeof(parquet_dictionary));
        ok = ok && c->shared && w->dictionaries[i];
    }
    return ok;
}

static void destroy(writer *w) {
    for (size_t i = 0; i < w->table->field_count; i++) buffer_free(&w->columns[i].bytes);
    ZSTD_freeCCtx(w->chunks.zstd);
    buffer_free(&w->chunks.page);
    buffer_free(&w->chunks.compressed);
    buffer_free(&w->out);
    buffer_free(&w->row_groups);
    arena_free(&w->memory);
    free(w);
}

/* Writes w->out to the file, and lists it as a piece that has so many rows. */
static bool end_piece(writer *w, size_t rows, error *err) {
    slice bytes = buffer_slice(&w->out);
    parquet_piece piece = {.rows = rows, .size = bytes.len, .checksum = hash_bytes(bytes)};
    hasher_add(&w->file_hash, bytes);
    w->result->size += bytes.len;
    BUFFER_PUSH(&w->result->pieces, piece);
    w->out.failed |= w->result->pieces.failed || w->row_groups.failed;
    struct iovec part = {w->out.data, bytes.len};
    buffer_clear(&w->out);
    return buffer_ok(&w->out, err) && w->disk->append(w->disk, w->fd, &part, 1, err);
}

static size_t bytes_held(const writer *w) {
    size_t bytes = 0;
    for (const parquet_column *c = w->columns; c < w->columns + w->table->field_count; c++)
        bytes += c->count * sizeof *c->values + c->text_bytes;
    return bytes;
}

/* Has the table fill the columns from row `first` on. Returns the count of rows, or 0 without memory. */
static size_t fill_row_group(writer *w, size_t first) {
    parquet_table *t = w->table;
    for (size_t i = 0; i < t->field_count; i++) {
        const chunk_choice *choice = &w->choices[i];
        if (w->dictionaries[i] && (choice->values_left == 0 || choice->encoding == ENCODING_DICTIONARY))
            parquet_dictionary_begin(&w->columns[i], w->dictionaries[i]);
    }
    size_t rows = 0;
    size_t most = MIN(t->row_count - first, w->options->row_group_rows);
    do {
        for (size_t i = 0; i < t->field_count; i++) w->columns[i].first_row = rows;
        size_t asked = MIN(most - rows, PARQUET_FILL_ROWS);
        size_t filled = t->fill(t, first + rows, asked, w->columns);
        assert(filled <= asked);
        if (filled == 0) return 0;
        rows += filled;
    } while (rows < most && bytes_held(w) < w->options->row_group_bytes);
    return rows;
}

static void clear_column(parquet_column *c, size_t rows) {
    memset(c->present, 0, presence_bytes(rows));
    c->count = c->text_bytes = 0;
    c->dictionary = NULL;
    if (c->bytes.len < c->bytes.capacity / BYTES_KEPT_SHARE) buffer_free(&c->bytes);
    buffer_clear(&c->bytes);
}

static bool write_row_group(writer *w, size_t rows, error *err) {
    thrift_writer row_group = {&w->row_groups};
    size_t size = 0;
    thrift_list(&row_group, 1, THRIFT_STRUCT, w->table->field_count);
    for (size_t i = 0; i < w->table->field_count; i++) {
        column_chunk c = {.field = &w->table->fields[i],
                          .column = &w->columns[i],
                          .choice = &w->choices[i],
                          .rows = rows,
                          .offset = w->result->size + w->out.len};
        assert(c.field->nullable ? c.column->count <= rows : c.column->count == rows);
        size += chunk_write(&w->chunks, &c, &w->out, &w->row_groups);
        w->result->text_bytes += c.column->text_bytes;
        w->result->kept_bytes += c.column->bytes.len;
        clear_column(c.column, rows);
    }
    thrift_i64(&row_group, 2, size);
    thrift_i64(&row_group, 3, rows);
    thrift_end(&row_group);
    return end_piece(w, rows, err);
}

static void put_field(buffer *out, const parquet_field *field) {
    enum { LOGICAL_UUID = 14 }; /* The field of Parquet's logical type for UUIDs. */
    const parquet_storage *storage = &parquet_storage_of[field->type];
    thrift_writer element = {out};
    thrift_i32(&element, 1, storage->physical);
    if (field->type == PARQUET_UUID) thrift_i32(&element, 2, PARQUET_UUID_BYTES);
    thrift_i32(&element, 3, field->nullable);
    thrift_binary(&element, 4, slice_of(field->name));
    if (storage->converted != CONVERTED_NONE) thrift_i32(&element, 6, storage->converted);
    if (field->type == PARQUET_UUID) {
        thrift_writer logical = thrift_struct(&element, 10);
        thrift_writer uuid = thrift_struct(&logical, LOGICAL_UUID);
        thrift_end(&uuid);
        thrift_end(&logical);
    }
    thrift_end(&element);
}

static void put_schema(thrift_writer *file, const parquet_table *t) {
    thrift_list(file, 2, THRIFT_STRUCT, 1 + t->field_count);
    thrift_writer root = {file->out};
    thrift_binary(&root, 4, SLICE("schema"));
    thrift_i32(&root, 5, t->field_count);
    thrift_end(&root);
    for (size_t i = 0; i < t->field_count; i++) put_field(file->out, &t->fields[i]);
}

static bool write_footer(writer *w, error *err) {
    buffer *out = &w->out;
    size_t start = out->len;
    thrift_writer file = {out};
    thrift_i32(&file, 1, 1);
    put_schema(&file, w->table);
    thrift_i64(&file, 3, w->table->row_count);
    thrift_list(&file, 4, THRIFT_STRUCT, BUFFER_COUNT(&w->result->pieces, parquet_piece));
    buffer_append(out, buffer_slice(&w->row_groups));
    thrift_list(&file, 5, THRIFT_STRUCT, 1);
    thrift_writer pair = {out};
    thrift_binary(&pair, 1, slice_of(w->options->key));
    thrift_binary(&pair, 2, slice_of(w->options->value));
    thrift_end(&pair);
    thrift_binary(&file, 6, SLICE("pintail version " PINTAIL_VERSION));
    thrift_list(&file, 7, THRIFT_STRUCT, w->table->field_count);
    for (size_t i = 0; i < w->table->field_count; i++) { /* Statistics are in the order of each type. */
        thrift_writer order = {out};
        thrift_writer by_type = thrift_struct(&order, 1);
        thrift_end(&by_type);
        thrift_end(&order);
    }
    thrift_end(&file);
    uint32_t size = (uint32_t)(out->len - start);
    BUFFER_PUSH(out, size);
    buffer_text(out, PARQUET_MAGIC);
    return end_piece(w, 0, err);
}

static bool write_all(writer *w, error *err) {
    if (!allocate(w)) return error_no_memory(err);
    hasher_start(&w->file_hash);
    buffer_text(&w->out, PARQUET_MAGIC);
    for (size_t first = 0, rows; first < w->table->row_count; first += rows) {
        rows = fill_row_group(w, first);
        if (rows == 0) return error_no_memory(err);
        if (!write_row_group(w, rows, err)) return false;
    }
    if (!write_footer(w, err)) return false;
    w->result->checksum = hasher_value(&w->file_hash);
    return w->disk->sync(w->disk, w->fd, err);
}

bool parquet_write(parquet_table *table, const parquet_options *options, fs *disk, const char *path,
                   parquet_result *out, error *err) {
    assert(table->field_count > 0 && table->field_count <= PARQUET_COLUMNS_MAX);
    assert(options->row_group_rows > 0 && options->row_group_rows <= PARQUET_GROUP_ROWS_MAX);
    *out = (parquet_result){0};
    writer *w = aligned_alloc(_Alignof(writer), sizeof *w);
    if (!w) return error_no_memory(err);
    *w = (writer){.table = table, .options = options, .disk = disk, .result = out};
    bool ok = disk->create(disk, path, &w->fd, err);
    if (ok) {
        if (!write_all(w, err)) ok = error_wrap(err, "%s", path);
        disk->close(disk, w->fd);
    }
    destroy(w);
    return ok;
}
