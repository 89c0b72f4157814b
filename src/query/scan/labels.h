/* labels.h: the texts by which values are grouped and told apart. docs/groups.md has the rules.
 *
 * The key of a group is its labels, with LABEL_SEPARATOR between them. So a single label is a key as it stands. */
#pragma once

#include "base/arena.h"
#include "model/value.h"

/* Labels are UTF-8, which never has this byte. Nor does the id of a service. */
#define LABEL_SEPARATOR '\xFE'

/* Gives the label of a value that is no array. It borrows a string, and writes any other into `memory`, by way of
 * `scratch`. Returns false if the memory is refused. */
bool label_of_value(value v, buffer *scratch, arena *memory, slice *out);

/* Calls `visit` for a value that is no array, and otherwise for each such item at any depth, until that is false. */
bool value_for_each_item(value v, bool (*visit)(void *context, value item), void *context);

/* Gives the different labels of a value, of which there is at least one. They live as those of label_of_value do. */
bool labels_of_value(value v, buffer *scratch, arena *memory, const slice **out, size_t *count);

/* Takes the next label off a key. */
slice labels_next(slice *key);

/* Orders keys by their first labels, then by their second, and so on. */
int labels_compare(slice a, slice b);
