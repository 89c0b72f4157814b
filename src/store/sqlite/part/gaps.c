#include "store/sqlite/part/gaps.h"

bool gaps_add(db *d, const part *gone, gap_cause cause, error *err) {
    assert(db_transaction_of(d) == DB_WRITE_TRANSACTION);
    int64_t from_ns = cause == GAP_DAMAGE ? gone->min_ns : 0;
    db_query q =
        DB_QUERY(d, "INSERT INTO gaps VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET to_ns = max(to_ns, ?5)",
                 gone->partition.project, gone->partition.signal, cause, from_ns, gone->max_ns + 1);
    return db_run(q, err);
}

bool gaps_add_lost_wal(db *d, int64_t until_ns, error *err) {
    assert(db_transaction_of(d) == DB_WRITE_TRANSACTION);
    /* Each loss has a row of its own, and `from_ns` is all that is left of the primary key to tell them apart. */
    db_query q = DB_QUERY(
        d, "INSERT INTO gaps SELECT ?1, ?1, ?2, coalesce(min(from_ns) - 1, 0), ?3 FROM gaps WHERE project = ?1",
        GAP_ANY, GAP_DAMAGE, until_ns);
    return db_run(q, err);
}

bool gaps_add_to_caveats(db *d, const scan *s, gap_cause removal, error *err) {
    assert(removal != GAP_DAMAGE);
    scan_caveats *out = s->caveats;
    db_query q = DB_QUERY(d, "SELECT cause, from_ns, to_ns FROM gaps WHERE project IN (?1, ?3) AND signal IN (?2, ?3)",
                          s->project, s->signal, GAP_ANY);
    while (db_next(&q)) {
        int64_t cause = db_int(&q, 0), from_ns = db_int(&q, 1), to_ns = db_int(&q, 2);
        if (cause == removal) out->evicted_until_ns = MAX(out->evicted_until_ns, to_ns);
        if (cause == GAP_DAMAGE && scan_overlaps(s, from_ns, to_ns - 1))
            out->damaged_until_ns = MAX(out->damaged_until_ns, to_ns);
    }
    return db_end(&q, true, err);
}

bool gaps_count_losses(db *d, size_t *count, error *err) {
    db_query q = DB_QUERY(d, "SELECT count(*) FROM gaps WHERE cause = ?", GAP_DAMAGE);
    *count = db_next(&q) ? (size_t)db_int(&q, 0) : 0;
    return db_end(&q, true, err);
}

bool gaps_remove_losses(db *d, error *err) {
    assert(db_transaction_of(d) == DB_WRITE_TRANSACTION);
    return db_run(DB_QUERY(d, "DELETE FROM gaps WHERE cause = ?", GAP_DAMAGE), err);
}
