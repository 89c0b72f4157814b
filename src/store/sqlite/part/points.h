/* points.h: a part's metric points, which all have one name. docs/formats/sqlite.md
 *
 * The blobs of its rows and of its summary both start with the list of their series. The rows then have each series'
 * points in order of time, and the summary has their downsamples at a few resolutions. */
#pragma once

#include "store/sqlite/part/coding.h"
#include "store/summary/history.h"

/* These numbers are part of the format. Both blobs start with the three lists. In the summary the levels follow them,
 * and in the rows the fields do. */
enum { POINT_SOURCES = 0, POINT_METRICS = 1, POINT_SERIES = 2, DOWNSAMPLE_LEVELS = 3 };
#define POINT_LISTS 3
#define DOWNSAMPLE_SECTIONS 4
enum { POINT_TIMES = 0, POINT_STARTS = 1, POINT_FORMS = 2, POINT_SCALED = 3, POINT_DOUBLES = 4, POINT_EXTRAS = 5 };
#define POINT_FIELDS 6
#define POINT_SECTIONS (POINT_LISTS + POINT_FIELDS)

/* A point's form is stored, and says how its value is. A form up to DECIMALS_MAX stands for a double with that many
 * decimals, which is kept as an integer. POINT_FORM_HAS_EXTRA is a bit that may be added to any form. */
#define POINT_FORM_INT 7
#define POINT_FORM_DOUBLE 8
#define POINT_FORM_EMPTY 9
#define POINT_FORM_HAS_EXTRA 16

/* ---- Reading (point_reader.c) ---- */

typedef struct {
    uint64_t points;  /* This includes the points that only mark a gap. */
    uint64_t arrival; /* The sequence number of the point that arrived last. */
} series_totals;

typedef struct {
    series *items;
    series_totals *totals; /* There is one for each item. */
    size_t count;
} series_list;

/* Reads the summary of a part that has one into `memory`, and gives its series and its encoded levels. */
bool downsample_summary_open(series_list *list, slice *levels, db *d, const part *p, arena *memory, error *err);

typedef struct {
    series_list series;
    pb_reader fields[POINT_FIELDS];
    int64_t scaled; /* The last value that was stored as an integer. */
    uint64_t left;  /* How many points of the current series are still to come. */
    point_extra extra;

    /* The rest is for callers, as is `series`. */
    point row;     /* Its `extra` struct is valid until the next row. */
    size_t number; /* The index of the row's series in `series`. */
    size_t count;  /* How many rows have been read, including this one. */
} point_cursor;

/* Reads the rows of a part into `memory`. The cursor is then before the first. */
bool point_cursor_open(point_cursor *c, db *d, int64_t part_id, arena *memory, error *err);
/* Returns false at the end, and at a malformed row; point_cursor_ok tells which. */
bool point_cursor_next(point_cursor *c);
bool point_cursor_ok(const point_cursor *c, error *err);

/* ---- Writing (point_writer.c) ----
 *
 * What is added, and all that it points to, must last as long as the encoder, except for a point's `extra`. */

typedef struct {
    part_dictionary sources, metrics;
    table series;
    struct encoder_series *recent; /* The series that was added to last, which is usually the next one too. */
    buffer items;
    size_t weight;
    buffer series_section, fields[POINT_FIELDS], levels;
} point_encoder;

void point_encoder_init(point_encoder *e);
void point_encoder_free(point_encoder *e);

/* Points of one series and time stay in the order in which they are added. */
void point_encoder_add(point_encoder *e, const point *p, uint64_t arrival);
/* Adds a stored summary that has only the level of hours. */
bool point_encoder_add_summary(point_encoder *e, const series_list *list, slice levels, error *err);
bool point_encoder_add_history(point_encoder *e, const history *page, const history_downsample *added, error *err);
/* Returns about how much memory reading the points so far would take. */
size_t point_encoder_weight(const point_encoder *e);

/* Call this once, after the last addition and before the next two. */
void point_encoder_finish(point_encoder *e);
/* Encodes the rows, and gives their sections, which belong to the encoder. Only points may have been added. */
void point_encoder_rows(point_encoder *e, const buffer *sections[static POINT_SECTIONS]);
/* Encodes the summary, and gives its sections. It has the levels that are worth their size, which may be none, or only
 * that of hours if `hours_only` is set. If the rows are wanted too, encode them first. */
void point_encoder_summary(point_encoder *e, bool hours_only, const buffer *sections[static DOWNSAMPLE_SECTIONS]);
