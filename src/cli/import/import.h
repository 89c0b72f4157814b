/* import.h: reads a file, or a pipe, from its start to its end. */
#pragma once

#include "cli/import/parser.h"

/* What all the files of one `pintail import` share. */
typedef struct {
    import_options options;
    shipper *out;
    transfer_report *report;
    const volatile sig_atomic_t *stop; /* It becomes non-zero on SIGINT or SIGTERM. */
} import_job;

/* A record of text that has had no more lines for this long is taken to be whole. */
#define IMPORT_FLUSH_AFTER_NS SECOND_NS

/* Ships one file, or for "-" standard input. What is wrong with the file goes to the job's report. It fails only if no
 * other file would go in either. */
bool import_file(const import_job *job, const char *path, error *err);
