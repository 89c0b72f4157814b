#include "model/exceptions/masking.h"

#include "base/hash.h"
#include "base/scanning.h"
#include "base/text.h"
#include "model/exceptions/vocabulary.h"

/* Where a long message is cut depends on the lengths of its values, so it is cut by words well before that. */
#define WORDS_MAX 48
#define WORD_MAX_BYTES 64
#define MINIFIED_NAME_MAX 3
#define RANDOM_LETTERS_MIN 10
#define HEX_LETTERS_MIN 8

/* The length of what starts with `open` and runs up to `close`, or 0. Brackets nest. */
static size_t enclosed_length(slice text, slice open, slice close) {
    if (!slice_starts_with(text, open)) return 0;
    size_t depth = 1;
    for (size_t at = open.len; at < text.len; at++) {
        slice rest = slice_tail(text, at);
        if (text.ptr[at] == '\\') {
            at++;
        } else if (slice_starts_with(rest, close)) {
            if (--depth == 0) return at + close.len;
        } else if (slice_starts_with(rest, open)) {
            depth++;
        }
    }
    return 0;
}

static size_t quoted_length(slice text) {
    static const char *const quotes[][2] = {{"\"", "\""}, {"'", "'"}, {"`", "`"}, {"`", "'"},  {"“", "”"},
                                            {"„", "“"},   {"‘", "’"}, {"«", "»"}, {"「", "」"}};
    for (size_t i = 0; i < COUNT(quotes); i++) {
        if (text.ptr[0] != quotes[i][0][0]) continue;
        size_t length = enclosed_length(text, slice_of(quotes[i][0]), slice_of(quotes[i][1]));
        if (length) return length;
    }
    return 0;
}

/* Returns the length of the map, list or object (as in "<User: ann>") that starts `text`, or 0. One word in square or
 * angle brackets is mostly a label, and does not count. */
static size_t collection_length(slice text) {
    if (text.ptr[0] == '{') return enclosed_length(text, SLICE("{"), SLICE("}"));
    if (text.ptr[0] == '<') {
        size_t length = text.len > 1 && is_name_byte(text.ptr[1]) ? enclosed_length(text, SLICE("<"), SLICE(">")) : 0;
        return contains_any(slice_head(text, length), ANY_OF(": ", "=")) ? length : 0;
    }
    size_t length = enclosed_length(text, SLICE("["), SLICE("]"));
    return contains_any(slice_head(text, length), ANY_OF(",", ":")) ? length : 0;
}

static size_t length_to_space(slice text) {
    size_t length = 0;
    while (length < text.len && !ascii_is_space(text.ptr[length])) length++;
    return length;
}

/* Chinese and Japanese put no space between a word and a number, so their characters make tokens of their own. */
static bool starts_wide_character(char c) { return (uint8_t)c >= 0xE2; }
static bool continues_character(char c) { return ((uint8_t)c & 0xC0) == 0x80; }

/* Returns the length of the token that starts `text`: a word, or words that punctuation joins, such as an address or a
 * path. */
static size_t token_length(slice text) {
    size_t length = 0;
    if (starts_wide_character(text.ptr[0])) {
        for (length = 1; length < text.len && continues_character(text.ptr[length]);) length++;
        return length;
    }
    for (; length < text.len && !starts_wide_character(text.ptr[length]); length++) {
        if (!is_name_byte(text.ptr[length]) && !is_one_of(text.ptr[length], "-.:@/\\+~%$")) break;
    }
    return length;
}

/* Whether a token ends in random letters, as "cus_NqXkLbTzWy" does. A name in camel case has far more small letters
 * than capitals. */
static bool ends_at_random(slice token) {
    slice word = last_part(token, "_-.:");
    size_t capitals = 0, small = 0;
    for (size_t i = 0; i < word.len; i++) {
        capitals += ascii_is_upper(word.ptr[i]);
        small += ascii_is_lower(word.ptr[i]);
    }
    return capitals + small >= RANDOM_LETTERS_MIN && 3 * capitals >= 2 * small && 2 * small >= capitals;
}

static const char *const host_and_file_endings[] = {
    "com",   "net",      "org",  "io",  "dev", "app",  "co",  "ai",   "cloud", "eu",  "de",   "uk",   "fr",
    "nl",    "ru",       "cn",   "jp",  "br",  "au",   "ca",  "ch",   "pl",    "svc", "lan",  "test", "example",
    "local", "internal", "pdf",  "png", "jpg", "gif",  "svg", "csv",  "txt",   "zip", "gz",   "xml",  "jpeg",
    "webp",  "heic",     "xlsx", "doc", "xls", "docx", "mov", "yaml", "yml",   "tmp", "html", NULL};

static const char *const small_words_of_values[] = {"true", "false", "ms", "s", NULL};

