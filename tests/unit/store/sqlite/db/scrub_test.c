/* Two owners' rows share a real database. Those of one are deleted, and the file is searched for their bytes. */
#include "unit.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/random.h"
#include "store/sqlite/db/db.h"
#include "store/sqlite/db/scrub.h"
#include "temp_dir.h"

#define SECRET "SECRETSECRETSECRET"

typedef struct {
    const char *name, *creation;
    uint64_t least_bytes, most_bytes;
} scrub_case;

#define ROWID_TABLE "CREATE TABLE t (id INTEGER PRIMARY KEY, owner, data)"
#define INDEX_TABLE "CREATE TABLE t (id, owner, data, PRIMARY KEY (id)) WITHOUT ROWID"

static const scrub_case cases[] = {
    {"rows that move between pages", ROWID_TABLE, 20, 1000},
    {"overflow pages that are used again", ROWID_TABLE, 4000, 20000},
    {"keys that move between pages", INDEX_TABLE, 20, 1000},
    {"keys that overflow", INDEX_TABLE, 1000, 9000},
};

static void run(db *d, const char *sql) {
    error err;
    check_ok(db_script(d, sql, &err), &err);
}

/* One transaction, so that pages are used again before they are cleared. */
static void churn(db *d, const scrub_case *c) {
    rng random = {.state = 1};
    error err;
    run(d, "BEGIN");
    for (int i = 0; i < 3000; i++) {
        int64_t id = (int64_t)rng_below(&random, 1000), is_secret = (int64_t)rng_below(&random, 2);
        int64_t size = (int64_t)(c->least_bytes + rng_below(&random, c->most_bytes - c->least_bytes));
        db_query q = DB_QUERY(d,
                              "REPLACE INTO t VALUES (?1, ?2,"
                              " substr(replace(hex(zeroblob(?3)), '00', iif(?2, 'SECRET', 'public')), 1, ?3))",
                              id, is_secret, size);
        check_ok(db_run(q, &err), &err);
    }
    run(d, "COMMIT");
}

static bool has_secret(const char *path) {
    buffer bytes = {0};
    error err;
    check_ok(fs_read_file(path, GIB, &bytes, &err), &err);
    bool found = memmem(bytes.data, bytes.len, SECRET, sizeof SECRET - 1) != NULL;
    buffer_free(&bytes);
    return found;
}

static int64_t number_of(db *d, const char *sql) {
    int64_t number;
    error err;
    check_ok(db_number(d, sql, &number, &err), &err);
    return number;
}

static void check_case(const scrub_case *c) {
    static const char count_whole[] = "SELECT count(*) FROM t WHERE data = substr(replace(hex(zeroblob(length(data))), "
                                      "'00', 'public'), 1, length(data))";
    fs_path dir, path;
    db *d;
    error err;
    int fd = open(fs_join(&path, temp_dir_create(&dir), "test.sqlite"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    check(fd >= 0, "open: %m");
    check_ok(db_open(path.text, DB_READ_WRITE, &d, &err), &err);
    run(d, "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF");
    run(d, c->creation);
    churn(d, c);
    run(d, "DELETE FROM t WHERE owner; PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)");
    int64_t rows = number_of(d, "SELECT count(*) FROM t");
    check(has_secret(path.text), "%s: SQLite has left nothing to scrub", c->name);

    check_ok(scrub_pages(fs_posix(), fd, 1, (uint32_t)number_of(d, "PRAGMA page_count"), &err), &err);
    db_release_memory(d);
    check(!has_secret(path.text), "%s: some is left", c->name);
    check(rows > 0 && number_of(d, count_whole) == rows, "%s: other rows have changed", c->name);
    check(number_of(d, "SELECT integrity_check = 'ok' FROM pragma_integrity_check"), "%s: it is damaged", c->name);
    db_close(d);
    close(fd);
    temp_dir_remove(dir.text);
}

static void leaves_only_live_rows(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) check_case(&cases[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(leaves_only_live_rows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
