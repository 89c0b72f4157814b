/* The `sqlite` strategy, the yardstick: lookups are a prepared SELECT by primary key.
 *
 * The database is a copy of the collection's file, with the checksum of the lines that it has taken in. So it needs no
 * sync of its own on each write, and is filled again whenever it is stale or damaged. Readers and the writer have a
 * connection each, which in WAL mode do not wait for each other. */
#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/logger.h"
#include "base/mutex.h"
#include "flatfile/checksum.h"
#include "flatfile/strategy.h"

#define SCHEMA_VERSION 1
#define TEXT_OF(number) #number
#define SET_VERSION(number) "PRAGMA user_version = " TEXT_OF(number)

static const char schema[] =
    "CREATE TABLE records (id TEXT PRIMARY KEY, line_offset INTEGER NOT NULL, record TEXT NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE covered (digest BLOB NOT NULL);"
    "INSERT INTO covered VALUES (zeroblob(24));" SET_VERSION(SCHEMA_VERSION);
_Static_assert(sizeof(file_checksum) == 24, "the schema starts with the digest of no bytes");

typedef struct {
    flatfile_view base;
    fs_path path;
    sqlite3 *writer, *reader;
    sqlite3_stmt *put, *remove, *set_covered, *get;
    mutex reader_lock;
    file_checksum covered;
} sqlite_view;

static bool fail(const sqlite_view *s, sqlite3 *db, error *err) {
    int code = sqlite3_errcode(db);
    bool unusable = code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR;
    return error_fail(err, unusable ? ERR_CORRUPT : ERR_IO, "%s: %s", s->path.text, sqlite3_errmsg(db));
}

static bool execute(sqlite_view *s, const char *sql, error *err) {
    if (sqlite3_exec(s->writer, sql, NULL, NULL, NULL) != SQLITE_OK) return fail(s, s->writer, err);
    return true;
}

static bool prepare(sqlite_view *s, sqlite3 *db, const char *sql, sqlite3_stmt **out, error *err) {
    if (sqlite3_prepare_v2(db, sql, -1, out, NULL) != SQLITE_OK) return fail(s, db, err);
    return true;
}

static bool step(sqlite_view *s, sqlite3_stmt *statement, error *err) {
    bool ok = true;
    if (sqlite3_step(statement) != SQLITE_DONE) ok = fail(s, s->writer, err);
    sqlite3_reset(statement);
    return ok;
}

static void bind_text(sqlite3_stmt *statement, int number, slice text) {
    sqlite3_bind_text64(statement, number, text.ptr, text.len, SQLITE_STATIC, SQLITE_UTF8);
}

static slice column_bytes(sqlite3_stmt *statement, int number) {
    const char *bytes = sqlite3_column_blob(statement, number);
    return (slice){bytes, (size_t)sqlite3_column_bytes(statement, number)};
}

/* Leaves `*row` on the query's first row. Finalize it in any case. */
static bool select_row(sqlite_view *s, const char *sql, sqlite3_stmt **row, error *err) {
    if (!prepare(s, s->writer, sql, row, err)) return false;
    int code = sqlite3_step(*row);
    if (code == SQLITE_DONE) return error_fail(err, ERR_CORRUPT, "%s is not whole", s->path.text);
    if (code != SQLITE_ROW) return fail(s, s->writer, err);
    return true;
}

static bool select_number(sqlite_view *s, const char *sql, size_t *number, error *err) {
    sqlite3_stmt *row = NULL;
    bool ok = select_row(s, sql, &row, err);
    if (ok) *number = (size_t)sqlite3_column_int64(row, 0);
    sqlite3_finalize(row);
    return ok;
}

