/* receipt_files.h: keeps the receipts of a file of the write-ahead log for the minutes that they outlive it.
 * docs/formats/wal.md
 *
 * Losing one of these files costs no row, only the chance to recognise a resend. So failures are logged and no more. */
#pragma once

#include "base/fs.h"
#include "store/receipts.h"

#define RECEIPT_FILES_DIR "receipts"

/* `receipts` is an array of them, from the file of the log that began at `first_seq`. The oldest files are removed to
 * keep all within `max_bytes`. */
void receipt_files_save(fs *disk, const char *data_dir, uint64_t first_seq, slice receipts, size_t max_bytes);
/* Adds the recent ones to `set`, which may be NULL, and removes the files that hold no others. */
void receipt_files_load(fs *disk, const char *data_dir, receipt_set *set);
