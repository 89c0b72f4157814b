/* backup.h: fills an archive from a running server, and a data folder from an archive. */
#pragma once

#include "cli/backup/archive.h"
#include "cli/client/client.h"

/* The counts of a backup or a restore. The caller zeroes them, and sets `show`. */
typedef struct backup_progress backup_progress;
struct backup_progress {
    size_t total_files, total_bytes;     /* The whole backup. */
    size_t files, bytes;                 /* The part of it that has to be copied. */
    size_t copied_files, copied_bytes;   /* The part of that which has been copied so far. */
    void (*show)(backup_progress *self); /* This is called after each piece of a file. */
};

typedef struct {
    bool verify;  /* Read the files that the archive has, and replace damaged ones. */
    bool replace; /* Go on though the archive's backup is of another data folder. */
} backup_options;

/* Has the server make a snapshot, copies those of its files that the archive lacks, and commits the archive. If it
 * fails, the archive's earlier backup is still whole. */
bool backup_take(client *from, archive *into, backup_options options, backup_progress *progress, error *err);
/* Copies every file into a data folder, verifies it on the way, and syncs it. The caller holds the folder's lock. */
bool backup_restore(const archive *from, const char *data_dir, backup_progress *progress, error *err);
