#include "target/child.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/interrupt.h"

/* A server may replay its write-ahead log when it starts, and seals it when it stops. */
#define START_STOP_TIMEOUT_NS (5 * MINUTE_NS)
#define EXIT_NOT_RUN 127

bool child_find_program(const options *o, const char *name, fs_path *path, error *err) {
    if (o->program) {
        snprintf(path->text, sizeof path->text, "%s", o->program);
    } else {
        char self[FS_DIR_MAX] = "";
        char *slash = readlink("/proc/self/exe", self, sizeof self - 1) > 0 ? strrchr(self, '/') : NULL;
        if (!slash) return error_errno(err, "find this program's folder");
        *slash = 0;
        fs_join(path, self, "%s", name);
    }
    if (access(path->text, X_OK) != 0)
        return error_errno(err, "give %s--program, since %s cannot run", o->command == CMD_RECORDS ? "" : "--url or ",
                           path->text);
    return true;
}

/* Sets the server's defaults in the environment, so that the user's own flags and variables win. */
static void set_defaults(const options *o) {
    setenv("PINTAIL_DISK_LIMIT", "off", false);
    setenv("PINTAIL_RETENTION", "off", false);
    setenv("PINTAIL_LOG_LEVEL", "warn", false);
    if (!o->timeout_ns) return;
    char timeout[32];
    snprintf(timeout, sizeof timeout, "%" PRId64 "s", o->timeout_ns / SECOND_NS + 1);
    setenv("PINTAIL_QUERY_TIMEOUT", timeout, false);
    setenv("PINTAIL_SQL_TIMEOUT", timeout, false);
}

static bool spawn(child *c, const char *const *argv, error *err) {
    *c = (child){0};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return error_errno(err, "make a pipe");
    pid_t parent = getpid(), pid = fork();
    if (pid == 0) {
        /* In a session of its own, the child does not see the terminal's ^C, so only child_stop tells it to end. */
        setsid();
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        if (getppid() == parent && dup2(ends[1], STDOUT_FILENO) >= 0) execvp(argv[0], (char *const *)argv);
        _exit(EXIT_NOT_RUN);
    }
    if (pid < 0) {
        error_set_errno(err, "start %s", argv[0]);
        close(ends[0]);
        close(ends[1]);
        return false;
    }
    close(ends[1]);
    *c = (child){.pid = pid, .output = ends[0]};
    return true;
}

/* Returns whether the process has ended. If it has, `err` says how. */
static bool reap(child *c, int flags, int *status, error *err) {
    if (waitpid(c->pid, status, flags) != c->pid) return false;
    close(c->output);
    c->pid = 0;
    if (WIFSIGNALED(*status)) {
        error_set(err, ERR_IO, "the server was ended by signal %d (%s)", WTERMSIG(*status),
                  strsignal(WTERMSIG(*status)));
    } else {
        error_set(err, ERR_IO, "the server exited with status %d", WEXITSTATUS(*status));
    }
    return true;
}

bool child_check(child *c, error *err) {
    if (!c->pid) return true;
    int status;
    return !reap(c, WNOHANG, &status, err);
}

static bool read_url(child *c, error *err) {
    char text[4096] = "";
    size_t length = 0;
    for (int64_t deadline_ns = clock_steady_ns() + START_STOP_TIMEOUT_NS; clock_steady_ns() < deadline_ns;) {
        const char *line = strstr(text, " is listening on ");
        const char *grpc = strstr(text, " takes gRPC on "); /* The server writes both lines at once. */
        if (grpc) sscanf(grpc, " takes gRPC on %127s", c->grpc_address);
        if (line && strchr(line, '\n') && sscanf(line, " is listening on %127s", c->url) == 1) return true;
        if (!interrupt_check(err) || !child_check(c, err)) return false;
        if (poll(&(struct pollfd){.fd = c->output, .events = POLLIN}, 1, 100) <= 0) continue;
        ssize_t got = read(c->output, text + length, sizeof text - 1 - length);
        if (got > 0) {
            length += (size_t)got;
        } else if (!interrupt_sleep(10 * MILLISECOND_NS, err)) {
            return false;
        }
    }
    return error_fail(err, ERR_TIMEOUT, "the server did not say where it listens");
}

bool child_serve(child *c, const char *const *argv, error *err) { return spawn(c, argv, err) && read_url(c, err); }

bool child_start(child *c, const options *o, const char *data_dir, error *err) {
    fs_path program;
    if (!child_find_program(o, "pintail", &program, err)) return false;
    set_defaults(o);
    const char *fixed[] = {program.text, "serve",       "--data",        data_dir,
                           "--listen",   "127.0.0.1:0", "--grpc-listen", o->grpc ? "127.0.0.1:0" : "off"};
    const char *end = NULL;
    buffer argv = {0};
    BUFFER_PUSH(&argv, fixed);
    buffer_write(&argv, o->operands, o->operand_count * sizeof *o->operands);
    BUFFER_PUSH(&argv, end);
    bool ok = buffer_ok(&argv, err) && child_serve(c, BUFFER_ITEMS(&argv, const char *), err);
    buffer_free(&argv);
    return ok;
}

bool child_stop(child *c, error *err) {
    if (!c->pid) return true;
    int interrupts = interrupt_count(), status = 0;
    kill(c->pid, SIGTERM);
    for (int64_t deadline_ns = clock_steady_ns() + START_STOP_TIMEOUT_NS; !reap(c, WNOHANG, &status, err);) {
        if (interrupt_count() > interrupts || clock_steady_ns() > deadline_ns) kill(c->pid, SIGKILL);
        poll(NULL, 0, 5);
    }
    return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

static bool read_output(const child *c, buffer *out, error *err) {
    for (ssize_t got = -1; got;) {
        if (!interrupt_check(err)) return false;
        if (!buffer_reserve(out, 4 * KIB)) return buffer_ok(out, err);
        if (poll(&(struct pollfd){.fd = c->output, .events = POLLIN}, 1, 100) <= 0) continue;
        got = read(c->output, out->data + out->len, out->capacity - out->len);
        if (got < 0) return error_errno(err, "read a program's output");
        out->len += (size_t)got;
    }
    return true;
}

bool child_run(const char *const *argv, int last_good_status, buffer *out, error *err) {
    child c;
    if (!spawn(&c, argv, err)) return false;
    bool ok = read_output(&c, out, err);
    if (!ok) kill(c.pid, SIGKILL);
    int status = 0;
    while (waitpid(c.pid, &status, 0) < 0 && errno == EINTR) continue;
    close(c.output);
    if (!ok) return false;
    if (WIFEXITED(status) && WEXITSTATUS(status) <= last_good_status) return true;
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NOT_RUN)
        return error_fail(err, ERR_NOT_FOUND, "%s cannot run; is it installed?", argv[0]);
    return error_fail(err, ERR_IO, "%s failed", argv[0]);
}
