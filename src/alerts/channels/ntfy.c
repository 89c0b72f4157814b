/* ntfy's "publish as JSON", which goes to the server's root with the topic in the body, so that no text is ever part of
 * a header. A message is plain text unless it asks for Markdown. Past 4,096 bytes it would become an attachment, and
 * the JSON may have twice that. */
#include "alerts/channels/channel.h"

#define TOPIC_MAX_BYTES 64
#define TEXT_MAX_BYTES (NOTICE_SHOWN_MAX * (NOTICE_SUMMARY_MAX_BYTES + 3) + NOTICE_EVIDENCE_MAX_BYTES)
/* The topic, the names of the members, and what notice_put_rest says. None of it needs an escape. */
#define FRAME_MAX_BYTES 260

_Static_assert(2 * (TEXT_MAX_BYTES + NOTICE_TITLE_MAX_BYTES) + NOTICE_LINK_MAX_BYTES + FRAME_MAX_BYTES <= 8192,
               "the JSON must fit, with every byte escaped");

static const struct {
    int64_t priority;
    const char *tag; /* Shown as an emoji. */
} looks[] = {
    [NOTICE_FIRING] = {.priority = 4, .tag = "rotating_light"},
    [NOTICE_RESOLVED] = {.priority = 3, .tag = "white_check_mark"},
    [NOTICE_TEST] = {.priority = 3, .tag = "test_tube"},
};

/* Takes the last segment off a path. */
static slice take_topic(slice *path) {
    if (path->len && path->ptr[path->len - 1] == '/') path->len--;
    slice whole = *path;
    while (path->len && path->ptr[path->len - 1] != '/') path->len--;
    return slice_tail(whole, path->len);
}

static bool check(const alert_channel *c, error *err) {
    url_parts url = outgoing_split_url(c->url);
    slice topic = take_topic(&url.path);
    bool valid = topic.len > 0 && topic.len <= TOPIC_MAX_BYTES;
    for (size_t i = 0; i < topic.len; i++) {
        char letter = topic.ptr[i];
        valid &= ascii_is_alphanumeric(letter) || letter == '-' || letter == '_';
    }
    if (!valid)
        return error_fail(err, ERR_INVALID, "url: must end in the topic: up to %d letters, digits, - and _",
                          TOPIC_MAX_BYTES);
    if (c->token.len && c->password.len)
        return error_fail(err, ERR_INVALID, "token: cannot go with a username and password");
    return true;
}

/* ntfy reads "=?" in a title as the start of an encoded word (RFC 2047), which could stand for any bytes. */
static void put_title(buffer *out, slice title) {
    for (size_t i = 0; i < title.len; i++) {
        if (i > 0 && title.ptr[i - 1] == '=' && title.ptr[i] == '?') buffer_byte(out, ' ');
        buffer_byte(out, title.ptr[i]);
    }
}

static void format_message(const alert_channel *c, const notice *n, int64_t now_ns, outgoing_message *out) {
    (void)now_ns;
    url_parts url = outgoing_split_url(c->url);
    buffer text = {0};
    json_writer w = {.out = &out->body};
    jw_object(&w);
    jw_string(jw_key(&w, "topic"), take_topic(&url.path));
    put_title(&text, n->title);
    jw_string(jw_key(&w, "title"), buffer_slice(&text));
    buffer_clear(&text);
    notice_put_text(n, &text);
    jw_string(jw_key(&w, "message"), buffer_slice(&text));
    jw_string(jw_key(&w, "click"), n->link);
    jw_int(jw_key(&w, "priority"), looks[n->status].priority);
    jw_array(jw_key(&w, "tags"));
    jw_text(&w, looks[n->status].tag);
    jw_array_end(&w);
    jw_object_end(&w);
    out->body.failed |= text.failed;
    buffer_free(&text);

    buffer_printf(&out->url, "%.*s%.*s%s%.*s", SLICE_ARGS(url.origin), SLICE_ARGS(url.path), url.query.len ? "?" : "",
                  SLICE_ARGS(url.query));
    if (c->token.len) outgoing_add_header(out, "Authorization: Bearer %s", c->token.ptr);
}

const channel_ops ntfy_channel = {.check = check, .format_message = format_message};
