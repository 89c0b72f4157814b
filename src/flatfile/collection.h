/* collection.h: one collection: its file, a strategy's view of that file, and the turns that its writers take.
 * The functions keep the promises of their namesakes in flatfile.h. */
#pragma once

#include "flatfile/flatfile.h"

typedef struct collection collection;

/* Opens the collection, and creates its file if that is missing. It borrows `options`, with the defaults filled in. */
bool collection_open(const flatfile_options *options, const char *name, collection **out, error *err);
void collection_close(collection *c);
const char *collection_name(const collection *c);

bool collection_get(collection *c, slice id, buffer *out, bool *found, error *err);
bool collection_list(collection *c, flatfile_visitor *visit, void *context, error *err);
/* Commits changes that line_format has checked. `text` has their lines in order, each with its newline. */
bool collection_write(collection *c, flatfile_change *changes, size_t count, slice text, error *err);
bool collection_compact(collection *c, error *err);
