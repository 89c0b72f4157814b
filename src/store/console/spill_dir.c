/* A file of the folder is a list of extents of the server's file. Its descriptor is its place in the list of files,
 * above any real one, so closing it is a mistake that the kernel reports and DuckDB ignores.
 *
 * All this runs in a signal handler, but only in the place of a call that the one thread has made itself. It allocates
 * only for paths and descriptors of the folder, which the allocator never uses. */
#include "store/console/spill_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/buffer.h"

#define EXTENT_BYTES (256 * KIB)
#define FIRST_DESCRIPTOR 1000
#define NAME_MAX_BYTES 63

typedef struct {
    char name[NAME_MAX_BYTES + 1]; /* It is empty once the file has been removed. */
    size_t size;
    buffer extents; /* A uint32_t for each. */
} file;

static struct {
    buffer files;
    buffer free_extents; /* Those below `extents_used` that no file has. */
    size_t extents_used, extents_max;
    bool is_full;
} dir;

void spill_dir_init(size_t size_bytes) { dir.extents_max = MIN(size_bytes / EXTENT_BYTES, UINT32_MAX); }
bool spill_dir_is_full(void) { return dir.is_full; }

/* ---- Finding files ---- */

static file *file_of_descriptor(uintptr_t descriptor) {
    size_t index = (size_t)(int)descriptor - FIRST_DESCRIPTOR;
    file *found = index < BUFFER_COUNT(&dir.files, file) ? &BUFFER_ITEMS(&dir.files, file)[index] : NULL;
    return found && found->name[0] ? found : NULL;
}

static file *file_of_name(slice name) {
    for (file *f = BUFFER_ITEMS(&dir.files, file); f != BUFFER_END(&dir.files, file); f++) {
        if (slice_equal(slice_of(f->name), name)) return f;
    }
    return NULL;
}

/* Returns the name in a path that is within the folder, and otherwise nothing. */
static slice name_in(const char *path) {
    slice prefix = SLICE(SPILL_DIR "/"), name = slice_tail(slice_of(path), prefix.len);
    bool is_within = slice_starts_with(slice_of(path), prefix) && !slice_contains(name, SLICE("/"));
    return is_within && name.len <= NAME_MAX_BYTES ? name : SLICE("");
}

/* Returns 0 or an error. `*out` is NULL for the folder itself. */
static long look_up(const char *path, file **out) {
    *out = NULL;
    if (strcmp(path, SPILL_DIR) == 0) return 0;
    if (name_in(path).len == 0) return -EPERM;
    *out = file_of_name(name_in(path));
    return *out ? 0 : -ENOENT;
}

/* ---- Their contents ---- */

static bool add_extent(file *f) {
    uint32_t extent = (uint32_t)dir.extents_used;
    if (dir.free_extents.len) {
        dir.free_extents.len -= sizeof extent;
        memcpy(&extent, dir.free_extents.data + dir.free_extents.len, sizeof extent);
    } else if (dir.extents_used < dir.extents_max) {
        dir.extents_used++;
    } else {
        return false;
    }
    return BUFFER_PUSH(&f->extents, extent);
}

/* What has never been written may hold any bytes of this query's. */
static long resize(file *f, size_t size) {
    size_t needed = size / EXTENT_BYTES + (size % EXTENT_BYTES != 0);
    while (BUFFER_COUNT(&f->extents, uint32_t) < needed) {
        dir.is_full = !add_extent(f);
        if (dir.is_full) return -ENOSPC;
    }
    buffer_append(&dir.free_extents, slice_tail(buffer_slice(&f->extents), needed * sizeof(uint32_t)));
    f->extents.len = needed * sizeof(uint32_t);
    f->size = size;
    return 0;
}

