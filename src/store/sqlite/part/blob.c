#include "store/sqlite/part/blob.h"

#include "base/pb.h"
#include "model/block/column.h"

/* A blob's id is its part's times this, plus its kind. */
#define BLOB_IDS_PER_PART 8
/* A frame that claims to decompress to more than this is damaged. */
#define BLOB_BYTES_MAX GIB
/* A section this long ends a block of the frame, so that it gets entropy tables of its own. */
#define OWN_BLOCK_BYTES KIB
/* A smaller blob is read whole as quickly as some frames of it. In a larger one, a section this long is one frame. */
#define DIVIDED_BYTES_MIN (32 * KIB)
#define OWN_FRAME_BYTES (4 * KIB)
/* zstd uses this for a large frame. For smaller ones it would look for shorter matches, which are slow both ways. */
#define DIVIDED_MATCH_BYTES_MIN 7

/* A blob of several frames starts with this, which zstd takes for a frame to skip. Only as many of the sizes are stored
 * as the blob has sections. */
typedef struct {
    uint32_t magic, size;
    uint32_t frame_sizes[BLOB_SECTIONS_MAX]; /* That of the frame which begins with each section, or 0 if none does. */
} frame_index;

static size_t index_bytes(size_t sections) { return offsetof(frame_index, frame_sizes) + sections * sizeof(uint32_t); }

static int64_t blob_id(int64_t part_id, blob_kind kind) { return part_id * BLOB_IDS_PER_PART + kind; }

bool blob_next_part_id(db *d, int64_t *out, error *err) {
    int64_t last_blob_id;
    if (!db_number(d, "SELECT max(id) FROM pieces", &last_blob_id, err)) return false;
    *out = last_blob_id / BLOB_IDS_PER_PART + 1;
    return true;
}

/* ---- Writing ---- */

static bool compress_bytes(ZSTD_CCtx *compressor, slice bytes, ZSTD_EndDirective then, buffer *out) {
    ZSTD_inBuffer from = {.src = bytes.ptr, .size = bytes.len};
    for (size_t unflushed = 1; from.pos < from.size || (unflushed && then != ZSTD_e_continue);) {
        if (!buffer_reserve(out, 64 * KIB)) return false;
        ZSTD_outBuffer to = {.dst = out->data, .size = out->capacity, .pos = out->len};
        unflushed = ZSTD_compressStream2(compressor, &to, &from, then);
        if (ZSTD_isError(unflushed)) return false;
        out->len = to.pos;
    }
    return true;
}

static bool compress_section(ZSTD_CCtx *compressor, const buffer *section, buffer *out) {
    if (section->failed) return false;
    char length[PB_VARINT_MAX_BYTES];
    slice prefix = {length, pb_encode_varint(length, section->len)};
    ZSTD_EndDirective then = section->len >= OWN_BLOCK_BYTES ? ZSTD_e_flush : ZSTD_e_continue;
    return compress_bytes(compressor, prefix, ZSTD_e_continue, out) &&
           compress_bytes(compressor, buffer_slice(section), then, out);
}

static size_t total_size(const buffer *const *sections, size_t count) {
    char length[PB_VARINT_MAX_BYTES];
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += pb_encode_varint(length, sections[i]->len) + sections[i]->len;
    return total;
}

/* Returns false if there is no memory. */
static bool append_frame(ZSTD_CCtx *compressor, const buffer *const *sections, size_t count, buffer *out) {
    ZSTD_CCtx_reset(compressor, ZSTD_reset_session_only);
    ZSTD_CCtx_setPledgedSrcSize(compressor, total_size(sections, count));
    for (size_t i = 0; i < count; i++) {
        if (!compress_section(compressor, sections[i], out)) return false;
    }
    return compress_bytes(compressor, SLICE(""), ZSTD_e_end, out);
}

