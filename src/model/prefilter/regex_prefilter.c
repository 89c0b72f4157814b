/* Reads a pattern that RE2 has accepted, to learn what its matches must hold. RE2's own prefilter knows only literals,
 * and in logs `\d{4}ms` or `status=5\d\d` is told from most lines by its classes.
 *
 *     choice   = sequence { "|" sequence }
 *     sequence = { flags | atom [ repeat ] }
 *
 * An atom that it does not care to understand stands for any text. At syntax that is in doubt it gives up. */
#include "base/text.h"
#include "base/utf8.h"
#include "model/prefilter/fragment.h"

/* Each level of groups keeps a few fragments on the stack. */
#define DEPTH_MAX 8
#define ASCII_COUNT 128

typedef struct {
    slice rest;
    bool is_quoted; /* It is between \Q and \E. */
    bool ignores_case;
    bool is_exact; /* No needle takes a text that its part of the pattern would not match. */
    bool gave_up;
    prefilter *out;

    /* Whole words are the letters and digits between two separators, outside all groups. */
    buffer *words;
    size_t word_start; /* Where in `words` the one that is being read starts. */
    bool is_after_separator;
} pattern_reader;

typedef struct {
    fragment known;
    char word_character; /* It is 0 unless the atom is one letter or digit of ASCII. */
    bool is_separator;   /* No word goes on across it. */
} atom;

static bool take(pattern_reader *r, const char *text) {
    if (!slice_starts_with(r->rest, slice_of(text))) return false;
    r->rest = slice_tail(r->rest, strlen(text));
    return true;
}

static slice take_through(pattern_reader *r, char last) {
    slice before = SLICE("");
    slice_next(&r->rest, last, &before);
    return before;
}

static bool is_at_one_of(const pattern_reader *r, const char *bytes) {
    return r->rest.len && r->rest.ptr[0] && strchr(bytes, r->rest.ptr[0]);
}

/* Takes one character, or an escape that stands for one. */
static uint32_t take_character(pattern_reader *r) {
    static const char letters[] = "aftnrv", controls[] = "\a\f\t\n\r\v";
    bool is_escape = !r->is_quoted && take(r, "\\");
    r->gave_up |= r->rest.len == 0;
    uint32_t code_point = r->gave_up ? 0 : utf8_next(&r->rest);
    if (!is_escape || !ascii_is_alphanumeric((char)code_point)) return code_point;
    const char *letter = strchr(letters, (char)code_point);
    if (letter) return (uint32_t)controls[letter - letters];
    uint8_t byte = 0;
    r->gave_up |= code_point != 'x' || !text_from_hex(slice_head(r->rest, 2), &byte, 1);
    r->rest = slice_tail(r->rest, 2);
    return byte;
}

/* ---- Classes ---- */

typedef struct {
    bool has[ASCII_COUNT];
    bool is_wide; /* It may have any character. */
} character_set;

static void add_range(character_set *set, uint32_t low, uint32_t high) {
    set->is_wide |= high >= ASCII_COUNT;
    for (uint32_t c = low; c <= high && c < ASCII_COUNT; c++) set->has[c] = true;
}

/* Takes a class that is written as an escape, such as \d or \p{Greek}, if there is one. */
static bool take_class_escape(pattern_reader *r, character_set *set) {
    static const char *const classes[][2] = {{"\\d", "09"}, {"\\w", "09AZ__az"}, {"\\s", "\t\n\f\r  "}};
    for (size_t i = 0; i < COUNT(classes); i++) {
        if (!take(r, classes[i][0])) continue;
        for (const char *range = classes[i][1]; *range; range += 2)
            add_range(set, (uint8_t)range[0], (uint8_t)range[1]);
        return true;
    }
    if (take(r, "\\p{") || take(r, "\\P{")) {
        take_through(r, '}');
    } else if (take(r, "\\p") || take(r, "\\P")) {
        take_character(r);
    } else if (!take(r, "\\D") && !take(r, "\\W") && !take(r, "\\S")) {
        return false;
    }
    set->is_wide = true;
    return true;
}

