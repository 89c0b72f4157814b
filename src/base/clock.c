#include "base/clock.h"

#include <time.h>

static int64_t read_clock(clockid_t id) {
    struct timespec now;
    clock_gettime(id, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

int64_t clock_wall_ns(void) { return read_clock(CLOCK_REALTIME); }
int64_t clock_steady_ns(void) { return read_clock(CLOCK_MONOTONIC); }
int64_t clock_uptime_ns(void) { return read_clock(CLOCK_BOOTTIME); }
