/* The socket is polled rather than wrapped in a libuv stream, for two things that streams lack: one readv that fills a
 * request's body and catches what follows it, and notice of a hang-up while reading is paused. */
#include "http/connection.h"

#include <assert.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#define CONGESTED_BYTES (64 * KIB)
#define KEPT_OUTPUT_BYTES (4 * KIB)
/* How long a finished connection waits for a silent client to close its side. */
#define LINGER_NS SECOND_NS
/* This many bytes are enough to tell the protocols apart. */
#define SNIFF_BYTES 3
#define SNIFF_READ_BYTES (16 * KIB)
#define HTTP2_PREFACE "PRI"
#define TLS_HANDSHAKE "\x16\x03"

void borrowed_body_release(borrowed_body *body) {
    borrowed_body released = *body;
    *body = (borrowed_body){0};
    if (released.release) released.release(released.context);
}

bool connection_is_congested(const connection *c) { return c->out.len >= CONGESTED_BYTES || c->out_body.bytes.len; }

void connection_report(connection *c, const error *why) {
    if (c->handler.on_reject) c->handler.on_reject(c->handler.context, c->peer, why);
}

void connection_wake(connection *c) {
    if (c->woken) return;
    c->woken = true;
    TAILQ_INSERT_TAIL(&c->server->woken, c, woken_link);
}

static void unqueue(connection *c) {
    if (!c->woken) return;
    c->woken = false;
    TAILQ_REMOVE(&c->server->woken, c, woken_link);
}

/* Closing */

static void end_protocol(connection *c) {
    if (c->protocol) c->protocol->close(c);
    c->protocol = NULL;
    c->state = NULL;
}

static void on_handle_closed(uv_handle_t *handle) {
    connection *c = handle->data;
    if (--c->open_handles == 0) free(c);
}

void connection_close(connection *c) {
    end_protocol(c);
    borrowed_body_release(&c->out_body);
    buffer_free(&c->in);
    buffer_free(&c->out);
    tls_close(c->tls);
    unqueue(c);
    LIST_REMOVE(c, link);
    assert(c->server->connection_count > 0);
    c->server->connection_count--;
    uv_close((uv_handle_t *)&c->poll, on_handle_closed);
    uv_close((uv_handle_t *)&c->timer, on_handle_closed);
    close(c->fd);
}

/* Closing a socket with unread input resets it, and a reset can destroy an answer that the client has not read yet. So
 * we end our side and drop input until the client ends its own. Returns false when it is time to close. */
static bool linger(connection *c, bool got_input) {
    int64_t now_ns = http_server_now_ns(c->server);
    c->idle_since_ns = NEVER_NS;
    if (connection_has_output(c)) {
        c->deadline_ns = NEVER_NS;
        return c->discarded_bytes <= CONNECTION_DISCARD_MAX_BYTES;
    }
    if (c->input_ended) return false;
    bool is_first = !c->shut_down;
    if (is_first) {
        c->linger_end_ns = http_server_read_deadline_ns(c->server);
        if (c->tls) tls_end_output(c->tls);
        if (shutdown(c->fd, SHUT_WR) != 0) return false;
        c->shut_down = true;
    }
    if (is_first || got_input) c->deadline_ns = MIN(now_ns + LINGER_NS, c->linger_end_ns);
    return now_ns < c->deadline_ns && c->discarded_bytes <= CONNECTION_DISCARD_MAX_BYTES;
}

/* Writing */

static void drop_sent(connection *c, size_t bytes) {
    size_t own = MIN(bytes, c->out.len - c->sent_bytes);
    assert(bytes - own <= c->out_body.bytes.len);
    c->sent_bytes += own;
    c->out_body.bytes = slice_tail(c->out_body.bytes, bytes - own);
    if (c->out_body.bytes.len == 0) borrowed_body_release(&c->out_body);
    if (c->sent_bytes < c->out.len) return;
    c->sent_bytes = 0;
    buffer_clear(&c->out);
    if (c->out.capacity > KEPT_OUTPUT_BYTES) buffer_free(&c->out);
}

