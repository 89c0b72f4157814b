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
#include <ucontext.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/text.h"
#include "store/console/spill_dir.h"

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

/* ---- Temporary files ---- */

/* With these the calls that are stopped for the folder reach the server's file. */
static const uint32_t spilling_calls[] = {SYS_preadv, SYS_pwritev};

static void on_stopped_call(int signal_number, siginfo_t *info, void *context) {
    (void)signal_number;
    int saved_errno = errno;
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
#if defined(__x86_64__)
    greg_t *registers = machine->gregs;
    uintptr_t arguments[] = {(uintptr_t)registers[REG_RDI], (uintptr_t)registers[REG_RSI],
                             (uintptr_t)registers[REG_RDX], (uintptr_t)registers[REG_R10]};
    registers[REG_RAX] = spill_dir_call(info->si_syscall, arguments);
#else
    uintptr_t arguments[] = {machine->regs[0], machine->regs[1], machine->regs[2], machine->regs[3]};
    machine->regs[0] = (uintptr_t)spill_dir_call(info->si_syscall, arguments);
#endif
    errno = saved_errno;
}

static bool offer_spill_dir(size_t spill_bytes, error *err) {
    spill_dir_init(spill_bytes);
    /* The allocator may make a call that is stopped while the handler runs. */
    struct sigaction action = {.sa_sigaction = on_stopped_call, .sa_flags = SA_SIGINFO | SA_NODEFER};
    if (sigaction(SIGSYS, &action, NULL) != 0) return error_errno(err, "prepare the SQL query's temporary files");
    return true;
}

bool sandbox_can_spill(void) { return prctl(PR_GET_SECCOMP) >= 0; }

/* ---- The filter ---- */

#define FILTER_STEPS_MAX 128

static struct sock_filter *put_rules(struct sock_filter *next, const uint32_t *calls, size_t count, uint32_t action) {
    for (size_t i = 0; i < count; i++) {
        *next++ = SKIP_IF(calls[i], 0, 1);
        *next++ = VERDICT(action);
    }
    return next;
}

static bool filter_calls(bool spills, error *err) {
    struct sock_filter steps[FILTER_STEPS_MAX], *next = steps;
    assert(2 * (COUNT(allowed_calls) + COUNT(spilling_calls) + spill_dir_call_count) + 5 <= COUNT(steps));
    *next++ = LOAD(arch);
    *next++ = SKIP_IF(OWN_ARCHITECTURE, 1, 0);
    *next++ = VERDICT(SECCOMP_RET_KILL_PROCESS);
    *next++ = LOAD(nr);
    next = put_rules(next, allowed_calls, COUNT(allowed_calls), SECCOMP_RET_ALLOW);
    if (spills) {
        next = put_rules(next, spilling_calls, COUNT(spilling_calls), SECCOMP_RET_ALLOW);
        next = put_rules(next, spill_dir_calls, spill_dir_call_count, SECCOMP_RET_TRAP);
    }
    *next++ = VERDICT(SECCOMP_RET_ERRNO | EPERM);
    struct sock_fprog program = {(unsigned short)(next - steps), steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0)
        return true;
    /* Emulators have no seccomp. The limits on descriptors and file sizes still hold there. */
    if (errno == EINVAL && !spills) return true;
    return error_errno(err, "filter the SQL query's system calls");
}

bool sandbox_enter(size_t memory_bytes, size_t spill_bytes, size_t *left_bytes, error *err) {
    size_t private_bytes, data_bytes;
    if (!measure_memory(&private_bytes, &data_bytes, err)) return false;
    *left_bytes = memory_bytes - (SANDBOX_CAPS_MEMORY ? MIN(private_bytes, memory_bytes) : 0);
    if (SANDBOX_CAPS_MEMORY && !lower_limit(RLIMIT_DATA, data_bytes + *left_bytes, err)) return false;
    if (!lower_limit(RLIMIT_NOFILE, 0, err) || !lower_limit(RLIMIT_FSIZE, spill_bytes, err) ||
        !lower_limit(RLIMIT_CORE, 0, err))
        return false;
    if (spill_bytes && !offer_spill_dir(spill_bytes, err)) return false;
    return filter_calls(spill_bytes > 0, err);
}
