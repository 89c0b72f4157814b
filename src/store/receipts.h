/* receipts.h: proof that a request is stored, so that the same request is not stored again when its sender retries.
 *
 * An engine commits a request's receipt together with its rows. So after any crash a receipt is there only if the rows
 * are, and the other way round. docs/formats/model.md gives the bytes. */
#pragma once

#include "base/budget.h"
#include "base/clock.h"
#include "base/hash.h"

/* Twice as long as a Collector goes on retrying by default. */
#define RECEIPT_LIFE_NS (10 * MINUTE_NS)

typedef struct {
    hash128 request;       /* The same for a request and its resends, and for no other. */
    int64_t time_ns;       /* Wall time. It is 0 in the receipt of a write that needs none. */
    uint32_t refused_rows; /* How many of the request's rows were not stored. */
    uint32_t untimed_rows; /* How many have no time of their own. Nothing tells those from new rows. */
} receipt;

_Static_assert(sizeof(receipt) == 32, "engines store a receipt as it is");

static inline bool receipt_is_set(const receipt *r) { return r->time_ns != 0; }

/* Whether a stored receipt of this time is recent, by the wall clock or by the measured time (base/trusted_clock.h).
 * So neither a step of the one nor a lag of the other makes an engine drop it early. */
bool receipt_time_is_recent(int64_t time_ns);

/* The recent receipts, in memory. One thread at a time may use a set. */
typedef struct receipt_set receipt_set;

/* The clock of a set, and of the receipts in it. It takes no steps, and no recent time of it is 0. */
static inline int64_t receipt_set_now_ns(void) { return clock_uptime_ns() + RECEIPT_LIFE_NS; }

/* It takes up to `max_bytes` from `memory`, as it grows. When it can grow no more, its oldest receipts make room.
 * Returns NULL without memory. */
receipt_set *receipt_set_create(budget *memory, size_t max_bytes);
void receipt_set_destroy(receipt_set *set); /* Takes NULL. */

/* Receipts are to be added in about the order of their times. One that is not recent is ignored. */
void receipt_set_add(receipt_set *set, const receipt *added, int64_t now_ns);
/* Adds one that an engine has stored, and so has a wall time, with the age that it has by now. */
void receipt_set_load(receipt_set *set, const receipt *stored);
bool receipt_set_find(const receipt_set *set, hash128 request, int64_t now_ns, receipt *out);
