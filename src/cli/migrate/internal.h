/* internal.h: the rows and the history of one project and one signal, on their way. Private to this folder. */
#pragma once

#include "cli/migrate/migrate.h"
#include "model/signal.h"

#define TASK_PROJECT_MAX_BYTES 63

/* How far a task has come. This is what the state file keeps. */
typedef struct {
    int64_t from_ns;         /* Where it began. */
    int64_t counted_from_ns; /* From here on the old server had every row when it began, so counts can be compared. */
    int64_t last_ns;         /* The latest time that has been read. Spans and logs go on from here. */
    buffer cursor;           /* Points go on from here. */
    uint64_t read, counted;  /* Rows before the place to go on from: all, and those from `counted_from_ns` on. */
    bool done;
} task_place;

typedef struct {
    char project[TASK_PROJECT_MAX_BYTES + 1];
    signal_kind signal;
    task_place place;
    uint64_t expected; /* From `counted_from_ns` on, as the old server counted them when this run began. */
    uint64_t stored, present, too_old; /* In this run. */
    struct {
        uint64_t stored, left_out; /* In this run. */
        uint64_t old, new;         /* What each server counts for those hours afterwards. */
    } history;
} task;

typedef struct {
    const migrate_options *options;
    client *old_server, *new_server;
    buffer tasks; /* task */
    int64_t progress_due_ns, save_due_ns;
    bool progress_is_shown;
} migration;

static inline task *migration_task(const migration *m, size_t index) { return &BUFFER_ITEMS(&m->tasks, task)[index]; }
static inline size_t migration_task_count(const migration *m) { return BUFFER_COUNT(&m->tasks, task); }

/* Goes on from the task's place to the end. */
bool task_copy(migration *m, task *t, error *err);

/* Fails if the old server has history that the new one would not keep, unless the person has agreed to lose it. */
bool history_plan(migration *m, task *t, error *err);
/* Once all of the task's rows are copied. It sets the counts of its history. */
bool history_copy(migration *m, task *t, error *err);

/* Gives each task the place that the state file has for it, if that is of the same migration. */
bool state_load(migration *m, error *err);
bool state_save(const migration *m, error *err);
bool state_remove(const migration *m, error *err);

/* Call it often; it shows only a few. */
void progress_show(migration *m, const task *current);
void progress_show_history(migration *m, const task *current, size_t days_done, size_t days);
void progress_note(migration *m, const char *format, ...) PRINTF_LIKE(2);
void progress_clear(migration *m);
