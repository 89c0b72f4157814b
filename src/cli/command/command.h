/* command.h: a subcommand of `pintail`. */
#pragma once

#include "base/error.h"

/* The exit status for a wrong command line or setting. Any other failure is EXIT_FAILURE. */
#define EXIT_USAGE 2

typedef struct {
    const char *name;
    const char *summary;
    void (*print_help)(void);
    /* `arguments` follow the command's name and end with NULL. Returns the exit status, and fills `err` unless that is
     * 0. */
    int (*run)(char *const *arguments, error *err);
} command;

extern const command serve_command;
extern const command user_command;
extern const command sql_command;
extern const command import_command, export_command, logs_command;
extern const command check_command, backup_command, restore_command, migrate_command;
