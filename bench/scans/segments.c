#include "scans/segments.h"

#include <stdio.h>

typedef struct {
    segment_files *files;
    fs_path dir;
    char suffix[32];
} listing;

static bool visit_name(void *context, const char *name, error *err) {
    listing *l = context;
    if (!slice_ends_with(slice_of(name), slice_of(l->suffix))) return true;
    fs_path *path = buffer_extend(&l->files->paths, sizeof *path);
    if (!path) return error_no_memory(err);
    fs_join(path, l->dir.text, "%s", name);
    return true;
}

bool segment_files_list(segment_files *out, const fs_path *data_dir, signal_kind signal, error *err) {
    *out = (segment_files){0};
    listing l = {.files = out};
    snprintf(l.suffix, sizeof l.suffix, ".%s.parquet", signal_name(signal));
    if (!fs_list(fs_join(&l.dir, data_dir->text, "segments"), visit_name, &l, err)) return false;
    if (segment_files_count(out)) return true;
    return error_fail(err, ERR_NOT_FOUND, "%s has no segments of %s", l.dir.text, signal_name(signal));
}
