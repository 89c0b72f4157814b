/* A block is taken in three stages: its columns are loaded, its rows are divided by their codes, and the accumulators
 * add them to the states of those groups. Only the first stage can meet damaged data, after which the scan goes on, so
 * no state is touched before it is over. */
#include "query/scan/grouper.h"

#include "model/block/key_column.h"
#include "query/scan/block_groups.h"
#include "query/scan/extraction.h"
#include "query/scan/partitions.h"
#include "query/service_names.h"

/* The groups of a block may take so much in a table at once. A block with more is taken in parts. */
#define PART_MAX_BYTES (4 * MIB)
#define KEYS_PER_CANCEL_CHECK 256

typedef struct {
    arena scratch; /* It is reset after each part of a block. */
    buffer text;
    extraction *extraction;
    table services;
    uint64_t rows;
    unsigned __int128 timed_ns __attribute__((packed, aligned(8)));
    bool has_sampled_spans;
} grouper_worker;

typedef struct {
    block_sink sink;
    query *query;
    const group_question *asked;
    const accumulators *state;
    group_destination *to;
    bool by_step;
    uint64_t used_columns; /* It has a bit for each of the question's columns that this scan reads. */
    size_t part_max_bytes;
    grouper_worker workers[PARALLEL_WORKERS_MAX];
} grouper;

_Static_assert(QUESTION_COLUMNS_MAX <= 64, "a set of columns is one word");

/* One block, with all that is needed of it. */
typedef struct {
    grouper *grouper;
    unsigned worker_number;
    grouper_worker *worker;
    column_block *block;
    value_column columns[QUESTION_COLUMNS_MAX], steps;
    const uint64_t *weights;
    block_grouping by;
    bool has_arrays;
} loaded_block;

static bool is_used(const grouper *g, size_t column) { return g->used_columns >> column & 1; }

/* ---- Loading ---- */

/* Sources of one service share an entry, so that their rows are one group. */
static bool load_service_ids(loaded_block *in, row_selection rows, value_column *out, error *err) {
    column_block *b = in->block;
    grouper_worker *w = in->worker;
    column_builder ids;
    if (!block_load(b, BLOCK_SOURCE, err) || !column_builder_init(&ids, b->rows, rows.count, b->memory, err))
        return false;
    uint16_t *code_of_source = ARENA_ARRAY(b->memory, uint16_t, b->source_count);
    if (!code_of_source) return query_no_memory(in->grouper->query, err);
    for (size_t i = 0; i < rows.count; i++) {
        size_t from = b->source_codes[rows.rows[i]];
        if (UNLIKELY(code_of_source[from] == CODE_ABSENT)) {
            buffer_clear(&w->text);
            service_id_write(&w->text, b->sources[from]);
            void *known = w->text.failed ? NULL : table_upsert(&w->services, buffer_slice(&w->text), NULL);
            if (!known) return query_no_memory(in->grouper->query, err);
            code_of_source[from] = column_builder_code(&ids, value_of_string(table_key(&w->services, known)));
        }
        ids.codes[rows.rows[i]] = code_of_source[from];
    }
    *out = column_builder_finish(&ids);
    return true;
}

static bool load_columns(loaded_block *in, row_selection rows, error *err) {
    const group_question *asked = in->grouper->asked;
    column_block *b = in->block;
    extracted_column extracted[QUESTION_COLUMNS_MAX];
    size_t extracted_count = 0;
    for (size_t i = 0; i < asked->column_count; i++) {
        const question_column *wanted = &asked->columns[i];
        if (!is_used(in->grouper, i)) continue;
        if (wanted->capture) {
            extracted[extracted_count++] = (extracted_column){.capture = wanted->capture, .out = &in->columns[i]};
        } else if (question_has_service_ids(asked, i)) {
            if (!load_service_ids(in, rows, &in->columns[i], err)) return false;
        } else if (!key_column(b, &wanted->key, rows, b->memory, &in->columns[i], err)) {
            return false;
        }
    }
    if (extracted_count == 0) return true;
    extraction **pattern = &in->worker->extraction;
    if (!*pattern && !extraction_create(asked->query, asked->extract, pattern, err)) return false;
    return block_load(b, BLOCK_TEXT, err) &&
           extraction_apply(*pattern, &b->text, rows, b->rows, extracted, extracted_count, b->memory, err);
}

static bool load_weights(loaded_block *in, row_selection rows, error *err) {
    column_block *b = in->block;
    if (!b->aggregates) {
        if (!block_weights(b, rows, &in->weights, err)) return false;
        in->worker->has_sampled_spans |= in->weights != NULL;
        return true;
    }
    uint64_t *weights = arena_alloc(b->memory, b->rows * sizeof *weights);
    if (!weights) return query_no_memory(in->grouper->query, err);
    if (!block_load(b, BLOCK_MARKS, err)) return false;
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = rows.rows[i];
        bool is_sampled = b->signal == SIGNAL_SPANS && b->marks[row] & MARK_SAMPLED;
        weights[row] = b->aggregates[row].count * WEIGHT_OF_ONE;
        if (is_sampled) weights[row] = MAX(weights[row], b->aggregates[row].weight);
        in->worker->has_sampled_spans |= is_sampled;
    }
    in->weights = weights;
    return true;
}

