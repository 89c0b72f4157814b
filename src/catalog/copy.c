#include "catalog/copy.h"

#include "catalog/internal.h"

/* This is far above the size of a full collection with all the dead lines that it can have. */
#define FILE_MAX_BYTES (16 * CATALOG_COLLECTION_MAX_BYTES)

typedef struct {
    fs_path dir;
    arena *memory;
    buffer *files;
} copy_context;

static bool copy_file(void *context, const char *name, error *err) {
    const copy_context *c = context;
    const char *suffix = strrchr(name, '.');
    if (strcmp(name, CATALOG_VERSION_FILE) != 0 && !(suffix && strcmp(suffix, ".jsonl") == 0)) return true;
    fs_path path;
    buffer read = {0};
    bool ok = fs_read_file(fs_join(&path, c->dir.text, "%s", name), FILE_MAX_BYTES, &read, err);
    fs_join(&path, CATALOG_DIR, "%s", name);
    catalog_file file = {arena_dup(c->memory, path.text, strlen(path.text) + 1), buffer_slice(&read)};
    if (ok && (!file.name || !arena_keep(c->memory, &file.contents) || !BUFFER_PUSH(c->files, file)))
        ok = error_no_memory(err);
    buffer_free(&read);
    return ok;
}

bool catalog_copy(catalog *c, const char *data_dir, arena *memory, buffer *files, error *err) {
    copy_context all = {.memory = memory, .files = files};
    catalog_lock(c);
    bool ok = fs_list(fs_join(&all.dir, data_dir, CATALOG_DIR), copy_file, &all, err);
    catalog_unlock(c);
    return ok;
}
