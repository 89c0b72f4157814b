/* Every format is inflated in one call into one block, which is the fastest way and needs no window beside the output,
 * whatever window the sender asked for. The price is that the block must be sized beforehand: the body says how large
 * it will be, or we guess, and a block that proves too small is doubled and filled again. */
#include "codec/otlp/inflate.h"

#include <assert.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/pb.h"
#include "base/units.h"

/* Telemetry shrinks about this much. */
#define USUAL_RATIO 8
/* A body that claims to grow more than this, and past one zstd block, gets its memory only as it proves the claim. */
#define CREDIBLE_RATIO 64
#define CREDIBLE_BYTES ((size_t)ZSTD_BLOCKSIZE_MAX)

typedef struct {
    struct libdeflate_decompressor *deflate;
    ZSTD_DCtx *zstd;
} decompressors;

static _Thread_local decompressors own;
static pthread_key_t cleanup_key;
static pthread_once_t cleanup_once = PTHREAD_ONCE_INIT;

static void free_decompressors(void *context) {
    decompressors *d = context;
    libdeflate_free_decompressor(d->deflate);
    ZSTD_freeDCtx(d->zstd);
    *d = (decompressors){0};
}

static void create_cleanup_key(void) {
    if (pthread_key_create(&cleanup_key, free_decompressors) != 0) abort();
}

static bool prepare_thread(otlp_compression compression) {
    if (compression == OTLP_ZSTD ? own.zstd != NULL : own.deflate != NULL) return true;
    pthread_once(&cleanup_once, create_cleanup_key);
    if (pthread_setspecific(cleanup_key, &own) != 0) return false;
    if (compression == OTLP_ZSTD) {
        own.zstd = ZSTD_createDCtx();
        return own.zstd != NULL;
    }
    own.deflate = libdeflate_alloc_decompressor();
    return own.deflate != NULL;
}

typedef enum { STEP_DONE, STEP_OUTPUT_FULL, STEP_DAMAGED } step_result;

typedef struct {
    const char *name;
    /* How many bytes the body seems to hold, or 0 if it does not say. */
    size_t (*size_hint)(slice body);
    /* Takes one member or frame off `rest` and writes it after the end of `out`, using at most `available` bytes. */
    step_result (*step)(slice *rest, buffer *out, size_t available);
} codec;

typedef enum libdeflate_result deflate_function(struct libdeflate_decompressor *, const void *, size_t, void *, size_t,
                                                size_t *, size_t *);

static step_result step_with(deflate_function *inflate, slice *rest, buffer *out, size_t available) {
    size_t read, written;
    switch (inflate(own.deflate, rest->ptr, rest->len, out->data + out->len, available, &read, &written)) {
    case LIBDEFLATE_SUCCESS: break;
    case LIBDEFLATE_INSUFFICIENT_SPACE: return STEP_OUTPUT_FULL;
    default: return STEP_DAMAGED;
    }
    *rest = slice_tail(*rest, read);
    out->len += written;
    return STEP_DONE;
}

static step_result gzip_step(slice *rest, buffer *out, size_t available) {
    return step_with(libdeflate_gzip_decompress_ex, rest, out, available);
}

/* A gzip body ends with the size of its last member. If the body was cut short, this is noise. */
static size_t gzip_hint(slice body) {
    uint32_t size = 0;
    if (body.len >= sizeof size) memcpy(&size, body.ptr + body.len - sizeof size, sizeof size);
    return size;
}

/* As raw deflate, a zlib header would be a stored block with padding bits set, which no compressor writes. */
static bool has_zlib_header(slice body) {
    const uint8_t *bytes = (const uint8_t *)body.ptr;
    return body.len >= 2 && (bytes[0] & 0x8F) == 8 && (bytes[0] << 8 | bytes[1]) % 31 == 0;
}

static step_result deflate_step(slice *rest, buffer *out, size_t available) {
    deflate_function *inflate =
        has_zlib_header(*rest) ? libdeflate_zlib_decompress_ex : libdeflate_deflate_decompress_ex;
    step_result result = step_with(inflate, rest, out, available);
    return result == STEP_DONE && rest->len ? STEP_DAMAGED : result;
}

static size_t deflate_hint(slice body) {
    (void)body;
    return 0;
}

/* The frame that starts `body`; empty if there is none. The formats from before zstd 1.0 are not part of RFC 8878. */
static slice zstd_frame(slice body) {
    pb_reader r = pb_open(body);
    uint64_t magic = pb_read_fixed(&r, 4);
    if (magic != ZSTD_MAGICNUMBER && (magic & ZSTD_MAGIC_SKIPPABLE_MASK) != ZSTD_MAGIC_SKIPPABLE_START)
        return SLICE("");
    size_t size = ZSTD_findFrameCompressedSize(body.ptr, body.len);
    return slice_head(body, ZSTD_isError(size) ? 0 : size);
}

