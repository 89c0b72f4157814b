/* journal.h: writing a collection's file. One thread at a time. */
#pragma once

#include <sys/stat.h>

#include "flatfile/line_file.h"

typedef struct {
    fs *disk;
    const char *dir, *name;
    fs_path path;
    int fd;
    size_t size;        /* Of what was found or has been acknowledged. */
    size_t torn_bytes;  /* That follow those, until journal_repair. */
    bool lacks_newline; /* Its last line has none, so the next write starts with one. */
    bool in_doubt;      /* The disk may hold more than `size` bytes, or not hold these, or not under this name. */
    struct stat left;   /* How we left the file, to notice another program's changes. */
} journal;

/* Creates the file if it is missing, and otherwise changes none of its bytes. Borrows `dir` and `name`. */
bool journal_open(journal *j, fs *disk, const char *dir, const char *name, error *err);
/* Once the rest is known to be sound: sets a torn line aside, and makes what was found durable. */
bool journal_repair(journal *j, error *err);
void journal_close(journal *j);

/* Where the next append will put its lines. */
static inline size_t journal_end(const journal *j) { return j->size + j->lacks_newline; }
/* Appends whole lines and syncs them. On failure they are taken back, at the latest before the next append. */
bool journal_append(journal *j, slice lines, error *err);

/* A new file in the making, to take the journal's place. */
typedef struct {
    journal *of;
    fs_path path;
    int fd;
    buffer pending;
} journal_rewrite;

bool journal_rewrite_begin(journal *j, journal_rewrite *draft, error *err);
/* A flatfile_visitor whose context is the draft. */
bool journal_rewrite_add(void *context, slice id, slice record, error *err);
/* On failure the old file is still the journal's. */
bool journal_rewrite_commit(journal_rewrite *draft, error *err);
/* After a successful begin, whatever came of the rest. */
void journal_rewrite_end(journal_rewrite *draft);
