#include "cli/record_server/routes.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/route.h"
#include "base/logger.h"
#include "cli/record_server/page.h"
#include "http/address.h"
#include "http/reply.h"

#define BODY_FIRST_BYTES (4 * KIB)

typedef enum { CALL_GET, CALL_LIST, CALL_POST, CALL_PUT, CALL_DELETE } call_kind;

/* A request that needs its body or a worker. */
typedef struct {
    job job;
    record_routes *routes;
    http_request *request;
    call_kind kind;
    char name[FLATFILE_NAME_MAX_BYTES + 1];
    slice id;
    char id_bytes[FLATFILE_ID_MAX_BYTES];
    account memory;
    buffer body, answer;
    bool submitted;
    atomic_bool abandoned;
    int status; /* Zero after a failure. */
    error err;
} call;

static void reply_failed(http_request *request, const error *err) {
    int status = 500;
    switch (err->kind) {
    case ERR_INVALID:
    case ERR_CANCELLED: status = 400; break;
    case ERR_NOT_FOUND: status = 404; break;
    case ERR_TIMEOUT: status = 408; break;
    case ERR_LIMIT: status = 413; break;
    case ERR_BUSY: status = 503; break;
    default: log_error("%s", err->message);
    }
    reply_error(request, status, "%s", err->message);
}

static void reply_json(http_request *request, int status, slice body) {
    http_response response = reply_read_response(status, body.len ? REPLY_JSON : NULL);
    response.body = body;
    http_respond(request, &response);
}

static void finish(http_request *request) {
    call *c = request->context;
    if (c->status && c->kind == CALL_POST) {
        char location[sizeof c->name + FLATFILE_UUID_BYTES + 2];
        snprintf(location, sizeof location, "/%s/%.*s", c->name, SLICE_ARGS(c->id));
        http_add_header(request, "Location", slice_of(location));
    }
    if (c->status) {
        reply_json(request, c->status, buffer_slice(&c->answer));
    } else {
        reply_failed(request, &c->err);
    }
    buffer_free(&c->body);
    buffer_free(&c->answer);
    free(c);
}

/* What runs on a worker. These return the status, or 0 after a failure. */

static int store_body(call *c) {
    if (c->kind == CALL_POST) c->id = flatfile_new_id(c->id_bytes);
    flatfile_change change = {
        .action = c->kind == CALL_POST ? FLATFILE_ADD : FLATFILE_PUT,
        .id = c->id,
        .object = buffer_slice(&c->body),
        .stored = &c->answer,
    };
    if (!flatfile_write(c->routes->store, c->name, &change, 1, &c->err)) return 0;
    return change.existed ? 200 : 201;
}

static int perform(call *c) {
    flatfile *store = c->routes->store;
    if (c->abandoned && (c->kind == CALL_GET || c->kind == CALL_LIST)) return 204; /* No one will see it. */
    switch (c->kind) {
    case CALL_GET: return flatfile_get(store, c->name, c->id, &c->answer, &c->err) ? 200 : 0;
    case CALL_LIST: return listing_write(store, c->name, c->request->query, &c->answer, &c->err) ? 200 : 0;
    case CALL_DELETE: return flatfile_delete(store, c->name, c->id, &c->err) ? 204 : 0;
    case CALL_POST:
    case CALL_PUT: return store_body(c);
    }
    UNREACHABLE();
}

static void run_call(job *self) {
    call *c = CONTAINER_OF(self, call, job);
    c->status = perform(c);
    http_resume(c->request, finish);
}

/* What runs on the loop's thread */

static void submit(call *c) {
    c->submitted = true;
    workers_submit(c->kind == CALL_GET || c->kind == CALL_LIST ? c->routes->readers : c->routes->writers, &c->job);
}

static void on_abandon(http_request *request, const error *why) {
    call *c = request->context;
    c->abandoned = true;
    if (c->submitted) return;
    c->err = *why;
    finish(request);
}

static void on_body(http_request *request, bool ended) {
    call *c = request->context;
    bool known = request->content_length != HTTP_LENGTH_UNKNOWN;
    if (c->body.len > FLATFILE_DOCUMENT_MAX_BYTES || (known && request->content_length > FLATFILE_DOCUMENT_MAX_BYTES)) {
        error_set(&c->err, ERR_LIMIT, "the body is larger than " FLATFILE_DOCUMENT_MAX_TEXT);
    } else if (ended) {
        submit(c);
        return;
    } else if (buffer_reserve(&c->body, MAX(c->body.len, BODY_FIRST_BYTES))) { /* It grows only as the client sends. */
        http_read_body(request, &c->body, on_body);
        return;
    } else {
        error_set(&c->err, ERR_BUSY, "too many large requests are under way");
    }
    finish(request);
}

