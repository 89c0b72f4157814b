/* internal.h: the state of a migration, and the steps that migrate.c runs. Private to this folder.
 *
 * A migration is a list of tasks. A task copies the rows, and then the history, of one signal of one project. */
#pragma once

#include "cli/migrate/migrate.h"
#include "model/signal.h"

#define TASK_PROJECT_MAX_BYTES 63

/* How far a task has come. This is what the state file keeps. */
typedef struct {
    int64_t from_ns;         /* The time at which the copy began. */
    int64_t counted_from_ns; /* From here on the old server had every row when it began, so counts can be compared. */
    int64_t last_ns;         /* The latest time that has been read. Spans and logs go on from here. */
    buffer cursor;           /* The export's cursor, from which points go on. */
    uint64_t read;           /* The rows before the position. */
    uint64_t counted;        /* Those of them from `counted_from_ns` on. */
    bool done;
} task_position;

typedef struct {
    char project[TASK_PROJECT_MAX_BYTES + 1];
    signal_kind signal;
    task_position position;
    uint64_t expected; /* The rows from `counted_from_ns` on, as the old server counted them when this run began. */
    uint64_t stored, present, too_old; /* What the new server has said of the rows that this run sent. */
    struct {
        uint64_t stored, left_out; /* What the new server has said of the history that this run sent. */
        uint64_t old, new;         /* What each server counts for those hours afterwards. */
    } history;
} migration_task;

typedef struct {
    const migrate_options *options;
    client *old_server, *new_server;
    buffer tasks;            /* An array of migration_task. */
    int64_t save_due_ns;     /* The steady time at which the state file is next written. */
    int64_t progress_due_ns; /* This and the next belong to progress.c. */
    bool progress_is_shown;
} migration;

static inline migration_task *migration_task_at(const migration *m, size_t index) {
    return &BUFFER_ITEMS(&m->tasks, migration_task)[index];
}
static inline size_t migration_task_count(const migration *m) { return BUFFER_COUNT(&m->tasks, migration_task); }

/* copy.c */

/* Copies the task's rows from its position to the end, and saves the state every second. */
bool task_copy(migration *m, migration_task *t, error *err);

/* history.c */

/* Fails if the old server has history that the new one would not keep, unless the user has agreed to lose it. */
bool history_plan(migration *m, migration_task *t, error *err);
/* Copies the task's history and sets its counts. Call it once all of the task's rows are copied. */
bool history_copy(migration *m, migration_task *t, error *err);

/* state.c */

/* Gives each task the position that the state file has for it. A missing file is no error, but that of another
 * migration is. */
bool state_load(migration *m, error *err);
/* Replaces the state file, atomically. */
bool state_save(const migration *m, error *err);
bool state_remove(const migration *m, error *err);

/* progress.c, which writes to standard error */

/* These two show a line of progress if one is due, so call them often. */
void progress_show(migration *m, const migration_task *current);
void progress_show_history(migration *m, const migration_task *current, size_t days_done, size_t days);
/* Prints a note on a line of its own. */
void progress_note(migration *m, const char *format, ...) PRINTF_LIKE(2);
/* Erases the line of progress from a terminal, so that other output can follow. */
void progress_clear(migration *m);
