#include "store/native/manifest.h"

#include <stdlib.h>

#include "base/logger.h"

#define SPARE_NAME "manifest.spare.jsonl"
#define FILE_MAX_BYTES GIB

/* ---- In memory ---- */

bool manifest_copy(const manifest *m, manifest *out, error *err) {
    *out = *m;
    out->segments = (buffer){0};
    out->gaps = (buffer){0};
    if (!buffer_append(&out->segments, buffer_slice(&m->segments))) return error_no_memory(err);
    for (size_t i = 0; i < manifest_count(out); i++) segment_retain(manifest_at(out, i));
    if (!buffer_append(&out->gaps, buffer_slice(&m->gaps))) return error_no_memory(err);
    return true;
}

void manifest_free(manifest *m) {
    segments_free(&m->segments);
    buffer_free(&m->gaps);
}

static int compare_id(const void *id, const void *listed) {
    return COMPARE(*(const int64_t *)id, (*(segment *const *)listed)->facts.id);
}

bool manifest_has_segment(const manifest *m, int64_t id) {
    if (manifest_count(m) == 0) return false;
    return bsearch(&id, m->segments.data, manifest_count(m), sizeof(segment *), compare_id) != NULL;
}

bool manifest_add(manifest *m, segment *added, error *err) {
    /* This keeps the list in order of id. Recovery searches it so, and deletes the files that it does not find. */
    assert(added->facts.id >= m->next_id);
    assert(added->facts.bytes > 0); /* Its files have been finished. */
    if (!segments_add(&m->segments, added)) return error_no_memory(err);
    m->next_id = added->facts.id + 1;
    return true;
}

void manifest_remove(manifest *m, segment *listed) {
    size_t i = 0;
    while (i < manifest_count(m) && manifest_at(m, i) != listed) i++;
    assert(i < manifest_count(m));
    buffer_remove(&m->segments, i * sizeof(segment *), sizeof(segment *));
    segment_release(listed);
}

const manifest_gap *manifest_find_damage(const manifest *m, int64_t segment_id) {
    for (size_t i = 0; i < manifest_gap_count(m); i++) {
        if (manifest_gap_at(m, i)->segment == segment_id) return manifest_gap_at(m, i);
    }
    return NULL;
}

bool manifest_append_gap(manifest *m, manifest_gap added, error *err) {
    assert(added.cause == MANIFEST_GAP_DAMAGE || (added.segment == 0 && added.rows == 0));
    if (!BUFFER_PUSH(&m->gaps, added)) return error_no_memory(err);
    return true;
}

static bool can_merge(const manifest_gap *a, const manifest_gap *b) {
    return a->cause == b->cause && a->signal == b->signal && a->project == b->project && a->segment == b->segment;
}

bool manifest_add_gap(manifest *m, manifest_gap added, error *err) {
    for (size_t i = 0; i < manifest_gap_count(m); i++) {
        manifest_gap *gap = &BUFFER_ITEMS(&m->gaps, manifest_gap)[i];
        if (!can_merge(gap, &added)) continue;
        gap->from_ns = MIN(gap->from_ns, added.from_ns);
        gap->to_ns = MAX(gap->to_ns, added.to_ns);
        return true;
    }
    return manifest_append_gap(m, added, err);
}

void manifest_remove_gap(manifest *m, size_t i) {
    buffer_remove(&m->gaps, i * sizeof(manifest_gap), sizeof(manifest_gap));
}

/* ---- On the disk ---- */

static bool load_file(const char *dir, const char *name, const segment_dir *segments, manifest *out, error *err) {
    fs_path path;
    fs_join(&path, dir, "%s", name);
    buffer file = {0};
    bool ok = fs_read_file(path.text, FILE_MAX_BYTES, &file, err);
    if (ok && !manifest_parse(buffer_slice(&file), segments, out, err)) ok = error_wrap(err, "%s", path.text);
    buffer_free(&file);
    return ok;
}

bool manifest_load(const char *dir, const segment_dir *segments, manifest *out, error *err) {
    *out = (manifest){0};
    if (load_file(dir, MANIFEST_NAME, segments, out, err)) return true;
    if (err->kind != ERR_CORRUPT && err->kind != ERR_NOT_FOUND) return false;
    manifest_free(out);
    *out = (manifest){0};
    error spare_error;
    if (load_file(dir, SPARE_NAME, segments, out, &spare_error)) {
        log_error("%s; its spare copy is sound, and takes its place", err->message);
        return true;
    }
    if (err->kind == ERR_NOT_FOUND) *err = spare_error;
    return false;
}

bool manifest_save(const manifest *m, fs *disk, const char *dir, error *err) {
    buffer text = {0};
    manifest_write(m, &text);
    bool ok = buffer_ok(&text, err) && fs_replace_file(disk, dir, MANIFEST_NAME, buffer_slice(&text), err) &&
              fs_replace_file(disk, dir, SPARE_NAME, buffer_slice(&text), err);
    buffer_free(&text);
    return ok;
}

static bool file_equals(const char *path, slice text) {
    buffer file = {0};
    bool is_read = fs_read_file(path, FILE_MAX_BYTES, &file, &(error){0});
    bool equals = is_read && slice_equal(buffer_slice(&file), text);
    buffer_free(&file);
    return equals;
}

bool manifest_reconcile(const manifest *m, fs *disk, const char *dir, error *err) {
    fs_path path, spare;
    buffer text = {0};
    manifest_write(m, &text);
    bool main_agrees = file_equals(fs_join(&path, dir, MANIFEST_NAME), buffer_slice(&text));
    bool spare_agrees = file_equals(fs_join(&spare, dir, SPARE_NAME), buffer_slice(&text));
    buffer_free(&text);
    if (!main_agrees || !spare_agrees) {
        /* A full disk must not keep the server from starting, so a spare that cannot be mended is removed. */
        if (manifest_save(m, disk, dir, err)) spare_agrees = true;
        if (!spare_agrees && !disk->remove(disk, spare.text, err)) return false;
    }
    return disk->sync_dir(disk, dir, err); /* A killed process can leave either name unsynced. */
}
