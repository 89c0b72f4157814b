/* summary.h: the root of a segment's summary file, which says what the segment holds. docs/formats/summary.md */
#pragma once

#include "model/metric.h"
#include "store/segment/columns.h"
#include "store/segment/container.h"

#define SUMMARY_FORMAT ((container_format){{'P', 'T', 'S', 'M'}, 1})

/* The root's fields. */
enum {
    SUMMARY_COLUMNS = 1,
    SUMMARY_SOURCE,
    /* Spans and logs. */
    SUMMARY_KEYS,
    SUMMARY_MORE_KEYS,
    SUMMARY_GROUPS,
    SUMMARY_LEVELS,
    SUMMARY_APDEX,
    SUMMARY_EXCEPTIONS,
    SUMMARY_EXCEPTIONS_CUT,
    SUMMARY_FINGERPRINT_VERSION,
    /* Points. */
    SUMMARY_METRIC,
    SUMMARY_STREAMS,
    SUMMARY_FAMILIES,
    /* Spans and logs. */
    SUMMARY_EXCEPTION_GROUPS,
    /* Whatever has rows. */
    SUMMARY_ROW_GROUPS,
    /* Spans and logs with rows. */
    SUMMARY_DIMENSION,
};

/* A key that some record or event has. */
typedef struct {
    attribute_key key;
    unsigned stored; /* See STORED_IN_OVERFLOW. */
} summary_key;

/* Records that are counted together: of one source and severity, or of one source, kind, status and name. */
typedef struct {
    record group_key;
    slice name, entry;
    uint64_t traits;
} summary_group;

/* A span class's traits: its kind, its status code << 3, these, and its marks. A log class's are its severity. */
enum { TRAIT_FAILED = 1 << 5, TRAIT_ENTRY = 1 << 6, TRAIT_NAME_FOLDED = 1 << 7, TRAIT_ENTRY_FOLDED = 1 << 8 };
#define TRAIT_MARKS_SHIFT 9
#define TRAIT_SAMPLED (MARK_SAMPLED << TRAIT_MARKS_SHIFT)

/* A key for which all records of a class have the same value: the one with the class's code, counting from 1. */
typedef struct {
    const uint8_t *codes; /* For each class. NULL if the key is no split. */
    const attribute *values;
} summary_dimension;

#define DIMENSIONS_MAX 8
/* Codes. The first is for records without the key, and the second for those that may have any value. */
enum { DIMENSION_ABSENT = 0, DIMENSION_UNKNOWN = UINT8_MAX };

/* The series of one metric from one source. They are numbered consecutively, stream after stream. */
typedef struct {
    const source *source;
    const metric *metric;
    uint64_t series_count, points;
} summary_stream;

/* The streams of one metric name, whose rows are adjacent. */
typedef struct {
    const summary_stream *streams;
    size_t stream_count;
    uint64_t first_series, series_count, first_row, rows;
    extent series; /* For each, its attributes and its count of points. */
    slice levels;
} summary_family;

typedef struct {
    column_set columns;
    source *sources;
    size_t source_count;
    slice root;
    slice row_groups; /* See checksums.h. */

    summary_key *keys;
    size_t key_count;
    bool more_keys; /* There were too many to list; the others are in the overflow column. */
    summary_group *classes;
    size_t group_count;
    slice levels;
    int64_t apdex_ns;
    slice exceptions; /* For each part of them: its first time, its last time and its extent. */
    uint64_t fingerprint_version;
    bool exceptions_cut;    /* Some type or message was longer than is kept here. */
    slice exception_groups; /* The extent of a part with each group's first and last time, unless it is empty. */

    summary_stream *streams;
    size_t stream_count;
    summary_family *families;
    size_t family_count;
    uint64_t series_count;
} summary;

bool summary_open(summary *out, container_reader *file, const char *path, signal_kind signal, arena *memory,
                  error *err);

/* NULL if no record or event has the key. */
const summary_key *summary_find_key(const summary *s, slice name);

/* For one of its keys. */
bool summary_read_dimension(const summary *s, container_reader *file, const summary_key *key, arena *memory,
                            summary_dimension *out, error *err);

#define summary_malformed(err) error_fail(err, ERR_CORRUPT, "the summary is malformed")
