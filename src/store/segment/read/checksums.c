#include "store/segment/read/checksums.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

bool row_group_next(pb_reader *list, row_group *entry) {
    if (!pb_more(list)) return false;
    entry->number += entry->size > 0;
    entry->first_row += entry->rows;
    entry->offset += entry->size;
    entry->rows = pb_read_varint(list);
    entry->size = pb_read_varint(list);
    entry->checksum = pb_read_fixed(list, sizeof entry->checksum);
    return !list->broken;
}

/* The manifest says that the file is there, so its absence is damage. Always returns false. */
static bool missing_is_damage(error *err) {
    if (err->kind == ERR_NOT_FOUND) err->kind = ERR_CORRUPT;
    return false;
}

bool checksums_verify_file(const segment *s, segment_file file, error *err) {
    fs_path path;
    uint64_t checksum;
    if (!fs_checksum_file(segment_path(s, file, &path), &checksum, NULL, err)) return missing_is_damage(err);
    if (checksum != (uint64_t)s->facts.checksums[file])
        return error_fail(err, ERR_CORRUPT, "%s: bad checksum", path.text);
    return true;
}

static bool verify_row_group(int fd, const row_group *entry, segment_health *health, error *err) {
    bool remembered = entry->number < SEGMENT_VERIFIED_ROW_GROUPS;
    uint64_t bit = UINT64_C(1) << entry->number % 64;
    if (remembered && atomic_load(&health->sound[entry->number / 64]) & bit) return true;
    uint64_t checksum;
    if (!fs_checksum(fd, entry->size, entry->offset, &checksum, err)) return false;
    if (checksum != entry->checksum) return error_fail(err, ERR_CORRUPT, "bad checksum from byte %zu", entry->offset);
    if (remembered) atomic_fetch_or(&health->sound[entry->number / 64], bit);
    return true;
}

static bool verify_row_groups(int fd, segment_health *health, slice list, size_t first, size_t end, error *err) {
    struct stat status;
    if (fstat(fd, &status) != 0) return error_errno(err, "stat");
    int64_t changed_ns = status.st_ctim.tv_sec * SECOND_NS + status.st_ctim.tv_nsec;
    if (atomic_load(&health->sound_at_ns) != changed_ns) {
        for (size_t i = 0; i < COUNT(health->sound); i++) atomic_store(&health->sound[i], 0);
        atomic_store(&health->sound_at_ns, changed_ns);
    }
    row_group entry = {0};
    for (pb_reader entries = pb_open(list); row_group_next(&entries, &entry);) {
        bool touched = entry.rows == 0 || (entry.first_row < end && entry.first_row + entry.rows > first);
        if (touched && !verify_row_group(fd, &entry, health, err)) return false;
    }
    if (entry.offset + entry.size != (size_t)status.st_size) return error_fail(err, ERR_CORRUPT, "wrong size");
    return true;
}

bool checksums_verify_rows(const segment *s, slice list, size_t first, size_t end, error *err) {
    fs_path path;
    int fd;
    if (!fs_open_read(segment_path(s, SEGMENT_FILE_ROWS, &path), &fd, NULL, err)) return missing_is_damage(err);
    bool ok = verify_row_groups(fd, s->health, list, first, end, err);
    close(fd);
    if (!ok) return error_wrap(err, "%s", path.text);
    return true;
}
