#include "cli/client/pages.h"

#include "cli/command/terminal.h"

/* This is longer than any query may take. */
#define STALL_NS (10 * MINUTE_NS)

slice page_take_json(json_reader *r, jr_token begun) {
    const char *start = begun.text.ptr - (begun.type == JR_STRING);
    if (!jr_skip(r, begun)) return SLICE("");
    return (slice){start, (size_t)(r->at - start)};
}

static void warn(reply_page *page, jr_token reason) {
    buffer plain = {0}, shown = {0};
    terminal_put_line(&shown, jr_text(reason, &plain));
    if (!page->warned) fprintf(stderr, "note: %.*s\n", SLICE_ARGS(buffer_slice(&shown)));
    page->warned = true;
    buffer_free(&plain);
    buffer_free(&shown);
}

bool page_get_next(client *c, const char *path, client_param *params, size_t count, const char *member,
                   reply_page *page, error *err) {
    assert(count > 0 && strcmp(params[count - 1].name, "cursor") == 0);
    params[count - 1].value = page->cursor.len ? buffer_c_string(&page->cursor) : NULL;
    client_request request = {.path = path, .params = params, .param_count = count, .stall_ns = STALL_NS};
    slice reply;
    if (!buffer_ok(&page->cursor, err) || !client_call(c, &request, &reply, err)) return false;

    buffer_clear(&page->cursor);
    *page = (reply_page){.cursor = page->cursor, .warned = page->warned};
    json_reader r = jr_open(reply, PAGE_DEPTH_MAX);
    jr_token key, item;
    bool is_object = jr_read(&r, &item) && item.type == JR_OBJECT;
    while (is_object && jr_pair(&r, &key, &item)) {
        slice json = page_take_json(&r, item);
        if (slice_equal(key.text, slice_of(member))) page->contents = json;
        if (slice_equal(key.text, SLICE("count"))) jr_to_u64(item.text, &page->count);
        if (slice_equal(key.text, SLICE("more"))) page->more = item.type == JR_TRUE;
        if (item.type == JR_STRING && slice_equal(key.text, SLICE("next_cursor"))) jr_append(&page->cursor, item);
        if (item.type == JR_STRING && slice_equal(key.text, SLICE("partial"))) warn(page, item);
    }
    if (!jr_finish(&r, err) || page->contents.len == 0)
        return error_fail(err, ERR_INVALID, "what answers at --url is not Pintail's API");
    return buffer_ok(&page->cursor, err);
}
