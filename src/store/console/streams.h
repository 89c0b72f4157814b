/* streams.h: the server's side of the streams that a worker has open (channel.h).
 *
 * A scan gives its rows when it has them, while a database takes them when it wants them. So each stream scans on a
 * thread of its own, and waits whenever its window is full. All functions here are for the console's thread. */
#pragma once

#include "store/console/channel.h"

typedef struct stream stream;

typedef struct {
    const sql_query *query;
    row_source *rows;
    int wake_fd; /* It becomes readable when a stream has failed, or has left bytes in the channel unsent. */
    stream *open[STREAMS_MAX];
    size_t open_count;
    mutex source_lock; /* It is held in the source's functions. `lock` may be taken under it. */

    mutex lock; /* It guards the rest, the streams' windows, and all of the channel but what it has received. */
    pthread_cond_t changed;
    console_channel *channel;
    bool must_give_way;
    uint64_t rows_sent;
    error failure; /* That of the first stream that has failed. Its kind is 0 until then. */
} stream_set;

bool streams_init(stream_set *set, const sql_query *query, row_source *rows, console_channel *channel, error *err);
/* Ends the streams that are still open, and adds their caveats to the query's. `rows_sent` and `failure` stay valid.
 * Unless the query's deadline has passed, the streams are cancelled, and that is no failure. */
void streams_end(stream_set *set);

/* Acts on a MESSAGE_OPEN, a MESSAGE_TAKEN or a MESSAGE_CLOSE, which is not trusted. */
bool streams_handle(stream_set *set, channel_message *m, error *err);
/* Fails if a stream has. Call it often, since it is also what lets go of memory that ingest needs. */
bool streams_check(stream_set *set, error *err);
