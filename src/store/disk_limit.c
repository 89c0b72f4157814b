#include "store/disk_limit.h"

#include "base/units.h"
#include "store/retention.h"

/* Each of these things gets at most the limit divided by its number. */
#define WORKING_SPACE_DIVISOR 4
#define CHECKPOINT_DIVISOR 16
#define FIXED_FILES_DIVISOR 4
#define REQUEST_DIVISOR 6
#define MARGIN_DIVISOR 64

/* Spill files get at most the working space divided by this. */
#define SPILL_DIVISOR 4

#define MARGIN_MAX_BYTES (4 * MIB)

disk_limit_state disk_limit_divide(const engine_config *config, size_t working_max_bytes) {
    size_t working_bytes = MIN(config->disk_limit_bytes / WORKING_SPACE_DIVISOR, working_max_bytes);
    return (disk_limit_state){.config = config, .working_bytes = working_bytes};
}

size_t disk_limit_measure_fixed(const engine_config *config, size_t own_bytes) {
    size_t bytes = own_bytes + MIN(config->disk_limit_bytes / MARGIN_DIVISOR, MARGIN_MAX_BYTES);
    for (const char *const *name = config->server_folders; name && *name; name++) {
        fs_path path;
        bytes += fs_folder_bytes(fs_join(&path, config->dir, "%s", *name), NULL);
    }
    return MIN(bytes, config->disk_limit_bytes / FIXED_FILES_DIVISOR);
}

size_t disk_limit_free_bytes(const disk_limit_state *limit, size_t used_bytes) {
    size_t total = disk_limit_in_force(limit->config);
    return total - MIN(total, limit->fixed_bytes + used_bytes);
}

size_t disk_limit_allowance(const disk_limit_state *limit, size_t wanted_bytes, bool has_ordinary_rows) {
    size_t reserved = limit->working_bytes;
    if (has_ordinary_rows) reserved = MAX(reserved, wanted_bytes);
    return disk_limit_free_bytes(limit, reserved);
}

void disk_limit_offer_to_spills(const disk_limit_state *limit, size_t used_bytes) {
    if (!limit->config->spill) return;
    size_t free_bytes = limit->is_waived ? 0 : disk_limit_free_bytes(limit, used_bytes);
    size_t of_working_space = MIN(free_bytes, limit->working_bytes);
    size_t kept_bytes = limit->working_bytes - limit->working_bytes / SPILL_DIVISOR;
    size_t room = of_working_space - MIN(of_working_space, kept_bytes) + (free_bytes - of_working_space) / 2;
    atomic_store(&limit->config->spill->room_bytes, room);
}

size_t disk_limit_in_force(const engine_config *config) {
    return retention_is_held(config) ? ENGINE_NO_LIMIT : config->disk_limit_bytes;
}

size_t disk_limit_checkpoint_bytes(const engine_config *config) {
    return MIN(config->checkpoint_bytes, config->disk_limit_bytes / CHECKPOINT_DIVISOR);
}

bool disk_limit_check_min_free(const engine_config *config, error *err) {
    if (config->disk_min_free_bytes == 0) return true;
    size_t total, available;
    if (!fs_space(config->dir, &total, &available, err)) return false;
    if (available >= config->disk_min_free_bytes) return true;
    char have[UNITS_TEXT_MAX], want[UNITS_TEXT_MAX];
    return error_fail(err, ERR_IO, "the disk has %s free, less than --disk-min-free %s",
                      units_format_size(have, available), units_format_size(want, config->disk_min_free_bytes));
}

bool disk_limit_admit_or_answer(const engine_config *config, engine_write *write) {
    write->next = NULL;
    if (write->payload.body.len <= disk_limit_in_force(config) / REQUEST_DIVISOR) return true;
    error err;
    disk_limit_fail_too_large(config, &err);
    engine_answer(write, &err);
    return false;
}

bool disk_limit_fail_too_large(const engine_config *config, error *err) {
    char limit[UNITS_TEXT_MAX];
    return error_fail(err, ERR_LIMIT,
                      "the request is too large for --disk-limit %s; send smaller batches or raise that",
                      units_format_size(limit, config->disk_limit_bytes));
}

bool disk_limit_fail_full(const engine_config *config, error *err) {
    char limit[UNITS_TEXT_MAX];
    return error_fail(
        err, ERR_IO,
        "there is no room within --disk-limit %s until old data has left, which a backup or a query can hold up",
        units_format_size(limit, config->disk_limit_bytes));
}
