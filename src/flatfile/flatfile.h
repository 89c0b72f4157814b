/* flatfile.h: collections of JSON records that are looked up by id, each in one JSON Lines file.
 *
 * That file is the truth under every strategy: a write is appended to it and synced before it is acknowledged, and
 * before any reader sees it. A strategy is only a way to find a record, so a folder that one has written opens under
 * any other. Bytes and recovery rules: docs/formats/records.md.
 *
 * All but open and close may be called from any thread. Under `memory`, reading never waits for the disk, nor for a
 * writer that does, so it is safe on an event loop. Only the owner may read the files. */
#pragma once

#include "base/fs.h"

/* A record is one line that a person may have to read, and every lookup copies it whole. */
#define FLATFILE_DOCUMENT_MAX_BYTES MIB
#define FLATFILE_DOCUMENT_MAX_TEXT "1 MiB"
#define FLATFILE_DEPTH_MAX 128
/* An id is any UTF-8 text without control characters. This is room for the longest email address and more. */
#define FLATFILE_ID_MAX_BYTES 512
#define FLATFILE_UUID_BYTES 36
/* A collection's name is ASCII letters, digits, "_" and "-", and does not start with "-". */
#define FLATFILE_NAME_MAX_BYTES 64
/* Each keeps a few files open. */
#define FLATFILE_COLLECTIONS_MAX 256

typedef struct flatfile flatfile;
typedef struct flatfile_strategy flatfile_strategy;

extern const flatfile_strategy flatfile_scan;   /* Reads the file on every lookup. */
extern const flatfile_strategy flatfile_memory; /* Holds every record in a hash map. */
extern const flatfile_strategy flatfile_sorted; /* Searches an index on disk. */
extern const flatfile_strategy flatfile_sqlite; /* Keeps a copy in SQLite. */

bool flatfile_strategy_named(slice name, const flatfile_strategy **out, error *err);

typedef struct {
    const char *dir; /* Made if it is missing. One process at a time: a second gets ERR_BUSY. */
    const flatfile_strategy *strategy;
    fs *disk; /* NULL for the real one. */
    /* Zero picks the default for each of these. */
    size_t compact_min_bytes; /* A file is rewritten once its dead lines outweigh both this and its live ones. */
    size_t buffer_lines;      /* How many writes `sorted` gathers before it merges them into its index. */
} flatfile_options;

/* Loads every collection in the folder. Damage is ERR_CORRUPT, with the file and the line. */
bool flatfile_open(const flatfile_options *options, flatfile **out, error *err);
/* Takes NULL. */
void flatfile_close(flatfile *store);

/* Reading. A collection that was never written is empty. A record is a JSON object, on one line, with its "id". */

/* Appends the record to `out`. ERR_NOT_FOUND if there is none. */
bool flatfile_get(flatfile *store, const char *name, slice id, buffer *out, error *err);

/* The slices last for the call. It may call flatfile_get, but must not write to the store. False ends the list. */
typedef bool flatfile_visitor(void *context, slice id, slice record, error *err);
/* Visits the records as they were at one moment, in the order of their last writes. */
bool flatfile_list(flatfile *store, const char *name, flatfile_visitor *visit, void *context, error *err);
/* Appends the same records to `out` as JSON Lines: a consistent copy, which loads as NAME.jsonl. */
bool flatfile_export(flatfile *store, const char *name, buffer *out, error *err);
/* Appends a `const char *` to `names` for each collection, in byte order. They last until the store is closed. */
bool flatfile_names(flatfile *store, buffer *names, error *err);

/* Writing. Each call returns once its change is durable; calls that overlap share one sync. After a failure the
 * change may be found or not once the store is opened again. */

/* Adds or replaces. `object` is a JSON object, which gets the member "id" unless it has the same one already. */
bool flatfile_put(flatfile *store, const char *name, slice id, slice object, error *err);
/* ERR_NOT_FOUND if there is none. */
bool flatfile_delete(flatfile *store, const char *name, slice id, error *err);

typedef enum {
    FLATFILE_PUT,
    FLATFILE_DELETE,
    FLATFILE_ADD, /* A put of an object with no id, under one from flatfile_new_id. It spares a lookup. */
} flatfile_action;

typedef struct {
    flatfile_action action;
    slice id;
    slice object;   /* Not for a delete. */
    buffer *stored; /* May be NULL. The record is appended to it, as flatfile_get would give it. */
    bool existed;   /* Set by the write. Deleting what does not exist is no error here. */
} flatfile_change;

/* Several changes with one sync. If any is invalid, none is made; but a crash may keep only the first few. */
bool flatfile_write(flatfile *store, const char *name, flatfile_change *changes, size_t count, error *err);
/* Drops the dead lines now, however few they are. */
bool flatfile_compact(flatfile *store, const char *name, error *err);

/* A random UUID, from the system's source for secrets. Returns a slice of `text`, which ends with a NUL. */
slice flatfile_new_id(char text[static FLATFILE_UUID_BYTES + 1]);
/* ERR_INVALID, with the rule, unless a collection may have this name. */
bool flatfile_check_name(slice name, error *err);
