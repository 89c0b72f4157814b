/* receipt_files.h: keeps the receipts of a file of the write-ahead log for the minutes that they outlive it.
 * docs/formats/wal.md
 *
 * Losing one of these files costs no row, only the chance to recognise a resend. So failures are logged and no more. */
#pragma once

#include "base/fs.h"
#include "store/receipts.h"

/* Saves an array of receipts, which come from the WAL file that began at `first_seq`. It first removes the files that
 * have expired, and then the oldest, as far as is needed to keep all within `max_bytes`. */
void receipt_files_save(fs *disk, const char *data_dir, uint64_t first_seq, slice receipts, size_t max_bytes);
/* Adds the recent receipts to `set`, which may be NULL, and removes the files that have expired. */
void receipt_files_load(fs *disk, const char *data_dir, receipt_set *set);
/* Returns the size of all the files. */
size_t receipt_files_measure(const char *data_dir);
