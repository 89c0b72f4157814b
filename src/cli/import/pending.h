/* pending.h: the records of a file that have been read and not shipped yet, in the order of their first lines.
 *
 * A record waits here for the pieces or the further lines that may belong to it. Several programs can write to one
 * file, so each writer has at most one record that waits, and those behind it wait their turn. */
#pragma once

#include "cli/import/joining.h"
#include "cli/import/limits.h"
#include "cli/import/line_reader.h"

typedef enum {
    HELD_PIECES, /* Its first line is not whole yet, and `body` has what there is of it. */
    HELD_QUOTED, /* The same for a record of CSV that is inside a quote. */
    HELD_OPEN,   /* It is text that more lines may join, and `body` has its message. */
    HELD_WHOLE,
    HELD_GONE, /* It has joined another record, or turned out to be none. */
} held_state;

typedef struct {
    held_state state;
    line_mark start;
    envelope from;
    buffer body;
    join_state joining;
    int64_t observed_ns;  /* Set in the place of a time. */
    int64_t last_line_ns; /* The time of its last line's envelope, or 0. */
    int64_t last_read_ns; /* Steady time, and only in a live import. */
    log_builder entry;
} held_record;

/* Zero is an empty queue. */
typedef struct {
    held_record slots[IMPORT_HELD_MAX];
    size_t first, count;
} held_queue;

void held_free(held_queue *q);

/* The oldest record is at index 0. */
held_record *held_at(held_queue *q, size_t index);
/* Whether the oldest record must go before another line is read, whatever it waits for. */
bool held_is_full(held_queue *q);

/* Adds an empty record that is HELD_GONE until the caller makes more of it. The queue must have room. */
held_record *held_push(held_queue *q, line_mark start);
void held_drop_oldest(held_queue *q);
/* Gives back the places of the newest records, as far as they are HELD_GONE. */
void held_drop_gone(held_queue *q);

/* The writer's record in this state, or NULL. */
held_record *held_find(held_queue *q, uint64_t writer, held_state state);
