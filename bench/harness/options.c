#include "harness/options.h"

#include "base/units.h"

static const struct {
    const char *name, *operands, *summary;
} COMMANDS[CMD_COUNT] = {
    [CMD_FLOOR] = {"floor", "",
                   "Measure the least that ingest could cost: inflating requests and walking their fields"},
    [CMD_FILL] = {"fill", " [-- SERVER FLAGS]",
                  "Send rows as fast as they are taken, and measure what they cost the server"},
    [CMD_READS] = {"reads", " [-- SERVER FLAGS]", "Fill to each level, time the pages, and check every answer"},
    [CMD_SCANS] = {"scans", " [-- SERVER FLAGS]",
                   "Fill to each level, time questions that read every row beside DuckDB, and check every answer"},
    [CMD_THROUGHPUT] = {"throughput", " [-- SERVER FLAGS]",
                        "Find the highest rate of ingest, with large batches and with small ones"},
    [CMD_MIXED] = {"mixed", " [-- SERVER FLAGS]", "Time the pages while all signals are being written"},
    [CMD_RECORDS] = {"records", "", "Time lookups by id in the record store with wrk, under each strategy"},
    [CMD_REPORT] = {"report", " FILE...", "Turn saved results into Markdown tables, charts and sizing sums"},
};

/* These are sets of commands, with a bit for each. */
enum {
    FLOOR = 1 << CMD_FLOOR,
    FILL = 1 << CMD_FILL,
    READS = 1 << CMD_READS,
    SCANS = 1 << CMD_SCANS,
    THROUGHPUT = 1 << CMD_THROUGHPUT,
    MIXED = 1 << CMD_MIXED,
    RECORDS = 1 << CMD_RECORDS,
    REPORT = 1 << CMD_REPORT,
    SENDERS = FILL | READS | SCANS | THROUGHPUT | MIXED,
    RUNS = FLOOR | SENDERS,
};

typedef struct flag flag;
struct flag {
    const char *name;
    unsigned commands;    /* These commands have the flag. A name may have another row for other commands. */
    const char *argument; /* The help shows this for the value. It is NULL for a flag that takes none. */
    const char *default_value, *help;
    bool (*parse)(const flag *f, const char *text, options *o, error *err);
    size_t offset; /* A parser that serves several flags writes to the member of `options` at this offset. */
    uint64_t max;  /* A count, or a duration in nanoseconds, may be at most this. */
};

static void *field(const flag *f, options *o) { return (char *)o + f->offset; }

static bool parse_switch(const flag *f, const char *text, options *o, error *err) {
    *(bool *)field(f, o) = true;
    if (text) return error_fail(err, ERR_INVALID, "takes no value");
    return true;
}

static bool parse_token(const flag *f, const char *text, options *o, error *err) {
    (void)f;
    int length = snprintf(o->authorization, sizeof o->authorization, "Authorization: Bearer %s", text);
    if (*text && !strpbrk(text, " \r\n") && (size_t)length < sizeof o->authorization) return true;
    return error_fail(err, ERR_INVALID, "this is not a token");
}

static bool parse_text(const flag *f, const char *text, options *o, error *err) {
    *(const char **)field(f, o) = text;
    if (!*text) return error_fail(err, ERR_INVALID, "is empty");
    return true;
}

static bool parse_url(const flag *f, const char *text, options *o, error *err) {
    if (slice_starts_with(slice_of(text), SLICE("http://")) || slice_starts_with(slice_of(text), SLICE("https://"))) {
        return parse_text(f, text, o, err);
    }
    return error_fail(err, ERR_INVALID, "\"%s\" is not a URL such as http://127.0.0.1:4318", text);
}

static bool parse_count(const flag *f, const char *text, options *o, error *err) {
    return units_parse_count(slice_of(text), f->max, field(f, o), err);
}

static bool parse_levels(const flag *f, const char *text, options *o, error *err) {
    o->level_count = 0;
    for (slice rest = slice_of(text), item; slice_next(&rest, ',', &item); o->level_count++) {
        if (o->level_count == COUNT(o->levels)) return error_fail(err, ERR_LIMIT, "more than %d", OPTIONS_LEVELS_MAX);
        uint64_t *level = &o->levels[o->level_count];
        if (!units_parse_count(item, f->max, level, err)) return false;
        if (o->level_count && *level <= level[-1]) return error_fail(err, ERR_INVALID, "the levels must rise");
    }
    if (!o->level_count) return error_fail(err, ERR_INVALID, "is empty");
    return true;
}

