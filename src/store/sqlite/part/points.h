/* points.h: a part's points, all of one metric name. Its rows and its summary both start with the list of their series.
 * The rows then have each series' points in order of time, and the summary their runs at a few resolutions. */
#pragma once

#include "store/sqlite/part/coding.h"
#include "store/sqlite/part/parts.h"
#include "store/summary/history.h"

enum { POINT_SOURCES, POINT_METRICS, POINT_SERIES, POINT_LISTS, DOWNSAMPLE_LEVELS = POINT_LISTS, DOWNSAMPLE_SECTIONS };
enum { POINT_TIMES, POINT_STARTS, POINT_FORMS, POINT_SCALED, POINT_DOUBLES, POINT_EXTRAS, POINT_FIELDS };
#define POINT_SECTIONS (POINT_LISTS + POINT_FIELDS)

/* A form is the value's, plus FORM_HAS_EXTRA. Those up to DECIMALS_MAX are scaled doubles. */
enum { POINT_FORM_INT = 7, POINT_FORM_DOUBLE, POINT_FORM_EMPTY, POINT_FORM_HAS_EXTRA = 16 };

/* ---- point_reader.c ---- */

typedef struct {
    series *items;
    struct series_totals {
        uint64_t points;  /* Gaps included. */
        uint64_t arrival; /* The sequence number of the last. */
    } * facts;
    size_t count;
} series_list;

bool downsample_summary_open(series_list *list, slice *levels, db *d, const part *p, arena *memory, error *err);

typedef struct {
    series_list series;
    pb_reader fields[POINT_FIELDS];
    int64_t scaled;
    uint64_t left; /* Of this series' points. */

    point row; /* Its `extra` lasts until the next. */
    point_extra extra;
    size_t number; /* Of its series, from 0. */
    size_t count;  /* Of the rows so far. */
} point_cursor;

bool point_cursor_open(point_cursor *c, db *d, int64_t part_id, arena *memory, error *err);
/* False at the end, and at a malformed row; point_cursor_ok tells which. */
bool point_cursor_next(point_cursor *c);
bool point_cursor_ok(const point_cursor *c, error *err);

/* ---- point_writer.c ---- */

typedef struct {
    part_dictionary sources, metrics;
    table series;
    struct encoder_series *recent;
    buffer items;
    size_t weight;
    buffer listed, fields[POINT_FIELDS], levels;
} point_encoder;

void point_encoder_init(point_encoder *s);
void point_encoder_free(point_encoder *s);
/* What these point to must last as long as the set, but for the `extra` struct. Of points with one time, the one that
 * is added later stays so. The summary is one by hours alone. */
void point_encoder_add(point_encoder *s, const point *p, uint64_t arrival);
bool point_encoder_add_summary(point_encoder *s, const series_list *list, slice levels, error *err);
bool point_encoder_add_history(point_encoder *s, const history *page, const history_downsample *r, error *err);
size_t point_encoder_weight(const point_encoder *s);

/* Once all are added, and before the next two. A failure shows in a section. */
void point_encoder_finish(point_encoder *s);
void point_encoder_rows(point_encoder *s, const buffer *sections[static POINT_SECTIONS]);
void point_encoder_summary(point_encoder *s, bool hours_only, const buffer *sections[static DOWNSAMPLE_SECTIONS]);
