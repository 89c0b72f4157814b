/* The whole form is this. Django writes nothing before the time, and the common format nothing after the size.
 *
 *     SERVER:PORT CLIENT IDENTITY USER [TIME] "METHOD TARGET HTTP/VERSION" STATUS SIZE "REFERER" "AGENT" */
#include "codec/lines/access_log.h"

#include "base/scanning.h"
#include "base/utf8.h"
#include "codec/lines/limits.h"

/* nginx writes a quote, a backslash or a byte outside ASCII as \xHH. Apache does so only for the last. */
static slice unescape(field_list *memory, slice text) {
    buffer_clear(&memory->scratch);
    for (slice rest = text; rest.len;) {
        char byte = take_bytes(&rest, 1).ptr[0];
        if (byte == '\\' && next_is_one_of(rest, "\"\\")) {
            byte = take_bytes(&rest, 1).ptr[0];
        } else if (byte == '\\' && next_is_one_of(rest, "x") &&
                   text_from_hex(slice_head(slice_tail(rest, 1), 2), &byte, 1)) {
            take_bytes(&rest, strlen("xHH"));
        }
        buffer_byte(&memory->scratch, byte);
    }
    return utf8_valid(buffer_slice(&memory->scratch)) ? fields_keep_scratch(memory) : text;
}

/* A server writes a dash for what it does not know. */
static void add(field_list *fields, slice key, slice text) {
    if (slice_equal(text, SLICE("-"))) return;
    fields_add_text(fields, key, slice_contains(text, SLICE("\\")) ? unescape(fields, text) : text);
}

static bool take_quoted(slice *text, slice *contents) {
    return take_spaces(text) && take_any(text, "\"") && take_string(text, contents);
}

/* What a scanner sends may be no request line at all. */
static void add_request(field_list *fields, slice request) {
    slice method = take_all(&request, ascii_is_upper), target, path;
    if (method.len == 0 || !take_any(&request, " ") || !slice_next(&request, ' ', &target) ||
        !slice_next(&target, '?', &path))
        return;
    add(fields, SLICE("http.request.method"), method);
    add(fields, SLICE("url.path"), path);
    add(fields, SLICE("url.query"), target);
    if (take_prefix(&request, SLICE("HTTP/"))) add(fields, SLICE("network.protocol.version"), request);
}

typedef struct {
    slice server, client, user;
} parties;

/* The text is all before the time. The identity is nearly always a dash, and a user's name may have spaces. */
static bool read_parties(slice text, parties *out) {
    *out = (parties){0};
    take_prefix(&text, SLICE("INFO:werkzeug:"));
    if (text.len == 0) return true;
    size_t dash = slice_find(text, 0, SLICE(" - "));
    slice hosts = slice_head(text, dash), first, identity;
    if (!slice_next(&hosts, ' ', &first)) return false;
    if (dash == SLICE_NOT_FOUND) {
        out->client = first;
        return slice_next(&hosts, ' ', &identity) && slice_next(&hosts, ' ', &out->user) && hosts.len == 0;
    }
    out->user = slice_trim(slice_tail(text, dash + strlen(" - ")));
    if (hosts.len && !slice_ends_with(first, SLICE(","))) {
        slice_next(&first, ':', &out->server);
        slice_next(&hosts, ' ', &first);
    }
    /* X-Forwarded-For lists the client and then its proxies. */
    bool is_list = slice_ends_with(first, SLICE(","));
    slice_next(&first, ',', &out->client);
    return is_list || hosts.len == 0;
}

bool access_log_read(slice line, field_list *fields, timestamp *time) {
    /* The time is in the brackets before the request. */
    slice head = slice_head(line, LINE_HEADER_MAX_BYTES);
    size_t quote = slice_find(head, 1, SLICE("\""));
    /* Apache writes an empty user's name as two quotes. */
    if (STARTS_WITH(slice_tail(head, quote), "\"\" [")) quote = slice_find(head, quote + 2, SLICE("\""));
    const char *open = quote == SLICE_NOT_FOUND ? NULL : memrchr(head.ptr, '[', quote);
    if (!open) return false;
    size_t bracket = (size_t)(open - head.ptr);
    slice rest = slice_tail(line, bracket + 1), request, referer, agent;
    parties who;
    if (!timestamp_take(&rest, time) || !take_any(&rest, "]") || !take_quoted(&rest, &request) ||
        !take_any(&rest, " ") || !read_parties(slice_head(line, bracket), &who))
        return false;
    slice status = take_all(&rest, ascii_is_digit);
    if (status.len != 3 || !take_any(&rest, " ")) return false;
    slice size = take_all(&rest, ascii_is_digit);
    if (size.len == 0 && !take_any(&rest, "-")) return false;

    add(fields, SLICE("server.address"), who.server);
    add(fields, SLICE("client.address"), who.client);
    add(fields, SLICE("user.name"), who.user);
    add_request(fields, request);
    fields_add_number(fields, SLICE("http.response.status_code"), status);
    fields_add_number(fields, SLICE("http.response.body.size"), size);
    if (take_quoted(&rest, &referer) && take_quoted(&rest, &agent)) {
        add(fields, SLICE("http.request.header.referer"), referer);
        add(fields, SLICE("user_agent.original"), agent);
    }
    return true;
}

/* INFO:     CLIENT:PORT - "METHOD TARGET HTTP/VERSION" STATUS PHRASE */
void access_log_read_uvicorn(slice line, field_list *fields) {
    slice peer, request;
    if (!take_prefix(&line, SLICE("INFO:")) || !take_spaces(&line) || !slice_next(&line, ' ', &peer) ||
        !take_any(&line, "-") || !take_quoted(&line, &request) || !take_any(&line, " "))
        return;
    slice status = take_all(&line, ascii_is_digit);
    const char *colon = memrchr(peer.ptr, ':', peer.len);
    if (status.len != 3 || !colon) return;
    add(fields, SLICE("client.address"), slice_head(peer, (size_t)(colon - peer.ptr)));
    add_request(fields, request);
    fields_add_number(fields, SLICE("http.response.status_code"), status);
}
