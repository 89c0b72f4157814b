/* No checksum covers a row of the table `parts`, so the writer must not trust the enums in it. */
#include "unit.h"

#include "store/sqlite/db/schema.h"
#include "store/sqlite/part/parts.h"

static bool list_part_with(int64_t signal, int64_t content, error *err) {
    db *d;
    check_ok(db_open(":memory:", DB_READ_WRITE, &d, err), err);
    check_ok(schema_prepare(d, err), err);
    db_query insert = DB_QUERY(
        d, "INSERT INTO parts (project, signal, day, name, holds, first_seq, id) VALUES (0, ?, 0, '', ?, 1, 1)", signal,
        content);
    check_ok(db_run(insert, err), err);

    part_list list = {0};
    bool ok = part_list_read(&list, db_query_start(d, PARTS_SELECT), err);
    check(part_list_count(&list) == (ok ? 1 : 0), "%zu parts are listed", part_list_count(&list));
    part_list_free(&list);
    db_close(d);
    return ok;
}

static void lists_only_parts_with_valid_enums(void **state) {
    (void)state;
    static const struct {
        int64_t signal, content;
    } damaged[] = {
        {SIGNAL_COUNT, PART_ROWS},         {-1, PART_ROWS},   {INT64_C(1) << 32, PART_ROWS},
        {SIGNAL_LOGS, PART_CONTENT_COUNT}, {SIGNAL_LOGS, -1},
    };
    error err;
    check_ok(list_part_with(SIGNAL_SPANS, PART_ROWS, &err), &err);
    check_ok(list_part_with(SIGNAL_METRICS, PART_SUMMARY, &err), &err);
    for (size_t i = 0; i < COUNT(damaged); i++) {
        bool ok = list_part_with(damaged[i].signal, damaged[i].content, &err);
        check(!ok && err.kind == ERR_CORRUPT, "case %zu is not taken for damage", i);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(lists_only_parts_with_valid_enums)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
