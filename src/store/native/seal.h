/* seal.h: moves rows from the head into new segments. Only the sealer may call this, without the store's lock. */
#pragma once

#include "store/native/native_store.h"

/* Seals the oldest batches of the signal, which has some, in one change. It takes as many as memory and the disk limit
 * allow. If a change is unsaved, it only commits that. */
bool seal_oldest(native_store *s, signal_kind signal, error *err);
/* Seals until the head is empty. The committer has been stopped. */
bool seal_all(native_store *s, error *err);
