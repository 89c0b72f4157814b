/* group_entry.h: encodes a group for the summary's list of them. summary.h explains traits. */
#pragma once

#include "store/segment/summary.h"

/* Returns the traits of a record's group, if its names are not folded. */
static inline uint32_t group_traits(const record *row, signal_kind signal) {
    switch (signal) {
    case SIGNAL_SPANS:
        return row->kind | row->status_code << TRAIT_STATUS_SHIFT | row->failed * TRAIT_FAILED |
               (row->entry ? TRAIT_ENTRY : 0) | row->marks << TRAIT_MARKS_SHIFT;
    case SIGNAL_LOGS: return row->severity;
    case SIGNAL_METRICS: break;
    }
    __builtin_unreachable(); /* This runs for every row, so it does not check. */
}

/* Replaces what `out` held with a group's entry, which also tells it from all others but by their dimensions. */
static inline slice group_encode(buffer *out, signal_kind signal, uint32_t source_number, uint64_t traits, slice name,
                                 slice entry) {
    buffer_clear(out);
    pb_write_varint(out, source_number);
    pb_write_varint(out, traits);
    if (signal == SIGNAL_SPANS) {
        pb_write_bytes(out, traits & TRAIT_NAME_FOLDED ? SLICE("") : name);
        pb_write_bytes(out, traits & TRAIT_ENTRY_FOLDED ? SLICE("") : entry);
    }
    return buffer_slice(out);
}
