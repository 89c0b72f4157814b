#include "store/console/channel.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    uint64_t type, size;
} header;

void channel_init(channel *c, int fd, account *memory) {
    *c = (channel){.fd = fd, .in.account = memory, .out.account = memory};
}

void channel_close(channel *c) {
    close(c->fd);
    buffer_free(&c->in);
    buffer_free(&c->out);
}

void channel_put(channel *c, message_type type, slice fixed, slice rest) {
    header first = {type, fixed.len + rest.len};
    BUFFER_PUSH(&c->out, first);
    buffer_append(&c->out, fixed);
    buffer_append(&c->out, rest);
}

static bool may_work_later(void) { return errno == EAGAIN || errno == EINTR; }

bool channel_send(channel *c, error *err) {
    if (!buffer_ok(&c->out, err)) return false;
    ssize_t size = send(c->fd, c->out.data + c->sent, channel_unsent(c), MSG_NOSIGNAL);
    c->ended |= size < 0 && !may_work_later();
    c->sent += (size_t)MAX(size, 0);
    if (c->sent == c->out.len) c->sent = c->out.len = 0;
    return true;
}

bool channel_receive(channel *c, error *err) {
    if (c->taken) memmove(c->in.data, c->in.data + c->taken, c->in.len -= c->taken);
    c->taken = 0;
    if (!buffer_reserve(&c->in, CHANNEL_BATCH_BYTES)) return buffer_ok(&c->in, err);
    ssize_t size = read(c->fd, c->in.data + c->in.len, c->in.capacity - c->in.len);
    c->ended |= size == 0 || (size < 0 && !may_work_later());
    c->in.len += (size_t)MAX(size, 0);
    return true;
}

bool channel_next(channel *c, message *out) {
    header first;
    message rest = {.body = slice_tail(buffer_slice(&c->in), c->taken)};
    if (!message_take(&rest, &first, sizeof first) || first.size > rest.body.len) return false;
    *out = (message){(message_type)first.type, slice_head(rest.body, first.size)};
    c->taken += sizeof first + first.size;
    return true;
}

bool message_take(message *m, void *fixed, size_t size) {
    if (m->body.len < size) return false;
    memcpy(fixed, m->body.ptr, size);
    m->body = slice_tail(m->body, size);
    return true;
}
