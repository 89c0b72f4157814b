/* Spans and logs: lists, a trace, why spans failed, the lines around a line, and the tail. */
#include "api/read_request.h"
#include "api/read_routes.h"
#include "api/render.h"
#include "query/pages/causes.h"
#include "query/pages/longest.h"
#include "query/records.h"

static bool list_records(read_request *r, error *err) {
    static const char *const extras[] = {"position"};
    signal_kind signal = r->route->signal;
    unsigned included = 0;
    record_list list;
    if ((signal == SIGNAL_LOGS && !params_set(&r->params, PARAM_INCLUDE, extras, COUNT(extras), &included, err)) ||
        !query_records(&r->query, signal, r->cursor.before, r->limit, &list, err) ||
        !render_records(&r->json, &r->query, signal, &list, included, err))
        return false;
    if (list.more) r->cursor.before = list.items[list.count - 1].position;
    read_request_put_cursor(r, list.more);
    return true;
}

static bool list_spans(read_request *r, error *err) {
    static const char *const sorts[] = {"time", "duration"};
    if (!params_choice(&r->params, PARAM_SORT, sorts, COUNT(sorts), &(unsigned){0}, err)) return false;
    if (!r->cursor.by_duration) return list_records(r, err);
    span_rank place = {.duration_ns = r->cursor.duration_ns, .position = r->cursor.before};
    record_list list;
    if (!query_longest_spans(&r->query, &place, r->limit, &list, err) ||
        !render_records(&r->json, &r->query, SIGNAL_SPANS, &list, false, err))
        return false;
    r->cursor.duration_ns = place.duration_ns;
    r->cursor.before = place.position;
    read_request_put_cursor(r, list.more);
    return true;
}

static bool get_trace(read_request *r, error *err) {
    slice written = r->call->args[0];
    trace_id id;
    record_list list;
    if (!text_from_hex(written, &id, sizeof id))
        return error_fail(err, ERR_INVALID, "'%.*s' is not a trace id of 32 hex digits",
                          SLICE_ARGS(slice_head(written, 64)));
    if (!query_trace(&r->query, &id, &list, err)) return false;
    if (list.count == 0) return error_fail(err, ERR_NOT_FOUND, "there is no span of trace %.*s", SLICE_ARGS(written));
    const record *cause;
    if (!query_trace_cause(&r->query, &list, &cause, err)) return false;
    if (cause && span_id_is_set(&cause->span)) jw_hex(jw_key(&r->json, "cause_span_id"), SLICE_OF_OBJECT(cause->span));
    return render_records(&r->json, &r->query, SIGNAL_SPANS, &list, false, err);
}

static bool read_span_keys(slice list, span_key keys[static CAUSES_MAX], size_t *count, error *err) {
    *count = 0;
    for (slice item; slice_next(&list, ',', &item); ++*count) {
        if (*count == CAUSES_MAX) return error_fail(err, ERR_INVALID, "ids: there are more than %d", CAUSES_MAX);
        span_key *key = &keys[*count];
        slice span = item, trace;
        if (!slice_next(&span, '-', &trace) || !text_from_hex(trace, &key->trace, sizeof key->trace) ||
            !text_from_hex(span, &key->span, sizeof key->span))
            return error_fail(err, ERR_INVALID, "ids: '%.*s' is not a trace id, a dash and a span id",
                              SLICE_ARGS(slice_head(item, 64)));
    }
    if (*count > 0) return true;
    return error_fail(err, ERR_INVALID, "ids: say which spans, each as TRACE_ID-SPAN_ID");
}

static void put_cause(json_writer *w, const failure_cause *cause) {
    static const char *const sources[] = {
        [CAUSE_EXCEPTION] = "exception", [CAUSE_LOG] = "log", [CAUSE_STATUS] = "status"};
    jw_object(w);
    jw_hex(jw_key(w, "trace_id"), SLICE_OF_OBJECT(cause->failed.trace));
    jw_hex(jw_key(w, "span_id"), SLICE_OF_OBJECT(cause->failed.span));
    jw_hex(jw_key(w, "cause_span_id"), SLICE_OF_OBJECT(cause->span));
    jw_string(jw_key(w, "service"), cause->service);
    jw_string(jw_key(w, "name"), cause->name);
    jw_text(jw_key(w, "source"), sources[cause->source]);
    jw_string(jw_key(w, "type"), cause->type);
    jw_string(jw_key(w, "message"), cause->message);
    jw_object_end(w);
}

static bool list_causes(read_request *r, error *err) {
    span_key failed[CAUSES_MAX];
    failure_cause *causes;
    size_t failed_count, count;
    if (!read_span_keys(r->params.of[PARAM_IDS], failed, &failed_count, err) ||
        !params_range(&r->params, r->call->now_ns, &r->query, err) ||
        !query_causes(&r->query, failed, failed_count, &causes, &count, err))
        return false;
    jw_array(jw_key(&r->json, "causes"));
    for (size_t i = 0; i < count; i++) put_cause(&r->json, &causes[i]);
    jw_array_end(&r->json);
    return true;
}

static bool log_context(read_request *r, error *err) {
    row_position line;
    record_list list;
    bool more_newer;
    r->query.filter = r->params.of[PARAM_Q];
    if (!params_position(&r->params, &line, err) ||
        !query_context(&r->query, SIGNAL_LOGS, line, r->limit, &list, &more_newer, err) ||
        !render_records(&r->json, &r->query, SIGNAL_LOGS, &list, true, err))
        return false;
    jw_bool(jw_key(&r->json, "more_older"), list.more);
    jw_bool(jw_key(&r->json, "more_newer"), more_newer);
    return true;
}

static bool log_tail(read_request *r, error *err) {
    query *q = &r->query;
    tail_cursor place;
    record_list list;
    bool goes_on = r->params.of[PARAM_CURSOR].len > 0;
    if (goes_on
            ? !params_tail_cursor(&r->params, &place, err) || !query_tail(q, SIGNAL_LOGS, &place, r->limit, &list, err)
            : !query_tail_start(q, SIGNAL_LOGS, &place, r->limit, &list, err))
        return false;
    if (!render_records(&r->json, q, SIGNAL_LOGS, &list, true, err)) return false;
    tail_cursor_write(jw_key(&r->json, "next_cursor"), &place);
    jw_bool(jw_key(&r->json, "more"), list.more);
    return true;
}

static const route routes[] = {
    READ_ROUTE("spans", list_spans, TAKES_RANGE | TAKES_ROW_PAGES, .signal = SIGNAL_SPANS,
               .params = PARAM_BIT(PARAM_SORT)),
    READ_ROUTE("spans/causes", list_causes, .params = PARAMS_TIMES | PARAM_BIT(PARAM_IDS)),
    READ_ROUTE("traces/{id}", get_trace),
    READ_ROUTE("logs", list_records, TAKES_RANGE | TAKES_ROW_PAGES, .signal = SIGNAL_LOGS,
               .params = PARAM_BIT(PARAM_INCLUDE)),
    READ_ROUTE("logs/context", log_context, TAKES_LIMIT, .has_whole_rows = true,
               .params = PARAM_BIT(PARAM_Q) | PARAM_BIT(PARAM_POSITION)),
    READ_ROUTE("logs/tail", log_tail, TAKES_RANGE | TAKES_LIMIT, .has_whole_rows = true,
               .params = PARAM_BIT(PARAM_CURSOR)),
};

const route_table record_routes = {routes, COUNT(routes)};
