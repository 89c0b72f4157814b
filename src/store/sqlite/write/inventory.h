/* inventory.h: how much the database holds, as one connection last saw it. The writer measures it after every step of a
 * transaction, and decides from it what maintenance is due. */
#pragma once

#include "store/sqlite/part/parts.h"

/* A row of the table `totals`: all the parts that have one project, signal and content. */
typedef struct {
    int64_t project, signal, content;
    int64_t parts, rows, bytes;
} part_totals;

/* It starts as zero, and only sqlite_inventory_measure changes it. */
typedef struct {
    buffer totals;                            /* It holds those part_totals that count at least one part. */
    size_t content_bytes[PART_CONTENT_COUNT]; /* The bytes of all blobs, by what their parts hold. */
    size_t page_bytes;
    size_t file_bytes; /* The size that the database file will have after the next checkpoint. */
    size_t free_bytes; /* The share of `file_bytes` that is in free pages. */
    size_t losses;     /* How many gaps damage has left. */
} sqlite_inventory;

/* Replaces the inventory with what `d` sees now, in its transaction if it has one. A failure leaves it as it was. */
bool sqlite_inventory_measure(sqlite_inventory *inventory, db *d, error *err);
void sqlite_inventory_free(sqlite_inventory *inventory);

static inline size_t sqlite_inventory_count(const sqlite_inventory *inventory) {
    return BUFFER_COUNT(&inventory->totals, part_totals);
}

/* The signal and the content of the result are valid values of their enums. */
static inline part_totals sqlite_inventory_at(const sqlite_inventory *inventory, size_t index) {
    assert(index < sqlite_inventory_count(inventory));
    return BUFFER_ITEMS(&inventory->totals, part_totals)[index];
}
