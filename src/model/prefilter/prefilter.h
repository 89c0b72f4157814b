/* prefilter.h: what a text must hold to pass a test, as needles that can be sought in many texts at once.
 *
 * A prefilter rules most texts out, and for the simplest tests it also proves that others pass. The rest are for the
 * test itself to decide. model/block/column_search.h does the searching. */
#pragma once

#include "base/buffer.h"
#include "base/needle.h"

/* Each needle costs a pass over the texts. */
#define NEEDLE_SET_MAX 16
#define PREFILTER_SETS_MAX 4

typedef struct {
    size_t count;
    needle items[NEEDLE_SET_MAX];
} needle_set;

/* Adds a needle unless the set has it. Returns false if there is no room. */
bool needle_set_add(needle_set *set, const needle *n);

/* What follows if a needle of the only set is found in a text. */
typedef enum {
    PROOF_NONE,
    PROOF_ANYWHERE, /* The text passes. */
    PROOF_AT_START, /* It passes if it starts with the needle. */
    PROOF_AT_END,
    PROOF_AS_WORDS, /* It passes unless the needle starts or ends inside a word. */
} prefilter_proof;

/* A text that passes has a needle of every set, or else a detour. With no set, nothing is ruled out. */
typedef struct prefilter {
    needle_set sets[PREFILTER_SETS_MAX];
    size_t set_count;
    /* The rare spellings of the sets' characters that have another length, as the Kelvin sign is of the letter k. */
    needle_set detours;
    /* The test sees through escapes and terminal codes, so those of escaped_needle.h are detours too. Each set then has
     * one needle, of whole characters, none of which is a backslash or a control character. */
    bool sees_through_escapes;
    prefilter_proof proof;
} prefilter;

/* How a search, which ignores case and sees through escapes, reads its text. */
typedef enum {
    SOUGHT_AS_WORDS,
    SOUGHT_AS_SUBSTRING,
    SOUGHT_AS_PIECES,  /* The pieces between its stars occur anywhere, in order. */
    SOUGHT_AS_PATTERN, /* They also cover the start and the end. */
} sought_as;

/* Makes the prefilter of a search for a text that words_fold has folded. */
void prefilter_of_search(slice folded, sought_as how, prefilter *out);

/* Makes that of a pattern that regex_compile accepts. It also appends words that every matching text has as whole
 * words, each with a space after it. */
void prefilter_of_regex(slice pattern, prefilter *out, buffer *whole_words);

/* Whether a text that has only bytes of this alphabet, which is ASCII without a backslash, might pass. */
bool prefilter_allows_alphabet(const prefilter *p, slice alphabet);

/* ---- For the two makers ---- */

/* Gives the needle of a character in any case, and adds its other spellings to the detours. `*is_exact` is cleared if
 * the needle takes more than spellings of it. Returns false if the detours have no room. */
bool prefilter_spell_in_any_case(prefilter *p, uint32_t code_point, needle *out, bool *is_exact);

/* Puts a set among the `*count` in `best`, which has room for `most`, if it is likely to rule out more than those. The
 * most telling comes first. */
void needle_sets_offer(needle_set *best, size_t *count, size_t most, const needle_set *offered);
