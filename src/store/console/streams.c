#include "store/console/streams.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/parallel.h"
#include "store/console/block_packer.h"
#include "store/console/point_packer.h"

struct stream {
    stream_set *set;
    stream_id id;
    pthread_t thread;
    arena memory; /* It holds the stream itself too. */
    view_request request;
    scan scan;
    cancel cancel;
    scan_caveats caveats;
    size_t untaken_bytes; /* How much of the window is in use. */
};

/* ---- Sending, on any thread of a stream ---- */

static void wake_console(const stream_set *set) { eventfd_write(set->wake_fd, 1); }

static bool wait_for_window(stream *s, bool holds_unsealed, error *err) {
    stream_set *set = s->set;
    assert(mutex_is_held(&set->lock));
    while (cancel_check(&s->cancel, err)) {
        if (s->untaken_bytes < STREAM_WINDOW_BYTES) return true;
        if (holds_unsealed && set->must_give_way) return console_fail_unsealed(err);
        mutex_wait_until(&set->lock, &set->changed, s->cancel.deadline_ns);
    }
    return false;
}

/* Sends what the socket takes at once, and leaves the rest to the console's thread. */
static bool send_queued(stream_set *set, error *err) {
    assert(mutex_is_held(&set->lock));
    if (!channel_send(set->channel, err)) return false;
    if (channel_unsent(set->channel)) wake_console(set);
    return true;
}

static bool send_rows(stream *s, const rows_writer *rows, bool holds_unsealed, error *err) {
    stream_set *set = s->set;
    size_t size = rows_writer_size(rows);
    mutex_lock(&set->lock);
    bool ok = wait_for_window(s, holds_unsealed, err);
    if (ok) {
        channel_begin(set->channel, MESSAGE_ROWS, SLICE_OF_OBJECT(s->id), size);
        rows_writer_put(rows, &set->channel->out);
        s->untaken_bytes += size;
        set->rows_sent += rows->count;
        ok = send_queued(set, err);
    }
    mutex_unlock(&set->lock);
    return ok;
}

/* ---- Spans and logs ---- */

typedef struct {
    block_sink sink;
    stream *stream;
    block_layout layout;
    block_packer *packers[PARALLEL_WORKERS_MAX]; /* Each is made when its worker first has rows. */
} block_sender;

/* Leaves out the rows that have arrived since the query began. */
static bool keep_earlier(column_block *b, uint64_t end_seq, row_selection *rows, error *err) {
    if (b->end_seq && b->end_seq <= end_seq) return true;
    if (!block_load(b, BLOCK_SEQ, err)) return false;
    uint16_t *kept = arena_alloc(b->memory, rows->count * sizeof *kept);
    if (!kept) return account_fail(b->memory->account, err);
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++) {
        kept[count] = rows->rows[i];
        count += b->seq[rows->rows[i]] < end_seq;
    }
    *rows = (row_selection){.rows = kept, .count = count};
    return true;
}

static bool send_block(block_sink *self, unsigned number, column_block *b, row_selection rows, error *err) {
    block_sender *sender = CONTAINER_OF(self, block_sender, sink);
    stream *s = sender->stream;
    if (!keep_earlier(b, s->set->rows->end_seq, &rows, err)) return false;
    if (rows.count == 0) return true;
    block_packer *packer = sender->packers[number];
    if (!packer) {
        packer = account_realloc(s->scan.memory, NULL, 0, sizeof *packer);
        if (!packer) return account_fail(s->scan.memory, err);
        block_packer_init(packer, &sender->layout, s->scan.memory);
        sender->packers[number] = packer;
    }
    if (!block_packer_open(packer, b, rows, err)) return false;
    while (rows.count) {
        if (!block_packer_next(packer, &rows, err) || !send_rows(s, &packer->rows, b->end_seq == 0, err)) return false;
    }
    return true;
}

