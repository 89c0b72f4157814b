/* segment.h: a segment is sealed rows of one project and one signal, in a few files that never change.
 * docs/formats/segment.md describes them.
 *
 * This folder has the formats of those files. write/ makes them, read/ answers scans from them, and compact/ uses both
 * to make segments from others. This header has what is known of a segment without opening it, and the lifetime of its
 * files. */
#pragma once

#include <stdatomic.h>

#include "base/fs.h"
#include "model/signal.h"

/* The subfolder, within the folder of segments, into which damaged files are set aside. */
#define SEGMENT_DAMAGED_DIR "damaged"

/* The folder that holds a store's segments. */
typedef struct {
    fs *disk;
    fs_path path;
} segment_dir;

/* Creates the folder if it is missing. */
bool segment_dir_open(segment_dir *dir, fs *disk, const char *path, error *err);

/* The files that a segment can have. segment_has_file says which it does. */
typedef enum {
    SEGMENT_FILE_ROWS,
    SEGMENT_FILE_SOURCES,
    SEGMENT_FILE_SERIES,
    SEGMENT_FILE_INDEX,
    SEGMENT_FILE_SUMMARY,
} segment_file;
#define SEGMENT_FILES 5

/* What a segment has of the rows that were sealed. Each row is counted by one summary, and listed from at most one
 * segment. */
typedef enum {
    SEGMENT_FULL,         /* It has its rows, and its summary counts them. */
    SEGMENT_KEPT,         /* It has rows that outlast those around them. A SEGMENT_SUMMARY_ONLY counts them. */
    SEGMENT_SUMMARY_ONLY, /* It has no rows, and a summary that is no finer than hours. */
    SEGMENT_ROLLUP, /* It has nothing of its own: only the aggregates of the segments that it covers, by the day. */
} segment_kind;
#define SEGMENT_KINDS 4

/* The revision rises when a release makes indexes or summaries by new rules, so that maintenance upgrades the older
 * ones. Manifests hold these numbers. */
#define REVISION_OF_FINGERPRINT_2 1
#define REVISION_OF_MASKED_MESSAGES 2
#define SEGMENT_REVISION REVISION_OF_MASKED_MESSAGES

/* What the manifest knows of a segment. It is all int64_t, which lets one table read and write it. */
typedef struct {
    int64_t id;
    int64_t project;
    int64_t kind;               /* A segment_kind. The manifest calls it "holds". */
    int64_t revision;           /* The SEGMENT_REVISION of the release that wrote it. */
    int64_t rows;               /* The rows that it has or stands for. */
    int64_t bytes;              /* The size of all its files. */
    int64_t min_ns, max_ns;     /* The times of its first and last row. */
    int64_t first_seq, end_seq; /* A range that has the seq of each of its rows. */
    int64_t exceptions;
    int64_t exceptions_min_ns, exceptions_max_ns; /* These differ, since an event need not be within its span's time. */
    int64_t apdex_ns;                             /* The threshold by which a summary of spans counts. */
    int64_t merge_bytes;                          /* About the memory that compacting it takes. */
    int64_t last_covered;                         /* For a rollup, the highest id that it covers. */
    int64_t checksums[SEGMENT_FILES];             /* The XXH3 of each whole file. */
} segment_facts;

/* What is done with a segment's files when its last reference is released. */
typedef enum { DISPOSAL_NONE, DISPOSAL_REMOVE, DISPOSAL_SET_ASIDE } segment_disposal;

/* A file whose pages have no checksums is verified by the row group. Those after so many are each time they are read.
 */
#define SEGMENT_VERIFIED_ROW_GROUPS 256

/* What readers have learned of a segment's files. Any thread may update it. */
typedef struct {
    atomic_bool suspect; /* A reader has found damage. */
    atomic_uint_least64_t
        sound[SEGMENT_VERIFIED_ROW_GROUPS / 64]; /* A bit for each row group that has been verified. */
    atomic_int_least64_t sound_at_ns; /* The time at which the file had last been changed when those bits were set. */
} segment_health;

/* Threads share a segment by counting references. Its signal and its facts do not change once it has been written. */
typedef struct {
    signal_kind signal;
    segment_facts facts;
    const segment_dir *dir;
    segment_health *health; /* It is a pointer so that the readers of a const segment can update it. */
    atomic_uint references;
    _Atomic segment_disposal disposal;

    /* Only the thread that does maintenance uses these. They keep a segment that cannot be read from holding up the
     * others. */
    unsigned removal_failures, merge_failures;
    int64_t merge_after_ns; /* The steady time before which it is not compacted again. */
    bool rollup_declined, upgrade_failed;
} segment;

/* Returns a segment with one reference, or NULL without memory. It touches no file. */
segment *segment_create(const segment_dir *dir, signal_kind signal, segment_facts facts);
segment *segment_retain(segment *s);
void segment_release(segment *s);
/* Has the files removed or set aside when the last reference is released, so a running query keeps those it reads. */
void segment_retire(segment *s, segment_disposal disposal);
/* Removes one of the folder's files, or moves it to SEGMENT_DAMAGED_DIR with its project in its name. It is no failure
 * if a file to be moved is missing. */
bool segment_dir_dispose(const segment_dir *dir, const char *name, int64_t project, segment_disposal disposal,
                         error *err);

/* These use a buffer as a list of references to segments. */
static inline size_t segments_count(const buffer *list) { return BUFFER_COUNT(list, segment *); }
static inline segment *segments_at(const buffer *list, size_t i) { return BUFFER_ITEMS(list, segment *)[i]; }
/* Takes a reference of its own. Returns false without memory. */
bool segments_add(buffer *list, segment *s);
/* Releases each reference, and frees the list. */
void segments_free(buffer *list);

/* Returns the time by which all that the segment holds has happened. */
int64_t segment_end_ns(const segment *s);

static inline bool segment_has_rows(const segment *s) {
    return s->facts.kind == SEGMENT_FULL || s->facts.kind == SEGMENT_KEPT;
}
static inline bool segment_is_rollup(const segment *s) { return s->facts.kind == SEGMENT_ROLLUP; }
/* Orders segments by signal, project, the day of the last row, and Apdex threshold. Equal ones may share a rollup. */
int segment_compare_days(const segment *a, const segment *b);
/* Returns whether the rollup's aggregates include those of the other segment. */
bool segment_rollup_covers(const segment *rollup, const segment *other);

bool segment_has_file(const segment *s, segment_file file);
/* Each of these two writes a file's name or path into its last argument, and returns that text. */
#define SEGMENT_NAME_MAX 64
const char *segment_file_name(const segment *s, segment_file file, char name[static SEGMENT_NAME_MAX]);
const char *segment_path(const segment *s, segment_file file, fs_path *path);

/* Returns whether `name` is that of some segment's file, and if so sets the segment's id. */
bool segment_parse_name(const char *name, int64_t *id);
/* Returns whether `name` is that of a file that was set aside, and if so sets its project. */
bool segment_parse_owner(const char *name, int64_t *project);
