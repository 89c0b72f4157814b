/* history.h: a page of history, which is the form in which hourly summaries go from one engine to another.
 *
 * A page has some of what is known of one signal on one UTC day: aggregates by class and hour with the reports of
 * exceptions, or runs. history_writer.h makes one, and docs/formats/migration.md has its bytes. */
#pragma once

#include "store/summary/aggregate_codec.h"
#include "store/summary/downsample_codec.h"

#define HISTORY_VERSION 1

/* A page's fields. */
enum {
    HISTORY_FIELD_VERSION = 1,
    HISTORY_FIELD_APDEX,
    HISTORY_FIELD_ROWS_FROM,
    HISTORY_FIELD_SUMMARIES_FROM,
    HISTORY_FIELD_SOURCE,
    HISTORY_FIELD_METRIC,
    HISTORY_FIELD_SERIES,
    HISTORY_FIELD_KEY,
    HISTORY_FIELD_CELL,
    HISTORY_FIELD_REPORT,
    HISTORY_FIELD_DOWNSAMPLE,
    HISTORY_FIELDS,
};

/* A span class's traits: its kind, its status code << 3, these, and its marks. A log class's are its severity. */
enum { HISTORY_FAILED = 1 << 5, HISTORY_ENTRY = 1 << 6 };
#define HISTORY_MARKS_SHIFT 7

typedef struct {
    int64_t apdex_ns;          /* The threshold of the aggregates, or 0 if they had several. */
    int64_t rows_from_ns;      /* The rows that are gone were from before this time. */
    int64_t summaries_from_ns; /* Before this time, summaries are missing too. */
} history_header;

/* The rows of one class in one hour. Only endpoints and tasks have durations. */
typedef struct {
    record group_key; /* It has the time of the first. */
    slice name, entry;
    int64_t last_ns; /* None of them is later. */
    aggregate_cell stored;
} history_cell;

typedef struct {
    const series *series;
    int64_t first_ns, last_ns, track;
    uint64_t points; /* 0 for a stale marker. */
    uint64_t arrival;
    slice encoded; /* A block with just this run, which numbers series as the page does. */
} history_downsample;

typedef struct history {
    signal_kind signal;
    history_header header;

    source *sources;
    metric *metrics;
    series *series;
    uint64_t *series_points; /* Of each, with its stale markers. */
    slice *keys;             /* Of the attributes that the rows and their events had. One may be SCAN_ANY_KEY. */
    history_cell *cells;
    exception *reports;
    history_downsample *downsamples; /* By the metric's name, the series, the first time, and then arrival. */
    size_t source_count, metric_count, series_count, key_count, cell_count, report_count, downsample_count;

    uint64_t rows;          /* That the cells or the runs count, without stale markers. */
    int64_t min_ns, max_ns; /* Of cells, reports and runs. */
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

/* Borrows the page. ERR_INVALID unless every engine can store what it has. */
bool history_decode(slice page, signal_kind signal, arena *memory, history *out, error *err);

static inline bool history_is_empty(const history *h) {
    return h->cell_count + h->report_count + h->downsample_count == 0;
}
static inline int64_t history_day(const history *h) { return h->min_ns / DAY_NS; }

/* A stale marker is a point too, though no run counts it. */
static inline uint64_t history_downsample_points(const history_downsample *r) { return MAX(r->points, 1); }

/* Returns the encoded sketch. */
slice history_cell_aggregate(const history *h, const history_cell *cell, aggregate *out);
/* The run lasts until the decoder is closed, which it must be. False without memory. */
bool history_open_downsample(const history *h, const history_downsample *listed, account *memory, downsample_decoder *d,
                             downsample *out);
/* The end of the runs from `first` on that share its metric's name. */
size_t history_name_end(const history *h, size_t first);
