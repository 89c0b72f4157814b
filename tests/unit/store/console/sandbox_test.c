/* Tests the kernel's sandbox by itself, since a query that our check or DuckDB's settings refuse never gets this far.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "store/console/sandbox.h"
#include "store/console/spill_dir.h"
#include "temp_dir.h"

#define MEMORY_BYTES (64 * MIB)
#define SPILL_BYTES MIB

static fs_path existing, absent;

static bool refused(long result) { return result < 0 && errno == EPERM; }
static bool can_map(size_t size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

static bool no_reading(void) { return refused(open(existing.text, O_RDONLY)); }
static bool no_looking(void) { return refused(access(existing.text, F_OK)); }
static bool no_creating(void) { return refused(creat(absent.text, 0600)) && refused(mkdir(absent.text, 0700)); }
static bool no_changing(void) {
    return refused(truncate(existing.text, 0)) && refused(rename(existing.text, absent.text)) &&
           refused(unlink(existing.text));
}
static bool no_sockets(void) { return refused(socketpair(AF_UNIX, SOCK_STREAM, 0, (int[2]){0})); }
static bool no_signals(void) { return refused(kill(getpid(), 0)); }
static bool only_its_memory(void) {
    return can_map(MEMORY_BYTES / 2) && (!SANDBOX_CAPS_MEMORY || !can_map(MEMORY_BYTES));
}

/* Two files grow by turns, in pieces that lie across extents. What one gives up, the other can then have. */
static bool files_keep_their_bytes(void) {
    static char written[2][150 * KIB], found[sizeof written[0]];
    const off_t piece = sizeof found;
    int fds[] = {open(SPILL_DIR "/a", O_RDWR | O_CREAT, 0600), open(SPILL_DIR "/b", O_RDWR | O_CREAT, 0600)};
    bool ok = true;
    for (size_t i = 0; i < sizeof written; i++) written[i % 2][i / 2] = (char)(i % 251);
    for (off_t i = 0; i < 6; i++) ok &= pwrite(fds[i % 2], written[i % 2], sizeof found, i / 2 * piece) == piece;
    for (off_t i = 0; i < 6; i++) {
        ok &= pread(fds[i % 2], found, sizeof found, i / 2 * piece) == piece;
        ok &= memcmp(found, written[i % 2], sizeof found) == 0;
    }
    ok &= pwrite(fds[0], found, sizeof found, 3 * piece) < 0 && errno == ENOSPC && spill_dir_is_full();
    ok &= unlink(SPILL_DIR "/b") == 0 && access(SPILL_DIR "/b", F_OK) < 0 && errno == ENOENT;
    struct stat about;
    ok &= pwrite(fds[0], found, sizeof found, 3 * piece) == piece && stat(SPILL_DIR "/a", &about) == 0;
    return ok && about.st_size == 4 * piece && ftruncate(fds[0], 1) == 0 && pread(fds[0], found, 2, 0) == 1;
}

static bool only_its_space(void) {
    signal(SIGXFSZ, SIG_IGN);
    return pwritev(SPILL_FD, &(struct iovec){"x", 1}, 1, SPILL_BYTES) < 0 && errno == EFBIG &&
           refused(open(SPILL_DIR "/../a", O_RDWR | O_CREAT, 0600));
}

static bool enter(size_t spill_bytes, const char *spill_path) {
    if (spill_bytes && dup2(open(spill_path, O_RDWR | O_CREAT, 0600), SPILL_FD) != SPILL_FD) return false;
    return sandbox_enter(MEMORY_BYTES, spill_bytes, &(size_t){0}, &(error){0});
}

static void test_sandbox(void **state) {
    (void)state;
    static const struct {
        const char *name;
        bool (*holds)(void);
        bool needs_space;
    } cases[] = {
        {"reading", no_reading},         {"looking", no_looking},
        {"creating", no_creating},       {"changing", no_changing},
        {"sockets", no_sockets},         {"signals", no_signals},
        {"memory", only_its_memory},     {"temporary files", files_keep_their_bytes, true},
        {"space", only_its_space, true},
    };
    fs_path dir, spill;
    error err;
    temp_dir_create(&dir);
    fs_join(&absent, dir.text, "absent");
    fs_join(&spill, dir.text, "spill");
    check_ok(fs_write_file(fs_posix(), fs_join(&existing, dir.text, "existing"), SLICE("text"), &err), &err);
    for (size_t i = 0; i < COUNT(cases); i++) {
        for (size_t space = cases[i].needs_space ? SPILL_BYTES : 0; space <= SPILL_BYTES; space += SPILL_BYTES) {
            pid_t child = fork();
            if (child == 0) _exit(!enter(space, spill.text) ? 2 : !cases[i].holds());
            int status = -1;
            check(child > 0 && waitpid(child, &status, 0) == child && status == 0, "%s, with %zu bytes: status %#x",
                  cases[i].name, space, status);
        }
    }
    temp_dir_remove(dir.text);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_sandbox)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
