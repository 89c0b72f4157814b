/* A chunk is one page of data, after one of the dictionary if it has that. Which encoding is best depends on the data:
 * times that series share compress well as they are, and times in order as differences. So now and then each is tried
 * on a sample, and the winner is used until the next trial. */
#include "codec/parquet/chunk.h"

#include <libdeflate.h>

#define SAMPLE_VALUES 8192
#define VALUES_PER_TRIAL ((size_t)256 * 1024)
#define ZSTD_LEVEL 1
#define COMPRESSION_MARGIN 16

/* The result is valid until the next call. */
static slice compress(chunk_writer *w, slice page) {
    size_t bound = ZSTD_compressBound(page.len);
    buffer_clear(&w->compressed);
    if (!buffer_reserve(&w->compressed, bound)) return SLICE("");
    size_t size = ZSTD_compressCCtx(w->zstd, w->compressed.data, bound, page.ptr, page.len, ZSTD_LEVEL);
    w->compressed.failed = ZSTD_isError(size);
    return (slice){w->compressed.data, w->compressed.failed ? 0 : size};
}

/* Appends the column's first `count` numbers to w->page. Returns false if they differ too much for a dictionary. */
static bool put_numbers(chunk_writer *w, const column_chunk *c, parquet_encoding how, size_t count) {
    const uint64_t *values = c->column->values;
    switch (how) {
    case ENCODING_PLAIN: encode_plain(&w->page, values, count, parquet_storage_of[c->field->type].size); return true;
    case ENCODING_DELTA: encode_delta(&w->page, values, count); return true;
    case ENCODING_SPLIT: encode_split(&w->page, values, count); return true;
    case ENCODING_DICTIONARY:
        if (!parquet_dictionary_of_numbers(&w->numbers, values, count, w->codes)) return false;
        encode_codes(&w->page, w->codes, count, w->numbers.count);
        return true;
    case ENCODING_RLE:
    case ENCODING_DELTA_LENGTH: break;
    }
    UNREACHABLE();
}

static size_t size_of_sample(chunk_writer *w, const column_chunk *c, parquet_encoding how) {
    buffer_clear(&w->page);
    if (!put_numbers(w, c, how, MIN(c->column->count, SAMPLE_VALUES))) return SIZE_MAX;
    size_t encoded = w->page.len;
    if (how == ENCODING_DICTIONARY)
        encode_plain(&w->page, w->numbers.entries, w->numbers.count, parquet_storage_of[c->field->type].size);
    /* Each byte before compression costs time, both to write and to read. And what zstd has to shrink is several times
     * slower to read than what is as small without it, so that must win by a margin. */
    size_t compressed = compress(w, buffer_slice(&w->page)).len;
    return MIN(compressed + compressed / COMPRESSION_MARGIN, w->page.len) + encoded / 128;
}

/* Tries each encoding that suits the column's numbers on a sample of them. */
static parquet_encoding choose_encoding(chunk_writer *w, const column_chunk *c, bool with_dictionary) {
    parquet_type type = c->field->type;
    parquet_encoding others[2];
    size_t count = 0;
    if (type == PARQUET_DOUBLE) {
        others[count++] = ENCODING_SPLIT;
    } else if (type != PARQUET_UINT32) { /* The differences of those may not fit in 32 bits. */
        others[count++] = ENCODING_DELTA;
    }
    if (with_dictionary) others[count++] = ENCODING_DICTIONARY;

    parquet_encoding best = ENCODING_PLAIN;
    size_t least = size_of_sample(w, c, best);
    for (size_t i = 0; i < count; i++) {
        size_t size = size_of_sample(w, c, others[i]);
        if (size < least) best = others[i];
        least = MIN(least, size);
    }
    return best;
}

static void start_page(chunk_writer *w, const column_chunk *c) {
    buffer_clear(&w->page);
    if (c->field->nullable) encode_presence(&w->page, c->column->present, c->rows, c->column->count);
}

