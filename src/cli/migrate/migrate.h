/* migrate.h: copies one running server's settings, rows and history to another, whatever their engines
 * (docs/migrating.md).
 *
 * The new server stores only what it lacks, so any step may be repeated. The state file only saves time. */
#pragma once

#include "cli/client/client.h"

typedef struct {
    client_config old_server, new_server; /* Neither has a project. */
    const char *project;                  /* The only project whose rows are copied, or NULL for all. */
    int64_t from_ns; /* The time from which rows are copied. It is negative unless the user has given one. */
    bool settings_only;
    const char *state_path;
} migrate_options;

/* Runs the migration. It reports on standard error as it goes, and gives the counts on standard output. */
bool migrate_run(const migrate_options *options, client *old_server, client *new_server, error *err);
