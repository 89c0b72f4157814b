/* line_file.h: reads a collection's file, which a person or another program may have written. */
#pragma once

#include "flatfile/line.h"

typedef struct {
    const char *path;
    int fd;
} line_file;

/* A visitor borrows the line's slices for the call. */
typedef bool line_visitor(void *context, const document_line *line, error *err);

/* Checks and visits the lines between two offsets, passing over blank ones. Damage is ERR_CORRUPT, with its line. */
bool lines_read(line_file file, size_t from, size_t to, line_visitor *visit, void *context, error *err);
/* Returns `raw` without the white space or byte-order mark around it, and advances its file offset to match. */
slice lines_trim(slice raw, size_t *offset);
/* Makes `err` a report of damage in the line that holds the byte at `offset`, with its number. Returns false. */
bool lines_report_damage(line_file file, size_t offset, error *err);

/* Finds where a file of `size` bytes ends, once a last line that a crash has torn is left out. */
bool lines_find_end(line_file file, size_t size, size_t *end, error *err);
/* Whether one line ends at or just before `offset`, so that reading may start there. */
bool lines_is_boundary(line_file file, size_t offset, size_t size);
