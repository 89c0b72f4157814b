#include "scans/body_pages.h"

#include <unistd.h>
#include <zstd.h>

#include "codec/parquet/footer.h"
#include "harness/interrupt.h"
#include "harness/samples.h"

/* A range of a file that holds one zstd frame, or a chunk that is not compressed. */
typedef struct {
    size_t offset, stored_size;
    size_t size; /* This is 0 if there is nothing to inflate. */
} body_page;

typedef struct {
    ZSTD_DCtx *zstd;
    int fd;
    buffer pages; /* This is an array of the file's body_page. */
    buffer stored, inflated;
    double cpu_seconds;
} page_inflater;

static bool read_range(int fd, size_t offset, size_t size, buffer *out, error *err) {
    buffer_clear(out);
    if (!buffer_extend(out, size)) return error_no_memory(err);
    return fs_read_at(fd, out->data, size, offset, err);
}

/* In a compressed chunk, each page is a header of a few numbers and then a frame, which starts with zstd's mark. */
static bool find_frames(page_inflater *p, const parquet_chunk *chunk, error *err) {
    static const uint32_t MARK = ZSTD_MAGICNUMBER;
    if (!read_range(p->fd, chunk->offset, chunk->stored_size, &p->stored, err)) return false;
    slice stored = buffer_slice(&p->stored);
    for (size_t at = 0; at < stored.len;) {
        at = slice_find(stored, at, SLICE_OF_OBJECT(MARK));
        if (at == SLICE_NOT_FOUND) return error_fail(err, ERR_CORRUPT, "a page has no zstd frame");
        body_page page = {
            .offset = chunk->offset + at,
            .stored_size = ZSTD_findFrameCompressedSize(stored.ptr + at, stored.len - at),
            .size = ZSTD_getFrameContentSize(stored.ptr + at, stored.len - at),
        };
        if (ZSTD_isError(page.stored_size) || page.size > chunk->size)
            return error_fail(err, ERR_CORRUPT, "a page's zstd frame is malformed");
        if (!BUFFER_PUSH(&p->pages, page) || !buffer_reserve(&p->inflated, page.size)) return error_no_memory(err);
        at += page.stored_size;
    }
    return true;
}

static bool find_in_chunks(page_inflater *p, const parquet_footer *footer, error *err) {
    size_t field = parquet_footer_find(footer, SLICE("body"));
    if (field == footer->field_count) return error_fail(err, ERR_CORRUPT, "it has no bodies");
    for (size_t group = 0; group < footer->group_count; group++) {
        parquet_chunk chunk;
        if (!parquet_footer_chunk(footer, group, field, &chunk, err)) return false;
        if (chunk.is_compressed) {
            if (!find_frames(p, &chunk, err)) return false;
            continue;
        }
        body_page whole = {.offset = chunk.offset, .stored_size = chunk.stored_size};
        if (!BUFFER_PUSH(&p->pages, whole)) return error_no_memory(err);
    }
    return true;
}

static bool find_pages(page_inflater *p, size_t file_size, error *err) {
    char trailer[PARQUET_TRAILER_BYTES];
    size_t footer_size;
    buffer bytes = {0};
    arena memory = {0};
    parquet_footer footer;
    buffer_clear(&p->pages);
    bool ok = fs_read_at(p->fd, trailer, sizeof trailer, file_size - MIN(file_size, sizeof trailer), err) &&
              parquet_footer_size(trailer, file_size, &footer_size, err) &&
              read_range(p->fd, file_size - footer_size, footer_size, &bytes, err) &&
              parquet_footer_parse(buffer_slice(&bytes), file_size - footer_size, &memory, &footer, err) &&
              find_in_chunks(p, &footer, err);
    arena_free(&memory);
    buffer_free(&bytes);
    return ok;
}

static bool inflate_pages(page_inflater *p, error *err) {
    double start = samples_cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
    for (const body_page *page = BUFFER_ITEMS(&p->pages, body_page); page < BUFFER_END(&p->pages, body_page); page++) {
        if (!read_range(p->fd, page->offset, page->stored_size, &p->stored, err)) return false;
        if (!page->size) continue;
        size_t size =
            ZSTD_decompressDCtx(p->zstd, p->inflated.data, p->inflated.capacity, p->stored.data, p->stored.len);
        if (size != page->size) return error_fail(err, ERR_CORRUPT, "a page does not inflate");
    }
    p->cpu_seconds += samples_cpu_seconds(CLOCK_THREAD_CPUTIME_ID) - start;
    return true;
}

static bool inflate_file(page_inflater *p, const char *path, error *err) {
    size_t file_size;
    if (!interrupt_check(err) || !fs_open_read(path, &p->fd, &file_size, err)) return false;
    bool ok = find_pages(p, file_size, err) && inflate_pages(p, err);
    close(p->fd);
    if (!ok) return error_wrap(err, "%s", path);
    return true;
}

bool body_pages_inflate(const segment_files *files, double *cpu_seconds, error *err) {
    page_inflater p = {.zstd = ZSTD_createDCtx()};
    if (!p.zstd) return error_no_memory(err);
    bool ok = true;
    for (size_t i = 0; ok && i < segment_files_count(files); i++)
        ok = inflate_file(&p, segment_files_path(files, i), err);
    *cpu_seconds = p.cpu_seconds;
    buffer_free(&p.pages);
    buffer_free(&p.stored);
    buffer_free(&p.inflated);
    ZSTD_freeDCtx(p.zstd);
    return ok;
}
