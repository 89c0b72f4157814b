/* journal.h: a file of JSON lines, each a change that is kept whole or not at all (docs/formats/alerts.md).
 *
 * The truth is in memory. A write that fails loses nothing and stops nothing: the journal is then behind, and the next
 * write replaces the whole file. So an alert about a full disk still goes out. One thread at a time. */
#pragma once

#include <jansson.h>

#include "base/fs.h"

#define ALERT_JOURNAL_DIR "alerts"
#define ALERT_JOURNAL_NAME "journal.jsonl"
#define ALERT_JOURNAL_PATH ALERT_JOURNAL_DIR "/" ALERT_JOURNAL_NAME

typedef struct alert_journal alert_journal;
struct alert_journal {
    fs *disk;
    fs_path dir;
    /* Calls alert_journal_add with lines that give the whole of the present state. */
    void (*describe)(alert_journal *j, void *context);
    void *context;

    bool is_from_backup; /* The file that was opened was made by alert_journal_copy. */
    buffer *copy;        /* Takes the lines in place of the file, while that function runs. */

    bool behind; /* If so, `problem` says why. */
    error problem;
    int fd; /* -1 until the file has been rewritten. */
    size_t bytes, rewritten_bytes;
};

typedef bool alert_journal_reader(void *context, const json_t *line, error *err);

/* Calls `take` for each line. One that is damaged, or that it refuses, is reported and passed over. Writes nothing. */
bool alert_journal_open(alert_journal *j, const char *data_dir, alert_journal_reader *take, error *err);
void alert_journal_close(alert_journal *j);

/* Makes a change durable, after it has been made in memory. */
void alert_journal_write(alert_journal *j, const buffer *line);
/* For changes that no line can say, and to catch up. */
void alert_journal_rewrite(alert_journal *j);
/* Appends what a rewrite would write, marked as a backup. It needs no disk, and so also works while behind. */
void alert_journal_copy(alert_journal *j, buffer *out);
/* For `describe`. */
void alert_journal_add(alert_journal *j, const buffer *line);
