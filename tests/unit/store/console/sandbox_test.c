/* Tests the kernel's sandbox by itself, since a query that our check or DuckDB's settings refuse never gets this far.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "store/console/sandbox.h"
#include "temp_dir.h"

#define MEMORY_BYTES (64 * MIB)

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

static void test_sandbox(void **state) {
    (void)state;
    static const struct {
        const char *name;
        bool (*holds)(void);
    } cases[] = {
        {"reading", no_reading}, {"looking", no_looking}, {"creating", no_creating},   {"changing", no_changing},
        {"sockets", no_sockets}, {"signals", no_signals}, {"memory", only_its_memory},
    };
    fs_path dir;
    error err;
    temp_dir_create(&dir);
    fs_join(&absent, dir.text, "absent");
    check_ok(fs_write_file(fs_posix(), fs_join(&existing, dir.text, "existing"), SLICE("text"), &err), &err);
    for (size_t i = 0; i < COUNT(cases); i++) {
        pid_t child = fork();
        if (child == 0) _exit(!sandbox_enter(MEMORY_BYTES, &(size_t){0}, &err) ? 2 : !cases[i].holds());
        int status = -1;
        check(child > 0 && waitpid(child, &status, 0) == child && status == 0, "%s: status %#x", cases[i].name, status);
    }
    temp_dir_remove(dir.text);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_sandbox)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
