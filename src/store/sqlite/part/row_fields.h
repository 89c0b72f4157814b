/* row_fields.h: decodes the numbers and ids of a part's rows into arrays that have an item for each row, for
 * row_block.h. The arrays live in the blob's memory. */
#pragma once

#include "store/sqlite/part/record_rows.h"

/* A row's four numbers in the section FIELD_TRAITS. */
typedef struct {
    uint32_t has, packed, flags, attribute_count;
} row_traits;

/* To start, set the first three members. */
typedef struct {
    blob_reader *blob;
    signal_kind signal;
    size_t rows;

    /* Each is NULL until it has been read. */
    const row_traits *traits;
    const int64_t *second_times_ns; /* A span's duration as it was sent, or a log's observed time less its time. */
    const uint16_t *attribute_counts;
} row_fields;

/* These two set the members of the same names. */
bool row_fields_read_traits(row_fields *f, error *err);
bool row_fields_read_second_times(row_fields *f, error *err);

/* A time outside the two bounds, which are both included, is damage. */
bool row_fields_times(row_fields *f, int64_t min_ns, int64_t max_ns, const int64_t **out, error *err);
bool row_fields_seqs(row_fields *f, const uint64_t **out, error *err);
bool row_fields_source_codes(row_fields *f, size_t source_count, const uint16_t **out, error *err);
bool row_fields_traces(row_fields *f, const trace_id **out, error *err);
/* `which` is HAS_SPAN or HAS_PARENT. */
bool row_fields_span_ids(row_fields *f, unsigned which, const span_id **out, error *err);
/* Gives each duration as span_duration_ns does. */
bool row_fields_durations(row_fields *f, const int64_t **out, error *err);
/* Gives some bits of each row's packed traits. */
bool row_fields_trait(row_fields *f, unsigned shift, unsigned mask, const uint8_t **out, error *err);
bool row_fields_attribute_counts(row_fields *f, const uint16_t **out, error *err);
