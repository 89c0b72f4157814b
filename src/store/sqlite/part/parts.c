#include "store/sqlite/part/parts.h"

#include "store/sqlite/part/coding.h"

/* A piece's id is its part's times this, plus its kind. */
#define BLOB_IDS_PER_PART 8
#define BLOB_BYTES_MAX GIB
/* A section this long gets entropy tables of its own. */
#define OWN_BLOCK_BYTES KIB

db_query parts_query_partition(db *d, const char *sql, const partition_key *of, int64_t sixth) {
    db_query q = DB_QUERY(d, sql, of->project, of->signal, of->day, of->content, 0, sixth);
    db_bind_text(&q, 5, of->name);
    return q;
}

bool parts_next(db_query *q, part *out) {
    if (!db_next(q)) return false;
    int64_t *const fields[] = {
        &out->partition.project,
        &out->partition.signal,
        &out->partition.day,
        &out->partition.content,
        &out->first_seq,
        &out->id,
        &out->end_seq,
        &out->min_ns,
        &out->max_ns,
        &out->exceptions_min_ns,
        &out->exceptions_max_ns,
        &out->rows,
        &out->weight,
        &out->bytes,
        &out->kinds,
    };
    for (size_t i = 0; i < COUNT(fields); i++) *fields[i] = db_int(q, (int)i);
    out->partition.name = db_text(q, COUNT(fields));
    return true;
}

bool parts_list(db_query q, arena *memory, buffer *list, error *err) {
    bool ok = true;
    for (part p; ok && parts_next(&q, &p);)
        ok = (arena_keep(memory, &p.partition.name) && BUFFER_PUSH(list, p)) || account_fail(list->account, err);
    return db_end(&q, ok, err);
}

static bool add_to_totals(db *d, const part *p, int64_t sign, error *err) {
    return db_run(DB_QUERY(d,
                           "INSERT INTO totals VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE"
                           " SET part_count = part_count + ?4, row_count = row_count + ?5, bytes = bytes + ?6",
                           p->partition.project, p->partition.signal, p->partition.content, sign, sign * p->rows,
                           sign * p->bytes),
                  err);
}

bool parts_insert(db *d, const part *p, error *err) {
    db_query q = DB_QUERY(d, "INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                          p->partition.project, p->partition.signal, p->partition.day, 0, p->partition.content,
                          p->first_seq, p->id, p->end_seq, p->min_ns, p->max_ns, p->exceptions_min_ns,
                          p->exceptions_max_ns, p->rows, p->weight, p->bytes, p->kinds);
    db_bind_text(&q, 4, p->partition.name);
    return db_run(q, err) && add_to_totals(d, p, 1, err);
}

bool parts_remove(db *d, const part *p, error *err) {
    db_query q = DB_QUERY(d,
                          "DELETE FROM parts WHERE project = ? AND signal = ? AND day = ? AND holds = ?"
                          " AND first_seq = ? AND id = ? AND name = ?",
                          p->partition.project, p->partition.signal, p->partition.day, p->partition.content,
                          p->first_seq, p->id);
    db_bind_text(&q, 7, p->partition.name);
    int64_t first = p->id * BLOB_IDS_PER_PART;
    return db_run(q, err) && add_to_totals(d, p, -1, err) &&
           db_run(DB_QUERY(d, "DELETE FROM pieces WHERE id >= ? AND id < ?", first, first + BLOB_IDS_PER_PART), err);
}

bool gaps_add(db *d, const part *gone, gap_cause kind, error *err) {
    return db_run(
        DB_QUERY(d, "INSERT INTO gaps VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET to_ns = max(to_ns, ?5)",
                 gone->partition.project, gone->partition.signal, kind, kind == GAP_DAMAGE ? gone->min_ns : 0,
                 gone->max_ns + 1),
        err);
}

bool gaps_add_lost_wal(db *d, int64_t until_ns, error *err) {
    /* Each loss has a row of its own, and `from_ns` is all that is left to tell them apart. */
    return db_run(
        DB_QUERY(d,
                 "INSERT INTO gaps SELECT ?1, ?1, ?2, coalesce(min(from_ns) - 1, 0), ?3 FROM gaps WHERE project = ?1",
                 GAP_ANY, GAP_DAMAGE, until_ns),
        err);
}

