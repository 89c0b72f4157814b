/* heap.h: how the C library's heap takes memory from the system, and gives it back.
 *
 * Rows are written out in another order than they lie in, which misses the TLB at nearly every one, so a busy heap
 * wants huge pages. A resting one must not have them: the kernel would fill the holes that were given back, to make
 * whole pages of what is left. Both are asked for, since systems differ in which they do unasked. All of it is advice,
 * which a kernel without huge pages or another allocator ignores. */
#pragma once

#include <stddef.h>

/* Makes the heap hold little more than the budgets count. Call it before any thread starts. In a program that has not
 * called it, the other functions leave the size of pages alone. */
void heap_tune(void);

/* Asks for huge pages until heap_give_back. Only the heap as it stands can be given them, so from now on it grows by
 * `step_bytes` at a time; call this again as it does, which costs nothing in between. */
void heap_prefer_huge_pages(size_t step_bytes);
/* Asks for huge pages for one block from malloc, which lies outside the heap if it is large. */
void heap_prefer_huge_pages_for(void *block, size_t size);

/* Returns free memory to the system, and forbids huge pages so that the kernel does not fill the holes again. */
void heap_give_back(void);

/* The first gives back, so that another process can have the free memory. Until the second, the heap then takes no
 * huge pages, however busy it seems. */
void heap_begin_lending(void);
void heap_end_lending(void);
