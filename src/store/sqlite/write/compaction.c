/* Small requests make small parts, which compress badly and are slow to read. So neighbours in a lane are written again
 * as one: in the ordinary course when there are enough for that to be cheap, and in a seal whenever they fit. */
#include "base/logger.h"
#include "store/sqlite/write/writer_internal.h"

#define PARTS_PER_MERGE 8
/* Each ordinary merge makes a row's part at least this many times as large, or else large enough. */
#define GROWTH 4
/* Only a lane's latest parts are looked at. */
#define PARTS_CONSIDERED 64
/* A part leaves when its last row expires, so merging may not make it longer than this share of the retention. */
#define RETENTION_SHARES 8
/* More bring a seal forward, which bounds their memory. */
#define UNTIDY_LANES_MAX 16384

typedef struct {
    partition_key partition;
    size_t new_parts;
    bool due;
} fragmented_partition;

static bool is_small(int64_t signal, int64_t rows, int64_t weight) {
    return rows < part_rows_max(signal) / 2 && (size_t)weight < PART_WEIGHT_MAX / 2;
}

static void make_due(sqlite_store *d, fragmented_partition *l) {
    if (!l->due) l->due = BUFFER_PUSH(&d->due, l);
    d->due.failed = false;
}

/* Without memory the lane just stays as it is. */
static void note_small_part(sqlite_store *d, const partition_key *of) {
    buffer key = {0};
    buffer_write(&key, of, offsetof(partition_key, name));
    buffer_append(&key, of->name);
    fragmented_partition *l = key.failed ? NULL : table_upsert(&d->untidy, buffer_slice(&key), NULL);
    buffer_free(&key);
    if (!l) return;
    l->partition = *of;
    l->partition.name = slice_tail(table_key(&d->untidy, l), offsetof(partition_key, name));
    if (++l->new_parts >= PARTS_PER_MERGE) make_due(d, l);
    if (table_count(&d->untidy) > UNTIDY_LANES_MAX && !d->sealing) d->seal_ns = 0;
}

bool depot_end_part(sqlite_store *d, error *err) {
    part made;
    if (!part_writer_end(d->writer, &made, err)) return false;
    const partition_key *of = &made.partition;
    if (made.rows == 0) return true;
    if (of->content != PART_SUMMARY && is_small(of->signal, made.rows, made.weight)) note_small_part(d, of);
    d->expiry_ns =
        MIN(d->expiry_ns, depot_expiry_ns(d, &(part_totals){of->project, of->signal, of->content}, made.max_ns));
    return true;
}

void depot_start_seal(sqlite_store *d) {
    d->sealing = true;
    d->seal_ns = NEVER_NS;
    for (size_t i = 0; i < table_count(&d->untidy); i++) make_due(d, table_at(&d->untidy, i));
}

void depot_end_seal(sqlite_store *d) {
    table_free(&d->untidy);
    table_init(&d->untidy, sizeof(fragmented_partition), NULL);
    buffer_free(&d->due);
    d->sealing = false;
    d->seal_ns = NEVER_NS;
    d->unsealed_rows = 0;
}

bool depot_copy(sqlite_store *d, const part *from, record_predicate *wants, void *context, error *err) {
    if (part_writer_copy(d->writer, from, wants, context, err)) return true;
    depot_suspect(d, from->id, err);
    return false;
}

/* How many of the parts, from the first on, are worth merging. */
static size_t choose_count(const sqlite_store *d, const part *parts, size_t count) {
    const partition_key *of = &parts->partition;
    int64_t length_ns = retention_of_rows(&d->config, &d->projects, of->project, of->signal) / RETENTION_SHARES;
    int64_t rows = 0, weight = 0, bytes = 0, heaviest = 0, min_ns = INT64_MAX, max_ns = 0;
    size_t chosen = 0;
    for (size_t i = 0; i < count && is_small(of->signal, parts[i].rows, parts[i].weight); i++) {
        rows += parts[i].rows;
        weight += parts[i].weight;
        bytes += parts[i].bytes;
        heaviest = MAX(heaviest, parts[i].weight);
        min_ns = MIN(min_ns, parts[i].min_ns);
        max_ns = MAX(max_ns, parts[i].max_ns);
        if (rows > part_rows_max(of->signal) || (size_t)weight > PART_WEIGHT_MAX || max_ns - min_ns > length_ns) break;
        if ((size_t)bytes > depot_step_bytes(d)) break;
        bool pays = !is_small(of->signal, rows, weight) || (i + 1 >= PARTS_PER_MERGE && weight >= GROWTH * heaviest);
        if (i && (pays || d->sealing)) chosen = i + 1;
    }
    return chosen;
}

/* `parts` are the latest first. */
static bool merge(sqlite_store *d, const part *parts, size_t count, error *err) {
    part_writer_begin(d->writer, &parts->partition);
    for (size_t i = count; i-- > 0;) {
        if (!depot_copy(d, &parts[i], NULL, NULL, err) || !parts_remove(d->db, &parts[i], err)) return false;
    }
    log_debug("merged %zu parts of %s", count, signal_name((signal_kind)parts->partition.signal));
    return depot_end_part(d, err);
}

bool depot_merge_step(sqlite_store *d, error *err) {
    size_t place = BUFFER_COUNT(&d->due, fragmented_partition *) - 1;
    fragmented_partition *l = BUFFER_ITEMS(&d->due, fragmented_partition *)[place];
    arena names = {0};
    buffer list = {0};
    bool ok = parts_list(parts_query_partition(d->db, PARTS_OF_PARTITION "ORDER BY first_seq DESC LIMIT ?6",
                                               &l->partition, PARTS_CONSIDERED),
                         &names, &list, err);
    const part *parts = BUFFER_ITEMS(&list, part);
    size_t count = BUFFER_COUNT(&list, part), first = 0, chosen = 0;
    while (ok && first < count && (chosen = choose_count(d, parts + first, count - first)) == 0) first++;
    if (chosen) {
        ok = merge(d, parts + first, chosen, err);
    } else if (ok) {
        *l = (fragmented_partition){l->partition};
        d->due.len = place * sizeof l;
    }
    buffer_free(&list);
    arena_free(&names);
    return ok;
}
