#include "http/exchange.h"

#include <assert.h>
#include <stdlib.h>

#include "base/text.h"

#define USUAL_HEAD_BYTES 512

const error exchange_slow_head = {ERR_TIMEOUT, "the request's headers arrived too slowly"};
const error exchange_large_head = {ERR_LIMIT, "the URL and headers are longer than " HTTP_HEAD_MAX_TEXT};

static exchange *exchange_of(const http_request *request) { return CONTAINER_OF(request, exchange, request); }

exchange *exchange_create(connection *c) {
    exchange *x = malloc(sizeof *x);
    if (!x) return NULL;
    *x = (exchange){.server = c->server, .connection = c, .request.secure = c->tls != NULL};
    memcpy(x->request.peer, c->peer, sizeof c->peer);
    buffer_reserve(&x->head, USUAL_HEAD_BYTES);
    return x;
}

void exchange_discard(exchange *x) {
    if (!x) return;
    buffer_free(&x->head);
    buffer_free(&x->added_headers);
    free(x);
}

/* The head */

static bool next_field(slice *rest, slice *name, slice *value) {
    if (!slice_next(rest, '\0', name) || !slice_next(rest, '\0', value)) return false;
    *value = slice_trim(*value);
    return true;
}

slice http_header(const http_request *request, const char *name) {
    slice rest = buffer_slice(&exchange_of(request)->head), wanted = slice_of(name);
    for (slice found, value; next_field(&rest, &found, &value);) {
        if (slice_equal_nocase(found, wanted)) return value;
    }
    return SLICE("");
}

bool http_next_header(const http_request *request, size_t *position, slice *name, slice *text) {
    slice head = buffer_slice(&exchange_of(request)->head), rest = slice_tail(head, *position);
    bool found = next_field(&rest, name, text);
    *position = head.len - rest.len;
    return found;
}

/* A proxy may send "http://host/path", whose host then counts in place of the header. */
static slice strip_authority(slice target, slice *host) {
    const char *separator = target.len && target.ptr[0] != '/' ? memmem(target.ptr, target.len, "://", 3) : NULL;
    if (!separator) return target;
    target = slice_tail(target, (size_t)(separator - target.ptr) + 3);
    size_t length = 0;
    while (length < target.len && target.ptr[length] != '/' && target.ptr[length] != '?') length++;
    *host = slice_head(target, length);
    return slice_tail(target, length);
}

bool exchange_parse_head(exchange *x, error *err) {
    if (!buffer_ok(&x->head, err)) return false;
    http_request *r = &x->request;
    slice rest = buffer_slice(&x->head), target = SLICE("");
    size_t hosts = 0;
    r->content_length = HTTP_LENGTH_UNKNOWN;
    for (slice name, value; next_field(&rest, &name, &value);) {
        if (slice_equal(name, SLICE(":method"))) {
            r->method = value;
        } else if (slice_equal(name, SLICE(":path"))) {
            target = value;
        } else if (slice_equal(name, SLICE(":authority"))) {
            r->host = value;
        } else if (slice_equal_nocase(name, SLICE("host"))) {
            if (++hosts > 1) return error_fail(err, ERR_INVALID, "the request has more than one Host header");
            if (r->host.len == 0) r->host = value;
        } else if (slice_equal_nocase(name, SLICE("content-length"))) {
            if (!text_to_u64(value, &r->content_length) || r->content_length > INT64_MAX)
                return error_fail(err, ERR_INVALID, "the Content-Length is not a number of bytes");
        }
    }
    r->query = strip_authority(target, &r->host);
    if (!slice_next(&r->query, '?', &r->path) || r->path.len == 0) r->path = SLICE("/");
    return true;
}

void exchange_start(exchange *x) {
    x->precedes_stop = x->server->phase == HTTP_SERVER_RUNNING;
    if (x->precedes_stop) x->server->preceding_stop_count++;
    x->server->request_count++;
    const http_handler *handler = &x->connection->handler;
    handler->on_request(handler->context, &x->request);
}

/* The body */

