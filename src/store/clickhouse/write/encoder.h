/* encoder.h: turns batches into the bodies of inserts, which are RowBinary under zstd. An encoder is for one thread.
 *
 * A row names its source or series by a number, and a *definition*, which is a row of another table, says what that
 * stands for. The encoder remembers which definitions it has made for which day, so steady traffic costs no second
 * insert. */
#pragma once

#include "store/clickhouse/db/schema.h"

typedef struct ch_encoder ch_encoder;

/* The encoder charges its bodies to `memory`. It takes a small part of `row_memory` to remember definitions. */
bool ch_encoder_create(int64_t apdex_ns, account *memory, budget *row_memory, ch_encoder **out, error *err);
void ch_encoder_destroy(ch_encoder *e); /* It accepts NULL. */

typedef struct {
    slice definitions; /* It is empty if no source or series is new. Otherwise it must be stored before the rows. */
    slice rows;
} ch_insert_bodies;

/* Encodes a list of writes of one signal. Each row of a body starts with its `ordinal`, a UInt32, and then has the
 * table's `insert_columns`. The bodies live until the next call of this or of ch_encoder_release_buffers. */
bool ch_encode(ch_encoder *e, const engine_write *writes, ch_insert_bodies *out, error *err);

/* Gives back the memory of the last bodies. */
void ch_encoder_release_buffers(ch_encoder *e);

/* Makes the encoder define every source and series anew. Call it if what was encoded may not have been stored. */
void ch_encoder_forget_definitions(ch_encoder *e);
