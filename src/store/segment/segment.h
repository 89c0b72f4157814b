/* segment.h: sealed rows of one project and signal, in a few files that never change. docs/formats/segment.md */
#pragma once

#include <stdatomic.h>

#include "base/fs.h"
#include "model/signal.h"

#define SEGMENT_DAMAGED_DIR "damaged" /* Within the folder of segments. */

typedef struct {
    fs *disk;
    fs_path path;
    fs_path duckdb_path; /* The same folder, by a name that DuckDB cannot take for a pattern. */
    int fd;
} segment_dir;

bool segment_dir_open(segment_dir *dir, fs *disk, const char *path, error *err);
void segment_dir_close(segment_dir *dir);

typedef enum {
    SEGMENT_FILE_ROWS,
    SEGMENT_FILE_SOURCES,
    SEGMENT_FILE_SERIES,
    SEGMENT_FILE_INDEX,
    SEGMENT_FILE_SUMMARY
} segment_file;
#define SEGMENT_FILES 5

/* What is left of the rows that were sealed. Each row is counted by one summary, and listed from at most one segment.
 */
typedef enum {
    SEGMENT_FULL,
    SEGMENT_KEPT,         /* Rows that outlast those around them. A segment of the next kind counts them. */
    SEGMENT_SUMMARY_ONLY, /* No rows, and a summary no finer than hours. */
    SEGMENT_ROLLUP,       /* Nothing of its own: the aggregates of the segments that it covers, added up by the day. */
} segment_kind;
#define SEGMENT_KINDS 4

/* It rises when a release makes indexes or summaries by new rules, so that upkeep renews the older ones. */
enum { REVISION_OF_FINGERPRINT_2 = 1, REVISION_OF_MASKED_MESSAGES, SEGMENT_REVISION = REVISION_OF_MASKED_MESSAGES };

/* What the manifest knows of a segment. It is all int64_t, which lets one table read and write it. */
typedef struct {
    int64_t id;
    int64_t project;
    int64_t holds;
    int64_t revision; /* The SEGMENT_REVISION that wrote it. */
    int64_t rows, bytes;
    int64_t min_ns, max_ns;
    int64_t first_seq, end_seq;
    int64_t exceptions, exceptions_min_ns, exceptions_max_ns; /* An event need not be within its span's time. */
    int64_t apdex_ns;                                         /* The threshold that a summary of spans counts by. */
    int64_t merge_bytes;                                      /* About the memory that merging it takes. */
    int64_t last_covered;                                     /* A rollup's: the highest id that it covers. */
    int64_t checksums[SEGMENT_FILES];
} segment_facts;

typedef enum { DISPOSAL_NONE, DISPOSAL_REMOVE, DISPOSAL_SET_ASIDE } segment_disposal;

#define SEGMENT_TRUSTED_GROUPS 256

/* What readers learn of a segment's files. */
typedef struct {
    atomic_bool suspect;                                      /* One has found damage. */
    atomic_uint_least64_t sound[SEGMENT_TRUSTED_GROUPS / 64]; /* The row groups whose checksums were right */
    atomic_int_least64_t sound_at_ns;                         /* when the file was last changed at this time. */
} segment_health;

typedef struct {
    signal_kind signal;
    segment_facts facts;
    const segment_dir *dir;
    segment_health *trust;
    atomic_uint references;
    _Atomic segment_disposal fate;

    /* For the one thread that remakes segments, so that one which cannot be read does not hold up the others. */
    unsigned thin_failures, merge_failures;
    int64_t merge_after_ns; /* Steady time. */
    bool rollup_declined, renewal_failed;
} segment;

/* With one reference; NULL without memory. */
segment *segment_create(const segment_dir *dir, signal_kind signal, segment_facts facts);
segment *segment_retain(segment *s);
void segment_release(segment *s);
/* The files meet their fate with the last reference, so a running query keeps those it reads. */
void segment_retire(segment *s, segment_disposal fate);
/* Removes one of the folder's files, or moves it to where damaged ones are kept, with its project in its name. */
bool segment_dir_dispose(const segment_dir *dir, const char *name, int64_t project, segment_disposal fate, error *err);

/* A buffer as a list of references. */
static inline size_t segments_count(const buffer *list) { return BUFFER_COUNT(list, segment *); }
static inline segment *segments_at(const buffer *list, size_t i) { return BUFFER_ITEMS(list, segment *)[i]; }
/* Takes a reference of its own. False without memory. */
bool segments_add(buffer *list, segment *s);
void segments_free(buffer *list);

/* The time by which all that it holds has happened. */
int64_t segment_end_ns(const segment *s);

static inline bool segment_has_rows(const segment *s) {
    return s->facts.holds == SEGMENT_FULL || s->facts.holds == SEGMENT_KEPT;
}
static inline bool segment_is_rollup(const segment *s) { return s->facts.holds == SEGMENT_ROLLUP; }
/* By signal, project, the day of the last row, and Apdex threshold. Segments that are equal in it may share a rollup.
 */
int segment_compare_days(const segment *a, const segment *b);
bool segment_rollup_covers(const segment *rollup, const segment *other);

bool segment_has_file(const segment *s, segment_file file);
/* Within the folder. */
#define SEGMENT_NAME_MAX 64
const char *segment_file_name(const segment *s, segment_file file, char name[static SEGMENT_NAME_MAX]);
const char *segment_path(const segment *s, segment_file file, fs_path *path);
const char *segment_duckdb_path(const segment *s, segment_file file, fs_path *path);
/* Whether `name` is that of some segment's file, and which segment's. */
bool segment_parse_name(const char *name, int64_t *id);
/* Whether `name` is that of a file that was set aside, and which project's. */
bool segment_parse_owner(const char *name, int64_t *project);
