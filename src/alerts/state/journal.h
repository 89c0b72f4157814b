/* journal.h: a file of JSON lines, each a change that is kept whole or not at all (docs/formats/alerts.md).
 *
 * The truth is in memory. A write that fails loses nothing and stops nothing: the journal is then behind, and the next
 * write replaces the whole file. So an alert about a full disk still goes out. One thread at a time may use a journal.
 */
#pragma once

#include <jansson.h>

#include "base/fs.h"

#define ALERT_JOURNAL_DIR "alerts"
#define ALERT_JOURNAL_NAME "journal.jsonl"
#define ALERT_JOURNAL_PATH ALERT_JOURNAL_DIR "/" ALERT_JOURNAL_NAME

typedef struct alert_journal alert_journal;

/* How a journal reaches the state that it stores. */
typedef struct {
    /* Applies one line of the file. A line that is damaged, or that this refuses, is reported and passed over. */
    bool (*replay)(void *context, const json_t *line, error *err);
    /* Calls alert_journal_add with lines that give the whole of the present state. */
    void (*snapshot)(void *context, alert_journal *j);
    void *context;
} alert_journal_owner;

/* Replays the file, if there is one, and writes nothing. Fails with ERR_UNSUPPORTED if a newer Pintail wrote it. */
bool alert_journal_open(fs *disk, const char *data_dir, alert_journal_owner owner, alert_journal **out, error *err);
/* Does nothing if `j` is NULL. */
void alert_journal_close(alert_journal *j);

/* Whether the file that was opened was made by alert_journal_copy. */
bool alert_journal_is_from_backup(const alert_journal *j);
/* Returns why the file is behind the state in memory, or NULL if it is not. */
const error *alert_journal_problem(const alert_journal *j);

/* Makes a change durable, after it has been made in memory. */
void alert_journal_write(alert_journal *j, const buffer *line);
/* Replaces the file with a snapshot. This stores changes that no line can express, and catches up after a failure. */
void alert_journal_rewrite(alert_journal *j);
/* Appends to `out` what a rewrite would write, marked as a backup. It needs no disk, and so also works while behind. */
void alert_journal_copy(alert_journal *j, buffer *out);
/* Adds one line of a snapshot. Only the owner's `snapshot` function calls this. */
void alert_journal_add(alert_journal *j, const buffer *line);
