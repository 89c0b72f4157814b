#include "store/sqlite/write/inventory.h"

#include "store/sqlite/part/gaps.h"

static bool measure_file(sqlite_inventory *out, db *d, error *err) {
    int64_t page_bytes, pages, free_pages;
    if (!db_number(d, "PRAGMA page_size", &page_bytes, err) || !db_number(d, "PRAGMA page_count", &pages, err) ||
        !db_number(d, "PRAGMA freelist_count", &free_pages, err))
        return false;
    out->page_bytes = (size_t)page_bytes;
    out->file_bytes = (size_t)(pages * page_bytes);
    out->free_bytes = (size_t)(free_pages * page_bytes);
    return true;
}

static bool read_totals(sqlite_inventory *out, db *d, error *err) {
    /* The bounds keep a damaged row from being used as an index. */
    db_query q =
        DB_QUERY(d, "SELECT * FROM totals WHERE part_count > 0 AND signal BETWEEN 0 AND ? AND holds BETWEEN 0 AND ?",
                 SIGNAL_COUNT - 1, PART_CONTENT_COUNT - 1);
    while (db_next(&q)) {
        part_totals totals = {
            .project = db_int(&q, 0),
            .signal = db_int(&q, 1),
            .content = db_int(&q, 2),
            .parts = db_int(&q, 3),
            .rows = db_int(&q, 4),
            .bytes = db_int(&q, 5),
        };
        out->content_bytes[totals.content] += (size_t)totals.bytes;
        BUFFER_PUSH(&out->totals, totals);
    }
    return db_end(&q, buffer_ok(&out->totals, err), err);
}

bool sqlite_inventory_measure(sqlite_inventory *inventory, db *d, error *err) {
    sqlite_inventory next = {0};
    bool ok = measure_file(&next, d, err) && gaps_count_losses(d, &next.losses, err) && read_totals(&next, d, err);
    if (ok) SWAP(*inventory, next);
    sqlite_inventory_free(&next);
    return ok;
}

void sqlite_inventory_free(sqlite_inventory *inventory) { buffer_free(&inventory->totals); }
