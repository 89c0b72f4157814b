#include "ingest/declared_types.h"

#include "base/logger.h"
#include "catalog/projects.h"
#include "codec/prometheus/naming.h"

#define RECORD_ID "declared"
#define COUNTER "counter"
#define GAUGE "gauge"

static catalog_collection collection_of(catalog *c, project_id owner) {
    return (catalog_collection){c, "prometheus_types", owner};
}

/* `*types` is an object with a type for each name, which the caller frees. */
static bool read_types(catalog_collection place, json_t **types, error *err) {
    json_t *saved = NULL;
    if (!catalog_get(place, SLICE(RECORD_ID), &saved, err) && err->kind != ERR_NOT_FOUND) return false;
    const json_t *member = json_object_get(saved, "types");
    *types = json_is_object(member) ? json_deep_copy(member) : json_object();
    json_decref(saved);
    return *types || error_no_memory(err);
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
} revision;

/* A name that JSON cannot hold is left out. */
static void revise_type(void *context, slice name, family_type type) {
    revision *r = context;
    bool is_surprising = type == (naming_suggests_counter(name) ? FAMILY_GAUGE : FAMILY_COUNTER);
    if (!is_surprising) {
        r->has_changed |= json_object_deln(r->types, name.ptr, name.len) == 0;
    } else if (!json_object_getn(r->types, name.ptr, name.len) && !memchr(name.ptr, '\0', name.len)) {
        json_t *word = json_string(type == FAMILY_COUNTER ? COUNTER : GAUGE);
        r->has_changed |= json_object_setn_new(r->types, name.ptr, name.len, word) == 0;
    }
}

static bool write_types(catalog_collection place, json_t *types, error *err) {
    json_t *saved = json_pack("{s:s, s:O}", "id", RECORD_ID, "types", types);
    bool ok = saved ? catalog_put(place, saved, err) : error_no_memory(err);
    json_decref(saved);
    return ok;
}

static bool save_news(catalog_collection place, families *known, error *err) {
    revision r = {0};
    if (!read_types(place, &r.types, err)) return false;
    families_take_news(known, place.project, revise_type, &r);
    bool ok = !r.has_changed || write_types(place, r.types, err);
    json_decref(r.types);
    return ok;
}

void declared_types_save(catalog *c, families *known, project_id owner) {
    if (!families_have_news(known)) return;
    error err;
    catalog_lock(c);
    bool ok = save_news(collection_of(c, owner), known, &err);
    catalog_unlock(c);
    if (!ok) log_warn("could not save the types of Prometheus' metrics: %s", err.message);
}
