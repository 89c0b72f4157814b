#include "harness/folder.h"

#include <fcntl.h>
#include <ftw.h>
#include <unistd.h>

#include "base/scratch_dir.h"
#include "base/units.h"
#include "harness/interrupt.h"
#include "harness/progress.h"

#define OPEN_FOLDERS_MAX 16
/* The margin covers the write-ahead log before it is sealed, the second copy that a compaction writes, and the free
 * space below which a server refuses rows. */
#define MARGIN_BYTES (2 * GIB)

bool folder_make_temporary(fs_path *path, error *err) { return scratch_dir_create(path, "pintail-bench", err); }

void folder_remove(const fs_path *path) {
    error err;
    if (!scratch_dir_remove(path, &err)) progress_say("%s", err.message);
}

static int evict_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status;
    (void)place;
    int fd = type == FTW_F ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0) return 0;
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    return close(fd);
}

static bool discard(void *context, slice piece, error *err) {
    (void)context;
    (void)piece;
    return interrupt_check(err);
}

static int warm_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)place;
    int fd = type == FTW_F ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0) return 0;
    error ignored; /* The server may remove or shorten the file meanwhile. */
    fs_read_pieces(fd, (size_t)status->st_size, 0, discard, NULL, &ignored);
    return close(fd);
}

static void visit_files(const fs_path *path, int (*visit)(const char *, const struct stat *, int, struct FTW *)) {
    fs_path inside; /* The folder itself may be a link. */
    nftw(fs_join(&inside, path->text, "."), visit, OPEN_FOLDERS_MAX, FTW_PHYS);
}

void folder_evict(const fs_path *path) { visit_files(path, evict_entry); }

void folder_warm(const fs_path *path) { visit_files(path, warm_entry); }

bool folder_check_disk_space(const fs_path *path, double bytes, error *err) {
    size_t total, available, needed = (size_t)bytes + MARGIN_BYTES;
    if (!fs_space(path->text, &total, &available, err)) return false;
    char need[UNITS_TEXT_MAX], have[UNITS_TEXT_MAX];
    if (needed <= available) return true;
    return error_fail(err, ERR_LIMIT, "this may need %s, and %s has %s free; send fewer rows, or use a larger disk",
                      units_format_size(need, needed), path->text, units_format_size(have, available));
}
