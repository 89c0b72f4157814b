#include "http/server.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/logger.h"
#include "http/connection.h"
#include "http/exchange.h"

/* The limit on the bodies that all HTTP/2 clients together have sent before a handler asked for them. */
#define EARLY_MAX_BYTES (16 * MIB)
#define ACCEPT_BATCH 64
#define ACCEPT_PAUSE_MS 100
/* A connection this fresh is probably about to send a request. */
#define EVICTION_MIN_IDLE_NS SECOND_NS

typedef struct acceptor {
    http_server *server;
    http_handler handler;
    int fd;
    uv_poll_t poll;
    SLIST_ENTRY(acceptor) link;
} acceptor;

const char *http_server_date(http_server *s) {
    time_t second = time(NULL);
    if (second != s->date_second) {
        struct tm parts;
        strftime(s->date, sizeof s->date, "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&second, &parts));
        s->date_second = second;
    }
    return s->date;
}

/* Accepting */

static void on_acceptable(uv_poll_t *poll, int status, int events);

static void resume_accepting(uv_timer_t *timer) {
    http_server *s = timer->data;
    acceptor *a;
    SLIST_FOREACH(a, &s->acceptors, link) uv_poll_start(&a->poll, UV_READABLE, on_acceptable);
}

/* The waiting client keeps the socket readable, so without a pause the loop would spin. */
static void pause_accepting(http_server *s) {
    acceptor *a;
    SLIST_FOREACH(a, &s->acceptors, link) uv_poll_stop(&a->poll);
    uv_timer_start(&s->accept_timer, resume_accepting, ACCEPT_PAUSE_MS, 0);
}

/* Closes the connection that has been idle longest. Returns false if none has been idle for long enough. */
static bool evict_idlest(http_server *s) {
    connection *idlest = NULL, *c;
    int64_t since_ns = http_server_now_ns(s) - EVICTION_MIN_IDLE_NS;
    LIST_FOREACH(c, &s->connections, link) {
        if (c->idle_since_ns > since_ns) continue;
        idlest = c;
        since_ns = c->idle_since_ns;
    }
    if (idlest) connection_close(idlest);
    return idlest != NULL;
}

static void on_acceptable(uv_poll_t *poll, int status, int events) {
    (void)events;
    acceptor *a = poll->data;
    http_server *s = a->server;
    bool can_accept = status >= 0;
    if (can_accept && s->connection_count >= s->options.max_connections) can_accept = evict_idlest(s);
    if (!can_accept) {
        pause_accepting(s);
        return;
    }
    for (int i = 0; i < ACCEPT_BATCH && s->connection_count < s->options.max_connections; i++) {
        struct sockaddr_storage peer;
        int fd = accept4(a->fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0) {
            connection_open(s, fd, (struct sockaddr *)&peer, a->handler);
            continue;
        }
        if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
            log_debug("cannot accept a connection: %s", strerror(errno));
            evict_idlest(s);
            pause_accepting(s);
        }
        return;
    }
}

bool http_server_accept(http_server *s, http_listener *listener, http_handler handler, error *err) {
    for (; listener->socket_count; listener->socket_count--) {
        acceptor *a = malloc(sizeof *a);
        if (!a) return error_no_memory(err);
        *a = (acceptor){.server = s, .handler = handler, .fd = listener->sockets[listener->socket_count - 1]};
        int status = uv_poll_init_socket(s->loop, &a->poll, a->fd);
        if (status < 0) {
            free(a);
            return error_fail(err, ERR_IO, "cannot watch a listening socket: %s", uv_strerror(status));
        }
        a->poll.data = a;
        SLIST_INSERT_HEAD(&s->acceptors, a, link);
        uv_poll_start(&a->poll, UV_READABLE, on_acceptable);
    }
    return true;
}

/* Stopping */

static void free_acceptor(uv_handle_t *handle) { free(handle->data); }

