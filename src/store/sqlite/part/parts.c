#include "store/sqlite/part/parts.h"

#include <inttypes.h>

#include "store/sqlite/part/blob.h"

db_query parts_query_partition(db *d, const char *sql, const partition_key *partition) {
    db_query q = DB_QUERY(d, sql, partition->project, partition->signal, partition->day, partition->content);
    db_bind_text(&q, 5, partition->name);
    return q;
}

bool parts_next(db_query *q, part *out) {
    if (!db_next(q)) return false;
    *out = (part){
        .partition.project = db_int(q, 0),
        .partition.signal = db_int(q, 1),
        .partition.day = db_int(q, 2),
        .partition.content = db_int(q, 3),
        .partition.name = db_text(q, 15),
        .first_seq = db_int(q, 4),
        .id = db_int(q, 5),
        .end_seq = db_int(q, 6),
        .min_ns = db_int(q, 7),
        .max_ns = db_int(q, 8),
        .exceptions_min_ns = db_int(q, 9),
        .exceptions_max_ns = db_int(q, 10),
        .rows = db_int(q, 11),
        .weight = db_int(q, 12),
        .bytes = db_int(q, 13),
        .kinds = db_int(q, 14),
    };
    return true;
}

static bool has_valid_enums(const partition_key *key) {
    return key->signal >= 0 && key->signal < SIGNAL_COUNT && key->content >= 0 && key->content < PART_CONTENT_COUNT;
}

static bool add_to_list(part_list *list, part p, error *err) {
    if (!has_valid_enums(&p.partition)) {
        return error_fail(err, ERR_CORRUPT,
                          "the row of part %" PRId64 " in the table `parts` is damaged; restore a backup", p.id);
    }
    if (!arena_keep(&list->names, &p.partition.name) || !BUFFER_PUSH(&list->parts, p)) return error_no_memory(err);
    return true;
}

bool part_list_read(part_list *list, db_query q, error *err) {
    bool ok = true;
    for (part p; ok && parts_next(&q, &p);) ok = add_to_list(list, p, err);
    return db_end(&q, ok, err);
}

void part_list_free(part_list *list) {
    buffer_free(&list->parts);
    arena_free(&list->names);
}

/* `sign` is 1 for a part that is added, and -1 for one that is removed. */
static bool add_to_totals(db *d, const part *p, int64_t sign, error *err) {
    const partition_key *key = &p->partition;
    db_query q = DB_QUERY(d,
                          "INSERT INTO totals VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE"
                          " SET part_count = part_count + ?4, row_count = row_count + ?5, bytes = bytes + ?6",
                          key->project, key->signal, key->content, sign, sign * p->rows, sign * p->bytes);
    return db_run(q, err);
}

bool parts_insert(db *d, const part *p, error *err) {
    const partition_key *key = &p->partition;
    assert(db_transaction_of(d) == DB_WRITE_TRANSACTION);
    assert(part_has(p, BLOB_ROWS) == (key->content != PART_SUMMARY));
    assert(part_has(p, BLOB_ROWS) || part_has(p, BLOB_SUMMARY));
    assert(part_has(p, BLOB_EXCEPTIONS) == (p->exceptions_max_ns != 0));
    db_query q = DB_QUERY(d, "INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", key->project,
                          key->signal, key->day, 0, key->content, p->first_seq, p->id, p->end_seq, p->min_ns, p->max_ns,
                          p->exceptions_min_ns, p->exceptions_max_ns, p->rows, p->weight, p->bytes, p->kinds);
    db_bind_text(&q, 4, key->name); /* This replaces the 0. */
    return db_run(q, err) && add_to_totals(d, p, 1, err);
}

bool parts_remove(db *d, const part *p, error *err) {
    const partition_key *key = &p->partition;
    assert(db_transaction_of(d) == DB_WRITE_TRANSACTION);
    db_query q = DB_QUERY(d,
                          "DELETE FROM parts WHERE project = ? AND signal = ? AND day = ? AND holds = ?"
                          " AND first_seq = ? AND id = ? AND name = ?",
                          key->project, key->signal, key->day, key->content, p->first_seq, p->id);
    db_bind_text(&q, 7, key->name);
    return db_run(q, err) && add_to_totals(d, p, -1, err) && blob_remove_all(d, p->id, err);
}

bool parts_recount_totals(db *d, error *err) {
    assert(db_transaction_of(d) == DB_WRITE_TRANSACTION);
    return db_script(d,
                     "DELETE FROM totals; INSERT INTO totals SELECT project, signal, holds, count(*), sum(row_count),"
                     " sum(bytes) FROM parts GROUP BY project, signal, holds",
                     err);
}
