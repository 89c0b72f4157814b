/* command.h: one command of a program, such as the "serve" of `pintail serve`. */
#pragma once

#include "base/error.h"

/* The exit status for a wrong command line or setting. Any other failure is EXIT_FAILURE. */
#define EXIT_USAGE 2

typedef struct {
    const char *name;
    const char *summary; /* One line for the program's help. */
    void (*print_help)(void);
    /* Runs the command. `arguments` are those after its name, and end with NULL. Returns the exit status, and fills
     * `err` unless that is 0. */
    int (*run)(char *const *arguments, error *err);
} command;