static const char *const words_of_values[] = {
    "True", "False",  "Mon",     "Tue",       "Wed",      "Thu",      "Fri",      "Sat",
    "Sun",  "Monday", "Tuesday", "Wednesday", "Thursday", "Friday",   "Saturday", "Sunday",
    "Jan",  "Feb",    "Mar",     "Apr",       "May",      "Jun",      "Jul",      "Aug",
    "Sep",  "Oct",    "Nov",     "Dec",       "January",  "February", "March",    "April",
    "June", "July",   "August",  "September", "October",  "November", "December", "AM",
    "PM",   "UTC",    "GMT",     "CET",       "CEST",     "€",        NULL};

static bool is_hex(slice token) {
    size_t digits = 0;
    for (size_t i = 0; i < token.len; i++) {
        if (token.ptr[i] != '-' && text_hex_digit(token.ptr[i]) < 0) return false;
        digits += token.ptr[i] != '-';
    }
    return digits >= HEX_LETTERS_MIN;
}

static bool is_value(slice token) {
    size_t slashes = 0;
    bool is_joined = false;
    while (token.len && is_one_of(token.ptr[token.len - 1], ".:")) token.len--;
    for (size_t i = 0; i < token.len; i++) {
        if (ascii_is_digit(token.ptr[i]) || (i > 0 && token.ptr[i] == '@')) return true;
        slashes += token.ptr[i] == '/';
        is_joined |= is_one_of(token.ptr[i], "./:");
    }
    if (is_joined) {
        slice ending = last_part(token, ".");
        bool is_path = slashes > 1 || STARTS_WITH(token, "/", "./", "~/") || slice_contains(token, SLICE(":\\"));
        if (is_path || (ending.len < token.len && (slashes > 0 || is_any(ending, host_and_file_endings)))) return true;
    }
    return is_hex(token) || (token.len >= RANDOM_LETTERS_MIN && ends_at_random(token)) ||
           is_any(token, small_words_of_values) || is_any(token, words_of_values);
}

/* A plain word is known for a value by the words around it, as in "user ann not found" and "no such user: ann". */
static bool stands_for_a_value(slice before, slice token, slice behind) {
    bool is_last = slice_trim(behind).len == 0, has_colon = take_suffix(&before, SLICE(":"));
    if (is_any(before, ANY_OF("ENOTFOUND", "EAI_AGAIN"))) return true;
    /* Go says "open notes.md: ..." and "lookup db on 10.0.0.2:53: ...". */
    if (is_any(before, ANY_OF("open", "stat", "lookup")) && !has_colon && !slice_equal(token, SLICE("failed:")))
        return slice_ends_with(token, SLICE(":")) || slice_starts_with(behind, SLICE(" on "));
    if (has_colon && is_last && is_any(before, ANY_OF("found", "exist", "exists", "id", "name", "key", "value")))
        return true;
    if (!is_any(before, ANY_OF("user", "User", "username", "Username", "customer", "Customer", "tenant", "Tenant",
                               "coupon", "Coupon", "product", "Product", "sku", "SKU", "slug")))
        return false;
    bool is_part_of_it = is_any(token, ANY_OF("id", "ID", "name", "email", "password", "input", "data", "record",
                                              "profile", "account", "role", "session", "settings", "address", "code",
                                              "price", "image", "is", "was", "has", "does", "already"));
    return !is_part_of_it &&
           (STARTS_WITH(behind, " not ", " is ", " was ", " has ", " does ", " already ") || (has_colon && is_last));
}

/* Whether the quotes after this token hold a name from the program, as in "(reading 'price')". */
static bool introduces_a_name(slice token) {
    return is_any(token, ANY_OF("reading", "setting", "evaluating", "property", "attribute", "method", "invoke",
                                "module", "column", "relation", "table", "constraint"));
}

/* The part of "e.slots" or "Xe" that a minifier did not choose. `behind` is the rest of the message. */
static slice unminified(slice token, slice behind) {
    slice head = text_before(token, SLICE("."));
    if (head.len > MINIFIED_NAME_MAX) return token;
    if (head.len + 1 < token.len) return slice_tail(token, head.len + 1);
    return STARTS_WITH(behind, " is ", "(", "[") ? SLICE("") : token;
}

/* The length of the quoted value, the collection or the assigned value that starts `text`, or 0. */
static size_t value_length(slice text, slice token_before) {
    if (text.ptr[0] == '=' && text.len > 1) {
        slice assigned = slice_tail(text, 1);
        size_t length = MAX(quoted_length(assigned), enclosed_length(assigned, SLICE("("), SLICE(")")));
        length = MAX(length, collection_length(assigned));
        return 1 + (length ? length : length_to_space(assigned));
    }
    if (ascii_is_alphanumeric(text.ptr[0])) return 0;
    if (is_one_of(text.ptr[0], "{[<")) return collection_length(text);
    size_t length = quoted_length(text);
    return length && !introduces_a_name(token_before) ? length : 0;
}

