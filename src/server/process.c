#include "server/process.h"

#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"

#define SYSTEM_FILE_MAX_BYTES (64 * KIB)

/* The result is empty if the file cannot be read. */
static buffer read_system_file(const char *path) {
    buffer text = {0};
    error ignored;
    if (!fs_read_file(path, SYSTEM_FILE_MAX_BYTES, &text, &ignored)) buffer_clear(&text);
    return text;
}

/* Reads a size from a line such as "VmRSS:   1234 kB". */
static size_t status_bytes(slice status, slice name) {
    for (slice line; slice_next(&status, '\n', &line);) {
        if (!slice_starts_with(line, name)) continue;
        slice value = slice_trim(slice_tail(line, name.len)), digits;
        uint64_t kib;
        if (!slice_next(&value, ' ', &digits) || !text_to_u64(digits, &kib)) return 0;
        return kib * KIB;
    }
    return 0;
}

process_usage process_measure(void) {
    struct timespec cpu;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    /* The peak that getrusage gives may be that of the program that started this one. */
    buffer status = read_system_file("/proc/self/status");
    process_usage usage = {
        .resident_bytes = status_bytes(buffer_slice(&status), SLICE("VmRSS:")),
        .peak_resident_bytes = status_bytes(buffer_slice(&status), SLICE("VmHWM:")),
        .cpu_seconds = (double)(cpu.tv_sec * SECOND_NS + cpu.tv_nsec) / SECOND_NS,
    };
    buffer_free(&status);
    return usage;
}

static size_t limit_of_ancestry(const char *root, const char *controller, slice group, const char *file) {
    size_t limit = SIZE_MAX;
    for (;;) {
        fs_path path;
        buffer text = read_system_file(fs_join(&path, root, "%s%.*s/%s", controller, SLICE_ARGS(group), file));
        uint64_t bytes;
        if (text_to_u64(slice_trim(buffer_slice(&text)), &bytes)) limit = MIN(limit, bytes);
        buffer_free(&text);
        const char *slash = memrchr(group.ptr, '/', group.len);
        if (!slash) return limit;
        group.len = (size_t)(slash - group.ptr);
    }
}

size_t process_cgroup_limit(const char *root, slice membership) {
    size_t limit = SIZE_MAX;
    for (slice group, id, controllers; slice_next(&membership, '\n', &group);) {
        if (!slice_next(&group, ':', &id) || !slice_next(&group, ':', &controllers) || group.len > PATH_MAX / 2)
            continue;
        size_t found = SIZE_MAX;
        if (controllers.len == 0) found = limit_of_ancestry(root, ".", group, "memory.max");
        if (slice_contains(controllers, SLICE("memory")))
            found = limit_of_ancestry(root, "memory", group, "memory.limit_in_bytes");
        limit = MIN(limit, found);
    }
    return limit;
}

size_t process_available_memory(void) {
    buffer membership = read_system_file("/proc/self/cgroup");
    size_t limit = process_cgroup_limit("/sys/fs/cgroup", buffer_slice(&membership));
    buffer_free(&membership);
    size_t ram = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    return MIN(limit, ram);
}
