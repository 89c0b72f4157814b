/* macros.h: the few macros that every layer uses. */
#pragma once

#include <assert.h>
#include <stddef.h>

/* <sys/param.h>, which libuv includes, has its own with the same meaning. */
#undef MIN
#undef MAX

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(x, low, high) MIN(MAX(x, low), high)
#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define SWAP(a, b)                                                                                                     \
    do {                                                                                                               \
        __typeof__(a) swapped_ = (a);                                                                                  \
        (a) = (b);                                                                                                     \
        (b) = swapped_;                                                                                                \
    } while (0)

/* For qsort: -1, 0 or 1, with no overflow. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* Follows a switch that returns for every value of its enum. Such a switch has no default, so that the compiler names
 * it when the enum gains a value. */
#define UNREACHABLE() abort_unreachable(__FILE__, __LINE__)
_Noreturn void abort_unreachable(const char *file, int line);
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "wire and stored integers are copied, not swapped");
_Static_assert(sizeof(size_t) == 8, "sizes and file offsets share one type");

/* For a function that only prefetches. GCC finds that it has no effect, and drops any call that it has not inlined. */
#define PREFETCHER static inline __attribute__((always_inline)) void
