/* line_reader.h: a file as lines of UTF-8, which may end in LF, CRLF or CR. */
#pragma once

#include "base/encoding.h"
#include "cli/import/input.h"

/* How much of a file's start, and of what comes just before a mark, the mark knows. */
#define MARK_SPAN_BYTES 256

/* A place between two lines. It can be found again in a file that was renamed, copied or compressed. */
typedef struct {
    uint64_t offset; /* In bytes, after inflating. */
    uint64_t lines;  /* Before it. */
    uint64_t head_hash, tail_hash;
} line_mark;

typedef struct {
    slice text; /* Without its end, a byte order mark or NULs at its start. Lasts until the next call. */
    line_mark start;
    bool too_long; /* Then `text` is empty. */
    /* Some bytes are not in the file's encoding. Then `text` is good only for matching brackets. */
    bool is_undecodable;
    slice bytes; /* As the file has them. */
} file_line;

static inline uint64_t mark_line_number(line_mark start) { return start.lines + 1; }

/* A copy that is put back undoes lines_next, if there was no lines_fill between. */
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
    encoding encoding; /* Zero until the first bytes have been read. */
    buffer raw;        /* What has not been taken yet, after MARK_SPAN_BYTES of what has. */
    uint64_t raw_from; /* The offset of its first byte. */
    char head[MARK_SPAN_BYTES];
    line_cursor cursor;
    buffer decoded;
} line_reader;

/* Borrows the descriptor, and the name of an encoding or NULL. It must be closed even if it fails. */
bool lines_open(line_reader *l, int fd, const char *named_encoding, error *err);
void lines_close(line_reader *l);

/* Reads on. `*grew` is false at the end of the input. */
bool lines_fill(line_reader *l, bool *grew, error *err);
/* The next line of what has been read, if it is whole or `ended` says that no more of it will come. */
bool lines_next(line_reader *l, bool ended, file_line *out);
/* The place after the last line that was taken. */
line_mark lines_mark(const line_reader *l);

/* For a regular file that nothing has been taken from: goes to the mark, if the file has what the mark knows. If it
 * does not, the reader is of no more use. */
bool lines_seek(line_reader *l, line_mark mark, bool *found, error *err);
/* For a regular file: whether it still has, just before `offset`, what was read there. That must still be in `raw`. */
bool lines_are_intact(const line_reader *l, uint64_t offset);
static inline uint64_t lines_read_offset(const line_reader *l) { return l->raw_from + l->raw.len; }
