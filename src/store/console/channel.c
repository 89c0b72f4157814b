#include "store/console/channel.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

void channel_init(console_channel *c, int fd, account *memory) {
    *c = (console_channel){.fd = fd, .in.account = memory, .out.account = memory};
}

void channel_close(console_channel *c) {
    close(c->fd);
    buffer_free(&c->in);
    buffer_free(&c->out);
}

void channel_begin(console_channel *c, message_type type, slice fixed, size_t rest_size) {
    if (c->sent >= channel_unsent(c)) { /* A queue that never runs empty must not grow for ever. */
        buffer_remove(&c->out, 0, c->sent);
        c->sent = 0;
    }
    message_header first = {.type = type, .size = fixed.len + rest_size};
    BUFFER_PUSH(&c->out, first);
    buffer_append(&c->out, fixed);
}

void channel_put(console_channel *c, message_type type, slice fixed, slice rest) {
    channel_begin(c, type, fixed, rest.len);
    buffer_append(&c->out, rest);
}

static bool may_work_later(void) { return errno == EAGAIN || errno == EINTR; }

bool channel_send(console_channel *c, error *err) {
    if (!buffer_ok(&c->out, err)) return false;
    if (channel_unsent(c) == 0) return true;
    ssize_t size = send(c->fd, c->out.data + c->sent, channel_unsent(c), MSG_NOSIGNAL);
    c->ended |= size < 0 && !may_work_later();
    c->sent += (size_t)MAX(size, 0);
    assert(c->sent <= c->out.len);
    if (c->sent == c->out.len) {
        c->sent = 0;
        c->out.len = 0;
    }
    return true;
}

bool channel_receive(console_channel *c, error *err) {
    assert(c->taken <= c->in.len);
    if (c->taken) {
        c->in.len -= c->taken;
        memmove(c->in.data, c->in.data + c->taken, c->in.len);
        c->taken = 0;
    }
    if (!buffer_reserve(&c->in, CHANNEL_BATCH_BYTES)) return buffer_ok(&c->in, err);
    ssize_t size = read(c->fd, c->in.data + c->in.len, c->in.capacity - c->in.len);
    c->ended |= size == 0 || (size < 0 && !may_work_later());
    c->in.len += (size_t)MAX(size, 0);
    return true;
}

bool channel_next(console_channel *c, channel_message *out) {
    message_header first;
    channel_message rest = {.body = slice_tail(buffer_slice(&c->in), c->taken)};
    if (!channel_unpack(&rest, &first, sizeof first) || first.size > rest.body.len) return false;
    *out = (channel_message){.type = (message_type)first.type, .body = slice_head(rest.body, first.size)};
    c->taken += sizeof first + first.size;
    return true;
}

bool channel_unpack(channel_message *m, void *fixed, size_t size) {
    if (m->body.len < size) return false;
    memcpy(fixed, m->body.ptr, size);
    m->body = slice_tail(m->body, size);
    return true;
}
