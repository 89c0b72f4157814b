#include "cli/import/import_command.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fs.h"
#include "cli/client/remote.h"
#include "cli/import/follow.h"

typedef struct {
    client_config server;
    import_options options;
    const char *state_dir;
    bool dry_run;
} import_settings;

static bool parse_format(slice text, void *field, error *err) {
    static const char *const names[] = {
        [FORMAT_AUTO] = "auto", [FORMAT_JSON] = "json", [FORMAT_MIXED] = "mixed", [FORMAT_TEXT] = "text"};
    unsigned chosen;
    if (!option_choose(text, names, COUNT(names), &chosen, err)) return false;
    *(import_format *)field = (import_format)chosen;
    return true;
}

static bool parse_date_order(slice text, void *field, error *err) {
    static const char *const names[] = {"dmy", "mdy", "ymd"};
    static const date_order meanings[COUNT(names)] = {ORDER_DMY, ORDER_MDY, ORDER_YMD};
    unsigned chosen;
    if (!option_choose(text, names, COUNT(names), &chosen, err)) return false;
    *(date_order *)field = meanings[chosen];
    return true;
}

static bool parse_timezone(slice text, void *field, error *err) { return time_zone_parse(text, field, err); }

static bool parse_encoding(slice text, void *field, error *err) {
    return option_text(text, field, err) && encoding_check_name(text.ptr, err);
}

#define FIELD(name) offsetof(import_settings, name)

static const option options[] = {
    {"service", "NAME", option_text, FIELD(options.service),
     .help = "The service of the log lines, and of any OTLP resource that names none."},
    {"follow", .parse = option_switch, .offset = FIELD(options.live),
     .help = "Keep shipping as the files grow: through rotation, restarts and the server's outages."},
    {"state-dir", "DIR", option_text, FIELD(state_dir),
     .help = "Where --follow keeps its place. By default systemd's StateDirectory, or else ~/.local/state/pintail."},
    {"timezone", "ZONE", parse_timezone, FIELD(options.zone),
     .help = "Of times that name none: UTC, local, an offset, or a name such as Europe/Berlin."},
    {"date-order", "dmy|mdy|ymd", parse_date_order, FIELD(options.order), .help = "Of dates such as 01/02/2026."},
    {"encoding", "NAME", parse_encoding, FIELD(options.encoding),
     .help = "Of files without a byte order mark, such as WINDOWS-1251 or SHIFT_JIS. By default UTF-8."},
    {"format", "NAME", parse_format, FIELD(options.format), .fallback = "auto",
     .help = "json reports what is no JSON object, mixed takes that as text, and text takes everything so."},
    {"dry-run", .parse = option_switch, .offset = FIELD(dry_run),
     .help = "Print what would be sent, as OTLP/JSON, and send nothing."},
    REMOTE_OPTIONS(import_settings, server),
};

static const option_table flags = {.command = "pintail import", .options = options, .count = COUNT(options)};

static void print_help(void) {
    puts("Usage: pintail import [FLAGS] [FILE...]\n\n"
         "Sends files to a running server: OTLP/JSON, JSON Lines logs and plain text, also with gzip or\n"
         "zstd. Without a file, or for -, it reads standard input.\n");
    options_print_help(&flags, stdout);
}

static const char *path_in_variable(const char *name) {
    const char *text = getenv(name);
    return text && text[0] == '/' ? text : NULL;
}

static bool choose_state_dir(const char *given, fs_path *out, error *err) {
    const char *from_systemd = path_in_variable("STATE_DIRECTORY"); /* It may list several, with colons. */
    const char *state_home = path_in_variable("XDG_STATE_HOME");
    const char *home = path_in_variable("HOME");
    int length;
    if (given) {
        length = snprintf(out->text, FS_DIR_MAX, "%s", given);
    } else if (from_systemd) {
        length = snprintf(out->text, FS_DIR_MAX, "%.*s", (int)strcspn(from_systemd, ":"), from_systemd);
    } else if (state_home) {
        length = snprintf(out->text, FS_DIR_MAX, "%s/pintail", state_home);
    } else if (home) {
        length = snprintf(out->text, FS_DIR_MAX, "%s/.local/state/pintail", home);
    } else {
        return error_fail(err, ERR_INVALID, "--follow needs --state-dir, since HOME is not set");
    }
    if (length >= FS_DIR_MAX) return error_fail(err, ERR_INVALID, "--state-dir: the path is too long");
    return true;
}

static bool is_only_stdin(char *const *paths) { return strcmp(paths[0], "-") == 0 && !paths[1]; }

static bool check_usage(const import_settings *s, char *const *paths, bool has_operands, error *err) {
    if (!has_operands && isatty(STDIN_FILENO))
        return error_fail(err, ERR_INVALID, "name a file to import, or pipe one in; see pintail import --help");
    if (!s->options.live || is_only_stdin(paths)) return true;
    for (; *paths; paths++) {
        if (strcmp(*paths, "-") == 0)
            return error_fail(err, ERR_INVALID, "--follow takes files or standard input, not both");
    }
    if (s->dry_run) return error_fail(err, ERR_INVALID, "--dry-run cannot follow a file; leave out --follow");
    return true;
}

static bool import_all(const import_settings *s, const import_job *job, char *const *paths, error *err) {
    fs_path state_dir;
    if (s->options.live && !is_only_stdin(paths)) {
        return choose_state_dir(s->state_dir, &state_dir, err) &&
               follow_files(job, &(follow_config){state_dir.text, s->server.project}, paths, err);
    }
    for (; *paths; paths++) {
        if (!import_file(job, *paths, err)) return false;
    }
    return true;
}

static bool run_job(const import_settings *s, client *server, char *const *paths, error *err) {
    transfer_report report = {0};
    import_job job = {.options = s->options, .report = &report, .stop = s->server.stop};
    shipper_config config = {
        .server = s->dry_run ? NULL : server,
        .outlasts_outages = s->options.live,
        .report = &report,
    };
    if (!shipper_open(&config, &job.out, err)) return false;
    bool ok = import_all(s, &job, paths, err);
    shipper_close(job.out);
    report_finish(&report);
    report_summary(&report, s->dry_run ? stderr : stdout, s->dry_run ? "Would import" : "Imported");
    /* Being stopped is how following ends, and a supervisor should not take that for a failure. */
    if (!ok || report.problems == 0 || (s->options.live && *job.stop)) return ok;
    return error_fail(err, ERR_INVALID, "%" PRIu64 " %s %s; see above", report.problems,
                      report.problems == 1 ? "line, record or file was" : "lines, records or files were",
                      s->options.live ? "left out or not decoded" : "left out");
}

static int run_import(char *const *arguments, error *err) {
    static char *const standard_input[] = {"-", NULL};
    arena memory = {0};
    import_settings settings = {.server.stop = remote_catch_interrupts()};
    char *const *operands;
    client *server = NULL;
    int status = EXIT_USAGE;
    if (remote_parse(&flags, arguments, &memory, &settings, &operands, err) &&
        client_open(&settings.server, &server, err)) {
        char *const *paths = *operands ? operands : standard_input;
        if (check_usage(&settings, paths, *operands != NULL, err))
            status = run_job(&settings, server, paths, err) ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    client_close(server);
    arena_free(&memory);
    return status;
}

const command import_command = {
    .name = "import",
    .summary = "Send log files and OTLP/JSON to a server",
    .print_help = print_help,
    .run = run_import,
};
