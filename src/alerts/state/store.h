/* store.h: what the evaluator, the dispatcher and the routes share: the settings in force, the rule states, and the
 * outbox. It keeps the last two in the journal.
 *
 * One lock guards all of it, and the state of the two threads too. The lock is never held over a query or a delivery,
 * and the catalog's lock is never taken while it is held. */
#pragma once

#include "alerts/state/notifier.h"
#include "alerts/state/outbox.h"
#include "base/mutex.h"

typedef struct alert_store alert_store;

/* Replays the journal. Borrows `options`. Call alert_store_swap_settings before anything else. */
bool alert_store_open(const alerts_options *options, alert_store **out, error *err);
/* Tries once more to save what is unsaved. No other thread may use the store any more. Does nothing for NULL. */
void alert_store_close(alert_store *s);

mutex *alert_store_mutex(alert_store *s);
static inline void alert_store_lock(alert_store *s) { mutex_lock(alert_store_mutex(s)); }
static inline void alert_store_unlock(alert_store *s) { mutex_unlock(alert_store_mutex(s)); }

/* Takes the lock by itself, and returns a reference to the settings in force, which the caller releases. */
alert_settings *alert_store_retain_settings(alert_store *s);

/* Every function below needs the lock, and what it returns is valid only while the lock is held. */

alert_settings *alert_store_settings(const alert_store *s);
/* Puts `*settings` in force, and gives the former ones, or NULL, for the caller to release. It resolves the alerts of
 * rules that are gone or changed, and cancels the deliveries to channels that are gone. */
void alert_store_swap_settings(alert_store *s, alert_settings **settings);

size_t alert_store_state_count(const alert_store *s);
rule_state *alert_store_state_at(const alert_store *s, size_t index);
/* Returns NULL if the rule has no state in this project. */
rule_state *alert_store_find_state(const alert_store *s, slice rule_id, project_id owner);
/* Takes over a rule's new state, and stores it in one step with the notifications that it led to. Returns whether any
 * were put in the outbox. If the rule has changed meanwhile, or memory is short, the old state stays, and the next
 * round makes the notifications again. */
bool alert_store_commit(alert_store *s, rule_state *rs, const notifications *made, int64_t now_ns);

/* After changing what the outbox stores, call one of the two functions that follow. */
outbox *alert_store_outbox(alert_store *s);
void alert_store_save_delivery(alert_store *s, const outbox_entry *entry, const delivery *d);
void alert_store_save_all(alert_store *s);
/* Returns why the last change could not be saved, or NULL if all is saved. */
const error *alert_store_problem(const alert_store *s);

/* Cancels the deliveries to channels that the settings no longer have. */
void alert_store_cancel_orphans(alert_store *s);
/* Removes the notices of deleted projects, since they quote telemetry. The end of an alert stays until it is sent. */
void alert_store_forget_deleted(alert_store *s);
/* Appends the journal's lines for a backup, or nothing if there is no state and no history. */
void alert_store_copy(alert_store *s, buffer *out);
