/* The server over an engine whose appends end when and how the test says. */
#include <signal.h>

#include "http/client.h"
#include "server/server.h"
#include "temp_dir.h"

#define ONE_LOG "{\"resourceLogs\":[{\"scopeLogs\":[{\"logRecords\":[{\"body\":{\"stringValue\":\"hi\"}}]}]}]}"
#define TIMED_LOG "{\"resourceLogs\":[{\"scopeLogs\":[{\"logRecords\":[{\"timeUnixNano\":\"7\"}]}]}]}"
#define HEALTH "GET /health HTTP/1.1\r\n\r\n"
#define DEEP_HEALTH "GET /api/health/deep HTTP/1.1\r\n\r\n"

static struct {
    engine engine;
    _Atomic(engine_write *) pending;
    atomic_bool broken;
    atomic_int seals;
    bool closed;

    char dir[32];
    server *server;
    pthread_t thread;
} stage;

static bool open_engine(const engine_config *config, engine **out, error *err) {
    (void)config;
    (void)err;
    *out = &stage.engine;
    return true;
}

static bool close_engine(engine *e, error *err) {
    (void)e;
    (void)err;
    stage.closed = true;
    return true;
}

static void append(engine *e, engine_write *write) {
    (void)e;
    stage.pending = write;
}

static void seal(engine *e) {
    (void)e;
    stage.seals++;
}

static void stats(engine *e, engine_stats *out) {
    (void)e;
    *out = (engine_stats){.writable = !stage.broken, .problem = {ERR_IO, "the disk is full"}};
}

static bool retain(engine *e, const project_retention *projects, size_t count, error *err) {
    (void)e;
    (void)projects;
    (void)count;
    (void)err;
    return true;
}

/* The first start looks for the issues of an earlier release. */
static bool scan_exceptions(engine *e, const scan *s, exception_spec *spec, error *err) {
    (void)e;
    (void)s;
    (void)spec;
    (void)err;
    return true;
}

static const engine_ops staged_engine = {.name = "staged",
                                         .open = open_engine,
                                         .close = close_engine,
                                         .append = append,
                                         .seal = seal,
                                         .scan_exceptions = scan_exceptions,
                                         .stats = stats,
                                         .retain = retain};

static void end_append(const error *failure) {
    check_soon(stage.pending);
    engine_write *write = atomic_exchange(&stage.pending, NULL);
    write->done(write, failure);
}

static void *serve(void *unused) {
    server_run(stage.server);
    return unused;
}

static int start(void **state) {
    (void)state;
    memset(&stage, 0, sizeof stage);
    stage.engine.ops = &staged_engine;
    snprintf(stage.dir, sizeof stage.dir, "/tmp/pintail-ingest-XXXXXX");
    server_config config = {
        .data_dir = mkdtemp(stage.dir),
        .listen = {"127.0.0.1"},
        .engine = &staged_engine,
        .memory_limit_bytes = 256 * MIB,
        .max_request_bytes = 64 * MIB,
        .retention_ns = {NEVER_NS, NEVER_NS, NEVER_NS},
        .admission_wait_ns = 10 * SECOND_NS,
        .idle_timeout_ns = HOUR_NS,
        .read_timeout_ns = HOUR_NS,
    };
    error err;
    check_ok(server_open(&config, &stage.server, &err), &err);
    return pthread_create(&stage.thread, NULL, serve, NULL);
}

static int stop(void **state) {
    (void)state;
    raise(SIGTERM);
    pthread_join(stage.thread, NULL);
    error err;
    check_ok(server_close(stage.server, &err), &err);
    assert_true(stage.closed);
    temp_dir_remove(stage.dir);
    return 0;
}

static client connect_to_server(void) { return client_connect(&server_settings(stage.server)->listen); }

static void send_head(client *c, size_t length) {
    char head[128];
    snprintf(head, sizeof head,
             "POST /v1/logs HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n\r\n", length);
    client_send(c, head);
}

static void post(client *c, const char *json) {
    send_head(c, strlen(json));
    client_send(c, json);
}

static void success_waits_for_the_engine(void **state) {
    (void)state;
    client c = connect_to_server();
    post(&c, "{}");
    client_expect(&c, 200, "{}");
    assert_null(stage.pending);

    post(&c, ONE_LOG);
    check_soon(stage.pending);
    const engine_write *write = stage.pending;
    check_text(write->payload.body, ONE_LOG);
    assert_int_equal(write->rows->count, 1);
    assert_false(client_hears(&c, 50));
    end_append(NULL);
    client_expect(&c, 200, "{}");
    client_close(&c);
}

static void any_trouble_of_the_storage_may_be_retried(void **state) {
    (void)state;
    static const error_kind kinds[] = {ERR_IO, ERR_BUSY, ERR_TIMEOUT, ERR_NOT_FOUND, ERR_CORRUPT};
    client c = connect_to_server();
    for (size_t i = 0; i < COUNT(kinds); i++) {
        post(&c, ONE_LOG);
        end_append(&(error){kinds[i], "cannot sync"});
        assert_true(slice_contains(client_expect(&c, 503, "cannot sync").head, SLICE("Retry-After: ")));
    }
    client_send(&c, DEEP_HEALTH HEALTH);
    client_expect(&c, 200, "\"storage\":5");
    client_expect(&c, 200, "ok");
    stage.broken = true;
    client_send(&c, HEALTH);
    client_expect(&c, 503, "the disk is full");
    client_close(&c);
}