/* Returns the end of the sections that share a frame with `first`. Neighbours do so if they are all small. */
static size_t end_of_frame(const buffer *const *sections, size_t count, size_t first) {
    size_t end = first + 1;
    while (end < count && sections[first]->len < OWN_FRAME_BYTES && sections[end]->len < OWN_FRAME_BYTES) end++;
    return end;
}

static bool append_divided(ZSTD_CCtx *compressor, const buffer *const *sections, size_t count, buffer *out) {
    frame_index index = {.magic = ZSTD_MAGIC_SKIPPABLE_START, .size = (uint32_t)(count * sizeof *index.frame_sizes)};
    if (!buffer_extend(out, index_bytes(count))) return false;
    for (size_t first = 0, end; first < count; first = end) {
        size_t start = out->len;
        end = end_of_frame(sections, count, first);
        if (!append_frame(compressor, sections + first, end - first, out)) return false;
        index.frame_sizes[first] = (uint32_t)(out->len - start);
    }
    memcpy(out->data, &index, index_bytes(count));
    return true;
}

bool blob_compress(ZSTD_CCtx *compressor, const buffer *const *sections, size_t count, blob_use use, buffer *out,
                   error *err) {
    assert(count <= BLOB_SECTIONS_MAX);
    buffer_clear(out);
    bool divides = use == BLOB_READ_BY_SECTION && total_size(sections, count) >= DIVIDED_BYTES_MIN;
    ZSTD_CCtx_reset(compressor, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, true);
    if (divides) ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, DIVIDED_MATCH_BYTES_MIN);
    if (!(divides ? append_divided : append_frame)(compressor, sections, count, out)) return error_no_memory(err);
    return true;
}

bool blob_store(db *d, part *of, blob_kind kind, slice bytes, error *err) {
    assert(db_transaction_of(d) == DB_WRITE_TRANSACTION);
    assert(!part_has(of, kind) && bytes.len > 0);
    of->kinds |= 1 << kind;
    of->bytes += (int64_t)bytes.len;
    db_query q = DB_QUERY(d, "INSERT INTO pieces VALUES (?, ?)", blob_id(of->id, kind));
    db_bind_blob(&q, 2, bytes);
    return db_run(q, err);
}

bool blob_remove_all(db *d, int64_t part_id, error *err) {
    assert(db_transaction_of(d) == DB_WRITE_TRANSACTION);
    int64_t first = part_id * BLOB_IDS_PER_PART;
    return db_run(DB_QUERY(d, "DELETE FROM pieces WHERE id >= ? AND id < ?", first, first + BLOB_IDS_PER_PART), err);
}

/* ---- Reading ---- */

bool blob_open(db *d, int64_t part_id, blob_kind kind, sqlite3_blob **out, error *err) {
    /* Outside a transaction the part could have been merged away, which would look like damage. */
    assert(db_transaction_of(d) != DB_NO_TRANSACTION);
    int status = sqlite3_blob_open(db_handle(d), "main", "pieces", "data", blob_id(part_id, kind), false, out);
    if (status == SQLITE_ERROR) return error_fail(err, ERR_CORRUPT, "a piece of a part is missing");
    if (status != SQLITE_OK) return db_fail(d, err);
    return true;
}

static bool read_range(const blob_reader *r, void *into, size_t from, size_t size, error *err) {
    db_lock(r->db);
    bool ok = sqlite3_blob_read(r->handle, into, (int)size, (int)from) == SQLITE_OK;
    if (!ok) db_fail(r->db, err);
    db_unlock(r->db);
    return ok;
}

