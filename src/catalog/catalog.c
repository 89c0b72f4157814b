#include "catalog/internal.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"

#define VERSION_FILE "version"

/* Before the records are loaded, since loading may mend or compact their files. */
static bool check_version(const char *dir, bool *found, error *err) {
    fs_path path;
    buffer text = {0};
    uint64_t version = 0;
    *found = fs_read_file(fs_join(&path, dir, VERSION_FILE), KIB, &text, err);
    slice digits = buffer_slice(&text);
    if (slice_starts_with(digits, SLICE("\xEF\xBB\xBF"))) digits = slice_tail(digits, 3);
    bool is_number = text_to_u64(slice_trim(digits), &version);
    buffer_free(&text);
    if (!*found) return err->kind == ERR_NOT_FOUND;
    if (!is_number || version == 0) return error_fail(err, ERR_CORRUPT, "%s does not hold a version", path.text);
    return version <= CATALOG_FORMAT_VERSION ||
           error_fail(err, ERR_UNSUPPORTED, "%s was written by a newer Pintail; upgrade this one", dir);
}

static bool load(catalog *c, fs *disk, const char *dir, error *err) {
    bool has_version;
    char scratch[TEXT_NUMBER_MAX];
    return check_version(dir, &has_version, err) &&
           flatfile_open(&(flatfile_options){.dir = dir, .strategy = &flatfile_memory, .disk = disk}, &c->store, err) &&
           (has_version ||
            fs_replace_file(disk, dir, VERSION_FILE, text_from_i64(scratch, CATALOG_FORMAT_VERSION), err)) &&
           projects_load(c, err);
}

bool catalog_open(fs *disk, const char *data_dir, catalog **out, error *err) {
    catalog *c = calloc(1, sizeof *c);
    if (!c) return error_no_memory(err);
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&c->write_lock, &recursive);
    pthread_mutexattr_destroy(&recursive);
    mutex_init(&c->projects_lock);
    c->revision = clock_wall_ns();

    fs_path dir;
    if (!load(c, disk, fs_join(&dir, data_dir, CATALOG_DIR), err)) {
        catalog_close(c);
        return error_wrap(err, "cannot open the settings");
    }
    *out = c;
    return true;
}

void catalog_close(catalog *c) {
    if (!c) return;
    flatfile_close(c->store);
    buffer_free(&c->projects);
    mutex_destroy(&c->projects_lock);
    pthread_mutex_destroy(&c->write_lock);
    free(c);
}

void catalog_lock(catalog *c) { pthread_mutex_lock(&c->write_lock); }
void catalog_unlock(catalog *c) { pthread_mutex_unlock(&c->write_lock); }

int64_t catalog_revision(const catalog *c) { return atomic_load(&c->revision); }

void catalog_listen(catalog *c, void (*listener)(void *context), void *context) {
    catalog_lock(c);
    c->listener = listener;
    c->listener_context = context;
    catalog_unlock(c);
}

bool catalog_may_change(const catalog *c, error *err) {
    return !c->is_mirror ||
           error_fail(err, ERR_INVALID, "this server has a copy of its primary's settings; change them there");
}

void catalog_note_change(catalog *c) {
    atomic_fetch_add(&c->revision, 1);
    if (c->listener) c->listener(c->listener_context);
}

bool catalog_write(catalog *c, const char *collection, const buffer *changes, error *err) {
    size_t count = BUFFER_COUNT(changes, flatfile_change);
    if (count == 0) return true;
    if (!flatfile_write(c->store, collection, BUFFER_ITEMS(changes, flatfile_change), count, err)) return false;
    catalog_note_change(c);
    return true;
}
