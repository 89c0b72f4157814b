#include "alerts/state/journal.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/logger.h"

#define VERSION 1
#define REWRITE_MIN_BYTES MIB

struct alert_journal {
    fs *disk;
    fs_path dir;
    alert_journal_owner owner;

    bool is_from_backup;
    buffer *copy; /* While alert_journal_copy runs, this takes the lines in place of the file. */

    bool behind; /* If so, `problem` says why. */
    error problem;
    int fd;                        /* It is -1 until the file has been rewritten, and after a failure. */
    size_t bytes, rewritten_bytes; /* The file's size now, and after its last rewrite. */
};

static bool apply_line(alert_journal *j, const json_t *line, error *err) {
    json_int_t version = json_integer_value(json_object_get(line, "version"));
    if (version == 0) return j->owner.replay(j->owner.context, line, err);
    if (version > VERSION) return error_fail(err, ERR_UNSUPPORTED, "it was written by a newer version of Pintail");
    j->is_from_backup = json_is_true(json_object_get(line, "backup"));
    return true;
}

static bool replay_line(alert_journal *j, slice text, error *err) {
    json_t *line = json_loadb(text.ptr, text.len, JSON_ALLOW_NUL, NULL);
    if (!line) return error_fail(err, ERR_CORRUPT, "it is not JSON");
    bool ok = apply_line(j, line, err);
    json_decref(line);
    return ok;
}

static bool replay_file(alert_journal *j, error *err) {
    fs_path path;
    FILE *file = fopen(fs_join(&path, j->dir.text, ALERT_JOURNAL_NAME), "re");
    if (!file && (errno == ENOENT || errno == ENOTDIR)) return true;
    if (!file) return error_errno(err, "open %s", path.text);
    char *text = NULL;
    size_t capacity = 0;
    bool ok = true;
    for (size_t number = 1; ok; number++) {
        ssize_t length = getline(&text, &capacity, file);
        /* A last line without its end was cut by a crash, before anything had been done on its word. */
        if (length <= 0 || text[length - 1] != '\n') break;
        if (replay_line(j, (slice){text, (size_t)length}, err)) continue;
        if (err->kind == ERR_UNSUPPORTED) {
            ok = error_wrap(err, "%s", path.text);
        } else {
            log_error("%s:%zu is passed over, so an alert may be lost or repeated: %s", path.text, number,
                      err->message);
        }
    }
    if (ok && ferror(file)) ok = error_errno(err, "read %s", path.text);
    free(text);
    fclose(file);
    return ok;
}

bool alert_journal_open(fs *disk, const char *data_dir, alert_journal_owner owner, alert_journal **out, error *err) {
    alert_journal *j = malloc(sizeof *j);
    if (!j) return error_no_memory(err);
    *j = (alert_journal){.disk = disk, .owner = owner, .fd = -1};
    fs_join(&j->dir, data_dir, ALERT_JOURNAL_DIR);
    if (!replay_file(j, err)) {
        free(j);
        return false;
    }
    *out = j;
    return true;
}

static void close_file(alert_journal *j) {
    if (j->fd >= 0) j->disk->close(j->disk, j->fd);
    j->fd = -1;
}

void alert_journal_close(alert_journal *j) {
    if (!j) return;
    close_file(j);
    free(j);
}

bool alert_journal_is_from_backup(const alert_journal *j) { return j->is_from_backup; }

const error *alert_journal_problem(const alert_journal *j) { return j->behind ? &j->problem : NULL; }

void alert_journal_add(alert_journal *j, const buffer *line) {
    if (j->copy) {
        j->copy->failed |= line->failed;
        buffer_append(j->copy, buffer_slice(line));
        buffer_byte(j->copy, '\n');
        return;
    }
    struct iovec parts[] = {{line->data, line->len}, {"\n", 1}};
    j->bytes += line->len + 1;
    if (j->fd < 0) return;
    if (!buffer_ok(line, &j->problem) || !j->disk->append(j->disk, j->fd, parts, COUNT(parts), &j->problem))
        close_file(j);
}

void alert_journal_copy(alert_journal *j, buffer *out) {
    buffer_printf(out, "{\"version\":%d,\"backup\":true}\n", VERSION);
    j->copy = out;
    j->owner.snapshot(j->owner.context, j);
    j->copy = NULL;
}

static bool replace_file(alert_journal *j, const char *temporary) {
    fs *disk = j->disk;
    fs_path target;
    close_file(j);
    if (!fs_make_dirs(disk, j->dir.text, &j->problem) || !disk->create(disk, temporary, &j->fd, &j->problem)) {
        j->fd = -1;
        return false;
    }
    buffer first = {0};
    buffer_printf(&first, "{\"version\":%d}", VERSION);
    j->bytes = 0;
    alert_journal_add(j, &first);
    buffer_free(&first);
    j->owner.snapshot(j->owner.context, j);
    j->rewritten_bytes = j->bytes;
    return j->fd >= 0 && disk->sync(disk, j->fd, &j->problem) &&
           disk->rename(disk, temporary, fs_join(&target, j->dir.text, ALERT_JOURNAL_NAME), &j->problem) &&
           disk->sync_dir(disk, j->dir.text, &j->problem);
}

void alert_journal_rewrite(alert_journal *j) {
    fs_path temporary;
    bool was_behind = j->behind;
    j->behind = !replace_file(j, fs_join(&temporary, j->dir.text, ALERT_JOURNAL_NAME ".new"));
    if (j->behind) {
        close_file(j);
        j->disk->remove(j->disk, temporary.text, &(error){0});
    }
    if (j->behind && !was_behind)
        log_error("alerts are still sent, but their state cannot be saved for now: %s", j->problem.message);
    if (!j->behind && was_behind) log_info("the state of alerts is saved again");
}

void alert_journal_write(alert_journal *j, const buffer *line) {
    alert_journal_add(j, line);
    bool saved = j->fd >= 0 && j->disk->sync(j->disk, j->fd, &j->problem);
    if (!saved || j->bytes > MAX(2 * j->rewritten_bytes, REWRITE_MIN_BYTES)) alert_journal_rewrite(j);
}
