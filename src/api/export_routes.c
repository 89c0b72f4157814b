#include "api/export_routes.h"

#include "api/read_request.h"
#include "codec/otlp/to_json.h"
#include "model/limits.h"
#include "query/export/export.h"

static void put_page(read_request *r, const export_page *page) {
    otlp_protobuf_to_json(r->route->signal, buffer_slice(&page->request), jw_key(&r->json, "request"));
    jw_count(jw_key(&r->json, "count"), page->count);
}

static bool export_records(read_request *r, error *err) {
    export_page page = {r->limit, .request.account = r->query.memory};
    if (r->params.of[PARAM_CURSOR].len) page.position.row = r->cursor.before;
    bool ok = query_export_records(&r->query, r->route->signal, &page, err);
    if (ok) {
        put_page(r, &page);
        r->cursor.before = page.position.row;
        read_request_put_cursor(r, page.more);
    }
    buffer_free(&page.request);
    return ok;
}

/* A cursor for points is these bytes and then the metric's name, in hex. Like others, it holds the range. */
typedef struct {
    uint64_t check; /* A hash of all that follows. */
    int64_t from_ns, to_ns, time_ns, window_ns;
    hash128 series;
} points_cursor;

static uint64_t cursor_check(slice bytes) { return hash_bytes(slice_tail(bytes, sizeof(uint64_t))); }

static bool read_points_cursor(read_request *r, export_position *out, error *err) {
    slice text = r->params.of[PARAM_CURSOR];
    if (text.len == 0) return true;
    size_t size = text.len / 2;
    char *bytes = arena_alloc(&r->query.results, size);
    if (!bytes) return query_no_memory(&r->query, err);
    points_cursor c = {0};
    bool is_whole = size > sizeof c && text_from_hex(text, bytes, size);
    if (is_whole) memcpy(&c, bytes, sizeof c);
    if (!is_whole || c.check != cursor_check((slice){bytes, size}) || c.from_ns < 0 || c.from_ns > c.to_ns ||
        c.time_ns < 0 || c.window_ns < 0)
        return error_fail(err, ERR_INVALID, "cursor: this is not a next_cursor of this route");
    r->query.from_ns = c.from_ns;
    r->query.to_ns = c.to_ns;
    *out = (export_position){.row.time_ns = c.time_ns,
                             .name = {bytes + sizeof c, size - sizeof c},
                             .series = c.series,
                             .window_ns = c.window_ns};
    return true;
}

static void write_points_cursor(json_writer *w, const query *q, const export_position *at) {
    struct {
        points_cursor fixed;
        char name[LIMIT_METRIC_NAME_BYTES];
    } c = {.fixed = {.from_ns = q->from_ns,
                     .to_ns = q->to_ns,
                     .time_ns = at->row.time_ns,
                     .window_ns = at->window_ns,
                     .series = at->series}};
    slice name = slice_head(at->name, sizeof c.name), bytes = {(const char *)&c, sizeof c.fixed + name.len};
    memcpy(c.name, name.ptr, name.len);
    c.fixed.check = cursor_check(bytes);
    jw_hex(w, bytes);
}

static bool export_points(read_request *r, error *err) {
    export_page page = {r->limit, .request.account = r->query.memory};
    bool ok = read_points_cursor(r, &page.position, err) &&
              query_export_points(&r->query, r->params.of[PARAM_NAME], &page, err);
    if (ok) {
        put_page(r, &page);
        jw_key(&r->json, "next_cursor");
        if (page.more) write_points_cursor(&r->json, &r->query, &page.position);
        if (!page.more) jw_null(&r->json);
    }
    buffer_free(&page.request);
    return ok;
}

/* Exports a page of any signal. The filter is parsed as a shared one, so that a client can send the same filter for all
 * three signals, as when it wants everything of a service or a trace. */
static bool export_rows(read_request *r, error *err) {
    r->query.filter_is_shared = true;
    if (!(r->route->signal == SIGNAL_METRICS ? export_points : export_records)(r, err)) return false;
    return query_check_fresh(&r->query, err);
}

static const route routes[] = {
    READ_ROUTE("spans/export", export_rows, TAKES_RANGE | TAKES_ROW_PAGES, .signal = SIGNAL_SPANS),
    READ_ROUTE("logs/export", export_rows, TAKES_RANGE | TAKES_ROW_PAGES, .signal = SIGNAL_LOGS),
    READ_ROUTE("metrics/export", export_rows, TAKES_RANGE | TAKES_LIMIT, .signal = SIGNAL_METRICS,
               .has_whole_rows = true, .params = PARAM_BIT(PARAM_NAME) | PARAM_BIT(PARAM_CURSOR)),
};

const route_table export_routes = {routes, COUNT(routes)};
