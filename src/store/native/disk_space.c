#include "store/native/disk_space.h"

#include <stdlib.h>

#include "base/fs_meter.h"
#include "store/disk_limit.h"

/* The working space may be four times the WAL's size. However small that is set, compaction needs this much too. */
#define WORKING_WAL_SIZES 4
#define WORKING_USUAL_BYTES GIB
/* The manifest has a spare, and either is replaced through a third file. */
#define MANIFEST_COPIES 3
/* A seal aims at writing the limit divided by this. Eviction may have to write all of such a segment again, as kept
 * rows, and that must fit in the sealer's reserve. */
#define SEAL_TARGET_DIVISOR 16

struct disk_space {
    const engine_config *config;
    store_lock *lock;
    const wal *wal;
    const segment_set *segments;

    disk_limit_state limit;
    size_t measured_limit_bytes; /* The limit that was in force at the latest measurement. */
    pthread_cond_t measured;
    /* It counts the live segments, those that are being written, and those that only a reader still has. */
    fs_meter segment_files;

    /* The committer changes these, and the sealer everything else. */
    struct {
        size_t claimed_bytes;        /* The size of the append that is under way, or 0. */
        atomic_size_t waiting_bytes; /* The size of the one that waits for space, or 0. */
    } append;

    struct {
        size_t written_bytes;
        size_t
            refused_bytes; /* What the latest change had come to when it was refused, or 0. It outlasts the change. */
        bool is_seal;
    } change;

    struct {
        seal_size latest;
        size_t max_bytes;    /* The bound on the next one's `bytes`. */
        size_t wanted_bytes; /* What eviction is to leave free for a single batch that was refused, or 0. */
    } seal;
};

static size_t saturating_subtract(size_t a, size_t b) { return a - MIN(a, b); }

/* ---- What is used ---- */

static size_t live_bytes(const disk_space *space) { return segment_set_totals(space->segments)->bytes; }

static bool has_ordinary_rows(const disk_space *space) {
    return segment_set_totals(space->segments)->usage.ordinary_bytes > 0;
}

static bool readers_keep_removed_segments(const disk_space *space) {
    return atomic_load(&space->segment_files.bytes) > live_bytes(space) + space->change.written_bytes;
}

static size_t claimed_wal_bytes(const disk_space *space) {
    assert(store_lock_is_held(space->lock));
    return wal_bytes(space->wal) + space->append.claimed_bytes;
}

static size_t own_file_bytes(const disk_space *space) {
    return atomic_load(&space->segment_files.bytes) + claimed_wal_bytes(space);
}

static size_t free_bytes(const disk_space *space) {
    return disk_limit_free_bytes(&space->limit, own_file_bytes(space) + disk_limit_spilled_bytes(space->config));
}

static void offer_to_spills(const disk_space *space) {
    disk_limit_offer_to_spills(&space->limit, own_file_bytes(space));
}

/* ---- What is reserved ---- */

size_t disk_space_working_bytes(const disk_space *space) { return space->limit.working_bytes; }

/* What appends leave free, so that the sealer can seal so much WAL, or evict a segment. */
static size_t sealer_reserve(const disk_space *space, size_t unsealed_bytes) {
    return MAX(space->limit.working_bytes / 2, unsealed_bytes);
}

/* What a seal leaves free, for the summary and the kept rows of the segment that has to be evicted for it. */
static size_t eviction_reserve(const disk_space *space) { return space->limit.working_bytes / 8; }

/* ---- Eviction ---- */

size_t disk_space_allowance(const disk_space *space) {
    assert(store_lock_may_read(space->lock));
    size_t append_bytes = atomic_load(&space->append.waiting_bytes);
    size_t for_append = append_bytes + sealer_reserve(space, append_bytes);
    size_t for_seal = space->seal.wanted_bytes ? wal_bytes(space->wal) + space->seal.wanted_bytes : 0;
    return disk_limit_allowance(&space->limit, MAX(for_append, for_seal), has_ordinary_rows(space));
}

bool disk_space_needs_eviction(const disk_space *space) { return live_bytes(space) > disk_space_allowance(space); }

/* ---- Appends to the WAL ---- */

static bool append_fits(const disk_space *space, size_t bytes) {
    size_t unsealed_bytes = claimed_wal_bytes(space) + bytes;
    /* While the limit is waived nothing may be free, but the WAL is still kept small. */
    if (!disk_limit_is_enforced(&space->limit)) return unsealed_bytes <= sealer_reserve(space, bytes);
    size_t reserve = MAX(sealer_reserve(space, unsealed_bytes), space->seal.wanted_bytes);
    size_t unused_reserve = saturating_subtract(reserve, space->change.written_bytes);
    return bytes + unused_reserve <= free_bytes(space);
}

