/* Builds, deployments and runtimes put counters, versions and hashes into the names of functions and files. A frame's
 * identity is a hash of the words that are left without those. */
#include "model/exceptions/frame.h"

#include "base/hash.h"
#include "base/scanning.h"
#include "base/text.h"

/* A word of more hex digits than this is a hash, not a name. If it has a decimal digit among them, the length of a
 * short commit id is enough. */
#define HEX_NAME_MAX 15
#define SHORT_COMMIT_DIGITS 7
/* Vite, Rollup and esbuild end a file's name with so many random characters. */
#define BUNDLE_HASH_LENGTH 8

static bool is_hex_hash(slice word) {
    bool any_decimal = false;
    take_prefix(&word, SLICE("h")); /* As Rust writes one. */
    for (size_t i = 0; i < word.len; i++) {
        if (text_hex_digit(word.ptr[i]) < 0) return false;
        any_decimal |= ascii_is_digit(word.ptr[i]);
    }
    return word.len > HEX_NAME_MAX || (any_decimal && word.len >= SHORT_COMMIT_DIGITS);
}

/* Returns the part of a word that stays the same from one build to the next. Digits in a name, as in sha256, do
 * stay. */
static slice lasting_part(slice word) {
    if (ascii_is_digit(word.ptr[0]) || is_hex_hash(word)) return SLICE("");
    if (!ascii_is_digit(word.ptr[word.len - 1])) return word;
    slice stem = word;
    while (stem.len && (ascii_is_digit(stem.ptr[stem.len - 1]) || stem.ptr[stem.len - 1] == '_')) stem.len--;
    /* C# and Rails number what they generate after two underscores. */
    return slice_starts_with(slice_tail(word, stem.len), SLICE("__")) ? stem : word;
}

static uint64_t hash_words(slice text, uint64_t hash) {
    for (slice word; take_name(&text, &word);) {
        word = lasting_part(word);
        if (word.len) hash = hash_seeded(word, hash);
    }
    return hash;
}

/* Whether a compiler adds this word to names. Without such words, a lambda or a coroutine has the name of the function
 * that it is written in. */
static bool is_compilers_word(frame_language language, slice word) {
    switch (language) {
    case LANGUAGE_JVM: return is_any(word, ANY_OF("lambda", "anonfun"));
    case LANGUAGE_DOTNET:
        return (word.len == 1 && ascii_is_lower(word.ptr[0])) || slice_starts_with(word, SLICE("c__DisplayClass")) ||
               slice_equal(word, SLICE("MoveNext"));
    case LANGUAGE_GO: return take_prefix(&word, SLICE("func")) && word.len && ascii_is_digit(word.ptr[0]);
    case LANGUAGE_RUST: return slice_equal(word, SLICE("closure"));
    default: return false;
    }
}

static uint64_t hash_function(const frame *f) {
    uint64_t hash = 0;
    for (slice rest = f->function, word; take_name(&rest, &word);) {
        word = lasting_part(word);
        if (word.len && !is_compilers_word(f->language, word)) hash = hash_seeded(word, hash);
    }
    return hash;
}

/* Whether text looks random. A real word, such as "Settings", has neither a digit nor a capital after its first
 * letter. */
static bool looks_random(slice text) {
    bool random = false;
    for (size_t i = 0; i < text.len; i++) {
        if (!is_name_byte(text.ptr[i]) && text.ptr[i] != '-') return false;
        random |= ascii_is_digit(text.ptr[i]) || (i > 0 && ascii_is_upper(text.ptr[i]));
    }
    return random;
}

/* Removes a bundler's hash from the end of a file's name, which is given without its extension. Only in a browser may a
 * hash be the whole name. */
static slice without_bundle_hash(slice name, bool is_served) {
    if (name.len < BUNDLE_HASH_LENGTH) return name;
    size_t start = name.len - BUNDLE_HASH_LENGTH;
    bool stands_apart = start > 0 ? is_one_of(name.ptr[start - 1], "-._") : is_served;
    return stands_apart && looks_random(slice_tail(name, start)) ? slice_head(name, start) : name;
}

