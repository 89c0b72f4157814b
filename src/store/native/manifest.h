/* manifest.h: the list of live segments. Replacing it is the one step that commits any change to them.
 * docs/formats/manifest.md */
#pragma once

#include "store/segment/segment.h"

#define MANIFEST_NAME "manifest.jsonl"

typedef enum {
    GAP_ROWS,      /* Rows were removed, though summaries may still count them. */
    GAP_SUMMARIES, /* Those were removed too. */
    GAP_DAMAGE,
} gap_cause;

#define GAP_EVERY_PROJECT ((int64_t)UINT32_MAX)

/* A stretch of time from which some data is missing, so that answers can say so. All int64_t, as segment_facts is. */
typedef struct {
    int64_t cause, signal, project;
    int64_t from_ns, to_ns;
    int64_t segment, rows; /* For damage to a segment: which, and how many rows it cost. */
} gap;

typedef struct {
    int64_t next_id;
    int64_t sealed_seq[SIGNAL_COUNT]; /* A signal's rows before this one are in segments, and all others in the log. */
    /* The watermark's count of rows, less those in the log. So it includes rows that have since gone or been lost. */
    int64_t sealed_rows[SIGNAL_COUNT];
    int64_t purged_projects; /* How many had been deleted when the files set aside were last cleared of them. */
    buffer segments;         /* A reference to each, by id. */
    buffer gaps;
} manifest;

/* ERR_NOT_FOUND if there is none. Where it is damaged, its spare copy is read. `out` must be freed either way. */
bool manifest_load(const char *dir, const segment_dir *segments, manifest *out, error *err);
/* After a failure the file may be either the old one or the new one. */
bool manifest_save(const manifest *m, fs *disk, const char *dir, error *err);
/* After loading, and before any file is removed on its word: makes sure that no copy says otherwise. */
bool manifest_settle(const manifest *m, fs *disk, const char *dir, error *err);
void manifest_write(const manifest *m, buffer *out);
/* False without memory. */
bool manifest_copy(const manifest *m, manifest *out);
void manifest_free(manifest *m);

size_t manifest_rollup_count(const manifest *m);

/* The gap that damage to a segment left, or NULL. */
const gap *manifest_find_damage(const manifest *m, int64_t segment_id);
/* Adds a gap, or widens the one that differs only in its times. False without memory. */
bool manifest_add_gap(manifest *m, gap added);

static inline size_t manifest_count(const manifest *m) { return segments_count(&m->segments); }
static inline segment *manifest_at(const manifest *m, size_t i) { return segments_at(&m->segments, i); }
static inline size_t manifest_gap_count(const manifest *m) { return BUFFER_COUNT(&m->gaps, gap); }
static inline gap *manifest_gap_at(const manifest *m, size_t i) { return &BUFFER_ITEMS(&m->gaps, gap)[i]; }
