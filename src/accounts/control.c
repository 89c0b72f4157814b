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
/* The server may be busy with other passwords, but the command has its order ready when it connects. */
#define COMMAND_PATIENCE_SECONDS 60
#define SERVER_PATIENCE_SECONDS 5

struct control {
    accounts *accounts;
    int socket;
    pthread_t thread;
};

typedef struct {
    struct sockaddr_un address;
    socklen_t size;
    uid_t owner; /* Of the lock, which the first server has made. */
} meeting_place;

static bool find_place(const char *data_dir, meeting_place *place, error *err) {
    fs_path path;
    struct stat lock;
    if (stat(fs_join(&path, data_dir, "lock"), &lock) != 0) return error_errno(err, "%s", path.text);
    *place = (meeting_place){.address.sun_family = AF_UNIX, .owner = lock.st_uid};
    int length = snprintf(place->address.sun_path + 1, sizeof place->address.sun_path - 1, "pintail/%jx/%jx",
                          (uintmax_t)lock.st_dev, (uintmax_t)lock.st_ino);
    place->size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
    return true;
}

static bool peer_is_root_or(int fd, uid_t owner) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && (peer.uid == 0 || peer.uid == owner);
}

static void set_patience(int fd, time_t seconds) {
    struct timeval patience = {seconds};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
}

static bool send_message(int fd, const json_t *message, error *err) {
    char *text = json_dumps(message, JSON_COMPACT);
    if (!text) return error_no_memory(err);
    bool ok = true;
    for (slice rest = slice_of(text); ok && rest.len;) {
        ssize_t sent = send(fd, rest.ptr, rest.len, MSG_NOSIGNAL);
        ok = sent >= 0 || errno == EINTR || error_errno(err, "send");
        if (sent > 0) rest = slice_tail(rest, sent);
    }
    free(text);
    shutdown(fd, SHUT_WR);
    return ok;
}

static bool receive_message(int fd, json_t **message, error *err) {
    buffer text = {0};
    bool ok = true;
    for (ssize_t got = 1; ok && got != 0 && text.len < MESSAGE_MAX_BYTES && buffer_reserve(&text, 4 * KIB);) {
        got = recv(fd, text.data + text.len, text.capacity - text.len, 0);
        ok = got >= 0 || errno == EINTR || error_errno(err, "receive");
        if (got > 0) text.len += got;
    }
    *message = ok ? json_loadb(buffer_slice(&text).ptr, text.len, 0, NULL) : NULL;
    buffer_free(&text);
    return ok && (*message || error_fail(err, ERR_IO, "the connection ended early"));
}

/* The server's side */

static void answer(control *c, int fd) {
    json_t *order;
    buffer output = {0};
    error err;
    set_patience(fd, SERVER_PATIENCE_SECONDS);
    bool ok = receive_message(fd, &order, &err) && control_run(c->accounts, order, &output, &err);
    slice text = ok ? buffer_slice(&output) : slice_of(err.message);
    if (ok && json_object_get(order, "email")) log_info("pintail user: %.*s", SLICE_ARGS(slice_trim(text)));
    json_t *reply = json_pack("{s:s%}", ok ? "output" : "error", text.ptr, text.len);
    if (!send_message(fd, reply, &err)) log_debug("pintail user: %s", err.message);
    json_decref(reply);
    json_decref(order);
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
    meeting_place place;
    if (!find_place(data_dir, &place, err)) return false;
    control *c = malloc(sizeof *c);
    if (!c) return error_no_memory(err);
    *c = (control){a, socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    if (c->socket >= 0 && bind(c->socket, (struct sockaddr *)&place.address, place.size) == 0 &&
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

static bool converse(int fd, const meeting_place *place, const json_t *order, json_t **reply, error *err) {
    set_patience(fd, COMMAND_PATIENCE_SECONDS);
    if (connect(fd, (const struct sockaddr *)&place->address, place->size) != 0) return error_errno(err, "connect");
    if (!peer_is_root_or(fd, place->owner)) return error_fail(err, ERR_IO, "it runs as another user than the folder's");
    return send_message(fd, order, err) && receive_message(fd, reply, err);
}

bool control_send(const char *data_dir, const json_t *order, buffer *out, error *err) {
    meeting_place place;
    if (!find_place(data_dir, &place, err)) return false;
    json_t *reply = NULL;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool ok = fd >= 0 ? converse(fd, &place, order, &reply, err) : error_errno(err, "socket");
    if (fd >= 0) close(fd);
    if (!ok)
        return error_wrap(err,
                          "a server has %s, and cannot be reached; run this as its user and in its container, or "
                          "stop it first",
                          data_dir);
    slice refusal = member_text(reply, "error");
    buffer_append(out, member_text(reply, "output"));
    ok = refusal.len ? error_fail(err, ERR_INVALID, "%s", refusal.ptr) : buffer_ok(out, err);
    json_decref(reply);
    return ok;
}
