/* import.h: reads a file, or a pipe, from its start to its end. */
#pragma once

#include "cli/import/parser.h"

typedef struct {
    import_options options;
    shipper *out;
    transfer_report *report;
    const volatile sig_atomic_t *stop;
} import_job;

/* A record of text that has had no more lines for this long is taken to be whole. */
#define IMPORT_SETTLE_NS SECOND_NS

/* "-" is standard input. What is wrong with the file is reported; failing means that no other file would go in either.
 */
bool import_file(const import_job *job, const char *path, error *err);
