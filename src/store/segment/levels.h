/* levels.h: the levels of a segment's summary, as parts of its file. */
#pragma once

#include "store/segment/container.h"
#include "store/summary/levels.h"

/* Puts the level into the file, appends its entry to the list `levels`, and frees the writer. */
void level_writer_finish(level_writer *w, container_writer *file, container_packing how, buffer *levels);

/* Fills `pieces`, in order of time, with all of the scan's range that the list `levels` has rows in. Without
 * `has_rows`, the finest blocks stand in for them even where they do not fit. */
bool levels_cover(container_reader *file, slice levels, const scan *s, bool has_rows, arena *memory, buffer *pieces,
                  error *err);

/* The part of each level that was read last. Zero is empty. Free it before it is used for another file. */
typedef struct {
    struct level_part {
        arena memory;
        slice contents;
        uint64_t offset;
    } of_level[LEVEL_COUNT];
} level_parts;

/* The `cells` of a piece from levels_cover only say where they are, so that a query holds little of a large level at a
 * time. This reads them. They last until the next call, or else as long as `lasting`, which may be NULL. */
bool levels_load(level_parts *held, container_reader *file, arena *lasting, slice listed, slice *cells, error *err);
void level_parts_free(level_parts *held);

/* Appends to `pieces`, with its cells, every block of the coarsest level that is no wider than `widest_ns`. */
bool levels_read(container_reader *file, slice levels, int64_t widest_ns, arena *memory, buffer *pieces, error *err);