static void start_call(record_routes *routes, http_request *request, call_kind kind, const char *name, slice id) {
    call *c = calloc(1, sizeof *c);
    if (!c) {
        reply_error(request, 503, "out of memory");
        return;
    }
    c->job.run = run_call;
    c->routes = routes;
    c->request = request;
    c->kind = kind;
    snprintf(c->name, sizeof c->name, "%s", name);
    assert(id.len <= sizeof c->id_bytes);
    memcpy(c->id_bytes, id.ptr, id.len);
    c->id = (slice){c->id_bytes, id.len};
    c->memory.from = &routes->memory;
    c->body.account = c->answer.account = &c->memory;
    request->context = c;
    request->on_abandon = on_abandon;
    if (kind == CALL_POST || kind == CALL_PUT) {
        on_body(request, false);
    } else {
        submit(c);
    }
}

static void look_up(record_routes *routes, http_request *request, const char *name, slice id) {
    error err;
    buffer_clear(&routes->scratch);
    if (flatfile_get(routes->store, name, id, &routes->scratch, &err)) {
        reply_json(request, 200, buffer_slice(&routes->scratch));
        return;
    }
    if (routes->scratch.failed) buffer_free(&routes->scratch);
    reply_failed(request, &err);
}

static bool is_method(const http_request *request, const char *method) {
    return slice_equal(request->method, slice_of(method));
}

static bool is_read(const http_request *request) { return is_method(request, "GET") || is_method(request, "HEAD"); }

static void refuse_method(http_request *request, const char *allowed) {
    http_add_header(request, "Allow", slice_of(allowed));
    reply_error(request, 405, "this path takes only %s", allowed);
}

static void dispatch(record_routes *routes, http_request *request, const char *name, slice id) {
    if (id.len > FLATFILE_ID_MAX_BYTES) {
        reply_error(request, 400, "the id is longer than %d bytes", FLATFILE_ID_MAX_BYTES);
    } else if (is_read(request) && id.len && !routes->lookups_are_slow) {
        look_up(routes, request, name, id);
    } else if (is_read(request)) {
        start_call(routes, request, id.len ? CALL_GET : CALL_LIST, name, id);
    } else if (!id.len && is_method(request, "POST")) {
        start_call(routes, request, CALL_POST, name, id);
    } else if (id.len && (is_method(request, "PUT") || is_method(request, "DELETE"))) {
        start_call(routes, request, is_method(request, "PUT") ? CALL_PUT : CALL_DELETE, name, id);
    } else {
        refuse_method(request, id.len ? "GET, HEAD, PUT, DELETE" : "GET, HEAD, POST");
    }
}

/* `rest` is the path after its first slash. */
static void handle_collection(record_routes *routes, http_request *request, slice rest) {
    slice word = {0};
    error err;
    slice_next(&rest, '/', &word);
    if (!flatfile_check_name(word, &err)) {
        reply_failed(request, &err);
        return;
    }
    char name[FLATFILE_NAME_MAX_BYTES + 1];
    memcpy(name, word.ptr, word.len);
    name[word.len] = '\0';
    arena memory = {0};
    if (slice_contains(rest, SLICE("/"))) {
        reply_error(request, 404, "the paths are /{collection} and /{collection}/{id}; write a \"/\" in an id as %%2F");
    } else if (slice_contains(rest, SLICE("%")) && !route_decode(rest, false, &memory, &rest)) {
        reply_error(request, 503, "out of memory");
    } else {
        dispatch(routes, request, name, rest);
    }
    arena_free(&memory);
}

/* There are no logins, so a web page must not be able to use its visitor's browser: it could post a form here, or read
 * documents through a name of its own that it points at loopback. */
static bool is_from_a_web_page(const record_routes *routes, const http_request *request) {
    if (routes->loopback_only && request->host.len && !http_host_is_loopback(request->host)) return true;
    slice origin = is_read(request) ? SLICE("") : http_header(request, "Origin");
    return origin.len && !(slice_starts_with(origin, SLICE("http://")) &&
                           http_host_is_loopback(slice_tail(origin, strlen("http://"))));
}

void record_routes_handle(void *context, http_request *request) {
    record_routes *routes = context;
    if (is_from_a_web_page(routes, request)) {
        reply_error(request, 403, "this server has no logins, and takes only a loopback Host and Origin");
    } else if (request->path.len > 1) {
        handle_collection(routes, request, slice_tail(request->path, 1));
    } else if (is_read(request)) {
        reply_json(request, 200, SLICE("{\"status\":\"ok\"}"));
    } else {
        refuse_method(request, "GET, HEAD");
    }
}
