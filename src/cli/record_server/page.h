/* page.h: one page of a collection, in order of id, so that paging sees each document that stays exactly once. */
#pragma once

#include "flatfile/flatfile.h"

#define LISTING_LIMIT_DEFAULT 50
#define LISTING_LIMIT_MAX 10000
/* A page of large documents ends early. */
#define LISTING_MAX_BYTES (8 * MIB)

/* Appends {"records", "next_cursor"} for the parameters `limit` and `cursor` of a URL's query. No strategy keeps ids in
 * order, so each page takes a pass over the collection, though only a page's worth of memory. */
bool listing_write(flatfile *store, const char *name, slice query_string, buffer *out, error *err);
