/* http1.c: HTTP/1.1 and 1.0, one request at a time; pipelined ones wait in the connection's input.
 *
 * llhttp gets either one line or one piece of the body at a time. So it never runs ahead of what the handler has asked
 * for, and the handler is never called from inside it. */
#include <llhttp.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "http/exchange.h"

#define READ_BYTES (16 * KIB)
/* A client that only shut down its sending side looks just like one that left. It still gets an answer that is quick.
 */
#define HANG_UP_GRACE_NS (50 * MILLISECOND_NS)

typedef enum {
    BETWEEN,    /* No byte of the next request has been used. */
    IN_HEAD,    /* The handler has not seen the request yet. */
    HANDLING,   /* The handler has it. */
    DISCARDING, /* It is answered, and the rest of its body is in the way of the next. */
} phase;

/* What is known of the current request. */
typedef struct {
    size_t data_left; /* What is still to come of the body, or of its current chunk. */
    size_t
        framing_bytes; /* The bytes since the last byte of data: a head, a chunk's size and extensions, or trailers. */
    size_t discarded_bytes;
    bool mid_line, in_size_line, in_extensions;
    bool url_ended, head_ended, ended, keep_alive, awaits_continue;
} progress;

typedef struct {
    llhttp_t parser;
    phase phase;
    int64_t phase_end_ns; /* NEVER_NS until the clock of the phase starts. */
    exchange *current;    /* The request, while the phase is IN_HEAD or HANDLING. */
    progress message;
} http1;

static void enter(http1 *h, phase next, int64_t end_ns) {
    h->phase = next;
    h->phase_end_ns = end_ns;
}

/* Parsing */

static int on_head_text(llhttp_t *parser, const char *at, size_t length) {
    http1 *h = parser->data;
    if (!h->message.head_ended) buffer_write(&h->current->head, at, length);
    return 0;
}

static int on_head_text_end(llhttp_t *parser) { return on_head_text(parser, "", 1); }

static int on_url_complete(llhttp_t *parser) {
    ((http1 *)parser->data)->message.url_ended = true;
    return on_head_text_end(parser);
}

static int on_message_begin(llhttp_t *parser) { return on_head_text(parser, ":path", sizeof ":path"); }

static int on_headers_complete(llhttp_t *parser) {
    http1 *h = parser->data;
    const char *method = llhttp_method_name(parser->method);
    on_head_text(parser, ":method", sizeof ":method");
    on_head_text(parser, method, strlen(method) + 1);
    parser->upgrade = 0; /* An offer to change protocols is declined by answering in this one. */
    h->message.head_ended = true;
    h->message.keep_alive = llhttp_should_keep_alive(parser);
    h->message.data_left = parser->content_length;
    h->message.in_size_line = parser->flags & F_CHUNKED;
    return 0;
}

static int on_chunk_header(llhttp_t *parser) {
    http1 *h = parser->data;
    h->message.data_left = parser->content_length;
    h->message.in_size_line = false;
    return 0;
}

static int on_chunk_complete(llhttp_t *parser) {
    ((http1 *)parser->data)->message.in_size_line = true;
    return 0;
}

static int on_message_complete(llhttp_t *parser) {
    ((http1 *)parser->data)->message.ended = true;
    return 0;
}

static const llhttp_settings_t parser_settings = {
    .on_message_begin = on_message_begin,
    .on_url = on_head_text,
    .on_url_complete = on_url_complete,
    .on_header_field = on_head_text,
    .on_header_field_complete = on_head_text_end,
    .on_header_value = on_head_text,
    .on_header_value_complete = on_head_text_end,
    .on_headers_complete = on_headers_complete,
    .on_chunk_header = on_chunk_header,
    .on_chunk_complete = on_chunk_complete,
    .on_message_complete = on_message_complete,
};

static bool parse(http1 *h, slice *input, size_t length, error *err) {
    llhttp_errno_t status = llhttp_execute(&h->parser, input->ptr, length);
    *input = slice_tail(*input, length);
    if (status != HPE_OK)
        return error_fail(err, ERR_INVALID, "malformed HTTP: %s", llhttp_get_error_reason(&h->parser));
    return true;
}

