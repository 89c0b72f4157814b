#include "cli/logs/log_hints.h"

#include "cli/client/pages.h"
#include "cli/command/terminal.h"
#include "model/filter/alternatives.h"

#define HINTS_MAX 3
/* The limit for all tries together. A pattern reads every row, and nobody asked for these. */
#define TIME_LIMIT_NS (10 * SECOND_NS)

typedef struct {
    client *server;
    int64_t deadline_ns; /* Steady time. */
    size_t printed;
} hint_search;

/* Returns whether a search finds any log. A failure ends all further tries. */
static bool finds_any(hint_search *h, const char *filter_text, const remote_time *from, const remote_time *to) {
    client_param params[] = {{"q", filter_text}, {"from", remote_from(from)}, {"to", remote_to(to)}, {"limit", "1"}};
    int64_t left_ns = h->deadline_ns - clock_steady_ns();
    if (left_ns <= 0) return false;
    client_request request = {
        .path = "/api/v1/logs", .params = params, .param_count = COUNT(params), .stall_ns = left_ns};
    slice reply;
    if (!client_call(h->server, &request, &reply, &(error){0})) {
        h->deadline_ns = 0;
        return false;
    }
    json_reader r = jr_open(reply, PAGE_DEPTH_MAX);
    jr_token key, item;
    bool is_object = jr_read(&r, &item) && item.type == JR_OBJECT;
    while (is_object && jr_pair(&r, &key, &item)) {
        if (slice_equal(key.text, SLICE("logs"))) return item.type == JR_ARRAY && jr_item(&r);
        jr_skip(&r, item);
    }
    return false;
}

/* Appends text, quoted as one word for a shell. */
static void put_quoted(buffer *out, slice text) {
    buffer_byte(out, '\'');
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '\'') buffer_text(out, "'\\'");
        buffer_byte(out, text.ptr[i]);
    }
    buffer_byte(out, '\'');
}

static void print_hint(hint_search *h, const filter_alternative *found, bool leaves_range) {
    buffer line = {0}, shown = {0};
    buffer_printf(&line, "  %.*s%s", SLICE_ARGS(found->title), leaves_range ? ", without --from and --to" : "");
    if (found->text.len) {
        buffer_text(&line, ": ");
        put_quoted(&line, found->text);
    }
    terminal_put_line(&shown, buffer_slice(&line));
    if (h->printed++ == 0) fprintf(stderr, "These searches find some:\n");
    fprintf(stderr, "%.*s\n", SLICE_ARGS(buffer_slice(&shown)));
    buffer_free(&line);
    buffer_free(&shown);
}

static void try_each(hint_search *h, const filter_alternatives *all, const remote_time *from, const remote_time *to,
                     bool leaves_range) {
    buffer text = {0};
    for (size_t i = 0; i < all->count && h->printed < HINTS_MAX; i++) {
        buffer_clear(&text);
        buffer_append(&text, all->items[i].text);
        if (buffer_c_string(&text) && finds_any(h, text.data, from, to)) print_hint(h, &all->items[i], leaves_range);
    }
    buffer_free(&text);
}

void log_hints_print(client *server, const char *filter_text, const remote_time *from, const remote_time *to) {
    static const remote_time unbounded = {0};
    hint_search h = {.server = server, .deadline_ns = clock_steady_ns() + TIME_LIMIT_NS};
    arena memory = {0};
    filter_alternatives others;
    if (!filter_list_alternatives(slice_of(filter_text), FILTER_LOGS, &memory, &others, &(error){0})) others.count = 0;
    try_each(&h, &others, from, to, false);
    if (remote_time_is_given(from) || remote_time_is_given(to)) {
        filter_alternative same = {.text = slice_of(filter_text), .title = SLICE("Search all retained time")};
        if (finds_any(&h, filter_text, &unbounded, &unbounded)) print_hint(&h, &same, true);
        if (h.printed == 0) try_each(&h, &others, &unbounded, &unbounded, true);
    }
    arena_free(&memory);
}
