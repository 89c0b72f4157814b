#include "store/disk_limit.h"

#include "base/units.h"
#include "store/retention.h"

/* Each is one of so many shares of the limit, at most. */
#define WORKING_SHARES 4
#define CHECKPOINT_SHARES 16
#define FIXED_SHARES 4
#define REQUEST_SHARES 6
#define MARGIN_SHARES 64
#define MARGIN_MAX_BYTES (4 * MIB)

size_t disk_limit_working_room(const engine_config *config, size_t max_bytes) {
    return MIN(config->disk_limit_bytes / WORKING_SHARES, max_bytes);
}

size_t disk_limit_checkpoint_bytes(const engine_config *config) {
    return MIN(config->checkpoint_bytes, config->disk_limit_bytes / CHECKPOINT_SHARES);
}

size_t disk_limit_fixed_bytes(const engine_config *config, size_t own_bytes) {
    size_t bytes = own_bytes + MIN(config->disk_limit_bytes / MARGIN_SHARES, MARGIN_MAX_BYTES);
    for (const char *const *name = config->server_folders; name && *name; name++) {
        fs_path path;
        bytes += fs_folder_bytes(fs_join(&path, config->dir, "%s", *name), NULL);
    }
    return MIN(bytes, config->disk_limit_bytes / FIXED_SHARES);
}

size_t disk_limit_less(const engine_config *config, size_t bytes) {
    size_t limit = disk_limit_in_force(config);
    return limit - MIN(limit, bytes);
}

bool disk_limit_admits(const engine_config *config, const engine_write *write, error *err) {
    return write->payload.body.len <= disk_limit_in_force(config) / REQUEST_SHARES ||
           disk_limit_fail_too_large(config, err);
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
