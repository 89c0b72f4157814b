/* program.h: a program that picks one of its commands by its first argument. */
#pragma once

#include "cli/command/command.h"

typedef struct {
    const char *name, *summary;
    const command *const *commands;
    size_t command_count;
} program;

/* Runs the command that the arguments name, or answers --help or --version. It prints a command's error on standard
 * error. Returns the exit status. */
int program_run(const program *p, int argc, char **argv);