static bool parse_fleet(const flag *f, const char *text, options *o, error *err) {
    slice rest = slice_of(text), item;
    size_t count = 0;
    while (count < SIGNAL_COUNT && slice_next(&rest, ',', &item)) {
        if (!units_parse_count(item, f->max, &o->fleet[count++], err)) return false;
    }
    if (count != SIGNAL_COUNT || rest.len) return error_fail(err, ERR_INVALID, "give three rates, such as 500,2k,100");
    return true;
}

static bool parse_duration(const flag *f, const char *text, options *o, error *err) {
    int64_t *duration_ns = field(f, o);
    char longest[UNITS_TEXT_MAX];
    if (!units_parse_duration(slice_of(text), duration_ns, err)) return false;
    if (*duration_ns >= MILLISECOND_NS && *duration_ns <= (int64_t)f->max) return true;
    return error_fail(err, ERR_INVALID, "%s is not from 1ms to %s", text,
                      units_format_duration(longest, (int64_t)f->max));
}

static bool parse_size(const flag *f, const char *text, options *o, error *err) {
    return units_parse_size(slice_of(text), field(f, o), err);
}

static bool not_a_choice(const flag *f, slice text, error *err) {
    return error_fail(err, ERR_INVALID, "\"%.*s\" is not one of %s", SLICE_ARGS(text), f->argument);
}

static bool parse_signals(const flag *f, const char *text, options *o, error *err) {
    memset(o->signals, 0, sizeof o->signals);
    for (slice rest = slice_of(text), item; slice_next(&rest, ',', &item);) {
        signal_kind signal = 0;
        while (signal < SIGNAL_COUNT && !slice_equal(item, slice_of(signal_name(signal)))) signal++;
        if (signal == SIGNAL_COUNT) return not_a_choice(f, item, err);
        o->signals[signal] = true;
    }
    if (!*text) return error_fail(err, ERR_INVALID, "is empty");
    return true;
}

static bool parse_shape(const flag *f, const char *text, options *o, error *err) {
    for (o->shape = 0; o->shape < SHAPE_COUNT; o->shape++) {
        if (strcmp(text, workload_shape_name(o->shape)) == 0) return true;
    }
    return not_a_choice(f, slice_of(text), err);
}

const char *options_compression_name(compression_kind compression) {
    switch (compression) {
    case COMPRESS_NONE: return "none";
    case COMPRESS_GZIP: return "gzip";
    case COMPRESS_ZSTD: return "zstd";
    }
    UNREACHABLE();
}

static bool parse_compression(const flag *f, const char *text, options *o, error *err) {
    for (o->compression = 0; o->compression < COMPRESSION_COUNT; o->compression++) {
        if (strcmp(text, options_compression_name(o->compression)) == 0) return true;
    }
    return not_a_choice(f, slice_of(text), err);
}

#define AT(member) offsetof(options, member)
#define ROWS_MAX UINT64_C(100000000000)
#define SECONDS_MAX (UINT64_C(24) * HOUR_NS)