bool disk_space_claim_wal(disk_space *space, size_t bytes) {
    assert(store_lock_is_held(space->lock));
    assert(bytes > 0 && space->append.claimed_bytes == 0);
    if (!append_fits(space, bytes)) return false;
    space->append.claimed_bytes = bytes;
    offer_to_spills(space);
    return true;
}

bool disk_space_await_wal(disk_space *space, size_t bytes, error *err) {
    assert(!disk_space_wal_is_waiting(space));
    atomic_store(&space->append.waiting_bytes, bytes);
    int64_t deadline_ns = clock_steady_ns() + DISK_LIMIT_WAIT_NS;
    bool is_claimed = false;
    while (!is_claimed && clock_steady_ns() < deadline_ns) {
        mutex_wait_until(&space->lock->mutex, &space->measured, clock_steady_ns() + DISK_LIMIT_POLL_NS);
        is_claimed = disk_space_claim_wal(space, bytes);
    }
    atomic_store(&space->append.waiting_bytes, 0);
    if (!is_claimed) return disk_limit_fail_full(space->config, err);
    return true;
}

bool disk_space_wal_is_waiting(const disk_space *space) {
    assert(store_lock_is_held(space->lock));
    return atomic_load(&space->append.waiting_bytes) > 0;
}

void disk_space_end_wal_claim(disk_space *space) {
    assert(store_lock_is_held(space->lock));
    space->append.claimed_bytes = 0;
}

/* ---- Changes ---- */

static bool segment_write_fits(const disk_space *space, size_t bytes) {
    if (!disk_limit_is_enforced(&space->limit)) return true;
    if (!space->change.is_seal) return bytes <= free_bytes(space);
    /* A request that was acknowledged must be sealed, even if it grows to more than can ever be freed for it. */
    bool more_can_be_freed = has_ordinary_rows(space) || readers_keep_removed_segments(space);
    if (space->seal.latest.batches == 1 && !more_can_be_freed) return true;
    return bytes + eviction_reserve(space) <= free_bytes(space);
}

/* The disk that counts calls this before each write. */
static bool claim_segment_write(fs_meter *meter, size_t bytes, error *err) {
    disk_space *space = CONTAINER_OF(meter, disk_space, segment_files);
    assert(store_lock_is_sealer(space->lock));
    store_lock_acquire(space->lock);
    bool fits = segment_write_fits(space, bytes);
    if (fits) {
        atomic_fetch_add(&meter->bytes, bytes);
        space->change.written_bytes += bytes;
        offer_to_spills(space);
    } else {
        space->change.refused_bytes = space->change.written_bytes + bytes;
    }
    store_lock_release(space->lock);
    if (!fits) return disk_limit_fail_full(space->config, err);
    return true;
}

void disk_space_begin_change(disk_space *space) {
    assert(store_lock_is_sealer(space->lock));
    assert(space->change.written_bytes == 0 && !space->change.is_seal);
    space->change.refused_bytes = 0;
}

void disk_space_end_change(disk_space *space) {
    assert(store_lock_is_sealer(space->lock));
    store_lock_acquire(space->lock);
    space->change.written_bytes = 0;
    space->change.is_seal = false;
    store_lock_release(space->lock);
}

bool disk_space_was_refused(const disk_space *space) {
    assert(store_lock_is_sealer(space->lock));
    return space->change.refused_bytes > 0;
}

bool disk_space_was_refused_for_readers(const disk_space *space) {
    return disk_space_was_refused(space) && readers_keep_removed_segments(space);
}

bool disk_space_is_ample(disk_space *space) {
    store_lock_acquire(space->lock);
    bool is_ample = free_bytes(space) >= space->limit.working_bytes / 4;
    store_lock_release(space->lock);
    return is_ample;
}

/* ---- Measuring, and the waiver ---- */

static size_t measure_fixed_files(const disk_space *space, const segment_dir *dir) {
    fs_path path;
    size_t manifest_bytes = 0;
    fs_file_size(fs_join(&path, space->config->dir, MANIFEST_NAME), &manifest_bytes, &(error){0});
    size_t damaged_bytes = fs_folder_bytes(fs_join(&path, dir->path.text, SEGMENT_DAMAGED_DIR), NULL);
    size_t own_bytes = MANIFEST_COPIES * manifest_bytes + damaged_bytes + wal_measure_leftovers(space->wal);
    return disk_limit_measure_fixed(space->config, own_bytes);
}

static size_t largest_segment_bytes(const manifest *m) {
    int64_t bytes = 0;
    for (size_t i = 0; i < manifest_count(m); i++) bytes = MAX(bytes, manifest_at(m, i)->facts.bytes);
    return (size_t)bytes;
}

/* A folder that was filled under a higher limit may be past this one, or too near it for eviction to write the rows
 * that it keeps. The limit is then waived until the segments are within their allowance and the WAL can be sealed. */
