#include <assert.h>

#include "base/clock.h"
#include "base/heap.h"
#include "store/segment/index.h"
#include "store/segment/summary.h"
#include "store/segment/write/builder.h"
#include "store/segment/write/sort.h"

/* Days with fewer than this share of the rows join the next, so that stray times cannot make thousands of files. */
#define SEGMENTS_PER_PROJECT_MAX 32
/* What a merge holds for a source or a series, beside its text. */
#define WEIGHT_PER_TABLE_ROW 256

static void row_groups_write(buffer *list, const parquet_result *file) {
    for (size_t i = 0; i < BUFFER_COUNT(&file->pieces, parquet_piece); i++) {
        const parquet_piece *piece = &BUFFER_ITEMS(&file->pieces, parquet_piece)[i];
        pb_write_varint(list, piece->rows);
        pb_write_varint(list, piece->size);
        BUFFER_PUSH(list, piece->checksum);
    }
}

static bool checksums_note_file(segment *s, segment_file file, error *err) {
    fs_path path;
    uint64_t checksum;
    size_t size;
    if (!fs_checksum_file(segment_path(s, file, &path), &checksum, &size, err)) return false;
    s->facts.checksums[file] = (int64_t)checksum;
    s->facts.bytes += (int64_t)size;
    return true;
}

const draft_source *draft_add_source(draft *d, const source *from) {
    bool added;
    draft_source *known = table_upsert(&d->sources, SLICE_OF_OBJECT(from->id), &added);
    if (known && added) {
        *known = (draft_source){from, (uint32_t)table_count(&d->sources) - 1};
        pb_put_bytes(&d->root, SUMMARY_SOURCE, from->encoded);
    }
    return known;
}

void draft_put_list(draft *d, uint32_t number, size_t count, buffer *items) {
    size_t begun = pb_begin(&d->root, number);
    pb_write_varint(&d->root, count);
    buffer_append(&d->root, buffer_slice(items));
    pb_end(&d->root, begun);
    d->root.failed |= items->failed;
    buffer_free(items);
}

/* Text may compress a thousandfold, so the size of a file says little about the memory that its rows will take. */
static void weigh(segment *s, segment_file file, size_t rows, const parquet_result *written) {
    size_t row_bytes = s->signal == SIGNAL_METRICS ? sizeof(point) : sizeof(record) + 6 * sizeof(void *);
    if (file != SEGMENT_FILE_ROWS) {
        s->facts.merge_bytes += (int64_t)(rows * WEIGHT_PER_TABLE_ROW + written->text_bytes);
    } else if (s->facts.merge_bytes == 0) { /* Or else a merge has measured it. The rows' file comes first. */
        s->facts.merge_bytes =
            (int64_t)(rows * (row_bytes + SEGMENT_SCRATCH_PER_ROW) + MAX(written->kept_bytes, 3 * written->size));
    }
}

bool draft_write_table(draft *d, segment_file file, parquet_table *rows, size_t group_rows, error *err) {
    fs_path path;
    parquet_options options = {group_rows, d->writer->row_group_bytes, "pintail.version", "1"};
    parquet_result written;
    bool ok = parquet_write(rows, &options, d->writer->dir->disk, segment_path(d->segment, file, &path), &written, err);
    d->segment->facts.checksums[file] = (int64_t)written.checksum;
    d->segment->facts.bytes += (int64_t)written.size;
    weigh(d->segment, file, rows->row_count, &written);
    if (file == SEGMENT_FILE_ROWS) {
        size_t begun = pb_begin(&d->root, SUMMARY_ROW_GROUPS);
        row_groups_write(&d->root, &written);
        pb_end(&d->root, begun);
    }
    buffer_free(&written.pieces);
    return ok;
}

bool draft_begin(draft *d, signal_kind signal, segment_facts facts, buffer *segments, error *err) {
    table_init(&d->sources, sizeof(draft_source), NULL);
    facts.id = d->writer->next_id++;
    facts.revision = SEGMENT_REVISION;
    d->segment = buffer_reserve(segments, sizeof d->segment) ? segment_create(d->writer->dir, signal, facts) : NULL;
    return d->segment ? BUFFER_PUSH(segments, d->segment) : error_no_memory(err);
}

bool draft_finish(draft *d, error *err) {
    fs_path path;
    return container_save(&d->summary, SUMMARY_FORMAT, &d->root, d->writer->dir->disk,
                          segment_path(d->segment, SEGMENT_FILE_SUMMARY, &path), err) &&
           checksums_note_file(d->segment, SEGMENT_FILE_SUMMARY, err) &&
           (!segment_has_file(d->segment, SEGMENT_FILE_INDEX) ||
            checksums_note_file(d->segment, SEGMENT_FILE_INDEX, err));
}

