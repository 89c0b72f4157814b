/* head.h: the rows that are in the write-ahead log but not yet in a segment, in memory, where scans see them.
 *
 * The head has a list of batches for each signal, in order of arrival. The committer adds to the end of a list, and the
 * sealer removes from its start. Every function but the first two needs the store's lock. */
#pragma once

#include "base/buffer.h"
#include "model/batch.h"
#include "store/native/store_lock.h"

typedef struct head head;

/* Returns NULL if there is no memory. */
head *head_create(const store_lock *lock);
/* Releases the batches. The head may be NULL. */
void head_destroy(head *h);

/* ---- Reading ---- */

typedef struct {
    batch *rows;
    int64_t arrived_ns; /* Steady time. */
} head_entry;

/* The unsealed rows of one signal. */
typedef struct {
    const head_entry *entries; /* The oldest is first. The array is valid only until the lock is released. */
    size_t count;
    size_t bytes, rows; /* The totals of the batches. */
} head_list;

head_list head_list_of(const head *h, signal_kind signal);
/* Each returns the total of all signals. */
size_t head_bytes(const head *h);
size_t head_rows(const head *h);
/* Returns the signal whose batches take the most memory. The head is not empty. */
signal_kind head_largest(const head *h);
/* Returns the signal that has the oldest batch. The head is not empty. */
signal_kind head_oldest(const head *h);

/* Every stored row with a lower sequence number than this is in the head or in a segment, and every later row will have
 * at least this one. */
uint64_t head_end_seq(const head *h);
/* Every row before this sequence number is sealed, so the WAL no longer needs it. */
uint64_t head_unsealed_seq(const head *h);

/* ---- Changing ---- */

/* Makes sure that so many batches of the signal can be added. */
bool head_reserve(head *h, signal_kind signal, size_t count, error *err);
/* Adds a batch that the WAL has just numbered, and takes a reference to it. Its place has been reserved. */
void head_add(head *h, batch *rows);

/* Like head_add, for a batch that is replayed. Its numbers come from the disk, so their order is not relied on. */
void head_restore(head *h, batch *rows);
/* Ends the replay. New rows will be numbered from `next_seq`. */
void head_end_restore(head *h, uint64_t next_seq);

/* Removes the signal's oldest batches, which are now sealed. Only the sealer may. It gets the head's references in
 * `removed`, and releases them once it has unlocked. */
void head_remove_oldest(head *h, signal_kind signal, size_t count, batch **removed);
