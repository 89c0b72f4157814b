#include "store/native/wal/receipt_files.h"

#include <inttypes.h>

#include "base/logger.h"
#include "base/text.h"

#define RECEIPT_FILES_DIR "receipts"
/* A name has the time of the file's latest receipt, so that a listing tells what has expired, and a sequence number,
 * which makes it unique. */
#define NAME_FORMAT "%" PRId64 "-%" PRIu64
#define FILE_MAX_BYTES (64 * MIB)

typedef struct {
    int64_t latest_ns;
    uint64_t first_seq;
} file_name;

static bool list_file(void *names, const char *text, error *err) {
    slice rest = slice_of(text), time;
    file_name name;
    if (!slice_next(&rest, '-', &time) || !text_to_i64(time, &name.latest_ns) || !text_to_u64(rest, &name.first_seq))
        return true;
    if (!BUFFER_PUSH((buffer *)names, name)) return error_no_memory(err);
    return true;
}

static int by_seq(const void *a, const void *b) {
    return COMPARE(((const file_name *)a)->first_seq, ((const file_name *)b)->first_seq);
}

/* The file needs no checksum, since a receipt that is damaged matches no request. */
static bool read_file(const char *path, receipt_set *set, error *err) {
    buffer contents = {0};
    bool ok = fs_read_file(path, FILE_MAX_BYTES, &contents, err);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&contents, receipt); i++)
        receipt_set_load(set, &BUFFER_ITEMS(&contents, receipt)[i]);
    buffer_free(&contents);
    return ok;
}

/* Removes the files that have expired, and the oldest others while there is more than `max_bytes`. Reads the rest into
 * `set`, unless that is NULL. */
static void prune_and_load(fs *disk, const char *data_dir, size_t max_bytes, receipt_set *set) {
    fs_path folder, path;
    buffer names = {0};
    error err;
    if (!fs_list(fs_join(&folder, data_dir, RECEIPT_FILES_DIR), list_file, &names, &err) && err.kind != ERR_NOT_FOUND)
        log_warn("%s", err.message);
    buffer_sort(&names, sizeof(file_name), by_seq);
    size_t bytes = fs_folder_bytes(folder.text, NULL);
    for (size_t i = 0; i < BUFFER_COUNT(&names, file_name); i++) {
        file_name name = BUFFER_ITEMS(&names, file_name)[i];
        fs_join(&path, folder.text, NAME_FORMAT, name.latest_ns, name.first_seq);
        bool ok = true;
        if (!receipt_time_is_recent(name.latest_ns) || bytes > max_bytes) {
            size_t size = 0;
            fs_file_size(path.text, &size, &err);
            bytes -= MIN(bytes, size);
            ok = disk->remove(disk, path.text, &err);
        } else if (set) {
            ok = read_file(path.text, set, &err);
        }
        if (!ok) log_warn("%s", err.message);
    }
    buffer_free(&names);
}

void receipt_files_load(fs *disk, const char *data_dir, receipt_set *set) {
    prune_and_load(disk, data_dir, SIZE_MAX, set);
}

size_t receipt_files_measure(const char *data_dir) {
    fs_path folder;
    return fs_folder_bytes(fs_join(&folder, data_dir, RECEIPT_FILES_DIR), NULL);
}

void receipt_files_save(fs *disk, const char *data_dir, uint64_t first_seq, slice receipts, size_t max_bytes) {
    prune_and_load(disk, data_dir, max_bytes - MIN(max_bytes, receipts.len), NULL);
    int64_t latest_ns = 0;
    const receipt *all = (const void *)receipts.ptr;
    for (size_t i = 0; i < receipts.len / sizeof *all; i++) latest_ns = MAX(latest_ns, all[i].time_ns);
    if (!receipt_time_is_recent(latest_ns)) return;

    fs_path folder, path;
    error err;
    fs_join(&folder, data_dir, RECEIPT_FILES_DIR);
    fs_join(&path, folder.text, NAME_FORMAT, latest_ns, first_seq);
    if (!fs_make_dirs(disk, folder.text, &err) || !fs_write_file(disk, path.text, receipts, &err) ||
        !disk->sync_dir(disk, folder.text, &err))
        log_warn("%s; after a restart, a request that is sent again may be stored again", err.message);
}
