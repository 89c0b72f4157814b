#include "catalog/internal.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"

/* This runs before the documents are loaded, since loading may repair or compact their files. */
static bool check_version(const char *dir, bool *found, error *err) {
    fs_path path;
    buffer text = {0};
    uint64_t version = 0;
    *found = fs_read_file(fs_join(&path, dir, CATALOG_VERSION_FILE), KIB, &text, err);
    slice digits = buffer_slice(&text);
    if (slice_starts_with(digits, SLICE("\xEF\xBB\xBF")))
        digits = slice_tail(digits, 3); /* An editor's byte order mark. */
    bool is_number = text_to_u64(slice_trim(digits), &version);
    buffer_free(&text);
    if (!*found) return err->kind == ERR_NOT_FOUND;
    if (!is_number || version == 0) return error_fail(err, ERR_CORRUPT, "%s does not hold a version", path.text);
    if (version > CATALOG_FORMAT_VERSION)
        return error_fail(err, ERR_UNSUPPORTED, "%s was written by a newer Pintail; upgrade this one", dir);
    return true;
}

static bool load(catalog *c, fs *disk, const char *dir, error *err) {
    bool has_version;
    if (!check_version(dir, &has_version, err)) return false;
    flatfile_options options = {.dir = dir, .strategy = &flatfile_memory, .disk = disk};
    if (!flatfile_open(&options, &c->store, err)) return false;
    if (!has_version) {
        char scratch[TEXT_NUMBER_MAX];
        if (!fs_replace_file(disk, dir, CATALOG_VERSION_FILE, text_from_i64(scratch, CATALOG_FORMAT_VERSION), err))
            return false;
    }
    catalog_lock(c);
    bool ok = projects_open(c, err);
    catalog_unlock(c);
    return ok;
}

bool catalog_open(fs *disk, const char *data_dir, catalog **out, error *err) {
    catalog *c = calloc(1, sizeof *c);
    if (!c) return error_no_memory(err);
    mutex_init(&c->write_lock);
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
    projects_close(c);
    mutex_destroy(&c->write_lock);
    free(c);
}

bool catalog_is_locked(const catalog *c) { return mutex_is_held(&c->write_lock); }

void catalog_lock(catalog *c) {
    if (!catalog_is_locked(c)) mutex_lock(&c->write_lock);
    c->lock_depth++;
}
void catalog_unlock(catalog *c) {
    assert(catalog_is_locked(c) && c->lock_depth > 0);
    c->lock_depth--;
    if (c->lock_depth == 0) mutex_unlock(&c->write_lock);
}

int64_t catalog_revision(const catalog *c) { return atomic_load(&c->revision); }

void catalog_listen(catalog *c, void (*listener)(void *context), void *context) {
    catalog_lock(c);
    c->listener = listener;
    c->listener_context = context;
    catalog_unlock(c);
}

bool catalog_may_change(const catalog *c, error *err) {
    if (c->is_mirror)
        return error_fail(err, ERR_INVALID, "this server has a copy of its primary's settings; change them there");
    return true;
}

void catalog_note_change(catalog *c) {
    assert(catalog_is_locked(c));
    atomic_fetch_add(&c->revision, 1);
    if (c->listener) c->listener(c->listener_context);
}

bool catalog_write(catalog *c, const char *collection, const buffer *changes, error *err) {
    assert(catalog_is_locked(c));
    size_t count = BUFFER_COUNT(changes, flatfile_change);
    if (count == 0) return true;
    if (!flatfile_write(c->store, collection, BUFFER_ITEMS(changes, flatfile_change), count, err)) return false;
    catalog_note_change(c);
    return true;
}
