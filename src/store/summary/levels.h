/* levels.h: a summary at several resolutions of time. The native store and SQLite both keep theirs in this form.
 *
 * A level divides time into blocks of one width. A block holds cells, each of which stands for the block's rows of one
 * group or series, and it knows the first and last time of those rows. A query uses a block when all of its rows are in
 * the query's range and in one of its steps. Failing that it uses the finer blocks inside it, and in the end the rows
 * themselves. So every answer is exact, for any range and step. */
#pragma once

#include "base/table.h"
#include "store/scan.h"

#define LEVEL_COUNT 6
/* The place of an hour among the widths. */
#define LEVEL_OF_HOURS 4
/* The widths that a level can have, from the finest. Each divides the next, so that blocks nest. */
extern const int64_t level_widths_ns[LEVEL_COUNT];

/* Returns the end of the block of this width that has the time. */
static inline int64_t level_block_end(int64_t time_ns, int64_t width_ns) {
    int64_t start_ns = time_ns - time_ns % width_ns;
    return start_ns > INT64_MAX - width_ns ? INT64_MAX : start_ns + width_ns;
}

/* ---- Choosing the levels that are worth their size ---- */

/* Counts the cells that each level would have. Start with zeros. For each group or series, call
 * level_planner_start_group, and then level_planner_count for each of its rows in order of time. */
typedef struct {
    size_t rows;
    size_t cells[LEVEL_COUNT];
    int64_t ends_ns[LEVEL_COUNT]; /* The end of the block that the group's last row is in. */
} level_planner;

static inline void level_planner_start_group(level_planner *planner) {
    memset(planner->ends_ns, 0, sizeof planner->ends_ns);
}

static inline void level_planner_count(level_planner *planner, int64_t time_ns) {
    planner->rows++;
    for (size_t i = 0; i < LEVEL_COUNT && time_ns >= planner->ends_ns[i]; i++) {
        planner->cells[i]++;
        planner->ends_ns[i] = level_block_end(time_ns, level_widths_ns[i]);
    }
}

/* As `rows_per_cell`, this rules out every level that is finer than hours. */
#define LEVELS_FROM_HOURS ((size_t)UINT32_MAX)

/* Chooses the levels whose cells stand for at least `rows_per_cell` rows on average, and are at most half as many as
 * those of the next finer one. At least one is an hour or finer. It sets their widths, from the coarsest, and returns
 * how many. */
size_t level_planner_choose(const level_planner *planner, size_t rows_per_cell, int64_t widths_ns[static LEVEL_COUNT]);

/* ---- Writing a level ---- */

typedef struct {
    int64_t min_ns, max_ns; /* The times of its first and last row. */
    buffer cells;
    int64_t previous[4]; /* Numbers of the cell before, from which the next stores its differences. They start at 0. */
} level_block;

typedef struct {
    int64_t width_ns;
    table blocks;
} level_writer;

/* The width must be one of level_widths_ns. */
void level_writer_init(level_writer *w, int64_t width_ns);
/* Returns the block to which to append a cell whose rows have these times, or NULL without memory. */
level_block *level_writer_block(level_writer *w, int64_t first_ns, int64_t last_ns);
/* Appends the blocks to `out` in order of time, and frees the writer. A lack of memory is remembered in `out`. */
void level_writer_encode(level_writer *w, buffer *out);

/* ---- Reading ---- */

/* A range of time that a query reads in one way: from the cells of a block, or from rows. */
typedef struct {
    int64_t from_ns, to_ns;
    bool raw; /* The rows must be read, and `cells` is empty. */
    slice cells;
} level_piece;

/* Reads the next block of an encoded level. Returns false at the end, or with `r->broken` set if it is malformed. */
bool level_next_block(pb_reader *r, level_piece *block);

/* Returns whether the piece lies within the range, and within one step unless `step_ns` is 0. */
static inline bool level_piece_fits(const level_piece *p, int64_t from_ns, int64_t to_ns, int64_t step_ns) {
    return p->from_ns >= from_ns && p->to_ns <= to_ns &&
           (step_ns == 0 || p->from_ns / step_ns == (p->to_ns - 1) / step_ns);
}
