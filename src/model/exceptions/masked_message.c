#include "model/exceptions/masked_message.h"

#include "base/scanning.h"
#include "base/text.h"
#include "base/utf8.h"
#include "model/exceptions/lineage.h"
#include "model/exceptions/masking.h"
#include "model/exceptions/vocabulary.h"

#define MARK "…"
#define PLACEHOLDER "<" MARK ">"

/* A message that has lost something ends with this byte, and then its `whole_message_hash` in hex. */
#define UNIT_SEPARATOR '\x1F'
#define TRAILER_BYTES (1 + 2 * sizeof(uint64_t))

#define WORD_MAX_BYTES 16
/* A stem must be this long. What is left of "Fred" or "Ling" without its ending is too short to be taken for a word. */
#define STEM_MIN_BYTES 4

/* ---- Common words ---- */

/* These are not in the vocabulary, which cannot grow without changing fingerprints. Each has a blank on both sides. */
static const char more_words[] =
    " abort accept acquire active add again allocate another answer apply assert assertion assign attribute backend "
    "base bearer bind block boolean bounce breaker broker build byte callable cancel card case cast cause change "
    "char character check child circuit class close collection commit compile complete compute condition configure "
    "connect contain convert copy create current decimal decline decode decrypt default defined delete deliver "
    "dereference descriptor deserialize detail detect device dial dict dictionary double download during eacces each "
    "eaddrinuse econnrefused econnreset either enable encode end enoent enotfound enough entities enum eof epipe "
    "establish etimedout evaluate exception execute execution exit expect fatal fetch fill find finish first float "
    "follow foreign function generate generic get given grpc handle handshake hang heap http https identifier image "
    "implement include initialize insecure insert instance int interface invoke io iterable java jwt large last "
    "later launch left literal load local log lookup mail match model module more net new next nonexistent occur "
    "occurred one open operand other override panic parse pay peer pending perform permit persist phone pipe "
    "position post present primary properties provided proxy publish put queries raise reach read ready receive "
    "refresh register reject rejection relation remain remote remove render reply reserve resolve respond retries "
    "retry return rollback run runtime same save search select send sent sequence serialize set shard ship sign slow "
    "snapshot some space specified sql ssl stack start statement step stop store str submit subscriptable support "
    "symbol sync system table tcp temporarily terminate text then there thrown tls tries try tuple unit unlock "
    "unmarshal until up update use used using validate variable verification verify violate wait web where which "
    "within would write written xml ";

static bool is_listed(slice word) {
    if (word.len > WORD_MAX_BYTES) return false;
    if (vocabulary_category(word) != WORD_UNKNOWN) return true;
    char padded[WORD_MAX_BYTES + 2] = " ";
    for (size_t i = 0; i < word.len; i++) padded[i + 1] = ascii_lower(word.ptr[i]);
    padded[word.len + 1] = ' ';
    return slice_contains((slice){more_words, sizeof more_words - 1}, (slice){padded, word.len + 2});
}

static bool is_common_word(slice word) {
    static const char *const endings[] = {"s", "es", "d", "ed", "ing"};
    if (is_listed(word)) return true;
    for (size_t i = 0; i < COUNT(endings); i++) {
        slice stem = word;
        if (take_suffix(&stem, slice_of(endings[i])) && stem.len >= STEM_MIN_BYTES && is_listed(stem)) return true;
    }
    return false;
}

/* The length of the first word of a name such as "readTimeout". */
static size_t first_word_length(slice name) {
    size_t length = 1;
    while (length < name.len && !(ascii_is_lower(name.ptr[length - 1]) && ascii_is_upper(name.ptr[length]))) length++;
    return length;
}

/* A token may join several words, as "cart.line_items" and "SocketTimeoutException" do. */
static bool has_only_common_words(slice token) {
    for (slice joined; take_name(&token, &joined);) {
        for (slice name; slice_next(&joined, '_', &name);) {
            while (name.len) {
                if (!is_common_word(take_bytes(&name, first_word_length(name)))) return false;
            }
        }
    }
    return true;
}

/* ---- Masking ---- */

/* Writes a placeholder. Values with only blanks between them share one. */
static void put_placeholder(buffer *out) {
    slice written = buffer_slice(out);
    while (written.len && written.ptr[written.len - 1] == ' ') written.len--;
    if (slice_ends_with(written, SLICE(PLACEHOLDER))) {
        out->len = written.len;
    } else {
        buffer_text(out, PLACEHOLDER);
    }
}

static bool is_punctuation(char c) { return is_one_of(c, " \t\r\n\"'`{}[]<>()=,;:!?#|"); }

/* Writes what the walk skipped between two tokens. Punctuation is kept. What is quoted, assigned or in braces is
 * masked, whatever its words. */
static void put_between_tokens(buffer *out, slice between) {
    buffer_append(out, take_all(&between, is_punctuation));
    if (between.len == 0) return;
    size_t end = between.len;
    while (is_punctuation(between.ptr[end - 1])) end--;
    buffer_text(out, MARK);
    buffer_append(out, slice_tail(between, end));
}

static void mask(slice message, buffer *out) {
    message_walk walk = masking_walk(message);
    bool in_name = false; /* The last token was masked and had a capital, so "Price" may well be a surname. */
    slice unread = walk.rest;
    for (; masking_next(&walk); unread = walk.rest) {
        slice between = slice_head(unread, (size_t)(walk.token.ptr - unread.ptr)), stem = walk.token;
        put_between_tokens(out, between);
        while (stem.len && is_one_of(stem.ptr[stem.len - 1], ".:")) stem.len--;
        bool has_capital = ascii_is_upper(walk.token.ptr[0]);
        bool is_surname = in_name && has_capital && slice_equal(between, SLICE(" "));
        bool is_masked =
            walk.is_value || is_surname || slice_contains(stem, SLICE("://")) || !has_only_common_words(stem);
        if (is_masked) {
            put_placeholder(out);
        } else {
            buffer_append(out, stem);
        }
        buffer_append(out, slice_tail(walk.token, stem.len));
        in_name = is_masked && has_capital && stem.len == walk.token.len;
    }
    put_between_tokens(out, unread);
}

/* ---- The stored form ---- */

slice masked_message_encode(const exception *report, buffer *out) {
    buffer_clear(out);
    if (report->whole_message_hash) {
        buffer_append(out, report->message);
    } else {
        mask(utf8_truncate(report->message, MASKING_MAX_BYTES), out);
        if (slice_equal(buffer_slice(out), report->message)) return buffer_slice(out);
    }
    out->len = utf8_truncate(buffer_slice(out), EXCEPTION_TEXT_MAX - TRAILER_BYTES).len;
    uint64_t hash = lineage_message(report);
    buffer_byte(out, UNIT_SEPARATOR);
    text_put_hex(out, SLICE_OF_OBJECT(hash));
    return buffer_slice(out);
}

void masked_message_decode(exception *report, slice stored) {
    size_t length = stored.len - MIN(stored.len, TRAILER_BYTES);
    uint64_t hash = 0;
    bool has_trailer = stored.len >= TRAILER_BYTES && stored.ptr[length] == UNIT_SEPARATOR &&
                       text_from_hex(slice_tail(stored, length + 1), &hash, sizeof hash);
    report->message = has_trailer ? slice_head(stored, length) : stored;
    report->whole_message_hash = has_trailer ? hash : 0;
}
