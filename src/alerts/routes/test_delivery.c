/* Sends a test notice to all of its channels at once, bypassing the outbox. */
#include <assert.h>

#include "alerts/routes/common.h"
#include "alerts/routes/preview.h"

/* Someone is waiting, so a mail server gets less time than it would for an alert. */
#define TEST_TIMEOUT_NS MINUTE_NS

typedef struct {
    const alert_channel *to;
    const notice *notice;
    const cancel *stop;
    pthread_t thread;
    bool has_thread;
    delivery outcome;
} test_delivery;

static void *deliver(void *context) {
    test_delivery *t = context;
    error failure;
    int64_t now_ns = clock_wall_ns();
    bool sent = channel_deliver(t->to, t->notice, now_ns, t->stop, &(retry_advice){0}, &failure);
    delivery *d = &t->outcome;
    *d = (delivery){.state = sent ? DELIVERY_DELIVERED : DELIVERY_FAILED, .attempts = 1, .tried_ns = now_ns};
    snprintf(d->channel, sizeof d->channel, "%.*s", SLICE_ARGS(t->to->id));
    snprintf(d->error, sizeof d->error, "%.*s", (int)sizeof d->error - 1, sent ? "" : failure.message);
    return NULL;
}

void routes_send_test(route_call *call, const notice *n, const alert_channel *const *channels, size_t count) {
    assert(count <= SETTINGS_CHANNELS_MAX);
    test_delivery tests[SETTINGS_CHANNELS_MAX];
    call->cancel->deadline_ns = clock_steady_ns() + TEST_TIMEOUT_NS;
    for (size_t i = 0; i < count; i++) {
        test_delivery *t = &tests[i];
        *t = (test_delivery){.to = channels[i], .notice = n, .stop = call->cancel};
        t->has_thread = pthread_create(&t->thread, NULL, deliver, t) == 0;
        if (!t->has_thread) deliver(t);
    }

    json_writer *w = &call->json;
    jw_object(w);
    preview_write_message(n, jw_key(w, "message"));
    jw_array(jw_key(w, "deliveries"));
    for (size_t i = 0; i < count; i++) {
        if (tests[i].has_thread) pthread_join(tests[i].thread, NULL);
        outbox_write_delivery(&tests[i].outcome, w);
    }
    jw_array_end(w);
    jw_object_end(w);
}
