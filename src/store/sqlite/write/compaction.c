#include "store/sqlite/write/compaction.h"

#include <stdlib.h>

#include "base/logger.h"
#include "base/table.h"
#include "store/retention.h"
#include "store/sqlite/write/disk_space.h"
#include "store/sqlite/write/retention.h"
#include "store/sqlite/write/transaction.h"

#define PARTS_PER_MERGE 8
/* Outside a seal, a merge makes a row's part at least this many times as large, or else no longer small. */
#define GROWTH_FACTOR 4
/* Only this many of a partition's latest parts are looked at. */
#define PARTS_CONSIDERED 64
/* A part leaves when its last row expires, so a merge may not make it cover more than this share of the retention. */
#define RETENTION_SHARES 8
/* More fragmented partitions than this bring the seal forward, which bounds the memory that they take. */
#define FRAGMENTED_PARTITIONS_MAX 16384

/* A partition that has had a small part since the last seal. */
typedef struct {
    partition_key partition; /* Its name points into the table's key. */
    size_t new_parts;        /* How many small parts it has had since it was last compacted. */
    bool is_due;
} fragmented_partition;

struct sqlite_compaction {
    table fragmented; /* Its values are of type fragmented_partition. */
    buffer due;       /* This is a stack of pointers to those that have `is_due` set. */
    bool is_sealing;
    int64_t next_seal_ns;
    uint64_t unsealed_rows;
};

struct sqlite_compaction *sqlite_compaction_create(void) {
    struct sqlite_compaction *c = calloc(1, sizeof *c);
    if (!c) return NULL;
    table_init(&c->fragmented, sizeof(fragmented_partition), NULL);
    c->next_seal_ns = NEVER_NS;
    return c;
}

void sqlite_compaction_destroy(struct sqlite_compaction *c) {
    if (!c) return;
    table_free(&c->fragmented);
    buffer_free(&c->due);
    free(c);
}

/* ---- Choosing partitions. Where there is no memory to remember one, it just stays as it is. ---- */

static bool is_small(int64_t signal, int64_t rows, int64_t weight) {
    return rows < part_rows_max(signal) / 2 && (size_t)weight < PART_WEIGHT_MAX / 2;
}

static void make_due(struct sqlite_compaction *c, fragmented_partition *entry) {
    if (!entry->is_due) entry->is_due = BUFFER_PUSH(&c->due, entry);
    c->due.failed = false;
}

static fragmented_partition *find_or_add(struct sqlite_compaction *c, const partition_key *partition) {
    buffer key = {0};
    buffer_write(&key, partition, offsetof(partition_key, name));
    buffer_append(&key, partition->name);
    fragmented_partition *entry = NULL;
    if (!key.failed) entry = table_upsert(&c->fragmented, buffer_slice(&key), NULL);
    buffer_free(&key);
    if (!entry) return NULL;
    entry->partition = *partition;
    entry->partition.name = slice_tail(table_key(&c->fragmented, entry), offsetof(partition_key, name));
    return entry;
}

void sqlite_compaction_note_part(sqlite_writer *w, const part *stored) {
    struct sqlite_compaction *c = w->compaction;
    const partition_key *partition = &stored->partition;
    if (partition->content == PART_SUMMARY || !is_small(partition->signal, stored->rows, stored->weight)) return;
    fragmented_partition *entry = find_or_add(c, partition);
    if (!entry) return;
    entry->new_parts++;
    if (entry->new_parts >= PARTS_PER_MERGE) make_due(c, entry);
    if (table_count(&c->fragmented) > FRAGMENTED_PARTITIONS_MAX && !c->is_sealing) c->next_seal_ns = 0;
}

bool sqlite_compaction_is_due(const sqlite_writer *w) { return w->compaction->due.len > 0; }

/* ---- Merging ---- */

/* Returns how many of the parts, from the first on, are worth merging. That is 0, or at least 2. */
static size_t count_worth_merging(const sqlite_writer *w, const part *parts, size_t count) {
    const partition_key *partition = &parts->partition;
    int64_t signal = partition->signal;
    int64_t retention_ns = retention_of_rows(w->config, sqlite_retention_projects(w), partition->project, signal);
    int64_t rows = 0, weight = 0, bytes = 0, heaviest = 0, min_ns = INT64_MAX, max_ns = 0;
    size_t chosen = 0;
    for (size_t i = 0; i < count && is_small(signal, parts[i].rows, parts[i].weight); i++) {
        rows += parts[i].rows;
        weight += parts[i].weight;
        bytes += parts[i].bytes;
        heaviest = MAX(heaviest, parts[i].weight);
        min_ns = MIN(min_ns, parts[i].min_ns);
        max_ns = MAX(max_ns, parts[i].max_ns);
        if (rows > part_rows_max(signal) || (size_t)weight > PART_WEIGHT_MAX) break;
        if (max_ns - min_ns > retention_ns / RETENTION_SHARES) break;
        if ((size_t)bytes > sqlite_disk_space_step_bytes(w)) break;
        bool grows_enough = i + 1 >= PARTS_PER_MERGE && weight >= GROWTH_FACTOR * heaviest;
        bool pays = grows_enough || !is_small(signal, rows, weight);
        if (i > 0 && (pays || w->compaction->is_sealing)) chosen = i + 1;
    }
    return chosen;
}

