/* collection.h: one file, a strategy's view of it, and the turns that its writers take. As records.h describes. */
#pragma once

#include "flatfile/flatfile.h"

typedef struct collection collection;

/* Borrows `options`, whose defaults must be filled in. Creates the file if it is missing. */
bool collection_open(const flatfile_options *options, const char *name, collection **out, error *err);
void collection_close(collection *c);
const char *collection_name(const collection *c);

bool collection_get(collection *c, slice id, buffer *out, bool *found, error *err);
bool collection_list(collection *c, flatfile_visitor *visit, void *context, error *err);
/* `text` has a line for each change, in order, each with its newline. */
bool collection_write(collection *c, flatfile_change *changes, size_t count, slice text, error *err);
bool collection_compact(collection *c, error *err);
