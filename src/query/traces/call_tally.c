#include "query/traces/call_tally.h"

#include "query/traces/span_hash.h"

#define RECENT_PAIR_BITS 11

/* ---- Spans ---- */

static void fill_spans(const column_block *b, row_selection rows, const span_class *classes, call_span *out) {
    const trace_id *traces = b->trace;
    const span_id *ids = b->span, *parents = b->parent;
    const int64_t *durations_ns = b->duration_ns;
    const uint8_t *kinds = b->kind, *marks = b->marks, *failed = b->failed;
    const uint16_t *entries = b->entry.codes;
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = rows.rows[i];
        uint64_t of_trace = trace_hash(&traces[row]);
        bool is_server = kinds[row] == KIND_SERVER;
        bool counts_request = is_server & (entries[row] != CODE_ABSENT) & !(marks[row] & MARK_LATE_FAILURE);
        bool seeks_parent = span_id_is_set(&parents[row]) & !(classes[row].traits & CLASS_TAKES_MESSAGES);
        out[i].hash = span_hash(of_trace, &ids[row]);
        out[i].parent = span_hash(of_trace, &parents[row]);
        out[i].duration_ns = durations_ns[row];
        out[i].weight = WEIGHT_OF_ONE;
        out[i].class = classes[row];
        out[i].flags = (uint8_t)(failed[row] * CALL_FAILED + is_server * CALL_IS_SERVER +
                                 counts_request * CALL_COUNTS_REQUEST + seeks_parent * CALL_SEEKS_PARENT);
    }
}

static bool classify(span_classes *classes, column_block *b, row_selection rows, row_selection selected,
                     span_class *of_row, error *err) {
    if (!span_classes_of_rows(classes, b, selected, true, of_row, err)) return false;
    if (selected.count == rows.count) return true;
    uint16_t *others = arena_alloc(b->memory, rows.count * sizeof *others);
    if (!others) return account_fail(b->memory->account, err);
    return span_classes_of_rows(classes, b, selection_subtract(rows, selected, others), false, of_row, err);
}

bool call_spans_read(span_classes *classes, column_block *b, row_selection rows, row_selection selected,
                     call_span **out, bool *weighted, error *err) {
    span_class *class_of_row = arena_alloc(b->memory, b->rows * sizeof *class_of_row);
    call_span *spans = arena_alloc(b->memory, rows.count * sizeof *spans);
    if (!class_of_row || !spans) return account_fail(b->memory->account, err);
    const uint64_t *weights;
    if (!block_load(b, CALL_SPAN_FIELDS & ~BLOCK_EXTRA, err) || !block_weights(b, selected, &weights, err) ||
        !classify(classes, b, rows, selected, class_of_row, err))
        return false;
    fill_spans(b, rows, class_of_row, spans);
    *out = spans;
    if (weights) *weighted = true;
    if (!weights && selected.count == rows.count) return true;

    for (size_t i = 0, next = 0; i < rows.count; i++) {
        size_t row = rows.rows[i];
        if (next < selected.count && selected.rows[next] == row) {
            if (weights) spans[i].weight = weights[row];
            next++;
        } else {
            spans[i].weight = 0;
            spans[i].flags &= ~CALL_SEEKS_PARENT;
        }
    }
    return true;
}

/* ---- Sums ---- */

typedef struct {
    call_sum made, withdrawn;
} class_calls;

typedef struct pair_calls {
    uint64_t key; /* It holds the next three, and differs for each pair. */
    uint16_t parent_class, child_service;
    bool are_servers; /* The children are server spans. */
    call_sum sum;
} pair_calls;

void call_tally_init(call_tally *t, account *memory) {
    *t = (call_tally){.by_class.account = memory};
    table_init(&t->by_pair, sizeof(pair_calls), memory);
}

void call_tally_free(call_tally *t) {
    buffer_free(&t->by_class);
    table_free(&t->by_pair);
}

bool call_tally_ok(const call_tally *t, error *err) {
    if (t->failed) return account_fail(t->by_class.account, err);
    return true;
}

