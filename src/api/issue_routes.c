/* Issues: the list, one of them, its occurrences, and its state. */
#include "api/issue_lineage.h"
#include "api/issue_marks.h"
#include "api/issue_upgrade.h"
#include "api/read_request.h"
#include "api/read_routes.h"
#include "api/render.h"
#include "base/units.h"
#include "base/utf8.h"
#include "model/record_json.h"
#include "query/issues/occurrences.h"

static bool read_id(const route_call *call, uint64_t *id, error *err) {
    if (!text_to_id(call->args[0], id))
        return error_fail(err, ERR_INVALID, "'%.*s' is not an issue's id of 16 hex digits",
                          SLICE_ARGS(utf8_truncate(call->args[0], 64)));
    return true;
}

static void put_state(json_writer *w, issue_state state, int64_t changed_ns) {
    jw_text(jw_key(w, "state"), issue_state_names[state]);
    if (changed_ns) {
        render_time(jw_key(w, "state_changed"), changed_ns);
    } else {
        jw_null(jw_key(w, "state_changed"));
    }
}

static void put_issue(json_writer *w, const issue_options *asked, const issue_row *row) {
    char id[TEXT_ID_SIZE];
    jw_object(w);
    jw_text(jw_key(w, "id"), text_from_id(id, row->id));
    jw_string(jw_key(w, "service"), row->service);
    jw_string(jw_key(w, "type"), row->type);
    jw_string(jw_key(w, "message"), row->message);
    jw_count(jw_key(w, "count"), row->count);
    render_time(jw_key(w, "first_seen"), row->first_ns);
    render_time(jw_key(w, "last_seen"), row->last.time_ns);
    put_state(w, row->state, row->changed_ns);
    if (asked->with_history) {
        render_time(jw_key(w, "first_seen_ever"), row->first_ever_ns);
        jw_bool(jw_key(w, "new"), row->is_new);
    }
    if (asked->with_chart) render_points(jw_key(w, "points"), &row->chart);
    jw_object_end(w);
}

static void put_occurrence(json_writer *w, const occurrence_row *found) {
    const record *row = &found->row;
    jw_object(w);
    jw_int_string(jw_key(w, "time_unix_nano"), found->exception.time_ns);
    jw_text(jw_key(w, "signal"), signal_name(found->signal));
    jw_string(jw_key(w, "service"), row->source->service);
    jw_string(jw_key(w, "type"), found->exception.type);
    jw_string(jw_key(w, "message"), found->exception.message);
    jw_string(jw_key(w, "stack"), found->exception.stack);
    record_json_id(jw_key(w, "trace_id"), SLICE_OF_OBJECT(row->trace), sizeof row->trace);
    record_json_id(jw_key(w, "span_id"), SLICE_OF_OBJECT(row->span), sizeof row->span);
    jw_string(jw_key(w, "span_name"), found->signal == SIGNAL_SPANS ? text_at(row->text) : SLICE(""));
    render_attributes(jw_key(w, "attributes"), row);
    value_write_pairs_json(jw_key(w, "resource"), source_attributes(row->source));
    jw_object_end(w);
}

/* Loads the project's lineage into the query, after waiting for the upgrade that builds it. If the upgrade fails, as it
 * does while the engine cannot be reached, issues keep their new ids for now. */
static bool load_lineage(route_call *call, query *q, error *err) {
    if (!issue_upgrade_await(call->catalog, call->engine, call->memory->from, err) && err->kind == ERR_BUSY)
        return false;
    return issue_lineage_load(call->catalog, q, err);
}

static bool ask(read_request *r, issue_options *asked, query_page *page, issue_row **rows, size_t *count, error *err) {
    return load_lineage(r->call, &r->query, err) &&
           issue_marks_load(r->call->catalog, r->query.project, &r->query.results, asked, err) &&
           query_issues(&r->query, asked, page, rows, count, err);
}

static bool list_issues(read_request *r, error *err) {
    static const char *const orders[] = {"count", "last_seen", "first_seen", "first_seen_ever"};
    static const char *const extras[] = {"chart", "new"};
    const params *p = &r->params;
    issue_options asked = {0};
    unsigned order = ISSUES_BY_COUNT, included = 0;
    if (!params_set(p, PARAM_STATE, issue_state_names, ISSUE_STATES, &asked.states, err) ||
        !params_choice(p, PARAM_SORT, orders, COUNT(orders), &order, err) ||
        !params_set(p, PARAM_INCLUDE, extras, COUNT(extras), &included, err) ||
        !params_flag(p, PARAM_NEW, &asked.only_new, err))
        return false;
    asked.order = order;
    asked.with_chart = included & 1;
    asked.with_history = included & 2;

    query_page page = read_request_page(r);
    issue_row *rows;
    size_t count;
    if (!ask(r, &asked, &page, &rows, &count, err)) return false;
    json_writer *w = &r->json;
    if (asked.with_chart) render_step(w, &r->query);
    jw_array(jw_key(w, "issues"));
    for (size_t i = 0; i < count; i++) put_issue(w, &asked, &rows[i]);
    jw_array_end(w);
    jw_count(jw_key(w, "total"), page.total);
    read_request_put_next_page(r, &page);
    return true;
}

