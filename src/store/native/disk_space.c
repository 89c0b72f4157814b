/* Keeps the folder within the disk limit. The log and the segments claim their bytes before they write them. The log
 * leaves room for sealing it, so the sealer seldom finds none; if it does, it seals fewer rows at a time, and for a
 * single batch has eviction free more. */
#include "store/disk_limit.h"
#include "store/native/native_store.h"
#include "store/native/wal/receipt_files.h"
#include "store/native/wal/wal_reader.h"

/* However small the log is set to be, merges need room too. */
#define WORKING_ROOM_USUAL_BYTES GIB
/* It has a spare, and either is replaced through a third file. */
#define MANIFEST_COPIES 3
#define SEAL_SHARES 16

size_t room_working_bytes(const store *s) {
    size_t log_bytes = MIN(s->config.checkpoint_bytes, SIZE_MAX / 4);
    return disk_limit_working_room(&s->config, MAX(WORKING_ROOM_USUAL_BYTES, 4 * log_bytes));
}

static size_t log_bytes(const store *s) { return atomic_load(&s->log.bytes) + s->room.log_claim; }

static size_t used_bytes(const store *s) {
    return atomic_load(&s->room.segments.bytes) + log_bytes(s) + s->room.fixed_bytes;
}

static size_t free_bytes(const store *s) { return disk_limit_less(&s->config, used_bytes(s)); }

/* What the sealer may need in order to seal so much log, or to evict a segment. */
static size_t sealer_share(const store *s, size_t unsealed_bytes) {
    return MAX(room_working_bytes(s) / 2, unsealed_bytes);
}

/* What a seal leaves for the summary and the kept rows of the segment that has to go for it. */
static size_t eviction_share(const store *s) { return room_working_bytes(s) / 8; }

/* Eviction may have to write all of a segment again, as kept rows, within the sealer's share. */
static size_t seal_target_bytes(const store *s) { return MAX(s->config.disk_limit_bytes / SEAL_SHARES, 1); }

static bool readers_hold_files(const store *s) {
    return atomic_load(&s->room.segments.bytes) > store_db_bytes(s) + s->room.drafted_bytes;
}

size_t room_allowance(const store *s) {
    size_t waiting = atomic_load(&s->room.log_wanted);
    size_t wanted = waiting + sealer_share(s, waiting);
    if (s->room.seal_wanted) wanted = MAX(wanted, atomic_load(&s->log.bytes) + s->room.seal_wanted);
    if (s->held_bytes[SEGMENT_FULL] == 0) wanted = 0; /* Only ordinary rows give way to a large write. */
    return disk_limit_less(&s->config, s->room.fixed_bytes + MAX(room_working_bytes(s), wanted));
}

bool room_claim_log(store *s, size_t bytes) {
    size_t unsealed = log_bytes(s) + bytes;
    size_t needed = MAX(sealer_share(s, unsealed), s->room.seal_wanted);
    size_t still_needed = needed - MIN(needed, s->room.drafted_bytes);
    bool fits = s->room.is_waived ? unsealed <= sealer_share(s, bytes) : bytes + still_needed <= free_bytes(s);
    if (fits) s->room.log_claim = bytes;
    return fits;
}

static bool claim_for_segment(fs_meter *meter, size_t bytes, error *err) {
    store *s = CONTAINER_OF(meter, store, room.segments);
    mutex_lock(&s->lock);
    bool is_seal = s->pending.batches > 0;
    /* A request that was acknowledged must be sealed, even if it grows to more than eviction can make room for. */
    bool is_forced = s->pending.batches == 1 && s->held_bytes[SEGMENT_FULL] == 0 && !readers_hold_files(s);
    bool fits = s->room.is_waived || is_forced || bytes + (is_seal ? eviction_share(s) : 0) <= free_bytes(s);
    if (fits) {
        atomic_fetch_add(&meter->bytes, bytes);
        s->room.drafted_bytes += bytes;
    } else {
        s->room.refused_bytes = s->room.drafted_bytes + bytes;
    }
    mutex_unlock(&s->lock);
    return fits || disk_limit_fail_full(&s->config, err);
}

void room_init(store *s) {
    s->room.seal_max_bytes = seal_target_bytes(s);
    s->room.last_limit = ENGINE_NO_LIMIT;
    fs_meter_init(&s->room.segments, s->config.disk, claim_for_segment);
}

