#include "catalog/adopt.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/table.h"
#include "catalog/internal.h"

/* This collection has a marker for each document that has been considered. */
#define ADOPTED "adopted"
#define NO_PROJECT CATALOG_SERVER_WIDE

typedef struct {
    catalog *catalog;
    adopt_check *check;
    adopt_counts counts;
    table project_ids; /* Maps a project's id on the source server to its id here. */
    buffer markers;    /* Holds a flatfile_change for each marker. They are written after their documents. */
    arena memory;
} adoption;

/* Says whether the document is considered for the first time, and if so queues its marker. */
static bool mark_as_seen(adoption *a, const char *collection, slice key, bool *is_new, error *err) {
    char name[17];
    snprintf(name, sizeof name, "%016" PRIx64, hash_seeded(key, hash_bytes(slice_of(collection))));
    flatfile_change marker = {.action = FLATFILE_PUT, .id = slice_of(name), .object = SLICE("{}")};
    buffer found = {0};
    *is_new = !flatfile_get(a->catalog->store, ADOPTED, marker.id, &found, err);
    buffer_free(&found);
    if (!*is_new) return true;
    if (err->kind != ERR_NOT_FOUND) return false;
    if (!arena_keep(&a->memory, &marker.id) || !BUFFER_PUSH(&a->markers, marker)) return error_no_memory(err);
    return true;
}

static json_t *parse(const catalog_dump_document *r, error *err) {
    json_error_t why;
    json_t *parsed = json_loadb(r->text.ptr, r->text.len, JSON_ALLOW_NUL, &why);
    if (!parsed) error_set(err, ERR_INVALID, "%s", why.text);
    return parsed;
}

/* Projects */

/* Returns the id that a project of the source server has here, or NO_PROJECT. */
static project_id local_id(const adoption *a, json_int_t source_id) {
    const project_id *here = table_find(&a->project_ids, SLICE_OF_OBJECT(source_id));
    if (here) return *here;
    return source_id == PROJECT_DEFAULT ? PROJECT_DEFAULT : NO_PROJECT;
}

static bool adopt_project(adoption *a, const json_t *stored, error *err) {
    project theirs, own;
    bool is_new;
    if (!project_read_document(stored, &theirs, err)) return false;
    if (theirs.deleted) return true;
    if (!mark_as_seen(a, CATALOG_PROJECTS, slice_of(theirs.name), &is_new, err)) return false;

    json_int_t source_id = theirs.id;
    if (projects_find(a->catalog, slice_of(theirs.name), &own)) {
        for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
            if (own.retention_ns[signal] == 0) own.retention_ns[signal] = theirs.retention_ns[signal];
        }
        if (own.summary_retention_ns == 0) own.summary_retention_ns = theirs.summary_retention_ns;
        if (is_new && !projects_update(a->catalog, &own, err)) return false;
    } else if (is_new) {
        own = theirs;
        if (!projects_create(a->catalog, &own, err)) return false;
        a->counts.added++;
    } else {
        return true;
    }
    project_id *here = table_upsert(&a->project_ids, SLICE_OF_OBJECT(source_id), NULL);
    if (!here) return error_no_memory(err);
    *here = own.id;
    return true;
}

/* Rewrites the members by which a document refers to projects (docs/formats/catalog.md). Returns false if the document
 * is for a project that is not here. */
static bool renumber(const adoption *a, json_t *stored) {
    static const char *const members[] = {"project", "project_id"};
    for (size_t i = 0; i < COUNT(members); i++) {
        json_t *number = json_object_get(stored, members[i]);
        if (!json_is_integer(number)) continue;
        project_id here = local_id(a, json_integer_value(number));
        if (here == NO_PROJECT) return false;
        json_integer_set(number, here);
    }
    json_t *list = json_object_get(stored, "projects");
    for (size_t i = json_array_size(list); i-- > 0;) {
        json_t *number = json_array_get(list, i);
        if (!json_is_integer(number)) continue;
        project_id here = local_id(a, json_integer_value(number));
        json_integer_set(number, here);
        if (here == NO_PROJECT) json_array_remove(list, i);
    }
    return true;
}

/* Other documents */

static bool adopt_document(adoption *a, const char *collection, slice key, json_t *stored, buffer *changes,
                           error *err) {
    slice id;
    project_id source_id = catalog_split_key(key, &id);
    catalog_collection place = catalog_server_wide(a->catalog, collection);
    if (source_id != CATALOG_SERVER_WIDE) {
        place.project = local_id(a, source_id);
        if (place.project == NO_PROJECT) return true;
    }
    if (!renumber(a, stored)) return true;

    flatfile_change change;
    bool is_new;
    if (json_object_set_new(stored, "id", json_stringn(id.ptr, id.len)) != 0) return error_no_memory(err);
    if (!catalog_prepare_put(place, stored, &a->memory, &change, err) || !a->check(collection, stored, err) ||
        !mark_as_seen(a, collection, change.id, &is_new, err))
        return false;
    if (!is_new) return true;

    buffer own = {0};
    bool has_own = flatfile_get(a->catalog->store, collection, change.id, &own, err);
    a->counts.kept += has_own && !slice_equal(buffer_slice(&own), change.object);
    a->counts.added += !has_own;
    buffer_free(&own);
    if (has_own) return true;
    if (err->kind != ERR_NOT_FOUND) return false;
    if (!BUFFER_PUSH(changes, change)) return error_no_memory(err);
    return true;
}

static bool adopt_collection(adoption *a, catalog_dump_collection from, error *err) {
    bool of_projects = strcmp(from.name, CATALOG_PROJECTS) == 0;
    bool ok = true;
    buffer changes = {0};
    for (size_t i = 0; ok && i < from.count; i++) {
        slice key = from.documents[i].key;
        json_t *stored = parse(&from.documents[i], err);
        if (!stored) {
            ok = false;
        } else if (of_projects) {
            ok = adopt_project(a, stored, err);
        } else {
            ok = adopt_document(a, from.name, key, stored, &changes, err);
        }
        if (!ok) error_prefix(err, "%s, '%.*s'", from.name, SLICE_ARGS(slice_head(key, 2 * CATALOG_ID_MAX_BYTES)));
        json_decref(stored);
    }
    ok = ok && catalog_check_size(a->catalog, from.name, &changes, err) &&
         catalog_write(a->catalog, from.name, &changes, err) && catalog_write(a->catalog, ADOPTED, &a->markers, err);
    buffer_free(&changes);
    buffer_clear(&a->markers);
    arena_reset(&a->memory);
    return ok;
}

static bool is_ordinary(const char *collection) {
    return strcmp(collection, CATALOG_PROJECTS) != 0 && strcmp(collection, CATALOG_CLUSTER) != 0 &&
           strcmp(collection, ADOPTED) != 0;
}

bool adopt_settings(catalog *c, const catalog_dump *d, adopt_check *check, adopt_counts *out, error *err) {
    adoption a = {.catalog = c, .check = check};
    table_init(&a.project_ids, sizeof(project_id), NULL);
    catalog_lock(c);
    bool ok = catalog_may_change(c, err) && adopt_collection(&a, catalog_dump_find(d, CATALOG_PROJECTS), err);
    for (size_t i = 0; ok && i < d->count; i++) {
        if (is_ordinary(d->collections[i].name)) ok = adopt_collection(&a, d->collections[i], err);
    }
    projects_notify_all(c);
    catalog_unlock(c);
    *out = a.counts;
    table_free(&a.project_ids);
    buffer_free(&a.markers);
    arena_free(&a.memory);
    return ok;
}
