/* target.h: the server under test, whether it was started here or given by its URL, and what it has used. */
#pragma once

#include "base/fs.h"
#include "target/child.h"
#include "target/client.h"

typedef struct {
    const options *options;
    const char *url, *grpc_address;
    char label[64];
    bool is_pintail;       /* It has the deep health check. Otherwise it only takes OTLP. */
    target_client *client; /* For the main thread. */
    child child;
    fs_path data_dir;          /* Empty for a server given by its URL. */
    double start_time_seconds; /* As it last said; 0 before that. */
    double restarts;           /* That were seen, and were not ours. */
} target;

/* What cannot be known of this server is NaN. */
typedef struct {
    double rows[SIGNAL_COUNT];
    double unsealed_rows, segments, disk_bytes, cpu_seconds, memory_bytes, peak_memory_bytes, restarts;
    bool digesting;
} target_usage;

/* Close it whether or not it opens. `t` must not move. */
bool target_open(target *t, const options *o, error *err);
/* Stops a server that was started here and removes its temporary store. Takes the outcome of the work done with it, and
 * returns the outcome of the whole; if the server died, that becomes the error. */
bool target_close(target *t, bool ok, error *err);

static inline bool target_is_ours(const target *t) { return !t->options->url; }
/* Stops our server, drops its files from the kernel's cache, and starts it again. */
bool target_restart(target *t, error *err);

bool target_measure(target *t, target_usage *usage, error *err);
/* Has our server seal, and waits until any server has finished its background work. */
bool target_wait_until_idle(target *t, target_usage *usage, int64_t *waited_ns, error *err);
/* Fails if the disk of our server has less room than `bytes` and a margin. */
bool target_check_disk_space(const target *t, double bytes, error *err);
