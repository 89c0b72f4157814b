#include "store/segment/segment.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/logger.h"
#include "base/text.h"

#define ID_DIGITS 12
#define OWNER_PREFIX "project-"

static const char *const suffixes[SEGMENT_FILES] = {
    [SEGMENT_FILE_ROWS] = "parquet",          [SEGMENT_FILE_SOURCES] = "sources.parquet",
    [SEGMENT_FILE_SERIES] = "series.parquet", [SEGMENT_FILE_INDEX] = "index",
    [SEGMENT_FILE_SUMMARY] = "summary",
};

bool segment_dir_open(segment_dir *dir, fs *disk, const char *path, error *err) {
    dir->disk = disk;
    if (!fs_make_dirs(disk, path, err)) return false;
    if (!realpath(path, dir->path.text)) return error_errno(err, "open %s", path);
    if (strlen(dir->path.text) > FS_DIR_MAX) return error_fail(err, ERR_LIMIT, "the path of %s is too long", path);
    return true;
}

bool segment_dir_dispose(const segment_dir *dir, const char *name, int64_t project, segment_disposal disposal,
                         error *err) {
    assert(disposal != DISPOSAL_NONE);
    fs *disk = dir->disk;
    fs_path path, folder, aside;
    fs_join(&path, dir->path.text, "%s", name);
    if (disposal == DISPOSAL_REMOVE) return disk->remove(disk, path.text, err);
    if (!disk->make_dir(disk, fs_join(&folder, dir->path.text, SEGMENT_DAMAGED_DIR), err)) return false;
    fs_join(&aside, folder.text, OWNER_PREFIX "%" PRId64 ".%s", project, name);
    if (disk->rename(disk, path.text, aside.text, err)) return true;
    return err->kind == ERR_NOT_FOUND;
}

segment *segment_create(const segment_dir *dir, signal_kind signal, segment_facts facts) {
    struct {
        segment segment;
        segment_health health;
    } *both = calloc(1, sizeof *both);
    if (!both) return NULL;
    both->segment = (segment){.signal = signal, .facts = facts, .dir = dir, .health = &both->health, .references = 1};
    return &both->segment;
}

segment *segment_retain(segment *s) {
    atomic_fetch_add_explicit(&s->references, 1, memory_order_relaxed);
    return s;
}

void segment_retire(segment *s, segment_disposal disposal) { atomic_store(&s->disposal, disposal); }

void segment_release(segment *s) {
    unsigned references = atomic_fetch_sub_explicit(&s->references, 1, memory_order_acq_rel);
    assert(references > 0);
    if (references > 1) return;
    segment_disposal disposal = atomic_load(&s->disposal);
    for (segment_file file = 0; disposal != DISPOSAL_NONE && file < SEGMENT_FILES; file++) {
        char name[SEGMENT_NAME_MAX];
        error err;
        if (segment_has_file(s, file) &&
            !segment_dir_dispose(s->dir, segment_file_name(s, file, name), s->facts.project, disposal, &err))
            log_warn("%s; the next start will try again", err.message);
    }
    free(s);
}

bool segments_add(buffer *list, segment *s) {
    if (!BUFFER_PUSH(list, s)) return false;
    segment_retain(s);
    return true;
}

void segments_free(buffer *list) {
    for (size_t i = 0; i < segments_count(list); i++) segment_release(segments_at(list, i));
    buffer_free(list);
}

/* An event may come a while after its span starts. But nothing checks its time, and one in the far future would mark
 * every answer as partial until then. */
int64_t segment_end_ns(const segment *s) {
    return s->facts.max_ns + CLAMP(s->facts.exceptions_max_ns - s->facts.max_ns, 0, DAY_NS) + 1;
}

int segment_compare_days(const segment *a, const segment *b) {
    if (a->signal != b->signal) return COMPARE(a->signal, b->signal);
    if (a->facts.project != b->facts.project) return COMPARE(a->facts.project, b->facts.project);
    int order = COMPARE(a->facts.max_ns / DAY_NS, b->facts.max_ns / DAY_NS);
    return order ? order : COMPARE(a->facts.apdex_ns, b->facts.apdex_ns);
}

bool segment_rollup_covers(const segment *rollup, const segment *other) {
    return other->facts.id <= rollup->facts.last_covered && other->facts.kind == SEGMENT_FULL &&
           segment_compare_days(rollup, other) == 0;
}

bool segment_has_file(const segment *s, segment_file file) {
    if (!segment_has_rows(s)) return file == SEGMENT_FILE_SUMMARY;
    switch (s->signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS: return file != SEGMENT_FILE_SERIES;
    case SIGNAL_METRICS: return file != SEGMENT_FILE_INDEX;
    }
    UNREACHABLE();
}

const char *segment_file_name(const segment *s, segment_file file, char name[static SEGMENT_NAME_MAX]) {
    snprintf(name, SEGMENT_NAME_MAX, "%0*" PRId64 ".%s.%s", ID_DIGITS, s->facts.id, signal_name(s->signal),
             suffixes[file]);
    return name;
}

const char *segment_path(const segment *s, segment_file file, fs_path *path) {
    char name[SEGMENT_NAME_MAX];
    return fs_join(path, s->dir->path.text, "%s", segment_file_name(s, file, name));
}

bool segment_parse_owner(const char *name, int64_t *project) {
    const slice prefix = SLICE(OWNER_PREFIX);
    slice rest = slice_of(name), owner;
    return slice_next(&rest, '.', &owner) && slice_starts_with(owner, prefix) &&
           text_to_i64(slice_tail(owner, prefix.len), project);
}

bool segment_parse_name(const char *name, int64_t *id) {
    slice rest = slice_of(name), digits, signal;
    if (!slice_next(&rest, '.', &digits) || digits.len < ID_DIGITS || !text_to_i64(digits, id) ||
        !slice_next(&rest, '.', &signal))
        return false;
    for (size_t i = 0; i < SEGMENT_FILES; i++) {
        if (slice_equal(rest, slice_of(suffixes[i]))) return true;
    }
    return false;
}