static void a_client_may_leave_during_its_append(void **state) {
    (void)state;
    client c = connect_to_server();
    post(&c, ONE_LOG);
    check_soon(stage.pending);
    setsockopt(c.fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    client_close(&c);
    c = connect_to_server();
    client_send(&c, HEALTH);
    client_expect(&c, 200, "ok");
    const engine_write *write = stage.pending;
    check_text(write->payload.body, ONE_LOG);
    end_append(NULL);
    client_close(&c);
}

static void declaring_a_large_body_holds_little(void **state) {
    (void)state;
    client slow[100], c = connect_to_server();
    for (size_t i = 0; i < COUNT(slow); i++) {
        slow[i] = connect_to_server();
        send_head(&slow[i], 20 * MIB);
        client_send(&slow[i], "{");
    }
    post(&c, ONE_LOG);
    end_append(NULL);
    client_expect(&c, 200, "{}");
    for (size_t i = 0; i < COUNT(slow); i++) {
        assert_false(client_hears(&slow[i], 0));
        client_close(&slow[i]);
    }
    client_close(&c);
}

static void a_body_that_cannot_fit_is_refused_before_it_is_sent(void **state) {
    (void)state;
    static const struct {
        size_t length;
        const char *want;
    } cases[] = {{64 * MIB + 1, "--max-request-size"}, {64 * MIB, "--memory-limit"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        client c = connect_to_server();
        send_head(&c, cases[i].length);
        client_expect(&c, 413, cases[i].want);
        client_close(&c);
    }
}

static void stopping_finishes_the_append_and_refuses_new_work(void **state) {
    (void)state;
    raise(SIGUSR1);
    check_soon(stage.seals == 1);
    client busy = connect_to_server();
    post(&busy, ONE_LOG);
    check_soon(stage.pending);
    raise(SIGTERM);
    for (int status = 200; status != 503;) {
        client c = connect_to_server();
        client_send(&c, HEALTH);
        status = client_read(&c).status;
        client_close(&c);
    }
    client late = connect_to_server();
    post(&late, ONE_LOG);
    client_expect(&late, 503, "stopping");
    client_expect_end(&late);
    end_append(NULL);
    client_expect(&busy, 200, "{}");
    client_expect_end(&busy);
}

/* Requests are read in order, so once this one is answered those before it have been looked at. */
static void let_server_catch_up(void) {
    client c = connect_to_server();
    post(&c, "{}");
    client_expect(&c, 200, "{}");
    client_close(&c);
}

static void a_resend_waits_for_the_first_copy(void **state) {
    (void)state;
    client first = connect_to_server(), second = connect_to_server(), third = connect_to_server();
    post(&first, TIMED_LOG);
    check_soon(stage.pending);
    const engine_write *write = stage.pending;
    post(&second, TIMED_LOG);
    post(&third, TIMED_LOG);
    let_server_catch_up();
    assert_ptr_equal(stage.pending, write);
    assert_false(client_hears(&second, 50));

    /* The first copy's failure is not theirs: one of them is stored in its place, for both. */
    end_append(&(error){ERR_IO, "the disk is full"});
    client_expect(&first, 503, "the disk is full");
    end_append(NULL);
    client_expect(&second, 200, "{}");
    client_expect(&third, 200, "{}");
    post(&first, TIMED_LOG);
    client_expect(&first, 200, "{}");
    assert_null(stage.pending);
    client_close(&first);
    client_close(&second);
    client_close(&third);
}

/* A log without a time, which Docker has marked as a fragment of a longer line. */
#define FRAGMENT(text)                                                                                                 \
    "{\"body\":{\"stringValue\":\"" text "\"},\"attributes\":["                                                        \
    "{\"key\":\"CONTAINER_ID\",\"value\":{\"stringValue\":\"c\"}},"                                                    \
    "{\"key\":\"CONTAINER_PARTIAL_MESSAGE\",\"value\":{\"stringValue\":\"true\"}}]}"
#define UNTIMED_LOG "{\"body\":{\"stringValue\":\"hi\"}}"

/* If the engine knows a request that the server does not, its rows without a time are decoded and stored once more. */
static void a_resend_keeps_the_body_in_which_fragments_were_joined(void **state) {
    (void)state;
    client c = connect_to_server();
    post(&c, "{\"resourceLogs\":[{\"scopeLogs\":[{\"logRecords\":[" FRAGMENT("ab") "," FRAGMENT("cd") "," UNTIMED_LOG
                                                                                                      "]}]}]}");
    check_soon(stage.pending);
    engine_write *write = stage.pending;
    assert_int_equal(write->rows->count, 2);
    buffer joined = {0};
    buffer_append(&joined, write->payload.body);
    write->stored_before = true;
    end_append(NULL);

    check_soon(stage.pending);
    write = stage.pending;
    bool is_intact = slice_equal(write->payload.body, buffer_slice(&joined));
    size_t count = write->rows->count;
    end_append(NULL);
    client_expect(&c, 200, "{}");
    client_close(&c);
    buffer_free(&joined);
    assert_true(is_intact);
    assert_int_equal(count, 2);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(success_waits_for_the_engine),
        TEST(any_trouble_of_the_storage_may_be_retried),
        TEST(a_resend_waits_for_the_first_copy),
        TEST(a_resend_keeps_the_body_in_which_fragments_were_joined),
        TEST(a_client_may_leave_during_its_append),
        TEST(declaring_a_large_body_holds_little),
        TEST(a_body_that_cannot_fit_is_refused_before_it_is_sent),
        TEST(stopping_finishes_the_append_and_refuses_new_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
