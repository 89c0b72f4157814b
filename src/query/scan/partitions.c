/* What one worker writes to one partition is a *stream* of bytes. That is cut into *chunks* of one size, without regard
 * to its records, so the place of any chunk that is given up can serve any other. */
#include "query/scan/partitions.h"

#include <stdlib.h>

/* The chunks that are being filled take at most an eighth of the query's memory. */
#define CHUNK_MIN_BYTES ((size_t)64)
#define CHUNK_MAX_BYTES (32 * KIB)
/* So much stays in memory although the file has room, which spares most queries the file. */
#define PREFERRED_MEMORY_BYTES (16 * MIB)
#define FILE_STEP_CHUNKS 64

/* A scan has at most one worker for this much memory. */
#define BYTES_PER_WORKER (16 * MIB)
/* What a query plans for if nothing limits its memory. */
#define UNLIMITED_ROOM_BYTES GIB

typedef struct {
    char *bytes; /* It is NULL if the chunk is in a file. */
    const spill_file *file;
    size_t offset;
} chunk;

typedef struct {
    partition_writer writer;
    partitions *owner;
    buffer full[PARTITION_COUNT]; /* The chunks of each stream, but for the one that is being filled. */
    spill_file file; /* File systems let only one thread at a time write to a file, so each worker has its own. */
    size_t file_used_bytes;
} worker_streams;

struct partitions {
    const query *query;
    size_t chunk_bytes, preferred_memory_bytes;
    unsigned first;
    atomic_uint end;
    worker_streams *of_worker[PARALLEL_WORKERS_MAX];

    mutex lock;          /* It guards the members below, changes of `end` and `of_worker`, and the lists of chunks. */
    size_t memory_bytes; /* The size of the full chunks that are in memory. */
    buffer free_places;  /* The chunks in files that have been given up. */
};

size_t query_memory_room(const query *q) { return q->memory ? account_room(q->memory) : UNLIMITED_ROOM_BYTES; }

size_t query_planned_workers(const query *q) {
    size_t most = MIN(parallel_core_count(), PARALLEL_WORKERS_MAX);
    return CLAMP(query_memory_room(q) / BYTES_PER_WORKER, 1, most);
}

bool query_memory_is_fuller_than(const query *q, unsigned quarters) {
    if (!q->memory) return false;
    budget *all = q->memory->from;
    return budget_used(all) > (all->limit - all->reserved) / 4 * quarters;
}

partitions *partitions_create(const query *q) {
    partitions *p = account_realloc(q->memory, NULL, 0, sizeof *p);
    if (!p) return NULL;
    size_t share = query_memory_room(q) / 8;
    *p = (partitions){.query = q,
                      .chunk_bytes = CHUNK_MAX_BYTES,
                      .preferred_memory_bytes = MIN(share, PREFERRED_MEMORY_BYTES),
                      .end = PARTITION_COUNT,
                      .free_places.account = q->memory};
    size_t streams = query_planned_workers(q) * PARTITION_COUNT;
    while (p->chunk_bytes > CHUNK_MIN_BYTES && p->chunk_bytes * streams > share) p->chunk_bytes /= 2;
    mutex_init(&p->lock);
    return p;
}

unsigned partitions_first(const partitions *p) { return p->first; }
unsigned partitions_end(const partitions *p) { return atomic_load_explicit(&p->end, memory_order_relaxed); }

bool partitions_are_empty(const partitions *p) {
    for (size_t i = 0; i < COUNT(p->of_worker); i++) {
        if (p->of_worker[i]) return false;
    }
    return true;
}

/* ---- Giving chunks up ---- */

static void free_chunk(partitions *p, chunk given_up) {
    assert(mutex_is_held(&p->lock));
    if (given_up.bytes) {
        account_free(p->query->memory, given_up.bytes, p->chunk_bytes);
        p->memory_bytes -= p->chunk_bytes;
    } else {
        BUFFER_PUSH(&p->free_places, given_up); /* Should this fail, the place merely stays unused. */
    }
}

static void free_full_chunks(partitions *p, unsigned partition) {
    for (size_t worker = 0; worker < COUNT(p->of_worker); worker++) {
        if (!p->of_worker[worker]) continue;
        buffer *full = &p->of_worker[worker]->full[partition];
        for (size_t i = 0; i < BUFFER_COUNT(full, chunk); i++) free_chunk(p, BUFFER_ITEMS(full, chunk)[i]);
        buffer_free(full);
    }
}