/* Returns NULL if the memory is refused. */
static inline class_calls *calls_of_class(call_tally *t, size_t number) {
    size_t count = BUFFER_COUNT(&t->by_class, class_calls);
    if (UNLIKELY(number >= count)) {
        size_t size = (number + 1 - count) * sizeof(class_calls);
        void *added = buffer_extend(&t->by_class, size);
        t->failed |= !added;
        if (!added) return NULL;
        memset(added, 0, size);
    }
    return &BUFFER_ITEMS(&t->by_class, class_calls)[number];
}

void call_tally_add_spans(call_tally *t, const call_span *spans, size_t count) {
    for (const call_span *span = spans; span < spans + count; span++) {
        class_calls *calls = calls_of_class(t, span->class.number);
        if (!calls) return;
        call_sum_add(&calls->made, call_span_sum(span));
    }
}

void call_tally_withdraw(call_tally *t, span_class class, call_sum sum) {
    class_calls *calls = calls_of_class(t, class.number);
    if (calls) call_sum_add(&calls->withdrawn, sum);
}

/* Returns NULL if the memory is refused. */
static pair_calls *calls_of_pair(call_tally *t, uint16_t parent_class, uint16_t child_service, bool are_servers) {
    if (!t->recent_pairs) t->recent_pairs = ARENA_ARRAY(&t->by_pair.memory, pair_calls *, 1 << RECENT_PAIR_BITS);
    if (!t->recent_pairs) return NULL;
    uint64_t key = (uint64_t)parent_class << 17 | (uint64_t)child_service << 1 | are_servers;
    pair_calls **recent = &t->recent_pairs[key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - RECENT_PAIR_BITS)];
    if (LIKELY(*recent && (*recent)->key == key)) return *recent;
    bool added;
    *recent = table_upsert(&t->by_pair, SLICE_OF_OBJECT(key), &added);
    if (*recent && added) {
        **recent = (pair_calls){
            .key = key, .parent_class = parent_class, .child_service = child_service, .are_servers = are_servers};
    }
    return *recent;
}

void call_tally_add_child(call_tally *t, const call_span *child, span_class parent) {
    pair_calls *calls = calls_of_pair(t, parent.number, child->class.service, child->flags & CALL_IS_SERVER);
    t->failed |= !calls;
    if (calls) call_sum_add(&calls->sum, call_span_sum(child));
}

/* ---- Into the graph ---- */

/* Where several servers write, the second scan may withdraw a call that arrived too late for the first. */
static call_sum calls_left(class_calls calls) {
    call_sum left = calls.made;
    left.calls -= MIN(left.calls, calls.withdrawn.calls);
    left.errors -= MIN(left.errors, calls.withdrawn.errors);
    left.errors = MIN(left.errors, left.calls);
    left.total_ns -= MIN(left.total_ns, calls.withdrawn.total_ns);
    return left;
}

static bool give_class(const call_tally *const *tallies, size_t count, const described_class *class, map_graph *graph) {
    class_calls all = {0};
    for (size_t i = 0; i < count; i++) {
        if (class->id.number >= BUFFER_COUNT(&tallies[i]->by_class, class_calls)) continue;
        const class_calls *part = &BUFFER_ITEMS(&tallies[i]->by_class, class_calls)[class->id.number];
        call_sum_add(&all.made, part->made);
        call_sum_add(&all.withdrawn, part->withdrawn);
    }
    if (all.made.calls == 0) return true;
    return map_graph_add_peer_calls(graph, class->service, &class->other, calls_left(all));
}

static bool give_pair(const pair_calls *calls, const span_classes *classes, map_graph *graph) {
    const described_class *parent = span_classes_at(classes, calls->parent_class);
    const described_class *child = span_classes_at(classes, calls->child_service);
    bool is_alias = calls->are_servers && parent->id.traits & CLASS_CALLS_EXTERNAL;
    if (is_alias && !map_graph_mark_answered(graph, &parent->other)) return false;
    if (parent->id.service == child->id.service) return true;
    return map_graph_add_service_calls(graph, parent->service, child->service, calls->sum);
}

bool call_tallies_give(const call_tally *const *tallies, size_t count, const span_classes *classes, map_graph *graph) {
    for (size_t number = 0; number < span_classes_count(classes); number++) {
        if (!give_class(tallies, count, span_classes_at(classes, number), graph)) return false;
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t pair = 0; pair < table_count(&tallies[i]->by_pair); pair++) {
            if (!give_pair(table_at(&tallies[i]->by_pair, pair), classes, graph)) return false;
        }
    }
    return true;
}