/* Takes what follows an opening square bracket. */
static void take_brackets(pattern_reader *r, character_set *set) {
    set->is_wide = take(r, "^");
    for (bool is_first = true; !r->gave_up && (is_first || !take(r, "]")); is_first = false) {
        if (slice_starts_with(r->rest, SLICE("[:")) && slice_contains(slice_tail(r->rest, 2), SLICE(":]"))) {
            take_through(r, ']');
            set->is_wide = true;
        } else if (!take_class_escape(r, set)) {
            uint32_t low = take_character(r);
            bool is_range = !slice_starts_with(r->rest, SLICE("-]")) && take(r, "-");
            add_range(set, low, is_range ? take_character(r) : low);
        }
    }
}

static void make_class(pattern_reader *r, const character_set *set, atom *out) {
    fragment_of_anything(&out->known);
    if (set->is_wide) return;
    char members[ASCII_COUNT];
    size_t count = 0;
    out->is_separator = true;
    for (unsigned c = 0; c < ASCII_COUNT; c++) {
        bool is_folded = r->ignores_case && ascii_is_letter((char)c);
        if (!set->has[c] && !(is_folded && set->has[c ^ ('a' - 'A')])) continue;
        members[count++] = (char)c;
        out->is_separator &= !ascii_is_alphanumeric((char)c);
        if (is_folded && !prefilter_spell_in_any_case(r->out, c, &(needle){0}, &r->is_exact)) r->gave_up = true;
    }
    r->gave_up |= count == 0;
    if (r->gave_up) return;
    byte_class around = byte_class_around((slice){members, count});
    r->is_exact &= byte_class_size(around) == count;
    needle n = {0};
    needle_append(&n, around);
    fragment_of_needle(&out->known, &n);
}

/* ---- Atoms ---- */

static void make_literal(pattern_reader *r, uint32_t code_point, atom *out) {
    char bytes[UTF8_BYTES_MAX];
    needle n = needle_of(utf8_spell(code_point, bytes));
    if (r->ignores_case && !prefilter_spell_in_any_case(r->out, code_point, &n, &r->is_exact)) r->gave_up = true;
    fragment_of_needle(&out->known, &n);
    if (code_point >= ASCII_COUNT) {
        r->is_exact &= !r->ignores_case; /* A few characters are one letter to words, and two to RE2. */
    } else if (ascii_is_alphanumeric((char)code_point)) {
        out->word_character = (char)code_point;
    } else {
        out->is_separator = true;
    }
}

/* Takes the flags that follow "(?", up to a colon or the closing bracket. */
static void take_flags(pattern_reader *r) {
    for (bool is_on = true; is_at_one_of(r, "imsU-"); r->rest = slice_tail(r->rest, 1)) {
        if (r->rest.ptr[0] == '-') is_on = false;
        if (r->rest.ptr[0] == 'i') r->ignores_case = is_on;
    }
}

static void read_choice(pattern_reader *r, unsigned depth, fragment *out);

/* Reads what follows an opening bracket. Returns false if that only sets flags for the rest of the group around it. */
static bool read_group(pattern_reader *r, unsigned depth, fragment *out) {
    bool ignored_case = r->ignores_case;
    if (take(r, "?P<") || take(r, "?<")) {
        take_through(r, '>');
    } else if (take(r, "?")) {
        take_flags(r);
        if (take(r, ")")) return false;
        r->gave_up |= !take(r, ":");
    }
    r->gave_up |= depth == DEPTH_MAX;
    read_choice(r, depth + 1, out);
    r->gave_up |= !take(r, ")");
    r->ignores_case = ignored_case;
    return true;
}

/* Takes a count as RE2 does, which reads a brace before any other number as itself. */
static bool take_count(pattern_reader *r, size_t *count) {
    size_t digits = 0;
    while (digits < r->rest.len && ascii_is_digit(r->rest.ptr[digits])) digits++;
    uint64_t number;
    if (digits > 4 || (digits > 1 && r->rest.ptr[0] == '0') || !text_to_u64(slice_head(r->rest, digits), &number))
        return false;
    *count = number;
    r->rest = slice_tail(r->rest, digits);
    return true;
}

static bool take_braces(pattern_reader *r, size_t *least, size_t *most) {
    slice start = r->rest;
    if (take(r, "{") && take_count(r, least)) {
        *most = *least;
        if (take(r, ",") && !take_count(r, most)) *most = REPEATS_UNBOUNDED;
        if (take(r, "}")) return true;
    }
    r->rest = start;
    return false;
}

