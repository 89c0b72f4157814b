/* masking.h: rewrites the summaries that have outlasted their rows and still hold whole messages of exceptions, as
 * those of an earlier release do. Rewriting one masks its messages. */
#pragma once

#include "store/sqlite/write/writer_internal.h"

/* Rewrites one such summary, if there is any, and sets `*did_one` to whether it did. A transaction must be open. */
bool sqlite_masking_step(sqlite_writer *w, bool *did_one, error *err);
