/* process.h: what the kernel says that a process has used. This works for any process, and does not rely on what it
 * says of itself. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

typedef struct {
    double cpu_seconds, peak_bytes, resident_bytes;
    double private_bytes; /* This is the resident memory that no file backs, so it leaves out code. */
} process_usage;

/* Fails if there is no such process. The sizes are NaN for one that has ended and not been waited for. */
bool process_measure(pid_t pid, process_usage *usage, error *err);
/* Makes the process's peak memory start again from what it holds now. Returns false if the kernel refuses. */
bool process_reset_peak(pid_t pid);
/* Returns how many bytes the process has read from files and pipes, or NaN if the kernel does not say. */
double process_read_bytes(pid_t pid);

/* Returns the CPU time of the process's children, both ended and running, or NaN if there is no such process. The
 * kernel gives it in steps of 10 ms. */
double process_children_cpu_seconds(pid_t pid);
/* Returns one of the process's children, or 0 if it has none. */
pid_t process_find_child(pid_t pid);
