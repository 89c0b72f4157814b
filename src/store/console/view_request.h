/* view_request.h: how the worker asks for the rows of a view, and how the server reads that. */
#pragma once

#include "store/console/pruning.h"
#include "store/scan.h"

/* A query can read this many keys without the JSON around them. A set of them has a bit for each. */
#define VIEW_KEYS_MAX 64
#define VIEW_KEY_MAX_BYTES KIB
typedef uint64_t key_set;

/* A column at this place is in no view. It holds an integer that tells a row from all others, in every request. */
#define VIEW_ROW_ID (VIEW_COLUMNS_MAX - 1)

typedef struct {
    signal_kind signal;
    uint64_t columns; /* It has a bit for each column that is wanted, by its place. */
    /* If a wanted column has keys here, the query takes nothing from it but attr() of those. Its cells may then be
     * packed members (members.h) in the place of JSON. */
    key_set keys_of_column[VIEW_COLUMNS_MAX];
    slice keys[VIEW_KEYS_MAX]; /* They are numbered alike in all of a query's requests. */
    slice condition;           /* It is as condition.h says. */
} view_request;

void view_request_write(buffer *out, const view_request *request);

/* Reads a request that is not trusted, and borrows from it. It gives the scan for it too, which is the one of `views`
 * for its signal, narrowed by its condition. That scan's filter lives in `memory`. */
bool view_request_read(slice bytes, const scan views[static SIGNAL_COUNT], arena *memory, view_request *request,
                       scan *narrowed, error *err);

static inline bool view_request_wants(const view_request *request, size_t column) {
    return request->columns >> column & 1;
}

/* Returns the number of the lowest key or column in a set that is not empty. */
static inline size_t lowest_of_set(uint64_t set) { return (size_t)__builtin_ctzll(set); }
