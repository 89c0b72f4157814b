/* level_reader.h: chooses and reads the blocks of a summary's levels. store/summary/levels.h explains levels.
 *
 * In each function, `levels` is a list of levels from the summary's root, and `pieces` a buffer of level_piece. */
#pragma once

#include "store/segment/read/container_reader.h"
#include "store/summary/levels.h"

/* Fills `pieces`, in order of time, with all of the scan's range that has rows: with the coarsest blocks that fit the
 * range and the step, and with raw pieces where none does. Without `has_rows`, the finest blocks are used even where
 * they do not fit. The `cells` of a block only say where its cells are: pass them to levels_load. */
bool levels_cover(container_reader *file, slice levels, const scan *s, bool has_rows, arena *memory, buffer *pieces,
                  error *err);

/* Keeps the part of each level that was read last, so that a query holds little of a large level at a time. A cache of
 * zeros is empty. Free it before it is used for another file. */
typedef struct {
    struct level_part {
        arena memory;
        slice contents;
        uint64_t offset;
    } of_level[LEVEL_COUNT];
} level_cache;

/* Reads the cells of a block from levels_cover, whose `cells` are given as `listed`. They are kept in `lasting`, or if
 * that is NULL are valid until the next call. */
bool levels_load(level_cache *cache, container_reader *file, arena *lasting, slice listed, slice *cells, error *err);
void level_cache_free(level_cache *cache);

/* Appends to `pieces` every block of the coarsest level that is no wider than `widest_ns`, with its cells loaded into
 * `memory`. */
bool levels_read(container_reader *file, slice levels, int64_t widest_ns, arena *memory, buffer *pieces, error *err);