static void free_streams(partitions *p) {
    if (partitions_are_empty(p)) return;
    account *memory = p->query->memory;
    mutex_lock(&p->lock);
    for (unsigned partition = 0; partition < PARTITION_COUNT; partition++) free_full_chunks(p, partition);
    assert(p->memory_bytes == 0);
    mutex_unlock(&p->lock);
    for (size_t worker = 0; worker < COUNT(p->of_worker); worker++) {
        worker_streams *streams = p->of_worker[worker];
        if (!streams) continue;
        for (unsigned partition = 0; partition < PARTITION_COUNT; partition++) {
            char *end = streams->writer.open[partition].end;
            if (end) account_free(memory, end - p->chunk_bytes, p->chunk_bytes);
        }
        spill_file_close(&streams->file);
        account_free(memory, streams, sizeof *streams);
        p->of_worker[worker] = NULL;
    }
    buffer_free(&p->free_places);
}

bool partitions_next_pass(partitions *p) {
    free_streams(p);
    /* Partitions are about equally large, so about as many will fit again. To start with more would waste writes. */
    unsigned end = partitions_end(p), kept = end - p->first;
    p->first = end;
    p->end = MIN(end + kept + kept / 8 + 1, PARTITION_COUNT);
    return p->first < PARTITION_COUNT;
}

void partitions_destroy(partitions *p) {
    if (!p) return;
    free_streams(p);
    mutex_destroy(&p->lock);
    account_free(p->query->memory, p, sizeof *p);
}

/* ---- Writing ---- */

partition_writer *partitions_writer(partitions *p, unsigned worker) {
    if (p->of_worker[worker]) return &p->of_worker[worker]->writer;
    worker_streams *made = account_realloc(p->query->memory, NULL, 0, sizeof *made);
    if (!made) return NULL;
    *made = (worker_streams){.owner = p, .file = spill_file_in(p->query->engine->spill)};
    for (size_t i = 0; i < COUNT(made->full); i++) made->full[i].account = p->query->memory;
    mutex_lock(&p->lock);
    p->of_worker[worker] = made;
    mutex_unlock(&p->lock);
    return &made->writer;
}

static bool take_place_in_file(worker_streams *streams, chunk *place) {
    partitions *p = streams->owner;
    if (p->free_places.len) {
        *place = BUFFER_END(&p->free_places, chunk)[-1];
        p->free_places.len -= sizeof *place;
        return true;
    }
    spill_file *own = &streams->file;
    if (streams->file_used_bytes == own->size && !spill_file_grow(own, FILE_STEP_CHUNKS * p->chunk_bytes)) return false;
    *place = (chunk){.file = own, .offset = streams->file_used_bytes};
    streams->file_used_bytes += p->chunk_bytes;
    return true;
}

typedef enum { PLACE_MEMORY, PLACE_FILE, PLACE_DROPPED, PLACE_LACKING } chunk_place;

static chunk_place choose_place(worker_streams *streams, unsigned partition, chunk *in_file) {
    partitions *p = streams->owner;
    assert(mutex_is_held(&p->lock));
    while (partition < partitions_end(p)) {
        bool is_preferred = p->memory_bytes < p->preferred_memory_bytes;
        if (!is_preferred && take_place_in_file(streams, in_file)) return PLACE_FILE;
        if (is_preferred || !query_memory_is_fuller_than(p->query, 2)) {
            p->memory_bytes += p->chunk_bytes;
            return PLACE_MEMORY;
        }
        if (partitions_end(p) == p->first + 1) return PLACE_LACKING;
        free_full_chunks(p, --p->end);
    }
    return PLACE_DROPPED;
}

/* Another worker may have given the partition up since the chunk's place was chosen. */
static bool list_chunk(worker_streams *streams, unsigned partition, chunk stored, error *err) {
    partitions *p = streams->owner;
    mutex_lock(&p->lock);
    bool is_wanted = partition < partitions_end(p);
    bool is_listed = is_wanted && BUFFER_PUSH(&streams->full[partition], stored);
    if (!is_listed) free_chunk(p, stored);
    mutex_unlock(&p->lock);
    if (is_wanted && !is_listed) return query_no_memory(p->query, err);
    return true;
}

