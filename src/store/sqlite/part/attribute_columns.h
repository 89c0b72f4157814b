/* attribute_columns.h: the attributes of a part's rows, as row_block.h gives them: as columns, and row by row.
 *
 * A part stores one dictionary of all its attributes, and for each row a list of references to that. One pass over the
 * dictionary gives each entry a code in its key's column, and one pass over the references then fills every column. */
#pragma once

#include "store/sqlite/part/record_rows.h"

typedef struct {
    const attribute_key *keys[BLOCK_ATTRIBUTE_COLUMNS_MAX]; /* The key of each column. */
    size_t count;

    /* Only attribute_columns.c uses the rest. Each pointer is NULL until what it points to has been needed. */
    blob_reader *blob;
    size_t rows;
    const attribute_key *all_keys;
    struct key_facts *facts; /* What is known of each of those. */
    size_t key_count;

    slice dictionary;
    struct entry_code *codes_of_entries; /* This and the next are by the number of an entry. */
    struct entry_place *places_of_entries;
    size_t entry_count;
    struct column_state *columns;

    uint16_t *codes; /* Those of all rows in the first column, then in the second, and so on. */

    slice references;
    struct row_start *row_starts;
    attribute *of_row;
    const attribute **pointers;
} attribute_columns;

/* Reads the names of the keys. If there are more than can have columns, those that the filter or the request name come
 * first. The request may be NULL. It borrows the blob, and lives in its memory. */
bool attribute_columns_open(attribute_columns *a, blob_reader *blob, size_t rows, const filter *f,
                            const block_request *request, error *err);

/* Does what block_may_have_other does. If it cannot read what it needs, it returns true. */
bool attribute_columns_may_have_other(attribute_columns *a, const filter_term *key);

/* In what follows, `counts` has how many attributes each row has. None is above LIMIT_ATTRIBUTES. */

bool attribute_columns_load(attribute_columns *a, const uint16_t *counts, size_t column, value_column *out, error *err);

/* Call this before attribute_columns_fill. */
bool attribute_columns_open_rows(attribute_columns *a, const uint16_t *counts, error *err);
/* Gives a record those of a row's `count` attributes that are in the columns, and with `takes_others` those that are in
 * no column. They are valid until the next call. */
void attribute_columns_fill(attribute_columns *a, size_t row, size_t count, attribute_set columns, bool takes_others,
                            record *out);