/* A message that is all JSON, such as another server's answer, says what went wrong in one of a few members. */
static slice without_json(slice message) {
    static const char *const members[] = {"\"message\":", "\"error\":", "\"code\":"};
    if (!slice_starts_with(message, SLICE("{\""))) return message;
    for (size_t i = 0; i < COUNT(members); i++) {
        slice member = slice_trim(text_after(message, slice_of(members[i])));
        size_t length = enclosed_length(member, SLICE("\""), SLICE("\""));
        if (length) return slice_tail(slice_head(member, length - 1), 1);
    }
    return message;
}

message_walk masking_walk(slice message) {
    slice text = without_json(slice_head(message, MASKING_MAX_BYTES));
    return (message_walk){.token = slice_head(text, 0), .rest = text};
}

/* This is the fast path. Most tokens are small letters before a blank, and need few of the tests. */
static bool take_plain_word(message_walk *w) {
    size_t length = 0;
    while (length < w->rest.len && ascii_is_lower(w->rest.ptr[length])) length++;
    if (length == 0 || (length < w->rest.len && w->rest.ptr[length] != ' ')) return false;
    w->token = take_bytes(&w->rest, length);
    w->is_value = is_hex(w->token) || is_any(w->token, small_words_of_values);
    return true;
}

bool masking_next(message_walk *w) {
    /* A quote right after a word, as in "can't", opens nothing. */
    if (w->token.len && w->rest.len && !starts_wide_character(w->token.ptr[0]) && is_one_of(w->rest.ptr[0], "\"'`"))
        w->rest = slice_tail(w->rest, 1);
    for (w->before = w->token; w->rest.len;) {
        take_any(&w->rest, " ");
        if (take_plain_word(w)) return true;
        size_t skipped = w->rest.len ? value_length(w->rest, w->before) : 1;
        size_t length = skipped ? 0 : token_length(w->rest);
        if (skipped) w->before = SLICE("");
        w->token = slice_head(w->rest, length);
        if (slice_contains(w->token, SLICE("://"))) length = length_to_space(w->rest); /* With its query. */
        w->rest = slice_tail(w->rest, MAX(skipped + length, 1));
        if (length == 0) continue;
        w->is_value = is_value(w->token);
        return true;
    }
    return false;
}

/* ---- Names ---- */

static word_category category_of_token(slice token) {
    take_suffix(&token, SLICE(":"));
    return vocabulary_category(token);
}

/* Whether one or two more unknown words and then a verb follow, as after "red" in "product red oak desk is sold". */
static bool leads_to_a_verb(slice rest) {
    enum { NAME_WORDS_MAX = 3 };
    slice word;
    for (size_t words = 1; words <= NAME_WORDS_MAX && take_name(&rest, &word); words++) {
        word_category kind = vocabulary_category(word);
        if (kind != WORD_UNKNOWN) return words > 1 && (kind == WORD_AUXILIARY || slice_equal(word, SLICE("not")));
    }
    return false;
}

/* Whether a name starts at the token, as in "user Ann Lee", "unknown shade teal" and "no cart for ann". `earlier` is
 * the token two before it. */
static bool starts_a_name(const message_walk *w, slice earlier) {
    if (slice_equal(w->before, SLICE("for"))) return !slice_equal(earlier, SLICE("waiting"));
    if (is_any(earlier, ANY_OF("unknown", "Unknown", "unsupported", "Unsupported", "such")))
        return !slice_equal(w->before, SLICE("error:"));
    if (slice_ends_with(w->before, SLICE(":")))
        return is_any(earlier, ANY_OF("invalid", "Invalid")) || is_any(w->before, ANY_OF("found:", "stock:"));
    return category_of_token(w->before) == WORD_LABEL &&
           (ascii_is_upper(w->token.ptr[0]) || slice_equal(earlier, SLICE("for")) || leads_to_a_verb(w->rest));
}

/* Whether the token is part of a name. The words of a name are not in the vocabulary, and have only blanks between
 * them. */
static bool is_in_a_name(const message_walk *w, slice earlier, bool follows_name) {
    bool goes_on = follows_name && w->token.ptr == w->before.ptr + w->before.len + 1 &&
                   is_name_byte(w->before.ptr[w->before.len - 1]);
    return (goes_on || starts_a_name(w, earlier)) && category_of_token(w->token) == WORD_UNKNOWN;
}

uint64_t masking_hash(slice message, bool minified, uint64_t seed) {
    message_walk w = masking_walk(message);
    uint64_t hash = seed;
    slice earlier = SLICE("");
    bool in_name = false;
    for (size_t words = 0; words < WORDS_MAX && masking_next(&w); earlier = w.before) {
        in_name = w.before.len && is_in_a_name(&w, earlier, in_name);
        if (w.is_value || in_name || stands_for_a_value(w.before, w.token, w.rest)) continue;
        for (slice kept = minified ? unminified(w.token, w.rest) : w.token, word; take_name(&kept, &word); words++)
            hash = hash_seeded(slice_head(word, WORD_MAX_BYTES), hash);
    }
    return hash;
}
