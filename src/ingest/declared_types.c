#include "ingest/declared_types.h"

#include "base/logger.h"
#include "catalog/projects.h"
#include "codec/prometheus/naming.h"

#define DOCUMENT_ID "declared"
#define COUNTER "counter"
#define GAUGE "gauge"

static catalog_collection collection_of(catalog *c, project_id owner) {
    return (catalog_collection){.catalog = c, .collection = "prometheus_types", .project = owner};
}

/* Sets `*types` to an object with a type for each name. The caller frees it. */
static bool read_types(catalog_collection collection, json_t **types, error *err) {
    json_t *saved = NULL;
    if (!catalog_get(collection, SLICE(DOCUMENT_ID), &saved, err) && err->kind != ERR_NOT_FOUND) return false;
    const json_t *member = json_object_get(saved, "types");
    *types = json_is_object(member) ? json_deep_copy(member) : json_object();
    json_decref(saved);
    if (!*types) return error_no_memory(err);
    return true;
}

static bool load_project(catalog *c, families *known, project_id owner, error *err) {
    json_t *types;
    if (!read_types(collection_of(c, owner), &types, err)) return false;
    for (void *at = json_object_iter(types); at; at = json_object_iter_next(types, at)) {
        const char *name = json_object_iter_key(at);
        bool is_counter = slice_equal(member_text(types, name), SLICE(COUNTER));
        families_restore(known, owner, slice_of(name), is_counter ? FAMILY_COUNTER : FAMILY_GAUGE);
    }
    json_decref(types);
    return true;
}

void declared_types_load(catalog *c, families *known) {
    buffer all = {0};
    error err;
    bool ok = projects_list(c, &all, &err);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&all, project); i++)
        ok = load_project(c, known, BUFFER_ITEMS(&all, project)[i].id, &err);
    buffer_free(&all);
    if (!ok) log_warn("could not load the types of Prometheus' metrics: %s", err.message);
}

typedef struct {
    json_t *types;
    bool has_changed;
} type_update;

/* Keeps a type only if the name suggests the other one. A name that JSON cannot hold is left out. */
static void update_type(void *context, slice name, family_type type) {
    type_update *update = context;
    bool is_surprising = type == (naming_suggests_counter(name) ? FAMILY_GAUGE : FAMILY_COUNTER);
    if (!is_surprising) {
        update->has_changed |= json_object_deln(update->types, name.ptr, name.len) == 0;
    } else if (!json_object_getn(update->types, name.ptr, name.len) && !memchr(name.ptr, '\0', name.len)) {
        json_t *word = json_string(type == FAMILY_COUNTER ? COUNTER : GAUGE);
        update->has_changed |= json_object_setn_new(update->types, name.ptr, name.len, word) == 0;
    }
}

static bool write_types(catalog_collection collection, json_t *types, error *err) {
    json_t *saved = json_pack("{s:s, s:O}", "id", DOCUMENT_ID, "types", types);
    if (!saved) return error_no_memory(err);
    bool ok = catalog_put(collection, saved, err);
    json_decref(saved);
    return ok;
}

static bool save_changes(catalog_collection collection, families *known, error *err) {
    type_update update = {0};
    if (!read_types(collection, &update.types, err)) return false;
    families_drain_changes(known, collection.project, update_type, &update);
    bool ok = true;
    if (update.has_changed) ok = write_types(collection, update.types, err);
    json_decref(update.types);
    return ok;
}

void declared_types_save(catalog *c, families *known, project_id owner) {
    if (!families_have_changes(known)) return;
    error err;
    catalog_lock(c);
    bool ok = save_changes(collection_of(c, owner), known, &err);
    catalog_unlock(c);
    if (!ok) log_warn("could not save the types of Prometheus' metrics: %s", err.message);
}
