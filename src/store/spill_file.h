/* spill_file.h: temporary files for what a query cannot keep in memory.
 *
 * They are in the data folder but have no names, so they are gone when they are closed, and after a crash. They count
 * towards the disk limit, and get only space that the engine has to spare: see disk_limit.h. */
#pragma once

#include <stdatomic.h>

#include "base/fs.h"

/* What all spill files of a server share. Any thread may use it. */
typedef struct spill_space {
    const char *dir;
    size_t min_free_bytes;    /* The files leave this much of the file system free. */
    atomic_size_t room_bytes; /* They may grow until they have this size together. The engine keeps it up to date. */
    atomic_size_t used_bytes;
} spill_space;

typedef struct {
    spill_space *space; /* If it is NULL, the file can never grow. */
    int fd;             /* It is valid unless `size` is 0. */
    size_t size;
} spill_file;

/* Returns an empty file, which costs nothing until it grows. */
static inline spill_file spill_file_in(spill_space *space) { return (spill_file){.space = space}; }

/* Adds to the file's size, or returns false if there is no space for that. One thread at a time may call it. */
bool spill_file_grow(spill_file *f, size_t bytes);

/* Several threads may write and read at once, within the size, and while the file grows. */
bool spill_file_write(const spill_file *f, slice bytes, size_t offset, error *err);
bool spill_file_read(const spill_file *f, void *bytes, size_t size, size_t offset, error *err);

/* Gives the space back, and leaves the file empty. */
void spill_file_close(spill_file *f);
