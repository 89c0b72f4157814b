/* Reads and writes the state file, whose format is in docs/formats/migration.md. */
#include <inttypes.h>
#include <jansson.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/fs.h"
#include "base/hash.h"
#include "cli/migrate/internal.h"

#define FORMAT_VERSION 1
/* This is enough for every project there can be, with the longest cursors. */
#define FILE_MAX_BYTES (64 * MIB)

typedef struct {
    char text[TASK_PROJECT_MAX_BYTES + 16];
} short_text;

static const char *key_of(const migration_task *t, short_text *key) {
    snprintf(key->text, sizeof key->text, "%s/%s", t->project, signal_name(t->signal));
    return key->text;
}

/* Returns what identifies the two servers. It is a hash, because an address may hold a password. */
static const char *identity_of(const migration *m, short_text *identity) {
    const migrate_options *o = m->options;
    uint64_t hash = hash_seeded(slice_of(o->new_server.url), hash_bytes(slice_of(o->old_server.url)));
    snprintf(identity->text, sizeof identity->text, "%016" PRIx64, hash);
    return identity->text;
}

/* A stored position counts only if it began no later than this run would. */
static bool read_position(json_t *stored, task_position *position, error *err) {
    json_int_t from, counted_from, last, read, counted;
    const char *cursor;
    int done;
    if (json_unpack(stored, "{s:I,s:I,s:I,s:s,s:I,s:I,s:b}", "from_ns", &from, "counted_from_ns", &counted_from,
                    "last_ns", &last, "cursor", &cursor, "read", &read, "counted", &counted, "done", &done) != 0 ||
        from < 0 || counted_from < from || last < 0)
        return error_fail(err, ERR_INVALID, "it is damaged");
    if (from > position->from_ns) return true;
    *position = (task_position){
        .from_ns = from,
        .counted_from_ns = counted_from,
        .last_ns = last,
        .cursor = position->cursor,
        .read = read,
        .counted = counted,
        .done = done,
    };
    if (!buffer_text(&position->cursor, cursor)) return error_no_memory(err);
    return true;
}

static bool read_positions(migration *m, json_t *state, error *err) {
    json_int_t version;
    const char *servers;
    json_t *positions;
    short_text own, key;
    if (json_unpack(state, "{s:I}", "version", &version) == 0 && version > FORMAT_VERSION)
        return error_fail(err, ERR_UNSUPPORTED, "it was written by a newer Pintail");
    if (json_unpack(state, "{s:s,s:o}", "servers", &servers, "places", &positions) != 0)
        return error_fail(err, ERR_INVALID, "it is not the state of a migration");
    if (strcmp(servers, identity_of(m, &own)) != 0)
        return error_fail(err, ERR_INVALID, "it is of a migration between other addresses");
    for (size_t i = 0; i < migration_task_count(m); i++) {
        migration_task *t = migration_task_at(m, i);
        json_t *stored = json_object_get(positions, key_of(t, &key));
        if (stored && !read_position(stored, &t->position, err)) return false;
    }
    return true;
}

bool state_load(migration *m, error *err) {
    const char *path = m->options->state_path;
    buffer text = {0};
    bool found = fs_read_file(path, FILE_MAX_BYTES, &text, err);
    json_t *state = found ? json_loadb(buffer_slice(&text).ptr, text.len, 0, NULL) : NULL;
    bool ok = found ? read_positions(m, state, err) : err->kind == ERR_NOT_FOUND;
    if (ok && found) progress_note(m, "going on from %s", path);
    json_decref(state);
    buffer_free(&text);
    if (ok) return true;
    return error_wrap(err, "cannot go on from %s (pass another --state; no row is copied twice)", path);
}

static bool replace_file(const char *path, slice contents, error *err) {
    fs_path dir, name;
    if (strlen(path) > FS_DIR_MAX) return error_fail(err, ERR_INVALID, "the path is too long");
    snprintf(dir.text, sizeof dir.text, "%s", path);
    name = dir;
    return fs_replace_file(fs_posix(), dirname(dir.text), basename(name.text), contents, err);
}

bool state_save(const migration *m, error *err) {
    short_text identity, key;
    json_t *state =
        json_pack("{s:i,s:s,s:{}}", "version", FORMAT_VERSION, "servers", identity_of(m, &identity), "places");
    bool whole = state != NULL;
    for (size_t i = 0; whole && i < migration_task_count(m); i++) {
        const migration_task *t = migration_task_at(m, i);
        const task_position *p = &t->position;
        slice cursor = buffer_slice(&p->cursor);
        if (p->last_ns == 0) continue;
        json_t *stored =
            json_pack("{s:I,s:I,s:I,s:s%,s:I,s:I,s:b}", "from_ns", (json_int_t)p->from_ns, "counted_from_ns",
                      (json_int_t)p->counted_from_ns, "last_ns", (json_int_t)p->last_ns, "cursor", cursor.ptr,
                      cursor.len, "read", (json_int_t)p->read, "counted", (json_int_t)p->counted, "done", p->done);
        whole = json_object_set_new(json_object_get(state, "places"), key_of(t, &key), stored) == 0;
    }
    char *text = whole ? json_dumps(state, JSON_INDENT(2)) : NULL;
    bool ok = text ? replace_file(m->options->state_path, slice_of(text), err) : error_no_memory(err);
    free(text);
    json_decref(state);
    if (!ok) return error_wrap(err, "--state");
    return true;
}

bool state_remove(const migration *m, error *err) {
    return fs_posix()->remove(fs_posix(), m->options->state_path, err);
}
