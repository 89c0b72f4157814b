/* lateness.h: tracks rows that arrive after their time has been evaluated. It notes which minutes they fell into, so
 * that those can be evaluated again, and which services lag, so that they are not taken for silent. Any thread may call
 * these functions. */
#pragma once

#include "alerts/evaluation/rule_state.h"
#include "model/batch.h"

#define LATE_MINUTES 2048

typedef struct lateness lateness;

/* The minutes since 1970 that have late rows, in order, for each signal. */
typedef struct late_minutes {
    int32_t minutes[SIGNAL_COUNT][LATE_MINUTES];
    size_t count[SIGNAL_COUNT];
} late_minutes;

/* Returns NULL if there is no memory. */
lateness *lateness_create(void);
/* Does nothing if `l` is NULL. */
void lateness_destroy(lateness *l);

/* Call this once queries can see the rows. For rows that are on time, it costs one comparison. */
void lateness_note(lateness *l, const batch *rows, int64_t arrived_ns);

/* Gives the minutes that were noted since the last call, and forgets them. From now on, rows before `evaluated_ns` are
 * late, so call this before the queries that evaluate them. */
void lateness_take(lateness *l, int64_t evaluated_ns, late_minutes *out);
/* Makes no row count as late until the next lateness_take. */
void lateness_stop(lateness *l);

/* Whether, since `since_ns`, a service has sent rows that were more than `lag_ns` old. */
bool lateness_lags(lateness *l, project_id owner, slice service, int64_t since_ns, int64_t lag_ns);
