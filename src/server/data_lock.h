/* data_lock.h: keeps a data folder to one process at a time, and marks a folder that is being restored or has been. */
#pragma once

#include "base/error.h"

/* Makes the folder if it is missing and locks it until `*fd` is closed, which the kernel does however the process ends.
 * A folder that is locked already is ERR_BUSY. */
bool data_lock_take(const char *dir, int *fd, error *err);

/* Locks a folder for a restore. It must be empty, or be what an unfinished restore has left, which is then removed.
 * Until data_lock_end_restore, data_lock_take refuses the folder. */
bool data_lock_begin_restore(const char *dir, int *fd, error *err);
bool data_lock_end_restore(const char *dir, error *err);
/* Returns whether a restore has ended in the folder, and data_lock_forget_restore has not been called since. */
bool data_lock_was_restored(const char *dir);
bool data_lock_forget_restore(const char *dir, error *err);
