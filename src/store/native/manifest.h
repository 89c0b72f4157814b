/* manifest.h: the list of live segments. Replacing its file is the one step that commits any change to them.
 * docs/formats/manifest.md
 *
 * A manifest is a plain value with no lock. segment_set.h holds the current one, and change.h the next. */
#pragma once

#include "store/segment/segment.h"

#define MANIFEST_NAME "manifest.jsonl"

typedef enum {
    MANIFEST_GAP_ROWS,      /* Rows were removed, though summaries may still count them. */
    MANIFEST_GAP_SUMMARIES, /* Their summaries were removed too. */
    MANIFEST_GAP_DAMAGE,    /* Data was lost. */
} manifest_gap_cause;

#define MANIFEST_GAP_EVERY_PROJECT ((int64_t)UINT32_MAX)

/* A stretch of time from which some data is missing, so that answers can say so. Like segment_facts it is all int64_t,
 * which lets one table read and write it. */
typedef struct {
    int64_t cause, signal, project;
    int64_t from_ns, to_ns;
    int64_t segment; /* The id of the segment that was damaged. It is 0 for the WAL, and for the other causes. */
    int64_t rows;    /* How many rows the damage is known to have cost. */
} manifest_gap;

typedef struct {
    int64_t next_id;                  /* Every segment that was ever committed has a lower id. */
    int64_t sealed_seq[SIGNAL_COUNT]; /* A signal's rows before this one are in segments, and all others in the WAL. */
    /* The watermark's count of rows, less those in the WAL. So it includes rows that have since gone or been lost. */
    int64_t sealed_rows[SIGNAL_COUNT];
    int64_t purged_projects; /* How many had been deleted when the files set aside were last cleared of them. */
    buffer segments;         /* A reference to each segment, in order of id. */
    buffer gaps;             /* An array of manifest_gap. */
} manifest;

/* ---- In memory ---- */

/* The copy has references of its own. It must be freed even if this fails. */
bool manifest_copy(const manifest *m, manifest *out, error *err);
void manifest_free(manifest *m);

static inline size_t manifest_count(const manifest *m) { return segments_count(&m->segments); }
static inline segment *manifest_at(const manifest *m, size_t i) { return segments_at(&m->segments, i); }
bool manifest_has_segment(const manifest *m, int64_t id);
/* Lists a new segment, whose id is at least `next_id`, and takes a reference to it. */
bool manifest_add(manifest *m, segment *added, error *err);
/* Removes a segment that is listed, and releases the manifest's reference. */
void manifest_remove(manifest *m, segment *listed);

static inline size_t manifest_gap_count(const manifest *m) { return BUFFER_COUNT(&m->gaps, manifest_gap); }
static inline const manifest_gap *manifest_gap_at(const manifest *m, size_t i) {
    return &BUFFER_ITEMS(&m->gaps, manifest_gap)[i];
}
/* Returns the gap that damage to a segment left, or NULL. */
const manifest_gap *manifest_find_damage(const manifest *m, int64_t segment_id);
/* Widens the gap of the same cause, signal, project and segment, or else appends this one. */
bool manifest_add_gap(manifest *m, manifest_gap added, error *err);
/* Appends the gap, even if there is one like it. */
bool manifest_append_gap(manifest *m, manifest_gap added, error *err);
/* The gaps after it move down by one. */
void manifest_remove_gap(manifest *m, size_t i);

/* ---- On the disk, where the data folder `dir` has the manifest and a spare copy ---- */

/* Reads the spare if the manifest is damaged or missing, and fails with ERR_NOT_FOUND if there is neither. The segments
 * will refer to `segments`, which need not be open yet. `out` must be freed even if this fails. */
bool manifest_load(const char *dir, const segment_dir *segments, manifest *out, error *err);
/* After a failure, each file may be either the old one or the new one. */
bool manifest_save(const manifest *m, fs *disk, const char *dir, error *err);
/* Makes sure that no copy on the disk contradicts the manifest that was loaded. Call it before any file is removed on
 * that manifest's word. */
bool manifest_reconcile(const manifest *m, fs *disk, const char *dir, error *err);

/* ---- As text (manifest_format.c) ---- */

/* Writes the contents of the file, always in the latest version, to an empty buffer. */
void manifest_write(const manifest *m, buffer *out);
/* Reads any released version into `out`, which is zeroed and must be freed even if this fails. A newer version is
 * ERR_UNSUPPORTED, and damage is ERR_CORRUPT. */
bool manifest_parse(slice file, const segment_dir *segments, manifest *out, error *err);
