#include "cli/export_command.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/units.h"
#include "cli/client/pages.h"
#include "cli/client/remote.h"
#include "cli/client/report.h"
#include "cli/command/terminal.h"

#define PAGE_ROWS "10000"
#define ALL_SIGNALS ((1U << SIGNAL_COUNT) - 1)

typedef struct {
    client_config server;
    remote_time from, to;
    unsigned signals; /* A bit for each signal that --signal names. */
    const char *metric;
    const char *output;
    const char *filter;
} export_settings;

static bool parse_signals(slice text, void *field, error *err) {
    static const char *const names[] = {"spans", "logs", "metrics", "traces"};
    static const signal_kind meanings[COUNT(names)] = {SIGNAL_SPANS, SIGNAL_LOGS, SIGNAL_METRICS, SIGNAL_SPANS};
    unsigned *signals = field;
    for (slice name; slice_next(&text, ',', &name);) {
        unsigned chosen;
        if (!option_choose(slice_trim(name), names, COUNT(names), &chosen, err)) return false;
        *signals |= 1U << meanings[chosen];
    }
    if (*signals == 0) return error_fail(err, ERR_INVALID, "the value is empty");
    return true;
}

#define FIELD(name) offsetof(export_settings, name)

static const option options[] = {
    {"from", "TIME", remote_parse_time, FIELD(from),
     .help = "Only rows from this time on: now-1h, or 2026-01-31T12:00:00Z."},
    {"to", "TIME", remote_parse_time, FIELD(to), .help = "Only rows before this time."},
    {"signal", "LIST", parse_signals, FIELD(signals),
     .help = "Any of spans, logs and metrics, with commas. By default all."},
    {"metric", "NAME", option_text, FIELD(metric),
     .help = "Only this metric, and unless --signal says so, no spans or logs."},
    {"output", "FILE", option_text, FIELD(output),
     .help = "In place of standard output. It appears only once it is whole."},
    REMOTE_OPTIONS(export_settings, server),
};

static const option_table flags = {.command = "pintail export", .options = options, .count = COUNT(options)};

static void print_help(void) {
    puts("Usage: pintail export [FLAGS] [FILTER]\n\n"
         "Writes the spans, logs and metrics that match as OTLP/JSON, one request on each line, which\n"
         "pintail import reads.\n");
    options_print_help(&flags, stdout);
}

typedef struct {
    const export_settings *settings;
    client *server;
    FILE *out;
    transfer_report report;
    uint64_t bytes;
} exporter;

static bool export_signal(exporter *e, signal_kind signal, error *err) {
    const export_settings *s = e->settings;
    char path[32];
    snprintf(path, sizeof path, "/api/v1/%s/export", signal_name(signal));
    client_param params[] = {{"q", s->filter},          {"from", remote_from(&s->from)},
                             {"to", remote_to(&s->to)}, {"name", signal == SIGNAL_METRICS ? s->metric : NULL},
                             {"limit", PAGE_ROWS},      {"cursor"}};
    reply_page page = {0};
    buffer line = {0};
    bool ok;
    do {
        ok = page_get_next(e->server, path, params, COUNT(params), "request", &page, err);
        if (!ok || page.count == 0) continue;
        buffer_clear(&line);
        terminal_put_json(&line, page.contents);
        buffer_byte(&line, '\n');
        ok = buffer_ok(&line, err) && terminal_write(e->out, buffer_slice(&line), err);
        e->report.rows[signal] += page.count;
        e->bytes += line.len;
        if (!isatty(fileno(e->out))) report_progress(&e->report, e->bytes, 0);
    } while (ok && page.cursor.len);
    page_free(&page);
    buffer_free(&line);
    if (!ok) return error_wrap(err, "%s", signal_name(signal));
    return true;
}

static bool export_all(exporter *e, error *err) {
    const export_settings *s = e->settings;
    unsigned signals = s->signals;
    if (!signals) signals = s->metric ? 1U << SIGNAL_METRICS : ALL_SIGNALS;
    bool ok = true;
    for (signal_kind signal = 0; ok && signal < SIGNAL_COUNT; signal++) {
        if (signals & 1U << signal) ok = export_signal(e, signal, err);
    }
    report_finish(&e->report);
    return ok;
}

/* A failed export must not pass for a whole one, or take the place of an earlier one. */
static bool export_to_file(exporter *e, const char *path, error *err) {
    struct stat about;
    bool in_place = lstat(path, &about) == 0 && !S_ISREG(about.st_mode); /* Such as /dev/stdout, or a named pipe. */
    fs_path temporary;
    if (strlen(path) > FS_DIR_MAX) return error_fail(err, ERR_INVALID, "--output: the path is too long");
    snprintf(temporary.text, sizeof temporary.text, "%s.%d.part", path, getpid());
    e->out = in_place ? fopen(path, "we") : fopen(temporary.text, "wxe");
    if (!e->out) return error_errno(err, "cannot write %s", path);

    bool ok = export_all(e, err);
    if (ok && !in_place && fsync(fileno(e->out)) != 0) ok = error_errno(err, "cannot write %s", path);
    if (fclose(e->out) != 0 && ok) ok = error_errno(err, "cannot write %s", path);
    if (in_place) return ok;
    if (ok) ok = fs_posix()->rename(fs_posix(), temporary.text, path, err);
    if (!ok) unlink(temporary.text);
    return ok;
}

static bool export_rows(const export_settings *s, client *server, error *err) {
    bool to_file = s->output && strcmp(s->output, "-") != 0;
    exporter e = {.settings = s, .server = server, .out = stdout, .report.file = to_file ? s->output : "export"};
    bool ok = to_file ? export_to_file(&e, s->output, err) : export_all(&e, err);
    if (!ok) return false;
    report_summary(&e.report, stderr, "Exported");
    return true;
}

static int run_export(char *const *arguments, error *err) {
    arena memory = {0};
    export_settings s = {.server.stop = remote_catch_interrupts()};
    client *server = NULL;
    int status = EXIT_USAGE;
    if (remote_parse_with_filter(&flags, arguments, &memory, &s, &s.filter, err) &&
        client_open(&s.server, &server, err))
        status = export_rows(&s, server, err) ? EXIT_SUCCESS : EXIT_FAILURE;
    client_close(server);
    arena_free(&memory);
    return status;
}

const command export_command = {
    .name = "export",
    .summary = "Write a server's telemetry out as OTLP/JSON",
    .print_help = print_help,
    .run = run_export,
};
