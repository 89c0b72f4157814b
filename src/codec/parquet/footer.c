/* A query wants few of a file's chunks, so the footer is skimmed for where each is described, and only those
 * descriptions are parsed. The numbers of Thrift fields are those of parquet.thrift. */
#include "codec/parquet/footer.h"

#include "codec/parquet/thrift_reader.h"

#define MAGIC_BYTES (sizeof PARQUET_MAGIC - 1)
/* A page's header states its sizes in 31 bits, and a chunk has at most two pages. */
#define CHUNK_BYTES_MAX UINT32_MAX

#define malformed(err) parquet_malformed(err, "the footer")

bool parquet_footer_size(const char trailer[static PARQUET_TRAILER_BYTES], size_t file_size, size_t *out, error *err) {
    uint32_t size;
    memcpy(&size, trailer, sizeof size);
    *out = (size_t)size + PARQUET_TRAILER_BYTES;
    if (memcmp(trailer + sizeof size, PARQUET_MAGIC, MAGIC_BYTES) != 0 || *out + MAGIC_BYTES > file_size)
        return error_fail(err, ERR_CORRUPT, "the file does not end as it should");
    return true;
}

/* ---- The schema and the row groups. A function here returns false only without memory. ---- */

static parquet_type type_stored_as(pb_reader *in, size_t physical, size_t converted) {
    for (parquet_type type = 0; type < PARQUET_TYPES; type++) {
        if (parquet_storage_of[type].physical == physical && parquet_storage_of[type].converted == converted)
            return type;
    }
    pb_break(in);
    return PARQUET_BYTES;
}

static bool parse_field(pb_reader *in, arena *memory, parquet_field *out) {
    size_t physical = SIZE_MAX, converted = CONVERTED_NONE, repetition = 0;
    slice name = SLICE("");
    for (thrift_reader t = {.in = in}; thrift_next(&t);) {
        switch (t.tag) {
        case THRIFT_TAG(1, THRIFT_I32): physical = thrift_read_size(in); break;
        case THRIFT_TAG(3, THRIFT_I32): repetition = thrift_read_size(in); break;
        case THRIFT_TAG(4, THRIFT_BINARY): name = pb_read_bytes(in); break;
        case THRIFT_TAG(6, THRIFT_I32): converted = thrift_read_size(in); break;
        default: thrift_skip(&t); break;
        }
    }
    if (repetition > 1) pb_break(in);
    char *terminated = arena_calloc(memory, name.len + 1, 1);
    if (!terminated) return false;
    memcpy(terminated, name.ptr, name.len);
    *out = (parquet_field){.name = terminated, .type = type_stored_as(in, physical, converted), .nullable = repetition};
    return true;
}

static bool parse_schema(pb_reader *in, arena *memory, parquet_footer *out) {
    size_t elements = thrift_read_list(in, THRIFT_STRUCT);
    if (elements < 2 || elements > 1 + PARQUET_COLUMNS_MAX) {
        pb_break(in);
        return true;
    }
    thrift_skip_struct(in); /* The first element is the table itself. */
    parquet_field *fields = ARENA_ARRAY(memory, parquet_field, elements - 1);
    if (!fields) return false;
    out->fields = fields;
    for (; out->field_count < elements - 1; out->field_count++) {
        if (!parse_field(in, memory, &fields[out->field_count])) return false;
    }
    return true;
}

static void find_chunks(pb_reader *in, const parquet_footer *footer, uint32_t *chunks) {
    if (thrift_read_list(in, THRIFT_STRUCT) != footer->field_count) pb_break(in);
    for (size_t i = 0; i < footer->field_count; i++) {
        chunks[i] = (uint32_t)(footer->bytes.len - pb_left(in));
        thrift_skip_struct(in);
    }
}

static bool parse_group(pb_reader *in, const parquet_footer *footer, arena *memory, parquet_group *out) {
    uint32_t *chunks = ARENA_ARRAY(memory, uint32_t, footer->field_count);
    if (!chunks) return false;
    *out = (parquet_group){.first_row = footer->rows};
    for (thrift_reader t = {.in = in}; thrift_next(&t);) {
        switch (t.tag) {
        case THRIFT_TAG(1, THRIFT_LIST):
            find_chunks(in, footer, chunks);
            out->chunks = chunks;
            break;
        case THRIFT_TAG(2, THRIFT_I64): out->size = thrift_read_size(in); break;
        case THRIFT_TAG(3, THRIFT_I64): out->rows = thrift_read_size(in); break;
        default: thrift_skip(&t); break;
        }
    }
    if (!out->chunks || out->rows == 0 || out->rows > PARQUET_GROUP_ROWS_MAX) pb_break(in);
    return true;
}

static bool parse_groups(pb_reader *in, arena *memory, parquet_footer *out) {
    size_t count = thrift_read_list(in, THRIFT_STRUCT);
    parquet_group *groups = ARENA_ARRAY(memory, parquet_group, count);
    if (!groups) return false;
    out->groups = groups;
    for (; out->group_count < count && !in->broken; out->group_count++) {
        if (!parse_group(in, out, memory, &groups[out->group_count])) return false;
        out->rows += groups[out->group_count].rows;
    }
    return true;
}