void draft_free(draft *d) {
    table_free(&d->sources);
    container_writer_free(&d->summary);
    buffer_free(&d->root);
}

/* `d` has its writer, batches and sorted rows. */
static bool write_one(draft d, segment_facts facts, buffer *segments, error *err) {
    const batch *first = d.batches[d.rows[0].batch];
    facts.project = first->project;
    facts.rows = (int64_t)d.count;
    facts.min_ns = d.rows[0].time_ns;
    facts.max_ns = d.rows[d.count - 1].time_ns;
    facts.apdex_ns = first->signal == SIGNAL_SPANS ? d.writer->apdex_ns : 0;
    bool ok = draft_begin(&d, first->signal, facts, segments, err) &&
              (first->signal == SIGNAL_METRICS ? draft_write_points(&d, err) : draft_write_records(&d, err)) &&
              draft_write_sources(&d, err) && draft_finish(&d, err);
    draft_free(&d);
    return ok;
}

/* A segment keeps to one day where it can, so that backfilled rows expire apart from fresh ones. */
static bool write_days(draft all, segment_facts group_key, buffer *segments, error *err) {
    for (size_t start = 0, end; start < all.count; start = end) {
        end = MIN(start + all.count / SEGMENTS_PER_PROJECT_MAX, all.count - 1);
        int64_t last_day = all.rows[end].time_ns / DAY_NS;
        while (end < all.count && all.rows[end].time_ns / DAY_NS == last_day) end++;
        draft day = all;
        day.rows += start;
        day.count = end - start;
        if (!write_one(day, group_key, segments, err)) return false;
    }
    return true;
}

/* Gives `d` the writer's scratch memory for these batches. */
static bool make_room(draft *d, size_t batch_count, error *err) {
    buffer *scratch = &d->writer->scratch;
    size_t rows = 0;
    for (size_t i = 0; i < batch_count; i++) rows += d->batches[i]->count;
    assert(rows > 0 && rows <= SEGMENT_ROWS_MAX);
    /* Not by growing, which would copy it and leave room to spare. */
    if (scratch->capacity < rows * SEGMENT_SCRATCH_PER_ROW || scratch->failed) buffer_free(scratch);
    if (!buffer_reserve(scratch, rows * SEGMENT_SCRATCH_PER_ROW + (scratch->data ? 0 : rows)))
        return error_no_memory(err);
    heap_prefer_huge_pages_for(scratch->data, scratch->capacity);
    d->rows = BUFFER_ITEMS(scratch, row_ref);
    d->spare = d->rows + rows;
    return true;
}

static void take_project(draft *d, size_t batch_count, int64_t project) {
    d->count = 0;
    for (uint32_t i = 0; i < batch_count; i++) {
        const batch *b = d->batches[i];
        for (uint32_t row = 0; b->project == project && row < b->count; row++)
            d->rows[d->count++] = (row_ref){batch_time_ns(b, row), i, row};
    }
    sort_by_time(d->rows, d->spare, d->count);
}

bool segment_write(segment_writer *w, batch *const *batches, size_t count, buffer *segments, error *err) {
    draft all = {.writer = w, .batches = batches};
    if (!make_room(&all, count, err)) return false;
    const batch *last = batches[count - 1];
    segment_facts group_key = {.first_seq = (int64_t)batches[0]->first_seq,
                               .end_seq = (int64_t)(last->first_seq + last->count)};
    for (int64_t project = -1;;) { /* Ends: each round takes a higher project. */
        int64_t next = INT64_MAX;
        for (size_t i = 0; i < count; i++) {
            if (batches[i]->project > project) next = MIN(next, batches[i]->project);
        }
        if (next == INT64_MAX) return true;
        project = next;
        take_project(&all, count, project);
        if (!write_days(all, group_key, segments, err)) return false;
    }
}

bool draft_write_all(segment_writer *w, batch *const *batches, size_t count, segment_facts group_key, buffer *segments,
                     error *err) {
    draft all = {.writer = w, .batches = batches};
    if (!make_room(&all, count, err)) return false;
    take_project(&all, count, batches[0]->project);
    return write_one(all, group_key, segments, err);
}

void segment_writer_release_memory(segment_writer *w) { buffer_free(&w->scratch); }
