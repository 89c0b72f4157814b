/* figures.h: an answer in a form that is the same for every route: a JSON object from labels to numbers, in the order
 * in which the reply gave them. A function here that finds an answer wrong fails with ERR_INVALID. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* A label is cut short to fit into this many bytes. */
#define FIGURES_LABEL_MAX 512
/* This tolerance allows for the rounding of sums, and for no difference in a count below a hundred billion. */
#define FIGURES_ROUNDING 1e-11

/* Adds to the number of a label, which starts at 0. NaN stands for a number that a reply lacks, and equals nothing. It
 * returns false if memory runs out. */
bool figures_add(json_t *figures, double number, const char *label_format, ...) PRINTF_LIKE(3);

/* Fails unless both have the same labels, and each number is within the share `tolerance` of the one that is wanted. */
bool figures_check_all(const json_t *got, const json_t *want, double tolerance, error *why);
/* Fails unless `got` is the `count` largest of `want`, or all of them if there are fewer, with the largest first. Ties
 * may be broken in any way. */
bool figures_check_top(const json_t *got, const json_t *want, size_t count, error *why);
