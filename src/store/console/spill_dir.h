/* spill_dir.h: a folder for the database's temporary files, in a process that can open nothing.
 *
 * DuckDB can spill only to files that it opens by their paths. So the sandbox has the kernel stop those system calls,
 * and this carries them out within the process, on pieces of one file that the server has opened and handed over. It
 * gives no rights that the process lacks: the kernel still opens nothing, and bounds the size of that file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The folder seems to be here, and the server's file has this descriptor. */
#define SPILL_DIR "/pintail-spill"
#define SPILL_FD 3

/* Lets the folder's files have so many bytes together. */
void spill_dir_init(size_t size_bytes);
/* Whether a write has found no space. */
bool spill_dir_is_full(void);

/* The system calls that the sandbox has to pass on to spill_dir_call. */
extern const uint32_t spill_dir_calls[];
extern const size_t spill_dir_call_count;

#define SPILL_DIR_ARGUMENTS 4

/* Returns what the kernel would: a result, or an errno below zero. That is EPERM for anything outside the folder. */
long spill_dir_call(long number, const uintptr_t arguments[static SPILL_DIR_ARGUMENTS]);
