#include "ingest/resends.h"

#include <assert.h>

hash128 resends_identify(const otlp_payload *payload, slice key) {
    hash128 parts[] = {hash_wide(payload->body), hash_wide(key), {.low = payload->project, .high = payload->signal}};
    return hash_wide(SLICE_OF_OBJECT(parts));
}

resend_verdict resends_check(resends *r, resend_ticket *ticket, receipt *found) {
    assert(!ticket->is_original);
    if (receipt_set_find(r->stored, ticket->request, receipt_set_now_ns(), found)) return RESEND_STORED;
    struct resend_list *bucket = &r->originals[ticket->request.low % RESEND_BUCKETS];
    resend_ticket *original;
    LIST_FOREACH(original, bucket, link) {
        if (!hash128_equal(original->request, ticket->request)) continue;
        LIST_INSERT_HEAD(&original->copies, ticket, link);
        return RESEND_WAITING;
    }
    ticket->is_original = true;
    LIST_INSERT_HEAD(bucket, ticket, link);
    return RESEND_NEW;
}

void resends_leave(resends *r, resend_ticket *ticket, const receipt *stored) {
    if (!ticket->is_original) return;
    ticket->is_original = false;
    LIST_REMOVE(ticket, link);
    if (stored) {
        receipt renewed = *stored; /* However long the disk took, the copies that waited for it must find this. */
        renewed.time_ns = receipt_set_now_ns();
        receipt_set_add(r->stored, &renewed, renewed.time_ns);
    }
    while (!LIST_EMPTY(&ticket->copies)) {
        resend_ticket *copy = LIST_FIRST(&ticket->copies);
        LIST_REMOVE(copy, link);
        copy->wake(copy);
    }
}

/* A log without a time is given that of its request's arrival, to the nanosecond. A span or a point without a time is
 * refused. */
static uint32_t count_untimed(const batch *rows, int64_t received_ns) {
    if (rows->signal != SIGNAL_LOGS || rows->max_time_ns < received_ns) return 0;
    uint32_t count = 0;
    for (size_t i = 0; i < rows->count; i++) count += rows->records[i].time_ns == received_ns;
    return count;
}

receipt resends_make_receipt(const resend_ticket *ticket, const otlp_payload *payload, const otlp_result *decoded) {
    return (receipt){
        .request = ticket->request,
        .time_ns = payload->received_ns,
        .refused_rows = (uint32_t)decoded->refused_total,
        .untimed_rows = count_untimed(decoded->rows, payload->received_ns),
    };
}
