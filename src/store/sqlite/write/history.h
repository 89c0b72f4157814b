/* history.h: stores a page of history, which a migration brings, as summaries whose rows are gone. */
#pragma once

#include "store/sqlite/write/writer_internal.h"

/* Stores the whole page in a transaction of its own, or none of it. */
bool sqlite_history_store(sqlite_writer *w, const history_import *asked, error *err);
