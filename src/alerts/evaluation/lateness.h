/* lateness.h: notes rows that arrive after their time was evaluated: which minutes they fell into, so that those can be
 * evaluated again, and which services lag, so that they are not taken for silent. Shared between threads. */
#pragma once

#include "alerts/evaluation/rule_state.h"
#include "base/mutex.h"
#include "model/batch.h"

#define LATE_MINUTES 2048
_Static_assert(LATE_MINUTES > LATE_MAX_NS / MINUTE_NS + 1, "no two minutes may share a place");

typedef struct {
    uint64_t service; /* A hash, with the project. */
    int64_t arrived_ns, lag_ns;
} service_lag;

typedef struct {
    _Atomic int64_t evaluated_ns; /* 0 while there are no rules. */
    mutex lock;
    int32_t minutes[SIGNAL_COUNT][LATE_MINUTES]; /* Each at its own number's place, or 0. */
    service_lag lags[512];
} lateness;

/* Minutes since 1970, in order. */
typedef struct {
    int32_t minutes[SIGNAL_COUNT][LATE_MINUTES];
    size_t count[SIGNAL_COUNT];
} late_minutes;

void lateness_init(lateness *l);
void lateness_destroy(lateness *l);

/* Call it once queries can see the rows. For rows that are on time, it is one comparison. */
void lateness_note(lateness *l, const batch *rows, int64_t arrived_ns);

/* Rows before `evaluated_ns` are late from now on. Call it before the queries that judge them. */
void lateness_take(lateness *l, int64_t evaluated_ns, late_minutes *out);
/* No row is late until the next lateness_take. */
static inline void lateness_stop(lateness *l) { atomic_store(&l->evaluated_ns, 0); }

/* Whether, since `since_ns`, a service has sent rows that were more than `lag_ns` old. */
bool lateness_lags(lateness *l, project_id owner, slice service, int64_t since_ns, int64_t lag_ns);