/* Chunk extensions mean nothing to us, and llhttp 8.1 fails on one that follows an unquoted value, so it sees none. */
static bool parse_size_line(http1 *h, slice *input, size_t length, error *err) {
    progress *m = &h->message;
    const char *end = input->ptr + length;
    const char *first = m->in_extensions ? input->ptr : memchr(input->ptr, ';', length);
    if (!first) return parse(h, input, length, err);
    const char *last = first;
    while (last < end && *last != '\r' && *last != '\n') last++;
    m->in_extensions = last == end;
    if (!parse(h, input, (size_t)(first - input->ptr), err)) return false;
    *input = slice_tail(*input, (size_t)(last - first));
    return parse(h, input, (size_t)(end - last), err);
}

/* curl sends `?q=café` as it is typed. llhttp takes only ASCII there, so it sees other bytes percent-encoded. */
static bool parse_request_line(http1 *h, slice *input, size_t length, error *err) {
    slice line = slice_head(*input, length);
    *input = slice_tail(*input, length);
    while (line.len) {
        size_t ascii = 0;
        while (ascii < line.len && (uint8_t)line.ptr[ascii] < 0x80) ascii++;
        if (ascii) {
            if (!parse(h, &line, ascii, err)) return false;
            continue;
        }
        char escape[sizeof "%FF"];
        snprintf(escape, sizeof escape, "%%%02X", (uint8_t)line.ptr[0]);
        if (!parse(h, &(slice){escape, sizeof escape - 1}, sizeof escape - 1, err)) return false;
        line = slice_tail(line, 1);
    }
    return true;
}

/* Takes a line off `input`, or as much of one as is there. */
static bool parse_line(http1 *h, slice *input, error *err) {
    progress *m = &h->message;
    if (!m->mid_line && (input->ptr[0] == ' ' || input->ptr[0] == '\t'))
        return error_fail(err, ERR_INVALID, "malformed HTTP: a line is folded, or starts with a space");
    const char *newline = memchr(input->ptr, '\n', input->len);
    size_t length = newline ? (size_t)(newline - input->ptr) + 1 : input->len;
    m->mid_line = !newline;
    m->framing_bytes += length;
    if (m->framing_bytes > HTTP_HEAD_MAX_BYTES) {
        if (m->head_ended) return error_fail(err, ERR_INVALID, "the chunk extensions or trailers are too long");
        *err = exchange_large_head;
        return false;
    }
    if (!m->url_ended) return parse_request_line(h, input, length, err);
    if (m->in_size_line) return parse_size_line(h, input, length, err);
    return parse(h, input, length, err);
}

/* Takes a line or at most `max_bytes` of data off `input`. */
static bool parse_body(http1 *h, slice *input, size_t max_bytes, slice *data, error *err) {
    progress *m = &h->message;
    *data = slice_head(*input, MIN(m->data_left, max_bytes));
    if (m->data_left == 0) return parse_line(h, input, err);
    m->data_left -= data->len;
    m->framing_bytes = 0;
    return parse(h, input, data->len, err);
}

/* Answering */

