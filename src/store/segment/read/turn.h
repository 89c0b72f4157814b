/* turn.h: has readers take turns with the memory for decoded row groups, so that many queries at once wait for a moment
 * and do not fail. For this folder only.
 *
 * Turns are given in order of arrival, for as many row groups as fit in half of the memory for queries, and always for
 * two. A turn that lasts long stops counting, so no query waits for one whose filter is slow or whose sink is blocked.
 *
 * A row group that was written under a higher memory limit may not fit at all, and must still be readable. Such
 * *oversized* ones are read outside the budget, and so have a queue of their own: they go one at a time, or two while
 * one lasts long. */
#pragma once

#include "base/budget.h"
#include "base/cancel.h"

/* A turn of zeros is not taken. It must not move while it is. */
typedef struct reading_turn {
    struct reading_turn *next;
    size_t bytes;      /* It is 0 unless the turn is taken. */
    bool is_oversized; /* What is read in this turn is not to be charged. */
    int64_t counts_until_ns;
} reading_turn;

/* Ends the turn before, if any, and waits for one in which to use about so many bytes of the budget. It fails only if
 * the query is cancelled. Either way reading_turn_end must follow. */
bool reading_turn_take(reading_turn *turn, const budget *from, size_t bytes, const cancel *stop, error *err);
/* It does nothing unless the turn is taken. */
void reading_turn_end(reading_turn *turn);
