/* channel.h: the messages between the console and its worker, over a stream socket.
 *
 * Both ends are the same program, so a message is a header, a struct as it lies in memory, and perhaps more bytes.
 *
 * The rows that answer one request are a *stream*. A query may have several open, and take rows from each by turns. So
 * that one which is not being read holds up no other, the server sends only a window ahead of what has been taken. */
#pragma once

#include "store/console/console.h"

/* Each comment says what the body of the message holds. */
typedef enum {
    /* These go to the worker. */
    MESSAGE_QUERY, /* A query_message, and the SQL. */
    MESSAGE_ROWS,  /* A stream_id, and what rows.h says. The last message of a stream has only the id. */
    /* These come from it. */
    MESSAGE_OPEN,   /* A new stream_id, and a view_request. */
    MESSAGE_TAKEN,  /* A stream_id, and a uint64_t: how many more bytes of rows the worker is done with. */
    MESSAGE_CLOSE,  /* A stream_id. Rows of that stream may still arrive, and are dropped. */
    MESSAGE_COLUMN, /* The sql_type of a column of the result, and its name. */
    MESSAGE_RESULT, /* One row of the result, as a JSON array. */
    MESSAGE_DONE,   /* One byte, which says whether the result was cut at the limit of rows. */
    MESSAGE_FAILED, /* An error. ERR_BUSY means that the worker ran out of memory. */
} message_type;

typedef struct {
    uint64_t type, size;
} message_header;

typedef struct {
    uint64_t dialect;
    uint64_t memory_bytes, row_limit;
    uint64_t is_first_run; /* If it is set, a query that lacks memory is run again with more. */
    uint64_t spill_bytes;  /* Unless this is 0, the worker has a file that may grow to this size. */
    uint64_t rows_at_most[SIGNAL_COUNT];
} query_message;

typedef uint64_t stream_id;

/* Each open stream costs the server a thread and a block. SQLite joins at most 64 tables. */
#define STREAMS_MAX 128
#define STREAM_WINDOW_BYTES (256 * KIB)

/* The rows of a result are sent once they come to this size. */
#define CHANNEL_BATCH_BYTES (96 * KIB)

/* One end of the socket, with what has been received and what is still to be sent. */
typedef struct {
    int fd;
    buffer in, out;
    size_t taken, sent; /* How many bytes of `in` and of `out` are done with. */
    bool ended;         /* The other end has gone. */
} console_channel;

typedef struct {
    message_type type;
    slice body;
} channel_message;

/* Takes ownership of the descriptor. `memory` may be NULL. */
void channel_init(console_channel *c, int fd, account *memory);
void channel_close(console_channel *c);

/* Queues a message whose body is these two parts. If there is no memory for it, `out` is marked as failed. */
void channel_put(console_channel *c, message_type type, slice fixed, slice rest);
/* Does the same, but leaves it to the caller to append the second part to `out`. */
void channel_begin(console_channel *c, message_type type, slice fixed, size_t rest_size);
static inline size_t channel_unsent(const console_channel *c) { return c->out.len - c->sent; }

/* Each makes one system call, which blocks if the socket does. They fail only if memory is refused; a socket that is
 * closed or broken sets `ended`. */
bool channel_send(console_channel *c, error *err);
bool channel_receive(console_channel *c, error *err);

/* Gives the next message if it has arrived whole. Its body is valid until the next channel_receive. */
bool channel_next(console_channel *c, channel_message *out);
/* Copies a struct from the front of a message's body, and removes it. Returns false if the body is too short. */
bool channel_unpack(channel_message *m, void *fixed, size_t size);

#define channel_fail_malformed(err) error_fail(err, ERR_IO, "the SQL query's process sent a malformed message")
