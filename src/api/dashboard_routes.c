/* Saved dashboards. What a reply gives can be posted as it is, to this server or another: that is export and import. */
#include <stdlib.h>

#include "api/params.h"
#include "api/read_routes.h"
#include "api/revision.h"
#include "base/units.h"
#include "base/utf8.h"
#include "model/limits.h"
#include "query/keys.h"
#include "query/metrics/metrics.h"

#define DASHBOARD_VERSION 1
#define DASHBOARD_MAX_BYTES (128 * KIB)
#define PANELS_MAX 100
#define NAME_MAX_BYTES 200
#define DESCRIPTION_MAX_BYTES 4000
#define PANEL_WIDTH_MAX 12

static catalog_collection collection_of(const route_call *call) {
    return (catalog_collection){.catalog = call->catalog, .collection = "dashboards", .project = call->project.id};
}

/* ---- What a dashboard must be ---- */

static bool is_absent(const json_t *member) { return !member || json_is_null(member); }

static bool check_text(const json_t *object, const char *key, bool required, size_t max_bytes, error *err) {
    const json_t *member = json_object_get(object, key);
    if (!is_absent(member) && !json_is_string(member)) return error_fail(err, ERR_INVALID, "%s: must be text", key);
    if (required && slice_trim(member_text(object, key)).len == 0)
        return error_fail(err, ERR_INVALID, "%s: is missing", key);
    if (member_text(object, key).len <= max_bytes) return true;
    return error_fail(err, ERR_INVALID, "%s: is longer than %zu bytes", key, max_bytes);
}

static bool check_choice(const json_t *object, const char *key, const char *const *choices, size_t count, error *err) {
    unsigned index;
    slice text = member_text(object, key);
    if (!check_text(object, key, false, NAME_MAX_BYTES, err)) return false;
    if (text.len == 0) return true;
    return params_choose(key, text, choices, count, &index, err);
}

static bool check_width(const json_t *panel, error *err) {
    const json_t *width = json_object_get(panel, "width");
    if (is_absent(width) || (json_integer_value(width) >= 1 && json_integer_value(width) <= PANEL_WIDTH_MAX))
        return true;
    return error_fail(err, ERR_INVALID, "width: must be a whole number from 1 to %d", PANEL_WIDTH_MAX);
}

/* Checks a panel. Members that are not named here belong to the page that draws it, and are not checked. */
static bool check_panel(const route_call *call, const json_t *panel, error *err) {
    static const char *const displays[] = {"line", "stacked", "number"};
    if (!json_is_object(panel)) return error_fail(err, ERR_INVALID, "must be an object");
    query q = {.memory = call->memory, .results.account = call->memory, .filter = member_text(panel, "q")};
    scan parsed;
    key_list keys;
    bool ok = check_text(panel, "title", false, NAME_MAX_BYTES, err) &&
              check_text(panel, "metric", true, LIMIT_METRIC_NAME_BYTES, err) &&
              check_choice(panel, "agg", metric_agg_names, AGG_DEFAULT, err) &&
              check_choice(panel, "display", displays, COUNT(displays), err) && check_width(panel, err) &&
              check_text(panel, "q", false, FILTER_MAX_BYTES, err) &&
              query_scan(&q, SIGNAL_METRICS, FILTER_SERIES, &parsed, err) &&
              check_text(panel, "by", false, FILTER_MAX_BYTES, err) &&
              keys_parse(&q, "by", member_text(panel, "by"), FILTER_SERIES, &keys, err);
    arena_free(&q.results);
    return ok;
}

static bool check_dashboard(const route_call *call, const json_t *body, error *err) {
    json_int_t version = json_integer_value(json_object_get(body, "version"));
    if (version > DASHBOARD_VERSION)
        return error_fail(err, ERR_INVALID,
                          "version: this dashboard is of version %lld, and this Pintail reads only %d", version,
                          DASHBOARD_VERSION);
    if (version != DASHBOARD_VERSION)
        return error_fail(err, ERR_INVALID, "version: must be %d; is this one of Pintail's dashboards?",
                          DASHBOARD_VERSION);
    if (!check_text(body, "name", true, NAME_MAX_BYTES, err) ||
        !check_text(body, "description", false, DESCRIPTION_MAX_BYTES, err))
        return false;
    const json_t *panels = json_object_get(body, "panels");
    if (!json_is_array(panels) || json_array_size(panels) > PANELS_MAX)
        return error_fail(err, ERR_INVALID, "panels: must be a list of at most %d", PANELS_MAX);
    for (size_t i = 0; i < json_array_size(panels); i++) {
        if (!check_panel(call, json_array_get(panels, i), err)) return error_wrap(err, "panel %zu", i + 1);
    }
    return true;
}

/* ---- Routes ---- */

static void write_definition(const void *stored, json_writer *w) {
    jw_string(jw_key(w, "name"), member_text(stored, "name"));
    jw_string(jw_key(w, "description"), member_text(stored, "description"));
    jw_value(jw_key(w, "panels"), json_object_get(stored, "panels"));
}

static const revision_kind dashboard_revision = {.noun = "dashboard", .write = write_definition};

