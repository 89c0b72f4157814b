/* scrub.h: overwrites the bytes of the database's file that belong to no row. https://sqlite.org/fileformat2.html
 *
 * SQLite clears a row that it deletes, but not the copies that it left behind when it moved the row between pages, nor
 * the end of an overflow page that it uses again. Only VACUUM would, which needs the database's size twice over. */
#pragma once

#include "base/fs.h"

/* Scrubs the pages from `last` down to `first`, and does not sync. The database must have `auto_vacuum`, no free pages
 * and an empty WAL. Nobody may write to it meanwhile, and afterwards the writer must drop its cached pages. */
bool scrub_pages(fs *disk, int fd, uint32_t first, uint32_t last, error *err);
