#include "store/native/wal/wal_reader.h"

#include <unistd.h>

#include "base/text.h"

#define SEARCH_BYTES (64 * KIB)

bool wal_parse_name(const char *name, const char *suffix, uint64_t *first_seq) {
    const slice extension = SLICE("log");
    slice rest = slice_of(name), digits;
    return slice_next(&rest, '.', &digits) && digits.len == WAL_NAME_DIGITS && text_to_u64(digits, first_seq) &&
           slice_starts_with(rest, extension) && slice_equal(slice_tail(rest, extension.len), slice_of(suffix));
}

bool wal_reader_open(wal_reader *r, const char *path, uint64_t file_seq, error *err) {
    *r = (wal_reader){.file_seq = file_seq};
    return fs_open_read(path, &r->fd, &r->bytes, err);
}

void wal_reader_close(wal_reader *r) {
    close(r->fd);
    buffer_free(&r->contents);
}

static bool read_contents(wal_reader *r, size_t offset, size_t size, error *err) {
    buffer_clear(&r->contents);
    if (!buffer_extend(&r->contents, size)) return error_no_memory(err);
    return fs_read_at(r->fd, r->contents.data, size, offset, err);
}

static bool is_format(otlp_format format) {
    switch (format) {
    case OTLP_PROTOBUF:
    case OTLP_JSON: return true;
    }
    return false;
}

static bool is_compression(otlp_compression compression) {
    switch (compression) {
    case OTLP_PLAIN:
    case OTLP_GZIP:
    case OTLP_DEFLATE:
    case OTLP_ZSTD: return true;
    }
    return false;
}

static bool is_valid(const wal_header *h, uint64_t file_seq, size_t offset) {
    if (memcmp(h->magic, WAL_MAGIC, sizeof h->magic) != 0) return false;
    if (h->version != WAL_VERSION && h->version != WAL_VERSION_WITHOUT_RECEIPTS) return false;
    if (h->header_checksum != wal_header_checksum(h, file_seq, offset)) return false;
    return h->signal < SIGNAL_COUNT && is_format(h->format) && is_compression(h->compression);
}

bool wal_reader_header(wal_reader *r, size_t offset, wal_header *h, bool *intact, error *err) {
    assert(offset < r->bytes);
    size_t left = r->bytes - offset;
    *intact = false;
    if (left < WAL_HEADER_MIN_BYTES) return true;
    *h = (wal_header){0};
    if (!fs_read_at(r->fd, h, MIN(sizeof *h, left), offset, err)) return false;
    if (h->version == WAL_VERSION_WITHOUT_RECEIPTS) h->receipt = (receipt){0};
    *intact = is_valid(h, r->file_seq, offset);
    return true;
}

bool wal_reader_entry(wal_reader *r, size_t offset, const wal_header *h, wal_entry *out, bool *intact, error *err) {
    *intact = false;
    if (wal_entry_size(h) > r->bytes - offset) return true;
    if (!read_contents(r, offset + wal_header_size(h), wal_entry_size(h) - wal_header_size(h), err)) return false;
    slice contents = buffer_slice(&r->contents);
    *out = (wal_entry){
        .payload = {.signal = h->signal,
                    .project = h->project,
                    .format = h->format,
                    .compression = h->compression,
                    .received_ns = h->received_ns,
                    .body = slice_tail(contents, h->refused_size)},
        .first_seq = h->first_seq,
        .rows = h->rows,
        .refused_rows = slice_head(contents, h->refused_size),
        .receipt = h->receipt,
    };
    *intact = h->checksum == wal_checksum(out->refused_rows, out->payload.body);
    return true;
}

bool wal_reader_skip(wal_reader *r, size_t *offset, error *err) {
    const slice magic = SLICE(WAL_MAGIC);
    size_t from = *offset + 1;
    while (from + magic.len <= r->bytes) {
        if (!read_contents(r, from, MIN(SEARCH_BYTES, r->bytes - from), err)) return false;
        const char *found = memmem(r->contents.data, r->contents.len, magic.ptr, magic.len);
        if (found) {
            *offset = from + (size_t)(found - r->contents.data);
            return true;
        }
        from += r->contents.len - (magic.len - 1); /* The magic may straddle two reads. */
    }
    *offset = r->bytes;
    return true;
}
