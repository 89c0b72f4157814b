/* census_internal.h: what census.c, which runs the scan, shares with census_attributes.c, which finds the keys. */
#pragma once

#include "model/filter/match.h"
#include "query/scan/census.h"

#define RECENT_ATTRIBUTE_BITS 10

/* What one worker has seen of a key. */
typedef struct {
    census_key *key;
    row_counts rows;
    key_places places;
    bool has_current_name, is_listed;
    size_t map_name_length; /* That of the attribute inside which the key was first found. */
    uint64_t last_map;      /* The value of `maps_walked` when it was last found there. */
} key_tally;

typedef struct {
    slice name;
    value value;
    row_counts rows; /* Both are 0 in a free slot. */
} recent_attribute;

typedef struct census_worker {
    census *census;
    unsigned number;
    row_counts rows;
    matcher selection;
    arena scratch; /* It is reset after each column. */
    key_tally *named;
    table found;   /* The key_tally of each attribute, by its current name. */
    table sources; /* The rows of each source whose attributes have yet to be counted, by its id. */
    buffer path;   /* The dotted key of the member that is being counted. */
    uint64_t maps_walked;
    /* Rows repeat most of their attributes, so those are added up here, and looked up only when they leave. */
    recent_attribute recent[1 << RECENT_ATTRIBUTE_BITS];
} census_worker;

/* The rows of a block, on both sides of the selection. */
typedef struct {
    column_block *block;
    row_selection all, selected, other;
} divided_block;

/* Returns the rows that have each of the `code_count` codes, in the worker's scratch memory, or NULL on failure. */
row_counts *census_count_codes(census_worker *w, const divided_block *rows, const uint16_t *codes, size_t code_count,
                               error *err);

/* These count one value of a key, or all the values of its column, and pass them to the sink. */
bool census_count_value(census_worker *w, key_tally *tally, value v, row_counts rows, error *err);
bool census_count_column(census_worker *w, key_tally *tally, const divided_block *rows, const value_column *column,
                         error *err);

/* Counts the attributes of the rows themselves. */
bool census_count_attributes(census_worker *w, const divided_block *rows, error *err);

/* These prepare the table of sources, note the sources of some rows there, and count the attributes of all in it. */
void census_sources_init(census_worker *w);
bool census_note_sources(census_worker *w, const divided_block *rows, error *err);
bool census_count_sources(census_worker *w, error *err);
