/* row_block.h: the spans or logs of a part, as one block of columns (model/block/block.h).
 *
 * It reads, decompresses and decodes a section of the part only when a column needs it. So any call on the block may
 * fail with ERR_CORRUPT. */
#pragma once

#include "store/sqlite/part/attribute_columns.h"
#include "store/sqlite/part/row_fields.h"
#include "store/sqlite/part/row_texts.h"

typedef struct {
    column_block block;

    /* Only row_block.c uses the rest. */
    blob_reader blob;
    row_fields fields;
    row_texts texts;
    attribute_columns attributes;
    value_column severity_text;

    /* These say what a record is to have, and hold the last one. */
    block_fields record_fields;
    attribute_set record_attributes;
    const uint16_t *attribute_counts; /* It is NULL if a record is to have no attributes. */
    record row;
    slice row_texts[ROW_TEXTS_MAX];
} row_block;

/* Opens a part that has rows. The filter and the request, which may be NULL, say which attributes will be asked for.
 * The block lives in `memory` and must not be moved. Close it even if this fails. */
bool row_block_open(row_block *r, db *d, const part *p, const filter *f, const block_request *request, arena *memory,
                    error *err);
void row_block_close(row_block *r);
