#include "store/segment/read/ddb.h"

/* What one statement holds of a row group, compressed and not. */
#define STATEMENT_BYTES (16 * MIB)
#define PLACES_MIN 2
/* One huge row can need far more than that and must still be readable, so DuckDB's limit is only a backstop. */
#define BACKSTOP_BYTES GIB
#define CANCEL_POLL_NS (20 * MILLISECOND_NS)

bool parquet_reader_open(parquet_reader *r, size_t memory_bytes, error *err) {
    *r = (parquet_reader){.places = MAX(memory_bytes / STATEMENT_BYTES, PLACES_MIN)};
    mutex_init(&r->lock);
    pthread_cond_init(&r->turn, NULL);
    return duck_open(BACKSTOP_BYTES, &r->database, err);
}

void parquet_reader_close(parquet_reader *r) {
    if (r->places == 0) return;
    duckdb_close(&r->database);
    pthread_cond_destroy(&r->turn);
    mutex_destroy(&r->lock);
}

/* Must be followed by leave, even if it fails. */
static bool enter(parquet_reader *r, const cancel *stop, duckdb_connection *connection, error *err) {
    mutex_lock(&r->lock);
    uint64_t ticket = r->started++;
    bool ok = cancel_check(stop, err);
    for (; ok && ticket >= r->finished + r->places; ok = cancel_check(stop, err))
        mutex_wait_until(&r->lock, &r->turn, clock_steady_ns() + CANCEL_POLL_NS);
    ok = ok && (r->database || duck_open(BACKSTOP_BYTES, &r->database, err)) &&
         (duckdb_connect(r->database, connection) == DuckDBSuccess || error_no_memory(err));
    mutex_unlock(&r->lock);
    return ok;
}

static void leave(parquet_reader *r, bool fatal) {
    mutex_lock(&r->lock);
    if (fatal) duckdb_close(&r->database); /* Connections that are open keep the old instance alive. */
    r->finished++;
    pthread_cond_broadcast(&r->turn);
    mutex_unlock(&r->lock);
}

static bool take_chunks(duckdb_result *result, const cancel *stop, parquet_chunk_visitor *take, void *context,
                        error *err) {
    bool ok = true;
    for (duckdb_data_chunk chunk; ok && (chunk = duckdb_fetch_chunk(*result));) {
        ddb_vector columns[DDB_COLUMNS_MAX];
        size_t column_count = duckdb_data_chunk_get_column_count(chunk);
        for (size_t i = 0; i < MIN(column_count, DDB_COLUMNS_MAX); i++) {
            duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, i);
            columns[i] = (ddb_vector){duckdb_vector_get_data(vector), duckdb_vector_get_validity(vector)};
        }
        ok = take(context, columns, duckdb_data_chunk_get_size(chunk), err) && cancel_check(stop, err);
        duckdb_destroy_data_chunk(&chunk);
    }
    return ok;
}

/* Parquet's footer has no checksum, and a number that is taken for text is a wild pointer. */
static bool check_types(duckdb_result *result, const duckdb_type *types, error *err) {
    for (size_t i = 0; i < duckdb_column_count(result); i++) {
        if (duckdb_column_type(result, i) != types[i])
            return error_fail(err, ERR_CORRUPT, "the column %s is of the wrong type", duckdb_column_name(result, i));
    }
    return true;
}

bool parquet_reader_query(parquet_reader *r, const char *sql, const duckdb_type *types, const cancel *stop,
                          parquet_chunk_visitor *take, void *context, error *err) {
    duckdb_connection connection = NULL;
    duckdb_prepared_statement statement = NULL;
    duckdb_result result = {0};
    bool fatal = false, ok = enter(r, stop, &connection, err);
    if (ok && duckdb_prepare(connection, sql, &statement) != DuckDBSuccess) {
        const char *message = duckdb_prepare_error(statement);
        fatal = strstr(message, "FATAL") || strstr(message, "INTERNAL");
        ok = error_fail(err, ERR_IO, "%.*s", (int)strcspn(message, "\n"), message);
    }
    ok = ok &&
         (duckdb_execute_prepared_streaming(statement, &result) == DuckDBSuccess || duck_explain(&result, &fatal, err));
    ok = ok && check_types(&result, types, err) && take_chunks(&result, stop, take, context, err);
    /* A stream that fails half-way just ends. */
    ok = ok && (!duckdb_result_error(&result) || duck_explain(&result, &fatal, err));
    duckdb_destroy_result(&result);
    duckdb_destroy_prepare(&statement);
    duckdb_disconnect(&connection);
    leave(r, fatal);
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
