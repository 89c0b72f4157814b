/* row_texts.h: decodes the texts of a part's rows into columns, for row_block.h. They live in the blob's memory. */
#pragma once

#include "store/sqlite/part/record_rows.h"

/* The places of a row's references in the section FIELD_TEXTS. A span has three, and a log four. */
enum { TEXT_MAIN = 0, TEXT_EXTRA = 1, TEXT_ENTRY = 2, TEXT_SEVERITY = 2, TEXT_EVENT_NAME = 3 };
#define ROW_TEXTS_MAX 4

/* To start, set the first three members. */
typedef struct {
    blob_reader *blob;
    signal_kind signal;
    size_t rows;

    const uint32_t *numbers; /* The numbers of the entries that the rows refer to. It is NULL until it has been read. */
    /* Each dictionary has no `ends` until it has been read, and never has `codes`. */
    value_column texts, extras;
} row_texts;

/* Gives the column of the texts in one of those places. A dictionary is read only if some row refers to it there. */
bool row_texts_column(row_texts *t, size_t place, value_column *out, error *err);
