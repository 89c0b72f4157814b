/* body_pages.h: the floor of a search in the bodies of logs, which is to read their pages and inflate them, and to look
 * at nothing. */
#pragma once

#include "scans/segments.h"

/* Gives the CPU time of one pass over the files' pages. That is the time of pread and zstd alone: the pages are found
 * beforehand, and no checksum is verified. */
bool body_pages_inflate(const segment_files *files, double *cpu_seconds, error *err);
