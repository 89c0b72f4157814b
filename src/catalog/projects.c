/* Keeps the stored projects parsed in memory, so that the event loop can find one, and tells watchers of changes. */
#include <stdlib.h>

#include "catalog/internal.h"

struct project_registry {
    /* Holds every `project`, deleted ones too, sorted by id. It changes only under both `lock` and the catalog's lock,
     * so either one allows reading it. */
    buffer all;
    mutex lock; /* It is never held while the disk is used. */

    /* The catalog's lock guards the watchers. */
    struct {
        projects_watcher *notify;
        void *context;
    } watchers[PROJECTS_WATCHERS_MAX];
    size_t watcher_count;
};

static project *first_of(const buffer *all) { return BUFFER_ITEMS(all, project); }
static size_t count_of(const buffer *all) { return BUFFER_COUNT(all, project); }

/* Finding */

static int compare_ids(const void *a, const void *b) {
    return COMPARE(((const project *)a)->id, ((const project *)b)->id);
}

/* This finds a deleted project too. */
static project *by_id(const buffer *all, project_id id) {
    project wanted = {.id = id};
    return bsearch(&wanted, first_of(all), count_of(all), sizeof wanted, compare_ids);
}

static project *by_name(const buffer *all, slice name) {
    for (project *p = first_of(all); p < first_of(all) + count_of(all); p++) {
        if (!p->deleted && slice_equal(slice_of(p->name), name)) return p;
    }
    return NULL;
}

bool projects_is_deleted(const catalog *c, project_id id) {
    assert(catalog_is_locked(c));
    const project *p = by_id(&c->projects->all, id);
    return p && p->deleted;
}

size_t projects_deleted_count(const catalog *c) {
    assert(catalog_is_locked(c));
    const buffer *all = &c->projects->all;
    size_t deleted = 0;
    for (size_t i = 0; i < count_of(all); i++) deleted += first_of(all)[i].deleted;
    return deleted;
}

bool projects_find(catalog *c, slice name, project *out) {
    project_registry *r = c->projects;
    mutex_lock(&r->lock);
    const project *found = by_name(&r->all, name);
    bool exists = found != NULL;
    if (exists) *out = *found;
    mutex_unlock(&r->lock);
    return exists;
}

bool projects_find_id(catalog *c, project_id id, project *out) {
    project_registry *r = c->projects;
    mutex_lock(&r->lock);
    const project *found = by_id(&r->all, id);
    bool exists = found && !found->deleted;
    if (exists) *out = *found;
    mutex_unlock(&r->lock);
    return exists;
}

bool projects_list(catalog *c, buffer *out, error *err) {
    project_registry *r = c->projects;
    mutex_lock(&r->lock);
    for (const project *p = first_of(&r->all); p < first_of(&r->all) + count_of(&r->all); p++) {
        if (!p->deleted) BUFFER_PUSH(out, *p);
    }
    mutex_unlock(&r->lock);
    return buffer_ok(out, err);
}

/* Watching */

void projects_notify(catalog *c, projects_watcher *watcher, void *context) {
    catalog_lock(c);
    watcher(context, first_of(&c->projects->all), count_of(&c->projects->all));
    catalog_unlock(c);
}

void projects_notify_all(catalog *c) {
    assert(catalog_is_locked(c));
    const project_registry *r = c->projects;
    for (size_t i = 0; i < r->watcher_count; i++) projects_notify(c, r->watchers[i].notify, r->watchers[i].context);
}

void projects_watch(catalog *c, projects_watcher *watcher, void *context) {
    project_registry *r = c->projects;
    catalog_lock(c);
    assert(r->watcher_count < PROJECTS_WATCHERS_MAX);
    r->watchers[r->watcher_count].notify = watcher;
    r->watchers[r->watcher_count].context = context;
    r->watcher_count++;
    projects_notify(c, watcher, context);
    catalog_unlock(c);
}

/* Loading */

static bool load_one(const json_t *document, buffer *all, error *err) {
    project p;
    if (!project_read_document(document, &p, err)) return false;
    if (p.id == PROJECT_DEFAULT) {
        if (p.deleted || strcmp(p.name, PROJECT_DEFAULT_NAME) != 0)
            return error_fail(err, ERR_INVALID, "this project must be there, and be named " PROJECT_DEFAULT_NAME);
        *first_of(all) = p;
        return true;
    }
    if (!p.deleted && by_name(all, slice_of(p.name))) return error_fail(err, ERR_INVALID, "another has this name");
    if (!BUFFER_PUSH(all, p)) return error_no_memory(err);
    return true;
}