/* Sends what the socket takes. Returns false if the client is gone, or reads too slowly. */
static bool flush(connection *c) {
    if (c->out.failed) return false;
    if (!connection_has_output(c)) return true;
    struct iovec parts[] = {{c->out.len ? c->out.data + c->sent_bytes : NULL, c->out.len - c->sent_bytes},
                            {(void *)c->out_body.bytes.ptr, c->out_body.bytes.len}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT(parts)};
    ssize_t sent = c->tls ? tls_write(c->tls, parts, COUNT(parts)) : sendmsg(c->fd, &message, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) return false;
    size_t bytes = (size_t)MAX(sent, 0);
    drop_sent(c, bytes);

    if (!connection_has_output(c)) {
        c->write_deadline_ns = NEVER_NS;
    } else if (c->write_deadline_ns == NEVER_NS) {
        c->write_deadline_ns = http_server_read_deadline_ns(c->server);
    } else {
        c->write_deadline_ns = http_server_paced_deadline_ns(c->server, c->write_deadline_ns, bytes);
    }
    return http_server_now_ns(c->server) < c->write_deadline_ns;
}

/* Advancing */

static void choose_protocol(connection *c, slice input) {
    if (input.len < SNIFF_BYTES) {
        if (c->input_ended || connection_is_overdue(c, c->deadline_ns)) connection_finish(c);
    } else if (!c->tls && slice_starts_with(input, SLICE(TLS_HANDSHAKE))) {
        connection_report(c, &(error){ERR_UNSUPPORTED, "the client speaks TLS, and this port does not"});
        connection_finish(c);
    } else {
        c->protocol = slice_starts_with(input, SLICE(HTTP2_PREFACE)) ? &http2_protocol : &http1_protocol;
        assert(c->protocol->read_bytes >= TLS_RECORD_BYTES && c->protocol->read_bytes <= HTTP_READ_MAX_BYTES);
        if (c->protocol->open(c)) return;
        c->protocol = NULL;
        connection_finish(c);
    }
}

/* Offers the protocol what it left before and then `fresh`, and keeps what it leaves now. */
static void offer(connection *c, slice fresh) {
    bool kept = c->in.data != NULL;
    if (kept) buffer_append(&c->in, fresh);
    slice input = kept ? buffer_slice(&c->in) : fresh;
    assert(input.ptr);
    if (!c->protocol && !c->finishing) choose_protocol(c, input);
    if (c->protocol && !c->finishing) input = slice_tail(input, c->protocol->advance(c, input));

    if (c->finishing) {
        end_protocol(c);
        c->discarded_bytes += input.len;
        input.len = 0;
    }
    if (input.len == 0) {
        buffer_free(&c->in);
    } else if (kept) {
        memmove(c->in.data, input.ptr, input.len);
        c->in.len = input.len;
    } else {
        buffer_append(&c->in, input);
    }
}

static void on_ready(uv_poll_t *poll, int status, int events);

/* This reads before it judges a deadline: if it is this process that was held up, the client's bytes may have been
 * waiting. */
static void on_timer(uv_timer_t *timer) {
    connection *c = timer->data;
    c->timer_ns = NEVER_NS;
    on_ready(&c->poll, 0, UV_READABLE);
}

static bool handshake_needs_output(const connection *c) {
    return c->tls && !c->shut_down && tls_read_needs_output(c->tls);
}

/* Tells the loop which events to wait for, and until when. */
static void watch(connection *c) {
    bool wants_input = !c->input_ended && (c->in.len == 0 || !c->protocol);
    bool wants_output = connection_has_output(c) || handshake_needs_output(c);
    int events = (wants_input ? UV_READABLE : 0) | (wants_output ? UV_WRITABLE : 0) | (c->hung_up ? 0 : UV_DISCONNECT);
    if (events != c->watched_events) uv_poll_start(&c->poll, events, on_ready);
    c->watched_events = events;

    /* A deadline that moves later, as with every request, leaves the timer alone: it fires early and is set again. */
    int64_t due_ns = MIN(c->deadline_ns, c->write_deadline_ns);
    if (due_ns >= c->timer_ns) return;
    c->timer_ns = due_ns;
    int64_t wait_ns = MAX(due_ns - http_server_now_ns(c->server), 1);
    uv_timer_start(&c->timer, on_timer, (uint64_t)((wait_ns + MILLISECOND_NS - 1) / MILLISECOND_NS), 0);
}

/* Passes `fresh` input to the protocol and sends its output, again and again while that unblocks it. Then it either
 * waits for more or closes the connection. */
