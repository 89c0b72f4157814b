/* journal.h: appends to a collection's file, and rewrites it. Only one thread at a time may use a journal. */
#pragma once

#include <sys/stat.h>

#include "flatfile/line_file.h"

typedef struct {
    fs *disk;
    const char *dir, *name;
    fs_path path;
    int fd;
    size_t size;        /* The bytes that were found on opening, or have been acknowledged since. */
    size_t torn_bytes;  /* The bytes of a torn line after those, until journal_repair removes them. */
    bool lacks_newline; /* The last line has no newline, so the next write starts with one. */
    bool in_doubt;      /* The disk may hold more than `size` bytes, or not hold these, or not under this name. */
    struct stat left;   /* How we left the file, to notice another program's changes. */
} journal;

/* Creates the file if it is missing, and otherwise changes none of its bytes. Borrows `dir` and `name`. */
bool journal_open(journal *j, fs *disk, const char *dir, const char *name, error *err);
/* Sets a torn last line aside, and makes what was found durable. Call it once the other lines have been checked. */
bool journal_repair(journal *j, error *err);
void journal_close(journal *j);

/* Returns the offset at which the next append will put its lines. */
static inline size_t journal_end(const journal *j) { return j->size + j->lacks_newline; }
/* Appends whole lines and syncs them. On failure they are taken back, at the latest before the next append. */
bool journal_append(journal *j, slice lines, error *err);

/* A temporary file that is being written to take the place of the journal's. */
typedef struct {
    journal *of;
    fs_path path;
    int fd;
    buffer pending;
} journal_rewrite;

bool journal_rewrite_begin(journal *j, journal_rewrite *rewrite, error *err);
/* Adds a document. This is a flatfile_visitor, whose context is the rewrite. */
bool journal_rewrite_add(void *context, slice id, slice document, error *err);
/* Syncs the new file, and renames it over the old one. If that fails, the journal keeps the old file. */
bool journal_rewrite_commit(journal_rewrite *rewrite, error *err);
/* Frees the rewrite. Call it whenever journal_rewrite_begin has succeeded, with or without a commit. */
void journal_rewrite_end(journal_rewrite *rewrite);