/* The folder's lock keeps other processes out, so "unix-excl" can spare each query the calls that lock the file. */
static bool open_connection(sqlite_view *s, sqlite3 **db, error *err) {
    if (sqlite3_open_v2(s->path.text, db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-excl") != SQLITE_OK)
        return fail(s, *db, err);
    return true;
}

static void sqlite_close(flatfile_view *view) {
    sqlite_view *s = (sqlite_view *)view;
    sqlite3_stmt **statements[] = {&s->put, &s->remove, &s->set_covered, &s->get};
    for (size_t i = 0; i < COUNT(statements); i++) {
        sqlite3_finalize(*statements[i]);
        *statements[i] = NULL;
    }
    sqlite3_close(s->reader);
    sqlite3_close(s->writer);
    s->reader = s->writer = NULL;
}

static bool check_database(sqlite_view *s, error *err) {
    size_t version, faults;
    if (!select_number(s, "PRAGMA user_version", &version, err)) return false;
    if (version == 0) return execute(s, "BEGIN", err) && execute(s, schema, err) && execute(s, "COMMIT", err);
    sqlite3_stmt *row = NULL;
    bool ok = select_number(s, "SELECT count(*) FROM pragma_quick_check WHERE quick_check <> 'ok'", &faults, err) &&
              select_row(s, "SELECT digest FROM covered", &row, err);
    if (ok && (version != SCHEMA_VERSION || faults || column_bytes(row, 0).len != sizeof s->covered))
        ok = error_fail(err, ERR_CORRUPT, "%s is damaged or of another version", s->path.text);
    if (ok) memcpy(&s->covered, column_bytes(row, 0).ptr, sizeof s->covered);
    sqlite3_finalize(row);
    return ok;
}

static bool open_database(sqlite_view *s, error *err) {
    /* SQLite would let everyone read a file that it creates; the files beside it get the mode of this one. */
    int fd = open(s->path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0) close(fd);
    s->covered = (file_checksum){0};
    return open_connection(s, &s->writer, err) &&
           execute(s, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4194304",
                   err) &&
           check_database(s, err) && prepare(s, s->writer, "REPLACE INTO records VALUES (?, ?, ?)", &s->put, err) &&
           prepare(s, s->writer, "DELETE FROM records WHERE id = ?", &s->remove, err) &&
           prepare(s, s->writer, "UPDATE covered SET digest = ?", &s->set_covered, err) &&
           open_connection(s, &s->reader, err) &&
           prepare(s, s->reader, "SELECT line_offset, record FROM records WHERE id = ?", &s->get, err);
}

static bool remove_database(sqlite_view *s, error *err) {
    const flatfile_options *options = s->base.options;
    sqlite_close(&s->base);
    fs_path wal;
    return options->disk->remove(options->disk, fs_join(&wal, options->dir, "%s.sqlite-wal", s->base.name), err) &&
           options->disk->remove(options->disk, s->path.text, err);
}

static bool take_line(void *context, const document_line *line, error *err) {
    sqlite_view *s = context;
    sqlite3_stmt *statement = line->deleted ? s->remove : s->put;
    bind_text(statement, 1, line->id);
    if (!line->deleted) {
        sqlite3_bind_int64(statement, 2, (int64_t)line->offset);
        bind_text(statement, 3, line->text);
    }
    return step(s, statement, err);
}

/* Ends the transaction that has taken in the file up to `size`, or has failed to. */
static bool end_transaction(sqlite_view *s, bool ok, size_t size, error *err) {
    sqlite3_bind_blob(s->set_covered, 1, &s->covered, sizeof s->covered, SQLITE_STATIC);
    ok = ok && file_checksum_extend(&s->covered, s->base.file, size, err) && step(s, s->set_covered, err) &&
         execute(s, "COMMIT", err);
    if (!ok) sqlite3_exec(s->writer, "ROLLBACK", NULL, NULL, NULL);
    return ok;
}

static bool catch_up(sqlite_view *s, size_t size, error *err) {
    bool stale = !file_checksum_matches(&s->covered, s->base.file, size);
    if (stale) s->covered = (file_checksum){0};
    if (!stale && s->covered.size == size) return true;
    /* Ids come in no order, so a load touches every page again and again: let it keep them for a while. */
    bool ok = execute(s, "PRAGMA cache_size = -262144; BEGIN", err);
    if (ok && stale) ok = execute(s, "DELETE FROM records", err);
    ok = ok && lines_read(s->base.file, s->covered.size, size, take_line, s, err);
    ok = end_transaction(s, ok, size, err) && execute(s, "PRAGMA cache_size = -2000; PRAGMA shrink_memory", err);
    heap_give_back();
    return ok;
}

static bool sqlite_open(flatfile_view *view, size_t size, error *err) {
    sqlite_view *s = (sqlite_view *)view;
    mutex_init(&s->reader_lock);
    fs_join(&s->path, view->options->dir, "%s.sqlite", view->name);
    if (!open_database(s, err)) {
        if (err->kind != ERR_CORRUPT) return false;
        log_info("%s; making it again", err->message);
        if (!remove_database(s, err) || !open_database(s, err)) return false;
    }
    return catch_up(s, size, err) &&
           select_number(s, "SELECT sum(length(CAST(record AS BLOB)) + 1) FROM records", &view->live_bytes, err);
}

static bool sqlite_find(flatfile_view *view, slice id, buffer *out, line_position *place, error *err) {
    sqlite_view *s = (sqlite_view *)view;
    *place = (line_position){0};
    mutex_lock(&s->reader_lock);
    bind_text(s->get, 1, id);
    int code = sqlite3_step(s->get);
    bool ok = true;
    if (code == SQLITE_ROW) {
        slice document = column_bytes(s->get, 1);
        *place = (line_position){(size_t)sqlite3_column_int64(s->get, 0), document.len};
        buffer_append(out, document);
        ok = buffer_ok(out, err);
    } else if (code != SQLITE_DONE) {
        ok = fail(s, s->reader, err);
    }
    sqlite3_reset(s->get);
    mutex_unlock(&s->reader_lock);
    return ok;
}

static bool sqlite_apply(flatfile_view *view, const document_line *lines, size_t count, size_t size, error *err) {
    sqlite_view *s = (sqlite_view *)view;
    bool ok = execute(s, "BEGIN", err);
    for (size_t i = 0; ok && i < count; i++) ok = take_line(s, &lines[i], err);
    return end_transaction(s, ok, size, err);
}

const flatfile_strategy flatfile_sqlite = {
    .name = "sqlite",
    .view_bytes = sizeof(sqlite_view),
    .open = sqlite_open,
    .close = sqlite_close,
    .find = sqlite_find,
    .apply = sqlite_apply,
};