static const char *reason_phrase(int status) {
    static const struct {
        int status;
        const char *phrase;
    } phrases[] = {
        {200, "OK"},
        {201, "Created"},
        {204, "No Content"},
        {304, "Not Modified"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {408, "Request Timeout"},
        {413, "Content Too Large"},
        {415, "Unsupported Media Type"},
        {417, "Expectation Failed"},
        {422, "Unprocessable Content"},
        {431, "Request Header Fields Too Large"},
        {500, "Internal Server Error"},
        {501, "Not Implemented"},
        {503, "Service Unavailable"},
        {504, "Gateway Timeout"},
        {505, "HTTP Version Not Supported"},
    };
    for (size_t i = 0; i < COUNT(phrases); i++) {
        if (phrases[i].status == status) return phrases[i].phrase;
    }
    return ""; /* The phrase is optional. */
}

static void write_header(buffer *out, const char *name, slice value) {
    buffer_text(out, name);
    buffer_append(out, SLICE(": "));
    buffer_append(out, value);
    buffer_append(out, SLICE("\r\n"));
}

static void write_head(connection *c, const http_response *response) {
    const http1 *h = c->state;
    buffer *out = &c->out;
    char number[TEXT_NUMBER_MAX];
    buffer_append(out, SLICE("HTTP/1.1 "));
    buffer_append(out, text_from_i64(number, response->status));
    buffer_byte(out, ' ');
    buffer_text(out, reason_phrase(response->status));
    buffer_append(out, SLICE("\r\n"));
    write_header(out, "Date", slice_of(http_server_date(c->server)));
    if (response->content_type) write_header(out, "Content-Type", slice_of(response->content_type));
    if (http_status_has_length(response->status))
        write_header(out, "Content-Length", text_from_i64(number, (int64_t)response->body.len));
    for (size_t i = 0; i < response->header_count; i++)
        write_header(out, response->headers[i].name, slice_of(response->headers[i].value));
    if (c->finishing || h->parser.http_minor == 0)
        write_header(out, "Connection", c->finishing ? SLICE("close") : SLICE("keep-alive"));
    buffer_append(out, SLICE("\r\n"));
}

static bool can_keep_alive(const connection *c, const progress *m) {
    /* A client that was never told to continue may send its body or not, so where its next request starts is unknown.
     */
    bool finds_next = m->ended || (!m->awaits_continue && m->data_left <= CONNECTION_DISCARD_MAX_BYTES);
    return m->keep_alive && finds_next && c->server->phase == HTTP_SERVER_RUNNING;
}

static void respond(connection *c, exchange *x, const http_response *response) {
    http1 *h = c->state;
    assert(h->phase == HANDLING && h->current == x);
    h->current = NULL;
    enter(h, DISCARDING, http_server_read_deadline_ns(c->server));
    if (!can_keep_alive(c, &h->message)) connection_finish(c);

    write_head(c, response);
    borrowed_body body = {.bytes = response->body, .release = response->release, .context = response->release_context};
    if (!exchange_sends_body(x, response)) {
        borrowed_body_release(&body);
    } else if (body.release) {
        c->out_body = body;
    } else {
        buffer_append(&c->out, body.bytes);
    }
}

/* Answers a head that cannot become a request. */
static void reject(connection *c, int status, const error *why) {
    connection_report(c, why);
    connection_finish(c);
    slice message = slice_of(why->message);
    static const http_field retry = {"Retry-After", "1"};
    http_response response = {
        .status = status,
        .content_type = "text/plain; charset=utf-8",
        .headers = &retry,
        .header_count = status == 503 ? 1 : 0,
        .body.len = message.len + 1,
    };
    write_head(c, &response);
    buffer_append(&c->out, message);
    buffer_byte(&c->out, '\n');
}

/* The phases. Each takes one step, and returns false if it has to wait. */

static bool step_between(connection *c, http1 *h, const slice *input) {
    if (input->len && !connection_is_congested(c)) {
        h->message = (progress){0};
        llhttp_reset(&h->parser);
        h->current = exchange_create(c);
        if (!h->current) connection_finish(c);
        enter(h, IN_HEAD, http_server_read_deadline_ns(c->server));
        return true;
    }
    if (connection_has_output(c)) return false;
    if (h->phase_end_ns == NEVER_NS)
        h->phase_end_ns = http_server_now_ns(c->server) + c->server->options.idle_timeout_ns;
    if (c->input_ended || connection_is_overdue(c, h->phase_end_ns)) connection_finish(c);
    return false;
}

/* Returns 0, or the status to refuse the request with. */
static int check_head(http1 *h, error *err) {
    http_request *request = &h->current->request;
    if (h->parser.http_major != 1) {
        error_set(err, ERR_INVALID, "the request line must end in HTTP/1.1 or HTTP/1.0");
        return 505;
    }
    if (!exchange_parse_head(h->current, err)) return err->kind == ERR_BUSY ? 503 : 400;
    if (h->message.ended) {
        request->content_length = 0;
        return 0;
    }
    slice coding = http_header(request, "transfer-encoding"), expectation = http_header(request, "expect");
    if (coding.len && !slice_equal_nocase(coding, SLICE("chunked"))) {
        error_set(err, ERR_INVALID, "the only Transfer-Encoding is chunked; name compression in Content-Encoding");
        return 501;
    }
    if (expectation.len && !slice_equal_nocase(expectation, SLICE("100-continue"))) {
        error_set(err, ERR_INVALID, "the only value of Expect is 100-continue");
        return 417;
    }
    h->message.awaits_continue = expectation.len && h->parser.http_minor > 0;
    return 0;
}

static bool step_head(connection *c, http1 *h, slice *input) {
    error err;
    if (input->len == 0) {
        bool begun = h->current->head.len > 0; /* Some clients send a blank line after a body. */
        bool overdue = connection_is_overdue(c, h->phase_end_ns);
        /* Senders of telemetry drop what gets 408, and send again what gets 503. */
        if (begun && overdue) reject(c, h->parser.method == HTTP_POST ? 503 : 408, &exchange_slow_head);
        if (overdue || c->input_ended) connection_finish(c);
        return false;
    }
    if (!parse_line(h, input, &err)) {
        reject(c, err.kind == ERR_LIMIT ? 431 : 400, &err);
    } else if (h->message.head_ended) {
        int refusal = check_head(h, &err);
        if (refusal) {
            reject(c, refusal, &err);
        } else {
            h->message.framing_bytes = 0;
            enter(h, HANDLING, NEVER_NS);
            exchange_start(h->current);
        }
    }
    return true;
}

static bool step_body(connection *c, http1 *h, slice *input) {
    exchange *x = h->current;
    progress *m = &h->message;
    if (m->awaits_continue) buffer_append(&c->out, SLICE("HTTP/1.1 100 Continue\r\n\r\n"));
    m->awaits_continue = false;

    slice data;
    error err;
    if (m->ended || (m->data_left && exchange_body_space(x) == 0)) {
        exchange_deliver(x, m->ended);
    } else if (connection_is_overdue(c, x->body_deadline_ns) && input->len == 0) {
        m->keep_alive = false;
        exchange_time_out(x);
    } else if (input->len == 0) {
        if (!c->input_ended) return false;
        m->keep_alive = false;
        exchange_abandon(x, &(error){ERR_CANCELLED, "the client left before the end of the request's body"});
    } else if (parse_body(h, input, exchange_body_space(x), &data, &err)) {
        exchange_add_body(x, data);
    } else {
        m->keep_alive = false;
        exchange_abandon(x, &err);
    }
    return true;
}

static bool step_handling(connection *c, http1 *h, slice *input) {
    if (h->current->into) return step_body(c, h, input);
    if (!c->hung_up || h->current->abandoned) {
        h->phase_end_ns = NEVER_NS;
        return false;
    }
    if (h->phase_end_ns == NEVER_NS) h->phase_end_ns = http_server_now_ns(c->server) + HANG_UP_GRACE_NS;
    if (!connection_is_overdue(c, h->phase_end_ns)) return false;
    exchange_abandon(h->current, &(error){ERR_CANCELLED, "the client left before the answer"});
    return true;
}

static bool step_discarding(connection *c, http1 *h, slice *input) {
    progress *m = &h->message;
    if (m->ended) {
        enter(h, BETWEEN, NEVER_NS);
        return true;
    }
    if (input->len == 0) {
        if (c->input_ended || connection_is_overdue(c, h->phase_end_ns)) connection_finish(c);
        return false;
    }
    slice data;
    error ignored;
    size_t before = input->len;
    bool parsed = parse_body(h, input, SIZE_MAX, &data, &ignored);
    m->discarded_bytes += before - input->len;
    if (!parsed || m->discarded_bytes > CONNECTION_DISCARD_MAX_BYTES) connection_finish(c);
    return true;
}

static bool step(connection *c, http1 *h, slice *input) {
    switch (h->phase) {
    case BETWEEN: return step_between(c, h, input);
    case IN_HEAD: return step_head(c, h, input);
    case HANDLING: return step_handling(c, h, input);
    case DISCARDING: return step_discarding(c, h, input);
    }
    UNREACHABLE();
}

static size_t advance(connection *c, slice input) {
    http1 *h = c->state;
    slice rest = input;
    while (!c->finishing && step(c, h, &rest)) continue;

    c->deadline_ns = h->phase == HANDLING && h->current->into ? h->current->body_deadline_ns : h->phase_end_ns;
    bool idle = (h->phase == BETWEEN || h->phase == IN_HEAD) && !connection_has_output(c);
    c->idle_since_ns = idle ? MIN(c->idle_since_ns, http_server_now_ns(c->server)) : NEVER_NS;
    return input.len - rest.len;
}

static struct iovec destination(connection *c) {
    http1 *h = c->state;
    size_t space = h->phase == HANDLING ? MIN(exchange_body_space(h->current), h->message.data_left) : 0;
    return (struct iovec){space ? exchange_body_end(h->current) : NULL, space};
}

static bool open_http1(connection *c) {
    http1 *h = calloc(1, sizeof *h);
    if (!h) return false;
    llhttp_init(&h->parser, HTTP_REQUEST, &parser_settings);
    h->parser.data = h;
    enter(h, BETWEEN, NEVER_NS);
    c->state = h;
    return true;
}

static void close_http1(connection *c) {
    http1 *h = c->state;
    if (h->phase == HANDLING) {
        exchange_orphan(h->current);
    } else {
        exchange_discard(h->current);
    }
    free(h);
}

const http_protocol http1_protocol = {
    .read_bytes = READ_BYTES,
    .open = open_http1,
    .advance = advance,
    .destination = destination,
    .respond = respond,
    .close = close_http1,
};