static bool get_issue(read_request *r, error *err) {
    issue_options asked = {.only_one = true, .with_history = true, .with_chart = true};
    issue_row *row;
    occurrence_row *latest;
    size_t count;
    if (!read_id(r->call, &asked.id, err) || !ask(r, &asked, &(query_page){0, 1}, &row, &count, err)) return false;
    if (count == 0)
        return error_fail(err, ERR_NOT_FOUND, "issue %.*s has no exception in this range",
                          SLICE_ARGS(r->call->args[0]));
    if (!query_latest_occurrence(&r->query, row, &latest, err)) return false;
    json_writer *w = &r->json;
    render_step(w, &r->query);
    put_issue(jw_key(w, "issue"), &asked, row);
    if (latest) {
        put_occurrence(jw_key(w, "latest"), latest);
    } else {
        jw_null(jw_key(w, "latest"));
    }
    return true;
}

/* Replaces an old id with that of its most frequent heir in the range, unless the issue with that id has occurred there
 * itself. get_issue chooses in the same way. */
static bool find_heir(read_request *r, uint64_t *id, error *err) {
    if (!load_lineage(r->call, &r->query, err)) return false;
    if (!lineage_is_retired(r->query.lineage, *id) && !lineage_is_split(r->query.lineage, *id)) return true;
    issue_row *heir;
    size_t count;
    if (!query_issues(&r->query, &(issue_options){.only_one = true, .id = *id}, &(query_page){.limit = 1}, &heir,
                      &count, err))
        return false;
    if (count) *id = heir->id;
    return true;
}

static bool list_occurrences(read_request *r, error *err) {
    query_page page = read_request_page(r);
    uint64_t id;
    occurrence_row *rows;
    size_t count;
    if (!read_id(r->call, &id, err) || !find_heir(r, &id, err) ||
        !query_occurrences(&r->query, id, &page, &rows, &count, err))
        return false;
    jw_array(jw_key(&r->json, "occurrences"));
    for (size_t i = 0; i < count; i++) put_occurrence(&r->json, &rows[i]);
    jw_array_end(&r->json);
    read_request_put_next_page(r, &page);
    return true;
}

/* Stores an issue's new state. An old id stands for all of its heirs, so each of them gets the state. */
static bool set_marks(route_call *call, issue_mark mark, error *err) {
    query q = {.project = call->project.id, .memory = call->memory, .results.account = call->memory};
    bool ok = load_lineage(call, &q, err);
    if (ok && lineage_is_retired(q.lineage, mark.id)) {
        lineage_links heirs = lineage_of_old_id(q.lineage, mark.id);
        for (size_t i = 0; ok && i < heirs.count; i++) {
            if (heirs.items[i].issue == mark.id) continue;
            mark.id = heirs.items[i].issue;
            ok = issue_marks_set(call->catalog, q.project, mark, err);
        }
    } else {
        ok = ok && issue_marks_set(call->catalog, q.project, mark, err);
    }
    arena_free(&q.results);
    return ok;
}

/* Reads the time from which a state holds, which by default is now. An issue that has occurred since it was resolved is
 * a regression, so a client that undoes a change needs to restore the earlier time. */
static bool read_since(const route_call *call, const json_t *body, int64_t *since_ns, error *err) {
    const json_t *given = json_object_get(body, "since");
    *since_ns = call->now_ns;
    if (!given || json_is_null(given)) return true;
    if (!units_parse_time(member_text(body, "since"), call->now_ns, since_ns, err)) return error_wrap(err, "since");
    if (*since_ns <= 0 || *since_ns > call->now_ns)
        return error_fail(err, ERR_INVALID, "since: must be after 1970, and not in the future");
    return true;
}

static bool set_state(route_call *call, error *err) {
    issue_mark mark = {0};
    json_t *body;
    if (!read_id(call, &mark.id, err) || !route_body_json(call, &body, err)) return false;
    slice state = member_text(body, "state");
    while (mark.state < ISSUE_STATES && !slice_equal(state, slice_of(issue_state_names[mark.state]))) mark.state++;
    if (mark.state == ISSUE_STATES || mark.state == ISSUE_REGRESSED)
        return error_fail(err, ERR_INVALID, "state: '%.*s' is not one of open, resolved, ignored",
                          SLICE_ARGS(utf8_truncate(state, 64)));
    if (mark.state != ISSUE_OPEN && !read_since(call, body, &mark.changed_ns, err)) return false;
    if (!set_marks(call, mark, err)) return false;
    jw_object(&call->json);
    put_state(&call->json, mark.state, mark.changed_ns);
    jw_object_end(&call->json);
    return true;
}

static const route routes[] = {
    READ_ROUTE("issues", list_issues, TAKES_RANGE | TAKES_STEP | TAKES_PAGES,
               .params =
                   PARAM_BIT(PARAM_STATE) | PARAM_BIT(PARAM_SORT) | PARAM_BIT(PARAM_NEW) | PARAM_BIT(PARAM_INCLUDE)),
    READ_ROUTE("issues/{id}", get_issue, TAKES_RANGE | TAKES_STEP),
    READ_ROUTE("issues/{id}/occurrences", list_occurrences, TAKES_RANGE | TAKES_PAGES, .usual_limit = 20,
               .max_limit = 100, .has_whole_rows = true),
    {"PUT", API_PREFIX "issues/{id}/state", ACCESS_EDITOR, SCOPE_PROJECT, set_state, .max_body_bytes = 4 * KIB},
};

const route_table issue_routes = {routes, COUNT(routes)};
