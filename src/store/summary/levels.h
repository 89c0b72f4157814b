/* levels.h: a summary at several resolutions of time.
 *
 * A level divides time into blocks of one width. A block holds cells, and knows the first and last time of the rows
 * they stand for. A query uses a block when all of those rows are in its range and in one of its steps; failing that,
 * the finer blocks inside it; and in the end the rows themselves. So every answer is exact, for any range and step. */
#pragma once

#include "base/table.h"
#include "store/scan.h"

#define LEVEL_COUNT 6
#define LEVEL_OF_HOURS 4
/* From the finest. Each divides the next. */
extern const int64_t level_widths_ns[LEVEL_COUNT];

static inline int64_t level_block_end(int64_t time_ns, int64_t width_ns) {
    int64_t start_ns = time_ns - time_ns % width_ns;
    return start_ns > INT64_MAX - width_ns ? INT64_MAX : start_ns + width_ns;
}

/* ---- Choosing the levels that pay. Count the rows group by group, and each group's in order of time. ---- */

typedef struct {
    size_t rows;
    size_t cells[LEVEL_COUNT];
    int64_t ends_ns[LEVEL_COUNT];
} level_planner;

static inline void level_planner_start_group(level_planner *c) { memset(c->ends_ns, 0, sizeof c->ends_ns); }

static inline void level_planner_count(level_planner *c, int64_t time_ns) {
    c->rows++;
    for (size_t i = 0; i < LEVEL_COUNT && time_ns >= c->ends_ns[i]; i++) {
        c->cells[i]++;
        c->ends_ns[i] = level_block_end(time_ns, level_widths_ns[i]);
    }
}

/* For `rows_per_cell`: nothing finer than hours. */
#define LEVELS_FROM_HOURS ((size_t)UINT32_MAX)

/* Writes the chosen widths, from the coarsest, and returns how many. */
size_t level_planner_choose(const level_planner *c, size_t rows_per_cell, int64_t widths_ns[static LEVEL_COUNT]);

/* ---- Writing a level ---- */

typedef struct {
    int64_t min_ns, max_ns;
    buffer cells;
    int64_t previous[4]; /* For cells that store differences. They start at 0 in each block. */
} level_block;

typedef struct {
    int64_t width_ns;
    table blocks;
} level_writer;

void level_writer_init(level_writer *w, int64_t width_ns);
/* The block for a cell of these rows; NULL without memory. */
level_block *level_writer_block(level_writer *w, int64_t first_ns, int64_t last_ns);
/* Appends the blocks to `out` in order of time, and frees the writer. */
void level_writer_encode(level_writer *w, buffer *out);

/* ---- Reading ---- */

typedef struct {
    int64_t from_ns, to_ns;
    bool raw; /* Otherwise `cells` stand for these rows. */
    slice cells;
} level_piece;

/* The next block of an encoded level. False at the end, or with `r->broken` set. */
bool level_next_block(pb_reader *r, level_piece *block);

static inline bool level_piece_fits(const level_piece *p, int64_t from_ns, int64_t to_ns, int64_t step_ns) {
    return p->from_ns >= from_ns && p->to_ns <= to_ns &&
           (step_ns == 0 || p->from_ns / step_ns == (p->to_ns - 1) / step_ns);
}
