#include "harness/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>

static atomic_int arrived;

static void on_signal(int number) {
    (void)number;
    atomic_fetch_add(&arrived, 1);
}

void interrupt_install(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

int interrupt_count(void) { return atomic_load(&arrived); }

bool interrupt_check(error *err) {
    if (interrupt_count()) return error_fail(err, ERR_CANCELLED, "interrupted");
    return true;
}

/* A signal wakes only one thread, so the others sleep in short intervals. */
bool interrupt_sleep(int64_t duration_ns, error *err) {
    int64_t end_ns = clock_steady_ns() + duration_ns;
    for (int64_t left_ns = duration_ns; left_ns > 0 && !interrupt_count(); left_ns = end_ns - clock_steady_ns()) {
        nanosleep(&(struct timespec){.tv_nsec = MIN(left_ns, 100 * MILLISECOND_NS)}, NULL);
    }
    return interrupt_check(err);
}
