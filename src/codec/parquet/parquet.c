/* The file is a magic number, the row groups, and a footer that describes them. The numbers of Thrift fields here and
 * in chunk.c are those of parquet.thrift. */
#include <assert.h>
#include <stdlib.h>

#include "base/arena.h"
#include "codec/parquet/chunk.h"

#define MAGIC "PAR1"
/* A column's buffer is kept for the next row group, if this group filled at least one of so many parts of it. */
#define BYTES_KEPT_SHARE 4

typedef struct {
    parquet_table *table;
    const parquet_options *options;
    fs *disk;
    int fd;
    parquet_result *result;
    hasher whole;

    arena memory;
    parquet_column columns[PARQUET_COLUMNS_MAX];
    parquet_dictionary *dictionaries[PARQUET_COLUMNS_MAX];
    chunk_choice habits[PARQUET_COLUMNS_MAX];
    chunk_writer chunks;
    buffer out;    /* What is not written yet. */
    buffer groups; /* Their entries for the footer. */
} writer;

static size_t presence_bytes(size_t rows) { return (rows + 63) / 64 * sizeof(uint64_t); }

static bool allocate(writer *w) {
    size_t rows = MIN(w->table->row_count, w->options->group_rows);
    w->chunks.zstd = ZSTD_createCCtx();
    w->chunks.codes = arena_alloc(&w->memory, rows * sizeof(uint64_t));
    bool ok = w->chunks.zstd && w->chunks.codes;
    for (size_t i = 0; ok && i < w->table->field_count; i++) {
        parquet_column *c = &w->columns[i];
        c->values = arena_alloc(&w->memory, rows * sizeof *c->values);
        c->present = arena_calloc(&w->memory, presence_bytes(rows), 1);
        ok = c->values && c->present;
        if (w->table->fields[i].type < PARQUET_TEXT) continue;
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
    buffer_free(&w->groups);
    arena_free(&w->memory);
    free(w);
}

static bool end_piece(writer *w, size_t rows, error *err) {
    slice bytes = buffer_slice(&w->out);
    parquet_piece piece = {rows, bytes.len, hash_bytes(bytes)};
    hasher_add(&w->whole, bytes);
    w->result->size += bytes.len;
    w->out.failed |= !BUFFER_PUSH(&w->result->pieces, piece) || w->groups.failed;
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

/* Returns the count of rows, or 0 without memory. */
static size_t fill_group(writer *w, size_t first) {
    parquet_table *t = w->table;
    for (size_t i = 0; i < t->field_count; i++) {
        const chunk_choice *habit = &w->habits[i];
        if (w->dictionaries[i] && (habit->trusted == 0 || habit->encoding == ENCODING_DICTIONARY))
            dictionary_begin(&w->columns[i], w->dictionaries[i]);
    }
    size_t rows = 0, most = MIN(t->row_count - first, w->options->group_rows);
    do {
        for (size_t i = 0; i < t->field_count; i++) w->columns[i].chunk_row = rows;
        size_t filled = t->fill(t, first + rows, MIN(most - rows, PARQUET_CHUNK_ROWS), w->columns);
        if (filled == 0) return 0;
        rows += filled;
    } while (rows < most && bytes_held(w) < w->options->group_bytes);
    return rows;
}

static void empty(parquet_column *c, size_t rows) {
    memset(c->present, 0, presence_bytes(rows));
    c->count = c->text_bytes = 0;
    c->dictionary = NULL;
    if (c->bytes.len < c->bytes.capacity / BYTES_KEPT_SHARE) buffer_free(&c->bytes);
    buffer_clear(&c->bytes);
}

static bool write_group(writer *w, size_t rows, error *err) {
    thrift group = {&w->groups};
    size_t size = 0;
    thrift_list(&group, 1, THRIFT_STRUCT, w->table->field_count);
    for (size_t i = 0; i < w->table->field_count; i++) {
        chunk c = {&w->table->fields[i], &w->columns[i], &w->habits[i], rows, w->result->size + w->out.len};
        assert(c.field->nullable || c.column->count == rows);
        size += chunk_write(&w->chunks, &c, &w->out, &w->groups);
        w->result->text_bytes += c.column->text_bytes;
        w->result->kept_bytes += c.column->bytes.len;
        empty(c.column, rows);
    }
    thrift_i64(&group, 2, size);
    thrift_i64(&group, 3, rows);
    thrift_end(&group);
    return end_piece(w, rows, err);
}

static void put_field(buffer *out, const parquet_field *field) {
    enum { UTF8 = 0, UINT_8 = 11, UINT_32 = 13, UINT_64 = 14, LOGICAL_UUID = 14 };
    thrift element = {out};
    thrift_i32(&element, 1, chunk_physical_type(field->type));
    if (field->type == PARQUET_UUID) thrift_i32(&element, 2, 16);
    thrift_i32(&element, 3, field->nullable);
    thrift_binary(&element, 4, slice_of(field->name));
    if (field->type == PARQUET_TEXT) thrift_i32(&element, 6, UTF8);
    if (field->type == PARQUET_UINT8) thrift_i32(&element, 6, UINT_8);
    if (field->type == PARQUET_UINT32) thrift_i32(&element, 6, UINT_32);
    if (field->type == PARQUET_UINT64) thrift_i32(&element, 6, UINT_64);
    if (field->type == PARQUET_UUID) {
        thrift logical = thrift_struct(&element, 10), uuid = thrift_struct(&logical, LOGICAL_UUID);
        thrift_end(&uuid);
        thrift_end(&logical);
    }
    thrift_end(&element);
}

static void put_schema(thrift *file, const parquet_table *t) {
    thrift_list(file, 2, THRIFT_STRUCT, 1 + t->field_count);
    thrift root = {file->out};
    thrift_binary(&root, 4, SLICE("schema"));
    thrift_i32(&root, 5, t->field_count);
    thrift_end(&root);
    for (size_t i = 0; i < t->field_count; i++) put_field(file->out, &t->fields[i]);
}

static bool write_footer(writer *w, error *err) {
    buffer *out = &w->out;
    size_t start = out->len;
    thrift file = {out}, pair = {out};
    thrift_i32(&file, 1, 1);
    put_schema(&file, w->table);
    thrift_i64(&file, 3, w->table->row_count);
    thrift_list(&file, 4, THRIFT_STRUCT, BUFFER_COUNT(&w->result->pieces, parquet_piece));
    buffer_append(out, buffer_slice(&w->groups));
    thrift_list(&file, 5, THRIFT_STRUCT, 1);
    thrift_binary(&pair, 1, slice_of(w->options->key));
    thrift_binary(&pair, 2, slice_of(w->options->value));
    thrift_end(&pair);
    thrift_binary(&file, 6, SLICE("pintail version " PINTAIL_VERSION));
    thrift_list(&file, 7, THRIFT_STRUCT, w->table->field_count);
    for (size_t i = 0; i < w->table->field_count; i++) { /* Statistics are in the order of each type. */
        thrift order = {out}, by_type = thrift_struct(&order, 1);
        thrift_end(&by_type);
        thrift_end(&order);
    }
    thrift_end(&file);
    uint32_t size = (uint32_t)(out->len - start);
    BUFFER_PUSH(out, size);
    buffer_text(out, MAGIC);
    return end_piece(w, 0, err);
}

static bool write_all(writer *w, error *err) {
    if (!allocate(w)) return error_no_memory(err);
    hasher_start(&w->whole);
    buffer_text(&w->out, MAGIC);
    for (size_t first = 0, rows; first < w->table->row_count; first += rows) {
        rows = fill_group(w, first);
        if (rows == 0) return error_no_memory(err);
        if (!write_group(w, rows, err)) return false;
    }
    if (!write_footer(w, err)) return false;
    w->result->checksum = hasher_value(&w->whole);
    return w->disk->sync(w->disk, w->fd, err);
}

bool parquet_write(parquet_table *table, const parquet_options *options, fs *disk, const char *path,
                   parquet_result *out, error *err) {
    *out = (parquet_result){0};
    writer *w = aligned_alloc(_Alignof(writer), sizeof *w);
    if (!w) return error_no_memory(err);
    *w = (writer){table, options, disk, .result = out};
    bool ok = disk->create(disk, path, &w->fd, err);
    if (ok) {
        ok = write_all(w, err) || error_wrap(err, "%s", path);
        disk->close(disk, w->fd);
    }
    destroy(w);
    return ok;
}
