/* A Parquet file. Checksums and compression would stop almost any change to a page before a decoder saw it, so the
 * linker puts this file in their place: every checksum is 0, and compressing is copying. */
#include <libdeflate.h>

#include "base/random.h"
#include "codec/parquet/parquet.h"
#include "codec/parquet/values.h"
#include "fuzz.h"
#include "stored.h"

#define MEMORY_BYTES (32 * MIB)
/* A few bytes can stand for many rows, so only this many chunks of an input are decoded. */
#define CHUNKS_MAX 32

/* Standing in */

__typeof__(libdeflate_crc32) __wrap_libdeflate_crc32;
__typeof__(ZSTD_compressCCtx) __wrap_ZSTD_compressCCtx;
__typeof__(ZSTD_decompressDCtx) __wrap_ZSTD_decompressDCtx;
__typeof__(ZSTD_getFrameContentSize) __wrap_ZSTD_getFrameContentSize;

uint32_t __wrap_libdeflate_crc32(uint32_t so_far, const void *bytes, size_t size) {
    (void)bytes;
    (void)size;
    return so_far;
}

static size_t copy(void *out, size_t room, const void *bytes, size_t size) {
    require(size <= room, "%zu bytes do not fit in %zu", size, room);
    if (size) memcpy(out, bytes, size);
    return size;
}

size_t __wrap_ZSTD_compressCCtx(ZSTD_CCtx *zstd, void *out, size_t room, const void *bytes, size_t size, int level) {
    (void)zstd;
    (void)level;
    return copy(out, room, bytes, size);
}

size_t __wrap_ZSTD_decompressDCtx(ZSTD_DCtx *zstd, void *out, size_t room, const void *bytes, size_t size) {
    (void)zstd;
    return copy(out, room, bytes, size);
}

unsigned long long __wrap_ZSTD_getFrameContentSize(const void *bytes, size_t size) {
    (void)bytes;
    return size;
}

/* Reading. Both forms of a chunk's values must agree. */

static bool read_coded(const parquet_pages *p, parquet_arenas in, const uint64_t *numbers, const slice *texts,
                       error *err) {
    if (p->chunk.rows > PARQUET_CODED_ROWS_MAX) return true;
    parquet_coded coded;
    if (!parquet_decode_coded(p, in, &coded, err)) return false;
    for (size_t row = 0; row < p->chunk.rows; row++) {
        size_t code = coded.codes ? coded.codes[row] : row + 1;
        require(code < coded.entry_count && (code != 0) == parquet_is_present(p->present, row), "row %zu's code", row);
        if (numbers) require(numbers[row] == coded.numbers[code], "row %zu's number", row);
        if (!texts || code == 0) continue;
        slice text = {coded.bytes + coded.ends[code - 1], coded.ends[code] - coded.ends[code - 1]};
        require(slice_equal(texts[row], text), "row %zu's text", row);
    }
    return true;
}

static bool read_values(const parquet_pages *p, parquet_arenas in, error *err) {
    parquet_type type = p->chunk.field->type;
    uint8_t *bytes;
    if (type == PARQUET_UUID) return parquet_decode_uuids(p, in, &bytes, err);
    slice *texts;
    if (parquet_storage_of[type].is_byte_array)
        return parquet_decode_texts(p, in, &texts, err) && read_coded(p, in, NULL, texts, err);
    uint64_t *numbers;
    if (!parquet_decode_numbers(p, in, &numbers, err) || !read_coded(p, in, numbers, NULL, err) ||
        !parquet_decode_bytes(p, UINT8_MAX, in, &bytes, err))
        return false;
    for (size_t row = 0; row < p->chunk.rows; row++) require(bytes[row] == numbers[row], "row %zu's byte", row);
    return true;
}

static void require_sound_outcome(bool ok, const error *err) {
    require(ok || err->kind == ERR_CORRUPT || err->kind == ERR_LIMIT, "failed with kind %d: %s", err->kind,
            err->message);
}

