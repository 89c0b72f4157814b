#include "store/summary/history_handoff.h"

void history_handoff_init(history_handoff *h, mutex *lock) {
    *h = (history_handoff){.lock = lock};
    pthread_cond_init(&h->finished, NULL);
}

void history_handoff_destroy(history_handoff *h) {
    assert(!h->waiting);
    pthread_cond_destroy(&h->finished);
}

bool history_handoff_submit(history_handoff *h, history_import *asked) {
    assert(mutex_is_held(h->lock));
    assert(asked && !h->waiting);
    h->waiting = asked;
    while (h->waiting) mutex_wait(h->lock, &h->finished);
    return asked->ok;
}

history_import *history_handoff_waiting(const history_handoff *h) {
    assert(mutex_is_held(h->lock));
    return h->waiting;
}

void history_handoff_finish(history_handoff *h, bool ok) {
    assert(mutex_is_held(h->lock));
    assert(h->waiting);
    h->waiting->ok = ok;
    h->waiting = NULL;
    pthread_cond_signal(&h->finished);
}
