/* projects.h: the projects that telemetry belongs to.
 *
 * A project's id is in the stored data, so it is never given to another. `default` has the id 0, and is always there.
 */
#pragma once

#include "catalog/catalog.h"

#define PROJECT_NAME_MAX 63
#define PROJECT_DEFAULT_NAME "default"
/* Deleted ones count. */
#define PROJECTS_MAX 10000

typedef struct {
    project_id id;
    char name[PROJECT_NAME_MAX + 1];    /* Lower-case letters, digits, "-", "_" and ".". It never changes. */
    int64_t retention_ns[SIGNAL_COUNT]; /* 0 where the server's setting holds. NEVER_NS keeps everything. */
    int64_t summary_retention_ns;       /* Likewise. */
    bool deleted;
} project;

/* ERR_INVALID, with the rule, unless a project may have this name. */
bool project_set_name(project *p, slice name, error *err);
/* From {"spans": "7d", "logs": "off", "metrics": null, "summaries": "90d"}. A member that is left out stays as it is,
 * as do all for NULL. */
bool project_read_retention(project *p, const json_t *retention, error *err);
/* The same form, with every member. NULL if there is no memory. */
json_t *project_retention_json(const project *p);

/* These three never wait for the disk, so the event loop may call them. They see no deleted project. */
bool projects_find(catalog *c, slice name, project *out);
bool projects_find_id(catalog *c, project_id id, project *out);
/* Appends each `project`, by id. */
bool projects_list(catalog *c, buffer *out, error *err);

/* ERR_INVALID unless the name is well-formed and free. Takes the name and the retention from `p`, and sets its id. */
bool projects_create(catalog *c, project *p, error *err);
/* Stores the retention of the project with `p`'s id. */
bool projects_update(catalog *c, const project *p, error *err);
/* Also removes its records from every collection. Its name is then free again. */
bool projects_delete(catalog *c, project_id id, error *err);

/* Told all projects, by id and with the deleted ones: once by projects_watch, and then after each change, in order. It
 * runs on the thread that made the change, with the catalog locked. */
typedef void projects_watcher(void *context, const project *all, size_t count);
#define PROJECTS_WATCHERS_MAX 4
/* `context` must stay valid for as long as projects can be changed. */
void projects_watch(catalog *c, projects_watcher *watcher, void *context);
/* Tells it once more. */
void projects_notify(catalog *c, projects_watcher *watcher, void *context);
