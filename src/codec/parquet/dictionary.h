/* dictionary.h: gives each distinct value of a column a code, as long as they are few. For this folder only. */
#pragma once

#include "codec/parquet/parquet.h"

#define DICTIONARY_ENTRIES_MAX 4096
#define DICTIONARY_SLOT_BITS 13

typedef struct parquet_dictionary {
    size_t count;
    /* For numbers, the entry of a code is the number. For text, it is the text's offset in the column's `bytes`, above
     * the low half of its hash. Those bytes are the dictionary as Parquet stores it: each a length of 4 bytes, and the
     * text. */
    uint64_t entries[DICTIONARY_ENTRIES_MAX];
    uint16_t slots[1 << DICTIONARY_SLOT_BITS]; /* A hash table of codes plus one. 0 is an empty slot. */
} parquet_dictionary;

/* Makes `d` the dictionary of these numbers, and sets the code of each. Returns false if too many of them differ. */
bool parquet_dictionary_of_numbers(parquet_dictionary *d, const uint64_t *numbers, size_t count, uint64_t *codes);

/* Empties `d`, and has a column of text that has no values yet use it. */
void parquet_dictionary_begin(parquet_column *c, parquet_dictionary *d);
/* Turns the column's codes back into texts, and has it go on without a dictionary. */
void parquet_dictionary_abandon(parquet_column *c);
