/* vocabulary.h: the words that programmers write into error messages, nearly all of them English. Names of people,
 * products and places are endless, but these are few, so a word that is not among them is the likelier to be a value.
 */
#pragma once

#include "base/slice.h"

typedef enum {
    WORD_UNKNOWN,
    WORD_FILLER,    /* "the" */
    WORD_AUXILIARY, /* "is" */
    WORD_LEAD_IN,   /* "for": any text may follow it. */
    WORD_NOUN,      /* "price": it may also be a value, as the name of a field, a table or a product. */
    WORD_SUBJECT,   /* "order": a noun that seldom is. */
    WORD_LABEL,     /* "user": a subject that its value often follows. */
    WORD_STATE,     /* "expired": it says what is wrong, or it is the value of a status. */
    WORD_FAULT,     /* "missing": it says what is wrong. */
    WORD_MODAL,     /* "cannot": so does the word after it, whichever that is. */
} word_category;

/* Looks a word up, whatever the case of its ASCII letters. The plural of any noun is a WORD_NOUN. */
word_category vocabulary_category(slice word);
