/* dump.h: a whole catalog as one JSON text, which is how settings get from one server to another.
 *
 *     {"version": 1, "collections": {"users": {"KEY": DOCUMENT, ...}, ...}}
 *
 * Keys and documents are as they are stored (docs/formats/catalog.md). */
#pragma once

#include "base/arena.h"
#include "base/json_writer.h"
#include "catalog/catalog.h"

/* A dump may hold sixteen full collections. */
#define CATALOG_DUMP_MAX_BYTES (16 * CATALOG_COLLECTION_MAX_BYTES)

/* Writes the catalog as it is at one moment, and gives that moment's revision. */
bool catalog_dump_write(catalog *c, json_writer *w, int64_t *revision, error *err);

typedef struct {
    slice key, text;
} catalog_dump_document;

typedef struct {
    const char *name;
    const catalog_dump_document *documents;
    size_t count;
} catalog_dump_collection;

typedef struct {
    const catalog_dump_collection *collections;
    size_t count;
} catalog_dump;

/* Splits a dump into its collections and documents. `out` points into `text` and into `memory`. Fails with
 * ERR_UNSUPPORTED if a newer Pintail wrote it. */
bool catalog_dump_parse(slice text, arena *memory, catalog_dump *out, error *err);
/* Returns the collection with this name, or an empty one if the dump lacks it. */
catalog_dump_collection catalog_dump_find(const catalog_dump *d, const char *name);
