#include "store/segment/write/builder.h"

/* What a compaction holds for a source or a series, beside its text. */
#define MEMORY_PER_TABLE_ROW 256
#define TYPICAL_ATTRIBUTES 6

static size_t memory_per_row(signal_kind signal) {
    switch (signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS: return sizeof(record) + TYPICAL_ATTRIBUTES * sizeof(void *);
    case SIGNAL_METRICS: return sizeof(point);
    }
    UNREACHABLE();
}

/* Text may compress a thousandfold, so the size of a file says little about the memory that its rows will take. */
static void estimate_merge_bytes(segment *s, segment_file file, size_t rows, const parquet_result *written) {
    if (file != SEGMENT_FILE_ROWS) {
        s->facts.merge_bytes += (int64_t)(rows * MEMORY_PER_TABLE_ROW + written->text_bytes);
    } else if (s->facts.merge_bytes == 0) { /* Otherwise a compaction has measured what the rows take. */
        size_t fixed_bytes = rows * (memory_per_row(s->signal) + SEGMENT_SCRATCH_PER_ROW);
        s->facts.merge_bytes = (int64_t)(fixed_bytes + MAX(written->kept_bytes, 3 * written->size));
    }
}

static void list_row_groups(segment_builder *b, const parquet_result *file) {
    buffer *root = &b->summary.root;
    size_t rows = 0, size = 0;
    size_t begun = pb_begin(root, SUMMARY_ROW_GROUPS);
    for (size_t i = 0; i < BUFFER_COUNT(&file->pieces, parquet_piece); i++) {
        const parquet_piece *piece = &BUFFER_ITEMS(&file->pieces, parquet_piece)[i];
        pb_write_varint(root, piece->rows);
        pb_write_varint(root, piece->size);
        BUFFER_PUSH(root, piece->checksum);
        rows += piece->rows;
        size += piece->size;
    }
    pb_end(root, begun);
    assert(rows == b->count && size == file->size); /* Readers find a row's bytes by adding these up. */
}

bool builder_write_table(segment_builder *b, segment_file file, parquet_table *rows, size_t row_group_rows,
                         error *err) {
    segment *s = b->segment;
    assert(segment_has_file(s, file));
    assert((file == SEGMENT_FILE_ROWS) == (s->facts.bytes == 0));
    fs_path path;
    parquet_options options = {.row_group_rows = row_group_rows,
                               .row_group_bytes = b->row_group_bytes,
                               .key = "pintail.version",
                               .value = "1"};
    parquet_result written;
    bool ok = parquet_write(rows, &options, s->dir->disk, segment_path(s, file, &path), &written, err);
    s->facts.checksums[file] = (int64_t)written.checksum;
    s->facts.bytes += (int64_t)written.size;
    estimate_merge_bytes(s, file, rows->row_count, &written);
    if (ok && file == SEGMENT_FILE_ROWS) list_row_groups(b, &written);
    buffer_free(&written.pieces);
    return ok;
}