bool gaps_add_to_caveats(db *d, const scan *s, gap_cause eviction, error *err) {
    scan_caveats *out = s->caveats;
    db_query q = DB_QUERY(d, "SELECT cause, from_ns, to_ns FROM gaps WHERE project IN (?1, ?3) AND signal IN (?2, ?3)",
                          s->project, s->signal, GAP_ANY);
    while (db_next(&q)) {
        int64_t kind = db_int(&q, 0), from_ns = db_int(&q, 1), to_ns = db_int(&q, 2);
        if (kind == eviction) out->evicted_until_ns = MAX(out->evicted_until_ns, to_ns);
        if (kind == GAP_DAMAGE && scan_overlaps(s, from_ns, to_ns - 1))
            out->damaged_until_ns = MAX(out->damaged_until_ns, to_ns);
    }
    return db_end(&q, true, err);
}

bool parts_next_id(db *d, int64_t *out, error *err) {
    if (!db_number(d, "SELECT max(id) FROM pieces", out, err)) return false;
    *out = *out / BLOB_IDS_PER_PART + 1;
    return true;
}

bool blob_store(db *d, part *of, blob_kind kind, slice bytes, error *err) {
    of->kinds |= 1 << kind;
    of->bytes += (int64_t)bytes.len;
    db_query q = DB_QUERY(d, "INSERT INTO pieces VALUES (?, ?)", of->id * BLOB_IDS_PER_PART + kind);
    db_bind_blob(&q, 2, bytes);
    return db_run(q, err);
}

static bool pack_more(ZSTD_CCtx *compressor, slice bytes, ZSTD_EndDirective then, buffer *out) {
    ZSTD_inBuffer from = {bytes.ptr, bytes.len};
    for (size_t left = 1; from.pos < from.size || (left && then != ZSTD_e_continue);) {
        if (!buffer_reserve(out, 64 * KIB)) return false;
        ZSTD_outBuffer to = {out->data, out->capacity, out->len};
        left = ZSTD_compressStream2(compressor, &to, &from, then);
        if (ZSTD_isError(left)) return false;
        out->len = to.pos;
    }
    return true;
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
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        slice bytes = buffer_slice(sections[i]);
        ok = !sections[i]->failed &&
             pack_more(compressor, (slice){length, pb_encode_varint(length, bytes.len)}, ZSTD_e_continue, out) &&
             pack_more(compressor, bytes, bytes.len >= OWN_BLOCK_BYTES ? ZSTD_e_flush : ZSTD_e_continue, out);
    }
    return (ok && pack_more(compressor, SLICE(""), ZSTD_e_end, out)) || error_no_memory(err);
}

bool blob_open(db *d, int64_t part_id, blob_kind kind, sqlite3_blob **out, error *err) {
    int status = sqlite3_blob_open(d->handle, "main", "pieces", "data", part_id * BLOB_IDS_PER_PART + kind, false, out);
    if (status == SQLITE_ERROR) return error_fail(err, ERR_CORRUPT, "a piece of a part is missing");
    return status == SQLITE_OK || db_fail(d, err);
}

static bool read_packed(db *d, int64_t part_id, blob_kind kind, buffer *out, error *err) {
    sqlite3_blob *blob;
    if (!blob_open(d, part_id, kind, &blob, err)) return false;
    int size = sqlite3_blob_bytes(blob);
    buffer_extend(out, (size_t)size);
    bool ok = buffer_ok(out, err) && (sqlite3_blob_read(blob, out->data, size, 0) == SQLITE_OK || db_fail(d, err));
    sqlite3_blob_close(blob);
    return ok;
}

static bool decompress(db *d, slice packed, arena *memory, slice *out, error *err) {
    unsigned long long size = ZSTD_getFrameContentSize(packed.ptr, packed.len);
    if (size > BLOB_BYTES_MAX) return blob_malformed(err);
    if (!d->decompressor) d->decompressor = ZSTD_createDCtx();
    char *bytes = arena_alloc(memory, size);
    if (!bytes || !d->decompressor) return account_fail(memory->account, err);
    size_t result = ZSTD_decompressDCtx(d->decompressor, bytes, size, packed.ptr, packed.len);
    *out = (slice){bytes, size};
    return result == size ||
           error_fail(err, ERR_CORRUPT, "a piece of a part does not unpack: %s", ZSTD_getErrorName(result));
}

bool blob_read_sections(db *d, int64_t part_id, blob_kind kind, arena *memory, slice *sections, size_t count,
                        error *err) {
    buffer packed = {.account = memory->account};
    slice whole;
    bool ok = read_packed(d, part_id, kind, &packed, err) && decompress(d, buffer_slice(&packed), memory, &whole, err);
    buffer_free(&packed);
    if (!ok) return false;
    pb_reader r = pb_open(whole);
    for (size_t i = 0; i < count; i++) sections[i] = pb_read_bytes(&r);
    return (!r.broken && !pb_more(&r)) || blob_malformed(err);
}
