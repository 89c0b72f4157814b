/* history_import.h: stores the summaries that a migration brings.
 *
 * The cells of our own summaries cannot hold all that other engines know of an hour, such as a histogram or a counter's
 * reset. So the table `history` keeps pages of history as they come, in the pieces that schema.h describes, and each
 * scan adds what they say to its own answer. */
#pragma once

#include "store/clickhouse/db/inventory.h"
#include "store/summary/history.h"

/* Carries out engine_ops.import_history, on the caller's thread. */
bool ch_history_import(ch_link *link, ch_inventory *inventory, history_import *asked);
