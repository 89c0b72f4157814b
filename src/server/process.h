/* process.h: what Linux says this process has, and has used. */
#pragma once

#include "base/slice.h"

typedef struct {
    size_t resident_bytes, peak_resident_bytes; /* 0 if /proc cannot be read. */
    double cpu_seconds;
} process_usage;

process_usage process_measure(void);

/* Returns the machine's RAM or the cgroup's limit, whichever is less. */
size_t process_available_memory(void);
/* Returns the tightest memory limit on the groups in `membership`, the text of /proc/self/cgroup, and on their
 * ancestors, with the cgroup file system at `root`. It is SIZE_MAX if there is none. */
size_t process_cgroup_limit(const char *root, slice membership);
