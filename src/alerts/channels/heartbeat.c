#include "alerts/channels/heartbeat.h"

#include "alerts/channels/outgoing.h"

/* healthchecks.io answers 200 also to a ping that it ignores. */
static bool check_body(const outgoing_message *message, slice body, retry_advice *advice, error *err) {
    if (slice_starts_with(body, SLICE("OK (not found)")))
        return error_fail(err, ERR_IO, "the receiver answered \"not found\"; check that the address still exists");
    if (slice_starts_with(body, SLICE("OK (rate limited)")))
        return error_fail(err, ERR_IO, "the receiver answered \"rate limited\", and ignored the ping");
    return outgoing_check_ok_member(message, body, advice, err);
}

bool heartbeat_send(const char *url, const cancel *stop, error *err) {
    outgoing_message message = {.replies = {.check_body = check_body}};
    buffer_text(&message.url, url);
    bool sent = outgoing_send(&message, stop, &(retry_advice){0}, err);
    outgoing_free(&message);
    return sent;
}
