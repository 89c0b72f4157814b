#include "cli/import/import.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

/* The format is chosen by this much of the start of a file. */
#define SAMPLE_BYTES (64 * KIB)

typedef struct {
    const import_job *job;
    line_reader lines;
    parser parser;
    uint64_t size;       /* 0 unless it is a regular file. */
    int64_t send_due_ns; /* When what a slow pipe has given is sent, though it fills no request. */
} import_state;

/* Returns false if a pipe stays silent for IMPORT_FLUSH_AFTER_NS while something waits to be sent. */
static bool wait_for_input(const import_state *s) {
    if (s->size || input_has_more(s->lines.in)) return true;
    struct pollfd wanted = {s->lines.fd, POLLIN};
    bool has_work = !shipper_is_empty(s->job->out) || (s->job->options.live && parser_is_waiting(&s->parser)) ||
                    (s->parser.format == FORMAT_AUTO && s->lines.raw.len);
    return poll(&wanted, 1, has_work ? (int)(IMPORT_FLUSH_AFTER_NS / MILLISECOND_NS) : -1) > 0;
}

static bool flush(import_state *s, error *err) {
    s->send_due_ns = clock_steady_ns() + IMPORT_FLUSH_AFTER_NS;
    return shipper_flush(s->job->out, err);
}

static bool has_sample(import_state *s) {
    line_cursor before = s->lines.cursor;
    bool has_line = line_reader_next(&s->lines, false, &(file_line){0});
    if (has_line) s->lines.cursor = before;
    return has_line;
}

static bool parse_lines(import_state *s, bool ended, bool silent, error *err) {
    if (s->parser.format == FORMAT_AUTO && !ended) {
        bool is_enough = s->lines.raw.len >= SAMPLE_BYTES || silent || clock_steady_ns() >= s->send_due_ns;
        if (!is_enough || !has_sample(s)) return true;
    }
    parser_choose_format(&s->parser, &s->lines, ended);
    for (file_line line; line_reader_next(&s->lines, ended, &line);) {
        if (!parser_add_line(&s->parser, &line, err)) return false;
        if (shipper_is_full(s->job->out) && !flush(s, err)) return false;
    }
    return true;
}

static bool read_all(import_state *s, error *err) {
    const import_job *job = s->job;
    for (bool grew = true; grew && !*job->stop;) {
        bool silent = !wait_for_input(s);
        if (!silent && !line_reader_fill(&s->lines, &grew, err)) {
            if (err->kind == ERR_CANCELLED) break;
            /* The last line may be half of one. */
            error why = *err;
            if (!parse_lines(s, false, true, err)) return false;
            report_problem(job->report, s->lines.cursor.lines ? s->lines.cursor.lines + 1 : 0, 1, "%s", why.message);
            break;
        }
        if (!parse_lines(s, !grew, silent, err)) return false;
        if (silent && job->options.live && !parser_flush(&s->parser, false, err)) return false;
        if (!s->size && (silent || clock_steady_ns() >= s->send_due_ns) && !flush(s, err)) return false;
        if (!job->options.live) report_progress(job->report, input_progress(s->lines.in), s->size);
    }
    if (!parser_flush(&s->parser, true, err) || !flush(s, err)) return false;
    if (!*job->stop || job->options.live) return true;
    return error_fail(err, ERR_CANCELLED, "interrupted after line %" PRIu64, s->lines.cursor.lines);
}

static bool import_descriptor(const import_job *job, int fd, const struct stat *about, error *err) {
    bool is_file = S_ISREG(about->st_mode);
    import_state s = {.job = job,
                      .size = is_file ? (uint64_t)about->st_size : 0,
                      .send_due_ns = clock_steady_ns() + IMPORT_FLUSH_AFTER_NS};
    int64_t modified_ns =
        is_file && about->st_mtime > 0 && about->st_mtime < INT64_MAX / SECOND_NS ? about->st_mtime * SECOND_NS : 0;
    parser_init(&s.parser, &job->options, SLICE(""), modified_ns, job->out, job->report);
    bool ok = line_reader_open(&s.lines, fd, job->options.encoding, err) && read_all(&s, err);
    if (ok && input_progress(s.lines.in) == 0 && !job->options.live) report_note(job->report, 0, "it is empty");
    parser_free(&s.parser);
    line_reader_close(&s.lines);
    if (!ok) return error_wrap(err, "%s", job->report->file);
    return true;
}

bool import_file(const import_job *job, const char *path, error *err) {
    bool is_stdin = strcmp(path, "-") == 0;
    bool ok = true;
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