/* The sandbox lets preadv and pwritev through, since it stops pread and pwrite. */
static long transfer(file *f, bool writes, void *bytes, size_t size, size_t offset) {
    if (offset > INT64_MAX || size > INT64_MAX - offset) return -EINVAL;
    if (writes && offset + size > f->size && resize(f, offset + size) < 0) return -ENOSPC;
    size = MIN(size, f->size - MIN(offset, f->size));
    size_t done = 0;
    while (done < size) {
        size_t at = offset + done, within = at % EXTENT_BYTES;
        off_t place = (off_t)(BUFFER_ITEMS(&f->extents, uint32_t)[at / EXTENT_BYTES] * EXTENT_BYTES + within);
        struct iovec piece = {.iov_base = (char *)bytes + done, .iov_len = MIN(size - done, EXTENT_BYTES - within)};
        ssize_t moved = writes ? pwritev(SPILL_FD, &piece, 1, place) : preadv(SPILL_FD, &piece, 1, place);
        dir.is_full |= moved < 0 && errno == ENOSPC;
        if (moved < 0) return -errno;
        if (moved == 0) break;
        done += (size_t)moved;
    }
    return (long)done;
}

/* ---- The calls ---- */

static long open_file(const char *path, int flags) {
    file *f;
    long status = look_up(path, &f);
    if (status == -ENOENT && flags & O_CREAT) {
        f = file_of_name(SLICE(""));
        if (!f) f = buffer_extend(&dir.files, sizeof *f);
        if (!f) return -ENOMEM;
        *f = (file){0};
        memcpy(f->name, name_in(path).ptr, name_in(path).len);
    }
    if (!f) return status < 0 ? status : -EPERM; /* The folder cannot be listed. */
    if (flags & O_TRUNC) resize(f, 0);
    return FIRST_DESCRIPTOR + (f - BUFFER_ITEMS(&dir.files, file));
}

static long remove_file(const char *path) {
    file *f;
    long status = look_up(path, &f);
    if (!f) return status < 0 ? status : -EPERM;
    resize(f, 0);
    buffer_free(&f->extents);
    f->name[0] = '\0';
    return 0;
}

/* An empty path stands for the descriptor. `out` may be NULL. */
static long describe(uintptr_t descriptor, const char *path, struct stat *out) {
    file *f = file_of_descriptor(descriptor);
    long status = f ? 0 : -EPERM;
    if (path && path[0]) status = look_up(path, &f);
    if (status < 0 || !out) return status;
    *out = (struct stat){.st_mode = f ? S_IFREG | S_IRUSR | S_IWUSR : S_IFDIR | S_IRWXU, .st_nlink = 1};
    if (f) out->st_size = (off_t)f->size;
    return 0;
}

static long read_link(const char *path) {
    long status = describe(0, path, NULL);
    return status < 0 ? status : -EINVAL; /* It is no link. */
}

const uint32_t spill_dir_calls[] = {
    SYS_openat, SYS_unlinkat, SYS_readlinkat, SYS_faccessat, SYS_newfstatat,
    SYS_fstat,  SYS_pread64,  SYS_pwrite64,   SYS_ftruncate,
#ifdef SYS_access /* Newer architectures have only the forms above. */
    SYS_unlink, SYS_readlink, SYS_access,     SYS_stat,
#endif
};
const size_t spill_dir_call_count = COUNT(spill_dir_calls);

long spill_dir_call(long number, const uintptr_t arguments[static SPILL_DIR_ARGUMENTS]) {
    void *pointers[SPILL_DIR_ARGUMENTS];
    memcpy(pointers, arguments, sizeof pointers);
    file *f = file_of_descriptor(arguments[0]);
    switch (number) {
    case SYS_openat: return open_file(pointers[1], (int)arguments[2]);
    case SYS_unlinkat: return remove_file(pointers[1]);
    case SYS_readlinkat: return read_link(pointers[1]);
    case SYS_faccessat: return describe(0, pointers[1], NULL);
    case SYS_newfstatat: return describe(arguments[0], pointers[1], pointers[2]);
    case SYS_fstat: return describe(arguments[0], NULL, pointers[1]);
    case SYS_pread64: return f ? transfer(f, false, pointers[1], arguments[2], arguments[3]) : -EPERM;
    case SYS_pwrite64: return f ? transfer(f, true, pointers[1], arguments[2], arguments[3]) : -EPERM;
    case SYS_ftruncate: return f ? resize(f, arguments[1]) : -EPERM;
#ifdef SYS_access
    case SYS_unlink: return remove_file(pointers[0]);
    case SYS_readlink: return read_link(pointers[0]);
    case SYS_access: return describe(0, pointers[0], NULL);
    case SYS_stat: return describe(0, pointers[0], pointers[1]);
#endif
    default: return -EPERM;
    }
}
