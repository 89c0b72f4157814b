/* resends.h: tells a new request from one that is stored already, or is being stored. It belongs to the loop's thread.
 *
 * A sender that gets no answer in time sends the same bytes again, often while the first copy still waits for the disk.
 * Such a copy waits here, since only the outcome of the first says whether it is needed. */
#pragma once

#include <sys/queue.h>

#include "codec/otlp/otlp.h"
#include "store/receipts.h"

#define RESEND_BUCKETS 256

/* One request's place here. The request embeds it, zeroed, and sets the first two members. */
typedef struct resend_ticket resend_ticket;
struct resend_ticket {
    hash128 request;                     /* The result of resends_identify. */
    void (*wake)(resend_ticket *ticket); /* Ends a wait. Call resends_check again then. */

    /* Only this module uses the rest. */
    bool is_original;
    LIST_HEAD(resend_list, resend_ticket) copies;
    LIST_ENTRY(resend_ticket) link; /* Links it among the originals, or among the copies of one. */
};

/* A zeroed one is ready for use once `stored` is set. */
typedef struct {
    receipt_set *stored;                          /* The receipts of recent requests. The set is borrowed. */
    struct resend_list originals[RESEND_BUCKETS]; /* A hash table of the requests that are being stored. */
} resends;

/* Returns a hash that is the same for a request and its resends. `key` is the request's Idempotency-Key, by which a
 * sender can mark equal bodies as different requests. */
hash128 resends_identify(const otlp_payload *payload, slice key);

typedef enum {
    RESEND_NEW,     /* The caller stores the request. Its copies wait until resends_leave. */
    RESEND_STORED,  /* The request is stored already, and `*found` is its receipt. */
    RESEND_WAITING, /* Another copy is being stored. The ticket's `wake` is called when that ends. */
} resend_verdict;

resend_verdict resends_check(resends *r, resend_ticket *ticket, receipt *found);
/* Ends a ticket that is not waiting, and wakes its copies. `stored` is the request's receipt if its rows have been
 * stored, and otherwise NULL. */
void resends_leave(resends *r, resend_ticket *ticket, const receipt *stored);

/* Returns the receipt for a request that has been decoded. Unlike the others, this may be called on any thread. */
receipt resends_make_receipt(const resend_ticket *ticket, const otlp_payload *payload, const otlp_result *decoded);
