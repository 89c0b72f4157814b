/* child.h: the programs that the harness starts and stops. */
#pragma once

#include <sys/types.h>

#include "base/fs.h"
#include "harness/options.h"

typedef struct {
    pid_t pid; /* 0 when it is not running. */
    int output;
    char url[128];
    char grpc_address[128]; /* Empty unless it was asked for. */
} child;

/* The one that --program names, or else `name` in this program's folder. */
bool child_find_program(const options *o, const char *name, fs_path *path, error *err);

/* Returns once the server listens. Call it from the main thread: the server ends with the thread that started it. */
bool child_serve(child *c, const char *const *argv, error *err);
/* The same, for `pintail serve`. */
bool child_start(child *c, const options *o, const char *data_dir, error *err);
/* Fails if the server has ended. */
bool child_check(child *c, error *err);
/* Fails unless the server ends cleanly. One that takes too long, or is waited for through an interrupt, is killed. */
bool child_stop(child *c, error *err);

/* Runs a program to its end, and appends its standard output to `out`. */
bool child_run(const char *const *argv, int last_good_status, buffer *out, error *err);

typedef struct {
    double cpu_seconds, peak_bytes, resident_bytes;
    double private_bytes; /* Of the resident ones: those that no file backs, as it does code. */
} child_usage;

/* The kernel's figures hold for any process, and need no trust in it. */
bool child_measure(pid_t pid, child_usage *usage, error *err);
