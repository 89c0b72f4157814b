/* catalog.h: Pintail's own settings, as collections of JSON records under DATA/catalog/ (docs/formats/catalog.md).
 *
 * Reading never waits for the disk, so any thread may do it. A write is durable before it returns, so any but the
 * event loop's may. */
#pragma once

#include <jansson.h>

#include "base/fs.h"
#include "model/signal.h"

#define CATALOG_DIR "catalog"

/* All of the catalog is held in memory, so these bound what it takes. */
#define CATALOG_DOCUMENT_MAX_BYTES (256 * KIB)
#define CATALOG_COLLECTION_MAX_BYTES (4 * MIB)
#define CATALOG_ID_MAX_BYTES 80

typedef struct catalog catalog;

/* `data_dir` exists, and this process holds its lock. */
bool catalog_open(fs *disk, const char *data_dir, catalog **out, error *err);
/* Takes NULL. */
void catalog_close(catalog *c);

/* Keeps all others out, for a change that takes several steps, or for a copy of the files. Calls may nest. */
void catalog_lock(catalog *c);
void catalog_unlock(catalog *c);

/* Goes up with every change, from the wall time at which the catalog was opened. It never waits. */
int64_t catalog_revision(const catalog *c);
/* `listener` runs after each change, on the thread that made it, and must not block. There is one at most, or NULL. */
void catalog_listen(catalog *c, void (*listener)(void *context), void *context);

#define CATALOG_SERVER_WIDE UINT32_MAX

/* One project's records in one collection: `(shelf){c, "dashboards", id}`. No other project's can be reached through
 * it, and they are removed with their project. A collection is made by its first record. */
typedef struct {
    catalog *catalog;
    const char *collection; /* Lower-case letters and underscores. */
    project_id project;     /* Or CATALOG_SERVER_WIDE; a collection has records of only one of the two kinds. */
} catalog_collection;

/* The caller frees `*record` with json_decref. ERR_NOT_FOUND if there is none. */
bool catalog_get(catalog_collection s, slice id, json_t **record, error *err);
/* An array of all records, by id. The caller frees it. */
bool catalog_list(catalog_collection s, json_t **list, error *err);
/* Adds an object, or replaces that with the same "id": letters, digits, "-" and "_". One without an id is given a
 * random one. Borrows `record`. ERR_LIMIT if it, or with it the collection, is too large. */
bool catalog_put(catalog_collection s, json_t *record, error *err);
/* ERR_NOT_FOUND if there is none. */
bool catalog_remove(catalog_collection s, slice id, error *err);

/* A member of an object. Empty unless it is a string; otherwise it has a NUL after it. */
static inline slice member_text(const json_t *object, const char *key) {
    const json_t *member = json_object_get(object, key);
    const char *text = json_string_value(member);
    return text ? (slice){text, json_string_length(member)} : SLICE("");
}