static parquet_encoding make_page_of_numbers(chunk_writer *w, const column_chunk *c, bool is_trial) {
    chunk_choice *choice = c->choice;
    if (is_trial) choice->encoding = choose_encoding(w, c, true);
    start_page(w, c);
    while (!put_numbers(w, c, choice->encoding, c->column->count)) { /* Ends: only a dictionary can fail. */
        choice->encoding = choose_encoding(w, c, false);
        start_page(w, c);
    }
    return choice->encoding;
}

static parquet_encoding make_page_of_text(chunk_writer *w, const column_chunk *c) {
    parquet_column *column = c->column;
    if (column->dictionary && column->dictionary->count > column->count / 2) parquet_dictionary_abandon(column);
    start_page(w, c);
    if (column->dictionary) {
        encode_codes(&w->page, column->values, column->count, column->dictionary->count);
    } else {
        encode_delta(&w->page, column->values, column->count);
        buffer_append(&w->page, buffer_slice(&column->bytes));
    }
    c->choice->encoding = column->dictionary ? ENCODING_DICTIONARY : ENCODING_DELTA_LENGTH;
    return c->choice->encoding;
}

/* Leaves the page of data in w->page. */
static parquet_encoding make_page(chunk_writer *w, const column_chunk *c, bool is_trial) {
    parquet_type type = c->field->type;
    const parquet_column *column = c->column;
    if (column->count && parquet_storage_of[type].is_byte_array) return make_page_of_text(w, c);
    if (column->count && (parquet_storage_of[type].is_integer || type == PARQUET_DOUBLE))
        return make_page_of_numbers(w, c, is_trial);
    start_page(w, c);
    if (type == PARQUET_BOOL) encode_plain(&w->page, column->values, column->count, 0);
    if (type == PARQUET_UUID) buffer_append(&w->page, buffer_slice(&column->bytes));
    return ENCODING_PLAIN;
}

/* Appends a header and the `stored` bytes. Returns the size of both before compression, given that of the
 * page alone. */
static size_t put_page(buffer *out, unsigned kind, size_t count, parquet_encoding how, size_t size, slice stored) {
    size_t start = out->len;
    thrift_writer header = {out};
    thrift_i32(&header, 1, kind);
    thrift_i32(&header, 2, size);
    thrift_i32(&header, 3, stored.len);
    thrift_i32(&header, 4, (size_t)(int32_t)libdeflate_crc32(0, stored.ptr, stored.len)); /* The field is signed. */
    thrift_writer details = thrift_struct(&header, kind == PAGE_DATA ? 5 : 7);
    thrift_i32(&details, 1, count);
    thrift_i32(&details, 2, how);
    if (kind == PAGE_DATA) { /* The encodings of the definition levels and of the repetition levels. */
        thrift_i32(&details, 3, ENCODING_RLE);
        thrift_i32(&details, 4, ENCODING_RLE);
    }
    thrift_end(&details);
    thrift_end(&header);
    size += out->len - start;
    buffer_append(out, stored);
    return size;
}

static size_t put_dictionary(chunk_writer *w, const column_chunk *c, buffer *out) {
    const parquet_dictionary *d = c->column->dictionary ? c->column->dictionary : &w->numbers;
    buffer numbers = {0};
    if (!c->column->dictionary) encode_plain(&numbers, d->entries, d->count, parquet_storage_of[c->field->type].size);
    slice entries = buffer_slice(c->column->dictionary ? &c->column->bytes : &numbers);
    size_t size = put_page(out, PAGE_DICTIONARY, d->count, ENCODING_PLAIN, entries.len, compress(w, entries));
    out->failed |= numbers.failed;
    buffer_free(&numbers);
    return size;
}

