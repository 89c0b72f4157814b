/* keywords.h: the few words of a message that say what went wrong. They tell two errors of one function apart.
 *
 * Masking keeps every word that is not known to be a value. This keeps at most three that are known not to be one: the
 * subject, and the first words that name a fault. So "lamp is out of stock" and "Oak Desk is out of stock" have one
 * gist, "cart is empty" has another, and no text that is appended to either changes that. */
#pragma once

#include "base/slice.h"

/* Only the first line counts. Returns `seed` if no word does. */
uint64_t gist_hash(slice message, uint64_t seed);
