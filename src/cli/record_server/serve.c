/* serve.c: `pintail-records serve`. */
#include <signal.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/logger.h"
#include "base/parallel.h"
#include "base/text.h"
#include "cli/command/options.h"
#include "cli/record_server/commands.h"
#include "cli/record_server/routes.h"
#include "http/server.h"
#include "server/process.h"

#define CONNECTIONS_MAX 4096
#define BODIES_MAX_BYTES (256 * MIB)
#define STOP_GRACE_NS (10 * SECOND_NS)
/* Writers spend their time waiting for the disk, and this many writes can share a sync. */
#define WRITER_COUNT 64

typedef struct {
    flatfile_options store;
    http_address listen;
} settings;

static bool parse_strategy(slice text, void *field, error *err) { return flatfile_strategy_named(text, field, err); }
static bool parse_address(slice text, void *field, error *err) { return http_address_parse(text, field, err); }

static bool parse_lines(slice text, void *field, error *err) {
    size_t *lines = field;
    if (text_to_u64(text, lines) && *lines >= 1 && *lines <= 1000000) return true;
    return error_fail(err, ERR_INVALID, "must be a whole number from 1 to 1000000");
}

static const option flags[] = {
    {"dir", "DIR", option_text, offsetof(settings, store.dir), .fallback = RECORDS_DIR_DEFAULT,
     .help = "The folder that holds a file NAME.jsonl for each collection."},
    {"strategy", "NAME", parse_strategy, offsetof(settings, store.strategy), .fallback = "memory",
     .help = "How records are found: scan, memory, sorted or sqlite. Each start may pick another."},
    {"listen", "HOST:PORT", parse_address, offsetof(settings, listen), .fallback = "127.0.0.1:8080",
     .help = "Port 0 picks a free one. There are no logins: whoever can connect can read and write."},
    {"compact-min", "SIZE", option_positive_size, offsetof(settings, store.compact_min_bytes), .fallback = "64KB",
     .help = "A file is rewritten once its dead lines outweigh both this and its live ones."},
    {"buffer-lines", "N", parse_lines, offsetof(settings, store.buffer_lines), .fallback = "8192",
     .help = "How many writes sorted gathers before it merges them into its index."},
};

static const option_table flag_table = {.command = "pintail-records serve", .options = flags, .count = COUNT(flags)};

static void print_help(void) {
    puts("Usage: pintail-records serve [FLAGS]\n\n"
         "Serves POST and GET /{collection}, and GET, PUT and DELETE /{collection}/{id}.\n");
    options_print_help(&flag_table, stdout);
}

typedef struct {
    uv_loop_t loop;
    uv_signal_t signals[2];
    http_listener listener;
    http_server *http; /* NULL once it has been told to stop. */
    record_routes routes;
} record_server;

static void stop(record_server *s) {
    if (s->http) http_server_stop(s->http, STOP_GRACE_NS);
    s->http = NULL;
}

static void on_signal(uv_signal_t *handle, int number) {
    (void)number;
    stop(handle->data);
}

static void watch_signals(record_server *s) {
    for (size_t i = 0; i < COUNT(s->signals); i++) {
        uv_signal_init(&s->loop, &s->signals[i]);
        s->signals[i].data = s;
        uv_signal_start(&s->signals[i], on_signal, i ? SIGINT : SIGTERM);
        uv_unref((uv_handle_t *)&s->signals[i]);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static bool start(record_server *s, const settings *given, error *err) {
    record_routes *routes = &s->routes;
    routes->lookups_are_slow = given->store.strategy == &flatfile_scan;
    http_options limits = {
        .max_connections = CONNECTIONS_MAX,
        .idle_timeout_ns = 2 * MINUTE_NS,
        .read_timeout_ns = 30 * SECOND_NS,
    };
    /* The server comes first, since it raises the limit on open files. */
    s->http = http_server_create(&s->loop, &limits, err);
    if (!s->http) return false;
    if (!http_address_is_loopback(&given->listen, &routes->loopback_only, err) ||
        !flatfile_open(&given->store, &routes->store, err) || !http_listener_open(&given->listen, &s->listener, err))
        return false;
    routes->readers = workers_start("read", parallel_core_count(), err);
    if (!routes->readers) return false;
    routes->writers = workers_start("write", WRITER_COUNT, err);
    if (!routes->writers) return false;

    char address[HTTP_ADDRESS_TEXT_MAX];
    http_address_format(address, &s->listener.address);
    http_handler handler = {.on_request = record_routes_handle, .context = routes};
    if (!http_server_accept(s->http, &s->listener, handler, err)) return false;
    if (!routes->loopback_only) log_warn("there are no logins: whoever can reach %s can read and write", address);
    printf("pintail-records " PINTAIL_VERSION " is listening on http://%s\n", address);
    fflush(stdout);
    return true;
}

static bool serve(const settings *given, error *err) {
    record_server s = {0};
    int code = uv_loop_init(&s.loop);
    if (code) return error_fail(err, ERR_IO, "cannot start an event loop: %s", uv_strerror(code));
    budget_init(&s.routes.memory, "requests", BODIES_MAX_BYTES);
    watch_signals(&s);
    bool ok = start(&s, given, err);
    if (!ok) stop(&s);
    uv_run(&s.loop, UV_RUN_DEFAULT);

    workers_stop(s.routes.readers);
    workers_stop(s.routes.writers);
    flatfile_close(s.routes.store);
    http_listener_close(&s.listener);
    for (size_t i = 0; i < COUNT(s.signals); i++) uv_close((uv_handle_t *)&s.signals[i], NULL);
    uv_run(&s.loop, UV_RUN_DEFAULT);
    uv_loop_close(&s.loop);
    buffer_free(&s.routes.scratch);
    budget_destroy(&s.routes.memory);
    return ok;
}

static int run_serve(char *const *arguments, error *err) {
    arena memory = {0};
    settings given = {0};
    int status = EXIT_USAGE;
    if (options_parse(&flag_table, arguments, NO_ENVIRONMENT, &memory, &given, err))
        status = serve(&given, err) ? EXIT_SUCCESS : EXIT_FAILURE;
    arena_free(&memory);
    return status;
}

const command records_serve_command = {
    .name = "serve",
    .summary = "Serve the collections of a folder",
    .print_help = print_help,
    .run = run_serve,
};
