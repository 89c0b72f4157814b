/* A segment is parts between dots or colons, and a part is words between hyphens or underscores. One word that looks
 * made by a machine makes its part an id. */
#include "model/endpoints/path_template.h"

#include "base/scanning.h"
#include "base/text.h"

#define SEGMENTS_MAX 16
/* A longer segment is data, whatever it looks like. */
#define SEGMENT_MAX_BYTES 60
/* Vite, Rollup and esbuild put a hash of this many characters before a file's extension. */
#define BUNDLE_HASH_BYTES 8

/* The length of the start of `text` that has none of `stops`. */
static size_t length_before(slice text, const char *stops) {
    size_t length = 0;
    while (length < text.len && !is_one_of(text.ptr[length], stops)) length++;
    return length;
}

static slice cut_at(slice text, char stop) {
    const char *found = text.len ? memchr(text.ptr, stop, text.len) : NULL;
    return found ? slice_head(text, (size_t)(found - text.ptr)) : text;
}

slice path_of_url(slice url) {
    url = cut_at(cut_at(url, '?'), '#');
    if (url.len == 0 || url.ptr[0] == '/') return url;
    slice rest = slice_tail(url, length_before(url, ":/ "));
    if (!slice_starts_with(rest, SLICE("://"))) return SLICE("");
    rest = slice_tail(rest, strlen("://"));
    rest = slice_tail(rest, length_before(rest, "/"));
    return rest.len ? rest : SLICE("/");
}

bool path_has_parameters(slice path) {
    return length_before(path, "{[<(*") < path.len || slice_contains(path, SLICE("/:"));
}

/* ---- Words ---- */

typedef struct {
    size_t digits, capitals, small, hex;
    size_t numbers; /* Runs of digits. */
    size_t humps;   /* Capitals that follow a small letter. */
} character_counts;

/* An escape such as %C3 is part of a letter, so its digits do not count. */
static character_counts count_characters(slice word) {
    character_counts seen = {0};
    char before = 0;
    for (size_t i = 0; i < word.len; i++) {
        char c = word.ptr[i];
        if (c == '%') i += 2;
        seen.digits += ascii_is_digit(c);
        seen.capitals += ascii_is_upper(c);
        seen.small += ascii_is_lower(c);
        seen.hex += text_hex_digit(c) >= 0;
        seen.numbers += ascii_is_digit(c) && !ascii_is_digit(before);
        seen.humps += ascii_is_upper(c) && ascii_is_lower(before);
        before = c;
    }
    return seen;
}

/* Whether a word is a version, such as v2, v1beta1 or v20240101. */
static bool is_version(slice word) {
    if (word.len < 2 || word.ptr[0] != 'v' || !ascii_is_digit(word.ptr[1])) return false;
    character_counts seen = count_characters(word);
    return seen.digits == word.len - 1 || slice_contains(word, SLICE("alpha")) || slice_contains(word, SLICE("beta"));
}

/* Whether a word looks like an id. Names such as oauth2, sha256, i18n and getUserById do not. */
static bool is_id_word(slice word) {
    if (word.len == 0 || is_version(word)) return false;
    character_counts seen = count_characters(word);
    bool is_number = seen.digits == word.len || seen.digits >= 4;
    bool is_hex = seen.hex == word.len && word.len >= (seen.digits ? 6 : 8);
    bool mixes_digits = word.len >= 6 && seen.numbers >= 2;
    bool mixes_cases = word.len >= 8 && seen.humps >= 2 && 5 * (seen.capitals + seen.digits) >= 2 * word.len;
    bool is_code = word.len >= 6 && seen.digits && !seen.small;
    return is_number || is_hex || mixes_digits || mixes_cases || is_code || (word.len >= 20 && seen.digits);
}

/* Where the first word that is an id starts, or SLICE_NOT_FOUND. */
static size_t find_id_word(slice part) {
    for (size_t at = 0, length; at < part.len; at += length + 1) {
        slice rest = slice_tail(part, at);
        length = length_before(rest, "-_,=~+");
        if (is_id_word(slice_head(rest, length))) return at;
    }
    return SLICE_NOT_FOUND;
}

/* ---- Segments ---- */

static bool is_asset(slice segment) {
    static const char *const extensions[] = {"js",  "mjs", "css", "map",  "wasm", "woff", "woff2", "ttf",
                                             "svg", "png", "jpg", "jpeg", "webp", "avif", "gif",   "ico"};
    const char *dot = memrchr(segment.ptr, '.', segment.len);
    for (size_t i = 0; dot && i < COUNT(extensions); i++) {
        if (slice_equal(slice_tail(segment, (size_t)(dot + 1 - segment.ptr)), slice_of(extensions[i]))) return true;
    }
    return false;
}

/* The same as find_id_word for a part of an asset's name, where less is needed to tell a hash from a word. */
static size_t find_asset_hash(slice part) {
    size_t word = find_id_word(part);
    if (part.len < BUNDLE_HASH_BYTES) return word;
    size_t at = part.len - BUNDLE_HASH_BYTES;
    character_counts seen = count_characters(slice_tail(part, at));
    bool is_hash = (at == 0 || part.ptr[at - 1] == '-') && seen.capitals + seen.digits >= (at ? 2 : 3);
    return is_hash ? MIN(at, word) : word;
}

/* Whether a segment is like 2.0, which stands for the version of an API. */
static bool is_dotted_version(slice segment) {
    if (segment.len && segment.ptr[0] == 'v') segment = slice_tail(segment, 1);
    return segment.len == 3 && ascii_is_digit(segment.ptr[0]) && segment.ptr[1] == '.' &&
           ascii_is_digit(segment.ptr[2]);
}

/* Writes a segment with placeholders for its ids. An extension stays, as in {id}.json, and so does the name before an
 * asset's hash. Adjacent ids become one, which also takes in a part that starts with a digit, such as the 00Z of a
 * time. */
static void put_parts(buffer *out, slice segment) {
    bool asset = is_asset(segment), follows_id = false;
    for (size_t at = 0, length; at <= segment.len; at += length + 1) {
        slice rest = slice_tail(segment, at);
        length = length_before(rest, ".:");
        slice part = slice_head(rest, length);
        size_t id = asset ? find_asset_hash(part) : find_id_word(part);
        bool is_id = id != SLICE_NOT_FOUND;
        if (follows_id && (is_id || (length && ascii_is_digit(part.ptr[0])))) continue;
        if (at) buffer_byte(out, segment.ptr[at - 1]);
        if (asset || !is_id) buffer_append(out, slice_head(part, id));
        if (is_id) buffer_text(out, PATH_PLACEHOLDER);
        follows_id = is_id;
    }
}

static void put_segment(buffer *out, slice segment) {
    segment = cut_at(segment, ';'); /* Parameters, such as ;jsessionid=. */
    bool is_address = slice_contains(segment, SLICE("@")) || slice_contains(segment, SLICE("%40"));
    if (is_address || segment.len > SEGMENT_MAX_BYTES) {
        buffer_text(out, PATH_PLACEHOLDER);
    } else if (segment.len == 0 || is_dotted_version(segment)) {
        buffer_append(out, segment);
    } else {
        put_parts(out, segment);
    }
}

void path_template(buffer *out, slice path) {
    for (size_t count = 0; path.len; count++) {
        buffer_byte(out, '/');
        if (count == SEGMENTS_MAX) {
            buffer_text(out, PATH_REST);
            return;
        }
        slice segment = cut_at(slice_tail(path, 1), '/');
        put_segment(out, segment);
        path = slice_tail(path, 1 + segment.len);
    }
}
