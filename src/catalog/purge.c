/* Removes the documents of deleted projects from every collection. */
#include "base/logger.h"
#include "catalog/internal.h"

/* A server-wide document that concerns one project has that project's id in this member. */
#define OWNER_MEMBER "project_id"

typedef struct {
    catalog *catalog;
    arena keys;
    buffer deletes; /* Holds a flatfile_change for each document to remove. */
} purge;

static bool names_deleted_project(const catalog *c, slice text) {
    if (!slice_contains(text, SLICE(OWNER_MEMBER))) return false;
    json_t *document = json_loadb(text.ptr, text.len, 0, NULL);
    const json_t *owner = json_object_get(document, OWNER_MEMBER);
    bool is_deleted = json_is_integer(owner) && projects_is_deleted(c, (project_id)json_integer_value(owner));
    json_decref(document);
    return is_deleted;
}

static bool is_orphan(const catalog *c, slice key, slice text) {
    slice id;
    project_id owner = catalog_split_key(key, &id);
    if (owner == CATALOG_SERVER_WIDE) return names_deleted_project(c, text);
    return projects_is_deleted(c, owner);
}

static bool collect_if_orphan(void *context, slice key, slice text, error *err) {
    purge *p = context;
    if (!is_orphan(p->catalog, key, text)) return true;
    flatfile_change change = {.action = FLATFILE_DELETE, .id = key};
    if (!arena_keep(&p->keys, &change.id) || !BUFFER_PUSH(&p->deletes, change)) return error_no_memory(err);
    return true;
}

static bool purge_collection(catalog *c, const char *name, error *err) {
    purge p = {.catalog = c};
    bool ok = flatfile_list(c->store, name, collect_if_orphan, &p, err) && catalog_write(c, name, &p.deletes, err);
    buffer_free(&p.deletes);
    arena_free(&p.keys);
    if (!ok) return false;
    /* The lines of deleted documents stay in the file until it is compacted. That is tried even if nothing was deleted
     * just now, since a crash may have come between the two steps. */
    if (!flatfile_compact(c->store, name, err)) log_warn("%s; the next start will try again", err->message);
    return true;
}

bool catalog_purge_deleted_projects(catalog *c, error *err) {
    assert(catalog_is_locked(c));
    if (projects_deleted_count(c) == 0) return true;
    buffer names = {0};
    bool ok = flatfile_names(c->store, &names, err);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&names, const char *); i++)
        ok = purge_collection(c, BUFFER_ITEMS(&names, const char *)[i], err);
    buffer_free(&names);
    return ok;
}
