#include "catalog/mirror.h"

#include "base/table.h"
#include "catalog/internal.h"

#define IDENTITY SLICE("identity")
/* This marker stands in for the identity while the first copy is made. */
#define UNFINISHED SLICE("unfinished")

static bool has_marker(catalog *c, slice key) {
    buffer text = {0};
    bool found = flatfile_get(c->store, CATALOG_CLUSTER, key, &text, &(error){0});
    buffer_free(&text);
    return found;
}

bool mirror_has_begun(const catalog *c) { return c->is_mirror; }

bool mirror_is_complete(catalog *c) { return has_marker(c, IDENTITY); }

void mirror_begin(catalog *c) { c->is_mirror = true; }

bool mirror_create_identity(catalog *c, error *err) {
    if (mirror_is_complete(c)) return true;
    char random[FLATFILE_UUID_BYTES + 1];
    json_t *identity = json_pack("{s:s,s:s}", "id", IDENTITY.ptr, "value", flatfile_new_id(random).ptr);
    if (!identity) return error_no_memory(err);
    bool ok = catalog_put(catalog_server_wide(c, CATALOG_CLUSTER), identity, err);
    json_decref(identity);
    return ok;
}

/* Whose settings these are */

static bool refuse_document(void *context, slice key, slice text, error *err) {
    (void)context;
    (void)key;
    (void)text;
    return error_fail(err, ERR_INVALID, "the data folder has settings of its own; give a follower a new one");
}

static bool check_identity(catalog *c, const catalog_dump *d, const buffer *names, error *err) {
    catalog_dump_collection markers = catalog_dump_find(d, CATALOG_CLUSTER);
    slice offered = {0};
    for (size_t i = 0; i < markers.count; i++) {
        if (slice_equal(markers.documents[i].key, IDENTITY)) offered = markers.documents[i].text;
    }
    if (offered.len == 0) return error_fail(err, ERR_INVALID, "these are not a primary's settings");

    buffer own = {0};
    bool known = flatfile_get(c->store, CATALOG_CLUSTER, IDENTITY, &own, err);
    bool same = slice_equal(buffer_slice(&own), offered);
    buffer_free(&own);
    if (known && same) return true;
    if (known)
        return error_fail(err, ERR_INVALID,
                          "the data folder has the settings of another primary. If this one has lost its own, "
                          "start this server without --primary; otherwise give it a new folder");
    if (err->kind != ERR_NOT_FOUND) return false;
    if (has_marker(c, UNFINISHED)) return true;
    for (size_t i = 0; i < BUFFER_COUNT(names, const char *); i++) {
        if (!flatfile_list(c->store, BUFFER_ITEMS(names, const char *)[i], refuse_document, NULL, err)) return false;
    }
    return flatfile_put(c->store, CATALOG_CLUSTER, UNFINISHED, SLICE("{}"), err);
}

/* Copying */

typedef struct {
    table wanted;   /* Maps each key of the dump to its text, or to an empty slice if that is stored already. */
    buffer changes; /* Holds each flatfile_change to make. */
} comparison;

static bool compare_document(void *context, slice key, slice text, error *err) {
    comparison *c = context;
    slice *wanted = table_find(&c->wanted, key);
    if (wanted) {
        if (slice_equal(*wanted, text)) wanted->len = 0;
        return true;
    }
    flatfile_change change = {.action = FLATFILE_DELETE, .id = key};
    if (!arena_keep(&c->wanted.memory, &change.id) || !BUFFER_PUSH(&c->changes, change)) return error_no_memory(err);
    return true;
}

/* Fills `c->changes` with what makes the stored collection the same as `from`. */
static bool compare_collection(flatfile *store, catalog_dump_collection from, comparison *c, error *err) {
    for (size_t i = 0; i < from.count; i++) {
        slice *wanted = table_upsert(&c->wanted, from.documents[i].key, NULL);
        if (!wanted) return error_no_memory(err);
        *wanted = from.documents[i].text;
    }
    if (!flatfile_list(store, from.name, compare_document, c, err)) return false;
    for (size_t i = 0; i < table_count(&c->wanted); i++) {
        const slice *wanted = table_at(&c->wanted, i);
        if (wanted->len == 0) continue;
        flatfile_change change = {.action = FLATFILE_PUT, .id = table_key(&c->wanted, wanted), .object = *wanted};
        if (!BUFFER_PUSH(&c->changes, change)) return error_no_memory(err);
    }
    return true;
}

static bool copy_collection(catalog *c, catalog_dump_collection from, error *err) {
    comparison compared = {0};
    table_init(&compared.wanted, sizeof(slice), NULL);
    bool ok = compare_collection(c->store, from, &compared, err) && catalog_write(c, from.name, &compared.changes, err);
    buffer_free(&compared.changes);
    table_free(&compared.wanted);
    return ok;
}

static bool holds_identity(catalog_dump_collection collection) { return strcmp(collection.name, CATALOG_CLUSTER) == 0; }

/* The identity is copied last, since it says that the copy is complete. */
static bool apply(catalog *c, const catalog_dump *d, buffer *names, error *err) {
    if (!flatfile_names(c->store, names, err) || !check_identity(c, d, names, err)) return false;
    for (size_t i = 0; i < d->count; i++) {
        if (holds_identity(d->collections[i])) continue;
        if (!copy_collection(c, d->collections[i], err)) return false;
    }
    /* A collection that the dump lacks is emptied. */
    for (size_t i = 0; i < BUFFER_COUNT(names, const char *); i++) {
        catalog_dump_collection dumped = catalog_dump_find(d, BUFFER_ITEMS(names, const char *)[i]);
        if (dumped.count > 0 || holds_identity(dumped)) continue;
        if (!copy_collection(c, dumped, err)) return false;
    }
    size_t deleted_before = projects_deleted_count(c);
    if (!projects_reload(c, err)) return false;
    if (projects_deleted_count(c) > deleted_before) {
        if (!catalog_purge_deleted_projects(c, err)) return false;
    }
    return copy_collection(c, catalog_dump_find(d, CATALOG_CLUSTER), err);
}

bool mirror_apply(catalog *c, const catalog_dump *d, error *err) {
    buffer names = {0};
    catalog_lock(c);
    bool ok = apply(c, d, &names, err);
    catalog_unlock(c);
    buffer_free(&names);
    return ok;
}