/* The parts are given with the latest first, and are copied in the order in which they arrived. */
static bool merge(sqlite_writer *w, const part *parts, size_t count, error *err) {
    assert(count >= 2);
    part_writer_begin(w->part_writer, &parts->partition);
    for (size_t i = count; i-- > 0;) {
        if (!sqlite_transaction_copy_rows(w, &parts[i], NULL, NULL, err) || !parts_remove(w->db, &parts[i], err))
            return false;
    }
    log_debug("merged %zu parts of %s", count, signal_name((signal_kind)parts->partition.signal));
    return sqlite_transaction_end_part(w, err);
}

/* Merges the latest neighbours in the list that are worth it, and sets `*merged` if there are any. */
static bool merge_latest(sqlite_writer *w, const part_list *list, bool *merged, error *err) {
    const part *parts = part_list_items(list);
    for (size_t first = 0, count = part_list_count(list); first < count; first++) {
        size_t chosen = count_worth_merging(w, parts + first, count - first);
        if (chosen == 0) continue;
        *merged = true;
        return merge(w, parts + first, chosen, err);
    }
    return true;
}

bool sqlite_compaction_step(sqlite_writer *w, error *err) {
    struct sqlite_compaction *c = w->compaction;
    assert(sqlite_compaction_is_due(w));
    size_t top = BUFFER_COUNT(&c->due, fragmented_partition *) - 1;
    fragmented_partition *entry = BUFFER_ITEMS(&c->due, fragmented_partition *)[top];
    assert(entry->is_due);

    db_query q = parts_query_partition(w->db, PARTS_OF_PARTITION "ORDER BY first_seq DESC LIMIT ?6", &entry->partition);
    db_bind_int(&q, 6, PARTS_CONSIDERED);
    part_list latest = {0};
    bool merged = false;
    bool ok = part_list_read(&latest, q, err) && merge_latest(w, &latest, &merged, err);
    part_list_free(&latest);
    if (ok && !merged) {
        entry->new_parts = 0;
        entry->is_due = false;
        c->due.len = top * sizeof entry;
    }
    return ok;
}

/* ---- Seals ---- */

void sqlite_compaction_note_commit(sqlite_writer *w, uint64_t rows) {
    struct sqlite_compaction *c = w->compaction;
    int64_t deadline_ns = retention_time_after(clock_steady_ns(), w->config->seal_interval_ns);
    c->unsealed_rows += rows;
    c->next_seal_ns = MIN(c->next_seal_ns, deadline_ns);
}

void sqlite_compaction_note_empty_wal(sqlite_writer *w) {
    struct sqlite_compaction *c = w->compaction;
    if (c->unsealed_rows) log_debug("sealed %zu rows", (size_t)c->unsealed_rows);
    c->unsealed_rows = 0;
}

uint64_t sqlite_compaction_unsealed_rows(const sqlite_writer *w) { return w->compaction->unsealed_rows; }

void sqlite_compaction_ensure_seal(sqlite_writer *w) {
    struct sqlite_compaction *c = w->compaction;
    if (c->next_seal_ns == NEVER_NS && !c->is_sealing) c->next_seal_ns = 0;
}

int64_t sqlite_compaction_next_seal_ns(const sqlite_writer *w) { return w->compaction->next_seal_ns; }

void sqlite_compaction_start_seal(sqlite_writer *w) {
    struct sqlite_compaction *c = w->compaction;
    c->is_sealing = true;
    c->next_seal_ns = NEVER_NS;
    for (size_t i = 0; i < table_count(&c->fragmented); i++) make_due(c, table_at(&c->fragmented, i));
}

bool sqlite_compaction_is_sealing(const sqlite_writer *w) { return w->compaction->is_sealing; }

void sqlite_compaction_end_seal(sqlite_writer *w) {
    struct sqlite_compaction *c = w->compaction;
    assert(c->is_sealing && !sqlite_compaction_is_due(w));
    table_free(&c->fragmented);
    table_init(&c->fragmented, sizeof(fragmented_partition), NULL);
    buffer_free(&c->due);
    c->is_sealing = false;
    c->next_seal_ns = NEVER_NS;
    c->unsealed_rows = 0;
}
