/* dump.h: all of a catalog as one JSON text, which is how settings get from one server to another.
 *
 *     {"version": 1, "collections": {"users": {"KEY": RECORD, ...}, ...}}
 *
 * Keys and records are as they are stored (docs/formats/catalog.md). */
#pragma once

#include "base/arena.h"
#include "base/json_writer.h"
#include "catalog/catalog.h"

/* Room for sixteen collections that are full. */
#define DOCUMENT_MAX_BYTES (16 * CATALOG_COLLECTION_MAX_BYTES)

/* Writes the catalog as it is at one moment, and gives that moment's revision. */
bool document_write(catalog *c, json_writer *w, int64_t *revision, error *err);

typedef struct {
    slice key, text;
} document_record;

typedef struct {
    const char *name;
    const document_record *records;
    size_t count;
} document_collection;

typedef struct {
    const document_collection *collections;
    size_t count;
} document;

/* What `out` points to is in `text` and in `memory`. */
bool document_parse(slice text, arena *memory, document *out, error *err);
/* One that the document lacks is empty. */
document_collection document_find(const document *d, const char *name);
