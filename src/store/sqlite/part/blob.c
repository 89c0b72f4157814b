#include "store/sqlite/part/blob.h"

#include "base/pb.h"

/* A blob's id is its part's times this, plus its kind. */
#define BLOB_IDS_PER_PART 8
/* A frame that claims to decompress to more than this is damaged. */
#define BLOB_BYTES_MAX GIB
/* A section this long ends a block of the frame, so that it gets entropy tables of its own. */
#define OWN_BLOCK_BYTES KIB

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

bool blob_compress(ZSTD_CCtx *compressor, const buffer *const *sections, size_t count, buffer *out, error *err) {
    char length[PB_VARINT_MAX_BYTES];
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += pb_encode_varint(length, sections[i]->len) + sections[i]->len;
    buffer_clear(out);
    ZSTD_CCtx_reset(compressor, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, true);
    ZSTD_CCtx_setPledgedSrcSize(compressor, total);
    for (size_t i = 0; i < count; i++) {
        if (!compress_section(compressor, sections[i], out)) return error_no_memory(err);
    }
    if (!compress_bytes(compressor, SLICE(""), ZSTD_e_end, out)) return error_no_memory(err);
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

static bool read_whole(db *d, int64_t part_id, blob_kind kind, buffer *out, error *err) {
    sqlite3_blob *blob;
    if (!blob_open(d, part_id, kind, &blob, err)) return false;
    int size = sqlite3_blob_bytes(blob);
    buffer_extend(out, (size_t)size);
    bool ok = buffer_ok(out, err);
    if (ok && sqlite3_blob_read(blob, out->data, size, 0) != SQLITE_OK) ok = db_fail(d, err);
    sqlite3_blob_close(blob);
    return ok;
}

static bool decompress(db *d, slice frame, arena *memory, slice *out, error *err) {
    unsigned long long size = ZSTD_getFrameContentSize(frame.ptr, frame.len);
    if (size > BLOB_BYTES_MAX) return blob_malformed(err); /* The values that stand for errors are larger too. */
    ZSTD_DCtx *decompressor = db_decompressor(d);
    char *bytes = arena_alloc(memory, size);
    if (!bytes || !decompressor) return account_fail(memory->account, err);
    size_t result = ZSTD_decompressDCtx(decompressor, bytes, size, frame.ptr, frame.len);
    if (result != size)
        return error_fail(err, ERR_CORRUPT, "a piece of a part does not unpack: %s", ZSTD_getErrorName(result));
    *out = (slice){bytes, size};
    return true;
}

bool blob_read_sections(db *d, int64_t part_id, blob_kind kind, arena *memory, slice *sections, size_t count,
                        error *err) {
    assert(kind != BLOB_BLOOM);
    buffer frame = {.account = memory->account};
    slice whole;
    bool ok = read_whole(d, part_id, kind, &frame, err) && decompress(d, buffer_slice(&frame), memory, &whole, err);
    buffer_free(&frame);
    if (!ok) return false;
    pb_reader r = pb_open(whole);
    for (size_t i = 0; i < count; i++) sections[i] = pb_read_bytes(&r);
    if (r.broken || pb_more(&r)) return blob_malformed(err);
    return true;
}
