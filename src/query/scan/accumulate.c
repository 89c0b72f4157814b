/* The loops that add a block's rows to the states of their groups, one for each kind of accumulator. */
#include "base/hash.h"
#include "model/severity.h"
#include "query/scan/accumulators.h"
#include "query/scan/distinct.h"
#include "query/scan/labels.h"
#include "query/scan/latency.h"

static inline void *part_of(const grouped_rows *g, size_t place, size_t offset) {
    return (char *)g->states[place] + offset;
}
static inline uint64_t weight_of(const grouped_rows *g, size_t row) {
    return g->weights ? g->weights[row] : WEIGHT_OF_ONE;
}

/* Among many groups nearly every row misses the cache: first for its state, and then for what that points to. The loops
 * fetch the one so many rows ahead, and the other half as many. */
#define PREFETCH_ROWS 16

static inline const void *part_ahead(const grouped_rows *g, size_t place, size_t distance, size_t offset) {
    return part_of(g, MIN(place + distance, g->rows.count - 1), offset);
}

/* ---- Counts ---- */

static void add_counts(const grouped_rows *g, size_t offset) {
    for (size_t i = 0; i < g->rows.count; i++) *(uint64_t *)part_of(g, i, offset) += weight_of(g, g->rows.rows[i]);
}

static void add_errors(const grouped_rows *g, size_t offset) {
    const column_block *b = g->block;
    const uint8_t *levels = b->signal == SIGNAL_SPANS ? b->failed : b->severity;
    uint8_t least = b->signal == SIGNAL_SPANS ? 1 : SEVERITY_ERROR;
    for (size_t i = 0; i < g->rows.count; i++) {
        size_t row = g->rows.rows[i];
        if (levels[row] >= least) *(uint64_t *)part_of(g, i, offset) += weight_of(g, row);
    }
}

/* ---- Durations ---- */

static inline uint16_t bucket_of(int64_t duration_ns) {
    return duration_ns > 0 ? (uint16_t)sketch_bucket_of_double((double)duration_ns) : 0;
}

PREFETCHER prefetch_latency(const grouped_rows *g, const accumulator *into, size_t place) {
    const latency *far = part_ahead(g, place, PREFETCH_ROWS, into->offset);
    __builtin_prefetch(&far->timed);
    __builtin_prefetch(&far->durations.first);
    if (!into->wants_sketch) return;
    size_t near = MIN(place + PREFETCH_ROWS / 2, g->rows.count - 1);
    const sketch *s = &((const latency *)part_of(g, near, into->offset))->durations;
    uint16_t cell = s->capacity ? s->size : (uint16_t)(bucket_of(g->block->duration_ns[g->rows.rows[near]]) - s->first);
    if (s->cells && cell <= s->size) __builtin_prefetch(s->cells + cell);
}

/* Only endpoints and tasks tell streams and late failures from other spans. So without `of_requests` neither the marks
 * nor the failures are looked at, and the loop that the compiler makes for that is much shorter. */
__attribute__((always_inline)) static inline bool add_spans(const grouped_rows *g, const accumulator *into,
                                                            bool of_requests, int64_t apdex_ns,
                                                            unsigned __int128 *total_ns) {
    const column_block *b = g->block;
    unsigned __int128 timed_ns = 0;
    for (size_t i = 0; i < g->rows.count; i++) {
        size_t row = g->rows.rows[i];
        latency *l = part_of(g, i, into->offset);
        if (g->has_many_groups) prefetch_latency(g, into, i);
        bool failed = of_requests && b->failed[row];
        bool is_frustrated = failed || !of_requests; /* Other spans have no Apdex, so none is worked out. */
        aggregate one = {0};
        aggregate_add_span(&one, b->duration_ns[row], is_frustrated, apdex_ns, weight_of(g, row));
        if (!latency_add(l, &one, failed, of_requests ? b->marks[row] : 0, apdex_ns)) continue;
        if (of_requests) timed_ns += one.total_ns;
        if (into->wants_sketch && !sketch_add(&l->durations, g->state_memory, bucket_of(one.min_ns), one.weight))
            return false;
    }
    *total_ns += timed_ns;
    return true;
}

/* An aggregate's buckets lie between those of its extremes. If it has only a few, most of those would be fetched in
 * vain. */
