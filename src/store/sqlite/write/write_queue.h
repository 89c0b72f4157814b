/* write_queue.h: all that passes between the writer's thread and the others. Writes and other requests go in, and
 * statistics come out.
 *
 * The queue has one lock, which every function takes for itself and under which it takes no other. The statistics are
 * under the same lock as the requests, so that `digesting` is true from the moment a request is made. */
#pragma once

#include "base/buffer.h"
#include "store/engine.h"
#include "store/summary/history.h"

typedef struct write_queue write_queue;

/* Returns NULL if there is no memory. */
write_queue *write_queue_create(void);
/* No write or import may be waiting. Accepts NULL. */
void write_queue_destroy(write_queue *q);

/* ---- For any thread. Each returns at once unless it says otherwise. ---- */

/* Queues a write, which the writer answers once it has committed or failed. */
void write_queue_append(write_queue *q, engine_write *write);
void write_queue_request_seal(write_queue *q);
/* Takes ownership of a list that retention_list_copy made. It replaces any that the writer has not taken yet. */
void write_queue_set_projects(write_queue *q, buffer projects);
/* Call this when reading a part has failed with `err`. If the error is damage, it asks the writer to repair the part
 * and returns true. Only the latest report is remembered; an earlier part is reported again when it is next read. */
bool write_queue_report_damage(write_queue *q, int64_t part_id, const error *err);
/* Blocks until the writer has filled in the result of the import. Only one call may be in progress. */
void write_queue_import(write_queue *q, history_import *import);
/* Tells the writer to stop once it has answered the writes that are queued. */
void write_queue_stop(write_queue *q);
/* Copies the statistics that the writer last published. `writable` tells only whether an append has failed lately. */
void write_queue_read_stats(write_queue *q, engine_stats *out);

/* ---- For the writer's thread ---- */

typedef struct {
    bool wants_seal;
    bool has_projects;
    buffer projects;         /* If `has_projects` is set, this is the new list, and belongs to whoever took it. */
    int64_t damaged_part_id; /* It is 0 if no damage has been reported. */
} write_requests;

/* Removes and returns the requests that wait. A report of damage is left in the queue unless `can_repair` is set. The
 * caller must act on the requests before it next publishes statistics. */
write_requests write_queue_take_requests(write_queue *q, bool can_repair);
/* Removes and returns the oldest writes as a list, or NULL if there is none. Their rows take at most `max_bytes`,
 * except that a larger write comes alone. */
engine_write *write_queue_take_writes(write_queue *q, size_t max_bytes);
/* Returns the import that waits, or NULL. It stays in the queue until write_queue_finish_import wakes its caller. */
history_import *write_queue_peek_import(write_queue *q);
void write_queue_finish_import(write_queue *q, bool ok);
/* Replaces the statistics. The store counts as unwritable until the steady clock reaches `unwritable_until_ns`. */
void write_queue_publish(write_queue *q, const engine_stats *stats, int64_t unwritable_until_ns);
/* Whether the writer has been told to stop and no write is left. */
bool write_queue_is_drained(write_queue *q);
/* Sleeps until something new arrives, or until the steady clock reaches `deadline_ns`. It returns at once if something
 * has arrived since the last call, so nothing is missed between looking at the queue and sleeping. */
void write_queue_wait(write_queue *q, int64_t deadline_ns);
