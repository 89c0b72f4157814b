/* resends.h: tells a new request from one that is stored already, or is being stored. It belongs to the loop's thread.
 *
 * A sender that gets no answer in time sends the same bytes again, often while the first copy still waits for the disk.
 * Such a copy waits here, since only the outcome of the first says whether it is needed. */
#pragma once

#include <sys/queue.h>

#include "codec/otlp/otlp.h"
#include "store/receipts.h"

#define RESEND_BUCKETS 256

typedef struct resend_ticket resend_ticket;
struct resend_ticket {
    hash128 request;                     /* From resends_identify. */
    void (*wake)(resend_ticket *ticket); /* Ends a wait. Call resends_check again then. */

    /* The rest is this module's. */
    bool is_original;
    LIST_HEAD(resend_list, resend_ticket) copies;
    LIST_ENTRY(resend_ticket) link; /* Among the originals, or among the copies of one. */
};

/* Zero is ready for use, once `stored` is set. */
typedef struct {
    receipt_set *stored;
    struct resend_list originals[RESEND_BUCKETS];
} resends;

/* `key` is the request's Idempotency-Key, by which a sender can mark equal bodies as different requests. */
hash128 resends_identify(const otlp_payload *payload, slice key);

typedef enum {
    RESEND_NEW,     /* Store it. Its copies wait until resends_leave. */
    RESEND_STORED,  /* `*found` is its receipt. */
    RESEND_WAITING, /* Its `wake` will be called. */
} resend_verdict;

resend_verdict resends_check(resends *r, resend_ticket *ticket, receipt *found);
/* For any ticket that is not waiting. `stored` is NULL unless the request's rows have been stored. */
void resends_leave(resends *r, resend_ticket *ticket, const receipt *stored);

/* The receipt of a request that has been decoded. */
receipt resends_make_receipt(const resend_ticket *ticket, const otlp_payload *payload, const otlp_result *decoded);
