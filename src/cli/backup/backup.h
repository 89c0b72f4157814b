/* backup.h: fills an archive from a running server, and a data folder from an archive. */
#pragma once

#include "cli/backup/archive.h"
#include "cli/client/client.h"

typedef struct transfer transfer;
struct transfer {
    size_t files, bytes;               /* That have to be copied. */
    size_t copied_files, copied_bytes; /* So far. */
    size_t total_files, total_bytes;   /* Of the whole backup. */
    void (*show)(transfer *self);      /* Is called as the copy goes on. */
};

typedef struct {
    bool verify;  /* Read the files that the archive has, and replace damaged ones. */
    bool replace; /* Go on though the archive's backup is of another data folder. */
} backup_choices;

/* Copies the files that the archive lacks. */
bool backup_take(client *from, archive *into, backup_choices choices, transfer *t, error *err);
/* Verifies each file as it copies it. The caller holds the folder's lock. */
bool backup_restore(const archive *from, const char *data_dir, transfer *t, error *err);
