/* decoder.h: what the parts of the protobuf decoder share. For this folder only.
 *
 * The decoder makes one pass over each record, and copies what it keeps into the batch or into a dictionary's pool. */
#pragma once

#include "codec/lines/log_builder.h"
#include "codec/otlp/dictionary.h"
#include "codec/otlp/fields.h"

typedef struct {
    const otlp_payload *payload;
    const otlp_options *options;
    otlp_result *result;
    error *err;
    batch *rows;
    const source *source; /* Of the rows being read. */

    size_t ordinal; /* Of the row being read, among all in the request. */
    buffer refused;
    size_t after_refused; /* The ordinal after the last refused one. */
    pb_reader replayed;
    size_t next_replayed;

    series_report report;
    uint64_t report_stamp; /* 0 if there is no series limit. */

    dictionary *known;
    table merges; /* By the address of a merged message. */

    arena scratch;     /* Merged messages and repaired text, until the request is decoded. */
    buffer attributes; /* Of the record being read. */
    buffer pairs;      /* A stack, for sorting the maps inside each other. */
    buffer encoded;    /* Whatever is being put into canonical form. */
    buffer groups;     /* The request's scopes. */
    buffer counts, bounds;
    log_builder outer_line, inner_line; /* What is read from a log's body, and from the message in that. */
    uint64_t first_record;              /* What known->records was when the request began. */
    size_t spare_bytes, spare_keys;     /* What the fields of bodies may still take: see intern.h. */
} decoder;

/* Each sets the error and is false. */
#define decoder_malformed(d, what) error_fail((d)->err, ERR_INVALID, "malformed protobuf in %s", what)
#define decoder_no_rows_memory(d) account_fail((d)->rows->memory.account, (d)->err)
#define decoder_no_pool_memory(d) account_fail((d)->known->pool->memory.account, (d)->err)
#define decoder_no_scratch(d) account_fail((d)->scratch.account, (d)->err)

/* ---- refusals.c ---- */

void decoder_start_replay(decoder *d);
/* Ends a row that has been written to the batch's next place: keeps it, or refuses it for its time. */
bool decoder_accept(decoder *d, uint64_t time_ns, slice name);
/* The same for a point whose series has not been admitted with this request's stamp. */
bool decoder_accept_series(decoder *d, uint64_t time_ns, dictionary_entry *entry);
/* Ends a row by refusing it. `name` helps the sender find it. */
bool decoder_refuse(decoder *d, otlp_refusal cause, slice name, const char *problem);

/* ---- screen.c ---- */

/* Fails if the request is of another signal, or has a row past `max_row_bytes`. */
bool decoder_screen(decoder *d, slice request);

/* ---- decode.c ---- */

/* A singular message that comes twice is merged, which is the same as reading one after the other. */
bool decoder_merge(decoder *d, slice *message, slice more);

/* ---- spans.c, logs.c, metrics.c: one item of a Scope message's field 2 ---- */

bool decode_span(decoder *d, slice message);
bool decode_log(decoder *d, slice message);
bool decode_metric(decoder *d, slice message);
bool decode_metric_count(decoder *d, slice message, size_t *points);

/* ---- log_body.c ---- */

/* Fills in the level, ids and attributes that the sender did not set. The row has all that was sent, but its attributes
 * are still in d->attributes. `body` is canonical. */
bool decode_log_body(decoder *d, value body, record *row);

/* ---- buckets.c ---- */

/* Writes the `buckets` of a point to d->encoded, and sets `*problem` if they make no sense. */
bool decode_buckets(decoder *d, metric_type type, slice point_message, const char **problem);
