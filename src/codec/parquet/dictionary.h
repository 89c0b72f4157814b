/* dictionary.h: gives each distinct value of a column a code, as long as they are few. For this folder only. */
#pragma once

#include "codec/parquet/parquet.h"

#define DICTIONARY_ENTRIES_MAX 4096
#define DICTIONARY_SLOT_BITS 13

typedef struct parquet_dictionary {
    size_t count;
    /* A number; or the low half of a text's hash, below where it is in the column's `bytes`. Those are then the entries
     * as Parquet stores them: each a length of 4 bytes, and the text. */
    uint64_t entries[DICTIONARY_ENTRIES_MAX];
    uint16_t slots[1 << DICTIONARY_SLOT_BITS]; /* A code plus one. */
} parquet_dictionary;

/* Fills `codes`. False if the numbers are too many. */
bool dictionary_of_numbers(parquet_dictionary *d, const uint64_t *numbers, size_t count, uint64_t *codes);

/* For a column of text that has no values yet. */
void dictionary_begin(parquet_column *c, parquet_dictionary *d);
/* Turns its codes back into texts, and goes on without. */
void dictionary_give_up(parquet_column *c);
