/* fragment.h: what is known of the texts that a part of a regular expression matches, and how parts combine. Only this
 * folder includes it. */
#pragma once

#include "model/prefilter/prefilter.h"

#define FRAGMENT_INNER_MAX 3
#define REPEATS_UNBOUNDED SIZE_MAX

/* Every match starts with a needle of `starts`, ends with one of `ends`, and has one of each set of `inner`. A set with
 * the empty needle says nothing. */
typedef struct {
    needle_set starts, ends;
    bool is_whole; /* Those two are the same, and a match is just one of their needles. */
    size_t inner_count;
    needle_set inner[FRAGMENT_INNER_MAX];
} fragment;

/* These make the fragment of just one needle, which may be empty, and one of which nothing is known. */
void fragment_of_needle(fragment *f, const needle *n);
void fragment_of_anything(fragment *f);

/* These turn `f` into `f next`, into `f|other` and into `f{least,most}`. */
void fragment_concatenate(fragment *f, const fragment *next);
void fragment_alternate(fragment *f, const fragment *other);
void fragment_repeat(fragment *f, size_t least, size_t most);

/* Gives the most telling of the fragment's sets, of which `best` has room for `most`. Returns how many there are. */
size_t fragment_best_sets(const fragment *f, needle_set *best, size_t most);