static void run(connection *c, slice fresh) {
    bool got_input = fresh.len > 0, alive, drained;
    do {
        offer(c, fresh);
        unqueue(c);
        fresh = SLICE("");
        bool had_output = connection_has_output(c);
        alive = !c->in.failed && flush(c);
        drained = had_output && !connection_has_output(c);
    } while (alive && drained && c->protocol);

    if (alive && c->finishing) alive = linger(c, got_input);
    if (alive && !(c->server->phase == HTTP_SERVER_CLOSING && c->idle_since_ns != NEVER_NS)) {
        watch(c);
    } else {
        connection_close(c);
    }
}

void connection_run(connection *c) { run(c, SLICE("")); }

/* Reading */

/* Decides by the first byte whether the client speaks TLS, and leaves that byte in the socket. It returns as read(2)
 * does, but never with any bytes. */
static ssize_t choose_encryption(connection *c) {
    char first;
    ssize_t got = recv(c->fd, &first, 1, MSG_PEEK);
    if (got <= 0) return got;
    c->may_be_tls = false;
    bool is_tls = first == TLS_HANDSHAKE[0];
    if (is_tls) c->tls = tls_open(c->server->options.tls, c->fd);
    errno = is_tls && !c->tls ? ENOMEM : EAGAIN;
    return -1;
}

/* Reads as readv(2) does, but it may empty the first part and use only the second. */
static ssize_t read_parts(connection *c, struct iovec parts[static 2]) {
    if (c->may_be_tls) return choose_encryption(c);
    if (!c->tls || c->shut_down) return readv(c->fd, parts, 2);
    if (parts[0].iov_len < TLS_RECORD_BYTES) parts[0].iov_len = 0;
    error err;
    ssize_t got = tls_read(c->tls, parts[parts[0].iov_len ? 0 : 1], &err);
    if (got < 0 && errno == EPROTO) {
        err.kind = ERR_UNSUPPORTED;
        connection_report(c, &err);
        errno = EPROTO;
    }
    return got;
}

static void receive(connection *c) {
    const http_protocol *p = c->protocol;
    struct iovec parts[] = {{0}, {c->server->scratch, p ? p->read_bytes : SNIFF_READ_BYTES}};
    if (p && p->destination && !c->finishing) parts[0] = p->destination(c);
    ssize_t got = read_parts(c, parts);
    if (got < 0 && errno != EAGAIN && errno != EINTR) {
        connection_close(c);
        return;
    }
    if (got == 0) {
        c->hung_up = true;
        c->input_ended = true;
    }
    size_t bytes = (size_t)MAX(got, 0);
    size_t placed = MIN(bytes, parts[0].iov_len);
    if (placed) {
        size_t used = p->advance(c, (slice){parts[0].iov_base, placed});
        assert(used == placed);
    }
    run(c, (slice){c->server->scratch, bytes - placed});
}

static void on_ready(uv_poll_t *poll, int status, int events) {
    connection *c = poll->data;
    if (events & UV_DISCONNECT) c->hung_up = true;
    if (status < 0) {
        connection_close(c);
    } else if ((events & c->watched_events & UV_READABLE) || handshake_needs_output(c)) {
        receive(c);
    } else {
        connection_run(c);
    }
}

void connection_open(http_server *s, int fd, const struct sockaddr *peer, http_handler handler) {
    connection *c = calloc(1, sizeof *c);
    if (!c || uv_poll_init_socket(s->loop, &c->poll, fd) < 0) {
        free(c);
        close(fd);
        return;
    }
    uv_timer_init(s->loop, &c->timer);
    c->poll.data = c->timer.data = c;
    c->open_handles = 2;
    c->server = s;
    c->handler = handler;
    c->fd = fd;
    c->may_be_tls = s->options.tls != NULL;
    c->idle_since_ns = http_server_now_ns(s);
    c->deadline_ns = c->idle_since_ns + MIN(s->options.idle_timeout_ns, s->options.read_timeout_ns);
    c->timer_ns = c->write_deadline_ns = NEVER_NS;
    uv_ip_name(peer, c->peer, sizeof c->peer);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    LIST_INSERT_HEAD(&s->connections, c, link);
    s->connection_count++;
    watch(c);
}