static bool send_blocks(stream *s, error *err) {
    block_sender sender = {.sink.add = send_block, .stream = s};
    block_layout_init(&sender.layout, &s->request);
    block_request needs = sender.layout.needs;
    needs.fields |= BLOCK_SEQ;
    bool ok = engine_scan_blocks(s->set->rows->engine, &s->scan, &needs, &sender.sink, err);
    for (size_t i = 0; i < PARALLEL_WORKERS_MAX; i++) {
        if (!sender.packers[i]) continue;
        block_packer_free(sender.packers[i]);
        account_free(s->scan.memory, sender.packers[i], sizeof(block_packer));
    }
    return ok;
}

/* ---- Points ---- */

typedef struct {
    point_feed feed;
    stream *stream;
    point_packer packer;
} point_sender;

static bool flush_points(point_feed *self, error *err) {
    point_sender *sender = CONTAINER_OF(self, point_sender, feed);
    stream *s = sender->stream;
    rows_writer *rows = &sender->packer.rows;
    if (rows->count == 0) return cancel_check(&s->cancel, err);
    mutex_unlock(&s->set->source_lock);
    bool ok = rows_writer_ok(rows, err) && send_rows(s, rows, false, err);
    mutex_lock(&s->set->source_lock);
    rows_writer_clear(rows);
    return ok;
}

static bool add_point(point_feed *self, const point *row, uint64_t id, error *err) {
    point_packer *packer = &CONTAINER_OF(self, point_sender, feed)->packer;
    if (!point_packer_add(packer, row, id, err)) return false;
    return !point_packer_is_full(packer) || flush_points(self, err);
}

static bool send_points(stream *s, error *err) {
    point_sender sender = {.feed = {.add = add_point, .flush = flush_points}, .stream = s};
    point_packer_init(&sender.packer, &s->request, s->scan.memory);
    const sql_view *view = &sql_views[SIGNAL_METRICS];
    for (size_t i = 0; i < view->count; i++)
        sender.feed.kinds |= (uint64_t)view_request_wants(&s->request, i) << view->columns[i].kind;
    row_source *rows = s->set->rows;
    mutex_lock(&s->set->source_lock);
    bool ok = rows->read_points(rows, &s->scan, &sender.feed, err) && flush_points(&sender.feed, err);
    mutex_unlock(&s->set->source_lock);
    point_packer_free(&sender.packer);
    return ok;
}

/* ---- A stream's life ---- */

static bool send_view(stream *s, error *err) {
    if (s->scan.from_ns == s->scan.to_ns) return true;
    return s->scan.signal == SIGNAL_METRICS ? send_points(s, err) : send_blocks(s, err);
}

static void *run_stream(void *context) {
    stream *s = context;
    stream_set *set = s->set;
    pthread_setname_np(pthread_self(), "sql-stream");
    error err;
    bool ok = send_view(s, &err);
    mutex_lock(&set->lock);
    if (ok) {
        channel_put(set->channel, MESSAGE_ROWS, SLICE_OF_OBJECT(s->id), SLICE(""));
        ok = send_queued(set, &err);
    }
    if (!ok && !s->cancel.requested && !set->failure.kind) {
        set->failure = err;
        wake_console(set);
    }
    mutex_unlock(&set->lock);
    return NULL;
}

static bool start_stream(stream *s, slice request, error *err) {
    const scan *views = s->set->query->views;
    if (!arena_keep(&s->memory, &request)) return account_fail(views->memory, err);
    if (!view_request_read(request, views, &s->memory, &s->request, &s->scan, err)) return false;
    s->cancel.deadline_ns = views->cancel->deadline_ns;
    s->scan.cancel = &s->cancel;
    s->scan.caveats = &s->caveats;
    int cause = pthread_create(&s->thread, NULL, run_stream, s);
    if (cause) return error_fail(err, ERR_BUSY, "cannot start a thread for the SQL query: %s", strerror(cause));
    return true;
}

