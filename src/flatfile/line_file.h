/* line_file.h: reading a collection's file, whoever wrote it. */
#pragma once

#include "flatfile/line.h"

typedef struct {
    const char *path;
    int fd;
} line_file;

/* The line's slices last for the call. */
typedef bool line_visitor(void *context, const document_line *line, error *err);

/* Checks and visits the lines between two offsets, passing over blank ones. Damage is ERR_CORRUPT, with its line. */
bool lines_read(line_file file, size_t from, size_t to, line_visitor *visit, void *context, error *err);
/* `raw`, which lies at `offset`, without white space or a byte-order mark around it. Moves `offset` to match. */
slice lines_trim(slice raw, size_t *offset);
/* Turns `err`, which is about the line that holds the byte at `offset`, into damage there. Always false. */
bool lines_report_damage(line_file file, size_t offset, error *err);

/* Of `size` bytes, how many are left without a last line that a crash has torn. */
bool lines_find_end(line_file file, size_t size, size_t *end, error *err);
/* Whether one line ends at or just before `offset`, so that reading may start there. */
bool lines_is_boundary(line_file file, size_t offset, size_t size);