PREFETCHER prefetch_buckets(const grouped_rows *g, const accumulator *into, size_t place) {
    const sketch *s = &((const latency *)part_of(g, place, into->offset))->durations;
    if (s->capacity || !s->cells) return;
    size_t row = g->rows.rows[place], per_line = 64 / sizeof *s->cells;
    int low = MAX(bucket_of(g->block->aggregates[row].min_ns) - s->first, 0);
    int high = MIN(bucket_of(g->block->aggregates[row].max_ns) - s->first, s->size - 1);
    if (high < low || (size_t)(high - low) > g->block->sketches[row].len * per_line) return;
    for (int cell = low; cell <= high; cell += (int)per_line) __builtin_prefetch(s->cells + cell, 1);
}

static bool add_aggregates(const grouped_rows *g, const accumulator *into, bool of_requests, int64_t apdex_ns,
                           unsigned __int128 *total_ns) {
    const column_block *b = g->block;
    for (size_t i = 0; i < g->rows.count; i++) {
        size_t row = g->rows.rows[i];
        latency *l = part_of(g, i, into->offset);
        if (g->has_many_groups) {
            const latency *far = part_ahead(g, i, PREFETCH_ROWS, into->offset);
            __builtin_prefetch(&far->timed);
            __builtin_prefetch(&far->durations.first);
            if (into->wants_sketch && i + 2 < g->rows.count) prefetch_buckets(g, into, i + 2);
        }
        uint64_t scale = b->marks[row] & MARK_SAMPLED ? 1 : WEIGHT_OF_ONE; /* As in aggregate_scale_of. */
        aggregate spans = aggregate_scaled(b->aggregates[row], scale);
        if (!latency_add(l, &spans, of_requests && b->failed[row], of_requests ? b->marks[row] : 0, apdex_ns)) continue;
        *total_ns += spans.total_ns;
        if (into->wants_sketch && !sketch_add_encoded(&l->durations, g->state_memory, b->sketches[row], scale))
            return false;
    }
    return true;
}

static bool add_latencies(const accumulators *a, const grouped_rows *g, const accumulator *into,
                          unsigned __int128 *total_ns) {
    bool of_requests = a->asked->role != ROLE_NONE;
    if (g->block->aggregates) return add_aggregates(g, into, of_requests, a->apdex_ns, total_ns);
    return of_requests ? add_spans(g, into, true, a->apdex_ns, total_ns) : add_spans(g, into, false, 0, total_ns);
}

/* ---- The values of a column ---- */

/* A late failure only adds an error to a request that another span has counted. */
static inline bool is_left_out(const uint8_t *request_marks, size_t row) {
    return request_marks && request_marks[row] & MARK_LATE_FAILURE;
}

typedef struct {
    number_summary *summary;
    uint64_t weight;
    arena *sketch_memory;
} number_target;

static bool add_number(void *context, value item) {
    const number_target *to = context;
    value number;
    return !value_as_number(item, &number) || number_summary_add(to->summary, number, to->weight, to->sketch_memory);
}

/* Makes a column in which the strings of a dictionary that hold numbers are those, so that each is parsed once. */
static bool parse_entries(value_column *c, arena *memory) {
    value *parsed = ARENA_ARRAY(memory, value, c->entry_count);
    if (!parsed) return false;
    for (size_t code = 1; code < c->entry_count; code++) {
        value entry = column_entry(c, code);
        if (!value_as_number(entry, &parsed[code])) parsed[code] = entry.type == VALUE_ARRAY ? entry : (value){0};
    }
    *c = (value_column){.codes = c->codes, .entry_count = c->entry_count, .layout = ENTRIES_VALUES, .values = parsed};
    return true;
}

static bool add_numbers(const grouped_rows *g, const accumulator *into, const uint8_t *request_marks) {
    value_column c = g->columns[into->column];
    bool may_have_strings = c.layout == ENTRIES_TEXTS || c.layout == ENTRIES_VALUES;
    if (may_have_strings && c.entry_count < g->rows.count && !parse_entries(&c, g->scratch)) return false;
    arena *sketch_memory = into->wants_sketch ? g->state_memory : NULL;
    for (size_t i = 0; i < g->rows.count; i++) {
        size_t row = g->rows.rows[i];
        if (c.codes[row] == CODE_ABSENT || is_left_out(request_marks, row)) continue;
        value entry = column_entry(&c, c.codes[row]);
        number_target to = {
            .summary = part_of(g, i, into->offset), .weight = weight_of(g, row), .sketch_memory = sketch_memory};
        bool ok = entry.type == VALUE_INT ? number_summary_add(to.summary, entry, to.weight, sketch_memory)
                                          : value_for_each_item(entry, add_number, &to);
        if (!ok) return false;
    }
    return true;
}