static step_result zstd_step(slice *rest, buffer *out, size_t available) {
    slice frame = zstd_frame(*rest);
    if (frame.len == 0) return STEP_DAMAGED;
    size_t written = ZSTD_decompressDCtx(own.zstd, out->data + out->len, available, frame.ptr, frame.len);
    if (ZSTD_getErrorCode(written) == ZSTD_error_dstSize_tooSmall) return STEP_OUTPUT_FULL;
    if (ZSTD_isError(written)) return STEP_DAMAGED;
    *rest = slice_tail(*rest, frame.len);
    out->len += written;
    return STEP_DONE;
}

/* For a frame without a content size, as streaming compressors write: the most that its blocks can hold (RFC 8878,
 * section 3.1.1). They fill every block but the last, so it is close. */
static size_t zstd_block_bound(slice frame) {
    enum { BLOCK_RLE = 1, BLOCK_COMPRESSED = 2 };
    pb_reader r = pb_open(slice_tail(frame, 4));
    uint64_t descriptor = pb_read_fixed(&r, 1);
    pb_read_raw(&r, 1 + ((1U << (descriptor & 3)) >> 1)); /* The window and the dictionary's id. */
    size_t bound = 0;
    for (bool last = false; !last && !r.broken;) {
        uint64_t header = pb_read_fixed(&r, 3), type = header >> 1 & 3, size = header >> 3;
        last = header & 1;
        bound += type == BLOCK_COMPRESSED ? ZSTD_BLOCKSIZE_MAX : size;
        pb_read_raw(&r, type == BLOCK_RLE ? 1 : size);
    }
    return bound;
}

static size_t zstd_hint(slice body) {
    size_t total = 0;
    for (slice frame; (frame = zstd_frame(body)).len; body = slice_tail(body, frame.len)) {
        unsigned long long size = ZSTD_getFrameContentSize(frame.ptr, frame.len);
        if (size == ZSTD_CONTENTSIZE_UNKNOWN) size = zstd_block_bound(frame);
        if (__builtin_add_overflow(total, size, &total)) return SIZE_MAX;
    }
    return total;
}

static size_t first_capacity(slice body, size_t hint) {
    bool credible = hint <= MAX(body.len * CREDIBLE_RATIO, CREDIBLE_BYTES);
    return hint && credible ? hint : body.len * USUAL_RATIO;
}

static size_t next_capacity(size_t capacity, slice body, size_t hint) {
    if (hint > capacity) return MIN(hint, capacity * 4);
    return MAX(capacity * 2, body.len);
}

/* Sets `*capacity` to what was reserved, which is more than before and at most `wanted`. */
static bool reserve(buffer *out, size_t wanted, size_t *capacity, error *err) {
    /* If there is nothing to keep, the block is given back first, so that two requests never wait for each other's
     * memory. */
    if (out->len == 0) buffer_free(out);
    /* A guess must not be why a body is refused: ask for more than the account allows only after trying all of that. */
    size_t allowed = out->account ? out->capacity + (out->account->from->limit - out->account->held) : SIZE_MAX;
    *capacity = allowed > *capacity ? MIN(wanted, allowed) : wanted;
    if (!buffer_reserve(out, *capacity - out->len)) return account_fail(out->account, err);
    return true;
}

bool otlp_inflate(otlp_compression compression, slice body, size_t max_bytes, buffer *out, error *err) {
    static const codec codecs[] = {
        [OTLP_GZIP] = {.name = "gzip", .size_hint = gzip_hint, .step = gzip_step},
        [OTLP_DEFLATE] = {.name = "deflate", .size_hint = deflate_hint, .step = deflate_step},
        [OTLP_ZSTD] = {.name = "zstd", .size_hint = zstd_hint, .step = zstd_step},
    };
    assert(compression < COUNT(codecs) && codecs[compression].size_hint && out->len == 0);
    if (body.len == 0) return true;
    if (!prepare_thread(compression)) return error_no_memory(err);

    const codec *format = &codecs[compression];
    size_t hint = format->size_hint(body), capacity = 0;
    if (!reserve(out, MIN(first_capacity(body, hint), max_bytes), &capacity, err)) return false;
    for (slice rest = body; rest.len;) {
        step_result result = format->step(&rest, out, capacity - out->len);
        if (result == STEP_DONE) continue;
        if (result == STEP_DAMAGED) {
            return error_fail(err, ERR_INVALID,
                              "the body is not valid %s: it is damaged, cut short or encoded otherwise", format->name);
        }
        if (capacity == max_bytes) {
            char limit[UNITS_TEXT_MAX];
            return error_fail(err, ERR_LIMIT, "the body inflates to more than the limit of %s; send smaller batches",
                              units_format_size(limit, max_bytes));
        }
        if (!reserve(out, MIN(next_capacity(capacity, body, hint), max_bytes), &capacity, err)) return false;
    }
    return true;
}
