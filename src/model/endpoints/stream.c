#include "model/endpoints/stream.h"

#include "base/clock.h"
#include "base/scanning.h"
#include "model/endpoints/path_template.h"

/* ---- What a span says ---- */

/* A header is recorded as a list of its values, or as one string. */
static slice header_of(const convention_values *known, convention_key key) {
    if (!known->of[key]) return SLICE("");
    value header = *known->of[key];
    if (header.type == VALUE_ARRAY) {
        value_walk items = value_walk_inside(header);
        if (!value_next_item(&items, &header)) return SLICE("");
    }
    return value_string(header);
}

static bool is_websocket(const convention_values *known) {
    slice scheme = conventions_string(known, KEY_URL_SCHEME);
    slice url = conventions_string(known, KEY_URL);
    return slice_equal(scheme, SLICE("ws")) || slice_equal(scheme, SLICE("wss")) ||
           slice_starts_with(url, SLICE("ws://")) || slice_starts_with(url, SLICE("wss://")) ||
           slice_equal(conventions_string(known, KEY_PROTOCOL), SLICE("websocket")) ||
           (known->of[KEY_UPGRADE] && slice_equal_nocase(header_of(known, KEY_UPGRADE), SLICE("websocket")));
}

/* Without the response's type, a client that accepts nothing else must have got an event stream. */
static bool is_event_stream(const convention_values *known) {
    const slice events = SLICE("text/event-stream");
    if (known->of[KEY_CONTENT_TYPE])
        return slice_equal_nocase(slice_head(header_of(known, KEY_CONTENT_TYPE), events.len), events);
    return known->of[KEY_ACCEPT] && slice_equal_nocase(header_of(known, KEY_ACCEPT), events);
}

/* ---- What a name suggests ---- */

/* Instrumentations record no headers by default, and nothing marks a streaming RPC. What is left is the name, and a
 * duration that an ordinary request of such a name would not have. Most clients and proxies give up after 30 s. */
#define PLAIN_WORD_MIN_NS (2 * SECOND_NS)
#define VAGUE_WORD_MIN_NS (30 * SECOND_NS)

typedef struct {
    slice word;
    bool is_plain;   /* It is hardly used for anything else. */
    bool is_verb;    /* It may also start the name of an RPC, as in WatchOrders. */
    bool takes_post; /* A stream of that name may be the answer to a POST. */
} stream_word;

static const stream_word words[] = {
    {SLICE_INIT("stream"), .is_plain = true, .is_verb = true, .takes_post = true},
    {SLICE_INIT("streaming"), .is_plain = true, .is_verb = true, .takes_post = true},
    {SLICE_INIT("sse"), .is_plain = true, .takes_post = true},
    {SLICE_INIT("eventstream"), .is_plain = true, .takes_post = true},
    {SLICE_INIT("eventsource"), .is_plain = true},
    {SLICE_INIT("websocket"), .is_plain = true},
    {SLICE_INIT("ws"), .is_plain = true},
    {SLICE_INIT("subscribe"), .is_verb = true},
    {SLICE_INIT("watch"), .is_verb = true},
    {SLICE_INIT("listen"), .is_verb = true},
    {SLICE_INIT("events")},
    {SLICE_INIT("updates")},
    {SLICE_INIT("notifications")},
    {SLICE_INIT("live")},
    {SLICE_INIT("socket")},
};

/* Words are parted by anything but a letter, and where a capital follows a small letter. */
static bool is_between_words(slice text, size_t at) {
    if (at == 0 || at == text.len) return true;
    char before = text.ptr[at - 1], after = text.ptr[at];
    return !ascii_is_letter(before) || !ascii_is_letter(after) || (ascii_is_lower(before) && ascii_is_upper(after));
}

static bool starts_with_word(slice text, slice word) {
    return slice_equal_nocase(slice_head(text, word.len), word) && is_between_words(text, word.len);
}

static bool ends_with_word(slice text, slice word) {
    if (text.len < word.len) return false;
    size_t at = text.len - word.len;
    return slice_equal_nocase(slice_tail(text, at), word) && is_between_words(text, at);
}

/* The last segment of a name that is no parameter, and whether a parameter follows it. */
static slice last_literal(slice name, bool *has_parameter) {
    slice last = SLICE("");
    *has_parameter = false;
    for (slice segment; slice_next(&name, '/', &segment);) {
        if (segment.len == 0) continue;
        *has_parameter = segment.ptr[0] == ':' || path_has_parameters(segment);
        if (!*has_parameter) last = segment;
    }
    return last;
}

/* Whether a request's name and duration suggest a stream. A vague word needs more than a plain one: "/events" may be a
 * stream, while "/events/42" and the RPC ListEvents are not. */
static bool is_suggested(const convention_values *known, slice name, int64_t duration_ns) {
    if (duration_ns < PLAIN_WORD_MIN_NS || known->of[KEY_CONTENT_TYPE]) return false;
    slice method = conventions_http_method(known);
    bool is_rpc = known->of[KEY_RPC_METHOD] != NULL, has_parameter;
    slice last = last_literal(name, &has_parameter);
    for (const stream_word *w = words; w < words + COUNT(words); w++) {
        if (!w->is_plain && (duration_ns < VAGUE_WORD_MIN_NS || has_parameter)) continue;
        if (is_rpc) {
            if (w->is_verb && starts_with_word(last, w->word)) return true;
            if (w->is_plain && ends_with_word(last, w->word)) return true;
        } else if (slice_equal(method, SLICE("GET")) || (w->takes_post && slice_equal(method, SLICE("POST")))) {
            if (ends_with_word(last, w->word)) return true;
        }
    }
    return false;
}

bool stream_is_one(const record *span, const convention_values *known, slice name) {
    int64_t status = conventions_http_status(known);
    if (status == 101) return true;
    bool was_refused = status >= 300 && status < 499; /* nginx and others record 499 when the client leaves. */
    if (was_refused) return false;
    /* HTTP/2 opens a WebSocket with CONNECT, and HTTP/1.1 a tunnel. */
    if (is_websocket(known) || is_event_stream(known) ||
        slice_equal(conventions_http_method(known), SLICE("CONNECT")) ||
        slice_equal(conventions_string(known, KEY_GRAPHQL_TYPE), SLICE("subscription")))
        return true;
    /* A stream's status is sent at its start, so a long request that ends in a 5xx has only been slow. */
    return status < 500 && is_suggested(known, name, span_duration_ns(span));
}