typedef struct {
    distinct_set *set;
    arena *memory;
    buffer text;
} distinct_target;

/* The hash is the same in every process, so that an estimate is too. */
static uint64_t hash_of_label(value v, buffer *text) {
    if (v.type == VALUE_STRING) return hash_bytes(value_data(v));
    buffer_clear(text);
    value_write_text(text, v);
    return hash_bytes(buffer_slice(text));
}

static bool add_label(void *context, value item) {
    distinct_target *to = context;
    return item.type == VALUE_EMPTY || distinct_add(to->set, to->memory, hash_of_label(item, &to->text));
}

/* Returns the hash of each entry that a selected row has, or 0 for one that is absent, null or an array. */
static uint64_t *hash_entries(const grouped_rows *g, const value_column *c, buffer *text) {
    uint64_t *hashes = ARENA_ARRAY(g->scratch, uint64_t, c->entry_count);
    for (size_t i = 0; hashes && i < g->rows.count; i++) {
        size_t code = c->codes[g->rows.rows[i]];
        if (code == CODE_ABSENT || hashes[code]) continue;
        value entry = column_entry(c, code);
        if (entry.type != VALUE_ARRAY && entry.type != VALUE_EMPTY) hashes[code] = hash_of_label(entry, text);
    }
    return hashes;
}

static bool add_labels(const grouped_rows *g, const accumulator *into, const uint8_t *request_marks) {
    const value_column *c = &g->columns[into->column];
    distinct_target to = {.memory = g->state_memory, .text.account = g->scratch->account};
    const uint64_t *hashes = hash_entries(g, c, &to.text);
    bool ok = hashes != NULL;
    for (size_t i = 0; ok && i < g->rows.count; i++) {
        size_t near = MIN(i + PREFETCH_ROWS / 2, g->rows.count - 1);
        __builtin_prefetch(part_ahead(g, i, PREFETCH_ROWS, into->offset));
        distinct_prefetch(part_of(g, near, into->offset), hashes[c->codes[g->rows.rows[near]]]);
        size_t row = g->rows.rows[i], code = c->codes[row];
        if (code == CODE_ABSENT || is_left_out(request_marks, row)) continue;
        to.set = part_of(g, i, into->offset);
        ok = hashes[code] ? distinct_add(to.set, to.memory, hashes[code])
                          : value_for_each_item(column_entry(c, code), add_label, &to);
    }
    ok = ok && !to.text.failed;
    buffer_free(&to.text);
    return ok;
}

/* Like all the functions above, it returns false if memory is refused. */
static bool add_to(const accumulators *a, const grouped_rows *g, const accumulator *into, unsigned __int128 *total_ns) {
    const uint8_t *request_marks = a->asked->role == ROLE_NONE ? NULL : g->block->marks;
    switch (into->kind) {
    case ACCUMULATOR_COUNT: add_counts(g, into->offset); return true;
    case ACCUMULATOR_ERRORS: add_errors(g, into->offset); return true;
    case ACCUMULATOR_LATENCY: return add_latencies(a, g, into, total_ns);
    case ACCUMULATOR_NUMBERS: return add_numbers(g, into, request_marks);
    case ACCUMULATOR_DISTINCT: return add_labels(g, into, request_marks);
    }
    UNREACHABLE();
}

bool accumulators_add(const accumulators *a, const grouped_rows *g, unsigned __int128 *total_ns, error *err) {
    const query *q = a->asked->query;
    for (const accumulator *into = a->list; into < a->list + a->count; into++) {
        if (accumulator_reads_column(into->kind) && column_is_empty(&g->columns[into->column])) continue;
        if (!cancel_check(q->cancel, err)) return false;
        if (!add_to(a, g, into, total_ns)) return query_no_memory(q, err);
    }
    return true;
}
