#include "model/exceptions/fingerprint_v1.h"

#include "base/hash.h"
#include "base/text.h"

/* Go's SDK cuts a stack at this size, so its last frames come and go with the arguments that it prints. */
#define GO_CUT_BYTES 2048
#define GO_CUT_FRAMES 6
/* A word of this many hex digits is a commit or a symbol's hash, not a name. */
#define HASH_DIGITS_MIN 16

static bool is_letter(char c) { return (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z') || c == '_' || (c & 0x80); }
static bool is_alphanumeric(char c) { return is_letter(c) || ascii_is_digit(c); }

static bool ends_with(slice text, slice suffix) {
    return text.len >= suffix.len && slice_equal(slice_tail(text, text.len - suffix.len), suffix);
}

static slice before_last(slice text, char c) {
    const char *found = text.len ? memrchr(text.ptr, c, text.len) : NULL;
    return found ? slice_head(text, (size_t)(found - text.ptr)) : text;
}

/* Whether the line starts with "name.extension:digit". */
static bool starts_with_place(slice line) {
    bool dotted = false;
    for (size_t i = 0; i + 1 < line.len && line.ptr[i] != ' '; i++) {
        dotted |= line.ptr[i] == '.';
        if (dotted && line.ptr[i] == ':' && is_letter(line.ptr[i - 1]) && ascii_is_digit(line.ptr[i + 1])) return true;
    }
    return false;
}

static slice after(slice text, slice marker) {
    size_t at = slice_find(text, 0, marker);
    return at == SLICE_NOT_FOUND ? SLICE("") : slice_tail(text, at + marker.len);
}

/* Java and .NET compile a reflective call once it has been made a few times, and its frames then change. */
static bool is_reflection(slice line) {
    static const slice marks[] = {SLICE_INIT("sun.reflect."), SLICE_INIT("jdk.internal.reflect."),
                                  SLICE_INIT("at System.Reflection."), SLICE_INIT("at System.RuntimeMethodHandle."),
                                  SLICE_INIT("at InvokeStub_")};
    for (size_t i = 0; i < COUNT(marks); i++) {
        if (slice_contains(line, marks[i])) return true;
    }
    return false;
}

/* The path in "3: shop::reserve" or "3: 0x55d0 - shop::reserve"; empty for any other line, such as a numbered cause. */
static slice rust_symbol(slice line) {
    slice number, first;
    uint64_t depth;
    if (!slice_next(&line, ':', &number) || !text_to_u64(number, &depth)) return SLICE("");
    slice symbol = slice_trim(line);
    if (slice_starts_with(symbol, SLICE("0x"))) symbol = after(symbol, SLICE(" - "));
    line = symbol;
    return slice_next(&line, ' ', &first) &&
                   slice_contains(slice_starts_with(first, SLICE("<")) ? symbol : first, SLICE("::"))
               ? symbol
               : SLICE("");
}

/* The part of a trimmed line that names a frame; empty if it is none. */
static slice frame_of(slice line) {
    if (slice_starts_with(line, SLICE("| "))) line = slice_trim(slice_tail(line, 2));
    if (slice_starts_with(line, SLICE("at "))) return is_reflection(line) ? SLICE("") : line;
    if (slice_starts_with(line, SLICE("File \""))) return line;
    if (rust_symbol(line).len) return rust_symbol(line);
    if (line.len > 1 && line.ptr[0] == '#' && ascii_is_digit(line.ptr[1])) {
        slice call = after(line, SLICE("): ")), arguments = after(call, SLICE("("));
        return slice_head(line, line.len - arguments.len);
    }
    if (slice_starts_with(line, SLICE("from "))) line = slice_tail(line, 5);
    if (slice_starts_with(line, SLICE("("))) line = after(line, SLICE(") "));
    if (!starts_with_place(line)) return SLICE("");
    return slice_head(line, line.len - after(line, SLICE("': ")).len);
}

static bool is_hash(slice word) {
    if (word.ptr[0] == 'h') word = slice_tail(word, 1); /* As Rust writes one. */
    for (size_t i = 0; i < word.len; i++) {
        if (text_hex_digit(word.ptr[i]) < 0) return false;
    }
    return word.len >= HASH_DIGITS_MIN;
}

/* Returns the part of a word that stays the same from one run or build to the next. Digits in a name, as in sha256,
 * stay. Line numbers, addresses, hashes and the counters in generated names do not. */
static slice lasting_part(slice before, slice word) {
    static const slice before_random[] = {SLICE_INIT("CGLIB$$"), SLICE_INIT("HibernateProxy$"),
                                          SLICE_INIT("ByteBuddy$")};
    static const slice counted[] = {SLICE_INIT("Proxy"), SLICE_INIT("proxy"), SLICE_INIT("lambda_method"),
                                    SLICE_INIT("DisplayClass")};
    if (ascii_is_digit(word.ptr[0]) || is_hash(word)) return SLICE("");
    for (size_t i = 0; i < COUNT(before_random); i++) {
        if (ends_with(before, before_random[i])) return SLICE("");
    }
    if (!ascii_is_digit(word.ptr[word.len - 1])) return word;
    slice stem = word;
    while (stem.len && (ascii_is_digit(stem.ptr[stem.len - 1]) || stem.ptr[stem.len - 1] == '_')) stem.len--;
    bool generated = slice_starts_with(slice_tail(word, stem.len), SLICE("__")); /* By C#, or for a Rails template. */
    for (size_t i = 0; i < COUNT(counted); i++) generated |= ends_with(stem, counted[i]);
    return generated ? stem : word;
}

static void put_frame(buffer *out, slice frame) {
    if (!buffer_reserve(out, frame.len + 1)) return;
    for (size_t i = 0; i < frame.len;) {
        size_t start = i;
        if (!is_alphanumeric(frame.ptr[i])) {
            out->data[out->len++] = frame.ptr[i++];
            continue;
        }
        while (i < frame.len && is_alphanumeric(frame.ptr[i])) i++;
        buffer_append(out, lasting_part(slice_head(frame, start), (slice){frame.ptr + start, i - start}));
    }
    out->data[out->len++] = '\n';
}

static bool is_go_place(slice line, slice frame) { return line.ptr[0] == '\t' && slice_contains(frame, SLICE(".go:")); }

static bool is_cut(slice stack) { return stack.len == GO_CUT_BYTES && slice_starts_with(stack, SLICE("goroutine ")); }

static void put_frames(buffer *out, slice stack) {
    size_t left = is_cut(stack) ? GO_CUT_FRAMES : SIZE_MAX;
    slice previous = SLICE("");
    for (slice line; left && slice_next(&stack, '\n', &line); previous = line) {
        slice frame = frame_of(slice_trim(line));
        if (frame.len == 0) continue;
        if (is_go_place(line, frame)) {
            put_frame(out, before_last(slice_trim(previous), '('));
            frame = before_last(frame, ':');
        }
        put_frame(out, frame);
        left--;
    }
}

/* Hashes a stack from its first frame on, leaving out the message before it, so that stacks with the same hash have the
 * same frames. Returns 0 if there are no frames. */
static uint64_t hash_from_first_frame(slice stack, uint64_t seed) {
    slice rest = stack, previous = slice_head(stack, 0);
    for (slice line; slice_next(&rest, '\n', &line); previous = line) {
        slice frame = frame_of(slice_trim(line));
        if (frame.len == 0) continue;
        const char *start = is_go_place(line, frame) ? previous.ptr : line.ptr;
        return hash_seeded(slice_tail(stack, (size_t)(start - stack.ptr)), seed + is_cut(stack)) | 1;
    }
    return 0;
}

static bool is_token_part(char c) { return is_alphanumeric(c) || c == '-' || c == '.' || c == ':' || c == '@'; }

/* The length of the quoted value that starts `text`, or 0. */
static size_t quoted_length(slice text) {
    enum { QUOTED_MAX = 4096 }; /* So that many stray quotes cost linear time. */
    char quote = text.ptr[0];
    if (quote != '"' && quote != '\'' && quote != '`') return 0;
    const char *end = memchr(text.ptr + 1, quote, MIN(text.len - 1, QUOTED_MAX));
    return end ? (size_t)(end - text.ptr) + 1 : 0;
}

/* Masks quoted values, and every token with a digit in it: numbers, ids, addresses and times. */
static void put_masked(buffer *out, slice message) {
    for (bool after_token = false; message.len;) {
        size_t length = after_token ? 0 : quoted_length(message); /* The apostrophe in "can't" opens nothing. */
        bool masked = length > 0;
        after_token = !masked && is_token_part(message.ptr[0]);
        for (; after_token && length < message.len && is_token_part(message.ptr[length]); length++)
            masked |= ascii_is_digit(message.ptr[length]);
        length = MAX(length, 1);
        buffer_append(out, masked ? SLICE("?") : slice_head(message, length));
        message = slice_tail(message, length);
    }
}

/* The fingerprints of recent stacks. A fault throws the same one again and again, and parsing it costs as much as
 * storing dozens of rows. */
static _Thread_local struct recent { uint64_t key, fingerprint; } recent_stacks[256];

uint64_t fingerprint_v1(slice service, slice type, slice message, slice stack, slice span_name, buffer *scratch) {
    uint64_t hash = hash_seeded(type, hash_seeded(service, 1)), key = 0;
    buffer_clear(scratch);
    /* The stack repeats the message, and a line of that could pass for a frame. */
    if (slice_contains(message, SLICE("\n")) && slice_contains(stack, message)) {
        slice rest = after(stack, message);
        put_frames(scratch, slice_head(stack, stack.len - rest.len - message.len));
        stack = rest;
    } else {
        key = hash_from_first_frame(stack, hash);
    }
    struct recent *slot = &recent_stacks[key >> 56];
    if (key && slot->key == key) return slot->fingerprint;
    put_frames(scratch, stack);
    if (scratch->len == 0) {
        put_masked(scratch, message);
        hash = hash_seeded(span_name, hash);
    }
    uint64_t fingerprint = hash_seeded(buffer_slice(scratch), hash);
    if (key && !scratch->failed) *slot = (struct recent){key, fingerprint};
    return fingerprint;
}