static const flag FLAGS[] = {
    {"signal", RUNS & ~SCANS, .argument = "spans|logs|metrics", .default_value = "spans,logs,metrics",
     .help = "one or more, with commas", .parse = parse_signals},
    {"signal", SCANS, .argument = "spans|logs", .default_value = "spans,logs", .help = "one or both, with a comma",
     .parse = parse_signals},
    {"shape", SCANS, .argument = "fleet", .default_value = "fleet", .help = "the workload", .parse = parse_shape},
    {"shape", RUNS & ~SCANS, .argument = "uniform|fleet", .default_value = "uniform", .help = "the workload",
     .parse = parse_shape},
    {"rows", FLOOR | FILL | MIXED, .argument = "N", .default_value = "1M", .help = "rows of each signal",
     .parse = parse_count, .offset = AT(rows), .max = ROWS_MAX},
    {"levels", READS, .argument = "N,N...", .default_value = "1M,10M,100M", .help = "rows at which to load the pages",
     .parse = parse_levels, .max = ROWS_MAX},
    {"levels", SCANS, .argument = "N,N...", .default_value = "10M,100M", .help = "rows at which to ask the questions",
     .parse = parse_levels, .max = ROWS_MAX},
    {"questions", SCANS, .argument = "NAME,NAME...", .help = "ask only these questions, or sets of them",
     .parse = parse_text, .offset = AT(questions)},
    {"spread", FILL | READS | SCANS, .argument = "DURATION", .help = "spread a fleet's rows over this time, ending now",
     .parse = parse_duration, .offset = AT(spread_ns), .max = 3650 * DAY_NS},
    {"batch", RUNS & ~THROUGHPUT, .argument = "N", .default_value = "16384", .help = "rows in a request",
     .parse = parse_count, .offset = AT(batch), .max = 1000000},
    {"batch", THROUGHPUT, .argument = "N", .default_value = "16384", .help = "the most rows in a request",
     .parse = parse_count, .offset = AT(batch), .max = 1000000},
    {"connections", FILL | READS | SCANS | MIXED, .argument = "N", .default_value = "4",
     .help = "requests in flight, per signal", .parse = parse_count, .offset = AT(connections), .max = 512},
    {"connections", THROUGHPUT, .argument = "N", .default_value = "64", .help = "the most requests in flight",
     .parse = parse_count, .offset = AT(connections), .max = 512},
    {"compression", RUNS, .argument = "gzip|zstd|none", .default_value = "gzip", .help = "of the requests",
     .parse = parse_compression},
    {"grpc", FILL, .help = "send OTLP/gRPC instead of OTLP/HTTP", .parse = parse_switch, .offset = AT(grpc)},
    {"grpc-address", FILL, .argument = "HOST:PORT", .help = "where the server behind --url takes it",
     .parse = parse_text, .offset = AT(grpc_address)},
    {"seed", RUNS, .argument = "N", .default_value = "1", .help = "decides the rows", .parse = parse_count,
     .offset = AT(seed), .max = UINT32_MAX},
    {"repeats", FILL, .argument = "N", .default_value = "1", .help = "fills, each of a new store", .parse = parse_count,
     .offset = AT(repeats), .max = OPTIONS_REPEATS_MAX},
    {"repeats", READS | MIXED, .argument = "N", .default_value = "3", .help = "loads of each page on an idle server",
     .parse = parse_count, .offset = AT(repeats), .max = OPTIONS_REPEATS_MAX},
    {"timeout", READS | MIXED, .argument = "DURATION", .default_value = "6s", .help = "how long to wait for a page",
     .parse = parse_duration, .offset = AT(timeout_ns), .max = SECONDS_MAX},
    {"repeats", SCANS, .argument = "N", .default_value = "3",
     .help = "the most runs of a question, of which the best counts", .parse = parse_count, .offset = AT(repeats),
     .max = OPTIONS_REPEATS_MAX},
    {"timeout", SCANS, .argument = "DURATION", .default_value = "2m", .help = "how long to wait for an answer",
     .parse = parse_duration, .offset = AT(timeout_ns), .max = SECONDS_MAX},
    {"baseline", READS, .help = "also ask the questions of raw rows in one DuckDB table", .parse = parse_switch,
     .offset = AT(baseline)},
    {"duration", THROUGHPUT, .argument = "DURATION", .default_value = "10s", .help = "of each step",
     .parse = parse_duration, .offset = AT(duration_ns), .max = SECONDS_MAX},
    {"duration", MIXED, .argument = "DURATION", .default_value = "30s", .help = "of the mixed load",
     .parse = parse_duration, .offset = AT(duration_ns), .max = SECONDS_MAX},
    {"load", MIXED, .argument = "PERCENT", .default_value = "50", .help = "of the rate that the first fill reached",
     .parse = parse_count, .offset = AT(load_percent), .max = 1000},
    {"levels", RECORDS, .argument = "N,N...", .default_value = "10k,100k,1M", .help = "records in the collection",
     .parse = parse_levels, .max = 100000000},
    {"duration", RECORDS, .argument = "DURATION", .default_value = "10s",
     .help = "of each run of wrk, in whole seconds", .parse = parse_duration, .offset = AT(duration_ns),
     .max = SECONDS_MAX},
    {"repeats", RECORDS, .argument = "N", .default_value = "3", .help = "runs of wrk for each figure",
     .parse = parse_count, .offset = AT(repeats), .max = OPTIONS_REPEATS_MAX},
    {"threads", RECORDS, .argument = "N", .default_value = "4", .help = "of wrk", .parse = parse_count,
     .offset = AT(threads), .max = 64},
    {"connections", RECORDS, .argument = "N", .default_value = "50", .help = "of wrk", .parse = parse_count,
     .offset = AT(connections), .max = 512},
    {"data", RECORDS, .argument = "DIR", .help = "keep the collections here, and use those that are there",
     .parse = parse_text, .offset = AT(data)},
    {"program", RECORDS, .argument = "PATH", .help = "the pintail-records to start, if not the one beside this program",
     .parse = parse_text, .offset = AT(program)},
    {"url", SENDERS, .argument = "URL", .help = "drive this server instead of starting one", .parse = parse_url,
     .offset = AT(url)},
    {"header", SENDERS, .argument = "'NAME: VALUE'", .help = "add this header to each request", .parse = parse_text,
     .offset = AT(header)},
    {"token", SENDERS, .argument = "TOKEN", .help = "an ingest token, or an editor's API token to read too",
     .parse = parse_token},
    {"pid", SENDERS, .argument = "PID", .help = "the process behind --url, for its CPU and memory",
     .parse = parse_count, .offset = AT(pid), .max = INT32_MAX},
    {"data", SCANS, .argument = "DIR", .help = "keep the store here, and ask the one that an earlier run kept",
     .parse = parse_text, .offset = AT(data)},
    {"data", SENDERS & ~SCANS, .argument = "DIR", .help = "keep the store here instead of in a temporary folder",
     .parse = parse_text, .offset = AT(data)},
    {"program", SENDERS, .argument = "PATH", .help = "the pintail to start, if not the one beside this program",
     .parse = parse_text, .offset = AT(program)},
    {"label", SENDERS, .argument = "NAME", .help = "names the server in the results, in place of its engine",
     .parse = parse_text, .offset = AT(label)},
    {"json", RUNS | RECORDS, .help = "print JSON instead of tables", .parse = parse_switch, .offset = AT(json)},
    {"output", RUNS | RECORDS, .argument = "FILE", .help = "save the results as JSON, as they come",
     .parse = parse_text, .offset = AT(output)},
    {"charts", REPORT, .argument = "DIR", .help = "write SVG charts here, and link to them", .parse = parse_text,
     .offset = AT(charts)},
    {"fleet", REPORT, .argument = "SPANS,LOGS,POINTS", .default_value = "500,2000,100",
     .help = "rows a second to size for", .parse = parse_fleet, .max = ROWS_MAX},
    {"disk", REPORT, .argument = "SIZE", .default_value = "80GB", .help = "the disk to size for", .parse = parse_size,
     .offset = AT(disk_bytes)},
    {"help", RUNS | RECORDS | REPORT, .help = "show this help", .parse = parse_switch, .offset = AT(help)},
};

