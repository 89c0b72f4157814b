/* disk_limit.h: how the engines that have a disk of their own divide --disk-limit. docs/storage.md
 *
 *     |<------------------------------------ the limit ------------------------------------>|
 *     | fixed files   | allowance                                      | working space      |
 *     | 1/4 at most   | for stored data                                | 1/4 at most        |
 *
 * The *fixed files* are those that eviction cannot remove, such as the settings. The *working space* is for the
 * write-ahead log and for whatever is being rewritten. The rest is the *allowance* of the stored data.
 *
 * Two mechanisms hold the limit, and each engine builds both from the sizes here:
 *
 * 1. Eviction runs in the background, whenever the stored data exceeds its allowance.
 * 2. Every write is checked against the limit itself, since no estimate of a write's size holds for all data. A request
 *    whose write does not fit waits for eviction. If it needs more than the working space, the allowance is lowered
 *    until it is stored.
 *
 * The check of writes is *waived* while the folder is too full for it, as after the limit was lowered: eviction itself
 * has to write, and could otherwise never bring the folder down. */
#pragma once

#include "store/engine.h"

/* A request waits this long for disk space, which is well within the timeout of an SDK. */
#define DISK_LIMIT_WAIT_NS (5 * SECOND_NS)
/* Meanwhile it checks this often, since a query or a backup that lets go of its files tells nobody. */
#define DISK_LIMIT_POLL_NS (50 * MILLISECOND_NS)

/* One engine's division of the limit. The engine embeds it, and guards it as it does its own state. */
typedef struct {
    const engine_config *config;
    size_t working_bytes; /* This never changes. */
    size_t fixed_bytes;   /* The engine sets this from disk_limit_measure_fixed. */
    bool is_waived;       /* The engine sets and clears this, since it knows how much space its eviction needs. */
    bool is_checking;     /* `pintail check` evicts nothing, so its writes are held to no limit. */
} disk_limit_state;

/* Borrows `config`. The working space is a quarter of the limit, but no more than `working_max_bytes`. */
disk_limit_state disk_limit_divide(const engine_config *config, size_t working_max_bytes);

/* Returns what the fixed files count for: `own_bytes` of the engine's, those of the server, and a margin for their
 * growth. That is at most a quarter of the limit, so that they cannot push all data out. It reads the disk. */
size_t disk_limit_measure_fixed(const engine_config *config, size_t own_bytes);

/* Whether writes are checked against the limit. */
static inline bool disk_limit_is_enforced(const disk_limit_state *limit) {
    return !limit->is_waived && !limit->is_checking;
}

/* Returns what the fixed files and `used_bytes` more leave of the limit that is in force, or 0. */
size_t disk_limit_free_bytes(const disk_limit_state *limit, size_t used_bytes);

/* Returns what the stored data may take before some is evicted. `wanted_bytes` is the space that a waiting write needs,
 * or 0. Only ordinary rows give way to such a write, so without any it lowers nothing. */
size_t disk_limit_allowance(const disk_limit_state *limit, size_t wanted_bytes, bool has_ordinary_rows);

/* Says how large queries' spill files may be, now that the engine's own files have `used_bytes`. They get at most a
 * quarter of the working space, and half of the allowance that is unused. They never lower the allowance. */
void disk_limit_offer_to_spills(const disk_limit_state *limit, size_t used_bytes);

/* ---- These need only the configuration, and any thread may call them ---- */

/* Returns the size of the spill files, which the check of a write must count as used. */
static inline size_t disk_limit_spilled_bytes(const engine_config *config) {
    return config->spill ? atomic_load(&config->spill->used_bytes) : 0;
}

/* Returns the configured limit, or ENGINE_NO_LIMIT while retention is held. */
size_t disk_limit_in_force(const engine_config *config);
/* Returns the configured size of the write-ahead log, lowered to a quarter of the most that the working space can be.
 */
size_t disk_limit_checkpoint_bytes(const engine_config *config);

/* Fails with ERR_IO if the file system has less free than --disk-min-free. */
bool disk_limit_check_min_free(const engine_config *config, error *err);
/* Returns true if the engine may queue the write, whose `next` is then NULL. If the request is so large that making
 * space for it would cost most of the data, it answers the write with ERR_LIMIT instead. */
bool disk_limit_admit_or_answer(const engine_config *config, engine_write *write);

/* Sets the ERR_LIMIT of a request that can never fit, and returns false. */
bool disk_limit_fail_too_large(const engine_config *config, error *err);
/* Sets the ERR_IO of a write that does not fit now, and returns false. */
bool disk_limit_fail_full(const engine_config *config, error *err);
