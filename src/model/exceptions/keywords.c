#include "model/exceptions/keywords.h"

#include "base/hash.h"
#include "base/scanning.h"
#include "model/exceptions/masking.h"
#include "model/exceptions/vocabulary.h"

#define TOKENS_MAX 16

/* The walk's token, without a full stop or a colon. */
typedef struct {
    slice text;
    word_category kind;
    bool ends_clause;
} word;

static word word_at(const message_walk *walk) {
    word w = {walk->token};
    w.ends_clause = take_suffix(&w.text, SLICE(":")) || take_suffix(&w.text, SLICE(".")) ||
                    slice_starts_with(walk->rest, SLICE("："));
    w.kind = walk->is_value ? WORD_UNKNOWN : vocabulary_category(w.text);
    if (slice_starts_with(walk->rest, SLICE("'t "))) w.kind = w.kind == WORD_AUXILIARY ? WORD_FAULT : WORD_MODAL;
    return w;
}

static bool is_capitalized(slice text) { return text.len && ascii_is_upper(text.ptr[0]); }
static bool is_subject(word w) { return w.kind == WORD_SUBJECT || w.kind == WORD_LABEL; }

/* Goes on to the next word, unless punctuation or something quoted comes first. */
static bool take_next_in_phrase(message_walk *walk, word *w) {
    const char *end = walk->rest.ptr;
    if (w->ends_clause || !masking_next(walk) || walk->is_value || walk->token.ptr > end + 1) return false;
    *w = word_at(walk);
    return true;
}

/* Hashes a word that names a fault together with the one that completes it: "not found", "unknown currency", "failed to
 * charge". */
static uint64_t hash_fault(message_walk walk, word w, uint64_t seed) {
    uint64_t hash = hash_seeded(w.text, seed);
    bool may_be_title = is_capitalized(w.text);
    bool awaits_verb = w.kind == WORD_MODAL || (slice_starts_with(walk.rest, SLICE(" to ")) &&
                                                is_any(w.text, ANY_OF("failed", "Failed", "unable", "Unable")));
    do {
        if (!take_next_in_phrase(&walk, &w)) return hash;
    } while (is_any(w.text, ANY_OF("t", "be", "been", "yet")) || (awaits_verb && is_any(w.text, ANY_OF("to", "not"))));
    if (is_capitalized(w.text) && (awaits_verb || !may_be_title)) return hash;
    return awaits_verb || is_subject(w) || w.kind == WORD_FAULT ? hash_seeded(w.text, hash) : hash;
}

/* Whether a word of this category is a subject, or says what is wrong. */
static bool is_telling(word_category kind) {
    switch (kind) {
    case WORD_SUBJECT:
    case WORD_LABEL:
    case WORD_STATE:
    case WORD_FAULT:
    case WORD_MODAL: return true;
    case WORD_UNKNOWN:
    case WORD_FILLER:
    case WORD_AUXILIARY:
    case WORD_LEAD_IN:
    case WORD_NOUN: return false;
    }
    UNREACHABLE();
}

/* Hashes a message that is one code, such as "CART_EMPTY" or "errors.cart.empty". */
static uint64_t hash_code(slice code, uint64_t hash) {
    for (slice name; take_name(&code, &name);) {
        for (slice part; slice_next(&name, '_', &part);) {
            if (is_telling(vocabulary_category(part))) hash = hash_seeded(part, hash);
        }
    }
    return hash;
}

static slice without_heading(slice line) {
    return STARTS_WITH(line, "runtime error: ", "Error: ", "ERROR: ") ? text_after(line, SLICE(": ")) : line;
}

uint64_t keywords_hash(slice message, uint64_t seed) {
    slice line = without_heading(slice_trim(first_line(slice_head(message, MASKING_MAX_BYTES))));
    message_walk walk = masking_walk(line);
    uint64_t hash = seed, guess = 0;
    bool is_first = true;
    for (size_t tokens = 0; tokens < TOKENS_MAX && masking_next(&walk); tokens++) {
        if (walk.token.len == line.len && !walk.is_value) return hash_code(line, seed);
        word w = word_at(&walk);
        if (is_first && is_subject(w)) hash = hash_seeded(w.text, hash);
        /* In "order 7 is cancelled", the last word may well be a value. */
        if (w.kind == WORD_FAULT || w.kind == WORD_MODAL ||
            (w.kind == WORD_STATE && !is_any(walk.before, ANY_OF("is", "are")))) {
            /* "Bad Request" names a fault, but "Bad Homburg is not served" does so only later. */
            bool may_be_name = is_capitalized(w.text) && (!is_first || is_capitalized(slice_trim(walk.rest)));
            if (!may_be_name) return hash_fault(walk, w, hash);
            if (!guess) guess = hash_fault(walk, w, hash);
        }
        /* What follows is often another program's text, or a user's. */
        if (w.ends_clause || (w.kind == WORD_LEAD_IN && (is_first || !is_capitalized(w.text)))) break;
        is_first &= w.kind == WORD_FILLER;
    }
    return guess ? guess : hash;
}
