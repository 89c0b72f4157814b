#include "model/words.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "base/lanes.h"
#include "base/packed.h"
#include "base/utf8.h"
#include "model/escapes.h"
#include "model/limits.h"

/* ---- Characters ---- */

bool words_is_part(uint32_t code_point) {
    char c = ascii_lower((char)code_point);
    if (code_point < 0x80) return ascii_is_digit(c) || (c >= 'a' && c <= 'z');
    utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)code_point);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

/* Korean has spaces, but joins endings to its words. */
typedef enum { SCRIPT_SPACED, SCRIPT_UNSPACED, SCRIPT_KOREAN } script_kind;

static script_kind script_of(uint32_t code_point) {
    static const struct {
        uint32_t first, last;
        script_kind script;
    } ranges[] = {
        {0x0E00, 0x0FFF, SCRIPT_UNSPACED},   /* Thai, Lao, Tibetan */
        {0x1000, 0x109F, SCRIPT_UNSPACED},   /* Burmese */
        {0x1100, 0x11FF, SCRIPT_KOREAN},     /* The letters of decomposed syllables */
        {0x1780, 0x17FF, SCRIPT_UNSPACED},   /* Khmer */
        {0x2E80, 0x2FDF, SCRIPT_UNSPACED},   /* Han radicals */
        {0x3005, 0x3007, SCRIPT_UNSPACED},   /* Han marks */
        {0x3040, 0x312F, SCRIPT_UNSPACED},   /* Hiragana, Katakana, Bopomofo */
        {0x3130, 0x318F, SCRIPT_KOREAN},     /* Letters that stand alone */
        {0x31F0, 0x9FFF, SCRIPT_UNSPACED},   /* Han */
        {0xAC00, 0xD7FF, SCRIPT_KOREAN},     /* Syllables */
        {0xF900, 0xFAFF, SCRIPT_UNSPACED},   /* Han, for compatibility */
        {0xFF66, 0xFF9F, SCRIPT_UNSPACED},   /* Half-width Katakana */
        {0xFFA0, 0xFFDC, SCRIPT_KOREAN},     /* Half-width letters */
        {0x20000, 0x3FFFF, SCRIPT_UNSPACED}, /* Rare Han */
    };
    for (size_t i = 0; i < COUNT(ranges) && code_point >= ranges[i].first; i++) {
        if (code_point <= ranges[i].last) return ranges[i].script;
    }
    return SCRIPT_SPACED;
}

static bool is_paired(uint32_t code_point) { return script_of(code_point) != SCRIPT_SPACED; }

bool words_are_joined(uint32_t before, uint32_t after) {
    return words_is_part(before) && words_is_part(after) && !is_paired(before) && !is_paired(after);
}

static bool has_script(slice text, script_kind script) {
    while (text.len) {
        if (script_of(utf8_next(&text)) == script) return true;
    }
    return false;
}

bool words_are_unspaced(slice text) { return has_script(text, SCRIPT_UNSPACED); }

/* ---- Sixteen bytes at a time ---- */

/* The top bit is set in each byte that is not plain. */
static lanes mark_special(lanes c) { return c | (c == '\\') | (c == ASCII_ESC); }

static bool has_marks(lanes marks) { return lanes_any(marks < 0); }

bool words_are_plain(slice text) {
    if (text.len < LANES) {
        packed_text all = packed_of(text); /* The zeros that pad it are plain. */
        return !has_marks(mark_special((lanes)(lane_halves){all.head, all.tail}));
    }
    size_t last = text.len - LANES;
    lanes marks = mark_special(lanes_load(text.ptr + last));
    for (size_t i = 0; i < last; i += LANES) marks |= mark_special(lanes_load(text.ptr + i));
    return !has_marks(marks);
}

/* ---- Folding ---- */

/* Folds the ASCII letters among sixteen bytes. Returns the marks of those that are not plain. */
static lanes fold_lanes(char *out, const char *text) {
    lanes c = lanes_load(text), folded = c | (lanes_between(c, 'A', 'Z') & 0x20);
    memcpy(out, &folded, sizeof folded);
    return mark_special(c);
}

