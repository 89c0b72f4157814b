#include "alerts/state/journal.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/logger.h"

#define VERSION 1
#define REWRITE_MIN_BYTES MIB

static bool take_line(alert_journal *j, slice text, alert_journal_reader *take, error *err) {
    json_t *line = json_loadb(text.ptr, text.len, JSON_ALLOW_NUL, NULL);
    json_int_t version = json_integer_value(json_object_get(line, "version"));
    if (version) j->is_from_backup = json_is_true(json_object_get(line, "backup"));
    bool ok = version > VERSION ? error_fail(err, ERR_UNSUPPORTED, "it was written by a newer version of Pintail")
              : line            ? version || take(j->context, line, err)
                                : error_fail(err, ERR_CORRUPT, "it is not JSON");
    json_decref(line);
    return ok;
}

bool alert_journal_open(alert_journal *j, const char *data_dir, alert_journal_reader *take, error *err) {
    fs_path path;
    j->fd = -1;
    FILE *file = fopen(fs_join(&path, fs_join(&j->dir, data_dir, ALERT_JOURNAL_DIR), ALERT_JOURNAL_NAME), "re");
    if (!file) return errno == ENOENT || errno == ENOTDIR || error_errno(err, "open %s", path.text);
    char *text = NULL;
    size_t capacity = 0, number = 1;
    bool ok = true;
    /* A last line without its end was cut by a crash, before anything had been done on its word. */
    for (ssize_t length; ok && (length = getline(&text, &capacity, file)) > 0 && text[length - 1] == '\n'; number++) {
        if (take_line(j, (slice){text, (size_t)length}, take, err)) continue;
        ok = err->kind != ERR_UNSUPPORTED || error_wrap(err, "%s", path.text);
        if (ok)
            log_error("%s:%zu is passed over, so an alert may be lost or repeated: %s", path.text, number,
                      err->message);
    }
    if (ok && ferror(file)) ok = error_errno(err, "read %s", path.text);
    free(text);
    fclose(file);
    return ok;
}

void alert_journal_close(alert_journal *j) {
    if (j->fd >= 0) j->disk->close(j->disk, j->fd);
    j->fd = -1;
}

void alert_journal_add(alert_journal *j, const buffer *line) {
    if (j->copy) {
        j->copy->failed |= line->failed;
        buffer_append(j->copy, buffer_slice(line));
        buffer_byte(j->copy, '\n');
        return;
    }
    struct iovec parts[] = {{line->data, line->len}, {"\n", 1}};
    j->bytes += line->len + 1;
    if (j->fd >= 0 && !(buffer_ok(line, &j->problem) && j->disk->append(j->disk, j->fd, parts, 2, &j->problem)))
        alert_journal_close(j);
}

void alert_journal_copy(alert_journal *j, buffer *out) {
    buffer_printf(out, "{\"version\":%d,\"backup\":true}\n", VERSION);
    j->copy = out;
    j->describe(j, j->context);
    j->copy = NULL;
}

static bool replace_file(alert_journal *j, const char *draft) {
    fs *disk = j->disk;
    fs_path target;
    alert_journal_close(j);
    if (!fs_make_dirs(disk, j->dir.text, &j->problem) || !disk->create(disk, draft, &j->fd, &j->problem)) {
        j->fd = -1;
        return false;
    }
    buffer first = {0};
    buffer_printf(&first, "{\"version\":%d}", VERSION);
    j->bytes = 0;
    alert_journal_add(j, &first);
    buffer_free(&first);
    j->describe(j, j->context);
    j->rewritten_bytes = j->bytes;
    return j->fd >= 0 && disk->sync(disk, j->fd, &j->problem) &&
           disk->rename(disk, draft, fs_join(&target, j->dir.text, ALERT_JOURNAL_NAME), &j->problem) &&
           disk->sync_dir(disk, j->dir.text, &j->problem);
}

void alert_journal_rewrite(alert_journal *j) {
    fs_path draft;
    bool was_behind = j->behind;
    j->behind = !replace_file(j, fs_join(&draft, j->dir.text, ALERT_JOURNAL_NAME ".new"));
    if (j->behind) {
        alert_journal_close(j);
        j->disk->remove(j->disk, draft.text, &(error){0});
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
