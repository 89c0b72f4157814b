/* channel.h: the messages between the console and its worker, over a stream socket.
 *
 * Both ends are the same program, so a message is a header, a struct as it lies in memory, and perhaps more bytes. */
#pragma once

#include "store/console/console.h"

/* Each comment says what the body of the message holds. */
typedef enum {
    /* These go to the worker. */
    MESSAGE_QUERY, /* A query_message, and the SQL. */
    MESSAGE_ROWS,  /* A rows_message, and the cells. */
    /* These come from it. */
    MESSAGE_READ,   /* A view_request. It ends the answer to the request before. */
    MESSAGE_COLUMN, /* The sql_type of a column of the result, and its name. */
    MESSAGE_RESULT, /* One row of the result, as a JSON array. */
    MESSAGE_DONE,   /* One byte, which says whether the result was cut at the limit of rows. */
    MESSAGE_FAILED, /* An error. */
} message_type;

typedef struct {
    uint64_t dialect;
    uint64_t memory_bytes, row_limit;
    uint64_t rows_at_most[SIGNAL_COUNT];
} query_message;

/* The worker asks for the rows of a view, from a position on. */
typedef struct {
    uint64_t number; /* Requests count from 1, so that rows which answer an earlier one can be told apart. */
    uint64_t signal;
    uint64_t columns; /* It has a bit for each of the view's columns that is wanted. */
    view_position from;
} view_request;

/* The cells follow this row by row, in the order of the view's columns. */
typedef struct {
    uint64_t request; /* The number of the request that it answers. */
    uint32_t count, is_last;
    view_position next;
} rows_message;

/* Each cell starts with one of these tags, as a varint. CELL_AS_IN_ROW(n) repeats the cell of an earlier row of the
 * same message. CELL_OF_SIZE(n) is followed by n bytes of text, or by the 8 of a number. */
#define CELL_IS_NULL 0
#define CELL_AS_IN_ROW(n) ((uint64_t)(n) << 1 | 1)
#define CELL_OF_SIZE(n) (((uint64_t)(n) + 1) << 1)

/* These take apart a tag that is not CELL_IS_NULL. */
static inline bool cell_tag_repeats(uint64_t tag) { return tag & 1; }
static inline size_t cell_tag_row(uint64_t tag) { return tag >> 1; }
static inline size_t cell_tag_size(uint64_t tag) { return (tag >> 1) - 1; }

/* Messages are sent once they come to this size, which a socket's buffer holds, or to this many rows. */
#define CHANNEL_BATCH_BYTES (96 * KIB)
#define CHANNEL_BATCH_ROWS 2048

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
static inline size_t channel_unsent(const console_channel *c) { return c->out.len - c->sent; }

/* Each makes one system call, which blocks if the socket does. They fail only if memory is refused; a socket that is
 * closed or broken sets `ended`. */
bool channel_send(console_channel *c, error *err);
bool channel_receive(console_channel *c, error *err);

/* Gives the next message if it has arrived whole. Its body is valid until the next channel_receive. */
bool channel_next(console_channel *c, channel_message *out);
/* Copies a struct from the front of a message's body, and removes it. Returns false if the body is too short. */
bool channel_unpack(channel_message *m, void *fixed, size_t size);
