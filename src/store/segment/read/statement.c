#include "store/segment/read/statement.h"

#include <inttypes.h>

#include "store/segment/read/checksums.h"

_Static_assert(COLUMN_COUNT + ATTRIBUTE_COLUMNS_MAX + 1 <= PARQUET_STATEMENT_COLUMNS_MAX,
               "a statement can select every column and the row's number");

void row_statement_init(row_statement *s, parquet_reader *parquet, const scan *asked) {
    *s = (row_statement){.parquet = parquet, .cancel = asked->cancel, .sql.account = asked->memory};
}

void row_statement_free(row_statement *s) { buffer_free(&s->sql); }

static void add_type(row_statement *s, parquet_type type) {
    assert(s->column_count < COLUMN_COUNT + ATTRIBUTE_COLUMNS_MAX); /* A summary that lists more is not opened. */
    s->types[s->column_count++] = parquet_reader_type(type);
}

void row_statement_begin(row_statement *s, column_set columns) {
    s->column_count = 0;
    buffer_clear(&s->sql);
    buffer_text(&s->sql, "SELECT ");
    while (columns) {
        const parquet_field *column = &column_definitions[columns_take(&columns)];
        buffer_printf(&s->sql, "\"%s\", ", column->name);
        add_type(s, column->type);
    }
}

void row_statement_add_attribute(row_statement *s, slice key, value_type type) {
    buffer_byte(&s->sql, '"');
    attribute_column_name(&s->sql, key, type);
    buffer_text(&s->sql, "\", ");
    add_type(s, attribute_column_type(type));
}

static void put_path(row_statement *s, const segment *from, segment_file file) {
    fs_path path;
    ddb_quote(&s->sql, slice_of(segment_duckdb_path(from, file, &path)));
}

static bool query(row_statement *s, const duckdb_type *types, parquet_chunk_visitor *visit, void *context, error *err) {
    if (!buffer_c_string(&s->sql)) return buffer_ok(&s->sql, err);
    return parquet_reader_query(s->parquet, s->sql.data, types, s->cancel, visit, context, err);
}

bool row_statement_run(row_statement *s, statement_rows rows, parquet_chunk_visitor *visit, void *context, error *err) {
    assert(segment_has_rows(rows.segment));
    s->types[s->column_count] = DUCKDB_TYPE_BIGINT;
    buffer_text(&s->sql, "file_row_number FROM read_parquet(");
    put_path(s, rows.segment, SEGMENT_FILE_ROWS);
    buffer_text(&s->sql, ", hive_partitioning = false, file_row_number = true) WHERE ");
    size_t begun = s->sql.len;
    size_t end = MIN(rows.end, (size_t)rows.segment->facts.rows);
    for (size_t first = rows.first; first < end; first += PARQUET_STATEMENT_ROWS) {
        size_t stop = MIN(end, first + PARQUET_STATEMENT_ROWS);
        if (rows.row_groups.len && !checksums_verify_rows(rows.segment, rows.row_groups, first, stop, err))
            return false;
        s->sql.len = begun;
        buffer_printf(&s->sql, "file_row_number >= %zu AND file_row_number < %zu", first, stop);
        buffer_append(&s->sql, rows.condition);
        if (!query(s, s->types, visit, context, err)) return false;
    }
    return true;
}

bool row_statement_run_on_file(row_statement *s, const segment *from, segment_file file, const char *select,
                               const duckdb_type *types, parquet_chunk_visitor *visit, void *context, error *err) {
    buffer_clear(&s->sql);
    buffer_text(&s->sql, select);
    put_path(s, from, file);
    /* The file of rows is only asked for its schema, by a function that has no such option. */
    buffer_text(&s->sql, file == SEGMENT_FILE_ROWS ? ")" : ", hive_partitioning = false)");
    return checksums_verify_file(from, file, err) && query(s, types, visit, context, err);
}

void row_condition_put_times(buffer *condition, const segment *from, int64_t from_ns, int64_t to_ns) {
    if (from_ns > from->facts.min_ns) buffer_printf(condition, " AND time_unix_nano >= %" PRId64, from_ns);
    if (to_ns <= from->facts.max_ns) buffer_printf(condition, " AND time_unix_nano < %" PRId64, to_ns);
}