/* Puts the count of NULLs, and the bounds of integers, by which readers skip row groups. */
static void put_statistics(thrift_writer *metadata, const chunk_writer *w, const column_chunk *c,
                           parquet_encoding how) {
    thrift_writer statistics = thrift_struct(metadata, 12);
    thrift_i64(&statistics, 3, c->rows - c->column->count);
    if (parquet_storage_of[c->field->type].is_integer && c->column->count) {
        const uint64_t *values = how == ENCODING_DICTIONARY ? w->numbers.entries : c->column->values;
        size_t count = how == ENCODING_DICTIONARY ? w->numbers.count : c->column->count;
        uint64_t sign = (uint64_t)(c->field->type == PARQUET_INT64)
                        << 63; /* Flipping it makes signed numbers sort as unsigned. */
        uint64_t least = UINT64_MAX, most = 0;
        for (size_t i = 0; i < count; i++) {
            least = MIN(least, values[i] ^ sign);
            most = MAX(most, values[i] ^ sign);
        }
        least ^= sign;
        most ^= sign;
        thrift_binary(&statistics, 5, slice_head(SLICE_OF_OBJECT(most), parquet_storage_of[c->field->type].size));
        thrift_binary(&statistics, 6, slice_head(SLICE_OF_OBJECT(least), parquet_storage_of[c->field->type].size));
    }
    thrift_end(&statistics);
}

typedef struct {
    parquet_encoding encoding;
    bool compressed;
    size_t size, stored_size, dictionary_size;
} chunk_pages;

static void describe(const chunk_writer *w, const column_chunk *c, const chunk_pages *p, buffer *footer) {
    bool has_dictionary = p->encoding == ENCODING_DICTIONARY;
    thrift_writer entry = {footer};
    thrift_i64(&entry, 2, 0);
    thrift_writer metadata = thrift_struct(&entry, 3);
    thrift_i32(&metadata, 1, parquet_storage_of[c->field->type].physical);
    thrift_list(&metadata, 2, THRIFT_I32, 2 + has_dictionary);
    thrift_item(footer, p->encoding);
    thrift_item(footer, ENCODING_RLE);
    if (has_dictionary) thrift_item(footer, ENCODING_PLAIN);
    thrift_list(&metadata, 3, THRIFT_BINARY, 1);
    pb_write_bytes(footer, slice_of(c->field->name));
    thrift_i32(&metadata, 4, p->compressed ? CODEC_ZSTD : CODEC_NONE);
    thrift_i64(&metadata, 5, c->rows);
    thrift_i64(&metadata, 6, p->size);
    thrift_i64(&metadata, 7, p->stored_size);
    thrift_i64(&metadata, 9, c->offset + p->dictionary_size);
    if (has_dictionary) thrift_i64(&metadata, 11, c->offset);
    put_statistics(&metadata, w, c, p->encoding);
    thrift_end(&metadata);
    thrift_end(&entry);
}

size_t chunk_write(chunk_writer *w, const column_chunk *c, buffer *out, buffer *footer) {
    chunk_choice *choice = c->choice;
    bool is_trial = choice->values_left == 0;
    chunk_pages p = {.encoding = make_page(w, c, is_trial)};
    size_t start = out->len;
    if (p.encoding == ENCODING_DICTIONARY) p.size = put_dictionary(w, c, out);
    p.dictionary_size = out->len - start;

    /* A column that did not compress last time, such as one of random ids, is not worth the attempt. */
    slice page = buffer_slice(&w->page);
    p.compressed = is_trial || choice->compresses || p.encoding == ENCODING_DICTIONARY ||
                   parquet_storage_of[c->field->type].is_byte_array;
    slice stored = p.compressed ? compress(w, page) : page;
    p.size += put_page(out, PAGE_DATA, c->rows, p.encoding, page.len, stored);
    p.stored_size = out->len - start;
    if (p.compressed) choice->compresses = stored.len < page.len - page.len / 64 || c->column->count < SAMPLE_VALUES;
    if (is_trial && c->column->count) choice->values_left = MIN(VALUES_PER_TRIAL, 16 * c->column->count);
    choice->values_left -= MIN(choice->values_left, c->column->count);

    describe(w, c, &p, footer);
    out->failed |= w->page.failed || w->compressed.failed || c->column->bytes.failed;
    return p.size;
}
