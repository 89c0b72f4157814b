/* disk_limit.h: how the engines that look after a disk of their own divide --disk-limit. docs/storage.md
 *
 * Eviction keeps stored data within an allowance. The rest of the limit is working room, for the write-ahead log and
 * for whatever is being rewritten. Each write is held against the limit itself, and a request that finds no room waits.
 */
#pragma once

#include "store/engine.h"

/* A request waits this long for room, which is well within the timeout of an SDK. */
#define DISK_LIMIT_WAIT_NS (5 * SECOND_NS)
/* Meanwhile it looks this often, since a query or a backup that lets go of its files tells nobody. */
#define DISK_LIMIT_POLL_NS (50 * MILLISECOND_NS)

/* A quarter of the limit, up to `max_bytes`. */
size_t disk_limit_working_room(const engine_config *config, size_t max_bytes);
/* The configured size of the write-ahead log, lowered to a quarter of what the working room can be. */
size_t disk_limit_checkpoint_bytes(const engine_config *config);

/* What the files that eviction cannot remove count for: `own_bytes` of the engine's, those of the server, and a margin
 * for their growth. It is at most a quarter of the limit, so that they cannot push all data out. Reads the disk. */
size_t disk_limit_fixed_bytes(const engine_config *config, size_t own_bytes);

/* What is left of the limit that is in force, or 0. */
size_t disk_limit_less(const engine_config *config, size_t bytes);

/* Fails with ERR_LIMIT if the request is so large that making room for it would cost most of the data. */
bool disk_limit_admits(const engine_config *config, const engine_write *write, error *err);
/* Each is always false: for such a request, and for a write that finds no room now. */
bool disk_limit_fail_too_large(const engine_config *config, error *err);
bool disk_limit_fail_full(const engine_config *config, error *err);
