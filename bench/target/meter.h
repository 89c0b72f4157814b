/* meter.h: measures what one request costs a server that has nothing else to do, together with the processes that the
 * server starts for it. Only the main thread calls these functions. */
#pragma once

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

#include "target/target.h"

/* A figure that cannot be known for this server is NaN. */
typedef struct {
    double cpu_seconds;      /* This includes the server's child processes, if the meter watches them. */
    double peak_bytes;       /* The server held at most this much memory while the meter ran. */
    double child_peak_bytes; /* The same for its child process. */
    double read_bytes;       /* The server read this much from files, be it from the disk or from the page cache. */
} meter_reading;
#define METER_UNKNOWN                                                                                                  \
    ((meter_reading){.cpu_seconds = NAN, .peak_bytes = NAN, .child_peak_bytes = NAN, .read_bytes = NAN})

typedef struct {
    target *target;
    bool watches_children;
    meter_reading start;
    pthread_t watcher;
    atomic_bool stopping;
    double child_peak_bytes; /* The watcher writes this until it is joined. */
} meter;

/* Starts to measure. Set `watches_children` if the request starts a process, as SQL does. `m` must not move until
 * meter_stop, which is called only if this succeeds. */
bool meter_start(meter *m, target *t, bool watches_children, error *err);
/* Waits for the server to clean up after the request, and gives what it has used since meter_start. */
bool meter_stop(meter *m, meter_reading *used, error *err);
