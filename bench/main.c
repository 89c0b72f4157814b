/* pintail-bench: measures Pintail, or the ingest of any OTLP/HTTP backend. docs/benchmarking.md is its manual. */
#include "commands/commands.h"
#include "harness/interrupt.h"
#include "results/tables.h"
#include "scans/questions.h"

enum { EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_INTERRUPTED = 130 };

static bool dispatch(const options *o, results *r, error *err) {
    switch (o->command) {
    case CMD_FLOOR: return command_floor(o, r, err);
    case CMD_FILL: return command_fill(o, r, err);
    case CMD_READS: return command_reads(o, r, err);
    case CMD_SCANS: return command_scans(o, r, err);
    case CMD_THROUGHPUT: return command_throughput(o, r, err);
    case CMD_RECORDS: return command_records(o, r, err);
    case CMD_MIXED: return command_mixed(o, r, err);
    case CMD_REPORT: /* It measures nothing, so it has no results. */
    case CMD_COUNT: break;
    }
    UNREACHABLE();
}

/* Whatever was measured is printed, even if the run fails later. */
static bool measure(const options *o, const char *command_line, error *err) {
    results r;
    bool ok = results_open(&r, o, command_line, err);
    if (ok) {
        if (dispatch(o, &r, err)) {
            ok = results_finish(&r, NULL, err);
        } else {
            error ignored; /* The run's own error is the one to report. */
            results_finish(&r, err, &ignored);
            ok = false;
        }
        if (o->json) {
            results_print_json(&r, stdout);
        } else {
            tables_print(r.root, stdout);
        }
    }
    results_free(&r);
    return ok;
}

static bool is_value_of(char *const *word, const char *name) {
    size_t length = strlen(name);
    return strcmp(word[-1], name) == 0 || (strncmp(*word, name, length) == 0 && (*word)[length] == '=');
}

/* Returns the command line as the results show it. Results get published, so it leaves out a token, and a header, which
 * may hold one. */
static const char *join_command_line(char **argv, buffer *out) {
    buffer_text(out, "pintail-bench");
    for (char **word = argv + 1; *word; word++) {
        bool secret = is_value_of(word, "--header") || is_value_of(word, "--token");
        buffer_printf(out, " %s", secret ? "..." : *word);
    }
    return buffer_c_string(out);
}

static int run(int argc, char **argv, const char *command_line) {
    options o;
    error err;
    if (!options_parse(argc - 1, argv + 1, &o, &err) || !questions_check_choice(&o, &err)) {
        fprintf(stderr, "pintail-bench: %s; see --help\n", err.message);
        return EXIT_USAGE;
    }
    if (o.help) {
        options_print_help(o.command, stdout);
        return 0;
    }
    interrupt_install();
    bool ok;
    if (o.command == CMD_REPORT) {
        ok = command_report(&o, &err);
    } else {
        ok = measure(&o, command_line, &err);
    }
    if (fflush(stdout) != 0 && ok) ok = error_errno(&err, "write the results");
    if (ok) return 0;
    fprintf(stderr, "pintail-bench: %s\n", err.message);
    return interrupt_count() ? EXIT_INTERRUPTED : EXIT_FAILED;
}

int main(int argc, char **argv) {
    if (argc < 2 || strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        options_print_commands(argc < 2 ? stderr : stdout);
        return argc < 2 ? EXIT_USAGE : 0;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("pintail-bench " PINTAIL_VERSION);
        return 0;
    }
    buffer command_line = {0};
    int status = run(argc, argv, join_command_line(argv, &command_line));
    buffer_free(&command_line);
    return status;
}