bool parquet_footer_parse(slice bytes, size_t offset, arena *memory, parquet_footer *out, error *err) {
    assert(bytes.len >= PARQUET_TRAILER_BYTES);
    *out = (parquet_footer){.bytes = slice_head(bytes, bytes.len - PARQUET_TRAILER_BYTES), .offset = offset};
    pb_reader in = pb_open(out->bytes);
    size_t rows = 0;
    bool has_memory = true;
    for (thrift_reader t = {.in = &in}; has_memory && thrift_next(&t);) {
        switch (t.tag) {
        case THRIFT_TAG(2, THRIFT_LIST): has_memory = parse_schema(&in, memory, out); break;
        case THRIFT_TAG(3, THRIFT_I64): rows = thrift_read_size(&in); break;
        case THRIFT_TAG(4, THRIFT_LIST): has_memory = parse_groups(&in, memory, out); break;
        default: thrift_skip(&t); break;
        }
    }
    if (!has_memory) return account_fail(memory->account, err);
    if (in.broken || out->field_count == 0 || rows != out->rows) return malformed(err);
    return true;
}

size_t parquet_footer_find(const parquet_footer *footer, slice name) {
    size_t place = 0;
    while (place < footer->field_count && !slice_equal(name, slice_of(footer->fields[place].name))) place++;
    return place;
}

/* ---- One chunk ---- */

static uint64_t read_bound(pb_reader *in, const parquet_field *field) {
    size_t size = parquet_storage_of[field->type].size;
    if (pb_read_varint(in) != size) pb_break(in);
    return pb_read_fixed(in, size);
}

static void parse_statistics(pb_reader *in, parquet_chunk *out) {
    size_t nulls = SIZE_MAX, bounds = 0;
    for (thrift_reader t = {.in = in}; thrift_next(&t);) {
        switch (t.tag) {
        case THRIFT_TAG(3, THRIFT_I64): nulls = thrift_read_size(in); break;
        case THRIFT_TAG(5, THRIFT_BINARY):
            out->most = read_bound(in, out->field);
            bounds++;
            break;
        case THRIFT_TAG(6, THRIFT_BINARY):
            out->least = read_bound(in, out->field);
            bounds++;
            break;
        default: thrift_skip(&t); break;
        }
    }
    if (nulls > (out->field->nullable ? out->rows : 0)) pb_break(in);
    out->count = out->rows - nulls;
    out->has_bounds = bounds == 2;
}

/* The encoding of the values is listed first. */
static parquet_encoding parse_encodings(pb_reader *in) {
    size_t count = thrift_read_list(in, THRIFT_I32);
    size_t first = thrift_read_size(in);
    if (count == 0 || first > ENCODING_SPLIT) pb_break(in);
    for (size_t i = 1; i < count; i++) thrift_read_size(in);
    return in->broken ? ENCODING_PLAIN : (parquet_encoding)first;
}

static void parse_metadata(pb_reader *in, parquet_chunk *out) {
    size_t codec = SIZE_MAX;
    for (thrift_reader t = {.in = in}; thrift_next(&t);) {
        switch (t.tag) {
        case THRIFT_TAG(2, THRIFT_LIST): out->encoding = parse_encodings(in); break;
        case THRIFT_TAG(4, THRIFT_I32): codec = thrift_read_size(in); break;
        case THRIFT_TAG(6, THRIFT_I64): out->size = thrift_read_size(in); break;
        case THRIFT_TAG(7, THRIFT_I64): out->stored_size = thrift_read_size(in); break;
        case THRIFT_TAG(9, THRIFT_I64): /* The page of data, and then that of the dictionary, which lies before it. */
        case THRIFT_TAG(11, THRIFT_I64): out->offset = thrift_read_size(in); break;
        case THRIFT_TAG(12, THRIFT_STRUCT): parse_statistics(in, out); break;
        default: thrift_skip(&t); break;
        }
    }
    if (codec != CODEC_NONE && codec != CODEC_ZSTD) pb_break(in);
    out->is_compressed = codec == CODEC_ZSTD;
}

bool parquet_footer_chunk(const parquet_footer *footer, size_t group, size_t field, parquet_chunk *out, error *err) {
    assert(group < footer->group_count && field < footer->field_count);
    *out = (parquet_chunk){.field = &footer->fields[field], .rows = footer->groups[group].rows, .count = SIZE_MAX};
    pb_reader in = pb_open(slice_tail(footer->bytes, footer->groups[group].chunks[field]));
    for (thrift_reader t = {.in = &in}; thrift_next(&t);) {
        if (t.tag == THRIFT_TAG(3, THRIFT_STRUCT)) {
            parse_metadata(&in, out);
        } else {
            thrift_skip(&t);
        }
    }
    bool is_in_file = out->offset <= footer->offset && out->stored_size <= footer->offset - out->offset;
    if (in.broken || !is_in_file || out->count > out->rows || out->size > CHUNK_BYTES_MAX) return malformed(err);
    return true;
}
