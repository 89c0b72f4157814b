/* A Slack incoming webhook. The message is a rich_text block, in which a mention, a link or a style is an element of
 * its own: the `text` of a text element is shown as it is. Only the fallback for notifications is read for markup. */
#include "alerts/channels/channel.h"

static void open_container(json_writer *w, const char *type) {
    jw_object(w);
    jw_text(jw_key(w, "type"), type);
    jw_array(jw_key(w, "elements"));
}

static void close_container(json_writer *w) {
    jw_array_end(w);
    jw_object_end(w);
}

/* A paragraph of one element, which is a link if `url` is not empty. Slack refuses an empty text. */
static void put_paragraph(json_writer *w, const char *type, slice text, slice url, bool bold) {
    if (text.len == 0) return;
    open_container(w, type);
    jw_object(w);
    jw_text(jw_key(w, "type"), url.len ? "link" : "text");
    jw_string(jw_key(w, "text"), text);
    if (url.len) jw_string(jw_key(w, "url"), url);
    if (bold) jw_raw(jw_key(w, "style"), SLICE("{\"bold\":true}"));
    jw_object_end(w);
    close_container(w);
}

static void put_escaped(buffer *out, slice text) {
    for (size_t i = 0; i < text.len; i++) {
        switch (text.ptr[i]) {
        case '&': buffer_text(out, "&amp;"); break;
        case '<': buffer_text(out, "&lt;"); break;
        case '>': buffer_text(out, "&gt;"); break;
        default: buffer_byte(out, text.ptr[i]);
        }
    }
}

static void format_message(const alert_channel *c, const notice *n, int64_t now_ns, outgoing_message *out) {
    (void)now_ns;
    buffer text = {0};
    json_writer w = {.out = &out->body};
    jw_object(&w);
    put_escaped(&text, n->title);
    jw_string(jw_key(&w, "text"), buffer_slice(&text));
    jw_bool(jw_key(&w, "mrkdwn"), false);
    jw_bool(jw_key(&w, "unfurl_links"), false);
    jw_bool(jw_key(&w, "unfurl_media"), false);

    jw_array(jw_key(&w, "blocks"));
    open_container(&w, "rich_text");
    put_paragraph(&w, "rich_text_section", n->title, n->link, true);
    for (size_t i = 0; i < notice_shown(n); i++) {
        put_paragraph(&w, "rich_text_section", n->alerts.items[i].summary, SLICE(""), false);
        put_paragraph(&w, "rich_text_preformatted", n->alerts.items[i].evidence, SLICE(""), false);
    }
    buffer_clear(&text);
    notice_put_rest(n, &text);
    put_paragraph(&w, "rich_text_section", buffer_slice(&text), SLICE(""), false);
    close_container(&w);
    jw_array_end(&w);
    jw_object_end(&w);

    buffer_append(&out->url, c->url);
    out->body.failed |= text.failed;
    buffer_free(&text);
}

/* 403 is action_prohibited or invalid_token, and 404 no_service or channel_not_found. */
const channel_ops slack_channel = {
    .format_message = format_message,
    .replies = {.refusals = {403, 404}, .check_body = outgoing_check_ok_member},
};
