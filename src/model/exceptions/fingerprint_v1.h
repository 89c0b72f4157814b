/* fingerprint_v1.h: the fingerprint of version 1, which hashes all of a stack's frames.
 *
 * Summaries outlive their rows, and those of version 1 know an exception by this number alone. It is what ties a fault
 * that recurs to its history (lineage.h), so these rules must never change. */
#pragma once

#include "base/buffer.h"

/* Returns the fingerprint of version 1. It means nothing if `scratch` has failed, which the caller checks. */
uint64_t fingerprint_v1(slice service, slice type, slice message, slice stack, slice span_name, buffer *scratch);
