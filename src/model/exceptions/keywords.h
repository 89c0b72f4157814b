/* keywords.h: the few words of a message that say what went wrong. They tell two errors of one function apart.
 *
 * Masking keeps every word that is not known to be a value. This keeps at most three that are known not to be one: the
 * subject, and the first words that name a fault. So "lamp is out of stock" and "Oak Desk is out of stock" have the
 * same keywords, "cart is empty" has others, and no text that is appended to either changes that. */
#pragma once

#include "base/slice.h"

/* Hashes the keywords of a message's first line. Returns `seed` if it has none. */
uint64_t keywords_hash(slice message, uint64_t seed);
