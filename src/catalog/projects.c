#include "catalog/internal.h"

#include <assert.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"

/* Keeps the difference of a clock's reading and a retention far from overflow. */
#define RETENTION_MAX_YEARS 100

static catalog_collection collection_of(catalog *c) {
    return (catalog_collection){c, CATALOG_PROJECTS, CATALOG_SERVER_WIDE};
}
static project *first_of(const catalog *c) { return BUFFER_ITEMS(&c->projects, project); }
static size_t count_of(const catalog *c) { return BUFFER_COUNT(&c->projects, project); }

/* Names and retention */

bool project_set_name(project *p, slice name, error *err) {
    bool plain = name.len > 0 && name.len <= PROJECT_NAME_MAX;
    for (size_t i = 0; plain && i < name.len; i++) {
        char c = name.ptr[i];
        plain = (c >= 'a' && c <= 'z') || ascii_is_digit(c) || (i > 0 && (c == '-' || c == '_' || c == '.'));
    }
    if (!plain)
        return error_fail(err, ERR_INVALID,
                          "a project's name is 1 to %d lower-case letters, digits, '-', '_' and '.', and starts with a "
                          "letter or a digit",
                          PROJECT_NAME_MAX);
    snprintf(p->name, sizeof p->name, "%.*s", SLICE_ARGS(name));
    return true;
}

static bool read_duration(const json_t *given, int64_t *duration_ns, error *err) {
    slice text = {json_string_value(given), json_string_length(given)};
    *duration_ns = json_is_null(given) ? 0 : NEVER_NS;
    if (json_is_null(given) || slice_equal_nocase(text, SLICE("off"))) return true;
    if (!json_is_string(given)) return error_fail(err, ERR_INVALID, "must be a time such as \"7d\", \"off\" or null");
    if (!units_parse_duration(text, duration_ns, err)) return false;
    return (*duration_ns > 0 && *duration_ns % SECOND_NS == 0 && *duration_ns <= DAY_NS * 366 * RETENTION_MAX_YEARS) ||
           error_fail(err, ERR_INVALID, "must be whole seconds, from 1s to %d years; to keep everything, say off",
                      RETENTION_MAX_YEARS);
}

/* Adds 1 to `*found` if `retention` has the member. */
static bool read_member(const json_t *retention, const char *name, int64_t *duration_ns, size_t *found, error *err) {
    const json_t *given = json_object_get(retention, name);
    if (!given) return true;
    ++*found;
    return read_duration(given, duration_ns, err) || error_wrap(err, "retention.%s", name);
}

bool project_read_retention(project *p, const json_t *retention, error *err) {
    size_t found = 0;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (!read_member(retention, signal_name(signal), &p->retention_ns[signal], &found, err)) return false;
    }
    if (!read_member(retention, "summaries", &p->summary_retention_ns, &found, err)) return false;
    return !retention || (json_is_object(retention) && json_object_size(retention) == found) ||
           error_fail(err, ERR_INVALID, "retention: must be an object with any of spans, logs, metrics and summaries");
}

static json_t *duration_json(int64_t duration_ns) {
    char text[UNITS_TEXT_MAX];
    if (duration_ns == 0) return json_null();
    return json_string(duration_ns == NEVER_NS ? "off" : units_format_duration(text, duration_ns));
}

json_t *project_retention_json(const project *p) {
    return json_pack("{s:o,s:o,s:o,s:o}", "spans", duration_json(p->retention_ns[SIGNAL_SPANS]), "logs",
                     duration_json(p->retention_ns[SIGNAL_LOGS]), "metrics",
                     duration_json(p->retention_ns[SIGNAL_METRICS]), "summaries",
                     duration_json(p->summary_retention_ns));
}

/* Finding. These need one of the two locks. */

static project *by_id(const catalog *c, project_id id) {
    size_t low = 0, high = count_of(c);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (first_of(c)[middle].id == id) return &first_of(c)[middle];
        if (first_of(c)[middle].id < id) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return NULL;
}

static project *by_name(const catalog *c, slice name) {
    for (project *p = first_of(c); p < first_of(c) + count_of(c); p++) {
        if (!p->deleted && slice_equal(slice_of(p->name), name)) return p;
    }
    return NULL;
}

bool projects_is_deleted(const catalog *c, project_id id) {
    const project *p = by_id(c, id);
    return p && p->deleted;
}

size_t projects_deleted_count(const catalog *c) {
    size_t deleted = 0;
    for (size_t i = 0; i < count_of(c); i++) deleted += first_of(c)[i].deleted;
    return deleted;
}

static bool copy_and_unlock(catalog *c, const project *found, project *out) {
    bool live = found && !found->deleted;
    if (live) *out = *found;
    mutex_unlock(&c->projects_lock);
    return live;
}

bool projects_find(catalog *c, slice name, project *out) {
    mutex_lock(&c->projects_lock);
    return copy_and_unlock(c, by_name(c, name), out);
}

bool projects_find_id(catalog *c, project_id id, project *out) {
    mutex_lock(&c->projects_lock);
    return copy_and_unlock(c, by_id(c, id), out);
}

bool projects_list(catalog *c, buffer *out, error *err) {
    mutex_lock(&c->projects_lock);
    for (const project *p = first_of(c); p < first_of(c) + count_of(c); p++) {
        if (!p->deleted) BUFFER_PUSH(out, *p);
    }
    mutex_unlock(&c->projects_lock);
    return buffer_ok(out, err);
}

/* Loading */

