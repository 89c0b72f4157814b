/* main.c: the program `pintail`, and the list of its commands. */
#include <string.h>

#include "base/build.h"
#include "cli/backup/backup_command.h"
#include "cli/check_command.h"
#include "cli/command/program.h"
#include "cli/export_command.h"
#include "cli/import/import_command.h"
#include "cli/logs/logs_command.h"
#include "cli/migrate/migrate_command.h"
#include "cli/serve/serve_command.h"
#include "cli/sql/sql_command.h"
#include "cli/user_command.h"
#include "store/console/worker_main.h"

static const command *const commands[] = {&serve_command,   &import_command, &export_command, &logs_command,
                                          &sql_command,     &user_command,   &check_command,  &backup_command,
                                          &restore_command, &migrate_command};

static worker_answer *const dialects[DIALECT_COUNT] = {
#if !PINTAIL_SMALL
    [DIALECT_DUCKDB] = worker_answer_in_duckdb,
#endif
    [DIALECT_SQLITE] = worker_answer_in_sqlite,
};

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], CONSOLE_WORKER_COMMAND) == 0) console_worker_main(dialects);
    program self = {
        .name = "pintail",
        .summary = "Pintail is a self-hosted backend for OpenTelemetry traces, logs and metrics.",
        .commands = commands,
        .command_count = COUNT(commands),
    };
    return program_run(&self, argc, argv);
}
