#include "store/console/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/text.h"

#define NICENESS 10

#if defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#error "name this architecture for the SQL worker's system call filter"
#endif

void sandbox_lower_priority(void) {
    prctl(PR_SET_NAME, "pintail-sql");
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* If the server has gone already, the socket will say so. */
    setpriority(PRIO_PROCESS, 0, NICENESS);
    error ignored;
    fs *disk = fs_posix();
    int fd;
    if (disk->create(disk, "/proc/self/oom_score_adj", &fd, &ignored)) {
        disk->append(disk, fd, &(struct iovec){"1000", 4}, 1, &ignored);
        disk->close(disk, fd);
    }
}

/* Finds how much memory is ours alone, and the size of the address space that RLIMIT_DATA counts. */
static bool measure_memory(size_t *private_bytes, size_t *data_bytes, error *err) {
    enum { SIZE, RESIDENT, SHARED, TEXT, LIBRARIES, DATA, FIELDS };
    buffer text = {0};
    uint64_t pages[FIELDS] = {0};
    bool ok = fs_read_file("/proc/self/statm", KIB, &text, err);
    slice rest = buffer_slice(&text), digits;
    for (size_t i = 0; ok && i < FIELDS; i++) {
        if (!slice_next(&rest, ' ', &digits) || !text_to_u64(digits, &pages[i]))
            ok = error_fail(err, ERR_IO, "/proc/self/statm is malformed");
    }
    buffer_free(&text);
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    *private_bytes = (pages[RESIDENT] - pages[SHARED]) * page_bytes;
    *data_bytes = pages[DATA] * page_bytes;
    return ok;
}

static bool lower_limit(int resource, rlim_t most, error *err) {
    struct rlimit now;
    if (getrlimit(resource, &now) == 0) most = MIN(most, now.rlim_max);
    if (setrlimit(resource, &(struct rlimit){.rlim_cur = most, .rlim_max = most}) != 0)
        return error_errno(err, "limit the SQL query's process");
    return true;
}

/* Any other call fails with EPERM. None of these takes a path, makes a descriptor, or reaches another process. */
static const uint32_t allowed_calls[] = {
    SYS_read,          SYS_write,           SYS_writev,
    SYS_sendto,        SYS_close,           SYS_brk,
    SYS_mmap,          SYS_munmap,          SYS_mremap,
    SYS_mprotect,      SYS_madvise,         SYS_futex,
    SYS_sched_yield,   SYS_nanosleep,       SYS_clock_nanosleep,
    SYS_clock_gettime, SYS_gettimeofday,    SYS_getrandom,
    SYS_getpid,        SYS_gettid,          SYS_getcpu,
    SYS_rt_sigaction,  SYS_rt_sigprocmask,  SYS_rt_sigreturn,
    SYS_sigaltstack,   SYS_restart_syscall, SYS_exit,
    SYS_exit_group,
};

#define LOAD(member) (struct sock_filter) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define SKIP_IF(number, equal, other) (struct sock_filter) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, equal, other)
#define VERDICT(action) (struct sock_filter) BPF_STMT(BPF_RET | BPF_K, action)

static bool filter_calls(error *err) {
    struct sock_filter steps[COUNT(allowed_calls) + 6], *next = steps;
    *next++ = LOAD(arch);
    *next++ = SKIP_IF(OWN_ARCHITECTURE, 1, 0);
    *next++ = VERDICT(SECCOMP_RET_KILL_PROCESS);
    *next++ = LOAD(nr);
    for (size_t i = 0; i < COUNT(allowed_calls); i++)
        *next++ = SKIP_IF(allowed_calls[i], (uint8_t)(COUNT(allowed_calls) - i), 0);
    *next++ = VERDICT(SECCOMP_RET_ERRNO | EPERM);
    *next = VERDICT(SECCOMP_RET_ALLOW);
    struct sock_fprog program = {COUNT(steps), steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0)
        return true;
    /* Emulators have no seccomp. The limits on descriptors and file sizes still hold there. */
    if (errno == EINVAL) return true;
    return error_errno(err, "filter the SQL query's system calls");
}

bool sandbox_enter(size_t memory_bytes, size_t *left_bytes, error *err) {
    size_t private_bytes, data_bytes;
    if (!measure_memory(&private_bytes, &data_bytes, err)) return false;
    *left_bytes = memory_bytes - (SANDBOX_CAPS_MEMORY ? MIN(private_bytes, memory_bytes) : 0);
    if (SANDBOX_CAPS_MEMORY && !lower_limit(RLIMIT_DATA, data_bytes + *left_bytes, err)) return false;
    if (!lower_limit(RLIMIT_NOFILE, 0, err) || !lower_limit(RLIMIT_FSIZE, 0, err) || !lower_limit(RLIMIT_CORE, 0, err))
        return false;
    return filter_calls(err);
}
