/* snapshot.h: the files of a backup, taken while appends and changes go on.
 *
 * Segments never change and the write-ahead log only grows, so a snapshot is references to the segments, open files of
 * the WAL, and the text of the manifest. */
#pragma once

#include "store/native/native_store.h"

/* This is the `snapshot` of engine_ops. */
bool native_snapshot(engine *e, engine_snapshot **out, error *err);
