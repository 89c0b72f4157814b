/* term_filter.h: finds the rows of a block that match one term. Only block_filter.c includes it. */
#pragma once

#include "model/block/block.h"
#include "model/filter/match.h"

/* Keeps the rows of the selection `*narrowed` for which an expression of `row` holds, and writes them to `out`. Like
 * the loops of column.c, it has no branch to mispredict. */
#define KEEP_IF(narrowed, out, condition)                                                                              \
    do {                                                                                                               \
        size_t kept_ = 0;                                                                                              \
        for (const uint16_t *next_ = (narrowed)->rows, *end_ = next_ + (narrowed)->count; next_ < end_; next_++) {     \
            uint16_t row = *next_;                                                                                     \
            (out)[kept_] = row;                                                                                        \
            kept_ += (condition);                                                                                      \
        }                                                                                                              \
        *(narrowed) = (row_selection){out, kept_};                                                                     \
    } while (0)

#define TERM_COST_MAX 4

/* Returns a rank of what the term costs for each row. */
unsigned term_filter_cost(const filter_term *term);
/* Whether term_filter can keep the rows that match the term, or else those that do not. It can do one at least. */
bool term_filter_can_keep(const filter_term *term, bool wanted);

typedef struct {
    column_block *block;
    matcher *matcher;
    const filter_term *term;
    bool wanted; /* Whether to keep the rows that match, or else those that do not. */
    arena *scratch;
} term_request;

/* Narrows `*rows`. It may write them to `out`, which may be where they were. */
bool term_filter(const term_request *t, row_selection *rows, uint16_t *out, error *err);
