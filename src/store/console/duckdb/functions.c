/* Gives DuckDB the two functions that docs/sql.md promises, `attr` and `attr_number`. */
#include "store/console/duckdb/internal.h"
#include "store/console/json_member.h"

/* A log's body need not be JSON. In a JSON pointer, a key is never taken for a path. DuckDB's own parser is the
 * quicker, so ours gets only the rows that have no member of exactly that name. */
static const char macros[] =
    "CREATE MACRO attr(object, key) AS CASE WHEN typeof(object) = 'JSON' OR json_valid(object)"
    "  THEN coalesce(json_extract_string(object, '/' || replace(replace(key, '~', '~0'), '/', '~1')),"
    "                pintail_nested_member(object::VARCHAR, key::VARCHAR)) END;"
    "CREATE MACRO attr_number(object, key) AS TRY_CAST(attr(object, key) AS DOUBLE)";

static bool may_be_nested(slice object, slice key) {
    return slice_contains(key, SLICE(".")) && slice_contains(slice_tail(object, 1), SLICE("{"));
}

static void find_nested_members(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    ddb_vector objects = ddb_chunk_vector(input, 0), keys = ddb_chunk_vector(input, 1);
    duckdb_vector_ensure_validity_writable(output);
    uint64_t *validity = duckdb_vector_get_validity(output);
    buffer scratch = {0};
    for (size_t row = 0, count = duckdb_data_chunk_get_size(input); row < count; row++) {
        bool is_set = ddb_is_set(objects, row) && ddb_is_set(keys, row);
        slice object = is_set ? ddb_get_text(objects, row) : SLICE("");
        slice key = is_set ? ddb_get_text(keys, row) : SLICE("");
        slice text;
        if (may_be_nested(object, key) && json_member_find(object, key, &scratch, &text)) {
            duckdb_vector_assign_string_element_len(output, row, text.ptr, text.len);
        } else {
            duckdb_validity_set_row_invalid(validity, row);
        }
    }
    if (scratch.failed) duckdb_scalar_function_set_error(info, "out of memory");
    buffer_free(&scratch);
}

bool ddb_worker_create_functions(worker *w, error *err) {
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_logical_type text = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    duckdb_scalar_function_set_name(function, "pintail_nested_member");
    duckdb_scalar_function_add_parameter(function, text);
    duckdb_scalar_function_add_parameter(function, text);
    duckdb_scalar_function_set_return_type(function, text);
    duckdb_scalar_function_set_special_handling(function); /* It may give NULL for arguments that are not. */
    duckdb_scalar_function_set_function(function, find_nested_members);
    bool ok = duckdb_register_scalar_function(w->connection, function) == DuckDBSuccess;
    duckdb_destroy_logical_type(&text);
    duckdb_destroy_scalar_function(&function);
    if (!ok) return error_fail(err, ERR_IO, "DuckDB refused a function");
    return ddb_worker_execute(w, macros, NULL, NULL, err);
}
