/* http2.c: HTTP/2 for a client that opens with its preface, as gRPC does, and browsers over TLS.
 *
 * nghttp2's callbacks only record what has happened to a stream; `serve` acts on that afterwards, so the handler is
 * never called from inside nghttp2.
 *
 * A stream's window is the free space in the handler's buffer, plus the initial window. What does not fit there yet is
 * kept with the stream. The connection's window is always given back at once, so that a paused stream holds up no
 * other. */
#include <nghttp2/nghttp2.h>
#include <stdlib.h>

#include "base/text.h"
#include "http/exchange.h"

#define STREAMS_MAX 100
#define STREAM_WINDOW_BYTES ((size_t)NGHTTP2_INITIAL_WINDOW_SIZE)
#define WINDOW_MAX_BYTES GIB

typedef struct stream {
    int32_t id;
    exchange *exchange; /* NULL once it is answered. */
    buffer cookies;     /* Browsers send each in a field of its own (RFC 9113, 8.2.3), and the handler gets one. */
    buffer early;       /* The part of the body that has not fitted into the handler's buffer yet. */
    bool head_ended, head_too_large, body_ended;
    bool started;        /* The request has been given to the handler, or rejected. */
    bool continued;      /* "100 Continue" has been sent, if the client wanted that. */
    bool closed;         /* nghttp2 is done with the stream. */
    int64_t deadline_ns; /* When the head must have arrived, and later when more of the answer must have gone. */

    borrowed_body answer;
    buffer answer_copy; /* What `answer` points to, unless the handler lent it. */
    buffer trailers;    /* Names and values, each ended by a NUL. */
    TAILQ_ENTRY(stream) link;
} stream;

typedef struct {
    nghttp2_session *session;
    TAILQ_HEAD(, stream) streams;
    int64_t idle_since_ns; /* NEVER_NS while there are streams. */
    bool stream_closed, sent_goaway;
} http2;

/* What nghttp2 tells us */

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *user) {
    connection *c = user;
    http2 *h = c->state;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
    stream *s = malloc(sizeof *s);
    exchange *x = s ? exchange_create(c) : NULL;
    if (!x) {
        free(s);
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    *s = (stream){.id = frame->hd.stream_id,
                  .exchange = x,
                  .early.account = &c->server->early_account,
                  .deadline_ns = http_server_read_deadline_ns(c->server)};
    x->stream = s;
    TAILQ_INSERT_TAIL(&h->streams, s, link);
    h->idle_since_ns = NEVER_NS;
    nghttp2_session_set_stream_user_data(session, s->id, s);
    return 0;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name, size_t name_length,
                     const uint8_t *value, size_t value_length, uint8_t flags, void *user) {
    (void)flags;
    (void)user;
    stream *s = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    if (!s || s->head_ended) return 0;
    buffer *head = &s->exchange->head;
    if (head->len + s->cookies.len + name_length + value_length + 2 > HTTP_HEAD_MAX_BYTES) s->head_too_large = true;
    if (s->head_too_large) return 0;
    if (slice_equal((slice){(const char *)name, name_length}, SLICE("cookie"))) {
        buffer_printf(&s->cookies, "%s%s", s->cookies.len ? "; " : "", value);
        return 0;
    }
    buffer_write(head, name, name_length + 1); /* nghttp2 ends both with a NUL, and lets none inside. */
    buffer_write(head, value, value_length + 1);
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *data, size_t length,
                   void *user) {
    (void)flags;
    (void)user;
    stream *s = nghttp2_session_get_stream_user_data(session, id);
    if (s && s->exchange && !s->exchange->abandoned && !s->early.failed) {
        slice bytes = {(const char *)data, length};
        size_t placed = s->early.len ? 0 : MIN(length, exchange_body_space(s->exchange));
        exchange_add_body(s->exchange, slice_head(bytes, placed));
        if (placed < length) buffer_append(&s->early, slice_tail(bytes, placed));
    }
    if (nghttp2_session_consume_connection(session, length) != 0) return NGHTTP2_ERR_CALLBACK_FAILURE;
    return 0;
}

static bool ends_stream(const nghttp2_frame *frame) {
    return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
           (frame->hd.flags & NGHTTP2_FLAG_END_STREAM);
}

static int on_frame_received(nghttp2_session *session, const nghttp2_frame *frame, void *user) {
    (void)user;
    stream *s = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    if (!s) return 0;
    if (frame->hd.type == NGHTTP2_HEADERS) s->head_ended = true;
    if (ends_stream(frame)) s->body_ended = true;
    return 0;
}

/* After an early answer, this reset tells the client to stop sending and to keep the answer (RFC 9113, 8.1). */
static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *user) {
    (void)user;
    if (ends_stream(frame) && nghttp2_session_get_stream_remote_close(session, frame->hd.stream_id) == 0)
        nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_NO_ERROR);
    return 0;
}

