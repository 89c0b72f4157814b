/* native_store.h: wires the modules of the native store together. For this folder only.
 *
 *     any thread   queues a write
 *     committer    appends the queue to the WAL, syncs once, adds the batches to the head, and answers
 *     sealer       makes one change at a time, which is a seal or a step of maintenance: it writes any new segments,
 *                  and then replaces the manifest
 *     a scan       takes a view of the head and the segments, and reads that
 *
 * Each module hides its state. store_lock.h says how the threads share them. The members here do not change once the
 * store is open, except where a comment gives one to a thread. */
#pragma once

#include "store/native/disk_space.h"
#include "store/native/head.h"
#include "store/native/project_list.h"
#include "store/native/schedule.h"
#include "store/native/segment_set.h"
#include "store/native/wal/wal.h"
#include "store/segment/compact/compact.h"
#include "store/watermark.h"

#define NATIVE_SEGMENTS_DIR "segments" /* It lies within the data folder. */

typedef struct {
    engine base;
    engine_config config;
    fs_path dir; /* `config.dir` points here. */
    store_lock lock;

    /* These modules hold the state. Each is given just those others that it needs. */
    wal *wal;
    head *head;
    segment_set *segments;
    project_list *projects;
    disk_space *space;
    schedule *schedule;

    segment_dir segment_dir;
    segment_writer *writer;      /* Only the sealer writes with it. Its limits never change. */
    compactor compactor;         /* It borrows the writer. */
    watermark_file acknowledged; /* After recovery, only the committer uses it. */

    /* These modules do the work, and are given the whole store. */
    struct change *change;
    struct committer *committer;
    struct sealer *sealer;
} native_store;

static inline native_store *native_store_of(engine *e) { return CONTAINER_OF(e, native_store, base); }
