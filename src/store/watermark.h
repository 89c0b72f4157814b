/* watermark.h: how far the senders have been told that their rows are stored. docs/formats/acknowledged.md
 *
 * A write-ahead log that has lost its end looks just like one that a crash interrupted. So a small file beside it says
 * how much was acknowledged. It is written after the rows are durable and before their senders are answered, and is
 * not synced, which would double the wait. It survives a kill. A power cut may leave an earlier mark, or none, but
 * never one that claims too much. One thread at a time may use a watermark_file. */
#pragma once

#include "store/engine.h"

#define WATERMARK_NAME "acknowledged"

typedef struct {
    uint64_t next_seq;           /* Every acknowledged row has a lower number. */
    int64_t until_ns;            /* Every acknowledged row had arrived, and happened, by this time. */
    uint64_t rows[SIGNAL_COUNT]; /* How many rows have ever been acknowledged. */
} watermark;

typedef struct {
    fs *disk;
    const char *dir;
    int fd; /* It is -1 until the first write. */
    watermark mark;
} watermark_file;

/* Reads the mark, which is all zeros if the file is missing or torn. This writes nothing, and borrows `dir`. */
void watermark_open(watermark_file *f, fs *disk, const char *dir);
/* This also accepts a zeroed watermark_file that was never opened. */
void watermark_close(watermark_file *f);
/* Raises the mark past a list of writes that are durable. If the file cannot be written, it merely lags
 * until the next call. */
void watermark_advance(watermark_file *f, const engine_write *list);