static int on_stream_closed(nghttp2_session *session, int32_t id, uint32_t code, void *user) {
    (void)code;
    http2 *h = ((connection *)user)->state;
    stream *s = nghttp2_session_get_stream_user_data(session, id);
    if (!s) return 0;
    s->closed = true;
    h->stream_closed = true;
    return 0;
}

/* Answering */

/* `fields` is an array of nghttp2_nv, which borrow their text until they are submitted. */
static void add_field(buffer *fields, slice name, slice value) {
    nghttp2_nv field = {
        .name = (uint8_t *)name.ptr, .value = (uint8_t *)value.ptr, .namelen = name.len, .valuelen = value.len};
    BUFFER_PUSH(fields, field);
}

#define FIELD_ARGS(fields) BUFFER_ITEMS(fields, nghttp2_nv), BUFFER_COUNT(fields, nghttp2_nv)

static bool submit_trailers(nghttp2_session *session, const stream *s) {
    buffer fields = {0};
    for (slice rest = buffer_slice(&s->trailers), name, value;
         slice_next(&rest, '\0', &name) && slice_next(&rest, '\0', &value);)
        add_field(&fields, name, value);
    bool submitted = !fields.failed && nghttp2_submit_trailer(session, s->id, FIELD_ARGS(&fields)) == 0;
    buffer_free(&fields);
    return submitted;
}

