#include "base/heap.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/mutex.h"

/* Smaller blocks, such as a request's, stay in the heap and are reused, so that they are not mapped and faulted in
 * again. Larger ones go back to the system as soon as they are freed. */
#define OWN_MAPPING_BYTES (16 * MIB)
#define FREE_TOP_BYTES (32 * MIB)
#define SMALL_STEP_BYTES (128 * KIB) /* This is the C library's default. */
#define STEP_MAX_BYTES GIB

static struct {
    mutex lock;
    char *start;    /* NULL until heap_tune. */
    char *huge_end; /* Where it ended when it was last given huge pages, or NULL while it rests. */
    unsigned loans;
} heap = {.lock = MUTEX_INITIALIZER};

static void advise(char *start, const char *end, int advice) {
    if (!heap.start) return;
    start -= (uintptr_t)start % (uintptr_t)getpagesize();
    if (start < end) madvise(start, (size_t)(end - start), advice);
}

void heap_tune(void) {
    /* What one thread frees must serve the next that asks. With a heap for each, every heap would keep its own peak. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
    mallopt(M_TRIM_THRESHOLD, FREE_TOP_BYTES);
    heap.start = sbrk(0);
}

void heap_prefer_huge_pages(size_t step_bytes) {
    if (!heap.start) return;
    mutex_lock(&heap.lock);
    if (heap.loans == 0) {
        char *end = sbrk(0);
        if (!heap.huge_end) mallopt(M_TOP_PAD, (int)MIN(step_bytes, STEP_MAX_BYTES));
        if (end != heap.huge_end) advise(heap.start, end, MADV_HUGEPAGE);
        heap.huge_end = end;
    }
    mutex_unlock(&heap.lock);
}

void heap_prefer_huge_pages_for(void *block, size_t size) {
    if (size >= OWN_MAPPING_BYTES) advise(block, (char *)block + size, MADV_HUGEPAGE);
}

void heap_give_back(void) {
    mutex_lock(&heap.lock);
    if (heap.huge_end) mallopt(M_TOP_PAD, SMALL_STEP_BYTES);
    advise(heap.start, sbrk(0), MADV_NOHUGEPAGE);
    heap.huge_end = NULL;
    mutex_unlock(&heap.lock);
    malloc_trim(0);
}

void heap_begin_lending(void) {
    mutex_lock(&heap.lock);
    heap.loans++;
    mutex_unlock(&heap.lock);
    heap_give_back();
}

void heap_end_lending(void) {
    mutex_lock(&heap.lock);
    heap.loans--;
    mutex_unlock(&heap.lock);
}
