/* internal.h: what the parts of the catalog share. Private to this folder. */
#pragma once

#include <stdatomic.h>

#include "base/arena.h"
#include "base/mutex.h"
#include "catalog/projects.h"
#include "flatfile/flatfile.h"

#define CATALOG_FORMAT_VERSION 1
/* Collections of the catalog's own. */
#define CATALOG_PROJECTS "projects"
#define CATALOG_CLUSTER "cluster"

struct catalog {
    flatfile *store;
    pthread_mutex_t write_lock; /* Recursive. */
    bool is_mirror;
    _Atomic int64_t revision;
    void (*listener)(void *context);
    void *listener_context;

    /* A copy of the projects' records, by id. It changes under both locks, so either allows reading it. */
    buffer projects;
    mutex projects_lock; /* Never held while the disk is used. */

    struct {
        projects_watcher *tell;
        void *context;
    } watchers[PROJECTS_WATCHERS_MAX];
    size_t watcher_count;
};

/* Fails for a mirror. */
bool catalog_may_change(const catalog *c, error *err);
/* These two need the catalog's lock. The second makes each flatfile_change in `changes`, and then calls the first. */
void catalog_note_change(catalog *c);
bool catalog_write(catalog *c, const char *collection, const buffer *changes, error *err);

/* The project of a stored key, or CATALOG_SERVER_WIDE, and the id within it. */
project_id catalog_split_key(slice key, slice *id);
/* The change that puts a record, which has an id, on the shelf. Its texts are in `memory`. */
bool catalog_prepare_put(catalog_collection s, json_t *record, arena *memory, flatfile_change *out, error *err);
/* Fails if the collection has no room for such changes, each of which adds a record. */
bool catalog_check_size(catalog *c, const char *collection, const buffer *changes, error *err);

bool project_read_document(const json_t *record, project *out, error *err);
/* These two need the catalog's lock. The first fills `projects` anew, and then calls the second. */
bool projects_reload(catalog *c, error *err);
void projects_notify_all(catalog *c);
/* Fills `projects`, and finishes any deletion that a crash has cut short. */
bool projects_load(catalog *c, error *err);
/* Removes from the file of every collection the records of projects that are deleted. */
bool catalog_purge_deleted_projects(catalog *c, error *err);
/* These two with the catalog locked. */
bool projects_is_deleted(const catalog *c, project_id id);
size_t projects_deleted_count(const catalog *c);
