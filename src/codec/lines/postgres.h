/* postgres.h: PostgreSQL's logs, as text and as CSV. Its JSON needs nothing of its own. */
#pragma once

#include "codec/lines/fields.h"

/* After whatever log_line_prefix gives, each line of a message has a label, a colon and two spaces. */
typedef struct {
    slice prefix;   /* All before the label. */
    slice label;    /* The label, translated into English. */
    bool is_detail; /* The label is one such as DETAIL or STATEMENT, and not the level that starts a message. */
    slice process;  /* The id in square brackets, or empty. */
} postgres_line;

/* Returns false unless the line has such a label. */
bool postgres_read_line(slice line, postgres_line *out);

/* Returns whether a line is the first of a record of csvlog. The record goes on while a quote is open. */
bool postgres_starts_csv(slice line);
/* Adds the columns of a whole record under the names that jsonlog gives them. */
void postgres_add_csv(slice csv, field_list *fields);
