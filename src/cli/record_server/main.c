/* main.c: the program `pintail-records`. docs/records.md is its manual. */
#include "cli/command/program.h"
#include "cli/record_server/commands.h"

static const command *const commands[] = {&records_serve_command, &records_seed_command};

int main(int argc, char **argv) {
    program self = {
        .name = "pintail-records",
        .summary = "Keeps collections of JSON records in plain files, and serves them over HTTP.",
        .commands = commands,
        .command_count = COUNT(commands),
    };
    return program_run(&self, argc, argv);
}
