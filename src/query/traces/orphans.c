#include "query/traces/orphans.h"

#include <stdlib.h>

#include "model/block/block_filter.h"
#include "query/timeouts.h"
#include "query/traces/family_log.h"
#include "query/traces/span_hash.h"
#include "query/traces/trace_scan.h"

/* The Bloom filter has this many bits for each orphan, unless that is more than this share of the memory. */
#define BLOOM_BITS_PER_ORPHAN 32
#define BLOOM_WORDS_MIN ((size_t)4096)
#define BLOOM_SHARE 3

/* The second scan fetches the filter's words for so many rows at once, so that their cache misses overlap. */
#define PROBES_AT_ONCE ((size_t)64)

struct orphans {
    query *query;
    partitions *log;
    uint64_t count;
    bool want_siblings;
    table traces; /* The orphans' trace ids, until they are more than one scan can seek. */

    /* The rest is for the second scan. */
    block_sink sink;
    const parent_search *search;
    span_classes *classes;
    uint64_t *bloom;
    size_t bloom_words;
};

orphans *orphans_create(query *q) {
    orphans *o = ARENA_NEW(&q->results, orphans);
    if (!o) return NULL;
    *o = (orphans){.query = q, .log = partitions_create(q)};
    table_init(&o->traces, sizeof(trace_id), q->memory);
    return o->log ? o : NULL;
}

void orphans_free(orphans *o) {
    partitions_destroy(o->log);
    table_free(&o->traces);
}

bool orphans_add(orphans *o, const call_span *span, const trace_id *trace, error *err) {
    o->count++;
    if (table_count(&o->traces) <= TRACE_SCAN_TRACES_MAX) {
        trace_id *listed = table_upsert(&o->traces, SLICE_OF_OBJECT(*trace), NULL);
        if (!listed) return query_no_memory(o->query, err);
        *listed = *trace;
    }
    return family_log_write(o->log, o->query, 0, MEMBER_ORPHAN, span, err);
}

/* ---- The Bloom filter ---- */

/* What is sought of a family. What a query or a nested server span shows depends on its siblings too. Each sets four
 * bits of the family's one word, and its number is the shift that picks those from the hash. */
typedef enum { SEEK_PARENT = 0, SEEK_QUERIES = 9, SEEK_REQUESTS = 16 } sought_members;

static inline uint64_t *bloom_word(const orphans *o, uint64_t family) {
    return &o->bloom[(unsigned __int128)family * o->bloom_words >> 64];
}

static inline uint64_t bloom_bits(uint64_t family, sought_members sought) {
    const uint64_t one = 1, hash = family >> sought;
    return one << (hash & 63) | one << (hash >> 6 & 63) | one << (hash >> 12 & 63) | one << (hash >> 18 & 63);
}

static inline bool bloom_has(const orphans *o, uint64_t family, sought_members sought) {
    return !(bloom_bits(family, sought) & ~*bloom_word(o, family));
}

static inline sought_members siblings_of(bool is_server) { return is_server ? SEEK_REQUESTS : SEEK_QUERIES; }

static bool add_to_bloom(void *context, family_member member, const call_span *orphan) {
    (void)member;
    orphans *o = context;
    uint64_t *word = bloom_word(o, orphan->parent);
    *word |= bloom_bits(orphan->parent, SEEK_PARENT);
    if (orphan->class.traits & CLASS_QUERIES || call_span_is_nested(orphan)) {
        *word |= bloom_bits(orphan->parent, siblings_of(orphan->flags & CALL_IS_SERVER));
        o->want_siblings = true;
    }
    return true;
}

static bool fill_bloom(orphans *o, arena *memory, error *err) {
    size_t fitting = query_memory_room(o->query) / BLOOM_SHARE / sizeof *o->bloom;
    o->bloom_words = MAX(MIN(o->count * BLOOM_BITS_PER_ORPHAN / 64, fitting), BLOOM_WORDS_MIN);
    o->bloom = ARENA_ARRAY(memory, uint64_t, o->bloom_words);
    if (!o->bloom) return query_no_memory(o->query, err);
    for (unsigned partition = 0; partition < PARTITION_COUNT; partition++) {
        if (!family_log_read(o->log, o->query, partition, true, add_to_bloom, o, err)) return false;
    }
    return true;
}

/* ---- The second scan ---- */

/* Says for each of a few rows whether it may be the parent of an orphan, or a sibling that one depends on. */
static void probe_rows(const orphans *o, const column_block *b, const uint16_t *rows, size_t count, bool *out) {
    uint64_t own[PROBES_AT_ONCE], parents[PROBES_AT_ONCE];
    bool want_siblings = o->want_siblings;
    for (size_t i = 0; i < count; i++) {
        uint64_t of_trace = trace_hash(&b->trace[rows[i]]);
        own[i] = span_hash(of_trace, &b->span[rows[i]]);
        parents[i] = want_siblings ? span_hash(of_trace, &b->parent[rows[i]]) : 0;
        __builtin_prefetch(bloom_word(o, own[i]));
        __builtin_prefetch(bloom_word(o, parents[i]));
    }
    for (size_t i = 0; i < count; i++) out[i] = bloom_has(o, own[i], SEEK_PARENT);
    for (size_t i = 0; want_siblings && i < count; i++)
        out[i] |= bloom_has(o, parents[i], siblings_of(b->kind[rows[i]] == KIND_SERVER));
}

