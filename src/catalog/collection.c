/* Reads and writes the documents of a collection. A project's document is stored under the key "PROJECT/ID", and a
 * server-wide one under its id alone. No id has a slash, so the keys of two projects cannot collide. */
#include "catalog/internal.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/text.h"

typedef struct {
    char text[TEXT_NUMBER_MAX + CATALOG_ID_MAX_BYTES];
} key_text;

static bool is_id(slice id) {
    for (size_t i = 0; i < id.len; i++) {
        char c = id.ptr[i];
        if (!ascii_is_alphanumeric(c) && c != '-' && c != '_') return false;
    }
    return id.len > 0 && id.len <= CATALOG_ID_MAX_BYTES;
}

static slice make_key(key_text *key, catalog_collection from, slice id) {
    if (from.project == CATALOG_SERVER_WIDE) return id;
    snprintf(key->text, sizeof key->text, "%" PRIu32 "/%.*s", from.project, SLICE_ARGS(id));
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

static bool fail_not_found(catalog_collection from, slice id, error *err) {
    return error_fail(err, ERR_NOT_FOUND, "none of the %s has the id '%.*s'", from.collection,
                      SLICE_ARGS(slice_head(id, CATALOG_ID_MAX_BYTES)));
}

/* Reading */

static bool parse(catalog_collection from, slice id, slice text, json_t **document, error *err) {
    json_error_t why;
    *document = json_loadb(text.ptr, text.len, JSON_ALLOW_NUL, &why);
    if (!*document)
        return error_fail(err, ERR_CORRUPT, "%s.jsonl, '%.*s': %s", from.collection, SLICE_ARGS(id), why.text);
    if (json_object_set_new(*document, "id", json_stringn(id.ptr, id.len)) == 0) return true;
    json_decref(*document);
    *document = NULL;
    return error_no_memory(err);
}

bool catalog_get(catalog_collection from, slice id, json_t **document, error *err) {
    *document = NULL;
    if (!is_id(id)) return fail_not_found(from, id, err);
    key_text key;
    buffer text = {0};
    bool found = flatfile_get(from.catalog->store, from.collection, make_key(&key, from, id), &text, err);
    bool ok = found && parse(from, id, buffer_slice(&text), document, err);
    buffer_free(&text);
    if (!found && err->kind == ERR_NOT_FOUND) return fail_not_found(from, id, err);
    return ok;
}

typedef struct {
    catalog_collection from;
    buffer found; /* Holds a json_t * for each document. */
} listing;

static bool list_document(void *context, slice key, slice text, error *err) {
    listing *l = context;
    slice id;
    json_t *document;
    if (catalog_split_key(key, &id) != l->from.project) return true;
    if (!parse(l->from, id, text, &document, err)) return false;
    if (buffer_write(&l->found, &document, sizeof(json_t *))) return true;
    json_decref(document);
    return error_no_memory(err);
}

static int compare_ids(const void *a, const void *b) {
    return slice_compare(member_text(*(json_t *const *)a, "id"), member_text(*(json_t *const *)b, "id"));
}

bool catalog_list(catalog_collection from, json_t **list, error *err) {
    listing l = {.from = from};
    bool ok = flatfile_list(from.catalog->store, from.collection, list_document, &l, err);
    buffer_sort(&l.found, sizeof(json_t *), compare_ids);
    *list = json_array();
    bool is_complete = *list != NULL;
    for (size_t i = 0; i < BUFFER_COUNT(&l.found, json_t *); i++)
        is_complete &= json_array_append_new(*list, BUFFER_ITEMS(&l.found, json_t *)[i]) == 0;
    buffer_free(&l.found);
    if (ok && is_complete) return true;
    json_decref(*list);
    *list = NULL;
    if (ok) return error_no_memory(err);
    return false;
}

/* Writing */

typedef struct {
    slice key;
    size_t replaced_bytes, other_bytes; /* The size of the document with that key, and that of all others. */
} collection_size;

static bool add_size(void *context, slice key, slice text, error *err) {
    (void)err;
    collection_size *size = context;
    if (slice_equal(key, size->key)) {
        size->replaced_bytes += text.len;
    } else {
        size->other_bytes += text.len;
    }
    return true;
}

/* A document may always be replaced by one that is no larger, even in a collection that is past its limit. */
static bool check_size(catalog *c, const char *collection, slice replaced_key, size_t bytes, error *err) {
    assert(catalog_is_locked(c));
    collection_size size = {.key = replaced_key};
    if (!flatfile_list(c->store, collection, add_size, &size, err)) return false;
    if (bytes > size.replaced_bytes && size.other_bytes + bytes > CATALOG_COLLECTION_MAX_BYTES)
        return error_fail(err, ERR_LIMIT, "all %s together may take at most %zu MiB; delete some", collection,
                          CATALOG_COLLECTION_MAX_BYTES / MIB);
    return true;
}

bool catalog_check_size(catalog *c, const char *collection, const buffer *changes, error *err) {
    size_t bytes = 0;
    for (size_t i = 0; i < BUFFER_COUNT(changes, flatfile_change); i++)
        bytes += BUFFER_ITEMS(changes, flatfile_change)[i].object.len;
    return check_size(c, collection, SLICE(""), bytes, err);
}

static bool put_text(catalog_collection into, slice key, slice text, error *err) {
    project owner;
    if (into.project != CATALOG_SERVER_WIDE && !projects_find_id(into.catalog, into.project, &owner))
        return error_fail(err, ERR_NOT_FOUND, "the project has been deleted");
    return check_size(into.catalog, into.collection, key, text.len, err) &&
           flatfile_put(into.catalog->store, into.collection, key, text, err);
}

/* Returns the document's text with the key as its first member, where a reader of the file looks for it. The caller
 * frees it. Returns NULL if there is no memory. */
static char *print_document(json_t *document, slice key) {
    json_t *stored = json_pack("{s:s%}", "id", key.ptr, key.len);
    if (!stored) return NULL;
    char *text = NULL;
    if (json_object_update_missing(stored, document) == 0) text = json_dumps(stored, JSON_COMPACT);
    json_decref(stored);
    return text;
}

bool catalog_prepare_put(catalog_collection into, json_t *document, arena *memory, flatfile_change *out, error *err) {
    slice id = member_text(document, "id");
    if (!is_id(id))
        return error_fail(err, ERR_INVALID, "id: must be a text of 1 to %d letters, digits, '-' and '_'",
                          CATALOG_ID_MAX_BYTES);
    key_text scratch;
    slice key = make_key(&scratch, into, id);
    char *text = print_document(document, key);
    if (!text) return error_no_memory(err);
    *out = (flatfile_change){.action = FLATFILE_PUT, .id = key, .object = slice_of(text)};
    bool kept = arena_keep(memory, &out->id) && arena_keep(memory, &out->object);
    free(text);
    if (!kept) return error_no_memory(err);
    if (out->object.len > CATALOG_DOCUMENT_MAX_BYTES)
        return error_fail(err, ERR_LIMIT, "one of the %s may take at most %zu KiB", into.collection,
                          CATALOG_DOCUMENT_MAX_BYTES / KIB);
    return true;
}

bool catalog_put(catalog_collection into, json_t *document, error *err) {
    char fresh[FLATFILE_UUID_BYTES + 1];
    if (!json_is_object(document)) return error_fail(err, ERR_INVALID, "a record must be a JSON object");
    if (!json_object_get(document, "id")) {
        json_t *id = json_string(flatfile_new_id(fresh).ptr);
        if (json_object_set_new(document, "id", id) != 0) return error_no_memory(err);
    }
    arena memory = {0};
    flatfile_change change;
    catalog_lock(into.catalog);
    bool ok = catalog_may_change(into.catalog, err) && catalog_prepare_put(into, document, &memory, &change, err) &&
              put_text(into, change.id, change.object, err);
    if (ok) catalog_note_change(into.catalog);
    catalog_unlock(into.catalog);
    arena_free(&memory);
    return ok;
}

bool catalog_remove(catalog_collection from, slice id, error *err) {
    if (!is_id(id)) return fail_not_found(from, id, err);
    key_text key;
    catalog_lock(from.catalog);
    bool ok = catalog_may_change(from.catalog, err) &&
              flatfile_delete(from.catalog->store, from.collection, make_key(&key, from, id), err);
    if (ok) catalog_note_change(from.catalog);
    catalog_unlock(from.catalog);
    if (!ok && err->kind == ERR_NOT_FOUND) return fail_not_found(from, id, err);
    return ok;
}
