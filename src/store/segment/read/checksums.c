#include "store/segment/read/checksums.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

bool row_group_next(pb_reader *list, row_group *group) {
    if (!pb_more(list)) return false;
    group->number += group->size > 0;
    group->first_row += group->rows;
    group->offset += group->size;
    group->rows = pb_read_varint(list);
    group->size = pb_read_varint(list);
    group->checksum = pb_read_fixed(list, sizeof group->checksum);
    return !list->broken;
}

/* The manifest says that the file is there. Always false. */
static bool missing_is_damage(error *err) {
    if (err->kind == ERR_NOT_FOUND) err->kind = ERR_CORRUPT;
    return false;
}

bool checksums_verify_file(const segment *s, segment_file file, error *err) {
    fs_path path;
    uint64_t checksum;
    if (!fs_checksum_file(segment_path(s, file, &path), &checksum, NULL, err)) return missing_is_damage(err);
    return checksum == (uint64_t)s->facts.checksums[file] ||
           error_fail(err, ERR_CORRUPT, "%s: bad checksum", path.text);
}

static bool verify_group(int fd, const row_group *group, segment_health *trust, error *err) {
    bool remembered = group->number < SEGMENT_TRUSTED_GROUPS;
    uint64_t bit = UINT64_C(1) << group->number % 64, checksum;
    if (remembered && atomic_load(&trust->sound[group->number / 64]) & bit) return true;
    if (!fs_checksum(fd, group->size, group->offset, &checksum, err)) return false;
    if (checksum != group->checksum) return error_fail(err, ERR_CORRUPT, "bad checksum from byte %zu", group->offset);
    if (remembered) atomic_fetch_or(&trust->sound[group->number / 64], bit);
    return true;
}

static bool verify_groups(int fd, segment_health *trust, slice list, size_t first, size_t end, error *err) {
    struct stat status;
    if (fstat(fd, &status) != 0) return error_errno(err, "stat");
    int64_t changed_ns = status.st_ctim.tv_sec * SECOND_NS + status.st_ctim.tv_nsec;
    if (atomic_load(&trust->sound_at_ns) != changed_ns) {
        for (size_t i = 0; i < COUNT(trust->sound); i++) atomic_store(&trust->sound[i], 0);
        atomic_store(&trust->sound_at_ns, changed_ns);
    }
    row_group group = {0};
    for (pb_reader groups = pb_open(list); row_group_next(&groups, &group);) {
        bool touched = group.rows == 0 || (group.first_row < end && group.first_row + group.rows > first);
        if (touched && !verify_group(fd, &group, trust, err)) return false;
    }
    return group.offset + group.size == (size_t)status.st_size || error_fail(err, ERR_CORRUPT, "wrong size");
}

bool checksums_verify_rows(const segment *s, slice list, size_t first, size_t end, error *err) {
    fs_path path;
    int fd;
    if (!fs_open_read(segment_path(s, SEGMENT_FILE_ROWS, &path), &fd, NULL, err)) return missing_is_damage(err);
    bool ok = verify_groups(fd, s->trust, list, first, end, err);
    close(fd);
    return ok || error_wrap(err, "%s", path.text);
}
