/* projects.h: the projects that telemetry belongs to.
 *
 * Stored telemetry holds its project's id, so an id is never given to a second project. The project `default` has the
 * id 0, and always exists. */
#pragma once

#include "catalog/catalog.h"

#define PROJECT_NAME_MAX 63
#define PROJECT_DEFAULT_NAME "default"
/* Deleted projects count towards this limit. */
#define PROJECTS_MAX 10000

typedef struct {
    project_id id;
    char name[PROJECT_NAME_MAX + 1];    /* Lower-case letters, digits, "-", "_" and ".". It never changes. */
    int64_t retention_ns[SIGNAL_COUNT]; /* 0 means the server's setting, and NEVER_NS keeps everything. */
    int64_t summary_retention_ns;       /* 0 and NEVER_NS mean the same here. */
    bool deleted;
} project;

/* Fails with ERR_INVALID, and a message that states the rule, if no project may have this name. */
bool project_set_name(project *p, slice name, error *err);
/* Reads an object such as {"spans": "7d", "logs": "off", "metrics": null, "summaries": "90d"}. A retention that the
 * object leaves out stays as it is, and all of them do if `retention` is NULL. */
bool project_read_retention(project *p, const json_t *retention, error *err);
/* Returns the object that project_read_retention reads, with every member, or NULL if there is no memory. */
json_t *project_retention_json(const project *p);

/* These three functions never wait for the disk, so the event loop may call them. They see no deleted project. */
bool projects_find(catalog *c, slice name, project *out);
bool projects_find_id(catalog *c, project_id id, project *out);
/* Appends each `project` to `out`, sorted by id. */
bool projects_list(catalog *c, buffer *out, error *err);

/* Stores a new project with the name and the retention of `p`, and sets its id. Fails with ERR_INVALID if the name is
 * malformed or taken. */
bool projects_create(catalog *c, project *p, error *err);
/* Stores the retention of the project with `p`'s id. */
bool projects_update(catalog *c, const project *p, error *err);
/* Marks the project as deleted, and removes its documents from every collection. Its name is then free again. */
bool projects_delete(catalog *c, project_id id, error *err);

/* A watcher is given all projects, sorted by id and including the deleted ones: once by projects_watch, and then after
 * each change, in order. It runs on the thread that made the change, with the catalog locked. */
typedef void projects_watcher(void *context, const project *all, size_t count);
#define PROJECTS_WATCHERS_MAX 4
/* Adds a watcher for good. `context` must stay valid for as long as projects can be changed. */
void projects_watch(catalog *c, projects_watcher *watcher, void *context);
/* Calls `watcher` once, now, as a change would. */
void projects_notify(catalog *c, projects_watcher *watcher, void *context);
