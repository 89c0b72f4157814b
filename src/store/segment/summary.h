/* summary.h: the format of a segment's summary, which says what the segment holds and answers most charts without its
 * rows. docs/formats/summary.md describes its bytes.
 *
 * write/summary_writer.h makes a summary, and read/summary_reader.h reads it. The cells of its levels are encoded by
 * store/summary, because the other engines store them too. */
#pragma once

#include "store/segment/columns.h"
#include "store/segment/container.h"

#define SUMMARY_FORMAT ((container_format){{'P', 'T', 'S', 'M'}, 1})

/* The fields of the root. Files hold these numbers. */
enum {
    SUMMARY_SOURCE = 2,
    /* Segments that have rows. */
    SUMMARY_COLUMNS = 1,
    SUMMARY_ROW_GROUPS = 15,
    /* Spans and logs. */
    SUMMARY_KEYS = 3,
    SUMMARY_MORE_KEYS = 4,
    SUMMARY_GROUPS = 5,
    SUMMARY_LEVELS = 6,
    SUMMARY_APDEX = 7,
    SUMMARY_EXCEPTIONS = 8,
    SUMMARY_EXCEPTIONS_CUT = 9,
    SUMMARY_FINGERPRINT_VERSION = 10,
    SUMMARY_ISSUES = 14,
    SUMMARY_DIMENSION = 16,
    /* Points. */
    SUMMARY_METRIC = 11,
    SUMMARY_STREAMS = 12,
    SUMMARY_FAMILIES = 13,
};

/* A group is the spans or logs that are counted together, and its traits are the numbers of its group key. The traits
 * of logs are their severity. Those of spans are these bits, which files hold. A name is folded if the summary did not
 * keep it, and counts such spans under SCAN_OTHER. */
enum {
    TRAIT_KIND_MASK = 7,
    TRAIT_STATUS_SHIFT = 3,
    TRAIT_STATUS_MASK = 3, /* After the shift. */
    TRAIT_FAILED = 1 << 5,
    TRAIT_ENTRY = 1 << 6,
    TRAIT_NAME_FOLDED = 1 << 7,
    TRAIT_ENTRY_FOLDED = 1 << 8,
    TRAIT_MARKS_SHIFT = 9,
    TRAIT_SAMPLED = MARK_SAMPLED << TRAIT_MARKS_SHIFT,
};

/* A dimension is an attribute key by which groups differ too. It has a code of one byte for each group: the number of
 * the value that all the group's records have, from 1, or else one of the two below. */
#define DIMENSIONS_MAX 8
#define DIMENSION_ABSENT 0          /* The records lack the key. */
#define DIMENSION_UNKNOWN UINT8_MAX /* The records may have any value. */

/* The first byte of a block's entry in a level is this if the block's cells follow it. Otherwise it is the place of the
 * level's width in level_widths_ns, from 1, and the cells are in another part. */
#define SUMMARY_CELLS_FOLLOW 0