void room_end_draft(store *s) {
    mutex_lock(&s->lock);
    s->room.drafted_bytes = 0;
    mutex_unlock(&s->lock);
}

static bool is_damaged_log(const char *name) { return wal_parse_name(name, WAL_DAMAGED_SUFFIX, &(uint64_t){0}); }

/* Eviction could never remove any other file, which would then keep senders waiting for ever. */
static bool is_segment_file(const char *name) { return segment_parse_name(name, &(int64_t){0}); }

static size_t measure_fixed_files(const store *s) {
    fs_path path;
    size_t manifest_bytes = 0;
    fs_file_size(fs_join(&path, s->dir.text, MANIFEST_NAME), &manifest_bytes, &(error){0});
    size_t bytes = MANIFEST_COPIES * manifest_bytes;
    bytes += fs_folder_bytes(fs_join(&path, s->dir.text, RECEIPT_FILES_DIR), NULL);
    bytes += fs_folder_bytes(fs_join(&path, s->segments.path.text, SEGMENT_DAMAGED_DIR), NULL);
    bytes += fs_folder_bytes(s->log.dir.text, is_damaged_log);
    return disk_limit_fixed_bytes(&s->config, bytes);
}

static size_t largest_segment_bytes(const store *s) {
    int64_t bytes = 0;
    for (size_t i = 0; i < manifest_count(&s->manifest); i++)
        bytes = MAX(bytes, manifest_at(&s->manifest, i)->facts.bytes);
    return (size_t)bytes;
}

/* A folder that was filled under a higher limit may be past this one, or too near it for eviction to write the rows
 * that it keeps. The limit is then waived until the stored data is within its allowance, and the log has room to be
 * sealed. */
static void update_waiver(store *s) {
    disk_room *room = &s->room;
    size_t limit = disk_limit_in_force(&s->config), unsealed = atomic_load(&s->log.bytes);
    size_t live_bytes = store_db_bytes(s) + unsealed + room->fixed_bytes;
    size_t needed = limit < room->last_limit ? largest_segment_bytes(s) : 0;
    if (live_bytes + needed > limit) room->is_waived = true;
    if (!retention_is_over_limit(s) && live_bytes + unsealed <= limit) room->is_waived = false;
    if (room->is_checking) room->is_waived = true;
    room->last_limit = limit;
}

void room_measure(store *s) {
    size_t fixed_bytes = measure_fixed_files(s);
    fs_meter_settle(&s->room.segments, s->segments.path.text, is_segment_file);
    mutex_lock(&s->lock);
    s->room.fixed_bytes = fixed_bytes;
    update_waiver(s);
    pthread_cond_signal(&s->wake_committer);
    mutex_unlock(&s->lock);
}

bool room_is_spare(store *s) {
    mutex_lock(&s->lock);
    bool is_spare = free_bytes(s) >= room_working_bytes(s) / 4;
    mutex_unlock(&s->lock);
    return is_spare;
}

bool room_is_held_up(const store *s) { return s->room.refused_bytes && readers_hold_files(s); }

/* How well rows compress shows only once they are written, so each seal sets the size of the next. */
static void aim_at_target(store *s, size_t written_bytes) {
    disk_room *room = &s->room;
    size_t target = seal_target_bytes(s);
    bool was_cut = room->seal_taken_bytes >= room->seal_max_bytes;
    if (written_bytes > target && room->seal_is_divisible) room->seal_max_bytes = room->seal_taken_bytes / 2 + 1;
    if (written_bytes < target / 2 && was_cut) room->seal_max_bytes *= 2;
}

bool room_adjust_seal(store *s, size_t written_bytes) {
    disk_room *room = &s->room;
    room->seal_wanted = 0;
    if (room->refused_bytes == 0) {
        if (written_bytes) aim_at_target(s, written_bytes);
        return false;
    }
    if (room->seal_is_divisible) {
        room->seal_max_bytes = MIN(room->seal_max_bytes, room->seal_taken_bytes) / 2 + 1;
        return true;
    }
    room->seal_wanted = room->refused_bytes + 2 * eviction_share(s);
    return s->has_projects && retention_is_over_limit(s);
}
