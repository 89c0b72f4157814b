#include "cli/client/refusal.h"

#include "base/json_reader.h"
#include "base/pb.h"
#include "cli/command/terminal.h"

#define JSON_DEPTH_MAX 8
/* The field numbers of google.rpc.Status. */
enum { STATUS_CODE = 1, STATUS_TEXT = 2 };

static error_kind kind_of(int status) {
    switch (status) {
    case 404: return ERR_NOT_FOUND;
    case 408:
    case 504: return ERR_TIMEOUT;
    case 413:
    case 422: return ERR_LIMIT;
    case 415: return ERR_UNSUPPORTED;
    case 429:
    case 503: return ERR_BUSY;
    default: return status >= 500 ? ERR_IO : ERR_INVALID;
    }
}

/* Appends the member "message" of the object that was just entered, or of its member "error". */
static void find_json_message(json_reader *r, buffer *out) {
    for (jr_token key, item; jr_pair(r, &key, &item);) {
        if (item.type == JR_STRING && slice_equal(key.text, SLICE("message"))) {
            jr_append(out, item);
        } else if (item.type == JR_OBJECT && slice_equal(key.text, SLICE("error"))) {
            find_json_message(r, out);
        } else {
            jr_skip(r, item);
        }
    }
}

static void find_message(slice body, buffer *out) {
    if (body.len && body.ptr[0] == PB_VARINT(STATUS_CODE)) {
        pb_reader r = pb_open(body);
        for (pb_field f; pb_next(&r, &f);) {
            if (f.tag == PB_LEN(STATUS_TEXT)) buffer_append(out, f.bytes);
        }
        return;
    }
    json_reader r = jr_open(body, JSON_DEPTH_MAX);
    jr_token top;
    if (jr_read(&r, &top) && top.type == JR_OBJECT) find_json_message(&r, out);
}

void client_explain_refusal(int status, slice body, const char *location, const char *flag_prefix, error *err) {
    buffer message = {0}, shown = {0};
    find_message(body, &message);
    if (message.len == 0) {
        buffer_printf(&message, "the server answered with status %d", status);
        if (location)
            buffer_printf(&message, ", and points to %s; check --%surl", location, flag_prefix ? flag_prefix : "");
    }
    if (status == 401 && flag_prefix) buffer_printf(&message, " (give a token as --%stoken)", flag_prefix);
    if (status == 401 && !flag_prefix) buffer_text(&message, " (give a token as --token or PINTAIL_TOKEN)");
    terminal_put_line(&shown, buffer_slice(&message));
    error_set(err, kind_of(status), "%.*s", SLICE_ARGS(buffer_slice(&shown)));
    buffer_free(&message);
    buffer_free(&shown);
}
