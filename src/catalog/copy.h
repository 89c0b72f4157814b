/* copy.h: copies the catalog's files as they are at one moment, for a backup. */
#pragma once

#include "base/arena.h"
#include "catalog/catalog.h"

typedef struct {
    const char *name; /* The path is relative to the data folder. */
    slice contents;
} catalog_file;

/* Appends a catalog_file to `files` for each file. Their names and contents are in `memory`. */
bool catalog_copy(catalog *c, const char *data_dir, arena *memory, buffer *files, error *err);