static bool load_block(loaded_block *in, row_selection rows, error *err) {
    const grouper *g = in->grouper;
    if (!load_columns(in, rows, err) || !load_weights(in, rows, err) || !accumulators_load(g->state, in->block, err))
        return false;
    in->by = (block_grouping){.column_count = g->asked->by_count};
    for (size_t i = 0; i < g->asked->by_count; i++) in->by.columns[i] = &in->columns[g->asked->by[i].column];
    in->has_arrays = block_grouping_has_arrays(&in->by);
    if (!g->by_step) return true;
    in->by.steps = &in->steps;
    in->by.step_ns = g->query->step_ns;
    in->by.first_step_ns = grouper_first_step_ns(g->query);
    return block_steps(in->block, g->query->step_ns, rows, &in->steps, err);
}

/* ---- Adding rows to states ---- */

static bool accumulate(loaded_block *in, const block_groups *groups, void *const *states, arena *state_memory,
                       error *err) {
    const accumulators *state = in->grouper->state;
    if (accumulators_only_count(state) && !in->weights) {
        for (size_t i = 0; i < groups->count; i++) {
            if (states[i]) *(uint64_t *)states[i] += groups->sizes[i] * WEIGHT_OF_ONE;
        }
        return true;
    }
    grouped_rows grouped = {.block = in->block,
                            .weights = in->weights,
                            .columns = in->columns,
                            .state_memory = state_memory,
                            .scratch = &in->worker->scratch};
    char **of_row;
    if (!block_groups_spread(groups, states, &grouped.rows, &of_row, err)) return false;
    grouped.states = of_row;
    unsigned __int128 timed_ns = 0;
    bool ok = accumulators_add(state, &grouped, &timed_ns, err);
    in->worker->timed_ns += timed_ns;
    return ok;
}

static bool add_by_keys(loaded_block *in, const block_groups *groups, group_key *keys, error *err) {
    group_destination *to = in->grouper->to;
    arena *state_memory;
    void **states = arena_alloc(&in->worker->scratch, groups->count * sizeof *states);
    if (!states) return query_no_memory(in->grouper->query, err);
    return to->find(to, in->worker_number, keys, groups->count, states, &state_memory, err) &&
           accumulate(in, groups, states, state_memory, err);
}

/* The state of some rows, on its way to each group that their arrays put them in. */
typedef struct {
    loaded_block *from;
    slice encoded;
    size_t keys_done;
} shared_state;

static bool merge_shared_state(void *context, group_key key, error *err) {
    shared_state *shared = context;
    const grouper *g = shared->from->grouper;
    void *target;
    arena *state_memory;
    if (++shared->keys_done % KEYS_PER_CANCEL_CHECK == 0 && !cancel_check(g->query->cancel, err)) return false;
    if (!g->to->find(g->to, shared->from->worker_number, &key, 1, &target, &state_memory, err)) return false;
    if (target && !group_state_merge(&g->state->type, target, shared->encoded, state_memory))
        return query_no_memory(g->query, err);
    return true;
}

static bool add_by_items(loaded_block *in, const block_groups *groups, error *err) {
    const group_state_type *type = &in->grouper->state->type;
    grouper_worker *w = in->worker;
    void **states = arena_alloc(&w->scratch, groups->count * sizeof *states);
    char *own = arena_calloc(&w->scratch, groups->count, type->size);
    if (!states || !own) return query_no_memory(in->grouper->query, err);
    for (size_t i = 0; i < groups->count; i++) states[i] = own + i * type->size;
    if (!accumulate(in, groups, states, &w->scratch, err)) return false;
    shared_state shared = {.from = in};
    for (size_t i = 0; i < groups->count; i++) {
        shared.encoded = group_state_encode(type, states[i], &w->text);
        if (!buffer_ok(&w->text, err) || !block_groups_each_key(groups, i, merge_shared_state, &shared, err))
            return false;
    }
    return true;
}

static bool add_part(loaded_block *in, row_selection rows, error *err) {
    const grouper *g = in->grouper;
    arena_reset(&in->worker->scratch);
    block_groups groups;
    if (!cancel_check(g->query->cancel, err) || !block_groups_make(&groups, &in->by, rows, &in->worker->scratch, err))
        return false;
    size_t max_bytes = groups.count == 1 ? SIZE_MAX : g->part_max_bytes;
    if (groups.count * g->state->type.size <= max_bytes) {
        if (in->has_arrays) return add_by_items(in, &groups, err);
        group_key *keys;
        if (!block_groups_keys(&groups, max_bytes, &keys, err)) return false;
        if (keys) return add_by_keys(in, &groups, keys, err);
    }
    size_t half = rows.count / 2;
    return add_part(in, (row_selection){.rows = rows.rows, .count = half}, err) &&
           add_part(in, (row_selection){.rows = rows.rows + half, .count = rows.count - half}, err);
}

