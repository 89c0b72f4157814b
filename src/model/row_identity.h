/* row_identity.h: a hash by which a migration tells whether a server has a row already. It is never stored.
 *
 * Two points have one identity if they have one series and one time. Spans and logs must also agree in their ids, text,
 * attributes, and duration or severity. Nothing counts that an engine may give back in another form, such as the order
 * of the attributes. */
#pragma once

#include "model/batch.h"

hash128 row_identity_of_record(const record *r, signal_kind signal);
hash128 row_identity_of_point(const point *p);

static inline hash128 row_identity_in_batch(const batch *b, size_t row) {
    return b->signal == SIGNAL_METRICS ? row_identity_of_point(&b->points[row])
                                       : row_identity_of_record(&b->records[row], b->signal);
}
