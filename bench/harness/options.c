#include "harness/options.h"

#include "base/units.h"

static const struct {
    const char *name, *operands, *summary;
} COMMANDS[CMD_COUNT] = {
    {"floor", "", "Measure the least that ingest could cost: inflating requests and walking their fields"},
    {"fill", " [-- SERVER FLAGS]", "Send rows as fast as they are taken, and measure what they cost the server"},
    {"reads", " [-- SERVER FLAGS]", "Fill to each level, time the pages, and check every answer"},
    {"throughput", " [-- SERVER FLAGS]", "Find the highest rate of ingest, with large batches and with small ones"},
    {"mixed", " [-- SERVER FLAGS]", "Time the pages while all signals are being written"},
    {"records", "", "Time lookups by id in the record store with wrk, under each strategy"},
    {"report", " FILE...", "Turn saved results into Markdown tables, charts and sizing sums"},
};

enum {
    FLOOR = 1 << CMD_FLOOR,
    FILL = 1 << CMD_FILL,
    READS = 1 << CMD_READS,
    THROUGHPUT = 1 << CMD_THROUGHPUT,
    MIXED = 1 << CMD_MIXED,
    RECORDS = 1 << CMD_RECORDS,
    REPORT = 1 << CMD_REPORT,
    SENDERS = FILL | READS | THROUGHPUT | MIXED,
    RUNS = FLOOR | SENDERS,
};

typedef struct flag flag;
struct flag {
    const char *name, *argument;
    unsigned commands;
    const char *default_value, *help;
    bool (*parse)(const flag *f, const char *text, options *o, error *err);
    size_t offset;
    uint64_t max;
};

static void *field(const flag *f, options *o) { return (char *)o + f->offset; }

static bool parse_switch(const flag *f, const char *text, options *o, error *err) {
    *(bool *)field(f, o) = true;
    return !text || error_fail(err, ERR_INVALID, "takes no value");
}

static bool parse_token(const flag *f, const char *text, options *o, error *err) {
    (void)f;
    int length = snprintf(o->authorization, sizeof o->authorization, "Authorization: Bearer %s", text);
    return (*text && !strpbrk(text, " \r\n") && (size_t)length < sizeof o->authorization) ||
           error_fail(err, ERR_INVALID, "this is not a token");
}

static bool parse_text(const flag *f, const char *text, options *o, error *err) {
    *(const char **)field(f, o) = text;
    return *text || error_fail(err, ERR_INVALID, "is empty");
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
    return o->level_count || error_fail(err, ERR_INVALID, "is empty");
}

static bool parse_fleet(const flag *f, const char *text, options *o, error *err) {
    slice rest = slice_of(text), item;
    size_t count = 0;
    while (count < SIGNAL_COUNT && slice_next(&rest, ',', &item)) {
        if (!units_parse_count(item, f->max, &o->fleet[count++], err)) return false;
    }
    return (count == SIGNAL_COUNT && !rest.len) || error_fail(err, ERR_INVALID, "give three rates, such as 500,2k,100");
}

