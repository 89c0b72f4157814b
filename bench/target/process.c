#include "target/process.h"

#include <fcntl.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"

/* These are the numbers of some fields of /proc/PID/stat. Each time in user mode is followed by that in the kernel. */
enum { STAT_STATE = 3, STAT_PARENT = 4, STAT_USER_TICKS = 14, STAT_ENDED_CHILDREN_USER_TICKS = 16 };

static bool read_proc_file(pid_t pid, const char *name, buffer *out, error *err) {
    fs_path path;
    return fs_read_file(fs_join(&path, "/proc", "%d/%s", pid, name), MIB, out, err);
}

/* Returns the number on a line such as "VmHWM:   1234 kB", or NaN if there is no such line. */
static double named_number(slice lines, slice wanted) {
    for (slice line, name, digits; slice_next(&lines, '\n', &line);) {
        if (!slice_next(&line, ':', &name) || !slice_equal(name, wanted)) continue;
        uint64_t number;
        line = slice_trim(line);
        if (slice_next(&line, ' ', &digits) && text_to_u64(digits, &number)) return (double)number;
    }
    return NAN;
}

bool process_measure(pid_t pid, process_usage *usage, error *err) {
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0) {
        return error_fail(err, ERR_NOT_FOUND, "there is no process %d", pid);
    }
    buffer status = {0};
    bool ok = read_proc_file(pid, "status", &status, err);
    *usage = (process_usage){
        .cpu_seconds = (double)used.tv_sec + (double)used.tv_nsec / SECOND_NS,
        .peak_bytes = named_number(buffer_slice(&status), SLICE("VmHWM")) * KIB,
        .resident_bytes = named_number(buffer_slice(&status), SLICE("VmRSS")) * KIB,
        .private_bytes = named_number(buffer_slice(&status), SLICE("RssAnon")) * KIB,
    };
    buffer_free(&status);
    return ok;
}

bool process_reset_peak(pid_t pid) {
    fs_path path;
    int fd = open(fs_join(&path, "/proc", "%d/clear_refs", pid), O_WRONLY | O_CLOEXEC);
    if (fd < 0) return false;
    bool ok = write(fd, "5", 1) == 1; /* Of the commands that this file takes, 5 resets the peak. */
    close(fd);
    return ok;
}

double process_read_bytes(pid_t pid) {
    buffer counters = {0};
    error ignored;
    bool ok = read_proc_file(pid, "io", &counters, &ignored);
    double bytes = ok ? named_number(buffer_slice(&counters), SLICE("rchar")) : NAN;
    buffer_free(&counters);
    return bytes;
}

typedef struct {
    pid_t parent;
    uint64_t own_ticks, ended_children_ticks;
} process_stat;

static bool read_stat(pid_t pid, process_stat *out) {
    buffer text = {0};
    error ignored;
    *out = (process_stat){0};
    const char *line = read_proc_file(pid, "stat", &text, &ignored) ? buffer_c_string(&text) : NULL;
    const char *name_end = line ? strrchr(line, ')') : NULL; /* The name may hold spaces and brackets. */
    slice rest = slice_trim(slice_of(name_end ? name_end + 1 : "")), field;
    for (int place = STAT_STATE; slice_next(&rest, ' ', &field); place++) {
        uint64_t number;
        if (!text_to_u64(field, &number)) continue;
        if (place == STAT_PARENT) out->parent = (pid_t)number;
        if (place == STAT_USER_TICKS || place == STAT_USER_TICKS + 1) out->own_ticks += number;
        if (place == STAT_ENDED_CHILDREN_USER_TICKS || place == STAT_ENDED_CHILDREN_USER_TICKS + 1)
            out->ended_children_ticks += number;
    }
    buffer_free(&text);
    return name_end != NULL;
}

typedef struct {
    pid_t parent, found;
    uint64_t ticks;
} child_search;

static bool visit_process(void *context, const char *name, error *err) {
    (void)err;
    child_search *search = context;
    uint64_t pid;
    process_stat stat;
    if (!text_to_u64(slice_of(name), &pid) || !read_stat((pid_t)pid, &stat) || stat.parent != search->parent)
        return true;
    search->found = (pid_t)pid;
    search->ticks += stat.own_ticks + stat.ended_children_ticks;
    return true;
}

/* Not every kernel lists a process's children, so this looks at all processes. */
static child_search search_children(pid_t pid) {
    child_search search = {.parent = pid};
    error ignored;
    fs_list("/proc", visit_process, &search, &ignored);
    return search;
}

pid_t process_find_child(pid_t pid) { return search_children(pid).found; }

double process_children_cpu_seconds(pid_t pid) {
    /* A child that is waited for during the search would count twice or not at all, so the search is then repeated. */
    for (;;) {
        process_stat before, after;
        if (!read_stat(pid, &before)) return NAN;
        uint64_t running_ticks = search_children(pid).ticks;
        if (!read_stat(pid, &after)) return NAN;
        if (after.ended_children_ticks != before.ended_children_ticks) continue;
        return (double)(running_ticks + after.ended_children_ticks) / (double)sysconf(_SC_CLK_TCK);
    }
}
