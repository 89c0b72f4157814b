/* words.h: what a word is, and what ignoring case means. The filter and the stored indexes must agree on both.
 *
 * An index holds tokens. A token is a word, except in scripts that do not show where their words end: there it is each
 * pair of neighbouring characters, or a character that stands alone. docs/formats/index.md defines them. */
#pragma once

#include "model/value.h"

/* Each index says which version of these rules made it. Version 1 knew neither escapes nor pairs. */
#define WORDS_VERSION 2

/* Tells whether a character can be part of a word: a letter, a digit or a combining mark. */
bool words_is_part(uint32_t code_point);
/* Whether no word can end between these two characters. */
bool words_are_joined(uint32_t before, uint32_t after);
/* Whether the text holds a character of a script that is written without spaces. Korean has spaces. */
bool words_are_unspaced(slice text);
/* Whether the text is ASCII, and has neither a backslash nor an ESC. */
bool words_are_plain(slice text);
/* Appends the text in one case. Returns what words_are_plain would. */
bool words_fold(buffer *out, slice text);
uint32_t words_fold_character(uint32_t code_point);

#define WORDS_CASES_MAX 8
/* Lists the characters that fold to the same as this one, with what they fold to first. Returns how many there are. */
size_t words_list_cases(uint32_t code_point, uint32_t cases[static WORDS_CASES_MAX]);

/* Appends the tokens of the text as it stands, in one case and with one or more NULs between them. */
void words_split(buffer *out, slice text);
/* Appends the tokens of the text, and also those of what each layer of its escapes leaves. */
void words_split_unescaped(buffer *out, slice text);

/* Appends the hash of each token that words_split_unescaped would give, as a uint64_t. */
void words_hash(buffer *hashes, slice text);
/* Appends such hashes for all text that a filter can match in a value: each string, and each other scalar as written.
 */
void words_hash_value(buffer *hashes, value v);

/* How the text that is sought lies in a text that matches it. */
typedef enum { WORDS_FIT_EXACTLY, WORDS_FIT_WHOLE, WORDS_FIT_ANYWHERE } words_fit;

/* Whether a token of the text that is sought is also a token of every match. If not, it is a part of one. */
bool words_token_is_required(slice token, words_fit fit);
/* Appends hashes that an index of this version has for every match. There may be none, which rules nothing out. */
void words_hash_required(buffer *hashes, slice sought, words_fit fit, unsigned version);