static void update_waiver(disk_space *space) {
    assert(store_lock_may_change(space->lock));
    size_t limit_bytes = disk_limit_in_force(space->config);
    bool was_lowered = limit_bytes < space->measured_limit_bytes;
    space->measured_limit_bytes = limit_bytes;

    size_t unsealed_bytes = wal_bytes(space->wal);
    size_t used_bytes = space->limit.fixed_bytes + live_bytes(space) + unsealed_bytes;
    size_t eviction_bytes = was_lowered ? largest_segment_bytes(segment_set_manifest(space->segments)) : 0;
    bool can_seal = used_bytes + unsealed_bytes <= limit_bytes;
    if (can_seal && !disk_space_needs_eviction(space)) {
        space->limit.is_waived = false;
    } else if (used_bytes + eviction_bytes > limit_bytes) {
        space->limit.is_waived = true;
    }
}

/* Other files are not counted: eviction could never remove them, so they would keep senders waiting for ever. */
static bool is_segment_file(const char *name) { return segment_parse_name(name, &(int64_t){0}); }

void disk_space_measure(disk_space *space, const segment_dir *dir) {
    size_t fixed_bytes = measure_fixed_files(space, dir);
    fs_meter_settle(&space->segment_files, dir->path.text, is_segment_file);
    store_lock_acquire(space->lock);
    space->limit.fixed_bytes = fixed_bytes;
    update_waiver(space);
    offer_to_spills(space);
    pthread_cond_signal(&space->measured);
    store_lock_release(space->lock);
}

void disk_space_begin_check(disk_space *space) {
    assert(store_lock_is_sealer(space->lock));
    store_lock_acquire(space->lock);
    space->limit.is_checking = true;
    store_lock_release(space->lock);
}

/* ---- The size of seals ---- */

static size_t seal_target_bytes(const disk_space *space) {
    return MAX(space->config->disk_limit_bytes / SEAL_TARGET_DIVISOR, 1);
}

size_t disk_space_seal_max_bytes(const disk_space *space) {
    assert(store_lock_may_change(space->lock));
    assert(space->seal.max_bytes > 0);
    return space->seal.max_bytes;
}

void disk_space_begin_seal(disk_space *space, seal_size size) {
    assert(store_lock_may_change(space->lock));
    assert(size.batches > 0 && space->change.written_bytes == 0);
    space->change.is_seal = true;
    space->seal.latest = size;
}

/* How well rows compress shows only once they are written, so each seal sets the size of the next. */
static void steer_towards_target(disk_space *space, size_t written_bytes) {
    seal_size latest = space->seal.latest;
    size_t target_bytes = seal_target_bytes(space);
    bool reached_bound = latest.bytes >= space->seal.max_bytes;
    if (written_bytes > target_bytes && latest.batches > 1) space->seal.max_bytes = latest.bytes / 2 + 1;
    if (written_bytes < target_bytes / 2 && reached_bound) space->seal.max_bytes *= 2;
}

seal_outcome disk_space_check_seal(disk_space *space, size_t written_bytes) {
    assert(store_lock_may_change(space->lock));
    space->seal.wanted_bytes = 0;
    if (!disk_space_was_refused(space)) {
        if (written_bytes) steer_towards_target(space, written_bytes);
        return SEAL_NOT_REFUSED;
    }
    if (space->seal.latest.batches > 1) {
        space->seal.max_bytes = MIN(space->seal.max_bytes, space->seal.latest.bytes) / 2 + 1;
        return SEAL_TOO_MANY;
    }
    space->seal.wanted_bytes = space->change.refused_bytes + 2 * eviction_reserve(space);
    return SEAL_BATCH_TOO_LARGE;
}

/* ---- Creating ---- */

disk_space *disk_space_create(const engine_config *config, store_lock *lock, const wal *w,
                              const segment_set *segments) {
    disk_space *space = malloc(sizeof *space);
    if (!space) return NULL;
    size_t for_wal = WORKING_WAL_SIZES * MIN(config->checkpoint_bytes, SIZE_MAX / WORKING_WAL_SIZES);
    *space = (disk_space){.config = config,
                          .lock = lock,
                          .wal = w,
                          .segments = segments,
                          .limit = disk_limit_divide(config, MAX(WORKING_USUAL_BYTES, for_wal)),
                          .measured_limit_bytes = ENGINE_NO_LIMIT};
    space->seal.max_bytes = seal_target_bytes(space);
    pthread_cond_init(&space->measured, NULL);
    fs_meter_init(&space->segment_files, config->disk, claim_segment_write);
    return space;
}

void disk_space_destroy(disk_space *space) {
    if (!space) return;
    fs_meter_destroy(&space->segment_files);
    pthread_cond_destroy(&space->measured);
    free(space);
}

fs *disk_space_segment_disk(disk_space *space) { return &space->segment_files.disk; }
