#include "cli/import/follow.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "cli/import/rotation.h"

/* A writer may go on with a file for a moment after it was renamed. */
#define LINGER_NS (2 * SECOND_NS)
/* After a change, so that a busy file makes a few requests a second and not one for each line. */
#define GATHER_NS (200 * MILLISECOND_NS)
/* A network file system tells of no changes, and the kernel may refuse to watch. */
#define UNWATCHED_RECHECK_NS SECOND_NS
#define RECHECK_NS (15 * SECOND_NS)
/* So that one file's backlog does not hold up the others. */
#define READS_PER_TURN 32

typedef struct {
    const import_job *job;
    int inotify_fd;
    bool is_watched;
    const char *shown_path;
    fs_path path;
    followed_path followed;
    buffer resource;
    bookmark_file saved_in;
    bookmark bookmark;

    open_log log;
    parser parser;
    int64_t grew_ns;  /* Steady time, as are the next. */
    int64_t leave_ns; /* When a file that was superseded is finished; else 0. */
    int64_t due_ns;   /* Of its next turn, if nothing changes before. */
    bool said_missing;
    bool is_fresh; /* Nothing has ever been shipped from the path, and it has not been looked at yet. */
} follower;

/* Starting */

static bool make_absolute(const char *given, fs_path *out, error *err) {
    const char *slash = strrchr(given, '/'), *name = slash ? slash + 1 : given;
    char *dir = slash ? strndup(given, (size_t)(name - given)) : strdup("."), *real = dir ? realpath(dir, NULL) : NULL;
    bool ok =
        (real || error_errno(err, "cannot find its folder")) &&
        ((strlen(real) < FS_DIR_MAX && strlen(name) <= NAME_MAX) || error_fail(err, ERR_LIMIT, "its path is too long"));
    if (ok) snprintf(out->text, sizeof out->text, "%s/%s", real[1] ? real : "", name);
    free(dir);
    free(real);
    return ok;
}

static void describe_origin(follower *f) {
    char host[HOST_NAME_MAX + 1] = "";
    if (gethostname(host, sizeof host - 1) == 0)
        value_put_pair(&f->resource, 1, SLICE("host.name"), value_of_string(slice_of(host)));
    value_put_pair(&f->resource, 1, SLICE("log.file.path"), value_of_string(slice_of(f->path.text)));
}

static bool follower_start(follower *f, const follow_config *config, error *err) {
    if (!make_absolute(f->shown_path, &f->path, err)) return false;
    f->followed = (followed_path){f->path.text, f->job->options.encoding};
    describe_origin(f);
    buffer audience = {0};
    const char *service = f->job->options.service;
    buffer_printf(&audience, "%s/%s", config->project ? config->project : "default", service ? service : "");
    bool found, ok = buffer_ok(&audience, err) && buffer_ok(&f->resource, err) &&
                     bookmark_open(&f->saved_in, config->state_dir, f->path.text, buffer_slice(&audience), &f->bookmark,
                                   &found, err) &&
                     (found || (rotation_begin(&f->followed, &f->bookmark, err) &&
                                bookmark_save(&f->saved_in, &f->bookmark, err)));
    f->is_fresh = f->bookmark.mark.offset == 0 && f->bookmark.finished_count == 0;
    buffer_free(&audience);
    return ok;
}

static void close_log(follower *f) {
    if (f->log.is_open) parser_free(&f->parser);
    open_log_close(&f->log);
}

static void follower_end(follower *f) {
    close_log(f);
    bookmark_close(&f->saved_in);
    buffer_free(&f->resource);
}

/* The folder tells of new names, and of writes to any file in it. The path is watched too because it may be a link. */
static void watch(follower *f) {
    fs_path dir = f->path;
    strrchr(dir.text, '/')[1] = '\0';
    f->is_watched = inotify_add_watch(f->inotify_fd, dir.text, IN_CREATE | IN_MOVED_TO | IN_MODIFY) >= 0;
    if (f->log.is_open) f->is_watched &= inotify_add_watch(f->inotify_fd, f->log.path.text, IN_MODIFY) >= 0;
}

static bool open_at_mark(follower *f, error *err) {
    if (!rotation_open_marked(&f->followed, &f->bookmark, &f->log, err)) return false;
    if (f->log.is_open) return true;
    bool has_copy;
    if (!rotation_drop_mark(&f->followed, &f->bookmark, &has_copy, err)) return false;
    if (!has_copy)
        report_note(f->job->report, 0,
                    "it was truncated or replaced, and its folder has no copy; going on with what is there now");
    return bookmark_save(&f->saved_in, &f->bookmark, err);
}

