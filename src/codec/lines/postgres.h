/* postgres.h: PostgreSQL's logs, as text and as CSV. Its JSON needs nothing of its own. */
#pragma once

#include "codec/lines/fields.h"

/* After whatever log_line_prefix gives, each line of a message has a label, a colon and two spaces. */
typedef struct {
    slice prefix;   /* All before the label. */
    slice label;    /* In English. */
    bool is_detail; /* The label is one such as DETAIL or STATEMENT, and not the level that starts a message. */
    slice process;  /* The id in square brackets, or empty. */
} postgres_line;

bool postgres_read_line(slice line, postgres_line *out);

/* Whether a line is the first of a record of csvlog. The record goes on while a quote is open. */
bool postgres_starts_csv(slice line);
/* For a whole record: adds its columns under the names that jsonlog gives them. */
void postgres_add_csv(slice csv, field_list *fields);