static void read_chunk(slice file, const parquet_chunk *chunk, account *charged) {
    char *stored = calloc(chunk->stored_size + PARQUET_PADDING, 1); /* So that reading past the padding is seen. */
    require(stored, "no memory for a chunk");
    memcpy(stored, file.ptr + chunk->offset, chunk->stored_size);
    arena memory = {.account = charged}, scratch = {.account = charged};
    parquet_pages pages;
    error err;
    bool ok = parquet_pages_open(chunk, (slice){stored, chunk->stored_size}, NULL, &memory, &pages, &err) &&
              read_values(&pages, (parquet_arenas){.memory = &memory, .scratch = &scratch}, &err);
    require_sound_outcome(ok, &err);
    arena_free(&memory);
    arena_free(&scratch);
    free(stored);
}

static bool read_file(slice file, arena *memory, error *err) {
    size_t size;
    parquet_footer footer;
    if (!parquet_footer_size(file.ptr + file.len - PARQUET_TRAILER_BYTES, file.len, &size, err) ||
        !parquet_footer_parse(slice_tail(file, file.len - size), file.len - size, memory, &footer, err))
        return false;
    for (size_t i = 0; i < MIN(footer.group_count * footer.field_count, CHUNKS_MAX); i++) {
        parquet_chunk chunk;
        if (!parquet_footer_chunk(&footer, i / footer.field_count, i % footer.field_count, &chunk, err)) return false;
        read_chunk(file, &chunk, memory->account);
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < PARQUET_TRAILER_BYTES) return 0;
    budget limit;
    budget_init(&limit, "fuzzing", MEMORY_BYTES);
    arena memory = {.account = &(account){.from = &limit}};
    error err;
    require_sound_outcome(read_file((slice){(const char *)data, size}, &memory, &err), &err);
    arena_free(&memory);
    budget_destroy(&limit);
    return 0;
}

/* Seeds: a file of two columns for each type, in shapes that lead to each encoding. */

typedef struct {
    parquet_table table;
    uint64_t spread; /* Values are below this. */
    rng random;
} sample;

static void put_value(sample *s, parquet_column *c, size_t row) {
    uint64_t numbers[2] = {rng_next(&s->random) % s->spread, row};
    char text[24];
    switch (s->table.fields->type) {
    case PARQUET_BOOL: parquet_put(c, row, numbers[0] & 1); break;
    case PARQUET_UINT8: parquet_put(c, row, numbers[0] & UINT8_MAX); break;
    case PARQUET_UUID: parquet_put_uuid(c, row, (const uint8_t *)numbers); break;
    case PARQUET_TEXT:
    case PARQUET_BYTES:
        parquet_put_text(c, row, (slice){text, (size_t)snprintf(text, sizeof text, "%zu", (size_t)numbers[0])});
        break;
    default: parquet_put(c, row, numbers[0]); break;
    }
}

static size_t fill(parquet_table *self, size_t first, size_t count, parquet_column *columns) {
    (void)first;
    sample *s = CONTAINER_OF(self, sample, table);
    for (size_t row = 0; row < count; row++) {
        put_value(s, &columns[0], row);
        if (row % 7 == 1) put_value(s, &columns[1], row);
    }
    return count;
}

static void add_seed(char **argv, const char *path, parquet_type type, uint64_t spread) {
    sample s = {.table = {.fields = {{.name = "a", .type = type}, {.name = "b", .type = type, .nullable = true}},
                          .field_count = 2,
                          .row_count = 300,
                          .fill = fill},
                .spread = spread};
    parquet_options options = {.row_group_rows = 280, .row_group_bytes = MIB, .key = "k", .value = "v"};
    parquet_result written;
    buffer file = {0};
    error err;
    require_ok(parquet_write(&s.table, &options, stored_disk(), path, &written, &err), &err);
    require_ok(fs_read_file(path, MIB, &file, &err), &err);
    stored_add_seed(argv, buffer_slice(&file));
    buffer_free(&file);
    buffer_free(&written.pieces);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) { /* NOLINT(readability-non-const-parameter) */
    (void)argc;
    static const uint64_t spreads[] = {1, 5, INT32_MAX};
    fs_path path;
    fs_join(&path, stored_start(), "seed.parquet");
    for (size_t i = 0; i < PARQUET_TYPES * COUNT(spreads); i++)
        add_seed(*argv, path.text, i % PARQUET_TYPES, spreads[i / PARQUET_TYPES]);
    return 0;
}
