/* strategy.h: what a strategy does: it keeps a view of a collection's file, in which it finds documents by id.
 *
 * A view follows one file as that grows. When the file is rewritten, a new view is opened beside the old one and then
 * takes its place. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "flatfile/line_file.h"

#define LIVE_BYTES_UNKNOWN SIZE_MAX

/* This is the first member of each strategy's own struct. The collection fills it in. */
typedef struct {
    const flatfile_options *options;
    const char *name;
    line_file file;
    /* The collection holds this for reading during `find`. A strategy holds it for writing while it changes what
     * `find` looks at, and never while it waits for the disk. */
    pthread_rwlock_t *lock;
    /* The size of the live documents, with their newlines. A strategy sets it in `open`, if it can tell. */
    size_t live_bytes;
    atomic_uint holders; /* The collection, and each listing that is under way. The last one frees the view. */
} flatfile_view;

typedef struct {
    size_t offset, length; /* A length of zero means that there is no such document. */
} line_position;

struct flatfile_strategy {
    const char *name;
    size_t view_bytes; /* The size of its own struct, which starts as zeros. */

    /* Takes in the first `size` bytes of the file. Any that it has not checked before, it checks now. */
    bool (*open)(flatfile_view *view, size_t size, error *err);
    /* Frees what the view holds. It is also called after `open` has failed. */
    void (*close)(flatfile_view *view);

    /* Appends the document to `out`, if there is one. Any thread may call this. */
    bool (*find)(flatfile_view *view, slice id, buffer *out, line_position *place, error *err);
    /* Lists the documents, from any thread and without the lock. If this is NULL, the collection lists them by
     * looking up each line of the file, and writers wait meanwhile. */
    bool (*list)(flatfile_view *view, flatfile_visitor *visit, void *context, error *err);

    /* Takes in appended lines, which have made the file `size` bytes long. Only the writer whose turn it is calls
     * this. If it fails, the view is replaced. */
    bool (*apply)(flatfile_view *view, const document_line *lines, size_t count, size_t size, error *err);
    /* Does work that can wait until the writer has acknowledged its lines. It may be NULL. A failure must leave the
     * view as it was. */
    bool (*maintain)(flatfile_view *view, error *err);
};
