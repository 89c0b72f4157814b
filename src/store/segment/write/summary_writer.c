#include "store/segment/write/summary_writer.h"

void summary_writer_init(summary_writer *w, segment *of) {
    *w = (summary_writer){.segment = of};
    table_init(&w->sources, sizeof(listed_source), NULL);
}

void summary_writer_free(summary_writer *w) {
    table_free(&w->sources);
    container_writer_free(&w->file);
    buffer_free(&w->root);
}

const listed_source *summary_writer_add_source(summary_writer *w, const source *from) {
    bool added;
    listed_source *listed = table_upsert(&w->sources, SLICE_OF_OBJECT(from->id), &added);
    if (listed && added) {
        *listed = (listed_source){from, (uint32_t)table_count(&w->sources) - 1};
        pb_put_bytes(&w->root, SUMMARY_SOURCE, from->encoded);
    }
    return listed;
}

static void move_to_root(summary_writer *w, buffer *bytes) {
    buffer_append(&w->root, buffer_slice(bytes));
    w->root.failed |= bytes->failed;
    buffer_free(bytes);
}

void summary_writer_put_list(summary_writer *w, uint32_t field, size_t count, buffer *items) {

    size_t begun = pb_begin(&w->root, field);
    pb_write_varint(&w->root, count);
    move_to_root(w, items);
    pb_end(&w->root, begun);
}

void summary_writer_put_levels(summary_writer *w, buffer *list) {
    size_t begun = pb_begin(&w->root, SUMMARY_LEVELS);
    move_to_root(w, list);
    pb_end(&w->root, begun);
}

void summary_writer_put_apdex(summary_writer *w) {
    if (w->segment->signal == SIGNAL_SPANS)
        pb_put_varint(&w->root, SUMMARY_APDEX, (uint64_t)w->segment->facts.apdex_ns);
}

static bool add_file_to_facts(segment *s, segment_file file, error *err) {
    if (!segment_has_file(s, file)) return true;
    fs_path path;
    uint64_t checksum;
    size_t size;
    if (!fs_checksum_file(segment_path(s, file, &path), &checksum, &size, err)) return false;
    s->facts.checksums[file] = (int64_t)checksum;
    s->facts.bytes += (int64_t)size;
    return true;
}

bool summary_writer_save(summary_writer *w, error *err) {
    segment *s = w->segment;
    fs_path path;
    segment_path(s, SEGMENT_FILE_SUMMARY, &path);
    return container_save(&w->file, SUMMARY_FORMAT, &w->root, s->dir->disk, path.text, err) &&
           add_file_to_facts(s, SEGMENT_FILE_SUMMARY, err) && add_file_to_facts(s, SEGMENT_FILE_INDEX, err);
}
