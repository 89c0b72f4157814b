/* labels.h: the labels that tell one group of a rule from another, such as service="shop". */
#pragma once

#include "base/json_writer.h"
#include "query/chart.h"

/* A group is identified by the whole values of its labels, but only this much of each value is kept and shown. */
#define LABEL_MAX_BYTES 256

typedef struct {
    chart_label *items;
    size_t count;
} label_set;

/* Writes the labels as a JSON object. */
void labels_write(label_set labels, json_writer *w);
/* Returns the value of the label with this key, or an empty slice if there is none. */
slice labels_find(label_set labels, slice key);
/* Replaces what the set borrows with copies in `memory`, cutting each value to LABEL_MAX_BYTES. Returns false if there
 * is no memory. */
bool labels_keep(label_set *labels, arena *memory);
