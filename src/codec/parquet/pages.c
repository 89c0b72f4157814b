#include "codec/parquet/pages.h"

#include <libdeflate.h>

#include "codec/parquet/thrift_reader.h"

#define malformed(err) parquet_malformed(err, "a page")

typedef struct {
    size_t kind, size, stored_size, count, encoding;
    bool has_checksum;
    uint32_t checksum;
} page_header;

/* Goes through the pages of a chunk. */
typedef struct {
    pb_reader in;
    size_t size_left; /* Of the size that the footer states. */
    ZSTD_DCtx *zstd;
    arena *memory;
    parquet_pages *out;
} page_reader;

/* The headers of both kinds of page start with the same two fields. */
static void parse_details(pb_reader *in, page_header *out) {
    for (thrift_reader t = {.in = in}; thrift_next(&t);) {
        switch (t.tag) {
        case THRIFT_TAG(1, THRIFT_I32): out->count = thrift_read_size(in); break;
        case THRIFT_TAG(2, THRIFT_I32): out->encoding = thrift_read_size(in); break;
        default: thrift_skip(&t); break;
        }
    }
}

static page_header parse_header(pb_reader *in) {
    page_header header = {.kind = SIZE_MAX, .encoding = SIZE_MAX};
    for (thrift_reader t = {.in = in}; thrift_next(&t);) {
        switch (t.tag) {
        case THRIFT_TAG(1, THRIFT_I32): header.kind = thrift_read_size(in); break;
        case THRIFT_TAG(2, THRIFT_I32): header.size = thrift_read_size(in); break;
        case THRIFT_TAG(3, THRIFT_I32): header.stored_size = thrift_read_size(in); break;
        case THRIFT_TAG(4, THRIFT_I32):
            header.has_checksum = true;
            header.checksum = (uint32_t)pb_unzigzag(pb_read_varint(in));
            break;
        case THRIFT_TAG(5, THRIFT_STRUCT):
        case THRIFT_TAG(7, THRIFT_STRUCT): parse_details(in, &header); break;
        default: thrift_skip(&t); break;
        }
    }
    return header;
}

static bool decompress(const page_reader *r, slice stored, size_t size, slice *out, error *err) {
    if (ZSTD_getFrameContentSize(stored.ptr, stored.len) != size) return malformed(err);
    char *page = arena_alloc(r->memory, size + PARQUET_PADDING);
    if (!page) return account_fail(r->memory->account, err);
    if (ZSTD_decompressDCtx(r->zstd, page, size + PARQUET_PADDING, stored.ptr, stored.len) != size)
        return error_fail(err, ERR_CORRUPT, "a page does not decompress");
    memset(page + size, 0, PARQUET_PADDING);
    *out = (slice){page, size};
    return true;
}

/* Reads the next page, which must be of this kind and encoding. Gives its contents, and its count of values. */
static bool read_page(page_reader *r, size_t kind, parquet_encoding encoding, slice *out, size_t *count, error *err) {
    size_t before = pb_left(&r->in);
    page_header header = parse_header(&r->in);
    size_t header_size = before - pb_left(&r->in);
    slice stored = pb_read_raw(&r->in, header.stored_size);
    if (r->in.broken || header.kind != kind || header.encoding != encoding ||
        __builtin_sub_overflow(r->size_left, header_size + header.size, &r->size_left))
        return malformed(err);
    if (header.has_checksum && libdeflate_crc32(0, stored.ptr, stored.len) != header.checksum)
        return error_fail(err, ERR_CORRUPT, "a page has a bad checksum");
    r->out->has_checksums &= header.has_checksum;
    *count = header.count;
    if (r->out->chunk.is_compressed) return decompress(r, stored, header.size, out, err);
    if (header.size != stored.len) return malformed(err);
    *out = stored;
    return true;
}

/* Takes the definition levels off the front of the values. They are one run: of bits, or of one repeated level. */
static bool read_presence(parquet_pages *p, arena *memory, error *err) {
    size_t rows = p->chunk.rows, words = (rows + 63) / 64;
    pb_reader page = pb_open(p->values);
    pb_reader levels = pb_open(pb_read_raw(&page, pb_read_fixed(&page, sizeof(uint32_t))));
    p->values = pb_read_raw(&page, pb_left(&page));
    uint64_t head = pb_read_varint(&levels);
    bool is_repeated = head == rows << 1;
    slice bits = pb_read_raw(&levels, is_repeated ? 1 : (rows + 7) / 8);
    if (page.broken || levels.broken || (!is_repeated && head != (bits.len << 1 | 1))) return malformed(err);
    if (is_repeated && bits.ptr[0]) return p->chunk.count == rows ? true : malformed(err);

    uint64_t *present = ARENA_ARRAY(memory, uint64_t, words);
    if (!present) return account_fail(memory->account, err);
    memcpy(present, bits.ptr, bits.len);
    if (rows % 64) present[words - 1] &= (UINT64_C(1) << rows % 64) - 1;
    size_t count = 0;
    for (size_t i = 0; i < words; i++) count += (size_t)__builtin_popcountll(present[i]);
    if (count != p->chunk.count) return malformed(err);
    p->present = present;
    return true;
}

bool parquet_pages_open(const parquet_chunk *chunk, slice stored, ZSTD_DCtx *zstd, arena *memory, parquet_pages *out,
                        error *err) {
    *out = (parquet_pages){.chunk = *chunk, .has_checksums = true};
    page_reader r = {.in = pb_open(stored), .size_left = chunk->size, .zstd = zstd, .memory = memory, .out = out};
    if (chunk->encoding == ENCODING_DICTIONARY &&
        !read_page(&r, PAGE_DICTIONARY, ENCODING_PLAIN, &out->dictionary, &out->dictionary_count, err))
        return false;
    size_t rows;
    if (!read_page(&r, PAGE_DATA, chunk->encoding, &out->values, &rows, err)) return false;
    if (rows != chunk->rows || pb_more(&r.in) || r.size_left || out->dictionary_count > chunk->count)
        return malformed(err);
    if (!chunk->field->nullable) return true;
    return read_presence(out, memory, err);
}
