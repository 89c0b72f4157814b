#include "cli/import/import.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

/* What the format is chosen by. */
#define SAMPLE_BYTES (64 * KIB)

typedef struct {
    const import_job *job;
    line_reader lines;
    parser parser;
    uint64_t size;       /* 0 unless it is a regular file. */
    int64_t send_due_ns; /* When what a slow pipe has given is sent, though it fills no request. */
} reading;

/* False if a pipe stays silent for as long as a record is held. */
static bool wait_for_input(const reading *r) {
    struct pollfd wanted = {r->lines.fd, POLLIN};
    bool has_work = !shipper_is_empty(r->job->out) || (r->job->options.live && parser_is_waiting(&r->parser)) ||
                    (r->parser.format == FORMAT_AUTO && r->lines.raw.len);
    return r->size || input_has_more(r->lines.in) ||
           poll(&wanted, 1, has_work ? (int)(IMPORT_SETTLE_NS / MILLISECOND_NS) : -1) > 0;
}

static bool flush(reading *r, error *err) {
    r->send_due_ns = clock_steady_ns() + IMPORT_SETTLE_NS;
    return shipper_flush(r->job->out, err);
}

static bool has_sample(reading *r) {
    line_cursor before = r->lines.cursor;
    bool has_line = lines_next(&r->lines, false, &(file_line){0});
    if (has_line) r->lines.cursor = before;
    return has_line;
}

static bool take_lines(reading *r, bool ended, bool silent, error *err) {
    if (r->parser.format == FORMAT_AUTO && !ended) {
        bool is_enough = r->lines.raw.len >= SAMPLE_BYTES || silent || clock_steady_ns() >= r->send_due_ns;
        if (!is_enough || !has_sample(r)) return true;
    }
    parser_choose_format(&r->parser, &r->lines, ended);
    for (file_line line; lines_next(&r->lines, ended, &line);) {
        if (!parser_take(&r->parser, &line, err) || (shipper_is_full(r->job->out) && !flush(r, err))) return false;
    }
    return true;
}

static bool read_all(reading *r, error *err) {
    const import_job *job = r->job;
    for (bool grew = true; grew && !*job->stop;) {
        bool silent = !wait_for_input(r);
        if (!silent && !lines_fill(&r->lines, &grew, err)) {
            if (err->kind == ERR_CANCELLED) break;
            /* The last line may be half of one. */
            error why = *err;
            if (!take_lines(r, false, true, err)) return false;
            report_problem(job->report, r->lines.cursor.lines ? r->lines.cursor.lines + 1 : 0, 1, "%s", why.message);
            break;
        }
        if (!take_lines(r, !grew, silent, err)) return false;
        if (silent && job->options.live && !parser_settle(&r->parser, false, err)) return false;
        if (!r->size && (silent || clock_steady_ns() >= r->send_due_ns) && !flush(r, err)) return false;
        if (!job->options.live) report_progress(job->report, input_progress(r->lines.in), r->size);
    }
    if (!parser_settle(&r->parser, true, err) || !flush(r, err)) return false;
    return !*job->stop || job->options.live ||
           error_fail(err, ERR_CANCELLED, "interrupted after line %" PRIu64, r->lines.cursor.lines);
}

static bool import_descriptor(const import_job *job, int fd, const struct stat *about, error *err) {
    bool is_file = S_ISREG(about->st_mode);
    reading r = {job, .size = is_file ? (uint64_t)about->st_size : 0,
                 .send_due_ns = clock_steady_ns() + IMPORT_SETTLE_NS};
    int64_t modified_ns =
        is_file && about->st_mtime > 0 && about->st_mtime < INT64_MAX / SECOND_NS ? about->st_mtime * SECOND_NS : 0;
    parser_init(&r.parser, &job->options, SLICE(""), modified_ns, job->out, job->report);
    bool ok = lines_open(&r.lines, fd, job->options.encoding, err) && read_all(&r, err);
    if (ok && input_progress(r.lines.in) == 0 && !job->options.live) report_note(job->report, 0, "it is empty");
    parser_free(&r.parser);
    lines_close(&r.lines);
    return ok || error_wrap(err, "%s", job->report->file);
}

bool import_file(const import_job *job, const char *path, error *err) {
    bool is_stdin = strcmp(path, "-") == 0, ok = true;
    job->report->file = is_stdin ? "standard input" : path;
    int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    struct stat about;
    if (fd < 0 || fstat(fd, &about) != 0) {
        report_problem(job->report, 0, 1, "%s", strerror(errno));
    } else if (S_ISDIR(about.st_mode)) {
        report_problem(job->report, 0, 1, "it is a folder; name the files in it");
    } else {
        ok = import_descriptor(job, fd, &about, err);
    }
    if (fd >= 0 && !is_stdin) close(fd);
    return ok;
}
