#include "cli/import/input.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#define CHUNK_BYTES (256 * KIB)
#define GZIP_MAGIC "\x1F\x8B"
#define ZSTD_MAGIC "\x28\xB5\x2F\xFD"
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)

typedef enum { CODING_UNKNOWN, CODING_PLAIN, CODING_GZIP, CODING_ZSTD } coding;

struct input {
    int fd;
    uint64_t progress;
    coding coding;
    z_stream gzip;
    ZSTD_DStream *zstd;
    bool in_frame;        /* A compressed frame is open, so the file must not end here. */
    bool has_more_output; /* The inflater filled the last chunk, so it may have more. */
    slice unread;         /* The part of `raw` that has not been used. */
    char raw[CHUNK_BYTES];
};

bool input_open(int fd, input **out, error *err) {
    *out = calloc(1, sizeof **out);
    if (!*out) return error_no_memory(err);
    (*out)->fd = fd;
    (*out)->unread.ptr = (*out)->raw;
    return true;
}

void input_close(input *in) {
    if (!in) return;
    if (in->coding == CODING_GZIP) inflateEnd(&in->gzip);
    ZSTD_freeDStream(in->zstd);
    free(in);
}

bool input_has_more(const input *in) { return in->unread.len || in->has_more_output; }
bool input_is_compressed(const input *in) { return in->coding == CODING_GZIP || in->coding == CODING_ZSTD; }
uint64_t input_progress(const input *in) { return in->progress; }

/* Adds to what is unread, which must be at the start of `raw` unless it is nothing. */
static bool read_raw(input *in, bool *ended, error *err) {
    assert(in->unread.len == 0 || in->unread.ptr == in->raw);
    ssize_t got = read(in->fd, in->raw + in->unread.len, sizeof in->raw - in->unread.len);
    if (got < 0 && errno == EINTR) return error_fail(err, ERR_CANCELLED, "interrupted");
    if (got < 0) return error_errno(err, "cannot read");
    in->unread = (slice){in->raw, in->unread.len + (size_t)got};
    in->progress += (uint64_t)got;
    *ended = got == 0;
    return true;
}

static bool is_start_of(slice bytes, slice magic) { return bytes.len < magic.len && slice_starts_with(magic, bytes); }

static bool find_coding(input *in, error *err) {
    bool ended = false;
    while (!ended && (is_start_of(in->unread, SLICE(GZIP_MAGIC)) || is_start_of(in->unread, SLICE(ZSTD_MAGIC)))) {
        if (!read_raw(in, &ended, err)) return false;
    }
    if (slice_starts_with(in->unread, SLICE(GZIP_MAGIC))) {
        if (inflateInit2(&in->gzip, GZIP_WINDOW_BITS) != Z_OK) return error_no_memory(err);
        in->coding = CODING_GZIP;
    } else if (slice_starts_with(in->unread, SLICE(ZSTD_MAGIC))) {
        in->zstd = ZSTD_createDStream();
        if (!in->zstd) return error_no_memory(err);
        in->coding = CODING_ZSTD;
    } else if (in->unread.len) {
        in->coding = CODING_PLAIN;
    }
    return true;
}

/* A file may have several members, and zeros after them where it was padded to a block. */
static bool inflate_gzip(input *in, buffer *out, error *err) {
    while (!in->in_frame && in->unread.len && in->unread.ptr[0] == '\0') in->unread = slice_tail(in->unread, 1);
    if (!in->in_frame && in->unread.len == 0) return true;
    z_stream *z = &in->gzip;
    z->next_in = (const Bytef *)in->unread.ptr;
    z->avail_in = (uInt)in->unread.len;
    z->next_out = (Bytef *)out->data + out->len;
    z->avail_out = CHUNK_BYTES;
    int status = inflate(z, Z_NO_FLUSH);
    in->unread = slice_tail(in->unread, in->unread.len - z->avail_in);
    out->len += CHUNK_BYTES - z->avail_out;
    in->in_frame = status != Z_STREAM_END;
    if (status == Z_STREAM_END) status = inflateReset(z);
    if (status == Z_OK || status == Z_BUF_ERROR) return true;
    return error_fail(err, ERR_CORRUPT, "the gzip data is damaged: %s", z->msg ? z->msg : zError(status));
}

static bool inflate_zstd(input *in, buffer *out, error *err) {
    ZSTD_inBuffer from = {.src = in->unread.ptr, .size = in->unread.len};
    ZSTD_outBuffer to = {.dst = out->data + out->len, .size = CHUNK_BYTES};
    size_t status = ZSTD_decompressStream(in->zstd, &to, &from);
    in->unread = slice_tail(in->unread, from.pos);
    out->len += to.pos;
    in->in_frame = status != 0;
    if (!ZSTD_isError(status)) return true;
    return error_fail(err, ERR_CORRUPT, "the zstd data is damaged: %s", ZSTD_getErrorName(status));
}

/* Appends at most CHUNK_BYTES, for which `out` must have the capacity. */
static bool decode_unread(input *in, buffer *out, error *err) {
    switch (in->coding) {
    case CODING_PLAIN:
        buffer_append(out, in->unread);
        in->unread.len = 0;
        return true;
    case CODING_GZIP: return inflate_gzip(in, out, err);
    case CODING_ZSTD: return inflate_zstd(in, out, err);
    case CODING_UNKNOWN: break;
    }
    UNREACHABLE();
}

bool input_read(input *in, buffer *out, error *err) {
    if (in->coding == CODING_UNKNOWN && !find_coding(in, err)) return false;
    if (!buffer_reserve(out, CHUNK_BYTES)) return error_no_memory(err);
    for (size_t before = out->len; in->coding != CODING_UNKNOWN && out->len == before;) {
        bool ended = false;
        if (!input_has_more(in) && !read_raw(in, &ended, err)) return false;
        if (ended && in->in_frame) return error_fail(err, ERR_CORRUPT, "the compressed data is cut short");
        if (ended) return true;
        if (!decode_unread(in, out, err)) return false;
        in->has_more_output = in->in_frame && out->len - before == CHUNK_BYTES;
    }
    return true;
}
