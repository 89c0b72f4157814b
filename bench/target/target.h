/* target.h: the server under test, which the benchmark either starts itself or reaches by --url. Only the main thread
 * calls these functions. */
#pragma once

#include "base/fs.h"
#include "target/child.h"
#include "target/client.h"

typedef struct {
    const options *options;
    const char *url, *grpc_address;
    char label[64];        /* This names the server in the results. */
    char engine[32];       /* This is the storage engine's name, as --engine takes it, or "other". */
    bool is_pintail;       /* It answers Pintail's deep health check. Any other server is only sent OTLP. */
    target_client *client; /* Only the main thread uses this connection. */
    child child;
    fs_path data_dir;          /* This is empty for a server given by --url. */
    double start_time_seconds; /* The last health check gave this time. It is 0 before the first. */
    double restarts;           /* This counts the restarts that the benchmark saw and did not cause. */
} target;

/* What the server holds and has used. A figure that cannot be known for this server is NaN. */
typedef struct {
    double rows[SIGNAL_COUNT];
    double unsealed_rows, segments, disk_bytes, cpu_seconds, memory_bytes, peak_memory_bytes, restarts;
    bool digesting; /* The health check has this name for background work that is still to be done. */
} target_usage;

/* Starts a server, unless --url names one, and connects to it. `t` must not move afterwards. Call target_close whether
 * or not this succeeds. */
bool target_open(target *t, const options *o, error *err);
/* Stops a server that the benchmark started, and removes its temporary store. `ok` and `err` hold the outcome of the
 * work that was done with it. The result is false if that work failed or the server did not end cleanly, and `err` then
 * tells of both. */
bool target_close(target *t, bool ok, error *err);

/* Returns whether the benchmark started the server. */
static inline bool target_is_ours(const target *t) { return !t->options->url; }
/* Returns the server's process id, or 0 if it is not known. */
static inline pid_t target_pid(const target *t) { return target_is_ours(t) ? t->child.pid : (pid_t)t->options->pid; }
/* Stops a server that the benchmark started, and starts it again. If `cold` is set, it drops the store's files from the
 * kernel's page cache in between. */
bool target_restart(target *t, bool cold, error *err);

/* Measures the server through its health check, and through the kernel if its process is known. It fails if the server
 * has ended. */
bool target_measure(target *t, target_usage *usage, error *err);
/* Waits until the server has finished its background work, and then measures it. A server that the benchmark started is
 * first told to seal. `*waited_ns` is how long the server was seen to be busy. */
bool target_wait_until_idle(target *t, target_usage *usage, int64_t *waited_ns, error *err);
/* Fails if the benchmark started the server, and its disk has less free space than `bytes` plus a margin. */
bool target_check_disk_space(const target *t, double bytes, error *err);