/* Stores the stream's open chunk, which is full. Afterwards the stream has an empty one, or none. */
static bool store_open_chunk(worker_streams *streams, unsigned partition, error *err) {
    partitions *p = streams->owner;
    __auto_type open = &streams->writer.open[partition];
    char *bytes = open->end - p->chunk_bytes;
    chunk in_file = {0};
    mutex_lock(&p->lock);
    chunk_place place = choose_place(streams, partition, &in_file);
    mutex_unlock(&p->lock);
    open->next = bytes;
    switch (place) {
    case PLACE_MEMORY:
        open->next = open->end = NULL;
        return list_chunk(streams, partition, (chunk){.bytes = bytes}, err);
    case PLACE_FILE:
        return spill_file_write(in_file.file, (slice){bytes, p->chunk_bytes}, in_file.offset, err) &&
               list_chunk(streams, partition, in_file, err);
    case PLACE_DROPPED: return true;
    case PLACE_LACKING:
        return error_fail(err, ERR_LIMIT,
                          "there are too many groups for --memory-limit and for what --disk-limit leaves free; "
                          "narrow the time range or the filter");
    }
    UNREACHABLE();
}

bool partitions_write(partition_writer *w, unsigned partition, slice bytes, error *err) {
    worker_streams *streams = CONTAINER_OF(w, worker_streams, writer);
    const partitions *p = streams->owner;
    __auto_type open = &w->open[partition];
    while (bytes.len && partition >= p->first && partition < partitions_end(p)) {
        if (!open->end) {
            open->next = account_realloc(p->query->memory, NULL, 0, p->chunk_bytes);
            if (!open->next) return query_no_memory(p->query, err);
            open->end = open->next + p->chunk_bytes;
        }
        size_t size = MIN(bytes.len, (size_t)(open->end - open->next));
        memcpy(open->next, bytes.ptr, size);
        open->next += size;
        bytes = slice_tail(bytes, size);
        if (open->next == open->end && !store_open_chunk(streams, partition, err)) return false;
    }
    return true;
}

/* ---- Reading ---- */

typedef struct {
    const partitions *from;
    partition_reader *take;
    void *context;
    buffer unread; /* The start of a record that the previous chunk cut short, and then the next chunk. */
} stream_reader;

static bool read_chunk(stream_reader *r, chunk stored, size_t size, error *err) {
    char *target = buffer_extend(&r->unread, size);
    if (!target) return buffer_ok(&r->unread, err);
    if (stored.bytes) {
        memcpy(target, stored.bytes, size);
    } else if (!spill_file_read(stored.file, target, size, stored.offset, err)) {
        return false;
    }
    slice left = buffer_slice(&r->unread);
    if (!cancel_check(r->from->query->cancel, err) || !r->take(r->context, &left, err)) return false;
    if (left.len < r->unread.len) buffer_remove(&r->unread, 0, r->unread.len - left.len);
    return true;
}

static bool read_stream(stream_reader *r, const worker_streams *streams, unsigned partition, error *err) {
    size_t chunk_bytes = r->from->chunk_bytes;
    const buffer *full = &streams->full[partition];
    for (size_t i = 0; i < BUFFER_COUNT(full, chunk); i++) {
        if (!read_chunk(r, BUFFER_ITEMS(full, chunk)[i], chunk_bytes, err)) return false;
    }
    char *end = streams->writer.open[partition].end;
    if (end) {
        char *bytes = end - chunk_bytes;
        size_t size = (size_t)(streams->writer.open[partition].next - bytes);
        if (!read_chunk(r, (chunk){.bytes = bytes}, size, err)) return false;
    }
    if (r->unread.len) return error_fail(err, ERR_CORRUPT, "a temporary file ends inside a record");
    return true;
}

bool partitions_read(const partitions *p, unsigned partition, partition_reader *take, void *context, error *err) {
    assert(partition >= p->first && partition < partitions_end(p));
    stream_reader r = {.from = p, .take = take, .context = context, .unread.account = p->query->memory};
    bool ok = true;
    for (size_t worker = 0; ok && worker < COUNT(p->of_worker); worker++) {
        if (p->of_worker[worker]) ok = read_stream(&r, p->of_worker[worker], partition, err);
    }
    buffer_free(&r.unread);
    return ok;
}
