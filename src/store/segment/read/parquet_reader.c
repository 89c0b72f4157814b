#include "store/segment/read/parquet_reader.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/mutex.h"

/* What one statement holds of a row group, compressed and not. */
#define STATEMENT_BYTES (16 * MIB)
#define SLOTS_MIN 2
/* One huge row can need far more than that and must still be readable, so DuckDB's limit is only a backstop. */
#define BACKSTOP_BYTES GIB
#define CANCEL_POLL_NS (20 * MILLISECOND_NS)

struct parquet_reader {
    size_t slots; /* How many statements may run at once. */

    mutex lock; /* Guards what follows. */
    pthread_cond_t turn;
    duckdb_database database;   /* NULL after a fatal error, until the next statement starts another instance. */
    uint64_t started, finished; /* Counts of statements. Each takes the value of `started` as its ticket. */
};

/* Starts an instance that installs nothing and spills nothing. */
static bool open_database(duckdb_database *out, error *err) {
    char limit[32];
    snprintf(limit, sizeof limit, "%zuMiB", BACKSTOP_BYTES / MIB);
    const char *const settings[][2] = {
        {"threads", "1"},
        {"memory_limit", limit},
        {"temp_directory", ""},
        {"preserve_insertion_order", "false"}, /* One thread keeps the order of a plain scan anyway. */
        {"autoinstall_known_extensions", "false"},
        {"autoload_known_extensions", "false"},
        {"enable_external_file_cache", "false"},
        {"allocator_background_threads", "true"},
    };
    return ddb_open(settings, COUNT(settings), out, err);
}

bool parquet_reader_open(size_t memory_bytes, parquet_reader **out, error *err) {
    parquet_reader *r = calloc(1, sizeof *r);
    if (!r) return error_no_memory(err);
    r->slots = MAX(memory_bytes / STATEMENT_BYTES, SLOTS_MIN);
    mutex_init(&r->lock);
    pthread_cond_init(&r->turn, NULL);
    if (!open_database(&r->database, err)) {
        parquet_reader_close(r);
        return false;
    }
    *out = r;
    return true;
}

void parquet_reader_close(parquet_reader *r) {
    if (!r) return;
    assert(r->started == r->finished);
    duckdb_close(&r->database);
    pthread_cond_destroy(&r->turn);
    mutex_destroy(&r->lock);
    free(r);
}

static bool wait_for_turn(parquet_reader *r, const cancel *stop, error *err) {
    assert(mutex_is_held(&r->lock));
    uint64_t ticket = r->started++;
    while (cancel_check(stop, err)) {
        if (ticket < r->finished + r->slots) return true;
        mutex_wait_until(&r->lock, &r->turn, clock_steady_ns() + CANCEL_POLL_NS);
    }
    return false;
}

static bool open_connection(parquet_reader *r, duckdb_connection *connection, error *err) {
    assert(mutex_is_held(&r->lock));
    if (!r->database && !open_database(&r->database, err)) return false;
    if (duckdb_connect(r->database, connection) != DuckDBSuccess) return error_no_memory(err);
    return true;
}

/* Takes a ticket, which `leave` must give back even if this fails. */
static bool enter(parquet_reader *r, const cancel *stop, duckdb_connection *connection, error *err) {
    mutex_lock(&r->lock);
    bool ok = wait_for_turn(r, stop, err) && open_connection(r, connection, err);
    mutex_unlock(&r->lock);
    return ok;
}

static void leave(parquet_reader *r, bool fatal) {
    mutex_lock(&r->lock);
    if (fatal) duckdb_close(&r->database); /* Connections that are open keep the old instance alive. */
    assert(r->finished < r->started);
    r->finished++;
    pthread_cond_broadcast(&r->turn);
    mutex_unlock(&r->lock);
}