/* Copies text with its ASCII letters folded, and returns whether it is plain. `out` must hold at least LANES bytes. */
static bool fold_ascii(char *out, slice text) {
    if (text.len < LANES) {
        memset(out, 0, LANES);
        return !has_marks(fold_lanes(out, memcpy(out, text.ptr, text.len)));
    }
    size_t last = text.len - LANES;
    lanes marks = fold_lanes(out + last, text.ptr + last);
    for (size_t i = 0; i < last; i += LANES) marks |= fold_lanes(out + i, text.ptr + i);
    return !has_marks(marks);
}

static void fold_unicode(buffer *out, slice text) {
    while (text.len) {
        if (text.ptr[0] & 0x80) {
            utf8_put(out, words_fold_character(utf8_next(&text)));
            continue;
        }
        /* Most such texts are ASCII but for a few characters. */
        if (!buffer_reserve(out, LANES)) return;
        size_t ascii = 1;
        if (text.len >= LANES) {
            fold_lanes(out->data + out->len, text.ptr);
            ascii = lanes_first(lanes_load(text.ptr) < 0);
        } else {
            out->data[out->len] = ascii_lower(text.ptr[0]);
        }
        out->len += ascii;
        text = slice_tail(text, ascii);
    }
}

bool words_fold(buffer *out, slice text) {
    if (text.len == 0 || !buffer_reserve(out, MAX(text.len, LANES))) return true;
    bool plain = fold_ascii(out->data + out->len, text);
    if (plain || utf8_is_ascii(text)) {
        out->len += text.len;
    } else {
        fold_unicode(out, text);
    }
    return plain;
}

/* ---- Tokens ----
 *
 * Sealing hashes every word of every log, and where a word ends cannot be predicted. So text is first copied in one
 * case with a zero for every byte between tokens, and those are then found by bit masks, 64 bytes at a time. */

#define WINDOW_BYTES 64
/* This many zeros follow the split copy of a text, so that no step needs to know where it ends. */
#define PADDING_BYTES (WINDOW_BYTES + sizeof(uint64_t))

/* Copies text in lower case, with a zero in place of each byte that is no letter or digit. The copy is right only for
 * ASCII. Returns whether the text is plain. */
static inline bool split_ascii(char *out, slice text) {
    memset(mempcpy(out, text.ptr, text.len), 0, PADDING_BYTES);
    lanes marks = {0};
    for (size_t i = 0; i < text.len; i += LANES) {
        lanes c = lanes_load(out + i), lower = c | 0x20;
        marks |= mark_special(c);
        c = lower & (lanes_between(c, '0', '9') | lanes_between(lower, 'a', 'z'));
        memcpy(out + i, &c, sizeof c);
    }
    return !has_marks(marks);
}

static void split_unicode(buffer *out, slice text) {
    slice previous = {0};
    for (size_t paired = 0; text.len;) { /* How many characters of such scripts came just before. */
        const char *start = text.ptr;
        uint32_t code_point = utf8_next(&text);
        bool is_part = words_is_part(code_point);
        if (!is_part || !is_paired(code_point)) {
            if (paired) buffer_byte(out, 0);
            utf8_put(out, is_part ? words_fold_character(code_point) : 0);
            paired = 0;
            continue;
        }
        /* The second character of a stretch completes the token that the first began. None of them has a case. */
        if (paired != 1) buffer_byte(out, 0);
        if (paired > 1) buffer_append(out, previous);
        previous = (slice){start, (size_t)(text.ptr - start)};
        buffer_append(out, previous);
        paired++;
    }
    if (buffer_reserve(out, PADDING_BYTES)) memset(out->data + out->len, 0, PADDING_BYTES);
}

