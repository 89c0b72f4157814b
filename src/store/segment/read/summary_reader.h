/* summary_reader.h: parses the root of a segment's summary. summary.h has the format. */
#pragma once

#include "model/metric.h"
#include "store/segment/read/container_reader.h"
#include "store/segment/summary.h"

/* An attribute key that some record or event has. */
typedef struct {
    attribute_key key;
    unsigned stored; /* The columns that hold its values, as columns.h describes at STORED_IN_OVERFLOW. */
} summary_key;

/* Records that are counted together: those of one source and severity, or of one source, kind, status and name. */
typedef struct {
    record group_key; /* A record with only the fields that they share. It points to `name` and `entry`. */
    slice name, entry;
    uint64_t traits;
} summary_group;

typedef struct {
    const uint8_t *codes;    /* A code for each group, or NULL if the key is not a dimension. */
    const attribute *values; /* The value that each code stands for. */
} summary_dimension;

/* A stream is the series of one metric from one source. Series are numbered consecutively, stream after stream. */
typedef struct {
    const source *source;
    const metric *metric;
    uint64_t series_count, points;
} summary_stream;

/* A family is the series of one metric name, as in Prometheus. Its streams are adjacent, and so are its rows. */
typedef struct {
    const summary_stream *streams;
    size_t stream_count; /* At least 1. */
    uint64_t first_series, series_count, first_row, rows;
    extent series; /* A part that has each series' attributes and count of points. */
    slice levels;  /* A list of levels, for level_reader.h. */
} summary_family;

typedef struct {
    slice root;
    column_set columns; /* Those that the file of rows has. */
    source *sources;
    size_t source_count;
    slice row_groups; /* A list of the row groups' checksums, for checksums.h. */

    /* Spans and logs. */
    summary_key *keys;
    size_t key_count;
    bool more_keys;        /* There were too many keys to list, and the others are in the overflow column. */
    summary_group *groups; /* It is NULL until summary_parse_groups. */
    size_t group_count;
    slice levels; /* A list of levels, for level_reader.h. */
    int64_t apdex_ns;
    slice exceptions; /* A list of the parts that hold exceptions, for exception_reader.h. */
    uint64_t fingerprint_version;
    bool exceptions_cut; /* Some exception's type or message was longer than what is kept of it here. */
    slice issues;        /* The extent of a part with each fingerprint's first and last time, unless it is empty. */

    /* Points. */
    summary_stream *streams;
    size_t stream_count;
    summary_family *families; /* In order of their names. */
    size_t family_count;
    uint64_t series_count;
} summary;

/* Opens `file` and parses its root into `memory`. Every number in the root that refers to an item of a list is checked,
 * and a wrong one is ERR_CORRUPT. */
bool summary_open(summary *out, container_reader *file, const segment *from, arena *memory, error *err);

/* Parses the groups of spans or logs, unless that is done already. A scan that reads rows can often do without them. */
bool summary_parse_groups(summary *s, signal_kind signal, arena *memory, error *err);

/* Returns NULL if no record or event has the key. If it may be among the unlisted keys, the result has no name. */
const summary_key *summary_find_key(const summary *s, slice name);

/* Whether a key that summary_find_key returned is a dimension. */
bool summary_has_dimension(const summary *s, const summary_key *key);
/* Reads such a key's dimension, once the groups are parsed. It is no failure if the key is not a dimension. */
bool summary_read_dimension(const summary *s, container_reader *file, const summary_key *key, arena *memory,
                            summary_dimension *out, error *err);

#define summary_malformed(err) error_fail(err, ERR_CORRUPT, "the summary is malformed")