static bool open_log_to_read(follower *f, error *err) {
    watch(f);
    if (f->bookmark.mark.offset && !open_at_mark(f, err)) return false;
    if (!f->log.is_open && !rotation_open_next(&f->followed, &f->bookmark, &f->log, err)) return false;
    if (!f->log.is_open && !f->said_missing) report_note(f->job->report, 0, "it does not exist; waiting for it");
    f->said_missing = !f->log.is_open;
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

static bool commit(follower *f, error *err) {
    if (!shipper_flush(f->job->out, err)) return false;
    line_mark mark = parser_resume_mark(&f->parser, &f->log.lines);
    struct stat about;
    if (mark.offset == f->bookmark.mark.offset) return true;
    if (fstat(f->log.lines.fd, &about) != 0) return error_errno(err, "cannot look at it");
    f->bookmark.mark = mark;
    f->bookmark.inode = about.st_ino;
    return bookmark_save(&f->saved_in, &f->bookmark, err);
}

static bool take_lines(follower *f, bool ended, error *err) {
    for (file_line line; lines_next(&f->log.lines, ended, &line);) {
        if (!parser_take(&f->parser, &line, err) || (shipper_is_full(f->job->out) && !commit(f, err))) return false;
    }
    return true;
}

/* The mark stays, so that the rest is read from a copy if there is one. */
static bool leave_truncated(follower *f, error *err) {
    if (!parser_settle(&f->parser, true, err) || !commit(f, err)) return false;
    close_log(f);
    return true;
}

static bool finish_log(follower *f, int64_t written_ns, error *err) {
    if (!take_lines(f, true, err) || !parser_settle(&f->parser, true, err) || !commit(f, err)) return false;
    close_log(f);
    bookmark_finish_file(&f->bookmark, written_ns);
    return bookmark_save(&f->saved_in, &f->bookmark, err);
}

/* All that the file has so far has been taken. */
static bool rest_at_end(follower *f, error *err) {
    f->parser.in_backlog = false;
    int64_t now_ns = clock_steady_ns();
    struct stat about;
    if (fstat(f->log.lines.fd, &about) != 0) return error_errno(err, "cannot look at it");
    if (!f->leave_ns && rotation_is_superseded(&f->followed, &about)) f->leave_ns = now_ns + LINGER_NS;
    if (f->leave_ns && now_ns >= f->leave_ns) return finish_log(f, modified_ns(&about), err);
    if (now_ns >= f->grew_ns + IMPORT_SETTLE_NS && !parser_settle(&f->parser, false, err)) return false;

    f->due_ns = now_ns + (f->is_watched ? RECHECK_NS : UNWATCHED_RECHECK_NS);
    if (f->leave_ns) f->due_ns = MIN(f->due_ns, f->leave_ns);
    if (parser_is_waiting(&f->parser)) f->due_ns = MIN(f->due_ns, f->grew_ns + IMPORT_SETTLE_NS);
    return commit(f, err);
}

/* A rotated file that cannot be read to its end must not keep the path's own lines waiting for ever. */
static bool give_up_on_log(follower *f, error *err) {
    struct stat about;
    if (err->kind == ERR_BUSY || strcmp(f->log.path.text, f->path.text) == 0 || fstat(f->log.lines.fd, &about) != 0)
        return false;
    report_problem(f->job->report, 0, 1, "%s: %s", f->log.path.text, err->message);
    return finish_log(f, modified_ns(&about) + 1, err);
}

static bool take_turn(follower *f, error *err) {
    f->due_ns = 0;
    if (!f->log.is_open && !open_log_to_read(f, err)) return false;
    if (!f->log.is_open) {
        f->due_ns = clock_steady_ns() + (f->is_watched ? RECHECK_NS : UNWATCHED_RECHECK_NS);
        return true;
    }
    line_reader *lines = &f->log.lines;
    for (int i = 0; i < READS_PER_TURN && !*f->job->stop; i++) {
        uint64_t before = lines_read_offset(lines);
        bool grew;
        if (!lines_fill(lines, &grew, err)) return give_up_on_log(f, err);
        /* Asked after the read, since a file that was truncated may have grown past our place again. */
        if (!lines_are_intact(lines, before)) return leave_truncated(f, err);
        if (!take_lines(f, false, err)) return false;
        if (!grew) return rest_at_end(f, err);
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
    poll(NULL, 0, (int)(GATHER_NS / MILLISECOND_NS));
    char events[16 * KIB];
    while (read(inotify_fd, events, sizeof events) > 0) {
    }
}

static bool run(follower *all, size_t count, error *err) {
    const import_job *job = all->job;
    while (!*job->stop) {
        int64_t due_ns = NEVER_NS;
        for (follower *f = all; f < all + count && !*job->stop; f++) {
            job->report->file = f->shown_path;
            if (!take_turn(f, err)) return err->kind == ERR_CANCELLED || error_wrap(err, "%s", f->shown_path);
            due_ns = MIN(due_ns, f->due_ns);
        }
        if (!*job->stop) sleep_until(all->inotify_fd, due_ns);
    }
    return true;
}

bool follow_files(const import_job *job, const follow_config *config, char *const *paths, error *err) {
    size_t count = 1, started = 0;
    while (paths[count]) count++;
    follower *all = calloc(count, sizeof *all);
    if (!all) return error_no_memory(err);
    int inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    bool ok = true;
    for (; ok && started < count; started++) {
        all[started] = (follower){job, inotify_fd, .shown_path = paths[started], .saved_in.lock_fd = -1};
        ok = follower_start(&all[started], config, err) || error_wrap(err, "%s", paths[started]);
    }
    ok = ok && run(all, count, err);
    for (size_t i = 0; i < started; i++) follower_end(&all[i]);
    if (inotify_fd >= 0) close(inotify_fd);
    free(all);
    return ok;
}
