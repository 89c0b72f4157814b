/* decoder.h: what the parts of the protobuf decoder share. It is private to this folder.
 *
 * The decoder makes one pass over each record, and copies what it keeps into the batch or into a dictionary's pool.
 * A function that returns false has set d->err, and the whole request fails. Refusing a row is not such a failure. */
#pragma once

#include "codec/lines/log_builder.h"
#include "codec/otlp/dictionary.h"
#include "codec/otlp/fields.h"

/* The state of decoding one request, on one thread. */
typedef struct {
    const otlp_payload *payload;
    const otlp_options *options;
    otlp_result *result;
    error *err;
    batch *rows;
    const source *source; /* The source of the rows being read. */

    /* Refused rows (refusals.c) */
    size_t ordinal;       /* The position of the row being read, among all in the request. */
    buffer refused;       /* The list of refused rows so far, as the WAL stores it. */
    size_t after_refused; /* The ordinal after the last refused one. */
    pb_reader replayed;   /* In a replay, reads the list that the first decoding made. */
    size_t next_replayed; /* The next ordinal in that list, or SIZE_MAX. */
    series_report report;
    uint64_t report_key; /* It is 0 if there is no series limit. */

    /* Shared text and attributes (intern.c) */
    dictionary *known;
    uint64_t first_record;                          /* What known->records was when the request began. */
    size_t optional_bytes_left, optional_keys_left; /* What the fields of bodies may still take: see intern_field. */

    /* Working memory */
    arena scratch;                      /* Holds merged messages and repaired text until the request is decoded. */
    table merges;                       /* Finds the block of a merged message by its address. */
    buffer scopes;                      /* The scopes that the first pass found. */
    buffer attributes;                  /* The attributes of the record being read. */
    buffer pairs;                       /* A stack, for sorting the maps inside each other. */
    buffer encoded;                     /* Whatever is being put into canonical form. */
    buffer counts, bounds;              /* The buckets of the histogram being read. */
    log_builder outer_line, inner_line; /* What is read from a log's body, and from the message in that. */
} decoder;

/* Each of these sets the error and is false. */
#define decoder_malformed(d, what) error_fail((d)->err, ERR_INVALID, "malformed protobuf in %s", what)
#define decoder_no_rows_memory(d) account_fail((d)->rows->memory.account, (d)->err)
#define decoder_no_pool_memory(d) account_fail((d)->known->pool->memory.account, (d)->err)
#define decoder_no_scratch(d) account_fail((d)->scratch.account, (d)->err)

/* ---- refusals.c ---- */

/* Prepares to refuse the rows that `options->refused_rows` lists, if it is set. Call it before the first row. */
void decoder_start_replay(decoder *d);
/* Ends a row that has been written to the batch's next place: keeps it, or refuses it for its time. */
bool decoder_accept(decoder *d, uint64_t time_ns, slice name);
/* Ends a point whose series has not been admitted under this request's `report_key`. It asks the series limit first. */
bool decoder_accept_series(decoder *d, uint64_t time_ns, dictionary_entry *entry);
/* Ends a row by refusing it. `name` helps the sender find it. */
bool decoder_refuse(decoder *d, otlp_refusal cause, slice name, const char *problem);

/* ---- precheck.c ---- */

/* Fails if the request is of another signal, or has a row past `max_row_bytes`. */
bool decoder_precheck(decoder *d, slice request);

/* ---- decode.c ---- */

/* Appends `more` to `*message`, in scratch memory if need be. Protobuf merges a singular message that comes twice,
 * which is the same as reading one after the other. */
bool decoder_merge(decoder *d, slice *message, slice more);

/* ---- spans.c, logs.c, metrics.c ---- */

/* Each of these three decodes one item of a scope, and ends each of its rows by accepting or refusing it. */
bool decode_span(decoder *d, slice message);
bool decode_log(decoder *d, slice message);
bool decode_metric(decoder *d, slice message);
/* Adds the number of data points in a Metric to `*points`. */
bool decode_metric_count(decoder *d, slice message, size_t *points);

/* ---- log_body.c ---- */

/* Fills in the level, ids and attributes that the sender did not set. The row has all that was sent, but its attributes
 * are still in d->attributes. `body` is canonical. */
bool decode_log_body(decoder *d, value body, record *row);

/* ---- buckets.c ---- */

/* Writes the `buckets` of a point to d->encoded, and sets `*problem` if they make no sense. */
bool decode_buckets(decoder *d, metric_type type, slice point_message, const char **problem);
