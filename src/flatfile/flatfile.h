/* flatfile.h: collections of JSON documents that are looked up by id, each collection in one JSON Lines file.
 *
 * Users know this as the record store (docs/records.md). The code says "document", since a record is a span or a log.
 *
 * The file is the truth: a write is appended to it and synced before it is acknowledged, and before any reader sees it.
 * A strategy is only a way to find a document in the file, so a folder that one strategy has written opens under any
 * other. docs/formats/records.md gives the bytes and the rules of recovery.
 *
 * Every function except flatfile_open and flatfile_close may be called from any thread. Under the strategy `memory` a
 * read never waits for the disk, or for a writer that does, so it is safe on an event loop. Only their owner may read
 * the files. */
#pragma once

#include "base/fs.h"

/* A document is one line that a person may have to read, and every lookup copies it whole. */
#define FLATFILE_DOCUMENT_MAX_BYTES MIB
#define FLATFILE_DOCUMENT_MAX_TEXT "1 MiB"
#define FLATFILE_DEPTH_MAX 128
/* An id is any UTF-8 text without control characters. The bound leaves room for the longest email address. */
#define FLATFILE_ID_MAX_BYTES 512
#define FLATFILE_UUID_BYTES 36
/* A collection's name is ASCII letters, digits, "_" and "-", and does not start with "-". */
#define FLATFILE_NAME_MAX_BYTES 64
/* Each collection keeps a few files open. */
#define FLATFILE_COLLECTIONS_MAX 256

typedef struct flatfile flatfile;
typedef struct flatfile_strategy flatfile_strategy;

extern const flatfile_strategy flatfile_scan;   /* Reads the file on every lookup. */
extern const flatfile_strategy flatfile_memory; /* Holds every document in a hash table. */
extern const flatfile_strategy flatfile_sorted; /* Searches an index on disk. */
extern const flatfile_strategy flatfile_sqlite; /* Keeps a copy in SQLite. */

/* Finds a strategy by the name that a user gave. An unknown name is ERR_INVALID. */
bool flatfile_strategy_named(slice name, const flatfile_strategy **out, error *err);

typedef struct {
    const char *dir; /* The folder is made if it is missing. */
    const flatfile_strategy *strategy;
    fs *disk; /* NULL stands for the real disk. */
    /* A file is compacted once its dead lines outweigh both its live ones and this size. 0 picks the default. */
    size_t compact_min_bytes;
    /* The strategy `sorted` gathers this many writes before it merges them into its index. 0 picks the default. */
    size_t buffer_lines;
} flatfile_options;

/* Locks the folder and loads every collection in it. If another process has the folder, it fails with ERR_BUSY. Damage
 * is ERR_CORRUPT, with a message that names the file and the line. */
bool flatfile_open(const flatfile_options *options, flatfile **out, error *err);
/* Does nothing if `store` is NULL. */
void flatfile_close(flatfile *store);

/* Reading. A collection that was never written is empty. A document is a JSON object, on one line, with its "id". */

/* Appends the document with this id to `out`, or fails with ERR_NOT_FOUND. */
bool flatfile_get(flatfile *store, const char *name, slice id, buffer *out, error *err);

/* A visitor borrows the slices for the call. It may call flatfile_get, but must not write to the store. If it returns
 * false, the listing ends and fails. */
typedef bool flatfile_visitor(void *context, slice id, slice document, error *err);
/* Visits the documents as they were at one moment, in the order of their last writes. */
bool flatfile_list(flatfile *store, const char *name, flatfile_visitor *visit, void *context, error *err);
/* Appends a `const char *` to `names` for each collection, in byte order. The names last until the store is closed. */
bool flatfile_names(flatfile *store, buffer *names, error *err);

/* Writing. Each call returns once its change is durable, and calls that overlap share one sync. A change that has
 * failed may or may not be there when the store is next opened. */

/* Adds or replaces a document. `object` is a JSON object. It is given the member "id", unless it has that id already.
 */
bool flatfile_put(flatfile *store, const char *name, slice id, slice object, error *err);
/* Deletes a document, or fails with ERR_NOT_FOUND. */
bool flatfile_delete(flatfile *store, const char *name, slice id, error *err);

typedef enum {
    FLATFILE_PUT,
    FLATFILE_DELETE,
    FLATFILE_ADD, /* Puts an object that has no id under one from flatfile_new_id, which spares a lookup. */
} flatfile_action;

typedef struct {
    flatfile_action action;
    slice id;
    slice object;   /* A deletion has none. */
    buffer *stored; /* Unless this is NULL, the document is appended to it as flatfile_get would give it. */
    bool existed;   /* flatfile_write sets this. There it is no error to delete what does not exist. */
} flatfile_change;

/* Makes several changes with one sync. If any is invalid, none is made; but a crash may keep only the first few. */
bool flatfile_write(flatfile *store, const char *name, flatfile_change *changes, size_t count, error *err);
/* Rewrites a collection's file without its dead lines, however few they are. */
bool flatfile_compact(flatfile *store, const char *name, error *err);

/* Writes a random UUID and a NUL into `text`, and returns the UUID. It comes from the system's source for secrets. */
slice flatfile_new_id(char text[static FLATFILE_UUID_BYTES + 1]);
/* Fails with ERR_INVALID, and states the rule, unless a collection may have this name. */
bool flatfile_check_name(slice name, error *err);
