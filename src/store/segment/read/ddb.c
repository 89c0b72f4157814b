#include "store/segment/read/ddb.h"

#include <stdio.h>

void ddb_quote(buffer *sql, slice text) {
    buffer_byte(sql, '\'');
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '\'') buffer_byte(sql, '\'');
        buffer_byte(sql, text.ptr[i]);
    }
    buffer_byte(sql, '\'');
}

bool ddb_open(const char *const settings[][2], size_t count, duckdb_database *out, error *err) {
    duckdb_config config;
    if (duckdb_create_config(&config) != DuckDBSuccess) return error_no_memory(err);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = duckdb_set_config(config, settings[i][0], settings[i][1]) == DuckDBSuccess ||
             error_fail(err, ERR_UNSUPPORTED, "DuckDB %s has no setting %s", duckdb_library_version(), settings[i][0]);
    }
    char *message = NULL;
    ok = ok && (duckdb_open_ext(NULL, out, config, &message) == DuckDBSuccess ||
                error_fail(err, ERR_IO, "start DuckDB: %s", message ? message : "unknown error"));
    duckdb_free(message);
    duckdb_destroy_config(&config);
    return ok;
}

bool duck_open(size_t memory_bytes, duckdb_database *out, error *err) {
    char limit[32];
    snprintf(limit, sizeof limit, "%zuMiB", memory_bytes / MIB);
    const char *const settings[][2] = {
        {"threads", "1"},
        {"memory_limit", limit},
        {"temp_directory", ""},
        {"preserve_insertion_order",
         "false"}, /* row_group_size_bytes demands it. One thread keeps the order of a plain scan. */
        {"autoinstall_known_extensions", "false"},
        {"autoload_known_extensions", "false"},
        {"enable_external_file_cache", "false"},
        {"allocator_background_threads", "true"},
    };
    return ddb_open(settings, COUNT(settings), out, err);
}

bool duck_explain(duckdb_result *result, bool *fatal, error *err) {
    duckdb_error_type type = duckdb_result_error_type(result);
    const char *message = duckdb_result_error(result);
    *fatal = type == DUCKDB_ERROR_FATAL || type == DUCKDB_ERROR_INTERNAL;
    if (!message) message = "DuckDB failed";
    return error_fail(err, type == DUCKDB_ERROR_OUT_OF_MEMORY ? ERR_BUSY : ERR_IO, "%.*s", (int)strcspn(message, "\n"),
                      message);
}
