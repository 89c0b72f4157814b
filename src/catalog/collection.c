/* A project's record is stored under the key "PROJECT/ID", and a server-wide one under its id alone. No id has a slash,
 * so no key of one shelf is a key of another. */
#include "catalog/internal.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/logger.h"
#include "base/text.h"

typedef struct {
    char text[TEXT_NUMBER_MAX + CATALOG_ID_MAX_BYTES];
} key_text;

static bool is_id(slice id) {
    for (size_t i = 0; i < id.len; i++) {
        char c = ascii_lower(id.ptr[i]);
        if (!(c >= 'a' && c <= 'z') && !ascii_is_digit(c) && c != '-' && c != '_') return false;
    }
    return id.len > 0 && id.len <= CATALOG_ID_MAX_BYTES;
}

static slice make_key(key_text *key, catalog_collection s, slice id) {
    if (s.project == CATALOG_SERVER_WIDE) return id;
    snprintf(key->text, sizeof key->text, "%" PRIu32 "/%.*s", s.project, SLICE_ARGS(id));
    return slice_of(key->text);
}

project_id catalog_split_key(slice key, slice *id) {
    size_t slash = slice_find(key, 0, SLICE("/"));
    uint64_t number;
    *id = key;
    if (slash == SLICE_NOT_FOUND || !text_to_u64(slice_head(key, slash), &number) || number >= CATALOG_SERVER_WIDE)
        return CATALOG_SERVER_WIDE;
    *id = slice_tail(key, slash + 1);
    return (project_id)number;
}

static bool fail_not_found(catalog_collection s, slice id, error *err) {
    return error_fail(err, ERR_NOT_FOUND, "none of the %s has the id '%.*s'", s.collection,
                      SLICE_ARGS(slice_head(id, CATALOG_ID_MAX_BYTES)));
}

/* Reading */

static bool parse(catalog_collection s, slice id, slice text, json_t **record, error *err) {
    json_error_t why;
    *record = json_loadb(text.ptr, text.len, JSON_ALLOW_NUL, &why);
    if (!*record) return error_fail(err, ERR_CORRUPT, "%s.jsonl, '%.*s': %s", s.collection, SLICE_ARGS(id), why.text);
    if (json_object_set_new(*record, "id", json_stringn(id.ptr, id.len)) == 0) return true;
    json_decref(*record);
    *record = NULL;
    return error_no_memory(err);
}

bool catalog_get(catalog_collection s, slice id, json_t **record, error *err) {
    *record = NULL;
    if (!is_id(id)) return fail_not_found(s, id, err);
    key_text key;
    buffer text = {0};
    bool found = flatfile_get(s.catalog->store, s.collection, make_key(&key, s, id), &text, err);
    bool ok = found && parse(s, id, buffer_slice(&text), record, err);
    buffer_free(&text);
    return !found && err->kind == ERR_NOT_FOUND ? fail_not_found(s, id, err) : ok;
}

typedef struct {
    catalog_collection catalog_collection;
    buffer found; /* json_t * */
} listing;

static bool list_record(void *context, slice key, slice text, error *err) {
    listing *l = context;
    slice id;
    json_t *record;
    if (catalog_split_key(key, &id) != l->catalog_collection.project) return true;
    if (!parse(l->catalog_collection, id, text, &record, err)) return false;
    if (buffer_write(&l->found, &record, sizeof(json_t *))) return true;
    json_decref(record);
    return error_no_memory(err);
}

static int compare_ids(const void *a, const void *b) {
    return slice_compare(member_text(*(json_t *const *)a, "id"), member_text(*(json_t *const *)b, "id"));
}

bool catalog_list(catalog_collection s, json_t **list, error *err) {
    listing l = {s};
    bool ok = flatfile_list(s.catalog->store, s.collection, list_record, &l, err);
    buffer_sort(&l.found, sizeof(json_t *), compare_ids);
    *list = json_array();
    bool whole = *list != NULL;
    for (size_t i = 0; i < BUFFER_COUNT(&l.found, json_t *); i++)
        whole &= json_array_append_new(*list, BUFFER_ITEMS(&l.found, json_t *)[i]) == 0;
    buffer_free(&l.found);
    if (ok && whole) return true;
    json_decref(*list);
    *list = NULL;
    return ok ? error_no_memory(err) : false;
}

/* Writing */

typedef struct {
    slice key;
    size_t own_bytes, other_bytes;
} weighing;

static bool weigh_record(void *context, slice key, slice text, error *err) {
    (void)err;
    weighing *w = context;
    *(slice_equal(key, w->key) ? &w->own_bytes : &w->other_bytes) += text.len;
    return true;
}

static bool check_room(catalog *c, const char *collection, slice replaced, size_t bytes, error *err) {
    weighing w = {replaced};
    return flatfile_list(c->store, collection, weigh_record, &w, err) &&
           (bytes <= w.own_bytes || w.other_bytes + bytes <= CATALOG_COLLECTION_MAX_BYTES ||
            error_fail(err, ERR_LIMIT, "all %s together may take at most %zu MiB; delete some", collection,
                       CATALOG_COLLECTION_MAX_BYTES / MIB));
}

bool catalog_check_size(catalog *c, const char *collection, const buffer *changes, error *err) {
    size_t bytes = 0;
    for (size_t i = 0; i < BUFFER_COUNT(changes, flatfile_change); i++)
        bytes += BUFFER_ITEMS(changes, flatfile_change)[i].object.len;
    return check_room(c, collection, SLICE(""), bytes, err);
}

