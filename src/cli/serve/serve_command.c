#include "cli/serve/serve_command.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/scratch_dir.h"
#include "base/units.h"
#include "cli/demo/demo.h"
#include "cli/serve/serve_options.h"

static void print_help(void) {
    puts("Usage: pintail serve [FLAGS]\n\n"
         "Takes OpenTelemetry traces, logs and metrics, stores them and answers queries.\n");
    options_print_help(&serve_options, stdout);
    puts("\nEach flag is also a variable: --memory-limit is PINTAIL_MEMORY_LIMIT. A flag wins over the\n"
         "environment, and that over the config file. Sizes look like 512MB, and times like 500ms or 30d.");
}

/* Formats an address that a client on this machine can connect to. */
static const char *format_reachable(char text[static HTTP_ADDRESS_TEXT_MAX], http_address address) {
    if (strcmp(address.host, "0.0.0.0") == 0) address = (http_address){"127.0.0.1", address.port};
    if (strcmp(address.host, "::") == 0) address = (http_address){"::1", address.port};
    return http_address_format(text, &address);
}

static void announce(const server *s) {
    const server_config *config = server_settings(s);
    char bound[HTTP_ADDRESS_TEXT_MAX], http[HTTP_ADDRESS_TEXT_MAX], memory[UNITS_TEXT_MAX];
    const char *scheme = server_has_tls(config) ? "https" : "http";
    format_reachable(http, config->listen);
    printf("Pintail " PINTAIL_VERSION " is listening on %s://%s\n", scheme,
           http_address_format(bound, &config->listen));
    if (server_has_grpc(config)) printf("It takes gRPC on %s too.\n", http_address_format(bound, &config->grpc_listen));
    printf("Data is in %s, and the memory limit is %s.\n", config->data_dir,
           units_format_size(memory, config->memory_limit_bytes));
    printf("\nSend telemetry:\n"
           "  export OTEL_EXPORTER_OTLP_ENDPOINT=%s://%s\n"
           "  export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf\n",
           scheme, http);
    if (server_has_grpc(config)) {
        char grpc[HTTP_ADDRESS_TEXT_MAX];
        printf("or:\n"
               "  export OTEL_EXPORTER_OTLP_ENDPOINT=%s://%s\n"
               "  export OTEL_EXPORTER_OTLP_PROTOCOL=grpc\n",
               scheme, format_reachable(grpc, config->grpc_listen));
    }
    if (server_has_admin(s))
        printf("and, with an ingest token from the settings page:\n"
               "  export OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%%20TOKEN\n");
    printf("\nOpen the dashboard:\n");
    if (config->public_url) {
        printf("  %s/\n", config->public_url);
    } else {
        printf("  %s://%s%s/\n", scheme, http, config->base_path);
    }
    printf("or ask the API:\n  %s://%s/api/v1/services\n", scheme, http);
    fflush(stdout);
}

static bool serve(const serve_settings *settings, error *err) {
    logger_set_level(settings->log_level);
    server *s;
    if (!server_open(&settings->server, &s, err)) return false;
    demo *shop = NULL;
    if (settings->demo) {
        log_info("making a day of history for the demo; all data is removed when the server stops");
        if (!demo_start(s, &shop, err)) {
            server_close(s, &(error){0});
            return false;
        }
    }
    announce(s);
    server_run(s);
    demo_stop(shop);
    if (!server_close(s, err)) return error_wrap(err, "the last seal failed, and the next start will recover its rows");
    log_info("stopped");
    return true;
}

static void on_hangup(int number) {
    (void)number;
    raise(SIGTERM);
}

static bool serve_demo(serve_settings settings, error *err) {
    fs_path dir;
    if (!scratch_dir_create(&dir, "pintail-demo", err)) return error_wrap(err, "--demo");
    settings.server.data_dir = dir.text;
    /* Closing its terminal is a usual end for a demo, and should not leave the folder behind. nohup still works. */
    if (signal(SIGHUP, on_hangup) == SIG_IGN) signal(SIGHUP, SIG_IGN);
    if (serve(&settings, err)) return scratch_dir_remove(&dir, err);
    scratch_dir_remove(&dir, &(error){0});
    return false;
}

static int run_serve(char *const *arguments, error *err) {
    arena memory = {0};
    serve_settings settings;
    int status = EXIT_USAGE;
    if (serve_options_parse(arguments, environ, &memory, &settings, err)) {
        bool ok = settings.demo ? serve_demo(settings, err) : serve(&settings, err);
        status = ok ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    arena_free(&memory);
    return status;
}

const command serve_command = {
    .name = "serve",
    .summary = "Run the server",
    .print_help = print_help,
    .run = run_serve,
};
