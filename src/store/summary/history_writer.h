/* history_writer.h: makes a page of history, which history.h explains. A writer copies what it is given. A lack of
 * memory is remembered, and history_writer_finish reports it. */
#pragma once

#include "store/summary/history.h"

typedef struct {
    signal_kind signal;
    table sources, metrics; /* The number of each, by its bytes. */
    table series, keys, cells;
    buffer entries; /* Reports and downsamples, as fields. */
    buffer scratch;
    level_block block;   /* For encoding one cell or downsample. */
    size_t listed_bytes; /* About what the items of the tables will take in the page. */
    bool failed;
} history_writer;

void history_writer_init(history_writer *w, signal_kind signal, account *memory);
void history_writer_free(history_writer *w);

/* Lists an attribute key that the rows had, or SCAN_ANY_KEY. */
void history_add_key(history_writer *w, slice key);
/* Adds to the cell of the group key's group and hour. */
void history_add_aggregate(history_writer *w, const record *group_key, const aggregate *rows, slice encoded_sketch);
/* The page gets only the masked form of the message. */
void history_add_report(history_writer *w, const exception *report);
void history_add_downsample(history_writer *w, const downsample *d, uint64_t arrival);
/* Adds a downsample of another page. */
void history_copy_downsample(history_writer *w, const history *from, const history_downsample *listed);

/* Returns about the size that the page has reached. */
static inline size_t history_writer_bytes(const history_writer *w) { return w->listed_bytes + w->entries.len; }

/* Appends the page's header, sources, metrics, series and keys to `definitions`, and the remainder to `rest`, which may
 * be the same buffer. The writer must still be freed. */
bool history_writer_finish(history_writer *w, history_header header, buffer *definitions, buffer *rest, error *err);

/* Replaces what `out` held with a string that the rows of one group and hour share, on any server, and no others do. */
slice history_cell_key(buffer *out, signal_kind signal, const record *group_key);

/* Does the same for the group in which a summary counts such spans if it has replaced their name, their entry's name or
 * both with SCAN_OTHER. `folds` says which. */
enum { FOLDS_NAME = 1, FOLDS_ENTRY = 2, FOLDS_BOTH = FOLDS_NAME | FOLDS_ENTRY };
slice history_folded_cell_key(buffer *out, signal_kind signal, const record *group_key, unsigned folds);
