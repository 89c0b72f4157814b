/* row_identity.h: tells whether a stored row is the same as another. It is never stored.
 *
 * Points are alike if they have one series and one time. Spans and logs must also agree in their ids, text, attributes,
 * and duration or severity. Nothing counts that an engine may give back in another form, such as the attributes' order.
 */
#pragma once

#include "model/batch.h"

hash128 likeness_of_record(const record *r, signal_kind signal);
hash128 likeness_of_point(const point *p);

static inline hash128 likeness_of_row(const batch *b, size_t row) {
    return b->signal == SIGNAL_METRICS ? likeness_of_point(&b->points[row])
                                       : likeness_of_record(&b->records[row], b->signal);
}
