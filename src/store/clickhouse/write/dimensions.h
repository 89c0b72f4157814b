/* dimensions.h: writes the column `dimensions` of spans and logs. docs/formats/clickhouse.md
 *
 * To look at one attribute in the column `attributes`, ClickHouse must read and split them all. So a row also has its
 * attributes as one text of JSON that leaves out the values which seldom repeat. Few such texts serve all rows, and
 * ClickHouse then finds a value once for each text.
 *
 * Every key starts as a dimension, whose values are written. Whenever the texts of a project's signal turn out to
 * repeat too little, the keys with the most values stop being dimensions. No answer depends on that choice. */
#pragma once

#include "model/batch.h"

typedef struct ch_dimensions ch_dimensions;

/* Returns NULL if there is no memory. It is for one thread, and holds at most 5MB. */
ch_dimensions *ch_dimensions_create(void);
void ch_dimensions_destroy(ch_dimensions *d); /* It accepts NULL. */

/* Call this before the rows of each batch of spans or logs. */
void ch_dimensions_begin(ch_dimensions *d, const batch *b);

/* Returns the column's text for a row of that batch. It is valid until the next call. */
slice ch_dimensions_of(ch_dimensions *d, const record *row);
