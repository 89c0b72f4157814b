/* Discord's Execute Webhook, with one embed. Its title may have 256 characters and its description 4,096. Discord has
 * no plain text, so the description is one code block. */
#include "alerts/channels/channel.h"
#include "base/units.h"

#define API_PATH "/api/v10"
#define FENCE "```"

_Static_assert(2 * NOTICE_TITLE_MAX_BYTES <= 256, "an escaped title must fit");
_Static_assert(NOTICE_SHOWN_MAX *(NOTICE_SUMMARY_MAX_BYTES + 3) + NOTICE_EVIDENCE_MAX_BYTES + 100 <= 4096,
               "the description must fit");

static const int64_t colors[] = {[NOTICE_FIRING] = 0xD93025, [NOTICE_RESOLVED] = 0x188038, [NOTICE_TEST] = 0x1A73E8};

static void put_title(buffer *out, slice title) {
    for (size_t i = 0; i < title.len; i++) {
        if (strchr("\\*_~`|<>[]@#", title.ptr[i])) buffer_byte(out, '\\');
        buffer_byte(out, title.ptr[i]);
    }
}

/* Nothing escapes a backtick inside a block, so one that follows another becomes an apostrophe. */
static void put_description(buffer *out, const notice *n) {
    buffer_text(out, FENCE "\n");
    size_t start = out->len;
    notice_put_text(n, out);
    for (size_t i = start; i < out->len; i++) {
        if (out->data[i] == '`' && out->data[i - 1] == '`') out->data[i] = '\'';
    }
    buffer_text(out, "\n" FENCE);
}

/* Discord refuses the whole message for an embed's URL that it finds malformed, such as one whose host has no dot. */
static bool may_be_embedded(slice link) { return slice_contains(outgoing_split_url(link).origin, SLICE(".")); }

static void put_embed(json_writer *w, const notice *n) {
    buffer text = {0};
    char scratch[UNITS_TEXT_MAX];
    jw_object(w);
    put_title(&text, n->title);
    jw_string(jw_key(w, "title"), buffer_slice(&text));
    buffer_clear(&text);
    put_description(&text, n);
    jw_string(jw_key(w, "description"), buffer_slice(&text));
    if (may_be_embedded(n->link)) jw_string(jw_key(w, "url"), n->link);
    jw_int(jw_key(w, "color"), colors[n->status]);
    jw_text(jw_key(w, "timestamp"), units_format_time(scratch, n->time_ns - n->time_ns % SECOND_NS));
    jw_object(jw_key(w, "footer"));
    jw_text(jw_key(w, "text"), text_from_id(scratch, n->id));
    jw_object_end(w);
    jw_object_end(w);
    w->out->failed |= text.failed;
    buffer_free(&text);
}

/* The address that Discord gives to copy names no version, and so means version 6, whose Retry-After is in
 * milliseconds. */
static void put_versioned_path(buffer *out, slice path) {
    size_t at = slice_find(path, 0, SLICE("/webhooks/"));
    if (slice_starts_with(path, SLICE("/api/")) && at != SLICE_NOT_FOUND) {
        buffer_text(out, API_PATH);
        path = slice_tail(path, at);
    }
    buffer_append(out, path);
}

static void format_message(const alert_channel *c, const notice *n, int64_t now_ns, outgoing_message *out) {
    (void)now_ns;
    json_writer w = {.out = &out->body};
    jw_object(&w);
    jw_raw(jw_key(&w, "allowed_mentions"), SLICE("{\"parse\":[]}"));
    if (!may_be_embedded(n->link)) jw_string(jw_key(&w, "content"), n->link);
    jw_array(jw_key(&w, "embeds"));
    put_embed(&w, n);
    jw_array_end(&w);
    jw_object_end(&w);

    url_parts url = outgoing_split_url(c->url);
    buffer_append(&out->url, url.origin);
    put_versioned_path(&out->url, url.path);
    /* Without `wait`, a message that Discord could not save is answered as a success. */
    buffer_text(&out->url, "?wait=true");
    for (slice pair; slice_next(&url.query, '&', &pair);) {
        if (!slice_starts_with(pair, SLICE("wait="))) buffer_printf(&out->url, "&%.*s", SLICE_ARGS(pair));
    }
}

/* 401 is a wrong token, and 404 a webhook that was deleted. Discord restricts those who go on trying one. */
const channel_ops discord_channel = {.format_message = format_message, .replies = {.refusals = {401, 404}}};
