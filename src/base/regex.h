/* regex.h: regular expressions, in the syntax of RE2, which Go and PromQL share. Matching takes linear time.
 *
 * A compiled pattern is for one thread, because it builds its automaton as it matches. So each worker compiles its own,
 * which takes some tens of microseconds. Patterns and texts are UTF-8. A malformed byte of a text matches nothing, not
 * even a dot, but a search goes on behind it.
 *
 * Matching cannot report that it was cancelled or reached a bound. It then finds no match, now or later, so call
 * regex_ok before trusting the results. */
#pragma once

#include "base/budget.h"
#include "base/cancel.h"
#include "base/slice.h"

#define REGEX_PATTERN_MAX_BYTES 8192
/* A letter takes one instruction, a dot eight, \pL about 1,200, and x{100} a hundred times as many as x. */
#define REGEX_INSTRUCTIONS_MAX 20000
#define REGEX_GROUPS_MAX 100
/* These are \pL, \p{Greek} and the like. */
#define REGEX_UNICODE_CLASSES_MAX 64
/* A step is one instruction on one byte. Nothing can interrupt the finding of groups, so a match whose groups may take
 * more steps than this is ERR_LIMIT. Each group counts as four more instructions, so a pattern of 100 in all may
 * capture in a match of 50KB. */
#define REGEX_STEPS_MAX ((size_t)5000000)

typedef struct regex regex;

/* Compiles a pattern, and charges the account for all the memory that it may come to use: 1 MiB for most patterns, and
 * at most 10. A mistake in it is ERR_INVALID, with its cause and place. `stop` may be NULL. */
bool regex_compile(slice pattern, account *memory, const cancel *stop, regex **out, error *err);
/* It also takes NULL. */
void regex_free(regex *r);
/* Fails if any match so far was cancelled, ran out of memory or passed REGEX_STEPS_MAX. */
bool regex_ok(const regex *r, error *err);

/* Whether the pattern matches somewhere in the text. */
bool regex_search(regex *r, slice text);
/* Whether the pattern matches the text from its start to its end. */
bool regex_matches_whole(regex *r, slice text);

/* Groups are numbered from 1, in the order of their opening brackets. */
size_t regex_group_count(const regex *r);
/* Returns the name of a group that is written (?P<name>...) or (?<name>...), and otherwise an empty text. No two groups
 * have the same name. It lasts as long as the compiled pattern. */
slice regex_group_name(const regex *r, size_t group);

/* Finds the leftmost match. `groups` has room for regex_group_count + 1 items, and gets the whole match and then each
 * group, as parts of the text. A group that took no part in the match has NULL for its `ptr`. */
bool regex_capture(regex *r, slice text, slice *groups);