bool project_read_document(const json_t *record, project *out, error *err) {
    uint64_t id;
    *out = (project){.deleted = json_is_true(json_object_get(record, "deleted"))};
    slice id_text = member_text(record, "id");
    if (!text_to_u64(id_text, &id) || id >= CATALOG_SERVER_WIDE || (id_text.len > 1 && id_text.ptr[0] == '0'))
        return error_fail(err, ERR_INVALID, "the id must be a plain number");
    out->id = (project_id)id;
    return project_set_name(out, member_text(record, "name"), err) &&
           project_read_retention(out, json_object_get(record, "retention"), err);
}

static bool load_record(catalog *c, const json_t *record, error *err) {
    project p;
    if (!project_read_document(record, &p, err)) return false;
    if (p.id == PROJECT_DEFAULT) {
        *first_of(c) = p;
        return (!p.deleted && strcmp(p.name, PROJECT_DEFAULT_NAME) == 0) ||
               error_fail(err, ERR_INVALID, "this project must be there, and be named " PROJECT_DEFAULT_NAME);
    }
    if (!p.deleted && by_name(c, slice_of(p.name))) return error_fail(err, ERR_INVALID, "another has this name");
    return BUFFER_PUSH(&c->projects, p) || error_no_memory(err);
}

static int compare_ids(const void *a, const void *b) {
    return COMPARE(((const project *)a)->id, ((const project *)b)->id);
}

static bool load_records(catalog *c, error *err) {
    project first = {PROJECT_DEFAULT, PROJECT_DEFAULT_NAME};
    json_t *list;
    if (!BUFFER_PUSH(&c->projects, first)) return error_no_memory(err);
    if (!catalog_list(collection_of(c), &list, err)) return false;
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        const json_t *record = json_array_get(list, i);
        ok = load_record(c, record, err) ||
             error_wrap(err, "projects.jsonl, '%.*s'", SLICE_ARGS(member_text(record, "id")));
    }
    json_decref(list);
    buffer_sort(&c->projects, sizeof(project), compare_ids);
    return ok;
}

bool projects_load(catalog *c, error *err) { return load_records(c, err) && catalog_purge_deleted_projects(c, err); }

void projects_notify_all(catalog *c) {
    for (size_t i = 0; i < c->watcher_count; i++) c->watchers[i].tell(c->watchers[i].context, first_of(c), count_of(c));
}

bool projects_reload(catalog *c, error *err) {
    catalog staged = {c->store}; /* Readers go on with the old list meanwhile. */
    bool ok = load_records(&staged, err);
    if (ok) {
        mutex_lock(&c->projects_lock);
        SWAP(c->projects, staged.projects);
        mutex_unlock(&c->projects_lock);
        projects_notify_all(c);
    }
    buffer_free(&staged.projects);
    return ok;
}

/* Changing. These hold the catalog's lock. */

/* Every change goes through here: to the disk, to the copy, and to the watchers. */
static bool store(catalog *c, const project *p, error *err) {
    mutex_lock(&c->projects_lock);
    bool has_room = buffer_reserve(&c->projects, sizeof *p);
    c->projects.failed = false; /* What it holds is whole. */
    mutex_unlock(&c->projects_lock);

    char scratch[TEXT_NUMBER_MAX];
    slice id = text_from_i64(scratch, p->id);
    json_t *record = json_pack("{s:s%,s:s,s:o,s:b}", "id", id.ptr, id.len, "name", p->name, "retention",
                               project_retention_json(p), "deleted", p->deleted);
    bool ok = has_room && record ? catalog_put(collection_of(c), record, err) : error_no_memory(err);
    json_decref(record);
    if (!ok) return false;

    mutex_lock(&c->projects_lock);
    project *held = by_id(c, p->id);
    if (held) {
        *held = *p;
    } else {
        BUFFER_PUSH(&c->projects, *p);
    }
    mutex_unlock(&c->projects_lock);
    projects_notify_all(c);
    return true;
}

static bool create(catalog *c, project *p, error *err) {
    project fresh = *p;
    if (!project_set_name(&fresh, slice_of(p->name), err)) return false;
    if (by_name(c, slice_of(p->name)))
        return error_fail(err, ERR_INVALID, "name: there is already a project '%s'", p->name);
    p->id = first_of(c)[count_of(c) - 1].id + 1;
    p->deleted = false;
    if (count_of(c) >= PROJECTS_MAX || p->id == CATALOG_SERVER_WIDE)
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
    return projects_find_id(c, id, out) || error_fail(err, ERR_NOT_FOUND, "the project has been deleted");
}

bool projects_update(catalog *c, const project *p, error *err) {
    project changed;
    catalog_lock(c);
    bool ok = find_live(c, p->id, &changed, err);
    memcpy(changed.retention_ns, p->retention_ns, sizeof changed.retention_ns);
    changed.summary_retention_ns = p->summary_retention_ns;
    ok = ok && store(c, &changed, err);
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

void projects_watch(catalog *c, projects_watcher *watcher, void *context) {
    catalog_lock(c);
    assert(c->watcher_count < PROJECTS_WATCHERS_MAX);
    c->watchers[c->watcher_count].tell = watcher;
    c->watchers[c->watcher_count++].context = context;
    watcher(context, first_of(c), count_of(c));
    catalog_unlock(c);
}

void projects_notify(catalog *c, projects_watcher *watcher, void *context) {
    catalog_lock(c);
    watcher(context, first_of(c), count_of(c));
    catalog_unlock(c);
}
