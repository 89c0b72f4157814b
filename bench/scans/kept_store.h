/* kept_store.h: the note that `scans` leaves in a store that it keeps, so that a later run knows every row in it. A
 * fleet's rows depend only on its configuration and their numbers, so the note needs little more than those. */
#pragma once

#include "workload/workload.h"

typedef struct {
    workload_config config;
    uint64_t planned_rows; /* The rows are dated so that this many end at the time of the first run. */
    uint64_t rows;         /* The store holds this many. */
} kept_store;

/* Reads the signal's note from a data folder. It fails with ERR_NOT_FOUND if there is none, and with ERR_INVALID if
 * this program would not generate the rows that were sent. */
bool kept_store_read(const char *dir, signal_kind signal, kept_store *out, error *err);
bool kept_store_write(const char *dir, const kept_store *kept, error *err);
