/* strategy.h: what a strategy does: it keeps a view of a collection's file, in which it finds records by id.
 *
 * A view follows one file as that grows. When the file is rewritten, a new view is opened beside the old one and then
 * takes its place. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "flatfile/line_file.h"

#define LIVE_BYTES_UNKNOWN SIZE_MAX

/* The first member of each strategy's own struct. The collection fills it in. */
typedef struct {
    const flatfile_options *options;
    const char *name;
    line_file file;
    /* Shared during `find`. Hold it alone to change what `find` looks at, and never while waiting for the disk. */
    pthread_rwlock_t *lock;
    /* Of the live records, a newline each included. A strategy sets it in `open`, if it can tell. */
    size_t live_bytes;
    atomic_uint holders;
} flatfile_view;

typedef struct {
    size_t offset, length; /* A length of zero means that there is no such record. */
} line_position;

struct flatfile_strategy {
    const char *name;
    size_t view_bytes; /* Of its struct, which starts as zeros. */

    /* Takes in the first `size` bytes of the file. Any that it has not checked before, it checks now. */
    bool (*open)(flatfile_view *view, size_t size, error *err);
    /* Also after `open` has failed. */
    void (*close)(flatfile_view *view);

    /* Any thread. Appends the record to `out`, if there is one. */
    bool (*find)(flatfile_view *view, slice id, buffer *out, line_position *place, error *err);
    /* Any thread, without the lock. Where this is NULL, writers wait while each line of the file is looked up. */
    bool (*list)(flatfile_view *view, flatfile_visitor *visit, void *context, error *err);

    /* The writer. Takes in lines that have made the file `size` bytes long. After a failure the view is replaced. */
    bool (*apply)(flatfile_view *view, const document_line *lines, size_t count, size_t size, error *err);
    /* The writer, once it has acknowledged them; may be NULL. A failure must leave the view as it was. */
    bool (*maintain)(flatfile_view *view, error *err);
};
