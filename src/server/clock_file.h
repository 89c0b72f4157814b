/* clock_file.h: carries the trusted clock from one start to the next, in the data folder.
 *
 * docs/formats/clock.md describes the file. */
#pragma once

#include "base/error.h"

typedef struct clock_file clock_file;

/* Sets the trusted clock. Call it before anything else writes to the folder, whose lock is held. Borrows `dir`. */
bool clock_file_open(const char *dir, clock_file **out, error *err);
/* Saves the clock now, and every hour from a thread of its own. Until then nothing is written, so that a folder which
 * is refused stays as it was. */
bool clock_file_start(clock_file *f, error *err);
/* Saves the clock now, from any thread. A failure is only logged, since an old file just delays retention. */
void clock_file_save(clock_file *f);
/* Saves the clock once more if saving has started, and frees `f`. Accepts NULL. */
void clock_file_close(clock_file *f);
