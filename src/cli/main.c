/* main.c: the program `pintail`. */
#include <string.h>

#include "base/build.h"
#include "cli/command/program.h"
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
    const char *summary = "Pintail is a self-hosted backend for OpenTelemetry traces, logs and metrics.";
    return program_run(&(program){"pintail", summary, commands, COUNT(commands)}, argc, argv);
}
