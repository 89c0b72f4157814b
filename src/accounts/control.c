/* Each side sends one JSON object and then shuts its half of the connection. The answer has "output" or "error". */
#include "accounts/control.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/logger.h"

/* The list of all users fits. */
#define MESSAGE_MAX_BYTES MIB
/* The server may be busy with other passwords, but the command has its message ready when it connects. */
#define COMMAND_TIMEOUT_S 60
#define SERVER_TIMEOUT_S 5

struct control {
    accounts *accounts;
    int socket;
    pthread_t thread;
};

typedef struct {
    struct sockaddr_un address;
    socklen_t size;
    uid_t owner; /* The owner of the folder's lock file, which the first server has made. */
} socket_address;

static bool find_address(const char *data_dir, socket_address *where, error *err) {
    fs_path path;
    struct stat lock;
    if (stat(fs_join(&path, data_dir, "lock"), &lock) != 0) return error_errno(err, "%s", path.text);
    *where = (socket_address){.address.sun_family = AF_UNIX, .owner = lock.st_uid};
    int length = snprintf(where->address.sun_path + 1, sizeof where->address.sun_path - 1, "pintail/%jx/%jx",
                          (uintmax_t)lock.st_dev, (uintmax_t)lock.st_ino);
    where->size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
    return true;
}

static bool peer_is_root_or(int fd, uid_t owner) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && (peer.uid == 0 || peer.uid == owner);
}

static void set_timeout(int fd, time_t seconds) {
    struct timeval timeout = {seconds};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
}

static bool send_message(int fd, const json_t *message, error *err) {
    char *text = json_dumps(message, JSON_COMPACT);
    if (!text) return error_no_memory(err);
    bool ok = true;
    for (slice rest = slice_of(text); ok && rest.len;) {
        ssize_t sent = send(fd, rest.ptr, rest.len, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) ok = error_errno(err, "send");
        if (sent > 0) rest = slice_tail(rest, sent);
    }
    free(text);
    shutdown(fd, SHUT_WR);
    return ok;
}

/* Reads until the other side shuts its half, or until `text` can take no more. */
static bool receive_text(int fd, buffer *text, error *err) {
    while (text->len < MESSAGE_MAX_BYTES) {
        if (!buffer_reserve(text, 4 * KIB)) break;
        ssize_t got = recv(fd, text->data + text->len, text->capacity - text->len, 0);
        if (got == 0) break;
        if (got < 0 && errno != EINTR) return error_errno(err, "receive");
        if (got > 0) text->len += got;
    }
    return true;
}

/* `*message` is NULL after a failure. */
static bool receive_message(int fd, json_t **message, error *err) {
    buffer text = {0};
    *message = NULL;
    if (receive_text(fd, &text, err)) {
        *message = json_loadb(buffer_slice(&text).ptr, text.len, 0, NULL);
        if (!*message) error_set(err, ERR_IO, "the connection ended early");
    }
    buffer_free(&text);
    return *message != NULL;
}

/* The server's side */

static void answer(control *c, int fd) {
    json_t *command;
    buffer output = {0};
    error err;
    set_timeout(fd, SERVER_TIMEOUT_S);
    bool ok = receive_message(fd, &command, &err) && control_run(c->accounts, command, &output, &err);
    slice text = ok ? buffer_slice(&output) : slice_of(err.message);
    if (ok && json_object_get(command, "email")) log_info("pintail user: %.*s", SLICE_ARGS(slice_trim(text)));
    json_t *reply = json_pack("{s:s%}", ok ? "output" : "error", text.ptr, text.len);
    if (!send_message(fd, reply, &err)) log_debug("pintail user: %s", err.message);
    json_decref(reply);
    json_decref(command);
    buffer_free(&output);
}

static void *serve(void *context) {
    control *c = context;
    pthread_setname_np(pthread_self(), "control");
    for (;;) {
        int fd = accept4(c->socket, NULL, NULL, SOCK_CLOEXEC);
        if (fd >= 0) {
            if (peer_is_root_or(fd, geteuid())) answer(c, fd);
            close(fd);
        } else if (errno == EINVAL) { /* It has been shut down. */
            return NULL;
        } else if (errno != EINTR) { /* Out of descriptors or of memory, for now. */
            nanosleep(&(struct timespec){.tv_nsec = 100 * MILLISECOND_NS}, NULL);
        }
    }
}

bool control_open(accounts *a, const char *data_dir, control **out, error *err) {
    socket_address where;
    if (!find_address(data_dir, &where, err)) return false;
    control *c = malloc(sizeof *c);
    if (!c) return error_no_memory(err);
    *c = (control){.accounts = a, .socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    if (c->socket >= 0 && bind(c->socket, (struct sockaddr *)&where.address, where.size) == 0 &&
        listen(c->socket, SOMAXCONN) == 0) {
        errno = pthread_create(&c->thread, NULL, serve, c);
        if (errno == 0) {
            *out = c;
            return true;
        }
    }
    error_set_errno(err, "cannot listen on a local socket");
    if (c->socket >= 0) close(c->socket);
    free(c);
    return false;
}

void control_close(control *c) {
    if (!c) return;
    shutdown(c->socket, SHUT_RDWR);
    pthread_join(c->thread, NULL);
    close(c->socket);
    free(c);
}

/* The command's side */

static bool exchange(int fd, const socket_address *where, const json_t *command, json_t **reply, error *err) {
    set_timeout(fd, COMMAND_TIMEOUT_S);
    if (connect(fd, (const struct sockaddr *)&where->address, where->size) != 0) return error_errno(err, "connect");
    if (!peer_is_root_or(fd, where->owner)) return error_fail(err, ERR_IO, "it runs as another user than the folder's");
    return send_message(fd, command, err) && receive_message(fd, reply, err);
}

bool control_send(const char *data_dir, const json_t *command, buffer *out, error *err) {
    socket_address where;
    if (!find_address(data_dir, &where, err)) return false;
    json_t *reply = NULL;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool ok;
    if (fd < 0) {
        ok = error_errno(err, "socket");
    } else {
        ok = exchange(fd, &where, command, &reply, err);
        close(fd);
    }
    if (!ok)
        return error_wrap(err,
                          "a server has %s, and cannot be reached; run this as its user and in its container, or "
                          "stop it first",
                          data_dir);
    slice refusal = member_text(reply, "error");
    buffer_append(out, member_text(reply, "output"));
    ok = buffer_ok(out, err);
    if (refusal.len) ok = error_fail(err, ERR_INVALID, "%s", refusal.ptr);
    json_decref(reply);
    return ok;
}