static bool visit_chunks(duckdb_result *result, const cancel *stop, parquet_chunk_visitor *visit, void *context,
                         error *err) {
    for (;;) {
        duckdb_data_chunk chunk = duckdb_fetch_chunk(*result);
        if (!chunk) return true;
        ddb_vector columns[PARQUET_STATEMENT_COLUMNS_MAX];
        size_t column_count = duckdb_data_chunk_get_column_count(chunk);
        for (size_t i = 0; i < MIN(column_count, PARQUET_STATEMENT_COLUMNS_MAX); i++)
            columns[i] = ddb_chunk_vector(chunk, i);
        bool ok = visit(context, columns, duckdb_data_chunk_get_size(chunk), err) && cancel_check(stop, err);
        duckdb_destroy_data_chunk(&chunk);
        if (!ok) return false;
    }
}

/* Parquet's footer has no checksum, and a number that is taken for text is a wild pointer. */
static bool check_types(duckdb_result *result, const duckdb_type *types, error *err) {
    for (size_t i = 0; i < duckdb_column_count(result); i++) {
        if (duckdb_column_type(result, i) != types[i])
            return error_fail(err, ERR_CORRUPT, "the column %s is of the wrong type", duckdb_column_name(result, i));
    }
    return true;
}

/* What DuckDB allocates for one statement. */
typedef struct {
    duckdb_connection connection;
    duckdb_prepared_statement prepared;
    duckdb_result result;
    bool fatal; /* It failed in a way that may have left the instance unusable. */
} statement;

/* Fills `err` from the statement's failed result. Always returns false. */
static bool explain_failure(statement *s, error *err) {
    duckdb_error_type type = duckdb_result_error_type(&s->result);
    const char *message = duckdb_result_error(&s->result);
    s->fatal = type == DUCKDB_ERROR_FATAL || type == DUCKDB_ERROR_INTERNAL;
    if (!message) message = "DuckDB failed";
    return error_fail(err, type == DUCKDB_ERROR_OUT_OF_MEMORY ? ERR_BUSY : ERR_IO, "%.*s", (int)strcspn(message, "\n"),
                      message);
}

static bool execute(statement *s, const char *sql, error *err) {
    if (duckdb_prepare(s->connection, sql, &s->prepared) != DuckDBSuccess) {
        const char *message = duckdb_prepare_error(s->prepared);
        s->fatal = strstr(message, "FATAL") || strstr(message, "INTERNAL");
        return error_fail(err, ERR_IO, "%.*s", (int)strcspn(message, "\n"), message);
    }
    if (duckdb_execute_prepared_streaming(s->prepared, &s->result) != DuckDBSuccess) return explain_failure(s, err);
    return true;
}

bool parquet_reader_query(parquet_reader *r, const char *sql, const duckdb_type *types, const cancel *stop,
                          parquet_chunk_visitor *visit, void *context, error *err) {
    statement s = {0};
    bool ok = enter(r, stop, &s.connection, err) && execute(&s, sql, err) && check_types(&s.result, types, err) &&
              visit_chunks(&s.result, stop, visit, context, err);
    /* A stream that fails half-way just ends. */
    if (ok && duckdb_result_error(&s.result)) ok = explain_failure(&s, err);
    duckdb_destroy_result(&s.result);
    duckdb_destroy_prepare(&s.prepared);
    duckdb_disconnect(&s.connection);
    leave(r, s.fatal);
    return ok;
}

duckdb_type parquet_reader_type(parquet_type type) {
    static const duckdb_type types[] = {
        [PARQUET_BOOL] = DUCKDB_TYPE_BOOLEAN,  [PARQUET_UINT8] = DUCKDB_TYPE_UTINYINT,
        [PARQUET_INT32] = DUCKDB_TYPE_INTEGER, [PARQUET_UINT32] = DUCKDB_TYPE_UINTEGER,
        [PARQUET_INT64] = DUCKDB_TYPE_BIGINT,  [PARQUET_UINT64] = DUCKDB_TYPE_UBIGINT,
        [PARQUET_DOUBLE] = DUCKDB_TYPE_DOUBLE, [PARQUET_UUID] = DUCKDB_TYPE_UUID,
        [PARQUET_TEXT] = DUCKDB_TYPE_VARCHAR,  [PARQUET_BYTES] = DUCKDB_TYPE_BLOB,
    };
    return types[type];
}