static void stop_listening(http_server *s) {
    uv_timer_stop(&s->accept_timer);
    while (!SLIST_EMPTY(&s->acceptors)) {
        acceptor *a = SLIST_FIRST(&s->acceptors);
        SLIST_REMOVE_HEAD(&s->acceptors, link);
        uv_close((uv_handle_t *)&a->poll, free_acceptor);
        close(a->fd);
    }
    s->phase = HTTP_SERVER_CLOSING;
}

static void wake_all(http_server *s) {
    connection *c;
    LIST_FOREACH(c, &s->connections, link) connection_wake(c);
}

static void on_grace_over(uv_timer_t *timer) {
    http_server *s = timer->data;
    stop_listening(s);
    while (!LIST_EMPTY(&s->connections)) connection_close(LIST_FIRST(&s->connections));
}

void http_server_stop(http_server *s, int64_t grace_ns) {
    if (s->phase != HTTP_SERVER_RUNNING) return;
    s->phase = HTTP_SERVER_DRAINING;
    uv_timer_start(&s->grace_timer, on_grace_over, (uint64_t)(grace_ns / MILLISECOND_NS), 0);
    wake_all(s);
}

static void on_handle_closed(uv_handle_t *handle) {
    http_server *s = handle->data;
    if (--s->open_handles) return;
    budget_destroy(&s->early_memory);
    mutex_destroy(&s->resumed_lock);
    free(s);
}

static void close_handles(http_server *s) {
    uv_handle_t *handles[] = {(uv_handle_t *)&s->accept_timer, (uv_handle_t *)&s->grace_timer,
                              (uv_handle_t *)&s->before_sleep, (uv_handle_t *)&s->resumed_signal};
    assert(LIST_EMPTY(&s->connections) && TAILQ_EMPTY(&s->woken));
    s->phase = HTTP_SERVER_CLOSED;
    s->open_handles = COUNT(handles);
    for (size_t i = 0; i < COUNT(handles); i++) uv_close(handles[i], on_handle_closed);
}

/* Running */

static void run_woken(http_server *s) {
    while (!TAILQ_EMPTY(&s->woken)) connection_run(TAILQ_FIRST(&s->woken));
}

static void before_sleep(uv_prepare_t *prepare) {
    http_server *s = prepare->data;
    run_woken(s);
    if (s->phase == HTTP_SERVER_DRAINING && s->preceding_stop_count == 0) {
        stop_listening(s);
        wake_all(s);
        run_woken(s);
    }
    if (s->phase == HTTP_SERVER_CLOSING && s->connection_count == 0 && s->request_count == 0) close_handles(s);
}

static void on_resumed(uv_async_t *async) { exchange_run_resumed(async->data); }

/* Returns how many files the process may open afterwards. */
static size_t raise_file_limit(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0) return SIZE_MAX;
    bool raised = setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) == 0;
    return raised ? files.rlim_max : files.rlim_cur;
}

http_server *http_server_create(uv_loop_t *loop, const http_options *options, error *err) {
    http_server *s = calloc(1, sizeof *s);
    int status = s ? uv_async_init(loop, &s->resumed_signal, on_resumed) : UV_ENOMEM;
    if (status < 0) {
        error_set(err, ERR_IO, "cannot start the HTTP server: %s", uv_strerror(status));
        free(s);
        return NULL;
    }
    size_t max_files = raise_file_limit();
    s->loop = loop;
    s->options = *options;
    s->options.max_connections = MIN(options->max_connections, max_files / 2);
    budget_init(&s->early_memory, "unread request bodies", EARLY_MAX_BYTES);
    s->early_account.from = &s->early_memory;
    TAILQ_INIT(&s->woken);
    STAILQ_INIT(&s->resumed);
    mutex_init(&s->resumed_lock);
    uv_timer_init(loop, &s->accept_timer);
    uv_timer_init(loop, &s->grace_timer);
    uv_prepare_init(loop, &s->before_sleep);
    s->accept_timer.data = s->grace_timer.data = s->before_sleep.data = s->resumed_signal.data = s;
    uv_prepare_start(&s->before_sleep, before_sleep);
    return s;
}