static bool take_repeat(pattern_reader *r, size_t *least, size_t *most) {
    if (r->is_quoted) return false;
    if (is_at_one_of(r, "*+?")) {
        *least = r->rest.ptr[0] == '+';
        *most = r->rest.ptr[0] == '?' ? 1 : REPEATS_UNBOUNDED;
        r->rest = slice_tail(r->rest, 1);
    } else if (!take_braces(r, least, most)) {
        return false;
    }
    take(r, "?"); /* To be lazy changes which match is found, but not whether one is. */
    return true;
}

static bool take_assertion(pattern_reader *r, atom *out) {
    /* RE2's \b knows only ASCII, so it may be inside one of our words. */
    out->is_separator = take(r, "^") || take(r, "$") || take(r, "\\A") || take(r, "\\z");
    if (!out->is_separator && !take(r, "\\b") && !take(r, "\\B")) return false;
    r->is_exact = false;
    fragment_of_needle(&out->known, &(needle){0});
    return true;
}

/* Returns false if what it took was no atom. */
static bool read_atom(pattern_reader *r, unsigned depth, atom *out) {
    out->word_character = 0;
    out->is_separator = false;
    character_set set = {0};
    if (r->is_quoted || take(r, "\\Q")) {
        r->is_quoted = r->rest.len && !take(r, "\\E");
        if (!r->is_quoted) return false;
        make_literal(r, take_character(r), out);
        r->is_quoted = !take(r, "\\E");
    } else if (take_repeat(r, &(size_t){0}, &(size_t){0})) { /* It reaches back across flags or an empty quotation. */
        r->gave_up = true;
        return false;
    } else if (take(r, "(")) {
        return read_group(r, depth, &out->known);
    } else if (take(r, ".")) {
        fragment_of_anything(&out->known);
    } else if (take(r, "[")) {
        take_brackets(r, &set);
        make_class(r, &set, out);
    } else if (take_class_escape(r, &set)) {
        make_class(r, &set, out);
    } else if (!take_assertion(r, out)) {
        make_literal(r, take_character(r), out);
    }
    return true;
}

/* ---- Sequences and choices ---- */

static void note_words(pattern_reader *r, char word_character, bool is_separator) {
    if (word_character && r->is_after_separator) {
        buffer_byte(r->words, word_character);
        return;
    }
    if (is_separator && r->words->len > r->word_start) {
        buffer_byte(r->words, ' ');
        r->word_start = r->words->len;
    }
    r->words->len = r->word_start;
    r->is_after_separator = is_separator;
}

static bool ends_sequence(const pattern_reader *r) {
    return r->rest.len == 0 || (!r->is_quoted && is_at_one_of(r, "|)"));
}

static void read_sequence(pattern_reader *r, unsigned depth, fragment *out) {
    fragment_of_needle(out, &(needle){0});
    for (bool is_first = true; !r->gave_up && !ends_sequence(r);) {
        atom next;
        if (!read_atom(r, depth, &next)) continue;
        size_t least, most;
        if (take_repeat(r, &least, &most)) {
            /* Wherever a pattern matches, it also does with the fewest copies of what is at either end. */
            if (depth == 0 && (is_first || ends_sequence(r))) most = least;
            fragment_repeat(&next.known, least, most);
            next.word_character = 0;
            next.is_separator &= least > 0;
        }
        fragment_concatenate(out, &next.known);
        is_first = false;
        if (depth == 0) note_words(r, next.word_character, next.is_separator);
    }
}

static void read_choice(pattern_reader *r, unsigned depth, fragment *out) {
    read_sequence(r, depth, out);
    while (!r->gave_up && take(r, "|")) {
        fragment other;
        read_sequence(r, depth, &other);
        fragment_alternate(out, &other);
        if (depth == 0) r->word_start = r->words->len = 0;
    }
}

void prefilter_of_regex(slice pattern, prefilter *out, buffer *whole_words) {
    assert(whole_words->len == 0);
    *out = (prefilter){0};
    pattern_reader r = {.rest = pattern, .is_exact = true, .out = out, .words = whole_words};
    fragment all;
    read_choice(&r, 0, &all);
    r.gave_up |= r.rest.len > 0;
    whole_words->len = r.gave_up ? 0 : r.word_start;
    if (r.gave_up) return;
    out->set_count = fragment_best_sets(&all, out->sets, PREFILTER_SETS_MAX);
    if (all.is_whole && r.is_exact && out->set_count == 1) out->proof = PROOF_ANYWHERE;
}
