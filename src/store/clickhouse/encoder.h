/* encoder.h: turns batches into the bodies of inserts. For one thread.
 *
 * A row names its source or series by a number. The encoder remembers which it has defined for which day, so steady
 * traffic costs no second insert. */
#pragma once

#include <zstd.h>

#include "store/clickhouse/schema.h"

typedef struct {
    buffer plain; /* What is yet to be compressed. */
    buffer packed;
    uint32_t rows;
} ch_body;

typedef struct {
    int64_t apdex_ns;
    ch_body definitions, rows;
    ZSTD_CCtx *compressor;
    buffer scratch, reports, particulars;
    struct known *known;
    size_t known_count, known_slots, known_slots_max;
} ch_encoder;

/* It takes up to `known_bytes` beside what it charges. Must be freed even if it fails. */
bool ch_encoder_init(ch_encoder *e, int64_t apdex_ns, account *memory, size_t known_bytes, error *err);
void ch_encoder_free(ch_encoder *e);

/* Replaces both bodies with those for a list of writes of one signal. Each row starts with its `ordinal`, a UInt32. */
bool ch_encode(ch_encoder *e, const engine_write *writes, error *err);
/* Gives back the bodies' memory. */
void ch_encoder_rest(ch_encoder *e);
/* For when what was encoded may not have been stored. */
void ch_encoder_forget(ch_encoder *e);
