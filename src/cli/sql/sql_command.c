#include "cli/sql/sql_command.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/json_writer.h"
#include "base/utf8.h"
#include "cli/client/remote.h"
#include "cli/sql/sql_output.h"

/* The server takes less, and says how much. */
#define INPUT_MAX_BYTES (4 * MIB)
#define BYTE_ORDER_MARK SLICE("\xEF\xBB\xBF")

typedef struct {
    client_config server;
    sql_format format;
    const char *from, *to, *filter, *limit;
} sql_settings;

static bool parse_format(slice text, void *field, error *err) {
    static const char *const names[] = {
        [SQL_AS_TABLE] = "table", [SQL_AS_CSV] = "csv", [SQL_AS_JSON] = "json", [SQL_AS_JSONL] = "jsonl"};
    unsigned chosen;
    if (!option_choose(text, names, COUNT(names), &chosen, err)) return false;
    *(sql_format *)field = (sql_format)chosen;
    return true;
}

#define OWN(field) offsetof(sql_settings, field)

static const option options[] = {
    {"format", "FORMAT", parse_format, OWN(format), .fallback = "table",
     .help = "table, csv, json (the API's reply) or jsonl (an object for each row)."},
    {"from", "TIME", option_text, OWN(from), .help = "Only rows from this time on: now-1h, or 2025-01-31T12:00:00Z."},
    {"to", "TIME", option_text, OWN(to), .help = "Only rows before this time."},
    {"filter", "FILTER", option_text, OWN(filter), .help = "Only rows that match. Unlike WHERE, it uses the indexes."},
    {"limit", "COUNT", option_text, OWN(limit), .help = "The most rows of the result: 10000, or up to 1000000."},
    REMOTE_OPTIONS(sql_settings, server),
};

static const option_table sql_options = {.command = "pintail sql", .options = options, .count = COUNT(options)};

static void print_help(void) {
    puts("Usage: pintail sql [FLAGS] [QUERY]\n\n"
         "Runs one SELECT over the views spans, logs and metrics of a running server. Without a\n"
         "query, or with -, it is read from standard input.\n");
    options_print_help(&sql_options, stdout);
    puts("\nFor example:\n"
         "  pintail sql 'DESCRIBE spans'\n"
         "  pintail sql --from now-1h 'SELECT service, count(*) FROM logs GROUP BY service'");
}

static bool read_input(buffer *out, error *err) {
    char piece[BUFSIZ];
    while (out->len <= INPUT_MAX_BYTES) {
        size_t size = fread(piece, 1, sizeof piece, stdin);
        if (size == 0) break;
        buffer_write(out, piece, size);
    }
    if (ferror(stdin)) return error_errno(err, "cannot read standard input");
    if (out->len > INPUT_MAX_BYTES) return error_fail(err, ERR_LIMIT, "standard input is too long to be a query");
    return buffer_ok(out, err);
}

/* Finds the query in the operands or on standard input. `*text` may borrow from `input`. */
static bool find_query(char *const *operands, buffer *input, slice *text, error *err) {
    if (operands[0] && operands[1])
        return error_fail(err, ERR_INVALID, "the query must be one argument; put it in quotes");
    if (!operands[0] && isatty(STDIN_FILENO))
        return error_fail(err, ERR_INVALID, "give a query, as in: pintail sql 'DESCRIBE spans'");
    bool from_input = !operands[0] || strcmp(operands[0], "-") == 0;
    if (from_input && !read_input(input, err)) return false;
    *text = from_input ? buffer_slice(input) : slice_of(operands[0]);
    if (slice_starts_with(*text, BYTE_ORDER_MARK)) *text = slice_tail(*text, BYTE_ORDER_MARK.len);
    if (slice_trim(*text).len == 0) return error_fail(err, ERR_INVALID, "the query is empty");
    if (utf8_valid(*text) && !slice_contains(*text, SLICE("\0"))) return true;
    return error_fail(err, ERR_INVALID, "the query is not UTF-8 text; save it as UTF-8");
}

static bool ask(client *server, const sql_settings *s, slice text, error *err) {
    const client_param params[] = {{"from", s->from}, {"to", s->to}, {"q", s->filter}, {"limit", s->limit}};
    buffer body = {0};
    json_writer w = {.out = &body};
    jw_object(&w);
    jw_string(jw_key(&w, "sql"), text);
    jw_object_end(&w);
    client_request request = {.path = "/api/v1/sql",
                              .params = params,
                              .param_count = COUNT(params),
                              .content_type = "application/json",
                              .body = buffer_slice(&body)};
    slice reply;
    bool ok = buffer_ok(&body, err) && client_call(server, &request, &reply, err) &&
              sql_output_print(reply, s->format, stdout, stderr, err);
    buffer_free(&body);
    return ok;
}

static int run_sql(char *const *arguments, error *err) {
    arena memory = {0};
    buffer input = {0};
    sql_settings settings = {0};
    char *const *operands;
    slice text;
    client *server = NULL;
    int status = EXIT_USAGE;
    if (remote_parse(&sql_options, arguments, &memory, &settings, &operands, err) &&
        find_query(operands, &input, &text, err) && client_open(&settings.server, &server, err))
        status = ask(server, &settings, text, err) ? EXIT_SUCCESS : EXIT_FAILURE;
    client_close(server);
    buffer_free(&input);
    arena_free(&memory);
    return status;
}

const command sql_command = {
    .name = "sql",
    .summary = "Query spans, logs and metrics with SQL",
    .print_help = print_help,
    .run = run_sql,
};
