/* child.h: the worker as a process. Its standard input is its end of the socket. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* `*fd` is our end, and does not block. The worker ends with the thread that starts it, if not before. */
bool child_start(pid_t *pid, int *fd, error *err);
/* Kills it unless it has ended, and returns its status as waitpid gives it. */
int child_end(pid_t pid);