static bool applies(const flag *f, command_kind command) { return f->commands & 1U << command; }

static const flag *find_flag(command_kind command, slice name) {
    for (const flag *f = FLAGS; f < FLAGS + COUNT(FLAGS); f++) {
        if (applies(f, command) && slice_equal(name, slice_of(f->name))) return f;
    }
    return NULL;
}

/* Takes "--name", "--name value" or "--name=value" from `*arg`, and leaves it at the last word taken. */
static bool parse_flag(char ***arg, options *o, error *err) {
    const char *word = strcmp(**arg, "-h") == 0 ? "--help" : **arg, *equals = strchr(word, '=');
    slice name = slice_head(slice_of(word), equals ? (size_t)(equals - word) : SIZE_MAX);
    const flag *f = slice_starts_with(name, SLICE("--")) ? find_flag(o->command, slice_tail(name, 2)) : NULL;
    if (!f) {
        return error_fail(err, ERR_INVALID, "%s has no flag %.*s%s", COMMANDS[o->command].name, SLICE_ARGS(name),
                          1U << o->command & SENDERS ? " (flags for the server go after --)" : "");
    }
    const char *text = NULL;
    if (equals) {
        text = equals + 1;
    } else if (f->argument) {
        (*arg)++;
        text = **arg;
    }
    if (f->argument && !text) return error_fail(err, ERR_INVALID, "--%s needs a value: %s", f->name, f->argument);
    if (!f->parse(f, text, o, err)) return error_wrap(err, "--%s", f->name);
    return true;
}

