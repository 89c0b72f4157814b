/* clock.h: time is a signed count of nanoseconds: since 1970 on the wall clock, since boot for deadlines. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MICROSECOND_NS INT64_C(1000)
#define MILLISECOND_NS INT64_C(1000000)
#define SECOND_NS INT64_C(1000000000)
#define MINUTE_NS (60 * SECOND_NS)
#define HOUR_NS (60 * MINUTE_NS)
#define DAY_NS (24 * HOUR_NS)
#define NEVER_NS INT64_MAX

int64_t clock_wall_ns(void);
int64_t clock_steady_ns(void);
/* Returns a time that is steady too, but goes on while the machine is suspended. */
int64_t clock_uptime_ns(void);

/* Returns the first multiple of the unit at or after a time that is not negative, or else the end of time. */
static inline int64_t clock_round_up(int64_t time_ns, int64_t unit_ns) {
    int64_t more_ns = (unit_ns - time_ns % unit_ns) % unit_ns;
    return more_ns <= INT64_MAX - time_ns ? time_ns + more_ns : INT64_MAX;
}
