#include "cli/check_command.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"
#include "cli/serve/serve_options.h"

static void print_help(void) {
    puts(
        "Usage: pintail check [--data DIR] [--rebuild] [--accept-losses] [FLAGS]\n\n"
        "Verifies every file of a data folder whose server is stopped. A damaged index or summary is rebuilt from the\n"
        "rows. Of damaged rows it saves what it can, and sets the files aside. It exits with 1 if any data is lost.\n\n"
        "  --rebuild\n"
        "      Rebuild every index and summary that still has its rows, as for a new --apdex-threshold.\n"
        "  --accept-losses\n"
        "      Stop marking answers as partial for data that damage has cost.\n\n"
        "It takes the flags, variables and config file of `pintail serve`, and removes nothing for its age or size.");
}

/* Reads the flags that `pintail serve` does not have, and leaves the others in `rest`, with NULL after them. */
static bool read_own_flags(char *const *arguments, engine_check *check, buffer *rest, error *err) {
    for (; *arguments; arguments++) {
        if (strcmp(*arguments, "--rebuild") == 0) {
            check->rebuild = true;
        } else if (strcmp(*arguments, "--accept-losses") == 0) {
            check->accept_losses = true;
        } else {
            BUFFER_PUSH(rest, *arguments);
        }
    }
    BUFFER_PUSH(rest, *arguments);
    return buffer_ok(rest, err);
}

static bool check_folder(const serve_settings *settings, engine_check *check, error *err) {
    logger_set_level(settings->log_level);
    if (!server_check(&settings->server, check, err)) return false;
    char size[UNITS_TEXT_MAX];
    printf("Checked %zu segments, %s, and rebuilt %zu.\n", check->parts, units_format_size(size, check->bytes),
           check->rebuilt);
    if (check->losses == 0) puts("No data is lost.");
    if (check->losses == 0 || check->accept_losses) return true;
    return error_fail(
        err, ERR_CORRUPT,
        "damage has cost data in %zu place%s; restore a backup, or pass --accept-losses to go on without it",
        check->losses, check->losses == 1 ? "" : "s");
}

static int run_check(char *const *arguments, error *err) {
    arena memory = {0};
    buffer rest = {0};
    engine_check check = {0};
    serve_settings settings;
    int status = EXIT_USAGE;
    if (read_own_flags(arguments, &check, &rest, err) &&
        serve_options_parse(BUFFER_ITEMS(&rest, char *), environ, &memory, &settings, err))
        status = check_folder(&settings, &check, err) ? EXIT_SUCCESS : EXIT_FAILURE;
    buffer_free(&rest);
    arena_free(&memory);
    return status;
}

const command check_command = {
    .name = "check",
    .summary = "Verify and repair a data folder",
    .print_help = print_help,
    .run = run_check,
};
