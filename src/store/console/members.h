/* members.h: a cell that has only the attributes which a query takes with attr(), in the place of their JSON.
 *
 * It starts with a byte that no UTF-8 has, so no other text can be taken for it. Then it has, for each of those keys
 * that is not NULL, the key's number and the text that attr() gives. */
#pragma once

#include "store/console/view_request.h"

#define MEMBERS_MARK '\xFF'

/* Appends the cell for the values of some keys, which are by the keys' numbers. It appends nothing and returns false if
 * one of them is a value that a database prints in its own way, such as an array. The cell must then be JSON. */
bool members_pack(buffer *out, key_set keys, const value values[static VIEW_KEYS_MAX]);
/* Does the same for the attributes of a source or a series. `names` has the keys by their numbers. */
bool members_pack_pairs(buffer *out, key_set keys, const slice names[static VIEW_KEYS_MAX], value_walk pairs);

static inline bool members_are_packed(slice cell) { return cell.len > 0 && cell.ptr[0] == MEMBERS_MARK; }

/* Finds a key's text in a cell that is packed. */
static inline bool members_find(slice cell, size_t key, slice *out) {
    pb_reader r = {.at = (const uint8_t *)cell.ptr + 1, .end = (const uint8_t *)cell.ptr + cell.len};
    while (pb_more(&r)) {
        bool is_wanted = *r.at++ == key;
        *out = pb_read_bytes(&r);
        if (is_wanted) return true;
    }
    return false;
}
