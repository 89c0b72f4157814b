/* A radix sort from the highest bit in which the times differ. Only its first pass goes through main memory; after that
 * each bucket fits the cache. */
#include "store/segment/write/sort.h"

#include <stdbool.h>
#include <string.h>

#include "base/macros.h"

#define RADIX_BITS 11
/* So few rows are left to the insertion sort. More take at least four bits a level, which bounds the recursion. */
#define FEW_ROWS 16

static unsigned bits_for(uint64_t number) { return 64 - (unsigned)__builtin_clzll(number); }

static void insertion_sort(row_ref *rows, size_t count) {
    for (size_t i = 1; i < count; i++) {
        row_ref next = rows[i];
        size_t at = i;
        for (; at > 0 && rows[at - 1].time_ns > next.time_ns; at--) rows[at] = rows[at - 1];
        rows[at] = next;
    }
}

/* Leaves each row within FEW_ROWS of its place. */
static void distribute(row_ref *rows, row_ref *spare, size_t count) {
    int64_t min_ns = INT64_MAX, max_ns = 0;
    bool sorted = true;
    for (size_t i = 0; i < count; i++) {
        sorted &= rows[i].time_ns >= max_ns;
        min_ns = MIN(min_ns, rows[i].time_ns);
        max_ns = MAX(max_ns, rows[i].time_ns);
    }
    if (sorted) return;
    unsigned differing = bits_for((uint64_t)(max_ns - min_ns));
    unsigned bits = MIN(MIN(bits_for(count), RADIX_BITS), differing);
    unsigned shift = differing - bits;
    size_t buckets = (size_t)1 << bits;
    uint32_t next[(1 << RADIX_BITS) + 1];
    memset(next, 0, (buckets + 1) * sizeof *next);
    for (size_t i = 0; i < count; i++) next[((rows[i].time_ns - min_ns) >> shift) + 1]++;
    for (size_t i = 0; i < buckets; i++) next[i + 1] += next[i];
    for (size_t i = 0; i < count; i++) spare[next[(rows[i].time_ns - min_ns) >> shift]++] = rows[i];
    for (size_t i = 0, start = 0; i < buckets; start = next[i++]) {
        /* The start of `rows` is free now, and stays in the cache from one bucket to the next. */
        if (next[i] - start > FEW_ROWS) distribute(spare + start, rows, next[i] - start);
    }
    memcpy(rows, spare, count * sizeof *rows);
}

void sort_by_time(row_ref *rows, row_ref *spare, size_t count) {
    distribute(rows, spare, count);
    insertion_sort(rows, count);
}
