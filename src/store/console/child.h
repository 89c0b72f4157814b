/* child.h: starts and ends the worker's process. Its standard input is its end of a socket. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Sets `*fd` to our end of the socket, which does not block, and which the caller closes. The worker is killed when the
 * calling thread ends, if not before. Unless `spill_fd` is -1, the worker gets that file as SPILL_FD. */
bool child_start(int spill_fd, pid_t *pid, int *fd, error *err);
/* Kills the worker unless it has ended, waits for it, and returns its status as waitpid gives it. */
int child_end(pid_t pid);
