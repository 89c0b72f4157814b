/* recovery.h: brings a store's modules to the state that its folder describes.
 *
 * Opening a folder is the same after a crash as after a clean stop. The manifest says what is sealed, segment files
 * that it does not list are unfinished work, and the write-ahead log holds the rest. docs/formats/manifest.md */
#pragma once

#include "store/native/native_store.h"

/* The caller is the sealer, and no other thread uses the store yet. An empty folder becomes a new store. */
bool recovery_run(native_store *s, error *err);
