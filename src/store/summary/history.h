/* history.h: a page of history, which is the form in which hourly summaries go from one engine to another.
 *
 * A page has some of what is known of one signal on one UTC day. For spans and logs, that is aggregates by group and
 * hour, and reports of exceptions. For metrics it is downsamples. This header decodes a page, history_writer.h makes
 * one, and docs/formats/migration.md has its bytes. */
#pragma once

#include "store/summary/aggregate_codec.h"
#include "store/summary/downsample_codec.h"

#define HISTORY_VERSION 1

/* The fields of a page. Servers exchange these numbers, and the traits below. */
enum {
    HISTORY_FIELD_VERSION = 1,
    HISTORY_FIELD_APDEX = 2,
    HISTORY_FIELD_ROWS_FROM = 3,
    HISTORY_FIELD_SUMMARIES_FROM = 4,
    HISTORY_FIELD_SOURCE = 5,
    HISTORY_FIELD_METRIC = 6,
    HISTORY_FIELD_SERIES = 7,
    HISTORY_FIELD_KEY = 8,
    HISTORY_FIELD_CELL = 9,
    HISTORY_FIELD_REPORT = 10,
    HISTORY_FIELD_DOWNSAMPLE = 11,
};
/* The size of an array that is indexed by those numbers. */
#define HISTORY_FIELDS 12

/* The traits of a group of spans are these bits. Those of a group of logs are its severity. */
enum {
    HISTORY_KIND_MASK = 7,
    HISTORY_STATUS_SHIFT = 3,
    HISTORY_STATUS_MASK = 3, /* After the shift. */
    HISTORY_FAILED = 1 << 5,
    HISTORY_ENTRY = 1 << 6,
    HISTORY_MARKS_SHIFT = 7,
};

typedef struct {
    int64_t apdex_ns;          /* The threshold of the aggregates, or 0 if they had several. */
    int64_t rows_from_ns;      /* The rows that are gone were from before this time. */
    int64_t summaries_from_ns; /* Before this time, summaries are missing too. */
} history_header;

/* The rows of one group in one hour. Only endpoints and tasks have durations. */
typedef struct {
    record group_key; /* It has the time of the first row, and points to `name` and `entry`. */
    slice name, entry;
    int64_t last_ns; /* None of the rows is later than this. */
    aggregate_cell stored;
} history_cell;

typedef struct {
    const series *series;
    int64_t first_ns, last_ns;
    int64_t subseries; /* What point_subseries says of its points. */
    uint64_t points;   /* 0 for a stale marker. */
    uint64_t arrival;  /* Its place in the order in which the points were stored. */
    slice encoded;     /* A block with just this downsample, which numbers series as the page does. */
} history_downsample;

typedef struct history {
    signal_kind signal;
    history_header header;

    source *sources;
    metric *metrics;
    series *series;
    uint64_t *series_points; /* Each series' count of points, with its stale markers. */
    slice *keys;             /* The attribute keys of the rows and their events. One may be SCAN_ANY_KEY. */
    history_cell *cells;
    exception *reports;
    history_downsample *downsamples; /* Sorted by metric name, series, first time and arrival. */
    size_t source_count, metric_count, series_count, key_count, cell_count, report_count, downsample_count;

    uint64_t rows;          /* How many rows the cells or the downsamples count, without stale markers. */
    int64_t min_ns, max_ns; /* The first and last time of any cell, report or downsample. */
    int64_t gap_end_ns;     /* A store that has the page lacks rows from before this time. */
} history;

/* Asks an engine to store a page that is not empty, as summaries whose rows are gone. */
typedef struct history_import {
    project_id project;
    const history *page;
    uint64_t id; /* An engine that cannot tell whether an attempt has failed counts pages with one id once. */
    const cancel *cancel;
    account *memory;
    /* The engine sets these. */
    bool ok;
    error problem;
} history_import;

/* Decodes a page into `memory`. The result also points into the page. It fails with ERR_INVALID unless every engine can
 * store what the page has, and with ERR_UNSUPPORTED if the page is of a later version. */
bool history_decode(slice page, signal_kind signal, arena *memory, history *out, error *err);

static inline bool history_is_empty(const history *h) {
    return h->cell_count + h->report_count + h->downsample_count == 0;
}
static inline int64_t history_day(const history *h) { return h->min_ns / DAY_NS; }

/* A stale marker is a point too, though no downsample counts it. */
static inline uint64_t history_downsample_points(const history_downsample *d) { return MAX(d->points, 1); }

/* Decodes the cell's aggregate, and returns its encoded sketch, which is empty for logs. */
slice history_cell_aggregate(const history *h, const history_cell *cell, aggregate *out);
/* Decodes one of the page's downsamples, which is valid until `d` is closed. Close that even if this returns false,
 * which it does without memory. */
bool history_open_downsample(const history *h, const history_downsample *listed, account *memory, downsample_decoder *d,
                             downsample *out);
/* Returns the end of the downsamples from `first` on that have the same metric name. */
size_t history_name_end(const history *h, size_t first);