static bool put_text(catalog_collection s, slice key, slice text, error *err) {
    project owner;
    if (s.project != CATALOG_SERVER_WIDE && !projects_find_id(s.catalog, s.project, &owner))
        return error_fail(err, ERR_NOT_FOUND, "the project has been deleted");
    return check_room(s.catalog, s.collection, key, text.len, err) &&
           flatfile_put(s.catalog->store, s.collection, key, text, err);
}

/* With the key as its first member, where a reader of the file looks for it. NULL if there is no memory. */
static char *print_record(json_t *record, slice key) {
    json_t *stored = json_pack("{s:s%}", "id", key.ptr, key.len);
    char *text = stored && json_object_update_missing(stored, record) == 0 ? json_dumps(stored, JSON_COMPACT) : NULL;
    json_decref(stored);
    return text;
}

bool catalog_prepare_put(catalog_collection s, json_t *record, arena *memory, flatfile_change *out, error *err) {
    slice id = member_text(record, "id");
    if (!is_id(id))
        return error_fail(err, ERR_INVALID, "id: must be a text of 1 to %d letters, digits, '-' and '_'",
                          CATALOG_ID_MAX_BYTES);
    key_text scratch;
    slice key = make_key(&scratch, s, id);
    char *text = print_record(record, key);
    if (!text) return error_no_memory(err);
    *out = (flatfile_change){FLATFILE_PUT, key, slice_of(text)};
    bool kept = arena_keep(memory, &out->id) && arena_keep(memory, &out->object);
    free(text);
    if (!kept) return error_no_memory(err);
    return out->object.len <= CATALOG_DOCUMENT_MAX_BYTES ||
           error_fail(err, ERR_LIMIT, "one of the %s may take at most %zu KiB", s.collection,
                      CATALOG_DOCUMENT_MAX_BYTES / KIB);
}

bool catalog_put(catalog_collection s, json_t *record, error *err) {
    char fresh[FLATFILE_UUID_BYTES + 1];
    if (!json_is_object(record)) return error_fail(err, ERR_INVALID, "a record must be a JSON object");
    if (!json_object_get(record, "id") && json_object_set_new(record, "id", json_string(flatfile_new_id(fresh).ptr)))
        return error_no_memory(err);
    arena memory = {0};
    flatfile_change change;
    catalog_lock(s.catalog);
    bool ok = catalog_may_change(s.catalog, err) && catalog_prepare_put(s, record, &memory, &change, err) &&
              put_text(s, change.id, change.object, err);
    if (ok) catalog_note_change(s.catalog);
    catalog_unlock(s.catalog);
    arena_free(&memory);
    return ok;
}

bool catalog_remove(catalog_collection s, slice id, error *err) {
    if (!is_id(id)) return fail_not_found(s, id, err);
    key_text key;
    catalog_lock(s.catalog);
    bool ok = catalog_may_change(s.catalog, err) &&
              flatfile_delete(s.catalog->store, s.collection, make_key(&key, s, id), err);
    if (ok) catalog_note_change(s.catalog);
    catalog_unlock(s.catalog);
    return !ok && err->kind == ERR_NOT_FOUND ? fail_not_found(s, id, err) : ok;
}

/* Clearing */

#define OWNER_MEMBER "project_id"

typedef struct {
    catalog *catalog;
    arena keys;
    buffer deletes; /* flatfile_change */
} sweep;

/* A server-wide record that is for one project has that project's number as a member. */
static bool serves_deleted(const catalog *c, slice text) {
    if (!memmem(text.ptr, text.len, OWNER_MEMBER, sizeof OWNER_MEMBER - 1)) return false;
    json_t *record = json_loadb(text.ptr, text.len, 0, NULL);
    const json_t *owner = json_object_get(record, OWNER_MEMBER);
    bool is_deleted = json_is_integer(owner) && projects_is_deleted(c, (project_id)json_integer_value(owner));
    json_decref(record);
    return is_deleted;
}

static bool mark_if_orphan(void *context, slice key, slice text, error *err) {
    sweep *s = context;
    slice id;
    project_id owner = catalog_split_key(key, &id);
    bool is_orphan =
        owner == CATALOG_SERVER_WIDE ? serves_deleted(s->catalog, text) : projects_is_deleted(s->catalog, owner);
    if (!is_orphan) return true;
    flatfile_change change = {FLATFILE_DELETE, key};
    return (arena_keep(&s->keys, &change.id) && BUFFER_PUSH(&s->deletes, change)) || error_no_memory(err);
}

static bool clear_collection(catalog *c, const char *name, error *err) {
    sweep s = {c};
    bool ok = flatfile_list(c->store, name, mark_if_orphan, &s, err) && catalog_write(c, name, &s.deletes, err);
    buffer_free(&s.deletes);
    arena_free(&s.keys);
    /* The lines of deleted records stay in the file until then, also where a crash came between the two steps. */
    if (ok && !flatfile_compact(c->store, name, err)) log_warn("%s; the next start will try again", err->message);
    return ok;
}

bool catalog_purge_deleted_projects(catalog *c, error *err) {
    if (projects_deleted_count(c) == 0) return true;
    buffer names = {0};
    bool ok = flatfile_names(c->store, &names, err);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&names, const char *); i++)
        ok = clear_collection(c, BUFFER_ITEMS(&names, const char *)[i], err);
    buffer_free(&names);
    return ok;
}
