/* Decides whether an HTTP reply is a success, a refusal, or a failure that is worth another try.
 *
 * In doubt it is worth another: a proxy answers 404 while its service is deployed, and credentials can be mended. */
#include "alerts/channels/outgoing.h"
#include "catalog/catalog.h"

#define WORD_MAX_BYTES 40

/* Slack explains a refusal in one word, such as channel_is_archived. Anything else could be an echo of a secret. */
static slice safe_word(const outgoing_message *message, slice word) {
    if (word.len > WORD_MAX_BYTES) return SLICE("");
    for (size_t i = 0; i < word.len; i++) {
        if (word.ptr[i] != '_' && !ascii_is_lower(word.ptr[i])) return SLICE("");
    }
    bool echoed = slice_contains(buffer_slice(&message->url), word) ||
                  slice_contains(buffer_slice(&message->headers), word) ||
                  (message->password && slice_contains(slice_of(message->password), word));
    return echoed ? SLICE("") : word;
}

static const char *hint_for(long status) {
    if (status >= 300 && status < 400) return "; redirects are not followed, so give the final address";
    if (status == 401 || status == 403) return "; check the address and the credentials";
    if (status == 404 || status == 410) return "; check that the address still exists";
    return status == 429 ? "; it asks for fewer messages" : "";
}

static bool is_refusal(const reply_rules *rules, long status) {
    for (size_t i = 0; i < COUNT(rules->refusals) && rules->refusals[i]; i++) {
        if (status == rules->refusals[i]) return true;
    }
    return status == 400 || status == 410 || status == 413 || status == 422;
}

bool outgoing_check_reply(const outgoing_message *message, long status, slice body, retry_advice *advice, error *err) {
    if (status >= 200 && status < 300) {
        if (!message->replies.check_body) return true;
        return message->replies.check_body(message, body, advice, err);
    }
    advice->refused = is_refusal(&message->replies, status);
    slice word = safe_word(message, body);
    return error_fail(err, ERR_IO, "the receiver answered %ld%s%.*s%s", status, word.len ? " " : "", SLICE_ARGS(word),
                      hint_for(status));
}

static bool is_transient(slice word) {
    static const char *const words[] = {"ratelimited",  "rate_limited",    "internal_error",     "fatal_error",
                                        "rollup_error", "request_timeout", "service_unavailable"};
    for (size_t i = 0; i < COUNT(words); i++) {
        if (slice_equal(word, slice_of(words[i]))) return true;
    }
    return false;
}

bool outgoing_check_ok_member(const outgoing_message *message, slice body, retry_advice *advice, error *err) {
    json_t *reply = json_loadb(body.ptr, body.len, 0, NULL);
    bool failed = json_is_false(json_object_get(reply, "ok"));
    if (failed) {
        slice cause = member_text(reply, "error");
        slice word = safe_word(message, cause);
        advice->refused = cause.len > 0 && !is_transient(cause);
        error_set(err, ERR_IO, "the receiver answered \"ok\": false%s%.*s", word.len ? ", " : "", SLICE_ARGS(word));
    }
    json_decref(reply);
    return !failed;
}
