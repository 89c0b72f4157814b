/* A plain-text mail (RFC 5322), handed to an SMTP server. The body is in base64 (RFC 2045), and so is a subject that is
 * not simple (RFC 2047), so no text can end a header or the message. */
#include <limits.h>
#include <time.h>
#include <unistd.h>

#include "alerts/channels/channel.h"
#include "base/text.h"
#include "base/utf8.h"

/* These sizes give lines of at most 76 characters. */
#define SUBJECT_PIECE_BYTES 39
#define BODY_PIECE_BYTES 57

/* Accepts only the usual form of an address, which needs no quoting in a header or in a command. */
static bool is_address(slice text) {
    size_t at = slice_find(text, 0, SLICE("@"));
    for (size_t i = 0; i < text.len; i++) {
        if (i != at && ((uint8_t)text.ptr[i] > '~' || strchr(" \"(),:;<>@[\\]", text.ptr[i]))) return false;
    }
    return at != SLICE_NOT_FOUND && at > 0 && at + 1 < text.len;
}

static bool check(const alert_channel *c, error *err) {
    if (!is_address(c->from))
        return error_fail(err, ERR_INVALID, "from: must be a bare address in ASCII, such as pintail@example.com");
    bool valid = c->to.count > 0;
    for (size_t i = 0; i < c->to.count; i++) valid &= is_address(c->to.items[i]);
    if (valid) return true;
    return error_fail(err, ERR_INVALID, "to: must list bare addresses in ASCII, such as admin@example.com");
}

static void put_subject(buffer *out, slice title) {
    buffer_text(out, "Subject:");
    if (utf8_is_ascii(title) && !slice_contains(title, SLICE("=?"))) {
        buffer_printf(out, " %.*s\r\n", SLICE_ARGS(title));
        return;
    }
    for (slice piece; title.len; title = slice_tail(title, piece.len)) {
        piece = utf8_truncate(title, SUBJECT_PIECE_BYTES);
        buffer_text(out, " =?UTF-8?B?");
        text_put_base64(out, piece);
        buffer_text(out, "?=\r\n");
    }
}

static void put_headers(buffer *out, const alert_channel *c, const notice *n) {
    char date[64], id[TEXT_ID_SIZE];
    struct tm parts;
    strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S +0000", gmtime_r(&(time_t){n->time_ns / SECOND_NS}, &parts));
    buffer_printf(out, "Date: %s\r\nFrom: Pintail <%s>\r\nTo:", date, c->from.ptr);
    for (size_t i = 0; i < c->to.count; i++)
        buffer_printf(out, " %s%s\r\n", c->to.items[i].ptr, i + 1 < c->to.count ? "," : "");
    put_subject(out, n->title);
    buffer_printf(out, "Message-ID: <%s.pintail%s>\r\n", text_from_id(id, n->id), strchr(c->from.ptr, '@'));
    buffer_text(out, "Auto-Submitted: auto-generated\r\n"
                     "MIME-Version: 1.0\r\n"
                     "Content-Type: text/plain; charset=utf-8\r\n"
                     "Content-Transfer-Encoding: base64\r\n\r\n");
}

static void put_body(buffer *out, const notice *n) {
    buffer text = {0}, lines = {0};
    notice_put_text(n, &text);
    buffer_printf(&text, "\n\n%.*s\n", SLICE_ARGS(n->link));
    for (slice rest = buffer_slice(&text), line; slice_next(&rest, '\n', &line);)
        buffer_printf(&lines, "%.*s\r\n", SLICE_ARGS(line));
    for (slice rest = buffer_slice(&lines); rest.len; rest = slice_tail(rest, BODY_PIECE_BYTES)) {
        text_put_base64(out, slice_head(rest, BODY_PIECE_BYTES));
        buffer_text(out, "\r\n");
    }
    out->failed |= text.failed || lines.failed;
    buffer_free(&text);
    buffer_free(&lines);
}

static bool is_full_domain(slice name) {
    size_t last_label = 0;
    for (size_t i = 0; i < name.len; i++) {
        if (name.ptr[i] == '.') {
            last_label = i + 1;
        } else if (name.ptr[i] != '-' && !ascii_is_alphanumeric(name.ptr[i])) {
            return false;
        }
    }
    return last_label > 0 && last_label < name.len && ascii_is_letter(name.ptr[last_label]);
}

static slice host_of(slice link) {
    slice origin = outgoing_split_url(link).origin;
    slice authority = slice_tail(origin, slice_find(origin, 0, SLICE("://")) + strlen("://"));
    return slice_head(authority, slice_find(authority, 0, SLICE(":")));
}

/* EHLO takes a fully qualified name or an address in brackets (RFC 5321, 4.1.4), and servers refuse anything else. */
static void put_own_name(buffer *out, const notice *n) {
    slice public_host = host_of(n->link);
    char machine[HOST_NAME_MAX + 1] = "";
    gethostname(machine, sizeof machine - 1);
    if (is_full_domain(public_host)) {
        buffer_append(out, public_host);
    } else {
        buffer_text(out, is_full_domain(slice_of(machine)) ? machine : "%5B127.0.0.1%5D");
    }
}

/* libcurl takes the name for EHLO from the path. Without one it would send the first label of the machine's name. */
static void put_url(buffer *out, const alert_channel *c, const notice *n) {
    url_parts url = outgoing_split_url(c->url);
    if (url.path.len > strlen("/")) {
        buffer_append(out, c->url);
        return;
    }
    buffer_printf(out, "%.*s/", SLICE_ARGS(url.origin));
    put_own_name(out, n);
}

static void format_message(const alert_channel *c, const notice *n, int64_t now_ns, outgoing_message *out) {
    (void)now_ns;
    put_headers(&out->body, c, n);
    put_body(&out->body, n);
    put_url(&out->url, c, n);
    out->mail_from = c->from.ptr;
    out->mail_to = c->to;
    out->mail_needs_tls = c->tls;
    out->mail_needs_all = n->status == NOTICE_TEST; /* A test should show a wrong address; an alert should go out. */
}

const channel_ops email_channel = {.check = check, .format_message = format_message};
