#include "cli/migrate/migrate_command.h"

#include <stdlib.h>

#include "cli/client/remote.h"
#include "cli/migrate/migrate.h"

static bool parse_time(slice text, void *field, error *err) {
    return units_parse_time(text, clock_wall_ns(), field, err);
}

#define FIELD(name) offsetof(migrate_options, name)

static const option options[] = {
    {"url", "URL", option_text, FIELD(old_server.url), .fallback = "http://127.0.0.1:4318",
     .help = "The old server's address. Also PINTAIL_URL."},
    {"token", "TOKEN", option_text, FIELD(old_server.token),
     .help = "An admin's API token, once it has an admin. Also PINTAIL_TOKEN, which other users cannot see."},
    {"new-url", "URL", option_text, FIELD(new_server.url), .help = "The new server's address. Also PINTAIL_NEW_URL."},
    {"new-token", "TOKEN", option_text, FIELD(new_server.token),
     .help = "For a new server with an admin of its own; otherwise --token serves both. Also PINTAIL_NEW_TOKEN."},
    {"settings-only", .parse = option_switch, .offset = FIELD(settings_only),
     .help = "Copy no rows. The new server then takes the old one's tokens and logins."},
    {"from", "TIME", parse_time, FIELD(from_ns),
     .help = "Only rows from this time on: now-7d, or 2026-01-31T12:00:00Z."},
    {"only-project", "NAME", option_text, FIELD(project), .help = "Only this project's rows."},
    {"state", "FILE", option_text, FIELD(state_path), .fallback = "pintail-migrate.json",
     .help = "Where it notes how far it has come. The file is removed at the end."},
};

static const option_table flags = {.command = "pintail migrate", .options = options, .count = COUNT(options)};

static void print_help(void) {
    puts("Usage: pintail migrate --new-url URL [FLAGS]\n\n"
         "Copies the settings, and the rows of every project, from one running server to another, whatever\n"
         "their engines. If it is cut short, run it again: no row is copied twice.\n");
    options_print_help(&flags, stdout);
}

static bool parse(char *const *arguments, arena *memory, migrate_options *o, error *err) {
    if (!remote_parse(&flags, arguments, memory, o, NULL, err)) return false;
    if (!o->new_server.token) o->new_server.token = o->old_server.token;
    if (o->new_server.url) return true;
    return error_fail(err, ERR_INVALID, "give the new server's address as --new-url");
}

static int run_migrate(char *const *arguments, error *err) {
    arena memory = {0};
    const volatile sig_atomic_t *stop = remote_catch_interrupts();
    migrate_options o = {
        .old_server = {.stop = stop},
        .new_server = {.stop = stop, .flag_prefix = "new-"},
        .from_ns = -1,
    };
    client *old_server = NULL, *new_server = NULL;
    int status = EXIT_USAGE;
    if (parse(arguments, &memory, &o, err) && client_open(&o.old_server, &old_server, err) &&
        client_open(&o.new_server, &new_server, err))
        status = migrate_run(&o, old_server, new_server, err) ? EXIT_SUCCESS : EXIT_FAILURE;
    client_close(old_server);
    client_close(new_server);
    arena_free(&memory);
    return status;
}

const command migrate_command = {
    .name = "migrate",
    .summary = "Copy everything to another server",
    .print_help = print_help,
    .run = run_migrate,
};
