#include "catalog/mirror.h"

#include "base/table.h"
#include "catalog/internal.h"

#define IDENTITY SLICE("identity")
/* Stands in for the identity while the first copy is made. */
#define UNFINISHED SLICE("unfinished")

static bool has_mark(catalog *c, slice key) {
    buffer text = {0};
    bool found = flatfile_get(c->store, CATALOG_CLUSTER, key, &text, &(error){0});
    buffer_free(&text);
    return found;
}

bool mirror_has_begun(const catalog *c) { return c->is_mirror; }

bool mirror_is_complete(catalog *c) { return has_mark(c, IDENTITY); }

void mirror_begin(catalog *c) { c->is_mirror = true; }

bool mirror_create_identity(catalog *c, error *err) {
    if (mirror_is_complete(c)) return true;
    char random[FLATFILE_UUID_BYTES + 1];
    json_t *identity = json_pack("{s:s,s:s}", "id", IDENTITY.ptr, "value", flatfile_new_id(random).ptr);
    bool ok = identity ? catalog_put((catalog_collection){c, CATALOG_CLUSTER, CATALOG_SERVER_WIDE}, identity, err)
                       : error_no_memory(err);
    json_decref(identity);
    return ok;
}

/* Whose settings these are */

static bool refuse_record(void *context, slice key, slice text, error *err) {
    (void)context, (void)key, (void)text;
    return error_fail(err, ERR_INVALID, "the data folder has settings of its own; give a follower a new one");
}

static bool check_identity(catalog *c, const catalog_dump *d, const buffer *names, error *err) {
    catalog_dump_collection marks = catalog_dump_find(d, CATALOG_CLUSTER);
    slice offered = {0};
    for (size_t i = 0; i < marks.count; i++) {
        if (slice_equal(marks.documents[i].key, IDENTITY)) offered = marks.documents[i].text;
    }
    if (offered.len == 0) return error_fail(err, ERR_INVALID, "these are not a primary's settings");

    buffer own = {0};
    bool known = flatfile_get(c->store, CATALOG_CLUSTER, IDENTITY, &own, err);
    bool same = slice_equal(buffer_slice(&own), offered);
    buffer_free(&own);
    if (known)
        return same || error_fail(err, ERR_INVALID,
                                  "the data folder has the settings of another primary. If this one has lost its own, "
                                  "start this server without --primary; otherwise give it a new folder");
    if (err->kind != ERR_NOT_FOUND) return false;
    if (has_mark(c, UNFINISHED)) return true;
    for (size_t i = 0; i < BUFFER_COUNT(names, const char *); i++) {
        if (!flatfile_list(c->store, BUFFER_ITEMS(names, const char *)[i], refuse_record, NULL, err)) return false;
    }
    return flatfile_put(c->store, CATALOG_CLUSTER, UNFINISHED, SLICE("{}"), err);
}

/* Copying */

typedef struct {
    table wanted;   /* By key: the text, or an empty one where that is stored already. */
    buffer changes; /* flatfile_change */
} comparison;

static bool compare_record(void *context, slice key, slice text, error *err) {
    comparison *c = context;
    slice *wanted = table_find(&c->wanted, key);
    if (wanted && slice_equal(*wanted, text)) wanted->len = 0;
    if (wanted) return true;
    flatfile_change change = {FLATFILE_DELETE, key};
    return (arena_keep(&c->wanted.memory, &change.id) && BUFFER_PUSH(&c->changes, change)) || error_no_memory(err);
}

static bool copy_collection(catalog *c, catalog_dump_collection from, error *err) {
    comparison all = {0};
    table_init(&all.wanted, sizeof(slice), NULL);
    bool ok = true;
    for (size_t i = 0; ok && i < from.count; i++) {
        slice *wanted = table_upsert(&all.wanted, from.documents[i].key, NULL);
        if (wanted) *wanted = from.documents[i].text;
        ok = wanted || error_no_memory(err);
    }
    ok = ok && flatfile_list(c->store, from.name, compare_record, &all, err);
    for (size_t i = 0; ok && i < table_count(&all.wanted); i++) {
        const slice *wanted = table_at(&all.wanted, i);
        flatfile_change change = {FLATFILE_PUT, table_key(&all.wanted, wanted), *wanted};
        ok = wanted->len == 0 || BUFFER_PUSH(&all.changes, change) || error_no_memory(err);
    }
    ok = ok && catalog_write(c, from.name, &all.changes, err);
    buffer_free(&all.changes);
    table_free(&all.wanted);
    return ok;
}

static bool copy_unless_marks(catalog *c, catalog_dump_collection from, error *err) {
    return strcmp(from.name, CATALOG_CLUSTER) == 0 || copy_collection(c, from, err);
}

/* The identity comes last, since it says that the copy is whole. */
static bool apply(catalog *c, const catalog_dump *d, buffer *names, error *err) {
    bool ok = flatfile_names(c->store, names, err) && check_identity(c, d, names, err);
    for (size_t i = 0; ok && i < d->count; i++) ok = copy_unless_marks(c, d->collections[i], err);
    for (size_t i = 0; ok && i < BUFFER_COUNT(names, const char *); i++) {
        catalog_dump_collection own = catalog_dump_find(d, BUFFER_ITEMS(names, const char *)[i]);
        ok = own.count > 0 || copy_unless_marks(c, own, err);
    }
    size_t deleted = projects_deleted_count(c);
    ok = ok && projects_reload(c, err);
    if (ok && projects_deleted_count(c) > deleted) ok = catalog_purge_deleted_projects(c, err);
    return ok && copy_collection(c, catalog_dump_find(d, CATALOG_CLUSTER), err);
}

bool mirror_apply(catalog *c, const catalog_dump *d, error *err) {
    buffer names = {0};
    catalog_lock(c);
    bool ok = apply(c, d, &names, err);
    catalog_unlock(c);
    buffer_free(&names);
    return ok;
}
