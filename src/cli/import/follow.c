#include "cli/import/follow.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "cli/import/rotation.h"

/* A writer may go on with a file for a moment after it was renamed. */
#define LINGER_NS (2 * SECOND_NS)
/* The pause after a change, so that a busy file makes a few requests a second and not one for each line. */
#define DEBOUNCE_NS (200 * MILLISECOND_NS)
/* How often a file is checked anyway. A network file system tells of no changes, and the kernel may refuse to watch. */
#define UNWATCHED_RECHECK_NS SECOND_NS
#define RECHECK_NS (15 * SECOND_NS)
/* This limit keeps one file's backlog from holding up the others. */
#define READS_PER_TURN 32

typedef struct {
    const import_job *job;
    int inotify_fd;
    bool is_watched;
    const char *shown_path; /* The path as the user gave it. */
    fs_path path;
    followed_path rotation;
    buffer resource;
    bookmark_file saved_in;
    bookmark bookmark;

    log_file log;
    parser parser;
    int64_t grew_ns;  /* When the file last grew. This and the next two are steady times. */
    int64_t leave_ns; /* When to finish a file that has been superseded, or 0. */
    int64_t due_ns;   /* When its next turn is, if nothing changes before. */
    bool reported_missing;
    bool is_fresh; /* Nothing has ever been shipped from the path, and it has not been looked at yet. */
} followed_file;

/* Starting */

/* Resolves the folder, but not the file's own name, which may be a link or may not exist yet. */
static bool make_absolute(const char *given, fs_path *out, error *err) {
    const char *slash = strrchr(given, '/');
    const char *name = slash ? slash + 1 : given;
    char *dir = slash ? strndup(given, (size_t)(name - given)) : strdup(".");
    char *real = dir ? realpath(dir, NULL) : NULL;
    bool ok = true;
    if (!real) {
        ok = error_errno(err, "cannot find its folder");
    } else if (strlen(real) >= FS_DIR_MAX || strlen(name) > NAME_MAX) {
        ok = error_fail(err, ERR_LIMIT, "its path is too long");
    } else {
        snprintf(out->text, sizeof out->text, "%s/%s", real[1] ? real : "", name);
    }
    free(dir);
    free(real);
    return ok;
}

static void describe_origin(followed_file *f) {
    char host[HOST_NAME_MAX + 1] = "";
    if (gethostname(host, sizeof host - 1) == 0)
        value_put_pair(&f->resource, 1, SLICE("host.name"), value_of_string(slice_of(host)));
    value_put_pair(&f->resource, 1, SLICE("log.file.path"), value_of_string(slice_of(f->path.text)));
}

static bool start_following(followed_file *f, const follow_config *config, error *err) {
    if (!make_absolute(f->shown_path, &f->path, err)) return false;
    f->rotation = (followed_path){f->path.text, f->job->options.encoding};
    describe_origin(f);
    buffer destination = {0};
    const char *service = f->job->options.service;
    buffer_printf(&destination, "%s/%s", config->project ? config->project : "default", service ? service : "");
    bool found;
    bool ok = buffer_ok(&destination, err) && buffer_ok(&f->resource, err) &&
              bookmark_open(&f->saved_in, config->state_dir, f->path.text, buffer_slice(&destination), &f->bookmark,
                            &found, err);
    if (ok && !found)
        ok = rotation_begin(&f->rotation, &f->bookmark, err) && bookmark_save(&f->saved_in, &f->bookmark, err);
    f->is_fresh = f->bookmark.mark.offset == 0 && f->bookmark.finished_count == 0;
    buffer_free(&destination);
    return ok;
}

static void close_log(followed_file *f) {
    if (f->log.is_open) parser_free(&f->parser);
    log_file_close(&f->log);
}

static void stop_following(followed_file *f) {
    close_log(f);
    bookmark_close(&f->saved_in);
    buffer_free(&f->resource);
}

