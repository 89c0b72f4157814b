#include "scans/peer.h"

#include <duckdb.h>
#include <stdlib.h>

#include "harness/folder.h"
#include "harness/interrupt.h"
#include "harness/samples.h"

struct peer {
    fs_path spill_dir;
    duckdb_database database;
    duckdb_connection connection;
};

static void put_string(buffer *sql, const char *text) {
    buffer_byte(sql, '\'');
    for (; *text; text++) {
        if (*text == '\'') buffer_byte(sql, '\'');
        buffer_byte(sql, *text);
    }
    buffer_byte(sql, '\'');
}

static void put_setup(const peer *p, const segment_files *files, signal_kind signal, buffer *sql) {
    buffer_text(sql, "SET autoinstall_known_extensions = false; SET autoload_known_extensions = false; SET threads = 1;"
                     "SET parquet_metadata_cache = true; SET preserve_insertion_order = false; SET temp_directory = ");
    put_string(sql, p->spill_dir.text);
    buffer_printf(sql, "; CREATE VIEW %s AS FROM read_parquet([", signal_name(signal));
    for (size_t i = 0; i < segment_files_count(files); i++) {
        if (i) buffer_byte(sql, ',');
        put_string(sql, segment_files_path(files, i));
    }
    /* A small segment may lack a column that the others have. */
    buffer_text(sql, "], union_by_name = true, hive_partitioning = false)");
}

/* The caller destroys the result, whether or not this succeeds. */
static bool execute(peer *p, const char *sql, duckdb_result *result, error *err) {
    if (duckdb_query(p->connection, sql, result) == DuckDBSuccess) return true;
    return error_fail(err, ERR_IO, "DuckDB: %s", duckdb_result_error(result));
}

bool peer_open(peer **out, const segment_files *files, signal_kind signal, error *err) {
    peer *p = calloc(1, sizeof *p);
    *out = p;
    if (!p) return error_no_memory(err);
    if (!folder_make_temporary(&p->spill_dir, err)) return false;
    if (duckdb_open(NULL, &p->database) != DuckDBSuccess ||
        duckdb_connect(p->database, &p->connection) != DuckDBSuccess)
        return error_fail(err, ERR_IO, "cannot start DuckDB");
    buffer sql = {0};
    put_setup(p, files, signal, &sql);
    const char *setup = buffer_c_string(&sql);
    duckdb_result result = {0};
    bool ok = buffer_ok(&sql, err) && execute(p, setup, &result, err);
    duckdb_destroy_result(&result);
    buffer_free(&sql);
    return ok;
}

void peer_close(peer *p) {
    if (!p) return;
    duckdb_disconnect(&p->connection);
    duckdb_close(&p->database);
    folder_remove(&p->spill_dir);
    free(p);
}

static json_t *cell_at(duckdb_vector column, duckdb_type type, idx_t row) {
    void *data = duckdb_vector_get_data(column);
    if (!duckdb_validity_row_is_valid(duckdb_vector_get_validity(column), row)) return json_null();
    if (type == DUCKDB_TYPE_BIGINT) return json_integer(((const int64_t *)data)[row]);
    if (type == DUCKDB_TYPE_DOUBLE) return json_real(((const double *)data)[row]);
    assert(type == DUCKDB_TYPE_VARCHAR);
    duckdb_string_t *text = (duckdb_string_t *)data + row;
    return json_stringn(duckdb_string_t_data(text), duckdb_string_t_length(*text));
}

static bool add_rows(duckdb_result *result, duckdb_data_chunk chunk, json_t *rows) {
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(chunk); row++) {
        json_t *cells = json_array();
        if (json_array_append_new(rows, cells) != 0) return false;
        for (idx_t i = 0; i < duckdb_column_count(result); i++) {
            json_t *cell = cell_at(duckdb_data_chunk_get_vector(chunk, i), duckdb_column_type(result, i), row);
            if (json_array_append_new(cells, cell) != 0) return false;
        }
    }
    return true;
}

bool peer_ask(peer *p, const char *sql, json_t **reply, double *cpu_seconds, error *err) {
    *reply = NULL;
    if (!interrupt_check(err)) return false;
    duckdb_result result = {0};
    double start = samples_cpu_seconds(CLOCK_PROCESS_CPUTIME_ID);
    bool ok = execute(p, sql, &result, err);
    *cpu_seconds = samples_cpu_seconds(CLOCK_PROCESS_CPUTIME_ID) - start;
    if (ok) *reply = json_pack("{s[]}", "rows");
    for (duckdb_data_chunk chunk; ok && (chunk = duckdb_fetch_chunk(result)); duckdb_destroy_data_chunk(&chunk)) {
        if (!add_rows(&result, chunk, json_object_get(*reply, "rows"))) ok = error_no_memory(err);
    }
    duckdb_destroy_result(&result);
    return ok;
}
