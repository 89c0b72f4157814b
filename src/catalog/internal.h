/* internal.h: what the files of the catalog share. Nothing outside this folder includes it. */
#pragma once

#include <stdatomic.h>

#include "base/arena.h"
#include "base/mutex.h"
#include "catalog/projects.h"
#include "flatfile/flatfile.h"

#define CATALOG_FORMAT_VERSION 1
#define CATALOG_VERSION_FILE "version"
/* The collections that the catalog itself reads. */
#define CATALOG_PROJECTS "projects"
#define CATALOG_CLUSTER "cluster"

/* The parsed projects and their watchers, which only projects.c can see into. */
typedef struct project_registry project_registry;

struct catalog {
    flatfile *store;
    project_registry *projects;
    bool is_mirror; /* It is set before other threads use the catalog. */
    _Atomic int64_t revision;

    mutex write_lock; /* Guards the members below. */
    unsigned lock_depth;
    void (*listener)(void *context);
    void *listener_context;
};

/* Unless its comment says otherwise, each function below needs the catalog's lock. */

/* catalog.c */

/* Fails if the catalog is a mirror, which only mirror_apply may change. */
bool catalog_may_change(const catalog *c, error *err);
/* Raises the revision and calls the listener. */
void catalog_note_change(catalog *c);
/* Makes each flatfile_change in `changes` durable, and calls catalog_note_change if there was any. */
bool catalog_write(catalog *c, const char *collection, const buffer *changes, error *err);

/* collection.c */

/* Splits a stored key into its id and its project, which may be CATALOG_SERVER_WIDE. It needs no lock. */
project_id catalog_split_key(slice key, slice *id);
/* Gives the change that would store a document that has an id. The change's texts are in `memory`. It needs no lock. */
bool catalog_prepare_put(catalog_collection into, json_t *document, arena *memory, flatfile_change *out, error *err);
/* Fails with ERR_LIMIT if `changes`, each of which adds a document, would make the collection too large. */
bool catalog_check_size(catalog *c, const char *collection, const buffer *changes, error *err);

/* purge.c */

/* Removes the documents of deleted projects from the file of every collection. */
bool catalog_purge_deleted_projects(catalog *c, error *err);

/* project.c: neither function needs the lock. */

/* Reads a project from the document that the catalog stores for it. */
bool project_read_document(const json_t *document, project *out, error *err);
/* Returns that document, or NULL if there is no memory. */
json_t *project_document(const project *p);

/* projects.c */

/* Creates `c->projects` from the stored projects, and finishes any deletion that a crash has cut short. */
bool projects_open(catalog *c, error *err);
/* Frees `c->projects`, if there is one. It needs no lock. */
void projects_close(catalog *c);
/* Reads the stored projects again, and notifies the watchers. */
bool projects_reload(catalog *c, error *err);
void projects_notify_all(catalog *c);
bool projects_is_deleted(const catalog *c, project_id id);
size_t projects_deleted_count(const catalog *c);