/* The folder tells of new names, and of writes to any file in it. The path is watched too because it may be a link. */
static void watch(followed_file *f) {
    fs_path dir = f->path;
    strrchr(dir.text, '/')[1] = '\0';
    f->is_watched = inotify_add_watch(f->inotify_fd, dir.text, IN_CREATE | IN_MOVED_TO | IN_MODIFY) >= 0;
    if (f->log.is_open && inotify_add_watch(f->inotify_fd, f->log.path.text, IN_MODIFY) < 0) f->is_watched = false;
}

static bool open_at_mark(followed_file *f, error *err) {
    if (!rotation_open_marked(&f->rotation, &f->bookmark, &f->log, err)) return false;
    if (f->log.is_open) return true;
    bool has_copy;
    if (!rotation_drop_mark(&f->rotation, &f->bookmark, &has_copy, err)) return false;
    if (!has_copy)
        report_note(f->job->report, 0,
                    "it was truncated or replaced, and its folder has no copy; going on with what is there now");
    return bookmark_save(&f->saved_in, &f->bookmark, err);
}

static bool open_log_to_read(followed_file *f, error *err) {
    watch(f);
    if (f->bookmark.mark.offset && !open_at_mark(f, err)) return false;
    if (!f->log.is_open && !rotation_open_next(&f->rotation, &f->bookmark, &f->log, err)) return false;
    if (!f->log.is_open && !f->reported_missing) report_note(f->job->report, 0, "it does not exist; waiting for it");
    f->reported_missing = !f->log.is_open;
    bool was_fresh = f->is_fresh;
    f->is_fresh = false;
    if (!f->log.is_open) return true;

    unsigned noted = f->parser.noted; /* Once is enough for all of a path's files. */
    parser_init(&f->parser, &f->job->options, buffer_slice(&f->resource), 0, f->job->out, f->job->report);
    f->parser.noted = noted;
    f->parser.in_backlog = was_fresh;
    f->grew_ns = clock_steady_ns();
    f->leave_ns = 0;
    watch(f);
    return true;
}

/* Reading */

/* Has the server store all that the shipper holds, and only then moves the bookmark past it. */
static bool commit(followed_file *f, error *err) {
    if (!shipper_flush(f->job->out, err)) return false;
    assert(shipper_is_empty(f->job->out));
    line_mark mark = parser_resume_mark(&f->parser, &f->log.lines);
    struct stat about;
    if (mark.offset == f->bookmark.mark.offset) return true;
    if (fstat(f->log.lines.fd, &about) != 0) return error_errno(err, "cannot look at it");
    f->bookmark.mark = mark;
    f->bookmark.inode = about.st_ino;
    return bookmark_save(&f->saved_in, &f->bookmark, err);
}

static bool parse_lines(followed_file *f, bool ended, error *err) {
    for (file_line line; line_reader_next(&f->log.lines, ended, &line);) {
        if (!parser_add_line(&f->parser, &line, err)) return false;
        if (shipper_is_full(f->job->out) && !commit(f, err)) return false;
    }
    return true;
}

/* Closes a file that has been truncated. The mark stays, so that the rest is read from a copy if there is one. */
static bool leave_truncated(followed_file *f, error *err) {
    if (!parser_flush(&f->parser, true, err) || !commit(f, err)) return false;
    close_log(f);
    return true;
}

static bool finish_log(followed_file *f, int64_t written_ns, error *err) {
    if (!parse_lines(f, true, err) || !parser_flush(&f->parser, true, err) || !commit(f, err)) return false;
    close_log(f);
    bookmark_finish_file(&f->bookmark, written_ns);
    return bookmark_save(&f->saved_in, &f->bookmark, err);
}

/* Runs when all that the file has so far has been parsed. It finishes a file that has been superseded, and otherwise
 * sets the next turn. */