static bool parse_duration(const flag *f, const char *text, options *o, error *err) {
    int64_t *duration_ns = field(f, o);
    char longest[UNITS_TEXT_MAX];
    if (!units_parse_duration(slice_of(text), duration_ns, err)) return false;
    return (*duration_ns >= MILLISECOND_NS && *duration_ns <= (int64_t)f->max) ||
           error_fail(err, ERR_INVALID, "%s is not from 1ms to %s", text,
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
    return *text || error_fail(err, ERR_INVALID, "is empty");
}

static bool parse_shape(const flag *f, const char *text, options *o, error *err) {
    for (o->shape = SHAPE_UNIFORM; o->shape <= SHAPE_FLEET; o->shape++) {
        if (strcmp(text, workload_shape_name(o->shape)) == 0) return true;
    }
    return not_a_choice(f, slice_of(text), err);
}

const char *options_compression_name(compression_kind compression) {
    return compression == COMPRESS_GZIP ? "gzip" : compression == COMPRESS_ZSTD ? "zstd" : "none";
}

static bool parse_compression(const flag *f, const char *text, options *o, error *err) {
    for (o->compression = COMPRESS_NONE; o->compression <= COMPRESS_ZSTD; o->compression++) {
        if (strcmp(text, options_compression_name(o->compression)) == 0) return true;
    }
    return not_a_choice(f, slice_of(text), err);
}

#define AT(member) offsetof(options, member)
#define ROWS_MAX UINT64_C(100000000000)
#define SECONDS_MAX (UINT64_C(24) * HOUR_NS)

static const flag FLAGS[] = {
    {"signal", "spans|logs|metrics", RUNS, "spans,logs,metrics", "one or more, with commas", parse_signals},
    {"shape", "uniform|fleet", RUNS, "uniform", "the workload", parse_shape},
    {"rows", "N", FLOOR | FILL | MIXED, "1M", "rows of each signal", parse_count, AT(rows), ROWS_MAX},
    {"levels", "N,N...", READS, "1M,10M,100M", "rows at which to load the pages", parse_levels, 0, ROWS_MAX},
    {"spread", "DURATION", FILL | READS, NULL, "spread a fleet's rows over this time, ending now", parse_duration,
     AT(spread_ns), 3650 * DAY_NS},
    {"batch", "N", RUNS & ~THROUGHPUT, "16384", "rows in a request", parse_count, AT(batch), 1000000},
    {"batch", "N", THROUGHPUT, "16384", "the most rows in a request", parse_count, AT(batch), 1000000},
    {"connections", "N", FILL | READS | MIXED, "4", "requests in flight, per signal", parse_count, AT(connections),
     512},
    {"connections", "N", THROUGHPUT, "64", "the most requests in flight", parse_count, AT(connections), 512},
    {"compression", "gzip|zstd|none", RUNS, "gzip", "of the requests", parse_compression},
    {"grpc", NULL, FILL, NULL, "send OTLP/gRPC instead of OTLP/HTTP", parse_switch, AT(grpc)},
    {"grpc-address", "HOST:PORT", FILL, NULL, "where the server behind --url takes it", parse_text, AT(grpc_address)},
    {"seed", "N", RUNS, "1", "decides the rows", parse_count, AT(seed), UINT32_MAX},
    {"repeats", "N", FILL, "1", "fills, each of a new store", parse_count, AT(repeats), OPTIONS_REPEATS_MAX},
    {"repeats", "N", READS | MIXED, "3", "loads of each page on an idle server", parse_count, AT(repeats),
     OPTIONS_REPEATS_MAX},
    {"timeout", "DURATION", READS | MIXED, "6s", "how long to wait for a page", parse_duration, AT(timeout_ns),
     SECONDS_MAX},
    {"baseline", NULL, READS, NULL, "also ask the questions of raw rows in one DuckDB table", parse_switch,
     AT(baseline)},
    {"duration", "DURATION", THROUGHPUT, "10s", "of each step", parse_duration, AT(duration_ns), SECONDS_MAX},
    {"duration", "DURATION", MIXED, "30s", "of the mixed load", parse_duration, AT(duration_ns), SECONDS_MAX},
    {"load", "PERCENT", MIXED, "50", "of the rate that the first fill reached", parse_count, AT(load_percent), 1000},
    {"levels", "N,N...", RECORDS, "10k,100k,1M", "records in the collection", parse_levels, 0, 100000000},
    {"duration", "DURATION", RECORDS, "10s", "of each run of wrk, in whole seconds", parse_duration, AT(duration_ns),
     SECONDS_MAX},
    {"repeats", "N", RECORDS, "3", "runs of wrk for each figure", parse_count, AT(repeats), OPTIONS_REPEATS_MAX},
    {"threads", "N", RECORDS, "4", "of wrk", parse_count, AT(threads), 64},
    {"connections", "N", RECORDS, "50", "of wrk", parse_count, AT(connections), 512},
    {"data", "DIR", RECORDS, NULL, "keep the collections here, and use those that are there", parse_text, AT(data)},
    {"program", "PATH", RECORDS, NULL, "the pintail-records to start, if not the one beside this program", parse_text,
     AT(program)},
    {"url", "URL", SENDERS, NULL, "drive this server instead of starting one", parse_url, AT(url)},
    {"header", "'NAME: VALUE'", SENDERS, NULL, "add this header to each request", parse_text, AT(header)},
    {"token", "TOKEN", SENDERS, NULL, "an ingest token, or an editor's API token to read too", parse_token},
    {"pid", "PID", SENDERS, NULL, "the process behind --url, for its CPU and memory", parse_count, AT(pid), INT32_MAX},
    {"data", "DIR", SENDERS, NULL, "keep the store here instead of in a temporary folder", parse_text, AT(data)},
    {"program", "PATH", SENDERS, NULL, "the pintail to start, if not the one beside this program", parse_text,
     AT(program)},
    {"label", "NAME", SENDERS, NULL, "names the server in the results, in place of its engine", parse_text, AT(label)},
    {"json", NULL, RUNS | RECORDS, NULL, "print JSON instead of tables", parse_switch, AT(json)},
    {"output", "FILE", RUNS | RECORDS, NULL, "save the results as JSON, as they come", parse_text, AT(output)},
    {"charts", "DIR", REPORT, NULL, "write SVG charts here, and link to them", parse_text, AT(charts)},
    {"fleet", "SPANS,LOGS,POINTS", REPORT, "500,2000,100", "rows a second to size for", parse_fleet, 0, ROWS_MAX},
    {"disk", "SIZE", REPORT, "80GB", "the disk to size for", parse_size, AT(disk_bytes)},
    {"help", NULL, RUNS | RECORDS | REPORT, NULL, "show this help", parse_switch, AT(help)},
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
    const char *text = equals ? equals + 1 : f->argument ? *++*arg : NULL;
    if (f->argument && !text) return error_fail(err, ERR_INVALID, "--%s needs a value: %s", f->name, f->argument);
    return f->parse(f, text, o, err) || error_wrap(err, "--%s", f->name);
}

static bool check_together(const options *o, error *err) {
    const char *problem = NULL;
    if (o->command == CMD_REPORT && !o->operand_count) problem = "report needs at least one file of results";
    if (o->command == CMD_FLOOR && o->operand_count) problem = "floor starts no server, and takes no flags for one";
    if (o->command == CMD_RECORDS) {
        if (o->operand_count) problem = "records takes no flags for its servers";
        if (o->duration_ns % SECOND_NS) problem = "wrk takes a --duration of whole seconds";
        if (o->connections < o->threads) problem = "wrk needs at least as many --connections as --threads";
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
    return !problem || error_fail(err, ERR_INVALID, "%s", problem);
}

bool options_parse(int argc, char **argv, options *out, error *err) {
    *out = (options){.operands = argv + 1};
    while (out->command < CMD_COUNT && strcmp(argv[0], COMMANDS[out->command].name) != 0) out->command++;
    if (out->command == CMD_COUNT) return error_fail(err, ERR_INVALID, "there is no command \"%s\"", argv[0]);
    for (const flag *f = FLAGS; f < FLAGS + COUNT(FLAGS); f++) {
        if (applies(f, out->command) && f->default_value && !f->parse(f, f->default_value, out, err)) return false;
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
    return out->help || check_together(out, err);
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
