#include "api/read_request.h"

#include "api/issue_lineage.h"

static bool takes(const read_request *r, unsigned wanted) { return (r->route->takes & wanted) == wanted; }

void read_request_put_cursor(read_request *r, bool more) {
    if (more) {
        cursor_write(jw_key(&r->json, "next_cursor"), &r->cursor);
    } else {
        jw_null(jw_key(&r->json, "next_cursor"));
    }
}

void read_request_put_next_page(read_request *r, const query_page *page) {
    r->cursor.offset = page->offset + page->limit;
    read_request_put_cursor(r, page->more);
}

static unsigned params_taken(const read_request *r) {
    unsigned taken = r->route->params;
    if (takes(r, TAKES_RANGE)) taken |= PARAMS_TIMES | PARAM_BIT(PARAM_Q);
    if (takes(r, TAKES_STEP)) taken |= PARAM_BIT(PARAM_STEP);
    if (takes(r, TAKES_LIMIT)) taken |= PARAM_BIT(PARAM_LIMIT);
    if (takes(r, TAKES_PAGES)) taken |= PARAM_BIT(PARAM_CURSOR);
    return taken;
}

static bool read_params(read_request *r, error *err) {
    const params *p = &r->params;
    query *q = &r->query;
    r->limit = r->route->usual_limit ? r->route->usual_limit : PARAMS_LIMIT_DEFAULT;
    size_t max_limit = r->route->max_limit ? r->route->max_limit : PARAMS_LIMIT_MAX;
    if (!params_read(r->call, params_taken(r), &r->params, err)) return false;
    if (takes(r, TAKES_RANGE) && !params_range(p, r->call->now_ns, q, err)) return false;
    if (takes(r, TAKES_LIMIT) && !params_limit(p, max_limit, &r->limit, err)) return false;
    if (takes(r, TAKES_PAGES) && !params_cursor(p, takes(r, TAKES_ROW_PAGES), q, &r->cursor, err)) return false;
    if (takes(r, TAKES_STEP) && !params_step(p, q, err)) return false;
    return true;
}

static void end_object(read_request *r, slice partial) {
    json_writer *w = &r->json;
    if (r->query.sampled_rows != r->query.sampled_of) {
        jw_object(jw_key(w, "sample"));
        jw_count(jw_key(w, "rows"), r->query.sampled_rows);
        jw_count(jw_key(w, "of"), r->query.sampled_of);
        jw_object_end(w);
    }
    if (r->query.weighted) jw_bool(jw_key(w, "estimated"), true);
    if (partial.len) jw_string(jw_key(w, "partial"), partial);
    jw_object_end(w);
}

static bool finish_reply(read_request *r, error *err) {
    buffer reasons = {0};
    query_explain_partial(&r->query, &reasons);
    if (!r->route->is_file) {
        end_object(r, buffer_slice(&reasons));
    } else if (reasons.len) {
        route_add_header(r->call, "Pintail-Partial", "%.*s", SLICE_ARGS(buffer_slice(&reasons)));
    }
    bool ok = buffer_ok(&reasons, err) && buffer_ok(r->json.out, err);
    buffer_free(&reasons);
    return ok;
}

/* Answers the request with at most `*limit` entries. It lowers `*limit` to the request's own limit, if that is less. */
static bool attempt(route_call *call, size_t *limit, error *err) {
    read_request r = {
        .route = call->route->detail,
        .call = call,
        .query = {.engine = call->engine,
                  .project = call->project.id,
                  .now_ns = call->now_ns,
                  .apdex_ns = call->apdex_ns,
                  .families = call->families,
                  .cancel = call->cancel,
                  .memory = call->memory},
        .query.results.account = call->memory,
        .json.out = call->out,
    };
    if (!r.route->is_file) jw_object(&r.json);
    bool ok = read_params(&r, err) && issue_lineage_load_for_filter(call->catalog, &r.query, err);
    r.limit = MIN(r.limit, *limit);
    *limit = r.limit;
    ok = ok && cancel_check(call->cancel, err) && r.route->answer(&r, err) && finish_reply(&r, err);
    arena_free(&r.query.results);
    return ok;
}

bool read_request_answer(route_call *call, error *err) {
    const read_route *asked = call->route->detail;
    bool may_shorten = asked->has_whole_rows || (asked->takes & TAKES_ROW_PAGES) == TAKES_ROW_PAGES;
    /* A page of large rows is made shorter until it fits; its cursor leads to the rest. */
    for (size_t limit = SIZE_MAX; !attempt(call, &limit, err); limit = (limit + 3) / 4) {
        if (!may_shorten || limit <= 1 || !call->memory->too_large) return false;
        call->memory->too_large = false;
        buffer_free(call->out);
    }
    return true;
}
