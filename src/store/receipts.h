/* receipts.h: proof that a request is stored, so that the same request is not stored again when its sender retries.
 *
 * An engine commits a request's receipt together with its rows. So after any crash a receipt is there only if the rows
 * are, and the other way round. docs/formats/model.md gives the bytes. */
#pragma once

#include "base/budget.h"
#include "base/clock.h"
#include "base/hash.h"

/* A receipt counts for twice as long as a Collector goes on retrying by default. */
#define RECEIPT_LIFE_NS (10 * MINUTE_NS)

typedef struct {
    hash128 request;       /* This hash is the same for a request and its resends, and for no other. */
    int64_t time_ns;       /* Wall time. It is 0 in the receipt of a write that needs none. */
    uint32_t refused_rows; /* How many of the request's rows were not stored. */
    uint32_t untimed_rows; /* How many have no time of their own, so that a resend of them looks like new rows. */
} receipt;

_Static_assert(sizeof(receipt) == 32, "engines store a receipt as it is");

static inline bool receipt_is_set(const receipt *r) { return r->time_ns != 0; }

/* Whether a stored receipt of this time is recent, by the wall clock or by the measured time (base/trusted_clock.h).
 * So neither a step of the one nor a lag of the other makes an engine drop it early. */
bool receipt_time_is_recent(int64_t time_ns);

/* The recent receipts, in memory. One thread at a time may use a set. */
typedef struct receipt_set receipt_set;

/* Reads the clock that a set and the receipts in it go by. That clock never steps, and no recent time of it is 0. */
static inline int64_t receipt_set_now_ns(void) { return clock_uptime_ns() + RECEIPT_LIFE_NS; }

/* The set takes up to `max_bytes` from `memory` as it grows. When it can grow no more, it forgets its oldest receipts.
 * Returns NULL if there is no memory. */
receipt_set *receipt_set_create(budget *memory, size_t max_bytes);
void receipt_set_destroy(receipt_set *set); /* The set may be NULL. */

/* Receipts are to be added in about the order of their times. One that is not recent is ignored. */
void receipt_set_add(receipt_set *set, const receipt *added, int64_t now_ns);
/* Adds a receipt that an engine has stored. Its wall time is converted to the set's clock, so that it keeps its age. */
void receipt_set_load(receipt_set *set, const receipt *stored);
/* Returns whether the set has a recent receipt for the request, and if so copies it to `out`. */
bool receipt_set_find(const receipt_set *set, hash128 request, int64_t now_ns, receipt *out);
