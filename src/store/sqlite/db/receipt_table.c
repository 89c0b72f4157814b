#include "store/sqlite/db/receipt_table.h"

#include "base/trusted_clock.h"

/* Deletes the receipts that are recent by neither the wall clock nor the trusted one: those from before both, between
 * them, and after both. */
static bool remove_expired(db *d, error *err) {
    int64_t wall_ns = clock_wall_ns(), measured_ns = trusted_clock_measure().time_ns;
    int64_t early_ns = MIN(wall_ns, measured_ns), late_ns = MAX(wall_ns, measured_ns);
    return db_run(DB_QUERY(d, "DELETE FROM receipts WHERE time_ns <= ? OR time_ns BETWEEN ? AND ? OR time_ns >= ?",
                           early_ns - RECEIPT_LIFE_NS, early_ns + RECEIPT_LIFE_NS, late_ns - RECEIPT_LIFE_NS,
                           late_ns + RECEIPT_LIFE_NS),
                  err);
}

bool receipt_table_add(db *d, const engine_write *writes, error *err) {
    assert(db_transaction_of(d) == DB_WRITE_TRANSACTION);
    for (const engine_write *w = writes; w; w = w->next) {
        if (!receipt_is_set(&w->receipt)) continue;
        db_query insert = DB_QUERY(d, "INSERT OR IGNORE INTO receipts VALUES (?, ?)", w->receipt.time_ns);
        db_bind_blob(&insert, 2, SLICE_OF_OBJECT(w->receipt));
        if (!db_run(insert, err)) return false;
    }
    return remove_expired(d, err);
}

bool receipt_table_load(db *d, receipt_set *set, error *err) {
    db_query q = db_query_start(d, "SELECT receipt FROM receipts ORDER BY time_ns");
    while (db_next(&q)) {
        slice bytes = db_text(&q, 0);
        receipt stored;
        if (bytes.len != sizeof stored) continue;
        memcpy(&stored, bytes.ptr, sizeof stored);
        receipt_set_load(set, &stored);
    }
    return db_end(&q, true, err);
}
