/* catalog.h: Pintail's own settings, as collections of JSON documents under DATA/catalog/ (docs/formats/catalog.md).
 *
 * A read never waits for the disk, so any thread may read. A write is durable before it returns, so the event loop must
 * not write. */
#pragma once

#include <jansson.h>

#include "base/fs.h"
#include "model/signal.h"

#define CATALOG_DIR "catalog"

/* The whole catalog is held in memory, and these limits bound how much that takes. */
#define CATALOG_DOCUMENT_MAX_BYTES (256 * KIB)
#define CATALOG_COLLECTION_MAX_BYTES (4 * MIB)
#define CATALOG_ID_MAX_BYTES 80

typedef struct catalog catalog;

/* Loads the catalog, or creates an empty one. `data_dir` must exist, and this process must hold its lock. */
bool catalog_open(fs *disk, const char *data_dir, catalog **out, error *err);
/* Does nothing if `c` is NULL. */
void catalog_close(catalog *c);

/* Keeps other threads from writing, for a change that takes several steps or for a copy of the files. It does not keep
 * them from reading. A thread that holds the lock may take it again. */
void catalog_lock(catalog *c);
void catalog_unlock(catalog *c);
/* Whether the calling thread holds the lock. */
bool catalog_is_locked(const catalog *c);

/* Returns a number that starts at the wall time at which the catalog was opened, and goes up with every change. It
 * never waits. */
int64_t catalog_revision(const catalog *c);
/* Sets the one function that is called after each change, or removes it if `listener` is NULL. It runs on the thread
 * that made the change, with the catalog locked, and must not block. */
void catalog_listen(catalog *c, void (*listener)(void *context), void *context);

/* Stands in for a project's id where a document belongs to the whole server. */
#define CATALOG_SERVER_WIDE UINT32_MAX

/* One project's part of one collection. No other project's documents can be reached through it, and its documents are
 * removed with their project. A collection comes into being with its first document. */
typedef struct {
    catalog *catalog;
    const char *collection; /* Its name has lower-case letters and underscores. */
    project_id project;     /* A collection has only projects' documents, or only CATALOG_SERVER_WIDE ones. */
} catalog_collection;

static inline catalog_collection catalog_server_wide(catalog *c, const char *name) {
    return (catalog_collection){.catalog = c, .collection = name, .project = CATALOG_SERVER_WIDE};
}

/* Gives the document with this id, which the caller frees with json_decref. Fails with ERR_NOT_FOUND if there is none.
 * After any failure `*document` is NULL. */
bool catalog_get(catalog_collection from, slice id, json_t **document, error *err);
/* Gives an array of all documents, sorted by id, which the caller frees with json_decref. It is NULL after a failure.
 */
bool catalog_list(catalog_collection from, json_t **list, error *err);
/* Adds an object, or replaces the one with the same "id". An id consists of letters, digits, "-" and "_"; an object
 * without one is given a random one. Borrows `document`. Fails with ERR_LIMIT if the document is too large, or would
 * make the collection too large. */
bool catalog_put(catalog_collection into, json_t *document, error *err);
/* Fails with ERR_NOT_FOUND if no document has this id. */
bool catalog_remove(catalog_collection from, slice id, error *err);

/* Returns the text of an object's member, which has a NUL after it. It is empty unless the member is a string. */
static inline slice member_text(const json_t *object, const char *key) {
    const json_t *member = json_object_get(object, key);
    const char *text = json_string_value(member);
    return text ? (slice){text, json_string_length(member)} : SLICE("");
}
