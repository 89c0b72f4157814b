#include "cli/logs/logs_command.h"

#include <stdlib.h>

#include "base/text.h"
#include "cli/client/pages.h"
#include "cli/client/remote.h"
#include "cli/command/terminal.h"
#include "cli/logs/log_hints.h"
#include "cli/logs/log_lines.h"

#define LIMIT_MAX 10000
#define FOLLOW_PAGE_ROWS "1000"
#define FOLLOW_PAUSE_NS (500 * MILLISECOND_NS)
#define OUTAGE_PAUSE_NS SECOND_NS

enum { AS_TEXT, AS_JSONL };

typedef struct {
    client_config server;
    remote_time from, to;
    size_t limit;
    bool follow;
    unsigned format;
    const char *filter;
} logs_settings;

static bool parse_limit(slice text, void *field, error *err) {
    uint64_t *limit = field;
    if (text_to_u64(text, limit) && *limit >= 1 && *limit <= LIMIT_MAX) return true;
    return error_fail(err, ERR_INVALID, "'%.80s' is not a number from 1 to %d; pintail export has no limit", text.ptr,
                      LIMIT_MAX);
}

static bool parse_format(slice text, void *field, error *err) {
    static const char *const names[] = {[AS_TEXT] = "text", [AS_JSONL] = "jsonl"};
    return option_choose(text, names, COUNT(names), field, err);
}

#define FIELD(name) offsetof(logs_settings, name)

static const option options[] = {
    {"follow", .parse = option_switch, .offset = FIELD(follow),
     .help = "Then go on with each log that arrives, until Ctrl-C."},
    {"limit", "N", parse_limit, FIELD(limit), .fallback = "100", .help = "How many of the newest to show."},
    {"from", "TIME", remote_parse_time, FIELD(from),
     .help = "Only logs from this time on: now-1h, or 2026-01-31T12:00:00Z."},
    {"to", "TIME", remote_parse_time, FIELD(to), .help = "Only logs before this time."},
    {"format", "NAME", parse_format, FIELD(format), .fallback = "text",
     .help = "text, or jsonl for each log as the API gives it."},
    REMOTE_OPTIONS(logs_settings, server),
};

static const option_table flags = {.command = "pintail logs", .options = options, .count = COUNT(options)};

static void print_help(void) {
    puts("Usage: pintail logs [FLAGS] [FILTER]\n\n"
         "Shows the newest logs that match, the oldest of them first. For example:\n\n"
         "  pintail logs 'service:checkout severity:>=error \"connection reset\"' --follow\n");
    options_print_help(&flags, stdout);
}

/* Logs as they will be printed. */
typedef struct {
    buffer text;
    buffer ends; /* Where each log ends in `text`, as size_t. */
} listing;

static size_t listing_count(const listing *l) { return BUFFER_COUNT(&l->ends, size_t); }

static bool listing_add(listing *l, slice array, unsigned format, error *err) {
    json_reader r = jr_open(array, PAGE_DEPTH_MAX);
    jr_token item;
    bool is_array = jr_read(&r, &item) && item.type == JR_ARRAY;
    while (is_array && jr_item(&r) && jr_read(&r, &item)) {
        slice json = page_take_json(&r, item);
        if (format == AS_JSONL) {
            terminal_put_json(&l->text, json);
            buffer_byte(&l->text, '\n');
        } else {
            log_lines_put(&l->text, json);
        }
        BUFFER_PUSH(&l->ends, l->text.len);
    }
    return buffer_ok(&l->text, err) && buffer_ok(&l->ends, err);
}

static bool listing_print_reversed(const listing *l, error *err) {
    const size_t *ends = BUFFER_ITEMS(&l->ends, size_t);
    for (size_t i = listing_count(l); i-- > 0;) {
        size_t start = i ? ends[i - 1] : 0;
        if (!terminal_write(stdout, slice_tail(slice_head(buffer_slice(&l->text), ends[i]), start), err)) return false;
    }
    return true;
}