static bool add_block(block_sink *self, unsigned worker, column_block *b, row_selection rows, error *err) {
    grouper *g = CONTAINER_OF(self, grouper, sink);
    loaded_block in = {.grouper = g, .worker_number = worker, .worker = &g->workers[worker], .block = b};
    if (!load_block(&in, rows, err) || !add_part(&in, rows, err)) return false;
    uint64_t counted = b->aggregates ? 0 : rows.count;
    for (size_t i = 0; b->aggregates && i < rows.count; i++) counted += b->aggregates[rows.rows[i]].count;
    in.worker->rows += counted;
    return true;
}

/* ---- The scan ---- */

static uint64_t find_used_columns(const accumulators *state) {
    uint64_t used = 0;
    for (size_t i = 0; i < state->asked->by_count; i++) used |= UINT64_C(1) << state->asked->by[i].column;
    for (const accumulator *a = state->list; a < state->list + state->count; a++) {
        if (accumulator_reads_column(a->kind)) used |= UINT64_C(1) << a->column;
    }
    return used;
}

/* The request borrows `keys`. */
static block_request make_request(const grouper *g, const filter_term *keys[static QUESTION_COLUMNS_MAX]) {
    block_request request = {.keys = keys};
    for (size_t i = 0; i < g->asked->column_count; i++) {
        const filter_term *key = &g->asked->columns[i].key;
        if (!is_used(g, i) || key_is_of_source(key)) continue;
        if (key_is_of_attribute(key)) {
            keys[request.key_count++] = key;
        } else {
            request.fields |= key_column_fields(key);
        }
    }
    /* The pages of endpoints and tasks show what summaries have, even if those have folded some names. */
    request.takes_folded_names =
        !(request.fields & (g->asked->role == ROLE_NONE ? BLOCK_TEXT | BLOCK_ENTRY : BLOCK_TEXT));
    accumulators_request(g->state, &request);
    if (request.fields &
        (BLOCK_TRACE | BLOCK_SPAN | BLOCK_PARENT | BLOCK_DURATION)) { /* Hardly two rows agree in those. */
        request.aggregates = AGGREGATES_NONE;
        request.fields |= BLOCK_TIME | (g->asked->signal == SIGNAL_SPANS ? BLOCK_DURATION | BLOCK_EXTRA : 0);
    }
    return request;
}

static bool add_up_totals(const grouper *g, group_totals *totals, error *err) {
    unsigned __int128 timed_ns = 0;
    totals->rows = 0;
    for (const grouper_worker *w = g->workers; w < g->workers + COUNT(g->workers); w++) {
        totals->rows += w->rows;
        timed_ns += w->timed_ns;
        for (size_t i = 0; i < table_count(&w->services); i++) {
            if (!table_upsert(&totals->services, table_key(&w->services, table_at(&w->services, i)), NULL))
                return query_no_memory(g->query, err);
        }
    }
    totals->timed_ns = (double)timed_ns;
    return true;
}

bool grouper_scan(const accumulators *state, bool by_step, group_destination *to, group_totals *totals, error *err) {
    const group_question *asked = state->asked;
    query *q = asked->query;
    scan rows;
    if (!query_scan(q, asked->signal, query_subject_of(asked->signal), &rows, err)) return false;
    rows.step_ns = by_step ? q->step_ns : 0;
    grouper g = {.sink.add = add_block,
                 .query = q,
                 .asked = asked,
                 .state = state,
                 .to = to,
                 .by_step = by_step,
                 .used_columns = find_used_columns(state),
                 .part_max_bytes = MIN(query_memory_room(q) / 32 / query_planned_workers(q), PART_MAX_BYTES)};
    for (grouper_worker *w = g.workers; w < g.workers + COUNT(g.workers); w++) {
        w->scratch.account = w->text.account = q->memory;
        table_init(&w->services, 0, q->memory);
    }

    const filter_term *keys[QUESTION_COLUMNS_MAX];
    block_request request = make_request(&g, keys);
    bool ok =
        engine_scan_blocks(q->engine, &rows, &request, &g.sink, err) && (!totals || add_up_totals(&g, totals, err));

    for (grouper_worker *w = g.workers; w < g.workers + COUNT(g.workers); w++) {
        q->weighted |= w->has_sampled_spans;
        arena_free(&w->scratch);
        buffer_free(&w->text);
        extraction_destroy(w->extraction);
        table_free(&w->services);
    }
    return ok;
}

static bool find_in_table(group_destination *self, unsigned worker, group_key *keys, size_t count, void **states,
                          arena **memory, error *err) {
    group_table *t = CONTAINER_OF(self, table_destination, base)->table;
    *memory = group_table_memory(t, worker);
    return group_table_find(t, worker, keys, count, states, err);
}

table_destination destination_of_table(group_table *t) {
    return (table_destination){.base.find = find_in_table, .table = t};
}
