/* program.h: a program that picks one of its commands by its first argument. */
#pragma once

#include "cli/command/command.h"

typedef struct {
    const char *name, *summary;
    const command *const *commands;
    size_t command_count;
} program;

/* Also answers --help and --version, and reports a command's error. Returns the exit status. */
int program_run(const program *p, int argc, char **argv);