/* Fills an empty buffer. The default project comes first, whether or not it has a document. */
static bool load_all(catalog *c, buffer *all, error *err) {
    project first = {.id = PROJECT_DEFAULT, .name = PROJECT_DEFAULT_NAME};
    if (!BUFFER_PUSH(all, first)) return error_no_memory(err);
    json_t *list;
    if (!catalog_list(catalog_server_wide(c, CATALOG_PROJECTS), &list, err)) return false;
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        const json_t *document = json_array_get(list, i);
        ok = load_one(document, all, err);
        if (!ok) error_prefix(err, "projects.jsonl, '%.*s'", SLICE_ARGS(member_text(document, "id")));
    }
    json_decref(list);
    buffer_sort(all, sizeof(project), compare_ids);
    return ok;
}

bool projects_open(catalog *c, error *err) {
    c->projects = calloc(1, sizeof *c->projects);
    if (!c->projects) return error_no_memory(err);
    mutex_init(&c->projects->lock);
    return load_all(c, &c->projects->all, err) && catalog_purge_deleted_projects(c, err);
}

void projects_close(catalog *c) {
    if (!c->projects) return;
    buffer_free(&c->projects->all);
    mutex_destroy(&c->projects->lock);
    free(c->projects);
}

bool projects_reload(catalog *c, error *err) {
    assert(catalog_is_locked(c));
    project_registry *r = c->projects;
    buffer loaded = {0}; /* Readers go on with the old list while this one is filled. */
    bool ok = load_all(c, &loaded, err);
    if (ok) {
        mutex_lock(&r->lock);
        SWAP(r->all, loaded);
        mutex_unlock(&r->lock);
        projects_notify_all(c);
    }
    buffer_free(&loaded);
    return ok;
}

/* Changing */

/* Every change goes through here: first to the disk, then to the list in memory, and then to the watchers. */
static bool store(catalog *c, const project *p, error *err) {
    assert(catalog_is_locked(c));
    project_registry *r = c->projects;

    /* The memory is reserved first, so that nothing can fail once the change is durable. */
    mutex_lock(&r->lock);
    bool has_memory = buffer_reserve(&r->all, sizeof *p);
    r->all.failed = false; /* A reservation that failed has left the list intact. */
    mutex_unlock(&r->lock);
    if (!has_memory) return error_no_memory(err);

    json_t *document = project_document(p);
    if (!document) return error_no_memory(err);
    bool stored = catalog_put(catalog_server_wide(c, CATALOG_PROJECTS), document, err);
    json_decref(document);
    if (!stored) return false;

    mutex_lock(&r->lock);
    project *existing = by_id(&r->all, p->id);
    if (existing) {
        *existing = *p;
    } else {
        assert(p->id > first_of(&r->all)[count_of(&r->all) - 1].id);
        BUFFER_PUSH(&r->all, *p);
    }
    mutex_unlock(&r->lock);
    projects_notify_all(c);
    return true;
}

static bool create(catalog *c, project *p, error *err) {
    const buffer *all = &c->projects->all;
    if (!project_set_name(&(project){0}, slice_of(p->name), err)) return false;
    if (by_name(all, slice_of(p->name)))
        return error_fail(err, ERR_INVALID, "name: there is already a project '%s'", p->name);
    p->id = first_of(all)[count_of(all) - 1].id + 1;
    p->deleted = false;
    if (count_of(all) >= PROJECTS_MAX || p->id == CATALOG_SERVER_WIDE)
        return error_fail(err, ERR_LIMIT, "there can be at most %d projects, deleted ones included", PROJECTS_MAX);
    return store(c, p, err);
}

bool projects_create(catalog *c, project *p, error *err) {
    catalog_lock(c);
    bool ok = create(c, p, err);
    catalog_unlock(c);
    return ok;
}

static bool find_live(catalog *c, project_id id, project *out, error *err) {
    if (!projects_find_id(c, id, out)) return error_fail(err, ERR_NOT_FOUND, "the project has been deleted");
    return true;
}

bool projects_update(catalog *c, const project *p, error *err) {
    project changed;
    catalog_lock(c);
    bool ok = find_live(c, p->id, &changed, err);
    if (ok) {
        memcpy(changed.retention_ns, p->retention_ns, sizeof changed.retention_ns);
        changed.summary_retention_ns = p->summary_retention_ns;
        ok = store(c, &changed, err);
    }
    catalog_unlock(c);
    return ok;
}

bool projects_delete(catalog *c, project_id id, error *err) {
    if (id == PROJECT_DEFAULT)
        return error_fail(err, ERR_INVALID, "the project '" PROJECT_DEFAULT_NAME "' cannot be deleted");
    project gone;
    catalog_lock(c);
    bool ok = find_live(c, id, &gone, err);
    gone.deleted = true;
    ok = ok && store(c, &gone, err) && catalog_purge_deleted_projects(c, err);
    catalog_unlock(c);
    return ok;
}