void http_read_body(http_request *request, buffer *into, void (*done)(http_request *request, bool ended)) {
    exchange *x = exchange_of(request);
    assert(request->on_abandon && !x->abandoned && !x->into);
    x->into = into;
    x->on_body = done;
    x->body_deadline_ns = http_server_read_deadline_ns(x->server);
    connection_wake(x->connection);
}

void exchange_add_body(exchange *x, slice bytes) {
    assert(bytes.len <= exchange_body_space(x));
    if (bytes.len == 0) return;
    if (bytes.ptr != exchange_body_end(x)) memcpy(exchange_body_end(x), bytes.ptr, bytes.len);
    x->into->len += bytes.len;
    x->body_deadline_ns = http_server_paced_deadline_ns(x->server, x->body_deadline_ns, bytes.len);
}

void exchange_deliver(exchange *x, bool ended) {
    assert(x->into);
    x->into = NULL;
    x->on_body(&x->request, ended);
}

void exchange_abandon(exchange *x, const error *why) {
    if (x->abandoned) return;
    x->abandoned = true;
    x->into = NULL;
    if (x->request.on_abandon) x->request.on_abandon(&x->request, why);
}

void exchange_time_out(exchange *x) {
    exchange_abandon(x, &(error){ERR_TIMEOUT, "the request's body arrived too slowly"});
}

void exchange_orphan(exchange *x) {
    x->connection = NULL;
    exchange_abandon(x, &(error){ERR_CANCELLED, "the client left before the answer"});
}

/* The answer */

bool exchange_sends_body(const exchange *x, const http_response *response) {
    return response->body.len && http_status_has_length(response->status) &&
           !slice_equal(x->request.method, SLICE("HEAD"));
}

void http_add_header(http_request *request, const char *name, slice value) {
    buffer_printf(&exchange_of(request)->added_headers, "%s%c%.*s%c", name, 0, SLICE_ARGS(value), 0);
}

/* Returns the response with the headers of http_add_header, for which `fields` gives the memory. If there is none, the
 * answer goes out as the handler made it. */
static http_response with_added_headers(const exchange *x, http_response response, buffer *fields) {
    if (x->added_headers.len == 0 || x->added_headers.failed) return response;
    buffer_write(fields, response.headers, response.header_count * sizeof(http_field));
    for (slice rest = buffer_slice(&x->added_headers), name, value; next_field(&rest, &name, &value);) {
        http_field field = {name.ptr, value.ptr};
        BUFFER_PUSH(fields, field);
    }
    if (fields->failed) return response;
    response.headers = BUFFER_ITEMS(fields, http_field);
    response.header_count = BUFFER_COUNT(fields, http_field);
    return response;
}

void http_respond(http_request *request, const http_response *response) {
    exchange *x = exchange_of(request);
    if (x->connection) {
        buffer fields = {0};
        http_response whole = with_added_headers(x, *response, &fields);
        x->connection->protocol->respond(x->connection, x, &whole);
        buffer_free(&fields);
        connection_wake(x->connection);
    } else if (response->release) {
        response->release(response->release_context);
    }
    assert(x->server->request_count > 0);
    if (x->precedes_stop) x->server->preceding_stop_count--;
    x->server->request_count--;
    exchange_discard(x);
}

void http_resume(http_request *request, void (*next)(http_request *request)) {
    exchange *x = exchange_of(request);
    http_server *s = x->server;
    x->on_resume = next;
    mutex_lock(&s->resumed_lock);
    STAILQ_INSERT_TAIL(&s->resumed, x, resumed_link);
    uv_async_send(&s->resumed_signal); /* Under the lock: once the request is answered the server may be gone. */
    mutex_unlock(&s->resumed_lock);
}

void exchange_run_resumed(http_server *s) {
    mutex_lock(&s->resumed_lock);
    exchange *next = STAILQ_FIRST(&s->resumed);
    STAILQ_INIT(&s->resumed);
    mutex_unlock(&s->resumed_lock);
    while (next) {
        exchange *x = next;
        next = STAILQ_NEXT(x, resumed_link);
        x->on_resume(&x->request);
    }
}
