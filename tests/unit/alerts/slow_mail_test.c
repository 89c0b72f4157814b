/* A mail server that takes nearly as long as RFC 5321, 4.5.3.2 allows it. Its minutes pass at once, because libcurl
 * reads the clock that this program defines. */
#include <netinet/in.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "alerts/channels/outgoing.h"
#include "unit.h"

#define READINGS_AWAITED 50

static atomic_long skipped_s;
static atomic_uint measurements;

int skipping_clock(clockid_t id, struct timespec *time) __asm__("clock_gettime");

__attribute__((visibility("default"))) int skipping_clock(clockid_t id, struct timespec *time) {
    int result = (int)syscall(SYS_clock_gettime, id, time);
    time->tv_sec += skipped_s;
    measurements++;
    return result;
}

typedef struct {
    int listener;
    long end_takes_s; /* To answer the end of the message. */
    atomic_bool client_is_done;
} mail_server;

static void say(int fd, int code, const char *rest) {
    char line[32];
    send(fd, line, (size_t)snprintf(line, sizeof line, "%d%s\r\n", code, rest), MSG_NOSIGNAL);
}

/* Adds lines to a reply until the client, which each of them wakes, has had a good look at the clock. */
static void await_readings(mail_server *s, int fd, int code) {
    for (unsigned before = measurements; measurements < before + READINGS_AWAITED && !s->client_is_done; usleep(1000))
        say(fd, code, "-wait");
}

/* The client has begun to count before the time passes, and has seen it pass before the reply ends. */
static void answer(mail_server *s, int fd, int code, long after_s) {
    await_readings(s, fd, code);
    skipped_s += after_s;
    await_readings(s, fd, code);
    say(fd, code, " done");
}

static void *serve(void *context) {
    mail_server *s = context;
    int fd = accept(s->listener, NULL, NULL);
    FILE *in = fdopen(fd, "r");
    answer(s, fd, 220, 290);
    for (char line[256]; fgets(line, sizeof line, in) && strcmp(line, "QUIT\r\n") != 0;) {
        if (strcmp(line, "DATA\r\n") == 0) {
            answer(s, fd, 354, 110);
        } else if (strcmp(line, ".\r\n") == 0) {
            answer(s, fd, 250, s->end_takes_s);
        } else if (strcmp(line, "text\r\n") != 0) {
            answer(s, fd, 250, 200);
        }
    }
    fclose(in);
    return NULL;
}

static bool send_mail(long end_takes_s, retry_advice *advice, error *err) {
    mail_server s = {.listener = socket(AF_INET, SOCK_STREAM, 0), .end_takes_s = end_takes_s};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    assert_int_equal(bind(s.listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(s.listener, (struct sockaddr *)&address, &size), 0);
    assert_int_equal(listen(s.listener, 1), 0);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, serve, &s), 0);

    outgoing_message p = {.mail_from = "pintail@example.com", .mail_to = {(slice[]){SLICE("admin@example.com")}, 1}};
    buffer_printf(&p.url, "smtp://127.0.0.1:%d/pintail.example.com", ntohs(address.sin_port));
    buffer_text(&p.body, "text\r\n");
    bool sent = outgoing_send(&p, &(cancel){.deadline_ns = NEVER_NS}, advice, err);
    s.client_is_done = true;
    pthread_join(thread, NULL);
    outgoing_free(&p);
    close(s.listener);
    return sent;
}

static void a_slow_server_is_waited_for(void **state) {
    (void)state;
    error err;
    check(send_mail(500, &(retry_advice){0}, &err), "%s", err.message);
}

static void but_not_for_ever(void **state) {
    (void)state;
    retry_advice advice;
    error err;
    check(!send_mail(610, &advice, &err), "it waited for longer than 10 minutes");
    check(err.kind == ERR_TIMEOUT && !advice.refused, "%s", err.message);
}

int main(void) {
    setenv("no_proxy", "*", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_server_is_waited_for),
        cmocka_unit_test(but_not_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
