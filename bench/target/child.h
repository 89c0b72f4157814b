/* child.h: starts and stops the programs that the benchmark runs as child processes. */
#pragma once

#include <sys/types.h>

#include "base/fs.h"
#include "harness/options.h"

typedef struct {
    pid_t pid;  /* This is 0 when the child is not running. */
    int output; /* The child's standard output is read from this pipe. */
    char url[128];
    char grpc_address[128]; /* This is empty unless the server takes gRPC. */
} child;

/* Finds the program that --program names, or else `name` in the folder of this program. It fails if that cannot be run.
 */
bool child_find_program(const options *o, const char *name, fs_path *path, error *err);

/* Starts a server, and returns once it has printed where it listens. Call this from the main thread, because the server
 * ends with the thread that started it. Call child_stop whether or not it succeeds. */
bool child_serve(child *c, const char *const *argv, error *err);
/* Starts `pintail serve` on `data_dir` and a free port, as child_serve does. */
bool child_start(child *c, const options *o, const char *data_dir, error *err);
/* Fails if the server has ended since the last call, and says how it ended. */
bool child_check(child *c, error *err);
/* Stops the server if it runs, and fails unless it exits with status 0. The server is killed if it takes five minutes,
 * or if an interrupt arrives during the wait. */
bool child_stop(child *c, error *err);

/* Runs a program to its end, and appends its standard output to `out`. It fails if the exit status is above
 * `last_good_status`. */
bool child_run(const char *const *argv, int last_good_status, buffer *out, error *err);