static ssize_t read_answer(nghttp2_session *session, int32_t id, uint8_t *into, size_t space, uint32_t *flags,
                           nghttp2_data_source *source, void *user) {
    (void)id;
    stream *s = source->ptr;
    slice piece = slice_head(s->answer.bytes, space);
    if (piece.len) memcpy(into, piece.ptr, piece.len);
    s->answer.bytes = slice_tail(s->answer.bytes, piece.len);
    s->deadline_ns = http_server_paced_deadline_ns(((connection *)user)->server, s->deadline_ns, piece.len);
    if (s->answer.bytes.len) return (ssize_t)piece.len;

    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (s->trailers.len) {
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        if (!submit_trailers(session, s)) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    return (ssize_t)piece.len;
}

/* Keeps what is sent after the head. Returns false if there is no memory. */
static bool keep_answer(stream *s, const http_response *response, bool sends_body) {
    s->answer = (borrowed_body){
        .bytes = sends_body ? response->body : SLICE(""),
        .release = response->release,
        .context = response->release_context,
    };
    if (sends_body && !response->release) {
        buffer_append(&s->answer_copy, response->body);
        s->answer.bytes = buffer_slice(&s->answer_copy);
    }
    for (size_t i = 0; i < response->trailer_count; i++) {
        const http_field *f = &response->trailers[i];
        buffer_write(&s->trailers, f->name, strlen(f->name) + 1);
        buffer_write(&s->trailers, f->value, strlen(f->value) + 1);
    }
    return !s->answer_copy.failed && !s->trailers.failed;
}

static bool submit_head(connection *c, stream *s, const http_response *response) {
    http2 *h = c->state;
    char status[TEXT_NUMBER_MAX], length[TEXT_NUMBER_MAX];
    buffer fields = {0};
    add_field(&fields, SLICE(":status"), text_from_i64(status, response->status));
    add_field(&fields, SLICE("date"), slice_of(http_server_date(c->server)));
    if (response->content_type) add_field(&fields, SLICE("content-type"), slice_of(response->content_type));
    /* Some clients stop listening once they have that many bytes, and would miss the trailers. */
    if (response->body.len && !response->trailer_count && http_status_has_length(response->status))
        add_field(&fields, SLICE("content-length"), text_from_i64(length, (int64_t)response->body.len));
    for (size_t i = 0; i < response->header_count; i++)
        add_field(&fields, slice_of(response->headers[i].name), slice_of(response->headers[i].value));

    nghttp2_data_provider rest = {.source.ptr = s, .read_callback = read_answer};
    bool has_rest = s->answer.bytes.len || s->trailers.len;
    bool submitted =
        !fields.failed && nghttp2_submit_response(h->session, s->id, FIELD_ARGS(&fields), has_rest ? &rest : NULL) == 0;
    buffer_free(&fields);
    return submitted;
}

static void respond(connection *c, exchange *x, const http_response *response) {
    http2 *h = c->state;
    stream *s = x->stream;
    assert(s->exchange == x);
    s->exchange = NULL;
    s->deadline_ns = http_server_read_deadline_ns(c->server);
    buffer_free(&s->early);
    bool kept = keep_answer(s, response, exchange_sends_body(x, response));
    if (s->closed) return;
    if (!kept || !submit_head(c, s, response))
        nghttp2_submit_rst_stream(h->session, NGHTTP2_FLAG_NONE, s->id, NGHTTP2_INTERNAL_ERROR);
}

/* Serving a stream. Each step returns true if it did something. */

static void remove_stream(http2 *h, stream *s) {
    if (s->started && s->exchange) exchange_orphan(s->exchange);
    if (!s->started) exchange_discard(s->exchange);
    TAILQ_REMOVE(&h->streams, s, link);
    borrowed_body_release(&s->answer);
    buffer_free(&s->early);
    buffer_free(&s->cookies);
    buffer_free(&s->answer_copy);
    buffer_free(&s->trailers);
    free(s);
}

static void reject(connection *c, stream *s, int status, const error *why) {
    exchange *x = s->exchange;
    connection_report(c, why);
    respond(c, x,
            &(http_response){
                .status = status, .content_type = "text/plain; charset=utf-8", .body = slice_of(why->message)});
    exchange_discard(x);
}

static bool step_head(connection *c, stream *s) {
    exchange *x = s->exchange;
    error err;
    if (!s->head_ended) {
        /* No other frame may come between those of a head, so the whole connection is stuck. */
        if (connection_is_overdue(c, s->deadline_ns) && !c->finishing) {
            connection_report(c, &exchange_slow_head);
            connection_finish(c);
        }
        return false;
    }
    s->started = true;
    s->deadline_ns = NEVER_NS;
    if (s->cookies.len) buffer_printf(&x->head, "cookie%c%.*s%c", 0, SLICE_ARGS(buffer_slice(&s->cookies)), 0);
    buffer_free(&s->cookies);
    if (s->head_too_large) {
        reject(c, s, 431, &exchange_large_head);
    } else if (!exchange_parse_head(x, &err)) {
        reject(c, s, err.kind == ERR_BUSY ? 503 : 400, &err);
    } else {
        if (s->body_ended && !s->early.failed) x->request.content_length = s->early.len;
        x->request.takes_trailers = true;
        exchange_start(x);
    }
    return true;
}

static void move_early_body(stream *s) {
    size_t length = MIN(s->early.len, exchange_body_space(s->exchange));
    if (length == 0) return;
    exchange_add_body(s->exchange, slice_head(buffer_slice(&s->early), length));
    buffer_remove(&s->early, 0, length);
    if (s->early.len == 0) buffer_free(&s->early);
}

/* Lets the client send as much as the handler's buffer holds, by widening the stream's window. */
static void invite_body(http2 *h, stream *s) {
    if (!s->continued && slice_equal_nocase(http_header(&s->exchange->request, "expect"), SLICE("100-continue"))) {
        nghttp2_nv status = {.name = (uint8_t *)":status",
                             .value = (uint8_t *)"100",
                             .namelen = strlen(":status"),
                             .valuelen = strlen("100")};
        nghttp2_submit_headers(h->session, NGHTTP2_FLAG_NONE, s->id, NULL, &status, 1, NULL);
    }
    s->continued = true;
    int32_t wanted = (int32_t)MIN(exchange_body_space(s->exchange) + STREAM_WINDOW_BYTES, WINDOW_MAX_BYTES);
    int32_t missing = wanted - nghttp2_session_get_stream_local_window_size(h->session, s->id);
    if (missing >= (int32_t)STREAM_WINDOW_BYTES / 2)
        nghttp2_submit_window_update(h->session, NGHTTP2_FLAG_NONE, s->id, missing);
}

static bool step_body(connection *c, stream *s) {
    exchange *x = s->exchange;
    if (s->early.failed && !x->abandoned) {
        exchange_abandon(x, &(error){ERR_BUSY, "too many requests are waiting to be read"});
        return true;
    }
    if (!x->into) return false;
    move_early_body(s);
    if (s->early.len || s->body_ended) {
        exchange_deliver(x, s->early.len == 0);
    } else if (connection_is_overdue(c, x->body_deadline_ns)) {
        exchange_time_out(x);
    } else {
        invite_body(c->state, s);
        return false;
    }
    return true;
}

static bool step(connection *c, http2 *h, stream *s) {
    if (s->closed) {
        remove_stream(h, s);
        return true;
    }
    if (!s->started) return step_head(c, s);
    if (s->exchange) return step_body(c, s);
    if (connection_is_overdue(c, s->deadline_ns)) {
        s->deadline_ns = NEVER_NS;
        nghttp2_submit_rst_stream(h->session, NGHTTP2_FLAG_NONE, s->id, NGHTTP2_CANCEL);
    }
    return false;
}

/* The connection */

/* What the handler does for one stream may let an earlier one go on, so this goes round until nothing happens. */
static void serve(connection *c, http2 *h) {
    for (bool again = true; again;) {
        again = false;
        for (stream *s = TAILQ_FIRST(&h->streams), *next; s; s = next) {
            next = TAILQ_NEXT(s, link);
            if (step(c, h, s)) again = true;
        }
    }
    if (TAILQ_EMPTY(&h->streams)) h->idle_since_ns = MIN(h->idle_since_ns, http_server_now_ns(c->server));
}

static int64_t next_deadline_ns(const connection *c, const http2 *h) {
    if (h->idle_since_ns != NEVER_NS) return h->idle_since_ns + c->server->options.idle_timeout_ns;
    int64_t first_ns = NEVER_NS;
    const stream *s;
    TAILQ_FOREACH(s, &h->streams, link) {
        first_ns = MIN(first_ns, s->exchange && s->exchange->into ? s->exchange->body_deadline_ns : s->deadline_ns);
    }
    return first_ns;
}

/* The client learns which of its requests were taken, and sends the others elsewhere. */
static void send_goaway_if_due(connection *c, http2 *h) {
    bool idled_out = h->idle_since_ns != NEVER_NS && connection_is_overdue(c, next_deadline_ns(c, h));
    if (h->sent_goaway || !(idled_out || c->server->phase != HTTP_SERVER_RUNNING)) return;
    h->sent_goaway = true;
    nghttp2_submit_goaway(h->session, NGHTTP2_FLAG_NONE, nghttp2_session_get_last_proc_stream_id(h->session),
                          NGHTTP2_NO_ERROR, NULL, 0);
}

static void send_frames(connection *c, http2 *h) {
    for (ssize_t length = 1; length > 0 && !connection_is_congested(c);) {
        const uint8_t *bytes;
        length = nghttp2_session_mem_send(h->session, &bytes);
        if (length > 0) buffer_write(&c->out, bytes, (size_t)length);
        if (length < 0) connection_finish(c);
    }
}

static size_t receive_frames(connection *c, http2 *h, slice input) {
    /* A client that does not read could otherwise have us queue answers to its pings without end. */
    if (input.len == 0 || connection_is_congested(c)) return 0;
    ssize_t used = nghttp2_session_mem_recv(h->session, (const uint8_t *)input.ptr, input.len);
    if (used >= 0) return (size_t)used;
    error err;
    error_set(&err, ERR_INVALID, "malformed HTTP/2: %s", nghttp2_strerror((int)used));
    connection_report(c, &err);
    connection_finish(c);
    return 0;
}

static size_t advance(connection *c, slice input) {
    http2 *h = c->state;
    size_t used = receive_frames(c, h, input);
    if (c->finishing) return used;
    do {
        h->stream_closed = false;
        serve(c, h);
        send_goaway_if_due(c, h);
        send_frames(c, h);
    } while (h->stream_closed && !c->finishing);

    if (c->input_ended || !(nghttp2_session_want_read(h->session) || nghttp2_session_want_write(h->session)))
        connection_finish(c);
    bool flushing = h->idle_since_ns != NEVER_NS && connection_has_output(c);
    c->deadline_ns = flushing ? NEVER_NS : next_deadline_ns(c, h);
    c->idle_since_ns = flushing ? NEVER_NS : h->idle_since_ns;
    return used;
}

static bool open_session(connection *c, nghttp2_session **session) {
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *options = NULL;
    bool opened = nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&options) == 0;
    if (opened) {
        nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
        nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
        nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame_received);
        nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
        nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
        nghttp2_option_set_no_auto_window_update(options, 1);
        nghttp2_option_set_no_closed_streams(options, 1);
        opened = nghttp2_session_server_new2(session, callbacks, c, options) == 0;
    }
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    return opened;
}