/* Fails if flags that are valid by themselves cannot go together. */
static bool check_together(const options *o, error *err) {
    const char *problem = NULL;
    if (o->command == CMD_REPORT && !o->operand_count) problem = "report needs at least one file of results";
    if (o->command == CMD_FLOOR && o->operand_count) problem = "floor starts no server, and takes no flags for one";
    if (o->command == CMD_RECORDS) {
        if (o->operand_count) problem = "records takes no flags for its servers";
        if (o->duration_ns % SECOND_NS) problem = "wrk takes a --duration of whole seconds";
        if (o->connections < o->threads) problem = "wrk needs at least as many --connections as --threads";
    }
    if (o->command == CMD_SCANS) {
        if (o->signals[SIGNAL_METRICS]) problem = "scans has no questions about metrics";
        if (o->shape != SHAPE_FLEET) problem = "scans asks about attributes that only --shape fleet has";
    }
    if (o->url && (o->data || o->program || o->operand_count)) {
        problem = "--data, --program and server flags are for a server that is started here, not for --url";
    }
    if ((o->grpc && o->url) != (o->grpc_address != NULL)) problem = "--grpc-address goes with --grpc and --url";
    if (o->pid && !o->url) problem = "--pid goes with --url";
    if (o->spread_ns && o->shape != SHAPE_FLEET) problem = "--spread goes with --shape fleet";
    if (o->command == CMD_FILL && o->repeats > 1 && (o->url || o->data)) {
        problem = "--repeats needs a new store for each fill, so it cannot go with --url or --data";
    }
    if (problem) return error_fail(err, ERR_INVALID, "%s", problem);
    return true;
}

bool options_parse(int argc, char **argv, options *out, error *err) {
    *out = (options){.operands = argv + 1};
    while (out->command < CMD_COUNT && strcmp(argv[0], COMMANDS[out->command].name) != 0) out->command++;
    if (out->command == CMD_COUNT) return error_fail(err, ERR_INVALID, "there is no command \"%s\"", argv[0]);
    for (const flag *f = FLAGS; f < FLAGS + COUNT(FLAGS); f++) {
        if (!applies(f, out->command) || !f->default_value) continue;
        if (!f->parse(f, f->default_value, out, err)) return false;
    }
    /* Operands move to the front of argv, over the words already read. */
    bool flags_ended = false;
    for (char **arg = argv + 1; arg < argv + argc; arg++) {
        if (flags_ended || (out->command == CMD_REPORT && **arg != '-')) {
            out->operands[out->operand_count++] = *arg;
        } else if (strcmp(*arg, "--") == 0) {
            flags_ended = true;
        } else if (!parse_flag(&arg, out, err)) {
            return false;
        }
    }
    if (out->help) return true;
    return check_together(out, err);
}

extra_headers options_headers(const options *o) {
    extra_headers headers = {0};
    if (o->header) headers.lines[headers.count++] = o->header;
    if (o->authorization[0]) headers.lines[headers.count++] = o->authorization;
    /* An API token writes only where it is told to, and this is the project that is read. */
    if (strstr(o->authorization, " pt_api_")) headers.lines[headers.count++] = "Pintail-Project: default";
    return headers;
}

const char *options_command_name(command_kind command) { return COMMANDS[command].name; }

void options_print_commands(FILE *to) {
    fputs("Usage: pintail-bench COMMAND [FLAGS]\n\n", to);
    for (size_t i = 0; i < CMD_COUNT; i++) fprintf(to, "  %-12s%s\n", COMMANDS[i].name, COMMANDS[i].summary);
    fputs("\nRun pintail-bench COMMAND --help for its flags.\n", to);
}

void options_print_help(command_kind command, FILE *to) {
    fprintf(to, "Usage: pintail-bench %s [FLAGS]%s\n\n%s.\n\n", COMMANDS[command].name, COMMANDS[command].operands,
            COMMANDS[command].summary);
    for (const flag *f = FLAGS; f < FLAGS + COUNT(FLAGS); f++) {
        if (!applies(f, command)) continue;
        int width = fprintf(to, "  --%s %s", f->name, f->argument ? f->argument : "");
        fprintf(to, "%*s%s", MAX(32 - width, 1), "", f->help);
        if (f->default_value) fprintf(to, " (default %s)", f->default_value);
        fputc('\n', to);
    }
}