static void free_stream(stream *s) {
    arena memory = s->memory;
    arena_free(&memory);
}

static bool open_stream(stream_set *set, stream_id id, slice request, error *err) {
    if (set->open_count == STREAMS_MAX)
        return error_fail(err, ERR_LIMIT, "the query reads more than %d views at once", STREAMS_MAX);
    arena memory = {.account = set->query->views->memory};
    stream *s = ARENA_NEW(&memory, stream);
    if (!s) return account_fail(memory.account, err);
    s->set = set;
    s->id = id;
    s->memory = memory;
    if (!start_stream(s, request, err)) {
        free_stream(s);
        return false;
    }
    set->open[set->open_count++] = s;
    return true;
}

static void cancel_stream(stream *s) {
    mutex_lock(&s->set->lock);
    cancel_request(&s->cancel);
    pthread_cond_broadcast(&s->set->changed);
    mutex_unlock(&s->set->lock);
}

static void join_stream(stream_set *set, size_t index) {
    stream *s = set->open[index];
    pthread_join(s->thread, NULL);
    scan_caveats_add(set->query->views->caveats, &s->caveats);
    free_stream(s);
    set->open[index] = set->open[--set->open_count];
}

static void widen_window(stream *s, uint64_t taken_bytes) {
    mutex_lock(&s->set->lock);
    s->untaken_bytes -= MIN(taken_bytes, s->untaken_bytes);
    pthread_cond_broadcast(&s->set->changed);
    mutex_unlock(&s->set->lock);
}

/* ---- The set ---- */

bool streams_init(stream_set *set, const sql_query *query, row_source *rows, console_channel *channel, error *err) {
    int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0) return error_errno(err, "make an event for the SQL query");
    *set = (stream_set){.query = query, .rows = rows, .wake_fd = wake_fd, .channel = channel};
    mutex_init(&set->source_lock);
    mutex_init(&set->lock);
    pthread_cond_init(&set->changed, NULL);
    return true;
}

void streams_end(stream_set *set) {
    /* A scan that finds for itself that the deadline has passed says how far it got. */
    bool is_late = clock_steady_ns() >= set->query->views->cancel->deadline_ns;
    for (size_t i = 0; !is_late && i < set->open_count; i++) cancel_stream(set->open[i]);
    while (set->open_count) join_stream(set, set->open_count - 1);
    pthread_cond_destroy(&set->changed);
    mutex_destroy(&set->lock);
    mutex_destroy(&set->source_lock);
    close(set->wake_fd);
}

bool streams_handle(stream_set *set, channel_message *m, error *err) {
    stream_id id;
    uint64_t taken_bytes;
    if (!channel_unpack(m, &id, sizeof id)) return channel_fail_malformed(err);
    if (m->type == MESSAGE_OPEN) return open_stream(set, id, m->body, err);
    size_t index = 0;
    while (index < set->open_count && set->open[index]->id != id) index++;
    if (index == set->open_count) return channel_fail_malformed(err);
    if (m->type == MESSAGE_CLOSE) {
        cancel_stream(set->open[index]);
        join_stream(set, index);
        return true;
    }
    if (!channel_unpack(m, &taken_bytes, sizeof taken_bytes)) return channel_fail_malformed(err);
    widen_window(set->open[index], taken_bytes);
    return true;
}

bool streams_check(stream_set *set, error *err) {
    bool must_give_way = false;
    if (set->rows->give_way && mutex_try_lock(&set->source_lock)) {
        must_give_way = set->rows->give_way(set->rows);
        mutex_unlock(&set->source_lock);
    }
    mutex_lock(&set->lock);
    set->must_give_way = must_give_way;
    if (must_give_way) pthread_cond_broadcast(&set->changed);
    bool ok = !set->failure.kind;
    if (!ok) *err = set->failure;
    mutex_unlock(&set->lock);
    return ok;
}