static bool open_http2(connection *c) {
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, STREAMS_MAX},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, HTTP_HEAD_MAX_BYTES},
    };
    http2 *h = calloc(1, sizeof *h);
    if (!h) return false;
    if (!open_session(c, &h->session) ||
        nghttp2_submit_settings(h->session, NGHTTP2_FLAG_NONE, settings, COUNT(settings)) != 0 ||
        nghttp2_session_set_local_window_size(h->session, NGHTTP2_FLAG_NONE, 0, WINDOW_MAX_BYTES) != 0) {
        nghttp2_session_del(h->session);
        free(h);
        return false;
    }
    TAILQ_INIT(&h->streams);
    h->idle_since_ns = http_server_now_ns(c->server);
    c->state = h;
    return true;
}

static void close_http2(connection *c) {
    http2 *h = c->state;
    /* While it hears of one stream, the handler may answer another. */
    stream *s, *next;
    TAILQ_FOREACH(s, &h->streams, link) s->closed = true;
    nghttp2_session_del(h->session);
    for (s = TAILQ_FIRST(&h->streams); s; s = next) {
        next = TAILQ_NEXT(s, link);
        remove_stream(h, s);
    }
    free(h);
}

const http_protocol http2_protocol = {
    .read_bytes = HTTP_READ_MAX_BYTES,
    .open = open_http2,
    .advance = advance,
    .respond = respond,
    .close = close_http2,
};
