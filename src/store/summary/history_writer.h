/* history_writer.h: makes a page of history. It copies what it is given, and a lack of memory shows at the end. */
#pragma once

#include "store/summary/history.h"

typedef struct {
    signal_kind signal;
    table sources, metrics; /* The number of each, by its bytes. */
    table series, keys, cells;
    buffer entries; /* Reports and runs, as fields. */
    buffer scratch;
    level_block block; /* For encoding one cell or run. */
    size_t listed_bytes;
    bool failed;
} history_writer;

void history_writer_init(history_writer *w, signal_kind signal, account *memory);
void history_writer_free(history_writer *w);

void history_add_key(history_writer *w, slice key);
/* Aggregates of one class and hour add up. */
void history_add_aggregate(history_writer *w, const record *group_key, const aggregate *rows, slice encoded_sketch);
/* The page gets only the masked form of the message. */
void history_add_report(history_writer *w, const exception *report);
void history_add_downsample(history_writer *w, const downsample *r, uint64_t arrival);
/* For one of another page's runs. */
void history_copy_downsample(history_writer *w, const history *from, const history_downsample *listed);

/* About the size that the page has reached. */
static inline size_t history_writer_bytes(const history_writer *w) { return w->listed_bytes + w->entries.len; }

/* Appends the page's header and definitions to one buffer, and the rest to another, which may be the same. */
bool history_writer_finish(history_writer *w, history_header header, buffer *definitions, buffer *rest, error *err);

/* Replaces what `out` held with a string that the rows of one class and hour share, on any server, and no others do. */
slice history_cell_key(buffer *out, signal_kind signal, const record *group_key);

/* The same for the class in which a summary counts such spans if it has folded some of their names into SCAN_OTHER. */
enum { FOLDS_NAME = 1, FOLDS_ENTRY = 2, FOLDS_BOTH = FOLDS_NAME | FOLDS_ENTRY };
slice history_folded_cell_key(buffer *out, signal_kind signal, const record *group_key, unsigned folds);
