/* notifier.h: decides which notices a rule's alerts call for, and which channels get them.
 *
 * However many groups or issues go bad at once, a rule makes one notice of them all in a round. A rule that keeps
 * finding more is throttled: after a burst of rounds with notices, it has one such round in every few. Nothing is
 * lost by that, since an alert stays as it is until it has been notified.
 *
 * The end of an alert goes to the channels that were notified of it, whatever has been silenced or changed since. */
#pragma once

#include "alerts/evaluation/evaluation.h"
#include "alerts/settings/settings.h"

/* A notice with the channels that it goes to. */
typedef struct {
    notice notice;
    bool silenced;                         /* It is only for the history. */
    slice channels[SETTINGS_CHANNELS_MAX]; /* The ids are borrowed from the settings. */
    size_t channel_count;
} notification;

/* A round can make a firing and a resolved notice, each both silenced and not. */
#define NOTIFICATIONS_MAX 4

/* Zero is an empty list. The caller frees `memory`, which holds the notices. */
typedef struct {
    notification items[NOTIFICATIONS_MAX];
    size_t count;
    arena memory;
} notifications;

/* Makes the notifications that the evaluation's rule state calls for, and notes in it that they were made. It queries
 * for evidence, and so must not run under the store's lock. */
bool notifier_run(evaluation *ev, const alert_settings *s, notifications *out, error *err);
/* Resolves the alerts of a rule state that is about to be dropped, for those who were notified of them. `why` completes
 * "No longer watched, because ...". It makes no query. */
bool notifier_resolve_all(evaluation *ev, const alert_settings *s, const char *why, notifications *out, error *err);
