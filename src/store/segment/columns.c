#include "store/segment/columns.h"

#include "base/text.h"

const parquet_field column_definitions[COLUMN_COUNT] = {
    [COLUMN_TIME] = {"time_unix_nano", PARQUET_INT64},
    [COLUMN_SEQ] = {"seq", PARQUET_INT64},
    [COLUMN_SOURCE] = {"source", PARQUET_INT32},
    [COLUMN_TRACE] = {"trace_id", PARQUET_UUID, .nullable = true},
    [COLUMN_SPAN] = {"span_id", PARQUET_UINT64, .nullable = true},
    [COLUMN_FLAGS] = {"flags", PARQUET_UINT32},
    [COLUMN_EXTRA] = {"extra", PARQUET_BYTES, .nullable = true},
    [COLUMN_OVERFLOW] = {"other_attributes", PARQUET_BYTES, .nullable = true},
    [COLUMN_NAME] = {"name", PARQUET_TEXT, .nullable = true},
    [COLUMN_PARENT] = {"parent_span_id", PARQUET_UINT64, .nullable = true},
    [COLUMN_DURATION] = {"duration_ns", PARQUET_INT64},
    [COLUMN_KIND] = {"kind", PARQUET_UINT8},
    [COLUMN_STATUS_CODE] = {"status_code", PARQUET_UINT8},
    [COLUMN_FAILED] = {"failed", PARQUET_BOOL},
    [COLUMN_ENTRY] = {"entry", PARQUET_TEXT, .nullable = true},
    [COLUMN_BODY] = {"body", PARQUET_TEXT, .nullable = true},
    [COLUMN_OBSERVED] = {"observed_after_ns", PARQUET_INT64, .nullable = true},
    [COLUMN_SEVERITY] = {"severity_number", PARQUET_UINT8},
    [COLUMN_SEVERITY_FROM_TEXT] = {"severity_from_text", PARQUET_BOOL},
    [COLUMN_SEVERITY_TEXT] = {"severity_text", PARQUET_TEXT, .nullable = true},
    [COLUMN_EVENT_NAME] = {"event_name", PARQUET_TEXT, .nullable = true},
    [COLUMN_SERIES] = {"series", PARQUET_INT32},
    [COLUMN_START] = {"start_unix_nano", PARQUET_INT64},
    [COLUMN_SCALED] = {"value_scaled", PARQUET_INT64, .nullable = true},
    [COLUMN_DECIMALS] = {"value_decimals", PARQUET_UINT8, .nullable = true},
    [COLUMN_DOUBLE] = {"value_double", PARQUET_DOUBLE, .nullable = true},
    [COLUMN_OBSERVATIONS] = {"count", PARQUET_UINT64, .nullable = true},
    [COLUMN_BUCKETS] = {"buckets", PARQUET_BYTES, .nullable = true},
    [COLUMN_EXEMPLARS] = {"exemplars", PARQUET_BYTES, .nullable = true},
    [COLUMN_MARKS] = {"marks", PARQUET_UINT8},
};

_Static_assert(COLUMN_COUNT + ATTRIBUTE_COLUMNS_MAX <= PARQUET_COLUMNS_MAX, "a file can have every column");

void columns_define(parquet_table *table, column_set set) {
    while (set) table->fields[table->field_count++] = column_definitions[columns_take(&set)];
}

const value_type attribute_column_types[ATTRIBUTE_COLUMN_TYPES] = {VALUE_STRING, VALUE_BOOL, VALUE_INT, VALUE_DOUBLE};

static const struct {
    const char *prefix;
    parquet_type type;
} scalar_columns[] = {
    [VALUE_STRING] = {"str.", PARQUET_TEXT},
    [VALUE_BOOL] = {"bool.", PARQUET_BOOL},
    [VALUE_INT] = {"int.", PARQUET_INT64},
    [VALUE_DOUBLE] = {"double.", PARQUET_DOUBLE},
};

parquet_type attribute_column_type(value_type type) {
    assert(attribute_type_has_column(type));
    return scalar_columns[type].type;
}

void attribute_column_name(buffer *out, slice key, value_type type) {
    buffer_text(out, scalar_columns[type].prefix);
    for (size_t i = 0; i < key.len; i++) {
        char c = key.ptr[i];
        if ((c >= 'a' && c <= 'z') || ascii_is_digit(c) || c == '.' || c == '_' || c == '-') {
            buffer_byte(out, c);
        } else {
            buffer_printf(out, "%%%02X", (uint8_t)c);
        }
    }
}

bool attribute_column_parse(slice name, buffer *key, value_type *type) {
    for (size_t t = 0; t < ATTRIBUTE_COLUMN_TYPES; t++) {
        *type = attribute_column_types[t];
        slice prefix = slice_of(scalar_columns[*type].prefix);
        if (!slice_starts_with(name, prefix)) continue;
        for (size_t i = prefix.len; i < name.len; i++) {
            char c = name.ptr[i];
            if (c == '%') {
                if (!text_from_hex(slice_head(slice_tail(name, i + 1), 2), &c, 1)) return false;
                i += 2;
            }
            buffer_byte(key, c);
        }
        return true;
    }
    return false;
}
