/* Replays a file of the write-ahead log, as it is and with the checksums of its entries made right. Nothing in it may
 * stop a start. */
#include "fuzz.h"
#include "store/native/wal/wal_format.h"
#include "stored.h"

#define FILE_SEQ UINT64_C(1)

static const char *folder;
static fs_path file;

static bool decode(const otlp_payload *payload, const slice *refused_rows, otlp_result *result, error *err) {
    otlp_options options = {.max_inflated_bytes = MIB, .newest_ns = INT64_MAX, .refused_rows = refused_rows};
    return otlp_decode(payload, &options, result, err);
}

static bool visit(void *context, const wal_entry *r, error *err) {
    ++*(size_t *)context;
    otlp_result result;
    if (!decode(&r->payload, &r->refused_rows, &result, err)) return error_fail(err, ERR_CORRUPT, "undecodable");
    batch_release(result.rows);
    return true;
}

/* Opens and replays the folder's WAL, and adds its entries to `*count`. */
static wal *open_wal(size_t *count) {
    wal *w = wal_create(stored_disk(), folder, MIB);
    require(w, "out of memory");
    error err;
    require_ok(wal_make_dir(w, &err) && wal_replay(w, FILE_SEQ, visit, count, &err), &err);
    return w;
}

/* Returns how many entries the contents have. */
static size_t replay(slice contents) {
    size_t count = 0;
    stored_write(file.text, contents);
    wal *w = open_wal(&count);
    require(wal_next_seq(w) > FILE_SEQ, "the next file would have this one's name");
    wal_destroy(w);
    return count;
}

int LLVMFuzzerInitialize(int *argc, char ***argv) { /* NOLINT(readability-non-const-parameter) */
    (void)argc;
    folder = stored_start();
    fs_join(&file, folder, WAL_DIR "/" WAL_NAME_FORMAT, FILE_SEQ);
    wal *w = open_wal(&(size_t){0});
    error err;
    buffer bytes = {0};
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        buffer_clear(&bytes);
        stored_put_sample(&bytes, signal, signal == SIGNAL_METRICS ? 1 : 2);
        engine_write write = {
            .payload = {.signal = signal, .format = OTLP_JSON, .received_ns = 1, .body = buffer_slice(&bytes)},
            .refused_rows = SLICE("\x01")};
        otlp_result result;
        require_ok(decode(&write.payload, &write.refused_rows, &result, &err), &err);
        write.rows = result.rows;
        require_ok(wal_append(w, &write, &err), &err);
        batch_release(result.rows);
    }
    wal_destroy(w);
    buffer_clear(&bytes);
    require_ok(fs_read_file(file.text, MIB, &bytes, &err), &err);
    require(replay(buffer_slice(&bytes)) == SIGNAL_COUNT, "the seed is not an intact WAL");
    stored_add_seed(*argv, buffer_slice(&bytes));
    buffer_free(&bytes);
    return 0;
}

static void mend_checksums(buffer *contents) {
    slice all = buffer_slice(contents);
    wal_header h;
    for (size_t at = 0;; at++) {
        at = slice_find(all, at, SLICE(WAL_MAGIC));
        if (at == SLICE_NOT_FOUND || at + sizeof h > all.len) return;
        memcpy(&h, all.ptr + at, sizeof h);
        slice rest = slice_tail(all, at + wal_header_size(&h));
        h.checksum =
            wal_checksum(slice_head(rest, h.refused_size), slice_head(slice_tail(rest, h.refused_size), h.body_size));
        h.header_checksum = wal_header_checksum(&h, FILE_SEQ, at);
        memcpy(contents->data + at, &h, sizeof h);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    buffer contents = {0};
    buffer_write(&contents, data, size);
    replay(buffer_slice(&contents));
    mend_checksums(&contents);
    replay(buffer_slice(&contents));
    buffer_free(&contents);
    return 0;
}
