#include "store/console/duckdb/ddb.h"

void ddb_quote(buffer *sql, slice text) {
    buffer_byte(sql, '\'');
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '\'') buffer_byte(sql, '\'');
        buffer_byte(sql, text.ptr[i]);
    }
    buffer_byte(sql, '\'');
}

static bool open_with(duckdb_config config, const char *const settings[][2], size_t count, duckdb_database *out,
                      error *err) {
    for (size_t i = 0; i < count; i++) {
        if (duckdb_set_config(config, settings[i][0], settings[i][1]) != DuckDBSuccess)
            return error_fail(err, ERR_UNSUPPORTED, "DuckDB %s has no setting %s", duckdb_library_version(),
                              settings[i][0]);
    }
    char *message = NULL;
    bool ok = true;
    if (duckdb_open_ext(NULL, out, config, &message) != DuckDBSuccess)
        ok = error_fail(err, ERR_IO, "start DuckDB: %s", message ? message : "unknown error");
    duckdb_free(message);
    return ok;
}

bool ddb_open(const char *const settings[][2], size_t count, duckdb_database *out, error *err) {
    duckdb_config config;
    if (duckdb_create_config(&config) != DuckDBSuccess) return error_no_memory(err);
    bool ok = open_with(config, settings, count, out, err);
    duckdb_destroy_config(&config);
    return ok;
}
