#include "store/segment/read/table_reader.h"

#include "store/segment/read/checksums.h"

/* The buffer for compressed pages is not kept beyond this size, which only huge rows need. */
#define COMPRESSED_KEPT_BYTES MIB

void table_reader_init(table_reader *t, account *memory) {
    *t = (table_reader){.compressed.account = memory, .scratch.account = memory};
}

void table_reader_release_memory(table_reader *t) {
    buffer_free(&t->compressed);
    arena_free(&t->scratch);
}

void table_reader_charge(table_reader *t, account *memory) {
    table_reader_release_memory(t);
    t->compressed.account = t->scratch.account = memory;
}

void table_reader_close(table_reader *t) {
    segment_input_close(&t->input);
    t->footer = (parquet_footer){0};
}

void table_reader_free(table_reader *t) {
    table_reader_close(t);
    ZSTD_freeDCtx(t->zstd);
    t->zstd = NULL;
    table_reader_release_memory(t);
}

static bool read_footer(table_reader *t, arena *memory, error *err) {
    const segment_input *in = &t->input;
    char trailer[PARQUET_TRAILER_BYTES];
    if (in->size < sizeof trailer) return error_fail(err, ERR_CORRUPT, "the file is cut short");
    size_t size;
    if (!segment_input_read(in, (extent){in->size - sizeof trailer, sizeof trailer}, trailer, err) ||
        !parquet_footer_size(trailer, in->size, &size, err))
        return false;
    /* A damaged size must be found to be so, and not be taken for a lack of memory. */
    extent where = {in->size - size, size};
    if (t->checksums.len && !checksums_verify_footer_place(t->checksums, where, err)) return false;
    char *bytes = arena_alloc(memory, size);
    if (!bytes) return account_fail(memory->account, err);
    if (!segment_input_read(in, where, bytes, err)) return false;
    if (t->checksums.len && !checksums_verify_footer(t->checksums, (slice){bytes, size}, err)) return false;
    return parquet_footer_parse((slice){bytes, size}, where.offset, memory, &t->footer, err);
}

bool table_reader_open(table_reader *t, const segment *from, segment_file file, slice checksums, arena *memory,
                       error *err) {
    table_reader_close(t);
    if (!t->zstd) t->zstd = ZSTD_createDCtx();
    if (!t->zstd) return error_no_memory(err);
    if (!segment_input_open(&t->input, from, file, err)) return false;
    t->checksums = checksums;
    if (read_footer(t, memory, err)) return true;
    (void)segment_input_wrap(&t->input, err);
    table_reader_close(t);
    return false;
}

bool table_reader_find(const table_reader *t, parquet_field defined, size_t *place, error *err) {
    *place = parquet_footer_find(&t->footer, slice_of(defined.name));
    if (*place == t->footer.field_count) {
        *place = TABLE_NO_FIELD;
        return true;
    }
    const parquet_field *found = &t->footer.fields[*place];
    if (found->type != defined.type || found->nullable != defined.nullable)
        return error_fail(err, ERR_CORRUPT, "the column %s has the wrong type", defined.name);
    return true;
}

/* Returns room for a chunk as it is stored, or NULL. Pages that are not compressed are used where they were read to. */
static char *room_for(table_reader *t, const parquet_chunk *chunk, arena *for_pages) {
    size_t size = chunk->stored_size + PARQUET_PADDING;
    if (!chunk->is_compressed) return arena_alloc(for_pages, size);
    if (t->compressed.capacity < size) buffer_free(&t->compressed); /* Growing it would copy it. */
    return buffer_reserve(&t->compressed, size) ? t->compressed.data : NULL;
}

static bool load_pages(table_reader *t, size_t group, const parquet_chunk *chunk, arena *for_pages, parquet_pages *out,
                       error *err) {
    char *stored = room_for(t, chunk, for_pages);
    if (!stored) return account_fail(for_pages->account, err);
    if (!segment_input_read(&t->input, (extent){chunk->offset, chunk->stored_size}, stored, err)) return false;
    memset(stored + chunk->stored_size, 0, PARQUET_PADDING);
    if (!parquet_pages_open(chunk, (slice){stored, chunk->stored_size}, t->zstd, for_pages, out, err)) return false;
    if (out->has_checksums || t->checksums.len == 0) return true;
    return checksums_verify_row_group(&t->input, t->checksums, group, err);
}

bool table_reader_load(table_reader *t, size_t group, const parquet_chunk *chunk, arena *memory, parquet_pages *out,
                       error *err) {
    arena_reset(&t->scratch);
    bool ok = load_pages(t, group, chunk, chunk->encoding == ENCODING_DELTA_LENGTH ? memory : &t->scratch, out, err);
    if (t->compressed.capacity > COMPRESSED_KEPT_BYTES) buffer_free(&t->compressed);
    if (ok || (err->kind != ERR_CORRUPT && err->kind != ERR_IO)) return ok;
    error_prefix(err, "column %s of row group %zu", chunk->field->name, group);
    return segment_input_wrap(&t->input, err);
}

bool table_reader_cells(table_reader *t, size_t group, size_t place, arena *memory, table_cells *out, error *err) {
    parquet_chunk chunk;
    parquet_pages pages;
    if (!parquet_footer_chunk(&t->footer, group, place, &chunk, err) ||
        !table_reader_load(t, group, &chunk, memory, &pages, err))
        return false;
    *out = (table_cells){0};
    if (pages.present) {
        out->present = arena_dup(memory, pages.present, (chunk.rows + 63) / 64 * sizeof *pages.present);
        if (!out->present) return account_fail(memory->account, err);
    }
    parquet_arenas in = {.memory = memory, .scratch = &t->scratch};
    if (parquet_storage_of[chunk.field->type].is_byte_array) return parquet_decode_texts(&pages, in, &out->texts, err);
    return parquet_decode_numbers(&pages, in, &out->numbers, err);
}