/* This also leaves the padding, past the buffer's end. */
void words_split(buffer *out, slice text) {
    if (text.len == 0 || !utf8_is_ascii(text)) {
        split_unicode(out, text);
    } else if (buffer_reserve(out, text.len + PADDING_BYTES)) {
        split_ascii(out->data + out->len, text);
        out->len += text.len;
    }
}

void words_split_unescaped(buffer *out, slice text) {
    unescaper layers = unescaper_open(text, out->account);
    do {
        words_split(out, layers.text);
        buffer_byte(out, 0);
    } while (unescaper_next(&layers));
    if (!unescaper_close(&layers)) out->failed = true;
}

/* ---- Hashes ---- */

static uint64_t load(const char *bytes) {
    uint64_t eight;
    memcpy(&eight, bytes, sizeof eight);
    return eight;
}

#define EACH UINT64_C(0x0101010101010101)

/* The top bit of each byte that is not zero. */
static uint64_t nonzero(uint64_t eight) { return (((eight & EACH * 0x7F) + EACH * 0x7F) | eight) & EACH * 0x80; }

static uint64_t mix(uint64_t hash) {
    hash *= UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 32;
}

static inline uint64_t hash_token(const char *word) {
    for (uint64_t hash = 0;; word += sizeof(uint64_t)) { /* This ends, since zeros follow the text. */
        uint64_t eight = load(word), zeros = nonzero(eight) ^ EACH * 0x80;
        if (zeros) return mix(mix(hash ^ (eight & (zeros ^ (zeros - 1)))));
        hash = mix(hash ^ eight);
    }
}

static void hash_tokens(buffer *hashes, slice tokens) {
    uint64_t previous = 0;
    for (size_t at = 0; at < tokens.len && buffer_reserve(hashes, WINDOW_BYTES / 2 * sizeof(uint64_t));
         at += WINDOW_BYTES) {
        uint64_t inside = 0, *out = BUFFER_ITEMS(hashes, uint64_t) + BUFFER_COUNT(hashes, uint64_t);
        for (size_t i = 0; i < WINDOW_BYTES && at + i < tokens.len; i += sizeof(uint64_t))
            inside |= nonzero(load(tokens.ptr + at + i)) * UINT64_C(0x0002040810204081) >> 56 << i;
        for (uint64_t starts = inside & ~(inside << 1 | previous >> 63); starts; starts &= starts - 1)
            *out++ = hash_token(tokens.ptr + at + __builtin_ctzll(starts));
        hashes->len = (size_t)((char *)out - hashes->data);
        previous = inside;
    }
}

static int by_hash(const void *a, const void *b) { return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b); }

/* Removes the duplicates among the hashes from index `first` on. */
static void drop_repeats(buffer *hashes, size_t first) {
    uint64_t *all = BUFFER_ITEMS(hashes, uint64_t);
    size_t count = BUFFER_COUNT(hashes, uint64_t), kept = first;
    qsort(all + first, count - first, sizeof *all, by_hash);
    for (size_t i = first; i < count; i++) {
        if (i == first || all[i] != all[kept - 1]) all[kept++] = all[i];
    }
    hashes->len = kept * sizeof *all;
}

static void hash_layers(buffer *hashes, slice text) {
    /* Layers share most of their tokens. Repeats are dropped once there are more than one layer could have. */
    size_t first = BUFFER_COUNT(hashes, uint64_t), most = text.len / 2 + 1;
    buffer tokens = {.account = hashes->account};
    unescaper layers = unescaper_open(text, hashes->account);
    do {
        buffer_clear(&tokens);
        words_split(&tokens, layers.text);
        if (tokens.failed) break;
        hash_tokens(hashes, buffer_slice(&tokens));
        if (BUFFER_COUNT(hashes, uint64_t) - first > most) drop_repeats(hashes, first);
    } while (unescaper_next(&layers));
    if (!unescaper_close(&layers) || tokens.failed) hashes->failed = true;
    buffer_free(&tokens);
}

/* Most escapes are \" and \n. These leave no further layer, and the only token that they uncover is the one right after
 * a letter. `tokens` is the split copy of the text. Returns false, and adds nothing, if there is any other escape. */
