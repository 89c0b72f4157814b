/* channel.h: the messages between the console and its worker, over a stream socket.
 *
 * Both ends are the same program, so a message is a header, a struct as it lies in memory, and perhaps more bytes. */
#pragma once

#include "store/console/console.h"

typedef enum {
    /* To the worker. */
    MESSAGE_QUERY, /* query_message, and the SQL. */
    MESSAGE_ROWS,  /* rows_message, and the cells. */
    /* From it. */
    MESSAGE_WANT,   /* want_message. It ends the answer to the one before. */
    MESSAGE_COLUMN, /* sql_type, and the name. */
    MESSAGE_RESULT, /* One row, as a JSON array. */
    MESSAGE_DONE,   /* One byte: whether the result was cut. */
    MESSAGE_FAILED, /* error. */
} message_type;

typedef struct {
    uint64_t dialect;
    uint64_t memory_bytes, row_limit;
    uint64_t rows_at_most[SIGNAL_COUNT];
} query_message;

typedef struct {
    uint64_t number; /* Counts the wants, so that rows for an earlier one can be told apart. */
    uint64_t signal;
    uint64_t columns; /* A bit for each of the view's. */
    row_place from;
} want_message;

/* The cells follow row by row, in the view's order. Each starts with a varint: CELL_IS_NULL; or CELL_AS_IN_ROW(n) to
 * repeat that of an earlier row of this message; or CELL_OF_SIZE(n), with n bytes of text or the 8 of a number. */
typedef struct {
    uint64_t want; /* Its number. */
    uint32_t count, is_last;
    row_place next;
} rows_message;

#define CELL_IS_NULL 0
#define CELL_AS_IN_ROW(n) ((uint64_t)(n) << 1 | 1)
#define CELL_OF_SIZE(n) (((uint64_t)(n) + 1) << 1)

/* Messages are sent once they come to this size, which a socket's buffer holds. */
#define CHANNEL_BATCH_BYTES (96 * KIB)
#define CHANNEL_BATCH_ROWS 2048

typedef struct {
    int fd;
    buffer in, out;
    size_t taken, sent; /* Of `in` and `out`. */
    bool ended;         /* The other end has gone. */
} channel;

typedef struct {
    message_type type;
    slice body;
} message;

void channel_init(channel *c, int fd, account *memory);
void channel_close(channel *c);

/* Queues a message of these two parts. */
void channel_put(channel *c, message_type type, slice fixed, slice rest);
static inline size_t channel_unsent(const channel *c) { return c->out.len - c->sent; }

/* Each makes one call, which blocks if the socket does. They are false if memory is refused. */
bool channel_send(channel *c, error *err);
bool channel_receive(channel *c, error *err);

/* The next message that has arrived whole, if any. It lasts until channel_receive. */
bool channel_next(channel *c, message *out);
/* Takes a struct off the front of a message's body. False if that is too short. */
bool message_take(message *m, void *fixed, size_t size);