/* The server shortens a page of large logs, so it can take several. */
static bool search(const logs_settings *s, client *server, reply_page *page, listing *found, error *err) {
    char limit[TEXT_NUMBER_MAX];
    client_param params[] = {
        {"q", s->filter}, {"from", remote_from(&s->from)}, {"to", remote_to(&s->to)}, {"limit", limit}, {"cursor"}};
    page->warned = !remote_time_is_given(&s->from); /* Nobody expects logs from before the retention. */
    do {
        snprintf(limit, sizeof limit, "%zu", s->limit - listing_count(found));
        if (!page_get_next(server, "/api/v1/logs", params, COUNT(params), "logs", page, err) ||
            !listing_add(found, page->contents, s->format, err))
            return false;
    } while (page->cursor.len && listing_count(found) < s->limit);
    if (page->cursor.len) fprintf(stderr, "note: older logs match too; raise --limit, or give an earlier --to\n");
    if (listing_count(found) == 0) {
        fprintf(stderr, "No logs match.\n");
        log_hints_print(server, s->filter, &s->from, &s->to);
    }
    return listing_print_reversed(found, err);
}

/* The cursor is a place in the order of arrival, so an outage or a restart of the server loses and repeats nothing. */
static bool follow(const logs_settings *s, client *server, reply_page *page, listing *found, error *err) {
    char limit[TEXT_NUMBER_MAX];
    snprintf(limit, sizeof limit, "%zu", s->limit);
    enum { LIMIT_PARAM = 2 };
    client_param params[] = {{"q", s->filter}, {"from", remote_from(&s->from)}, {"limit", limit}, {"cursor"}};
    page->warned = !remote_time_is_given(&s->from);
    for (bool in_outage = false;;) {
        bool answered = page_get_next(server, "/api/v1/logs/tail", params, COUNT(params), "logs", page, err);
        if (!answered && (page->cursor.len == 0 || !client_may_recover(err))) return false;
        if (!answered && !in_outage) fprintf(stderr, "note: %s; waiting for it\n", err->message);
        if (answered && in_outage) fprintf(stderr, "note: the server is back\n");
        in_outage = !answered;

        buffer_clear(&found->text);
        buffer_clear(&found->ends);
        if (answered) {
            if (!listing_add(found, page->contents, s->format, err)) return false;
            if (!terminal_write(stdout, buffer_slice(&found->text), err)) return false;
        }
        params[LIMIT_PARAM].value = FOLLOW_PAGE_ROWS;
        if (answered && page->more) continue;
        if (!client_pause(server, in_outage ? OUTAGE_PAUSE_NS : FOLLOW_PAUSE_NS, err)) return false;
    }
}

static bool show_logs(const logs_settings *s, client *server, error *err) {
    reply_page page = {0};
    listing found = {0};
    bool ok = s->follow ? follow(s, server, &page, &found, err) : search(s, server, &page, &found, err);
    if (!ok && s->follow && err->kind == ERR_CANCELLED) ok = true; /* Ctrl-C is how following ends. */
    page_free(&page);
    buffer_free(&found.text);
    buffer_free(&found.ends);
    return ok;
}

static bool check_usage(const logs_settings *s, error *err) {
    if (s->follow && remote_time_is_given(&s->to))
        return error_fail(err, ERR_INVALID, "--follow has no end, so it takes no --to");
    return true;
}

static int run_logs(char *const *arguments, error *err) {
    arena memory = {0};
    logs_settings s = {.server.stop = remote_catch_interrupts()};
    client *server = NULL;
    int status = EXIT_USAGE;
    if (remote_parse_with_filter(&flags, arguments, &memory, &s, &s.filter, err) && check_usage(&s, err) &&
        client_open(&s.server, &server, err))
        status = show_logs(&s, server, err) ? EXIT_SUCCESS : EXIT_FAILURE;
    client_close(server);
    arena_free(&memory);
    return status;
}

const command logs_command = {
    .name = "logs",
    .summary = "Search and follow a server's logs",
    .print_help = print_help,
    .run = run_logs,
};