static bool hash_behind_short_escapes(buffer *hashes, slice text, const char *tokens) {
    if (!utf8_is_ascii(text) || memchr(text.ptr, ASCII_ESC, text.len)) return false;
    size_t before = hashes->len;
    const char *end = text.ptr + text.len;
    for (const char *at = text.ptr; (at = memchr(at, '\\', (size_t)(end - at))); at += strlen("\\n")) {
        char escaped = at + 1 < end ? at[1] : '\0';
        if (escaped == '"' || escaped == '/') continue;
        if (escaped != 'n' && escaped != 'r' && escaped != 't') {
            hashes->len = before;
            return false;
        }
        const char *uncovered = tokens + (at - text.ptr) + strlen("\\n");
        if (!*uncovered) continue;
        uint64_t hash = hash_token(uncovered);
        BUFFER_PUSH(hashes, hash);
    }
    return true;
}

void words_hash(buffer *hashes, slice text) {
    char usual[16 * KIB];
    if (text.len == 0) return;
    if (text.len <= sizeof usual - PADDING_BYTES &&
        (split_ascii(usual, text) || hash_behind_short_escapes(hashes, text, usual))) {
        hash_tokens(hashes, (slice){usual, text.len});
    } else {
        hash_layers(hashes, text);
    }
}

bool words_token_is_required(slice token, words_fit fit) {
    if (fit == WORDS_FIT_EXACTLY) return true;
    if (!is_paired(utf8_next(&token))) return fit == WORDS_FIT_WHOLE;
    return token.len > 0; /* A character that stands alone here may have a neighbour in the match. */
}

void words_hash_required(buffer *hashes, slice sought, words_fit fit, unsigned version) {
    /* Version 1 has only the words of a text as it stands, and took those of all scripts to end at a space. */
    if (version < WORDS_VERSION &&
        (fit != WORDS_FIT_EXACTLY || has_script(sought, SCRIPT_UNSPACED) || has_script(sought, SCRIPT_KOREAN)))
        return;
    buffer tokens = {.account = hashes->account};
    words_split(&tokens, sought);
    slice rest = tokens.failed ? SLICE("") : buffer_slice(&tokens);
    for (slice token; slice_next(&rest, 0, &token);) {
        if (token.len == 0 || !words_token_is_required(token, fit)) continue;
        uint64_t hash = hash_token(token.ptr);
        BUFFER_PUSH(hashes, hash);
    }
    hashes->failed |= tokens.failed;
    buffer_free(&tokens);
}

static void hash_value(buffer *hashes, value v, unsigned depth) {
    char scratch[TEXT_NUMBER_MAX];
    buffer text = {.account = hashes->account};
    value_walk inside = value_walk_inside(v.type == VALUE_ARRAY || v.type == VALUE_MAP ? v : (value){0});
    value item;
    slice key;
    switch (depth > LIMIT_VALUE_DEPTH ? VALUE_EMPTY : v.type) {
    case VALUE_EMPTY: break;
    case VALUE_STRING: words_hash(hashes, value_data(v)); break;
    case VALUE_BOOL: words_hash(hashes, v.integer ? SLICE("true") : SLICE("false")); break;
    case VALUE_INT: words_hash(hashes, text_from_i64(scratch, v.integer)); break;
    case VALUE_DOUBLE: words_hash(hashes, text_from_double(scratch, v.real)); break;
    case VALUE_ARRAY:
        while (value_next_item(&inside, &item)) hash_value(hashes, item, depth + 1);
        break;
    case VALUE_MAP:
        while (value_next_pair(&inside, &key, &item)) hash_value(hashes, item, depth + 1);
        break;
    case VALUE_BYTES:
        text_put_base64(&text, value_data(v));
        words_hash(hashes, buffer_slice(&text));
        hashes->failed |= text.failed;
        buffer_free(&text);
        break;
    }
}

void words_hash_value(buffer *hashes, value v) { hash_value(hashes, v, 0); }
