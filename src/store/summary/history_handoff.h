/* history_handoff.h: hands a page of history to the one thread that may write to a store, while the caller waits.
 *
 * The engine embeds a handoff, and guards it with the mutex under which its writing thread waits for work. Every
 * function but the first two needs that mutex. */
#pragma once

#include "base/mutex.h"
#include "store/summary/history.h"

typedef struct {
    mutex *lock;
    pthread_cond_t finished;
    history_import *waiting;
} history_handoff;

void history_handoff_init(history_handoff *h, mutex *lock);
void history_handoff_destroy(history_handoff *h);

/* Offers the page, and gives up the mutex until the writing thread has finished with it. Wake that thread first,
 * without unlocking in between. Returns `asked->ok`. Only one thread at a time may call this. */
bool history_handoff_submit(history_handoff *h, history_import *asked);

/* Returns the import that waits for the writing thread, or NULL. It stays valid until history_handoff_finish, so the
 * thread may unlock while it stores the page. */
history_import *history_handoff_waiting(const history_handoff *h);
/* Lets the caller of history_handoff_submit go on. Unless `ok`, the import's `problem` has been set. */
void history_handoff_finish(history_handoff *h, bool ok);