static bool keep_relatives(const orphans *o, column_block *b, row_selection *rows, error *err) {
    if (!block_load(b, BLOCK_TRACE | BLOCK_SPAN | (o->want_siblings ? BLOCK_PARENT | BLOCK_KIND : 0), err))
        return false;
    uint16_t *kept = arena_alloc(b->memory, rows->count * sizeof *kept);
    if (!kept) return account_fail(b->memory->account, err);
    size_t count = 0;
    for (size_t done = 0; done < rows->count; done += PROBES_AT_ONCE) {
        size_t probed = MIN(rows->count - done, PROBES_AT_ONCE);
        bool is_relative[PROBES_AT_ONCE];
        probe_rows(o, b, rows->rows + done, probed, is_relative);
        for (size_t i = 0; i < probed; i++) {
            if (is_relative[i]) kept[count++] = rows->rows[done + i];
        }
    }
    *rows = (row_selection){.rows = kept, .count = count};
    return true;
}

/* Keeps the rows that the first scan selected. One that has arrived since was not counted there. */
static bool keep_selected(const parent_search *search, column_block *b, row_selection *rows, error *err) {
    const scan *first = &search->selected;
    uint16_t *kept = arena_alloc(b->memory, rows->count * sizeof *kept);
    if (!kept) return account_fail(b->memory->account, err);
    if (!block_load(b, BLOCK_SEQ, err)) return false;
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++) {
        if (b->seq[rows->rows[i]] <= search->last_seq) kept[count++] = rows->rows[i];
    }
    *rows = (row_selection){.rows = kept, .count = count};
    matcher m;
    matcher_init(&m, first->filter, first->memory, first->cancel);
    bool ok = block_filter_times(b, first->from_ns, first->to_ns, rows, err) && block_filter(b, &m, rows, err);
    matcher_free(&m);
    return ok;
}

static bool is_wanted_sibling(const orphans *o, const call_span *span) {
    bool matters = span->flags & CALL_COUNTS_REQUEST || span->class.traits & CLASS_QUERIES;
    return matters && span->flags & CALL_SEEKS_PARENT &&
           bloom_has(o, span->parent, siblings_of(span->flags & CALL_IS_SERVER));
}

static bool add_block(block_sink *self, unsigned worker, column_block *b, row_selection rows, error *err) {
    const orphans *o = CONTAINER_OF(self, orphans, sink);
    if (!keep_relatives(o, b, &rows, err)) return false;
    if (rows.count == 0) return true;
    row_selection selected = rows;
    if (!o->want_siblings) selected.count = 0; /* Then only a parent's class matters. */
    if (selected.count && !keep_selected(o->search, b, &selected, err)) return false;
    call_span *spans;
    if (!call_spans_read(o->classes, b, rows, selected, &spans, &(bool){false}, err)) return false;
    for (const call_span *span = spans; span < spans + rows.count; span++) {
        if (bloom_has(o, span->hash, SEEK_PARENT) &&
            !family_log_write(o->log, o->query, worker, MEMBER_PARENT, span, err))
            return false;
        if (is_wanted_sibling(o, span) && !family_log_write(o->log, o->query, worker, MEMBER_CHILD, span, err))
            return false;
    }
    return true;
}

/* If the orphans are of few traces, the scan is of only those. */
static bool describe_scan(const orphans *o, query *sub, scan *out, error *err) {
    size_t count = table_count(&o->traces) <= TRACE_SCAN_TRACES_MAX ? table_count(&o->traces) : 0;
    trace_id *traces = ARENA_ARRAY(&sub->results, trace_id, count);
    if (!traces) return query_no_memory(sub, err);
    for (size_t i = 0; i < count; i++) traces[i] = *(const trace_id *)table_at(&o->traces, i);
    qsort(traces, count, sizeof *traces, trace_id_compare);
    return trace_scan(sub, traces, count, out, err);
}

static bool find_relatives(orphans *o, query *sub, error *err) {
    scan all;
    if (!fill_bloom(o, &sub->results, err) || !describe_scan(o, sub, &all, err)) return false;
    const filter_term *keys[PEER_KEYS_MAX];
    block_request request = {.fields = CALL_SPAN_FIELDS, .keys = keys, .key_count = peer_list_keys(FOR_PEER, keys)};
    if (o->want_siblings) request.fields |= BLOCK_SEQ | block_filter_fields(o->search->selected.filter);
    return engine_scan_blocks(sub->engine, &all, &request, &o->sink, err);
}

bool orphans_resolve(orphans *o, const parent_search *search, span_classes *classes, call_tally *tally, error *err) {
    if (o->count == 0) return true;
    o->sink.add = add_block;
    o->search = search;
    o->classes = classes;
    query *q = o->query, sub = query_subquery(q, search->from_ns, search->to_ns);
    bool ok = find_relatives(o, &sub, err);
    if (query_subquery_end(q, &sub, ok) && family_log_join(o->log, q, tally, err)) return true;
    return timeout_after_first_scan(err, "looked for the parents of some spans");
}