/* Finds each section's frame in a blob of `size` bytes. */
static bool locate_frames(blob_reader *r, size_t size, error *err) {
    frame_index index = {0};
    if (size > index_bytes(r->count) && !read_range(r, &index, 0, index_bytes(r->count), err)) return false;
    size_t from = 0, to = index_bytes(r->count);
    if (index.magic != ZSTD_MAGIC_SKIPPABLE_START) {
        index = (frame_index){.frame_sizes = {(uint32_t)size}};
        to = 0;
    }
    for (size_t i = 0; i < r->count; i++) {
        if (index.frame_sizes[i]) from = to;
        to += index.frame_sizes[i];
        r->frames[i].from = (uint32_t)from;
        r->frames[i].to = (uint32_t)to;
    }
    /* The index has no checksum, but damage to it does not leave the sizes adding up. */
    if (!index.frame_sizes[0] || to != size) return blob_malformed(err);
    return true;
}

bool blob_reader_open(blob_reader *r, db *d, int64_t part_id, blob_kind kind, size_t count, arena *memory, error *err) {
    assert(kind != BLOB_BLOOM && count <= BLOB_SECTIONS_MAX);
    *r = (blob_reader){.db = d, .memory = memory, .count = count};
    db_lock(d);
    bool ok = blob_open(d, part_id, kind, &r->handle, err);
    int size = ok ? sqlite3_blob_bytes(r->handle) : 0;
    db_unlock(d);
    return ok && locate_frames(r, (size_t)size, err);
}

void blob_reader_close(blob_reader *r) {
    db_lock(r->db);
    sqlite3_blob_close(r->handle);
    db_unlock(r->db);
    r->handle = NULL;
}

static bool decompress(const blob_reader *r, slice frame, slice *out, error *err) {
    unsigned long long size = ZSTD_getFrameContentSize(frame.ptr, frame.len);
    if (size > BLOB_BYTES_MAX) return blob_malformed(err); /* The values that stand for errors are larger too. */
    char *bytes = arena_alloc(r->memory, size + COLUMN_PADDING);
    if (!bytes) return account_fail(r->memory->account, err);
    memset(bytes + size, 0, COLUMN_PADDING);
    ZSTD_DCtx *decompressor = db_borrow_decompressor(r->db);
    if (!decompressor) return error_no_memory(err);
    size_t result = ZSTD_decompressDCtx(decompressor, bytes, size, frame.ptr, frame.len);
    db_return_decompressor(r->db, decompressor);
    if (result != size)
        return error_fail(err, ERR_CORRUPT, "a piece of a part does not unpack: %s", ZSTD_getErrorName(result));
    *out = (slice){bytes, size};
    return true;
}

/* Reads the frame that holds a section, and so all the sections in that frame. */
static bool read_frame(blob_reader *r, size_t number, error *err) {
    size_t from = r->frames[number].from, size = r->frames[number].to - from;
    char *frame = account_realloc(r->memory->account, NULL, 0, size);
    if (!frame) return account_fail(r->memory->account, err);
    slice content;
    bool ok = read_range(r, frame, from, size, err) && decompress(r, (slice){frame, size}, &content, err);
    account_free(r->memory->account, frame, size);
    if (!ok) return false;

    slice sections[BLOB_SECTIONS_MAX];
    pb_reader rest = pb_open(content);
    for (size_t i = 0; i < r->count; i++)
        sections[i] = r->frames[i].from == from ? pb_read_bytes(&rest) : r->sections[i];
    if (rest.broken || pb_more(&rest)) return blob_malformed(err);
    memcpy(r->sections, sections, r->count * sizeof *sections);
    return true;
}

bool blob_reader_section(blob_reader *r, size_t number, slice *out, error *err) {
    assert(number < r->count);
    if (!r->sections[number].ptr && !read_frame(r, number, err)) return false;
    *out = r->sections[number];
    return true;
}

bool blob_read_sections(db *d, int64_t part_id, blob_kind kind, arena *memory, slice *sections, size_t count,
                        error *err) {
    blob_reader r;
    bool ok = blob_reader_open(&r, d, part_id, kind, count, memory, err);
    for (size_t i = 0; ok && i < count; i++) ok = blob_reader_section(&r, i, &sections[i], err);
    blob_reader_close(&r);
    return ok;
}
