/* line_reader.h: reads a file as lines of UTF-8, which may end in LF, CRLF or CR. */
#pragma once

#include "base/encoding.h"
#include "cli/import/input.h"

/* How much of a file's start, and of what comes just before a mark, the mark holds a hash of. */
#define LINE_MARK_SPAN_BYTES 256

/* A place between two lines. It can be found again in a file that was renamed, copied or compressed. */
typedef struct {
    uint64_t offset;               /* In bytes, after inflating. */
    uint64_t lines;                /* How many lines come before it. */
    uint64_t head_hash, tail_hash; /* The hashes of the file's first bytes, and of those just before the place. */
} line_mark;

typedef struct {
    slice text; /* It lacks the line end, and any byte order mark or NULs at its start. It lasts until the next call. */
    line_mark start;
    bool too_long; /* If so, `text` is empty. */
    /* Some bytes are not in the file's encoding. Then `text` is good only for matching brackets. */
    bool is_undecodable;
    slice bytes; /* The line as the file has it. */
} file_line;

/* Returns the number, from 1, of the line that starts at a mark. */
static inline uint64_t line_mark_number(line_mark start) { return start.lines + 1; }

/* A reader's position. Putting back an earlier copy undoes line_reader_next, if there was no line_reader_fill between.
 */
typedef struct {
    size_t at;      /* In `raw`, where the next line starts. */
    size_t scanned; /* No line ends between `at` and here. */
    uint64_t lines;
    bool after_cr; /* A line feed that comes next belongs to the line before. */
    bool skipping; /* The start of this line was dropped for its length. */
} line_cursor;

typedef struct {
    int fd;
    input *in;
    const char *named_encoding;
    encoding encoding;               /* It is zeroed until the first bytes have been read. */
    buffer raw;                      /* What has not been consumed yet, after up to LINE_MARK_SPAN_BYTES of what has. */
    uint64_t raw_from;               /* The offset in the file of the first byte of `raw`. */
    char head[LINE_MARK_SPAN_BYTES]; /* The file's first bytes. */
    line_cursor cursor;
    buffer decoded;
} line_reader;

/* Borrows the descriptor, and the name of an encoding or NULL. The reader must be closed even if this fails. */
bool line_reader_open(line_reader *l, int fd, const char *named_encoding, error *err);
void line_reader_close(line_reader *l);

/* Reads more of the file. `*grew` is false at the end of the input. */
bool line_reader_fill(line_reader *l, bool *grew, error *err);
/* Consumes the next line of what has been read, if it is whole or `ended` says that no more of it will come. Otherwise
 * it returns false. */
bool line_reader_next(line_reader *l, bool ended, file_line *out);
/* Returns the place after the last line that was consumed. */
line_mark line_reader_mark(const line_reader *l);

/* Goes to a mark in a regular file of which no line has been consumed. If the file's bytes do not match the mark's
 * hashes, `*found` is false and the reader is of no more use. */
bool line_reader_seek(line_reader *l, line_mark mark, bool *found, error *err);
/* Returns whether a regular file still has, just before `offset`, what was read there. That must still be in `raw`. */
bool line_reader_is_intact(const line_reader *l, uint64_t offset);
/* Returns the offset up to which the file has been read. */
static inline uint64_t line_reader_read_offset(const line_reader *l) { return l->raw_from + l->raw.len; }
