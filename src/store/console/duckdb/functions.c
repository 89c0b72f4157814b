/* Gives DuckDB the two functions that docs/sql.md promises, `attr` and `attr_number`. */
#include "store/console/duckdb/internal.h"
#include "store/console/json_member.h"
#include "store/console/members.h"

/* plan_operands.c knows attr() by its first branch, which is for the cells that the server has packed.
 *
 * A log's body need not be JSON. In a JSON pointer, a key is never taken for a path. DuckDB's own parser is the
 * quicker, so ours gets only the rows that have no member of exactly that name. */
static const char macros[] =
    "CREATE MACRO attr(object, key) AS CASE"
    "  WHEN " PLAN_IS_PACKED "(object::VARCHAR) THEN " PLAN_PACKED_MEMBER "(object::VARCHAR, key::VARCHAR)"
    "  WHEN typeof(object) = 'JSON' OR json_valid(object)"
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
    if (scratch.failed) duckdb_scalar_function_set_error(info, DDB_NO_MEMORY);
    buffer_free(&scratch);
}

static void test_packed(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    (void)info;
    ddb_vector objects = ddb_chunk_vector(input, 0);
    bool *are_packed = duckdb_vector_get_data(output);
    /* A short text starts where the prefix of a long one is, and is padded with zeros. */
    for (size_t row = 0, count = duckdb_data_chunk_get_size(input); row < count; row++)
        are_packed[row] = DDB_ITEMS(objects, duckdb_string_t)[row].value.pointer.prefix[0] == MEMBERS_MARK;
    for (size_t row = 0, count = duckdb_data_chunk_get_size(input); objects.validity && row < count; row++)
        are_packed[row] &= ddb_is_set(objects, row);
}

/* Cells are packed only if the key is a constant. The texts point into them, and so last as long as the input. */
static void find_packed_members(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    const ddb_worker *d = duckdb_scalar_function_get_extra_info(info);
    ddb_vector objects = ddb_chunk_vector(input, 0), keys = ddb_chunk_vector(input, 1);
    size_t count = duckdb_data_chunk_get_size(input);
    size_t key = count && ddb_is_set(keys, 0) ? plan_find_key(&d->plan, ddb_get_text(keys, 0)) : VIEW_KEYS_MAX;
    duckdb_vector_ensure_validity_writable(output);
    ddb_vector texts = {.data = duckdb_vector_get_data(output), .validity = duckdb_vector_get_validity(output)};
    memset(texts.validity, 0, (count + 63) / 64 * sizeof *texts.validity);
    for (size_t row = 0; row < count; row++) {
        slice cell = ddb_is_set(objects, row) ? ddb_get_text(objects, row) : SLICE(""), text;
        if (members_are_packed(cell) && members_find(cell, key, &text)) ddb_set_text(texts, row, text);
    }
}

static void give_next_scan(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    ddb_worker *d = duckdb_scalar_function_get_extra_info(info);
    uint64_t *numbers = duckdb_vector_get_data(output);
    for (size_t row = 0, count = duckdb_data_chunk_get_size(input); row < count; row++) numbers[row] = d->scans_bound++;
}

typedef struct {
    const char *name;
    size_t text_parameters;
    duckdb_type result;
    duckdb_scalar_function_t run;
} own_function;

static bool create_function(ddb_worker *d, const own_function *own, error *err) {
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_logical_type text = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    duckdb_logical_type result = duckdb_create_logical_type(own->result);
    duckdb_scalar_function_set_name(function, own->name);
    for (size_t i = 0; i < own->text_parameters; i++) duckdb_scalar_function_add_parameter(function, text);
    duckdb_scalar_function_set_return_type(function, result);
    duckdb_scalar_function_set_special_handling(function); /* It may give NULL for arguments that are not. */
    if (own->text_parameters == 0) duckdb_scalar_function_set_volatile(function);
    duckdb_scalar_function_set_extra_info(function, d, NULL);
    duckdb_scalar_function_set_function(function, own->run);
    bool ok = duckdb_register_scalar_function(d->worker->connection, function) == DuckDBSuccess;
    duckdb_destroy_logical_type(&text);
    duckdb_destroy_logical_type(&result);
    duckdb_destroy_scalar_function(&function);
    if (!ok) return error_fail(err, ERR_IO, "DuckDB refused the function %s", own->name);
    return true;
}

bool ddb_worker_create_functions(ddb_worker *d, error *err) {
    static const own_function functions[] = {
        {"pintail_nested_member", 2, DUCKDB_TYPE_VARCHAR, find_nested_members},
        {PLAN_IS_PACKED, 1, DUCKDB_TYPE_BOOLEAN, test_packed},
        {PLAN_PACKED_MEMBER, 2, DUCKDB_TYPE_VARCHAR, find_packed_members},
        {DDB_NEXT_SCAN, 0, DUCKDB_TYPE_UBIGINT, give_next_scan},
    };
    for (size_t i = 0; i < COUNT(functions); i++) {
        if (!create_function(d, &functions[i], err)) return false;
    }
    return ddb_worker_execute(d->worker, macros, NULL, NULL, err);
}