/* Whether a word, in an address that a browser loaded, is a version or a hash of any length. */
static bool is_build_stamp(slice word) {
    enum { SHORT_HASH_MIN = 5, CAPITALS_MIN = 4 };
    size_t digits = 0, hex_digits = 0, capitals = 0, last_letter = 0;
    for (size_t i = 0; i < word.len; i++) {
        digits += ascii_is_digit(word.ptr[i]);
        hex_digits += text_hex_digit(word.ptr[i]) >= 0;
        capitals += ascii_is_upper(word.ptr[i]);
        if (!ascii_is_digit(word.ptr[i])) last_letter = i;
    }
    if (word.len < SHORT_HASH_MIN) return digits > 0 && last_letter == 0 && word.ptr[0] == 'v';
    if (hex_digits == word.len) return digits > 0 || word.len >= SHORT_COMMIT_DIGITS;
    bool only_ends_in_digits = digits == word.len - 1 - last_letter;
    return !only_ends_in_digits || (capitals >= CAPITALS_MIN && 4 * capitals >= word.len);
}

static uint64_t hash_served_name(slice name, uint64_t hash) {
    if (name.len && ascii_is_digit(name.ptr[0])) return hash; /* The bundler numbered it, or named it by its hash. */
    for (slice word; take_name(&name, &word);) {
        if (!is_build_stamp(word)) hash = hash_words(word, hash);
    }
    return hash;
}

/* Whether a deployment named this folder, as with "v1.4.2", "release-7f3a2c1" or "build_8c1d02ab". */
static bool is_release_folder(slice folder) {
    enum { DIGITS_MIN = 4 };
    size_t digits = 0;
    for (size_t i = 0; i < folder.len; i++) digits += ascii_is_digit(folder.ptr[i]);
    return digits >= DIGITS_MIN || (digits > 0 && slice_contains(folder, SLICE(".")));
}

/* Next.js names a folder by a random id of the build. */
static bool is_build_folder(slice folder) {
    enum { BUILD_ID_LENGTH = 21 };
    return is_build_stamp(folder) || (folder.len == BUILD_ID_LENGTH && looks_random(folder));
}

static uint64_t hash_file(const frame *f, uint64_t hash) {
    slice path = f->file;
    bool is_served = STARTS_WITH(path, "http://", "https://");
    if (f->language == LANGUAGE_JAVASCRIPT) {
        if (slice_starts_with(path, SLICE("blob:"))) return hash; /* Each page load makes another address. */
        path = text_before(text_before(path, SLICE("?")), SLICE("#"));
        if (slice_contains(path, SLICE("://"))) path = text_after(text_after(path, SLICE("://")), SLICE("/"));
    }
    slice name = last_part(path, "/\\");
    path.len -= name.len;
    if (f->language == LANGUAGE_JAVASCRIPT) {
        /* A page's own script has the page's address for a file, and that may hold ids. */
        if (is_served && !slice_contains(name, SLICE("."))) return hash;
        for (slice ending = last_part(name, "."); ending.len < name.len; ending = last_part(name, ".")) {
            if (!is_any(ending, ANY_OF("js", "mjs", "cjs", "min", "chunk", "bundle"))) break;
            name.len -= ending.len + 1;
        }
        name = without_bundle_hash(name, is_served);
    }
    for (slice folder; slice_next(&path, slice_contains(path, SLICE("/")) ? '/' : '\\', &folder);) {
        if (!is_release_folder(folder) && !(is_served && is_build_folder(folder))) hash = hash_words(folder, hash);
    }
    return is_served ? hash_served_name(name, hash) : hash_words(name, hash);
}

uint64_t frame_identity(const frame *f) {
    uint64_t hash = hash_function(f);
    switch (f->language) {
    case LANGUAGE_JVM:
    case LANGUAGE_DOTNET:
    case LANGUAGE_GO:
    case LANGUAGE_RUST:
    case LANGUAGE_ELIXIR: return hash; /* A function's name has its module in it. */
    case LANGUAGE_PHP: return f->anonymous ? hash_file(f, hash) : hash;
    case LANGUAGE_PYTHON: return hash_file(f, f->anonymous ? hash_words(f->source, hash) : hash);
    default: return hash_file(f, hash);
    }
}
