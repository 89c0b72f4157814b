#include "store/console/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/slice.h"
#include "store/console/spill_dir.h"
#include "store/console/worker_main.h"

/* Unlike the program's path, this is still the running program after an upgrade. */
#define OWN_PROGRAM "/proc/self/exe"

/* The worker inherits only these, since the rest of the environment may hold secrets. */
static const char *const inherited[] = {"LD_LIBRARY_PATH=", "ASAN_OPTIONS=", "UBSAN_OPTIONS=", "TSAN_OPTIONS="};

/* The kernel counts all memory that is mapped, so DuckDB's allocator must soon unmap what has been freed. By default it
 * keeps half as much again as DuckDB counts, and a query would fail before DuckDB saw the need to spill. */
static char allocator_settings[] =
    "DUCKDB_JE_MALLOC_CONF=retain:false,oversize_threshold:1048576,dirty_decay_ms:100,muzzy_decay_ms:0";

static void choose_environment(char *chosen[static COUNT(inherited) + 2]) {
    size_t count = 0;
    chosen[count++] = allocator_settings;
    for (size_t i = 0; i < COUNT(inherited); i++) {
        char **entry = environ;
        while (*entry && !slice_starts_with(slice_of(*entry), slice_of(inherited[i]))) entry++;
        if (*entry) chosen[count++] = *entry;
    }
    chosen[count] = NULL;
}

/* Returns 0 or an errno. */
static int spawn(int its_end, int spill_fd, pid_t *pid) {
    char *arguments[] = {"pintail", CONSOLE_WORKER_COMMAND, NULL};
    char *environment[COUNT(inherited) + 2];
    choose_environment(environment);
    /* A signal to the whole group must leave the server to finish the requests in flight. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGUSR1);

    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    int cause = posix_spawn_file_actions_adddup2(&actions, its_end, STDIN_FILENO);
    if (!cause) cause = posix_spawn_file_actions_addclose(&actions, STDOUT_FILENO);
    if (!cause && spill_fd >= 0) cause = posix_spawn_file_actions_adddup2(&actions, spill_fd, SPILL_FD);
    int last_kept = spill_fd >= 0 ? SPILL_FD : STDERR_FILENO;
    if (!cause) cause = posix_spawn_file_actions_addclosefrom_np(&actions, last_kept + 1);
    if (!cause) cause = posix_spawn(pid, OWN_PROGRAM, &actions, &attributes, arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

bool child_start(int spill_fd, pid_t *pid, int *fd, error *err) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_fail(err, ERR_BUSY, "cannot make a socket for the SQL query: %s", strerror(errno));
    int cause = 0;
    if (fcntl(ends[0], F_SETFL, O_NONBLOCK) != 0) cause = errno;
    if (!cause) cause = spawn(ends[1], spill_fd, pid);
    close(ends[1]);
    *fd = ends[0];
    if (!cause) return true;
    close(ends[0]);
    return error_fail(err, cause == EAGAIN || cause == ENOMEM ? ERR_BUSY : ERR_IO,
                      "cannot start a process for the SQL query: %s", strerror(cause));
}

int child_end(pid_t pid) {
    int status = 0;
    kill(pid, SIGKILL);
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
    }
    return status;
}
