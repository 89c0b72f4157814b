/* pending.h: the records of a file that have been read and not shipped yet, in the order of their first lines.
 *
 * A record waits here for the pieces or the further lines that may belong to it. Several programs can write to one
 * file, so each writer has at most one record that waits, and those behind it wait their turn. */
#pragma once

#include "cli/import/joining.h"
#include "cli/import/limits.h"
#include "cli/import/line_reader.h"

typedef enum {
    PENDING_PIECES, /* Its first line is not whole yet, and `body` has what there is of it. */
    PENDING_QUOTED, /* It is a record of CSV that is inside a quote, and `body` has what there is of it. */
    PENDING_OPEN,   /* It is text that more lines may join, and `body` has its message. */
    PENDING_WHOLE,  /* It can be shipped. */
    PENDING_EMPTY,  /* The slot holds nothing: its line has joined another record, or turned out to be none. */
} pending_state;

typedef struct {
    pending_state state;
    line_mark start;
    envelope from; /* What Docker, the journal or syslog had put around its first line. */
    buffer body;
    join_state joining;
    int64_t observed_ns;  /* When it was read, if it has no time of its own. */
    int64_t last_line_ns; /* The time of its last line's envelope, or 0. */
    int64_t last_read_ns; /* The steady time at which its last line was read. Only a live import sets it. */
    log_builder entry;
} pending_record;

/* A ring of records. Zeroed, it is empty. */
typedef struct {
    pending_record slots[IMPORT_PENDING_MAX];
    size_t first, count;
} pending_queue;

void pending_free(pending_queue *q);

/* Returns a record by its age. The oldest is at index 0. */
pending_record *pending_at(pending_queue *q, size_t index);
/* Returns whether the oldest record must go before another line is read, whatever it waits for. */
bool pending_is_full(pending_queue *q);

/* Adds an empty record that is PENDING_EMPTY until the caller makes more of it. The queue must have a free slot. */
pending_record *pending_push(pending_queue *q, line_mark start);
void pending_drop_oldest(pending_queue *q);
/* Frees the slots of the newest records, as far as they are PENDING_EMPTY. */
void pending_drop_empty(pending_queue *q);

/* Returns the writer's record in this state, or NULL. */
pending_record *pending_find(pending_queue *q, uint64_t writer, pending_state state);
