/* trusted_clock.h: the time by which anything is deleted for its age. No step of the wall clock moves it forward.
 *
 * It goes by the time that the kernel measures. A gap between that and the wall clock may be a wrong clock, but also a
 * corrected one, or time that passed while the machine was off. So a gap is believed once it has lasted, and a sender
 * has agreed with the wall clock. docs/storage.md gives the rules. */
#pragma once

#include "base/clock.h"

typedef struct {
    int64_t time_ns, uptime_ns; /* The measured time, and the machine's uptime at the same moment. */
    int64_t gap_ns;             /* The least by which the wall clock has been ahead of it, or behind if negative. */
    int64_t lasted_ns;          /* How long that gap has lasted. */
    bool confirmed;             /* A sender has agreed with the wall clock while the gap lasted. */
} measured_time;

/* Moves the measured time on to new readings of both clocks, and across the gap if that is now believed. */
void measured_time_advance(measured_time *m, int64_t wall_ns, int64_t uptime_ns);
/* Notes that a row which its sender dated `sent_ns` arrived at `wall_ns`. That may confirm the gap. */
void measured_time_witness(measured_time *m, int64_t wall_ns, int64_t sent_ns);

/* The process has one measured time, for all threads, and these set, advance and confirm it. Until it has been set, the
 * trusted clock is the wall clock. */
void trusted_clock_set(measured_time from);
measured_time trusted_clock_measure(void);
void trusted_clock_witness(int64_t wall_ns, int64_t sent_ns);

/* Returns the earlier of the measured time and the wall clock. */
int64_t trusted_clock_ns(void);
/* Returns how far trusted_clock_ns is behind the wall clock. */
int64_t trusted_clock_lag_ns(void);