static void put_dashboard(route_call *call, json_t *stored) {
    const char *key;
    json_t *member;
    jw_object(&call->json);
    json_object_foreach(stored, key, member) jw_value(jw_key(&call->json, key), member);
    revision_put(call, &dashboard_revision, stored);
    jw_object_end(&call->json);
}

/* Checks and stores the dashboard in the request's body. If `id` is NULL, the dashboard gets a new one. */
static bool save(route_call *call, const json_t *id, error *err) {
    json_t *body;
    if (!route_body_json(call, &body, err) || !check_dashboard(call, body, err)) return false;
    char updated[UNITS_TEXT_MAX];
    slice description = member_text(body, "description");
    json_t *stored =
        json_pack("{sO* si sO ss% ss sO}", "id", id, "version", DASHBOARD_VERSION, "name",
                  json_object_get(body, "name"), "description", description.len ? description.ptr : "", description.len,
                  "updated", units_format_time(updated, call->now_ns), "panels", json_object_get(body, "panels"));
    bool ok = stored ? catalog_put(collection_of(call), stored, err) : error_no_memory(err);
    if (ok) put_dashboard(call, stored);
    json_decref(stored);
    return ok;
}

/* Loads the dashboard that the path names. The caller frees it. */
static bool find_dashboard(const route_call *call, json_t **stored, error *err) {
    if (catalog_get(collection_of(call), call->args[0], stored, err)) return true;
    if (err->kind != ERR_NOT_FOUND) return false;
    return error_fail(err, ERR_NOT_FOUND, "there is no dashboard '%.*s'", SLICE_ARGS(utf8_truncate(call->args[0], 64)));
}

static bool create_dashboard(route_call *call, error *err) {
    if (!save(call, NULL, err)) return false;
    call->status = 201;
    return true;
}

static bool replace_dashboard(route_call *call, error *err) {
    json_t *old = NULL;
    catalog_lock(call->catalog);
    bool ok = find_dashboard(call, &old, err) && revision_check(call, &dashboard_revision, old, err) &&
              save(call, json_object_get(old, "id"), err);
    catalog_unlock(call->catalog);
    json_decref(old);
    return ok;
}

static bool get_dashboard(route_call *call, error *err) {
    json_t *stored;
    if (!find_dashboard(call, &stored, err)) return false;
    put_dashboard(call, stored);
    json_decref(stored);
    return true;
}

static bool delete_dashboard(route_call *call, error *err) {
    json_t *old = NULL;
    catalog_lock(call->catalog);
    bool ok = find_dashboard(call, &old, err) && revision_check(call, &dashboard_revision, old, err) &&
              catalog_remove(collection_of(call), call->args[0], err);
    catalog_unlock(call->catalog);
    json_decref(old);
    if (ok) call->status = 204;
    return ok;
}

static int by_name(const void *left, const void *right) {
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    int order = slice_compare(member_text(a, "name"), member_text(b, "name"));
    return order ? order : slice_compare(member_text(a, "id"), member_text(b, "id"));
}

static bool list_dashboards(route_call *call, error *err) {
    static const char *const members[] = {"id", "name", "description", "updated"};
    json_t *stored;
    if (!catalog_list(collection_of(call), &stored, err)) return false;
    size_t count = json_array_size(stored);
    json_t **sorted = ARENA_ARRAY(&call->scratch, json_t *, count);
    for (size_t i = 0; sorted && i < count; i++) sorted[i] = json_array_get(stored, i);
    if (sorted) qsort(sorted, count, sizeof(json_t *), by_name);

    json_writer *w = &call->json;
    jw_object(w);
    jw_array(jw_key(w, "dashboards"));
    for (size_t i = 0; sorted && i < count; i++) {
        jw_object(w);
        for (size_t k = 0; k < COUNT(members); k++)
            jw_string(jw_key(w, members[k]), member_text(sorted[i], members[k]));
        jw_count(jw_key(w, "panels"), json_array_size(json_object_get(sorted[i], "panels")));
        jw_object_end(w);
    }
    jw_array_end(w);
    jw_object_end(w);
    json_decref(stored);
    if (!sorted) return account_fail(call->memory, err);
    return true;
}

static const route routes[] = {
    {"GET", API_PREFIX "dashboards", ACCESS_VIEWER, SCOPE_PROJECT, list_dashboards},
    {"POST", API_PREFIX "dashboards", ACCESS_EDITOR, SCOPE_PROJECT, create_dashboard,
     .max_body_bytes = DASHBOARD_MAX_BYTES},
    {"GET", API_PREFIX "dashboards/{id}", ACCESS_VIEWER, SCOPE_PROJECT, get_dashboard},
    {"PUT", API_PREFIX "dashboards/{id}", ACCESS_EDITOR, SCOPE_PROJECT, replace_dashboard,
     .max_body_bytes = DASHBOARD_MAX_BYTES},
    {"DELETE", API_PREFIX "dashboards/{id}", ACCESS_EDITOR, SCOPE_PROJECT, delete_dashboard},
};

const route_table dashboard_routes = {routes, COUNT(routes)};
