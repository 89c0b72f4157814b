/* timeouts.h: explains a timeout of a query that scans more than once. */
#pragma once

#include "base/error.h"

/* A scan that times out says how far it got, which misleads if the query has read its whole range before. Call this
 * when such a later step fails. If that is a timeout, the message then says so, and what the query was `doing`, such as
 * "read the longest spans". It returns false. */
bool timeout_after_first_scan(error *err, const char *doing);
