#include <stdlib.h>
#include <unistd.h>

#include "cli/serve/serve_options.h"
#include "unit.h"

#define LIST(...) ((char *const[]){__VA_ARGS__, NULL})
#define NOTHING ((char *const[]){NULL})

static arena memory;
static char config_path[] = "/tmp/pintail-config-XXXXXX";

static void write_config(const char *text) {
    error err;
    check_ok(fs_write_file(fs_posix(), config_path, slice_of(text), &err), &err);
}

static server_config parse(char *const *arguments, char *const *environment) {
    serve_settings settings;
    error err;
    check_ok(serve_options_parse(arguments, environment, &memory, &settings, &err), &err);
    return settings.server;
}

static void check_refused(char *const *arguments, char *const *environment, const char *want) {
    serve_settings settings;
    error err;
    check(!serve_options_parse(arguments, environment, &memory, &settings, &err), "no error; want \"%s\"", want);
    check(strstr(err.message, want), "got \"%s\", want \"%s\"", err.message, want);
}

static void has_the_promised_defaults(void **state) {
    (void)state;
    server_config c = parse(NOTHING, NOTHING);
    assert_string_equal(c.data_dir, "./data");
    assert_string_equal(c.listen.host, "127.0.0.1");
    assert_int_equal(c.listen.port, 4318);
    assert_string_equal(c.grpc_listen.host, "127.0.0.1");
    assert_int_equal(c.grpc_listen.port, 4317);
    assert_string_equal(c.engine->name, "duckdb");
    assert_false(c.no_auth);
    assert_in_range(c.memory_limit_bytes, 256 * MIB, 4 * GIB);
    assert_int_equal(c.checkpoint_bytes, 256 * MIB);
    assert_int_equal(c.disk_min_free_bytes, GIB);
    assert_true(c.disk_limit.percent == 50);
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) assert_int_equal(c.retention_ns[signal], 30 * DAY_NS);
}

static void reads_each_form_of_flag(void **state) {
    (void)state;
    server_config c = parse(LIST("--retention-logs=7d", "--no-auth", "--data", "a=b", "--retention", "1d",
                                 "--retention", "off", "--disk-limit", "2GB", "--admission-wait=0"),
                            NOTHING);
    assert_int_equal(c.retention_ns[SIGNAL_LOGS], 7 * DAY_NS);
    assert_int_equal(c.retention_ns[SIGNAL_SPANS], NEVER_NS);
    assert_true(c.no_auth);
    assert_string_equal(c.data_dir, "a=b");
    assert_true(c.disk_limit.bytes == 2 * GIB && c.disk_limit.percent == 0);
    assert_int_equal(c.admission_wait_ns, 0);
    c = parse(LIST("--grpc-listen", "off"), NOTHING);
    assert_false(server_has_grpc(&c));
    assert_false(parse(LIST("--no-auth=false"), LIST("PINTAIL_NO_AUTH=1")).no_auth);
}

static void a_flag_beats_the_environment_and_that_the_file(void **state) {
    (void)state;
    write_config("memory-limit = 1GB\nCHECKPOINT_THRESHOLD = 1MB\nPINTAIL_DATA = file\n--seal-interval = 1m\n");
    server_config c = parse(LIST("--config", config_path, "--data", "flag"),
                            LIST("PINTAIL_DATA=env", "DUCKDB_MEMORY_LIMIT=3GB", "PINTAIL_MEMORY_LIMIT=2GB",
                                 "DUCKDB_CHECKPOINT_THRESHOLD=2MB", "PINTAIL_SEAL_INTERVAL=", "PINTAIL_OTHER=x"));
    assert_string_equal(c.data_dir, "flag");
    assert_int_equal(c.memory_limit_bytes, 2 * GIB);
    assert_int_equal(c.checkpoint_bytes, 2 * MIB);
    assert_int_equal(c.seal_interval_ns, MINUTE_NS);

    char variable[64];
    snprintf(variable, sizeof variable, "PINTAIL_CONFIG=%s", config_path);
    assert_string_equal(parse(NOTHING, LIST(variable)).data_dir, "file");
}

static void says_what_is_wrong_with_a_flag(void **state) {
    (void)state;
    static const struct {
        char *arguments[3];
        const char *want;
    } cases[] = {
        {{"--retension", "7d"}, "unknown flag '--retension'; did you mean --retention?"},
        {{"--memory=1GB"}, "unknown flag '--memory'; did you mean --memory-limit?"},
        {{"--data-dir"}, "did you mean --data?"},
        {{"-listen"}, "did you mean --listen?"},
        {{"--zzzzzz"}, "see pintail serve --help"},
        {{"extra"}, "unexpected argument 'extra'"},
        {{"--data"}, "--data needs a value"},
        {{"--data", "--no-auth"}, "--data needs a value"},
        {{"--data="}, "--data: the value is empty"},
        {{"--memory-limit", "lots"}, "--memory-limit: 'lots' is not a size"},
        {{"--memory-limit", "255MB"}, "--memory-limit: must be at least 256MB"},
        {{"--retention", "30"}, "--retention: '30' is not a duration"},
        {{"--retention", "0"}, "say off"},
        {{"--query-timeout", "0"}, "more than 0"},
        {{"--idle-timeout", "99999d"}, "at most 100 years"},
        {{"--disk-limit", "101%"}, "up to 100%"},
        {{"--engine", "abacus"}, "no engine 'abacus' in this build, which has "},
        {{"--listen", "4318"}, "HOST:PORT"},
        {{"--log-level", "loud"}, "debug, info"},
        {{"--no-auth=maybe"}, "neither true nor false"},
        {{"--config", "/no/such/file"}, "/no/such/file"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) check_refused(cases[i].arguments, NOTHING, cases[i].want);
    check_refused(NOTHING, LIST("DUCKDB_MEMORY_LIMIT=lots"), "DUCKDB_MEMORY_LIMIT: 'lots'");
}

static void says_where_a_file_is_wrong(void **state) {
    (void)state;
    static const struct {
        const char *text, *want;
    } cases[] = {
        {"\nlisen = :1", ":2: unknown setting 'lisen'; did you mean listen?"},
        {"# c\n\nretention = soon", ":3: retention: 'soon' is not a duration"},
        {"data = a\ndata = b", ":2: data is already set on line 1"},
        {"config = other", ":1: a config file cannot name another"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        write_config(cases[i].text);
        char want[200];
        snprintf(want, sizeof want, "%s%s", config_path, cases[i].want);
        check_refused(LIST("--config", config_path), NOTHING, want);
    }
}

static int set_up(void **state) {
    (void)state;
    return close(mkstemp(config_path));
}

static int tear_down(void **state) {
    (void)state;
    arena_free(&memory);
    return unlink(config_path);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(has_the_promised_defaults),
        cmocka_unit_test(reads_each_form_of_flag),
        cmocka_unit_test(a_flag_beats_the_environment_and_that_the_file),
        cmocka_unit_test(says_what_is_wrong_with_a_flag),
        cmocka_unit_test(says_where_a_file_is_wrong),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