static bool handle_end_of_data(followed_file *f, error *err) {
    f->parser.in_backlog = false;
    int64_t now_ns = clock_steady_ns();
    struct stat about;
    if (fstat(f->log.lines.fd, &about) != 0) return error_errno(err, "cannot look at it");
    if (!f->leave_ns && rotation_is_superseded(&f->rotation, &about)) f->leave_ns = now_ns + LINGER_NS;
    if (f->leave_ns && now_ns >= f->leave_ns) return finish_log(f, rotation_modified_ns(&about), err);
    if (now_ns >= f->grew_ns + IMPORT_FLUSH_AFTER_NS && !parser_flush(&f->parser, false, err)) return false;

    f->due_ns = now_ns + (f->is_watched ? RECHECK_NS : UNWATCHED_RECHECK_NS);
    if (f->leave_ns) f->due_ns = MIN(f->due_ns, f->leave_ns);
    if (parser_is_waiting(&f->parser)) f->due_ns = MIN(f->due_ns, f->grew_ns + IMPORT_FLUSH_AFTER_NS);
    return commit(f, err);
}

/* A rotated file that cannot be read to its end must not keep the path's own lines waiting for ever. */
static bool give_up_on_log(followed_file *f, error *err) {
    struct stat about;
    if (err->kind == ERR_BUSY || strcmp(f->log.path.text, f->path.text) == 0 || fstat(f->log.lines.fd, &about) != 0)
        return false;
    report_problem(f->job->report, 0, 1, "%s: %s", f->log.path.text, err->message);
    return finish_log(f, rotation_modified_ns(&about) + 1, err);
}

static bool run_turn(followed_file *f, error *err) {
    f->due_ns = 0;
    if (!f->log.is_open && !open_log_to_read(f, err)) return false;
    if (!f->log.is_open) {
        f->due_ns = clock_steady_ns() + (f->is_watched ? RECHECK_NS : UNWATCHED_RECHECK_NS);
        return true;
    }
    line_reader *lines = &f->log.lines;
    for (int i = 0; i < READS_PER_TURN && !*f->job->stop; i++) {
        uint64_t before = line_reader_read_offset(lines);
        bool grew;
        if (!line_reader_fill(lines, &grew, err)) return give_up_on_log(f, err);
        /* Asked after the read, since a file that was truncated may have grown past our place again. */
        if (!line_reader_is_intact(lines, before)) return leave_truncated(f, err);
        if (!parse_lines(f, false, err)) return false;
        if (!grew) return handle_end_of_data(f, err);
        f->grew_ns = clock_steady_ns();
        f->leave_ns = 0;
    }
    return commit(f, err);
}

/* Waiting */

static void sleep_until(int inotify_fd, int64_t due_ns) {
    int64_t left_ns = due_ns - clock_steady_ns();
    struct pollfd changes = {inotify_fd, POLLIN};
    if (left_ns <= 0 || poll(&changes, 1, (int)(left_ns / MILLISECOND_NS) + 1) <= 0) return;
    poll(NULL, 0, (int)(DEBOUNCE_NS / MILLISECOND_NS));
    char events[16 * KIB];
    while (read(inotify_fd, events, sizeof events) > 0) continue;
}

static bool run(followed_file *all, size_t count, error *err) {
    const import_job *job = all->job;
    while (!*job->stop) {
        int64_t due_ns = NEVER_NS;
        for (followed_file *f = all; f < all + count && !*job->stop; f++) {
            job->report->file = f->shown_path;
            if (!run_turn(f, err)) {
                if (err->kind == ERR_CANCELLED) return true;
                return error_wrap(err, "%s", f->shown_path);
            }
            due_ns = MIN(due_ns, f->due_ns);
        }
        if (!*job->stop) sleep_until(all->inotify_fd, due_ns);
    }
    return true;
}

bool follow_files(const import_job *job, const follow_config *config, char *const *paths, error *err) {
    size_t count = 1, started = 0;
    while (paths[count]) count++;
    followed_file *all = calloc(count, sizeof *all);
    if (!all) return error_no_memory(err);
    int inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    bool ok = true;
    for (; ok && started < count; started++) {
        all[started] =
            (followed_file){.job = job, .inotify_fd = inotify_fd, .shown_path = paths[started], .saved_in.lock_fd = -1};
        if (!start_following(&all[started], config, err)) ok = error_wrap(err, "%s", paths[started]);
    }
    if (ok) ok = run(all, count, err);
    for (size_t i = 0; i < started; i++) stop_following(&all[i]);
    if (inotify_fd >= 0) close(inotify_fd);
    free(all);
    return ok;
}
