/* A block is taken in three stages: its columns are loaded, its rows are divided by their codes, and the accumulators
 * add them to the states of those groups. Only the first stage can meet damaged data, after which the scan goes on, so
 * no state is touched before it is over. */
#include "query/scan/grouper.h"

#include "query/scan/block_loader.h"
#include "query/scan/partitions.h"

/* The groups of a block may take so much in a table at once. A block with more is taken in parts. */
#define PART_MAX_BYTES (4 * MIB)
/* The states of so many groups, with their sketches, fit in the cache. */
#define CACHED_GROUPS 256
#define KEYS_PER_CANCEL_CHECK 256

typedef struct {
    block_loader loader;
    arena scratch; /* It is reset for each part of a block. */
    buffer encoded;
    uint64_t rows;
    unsigned __int128 timed_ns __attribute__((packed, aligned(8)));
} grouper_worker;

typedef struct {
    block_sink sink;
    query *query;
    const accumulators *state;
    group_destination *to;
    size_t part_max_bytes;
    grouper_worker workers[PARALLEL_WORKERS_MAX];
} grouper;

/* One worker's work on one block. */
typedef struct {
    grouper *grouper;
    unsigned worker_number;
    grouper_worker *worker;
    loaded_block loaded;
} block_work;

/* ---- Adding rows to states ---- */

static bool accumulate(block_work *in, const block_groups *groups, void *const *states, arena *state_memory,
                       error *err) {
    const accumulators *state = in->grouper->state;
    if (accumulators_only_count(state) && !in->loaded.weights) {
        for (size_t i = 0; i < groups->count; i++) *(uint64_t *)states[i] += groups->sizes[i] * WEIGHT_OF_ONE;
        return true;
    }
    grouped_rows grouped = {.block = in->loaded.block,
                            .rows = groups->rows,
                            .states = block_groups_spread(groups, states),
                            .has_many_groups = groups->count > CACHED_GROUPS,
                            .weights = in->loaded.weights,
                            .columns = in->loaded.columns,
                            .state_memory = state_memory,
                            .scratch = &in->worker->scratch};
    if (!grouped.states) return query_no_memory(in->grouper->query, err);
    unsigned __int128 timed_ns = 0;
    bool ok = accumulators_add(state, &grouped, &timed_ns, err);
    in->worker->timed_ns += timed_ns;
    return ok;
}

static bool add_by_keys(block_work *in, const block_groups *groups, group_key *keys, error *err) {
    group_destination *to = in->grouper->to;
    arena *state_memory;
    void **states = arena_alloc(&in->worker->scratch, groups->count * sizeof *states);
    if (!states) return query_no_memory(in->grouper->query, err);
    return to->begin(to, in->worker_number, keys, groups->count, states, &state_memory, err) &&
           accumulate(in, groups, states, state_memory, err) && group_table_commit(to->table, in->worker_number, err);
}

/* The state of some rows, on its way to each group that their arrays put them in. */
typedef struct {
    block_work *from;
    slice encoded;
    size_t keys_done;
} shared_state;

static bool merge_shared_state(void *context, group_key key, error *err) {
    shared_state *shared = context;
    const grouper *g = shared->from->grouper;
    void *target;
    arena *state_memory;
    if (++shared->keys_done % KEYS_PER_CANCEL_CHECK == 0 && !cancel_check(g->query->cancel, err)) return false;
    slice labels = group_key_bytes(key);
    if (g->to->relabel && !g->to->relabel(g->to, &labels)) return true;
    key = group_key_of(labels, key.tag);
    if (!g->to->begin(g->to, shared->from->worker_number, &key, 1, &target, &state_memory, err)) return false;
    if (!group_state_merge(&g->state->type, target, shared->encoded, state_memory))
        return query_no_memory(g->query, err);
    return group_table_commit(g->to->table, shared->from->worker_number, err);
}

static bool add_by_items(block_work *in, const block_groups *groups, error *err) {
    const group_state_type *type = &in->grouper->state->type;
    grouper_worker *w = in->worker;
    void **states = arena_alloc(&w->scratch, groups->count * sizeof *states);
    char *own = arena_calloc(&w->scratch, groups->count, type->size);
    if (!states || !own) return query_no_memory(in->grouper->query, err);
    for (size_t i = 0; i < groups->count; i++) states[i] = own + i * type->size;
    if (!accumulate(in, groups, states, &w->scratch, err)) return false;
    shared_state shared = {.from = in};
    for (size_t i = 0; i < groups->count; i++) {
        shared.encoded = group_state_encode(type, states[i], &w->encoded);
        if (!buffer_ok(&w->encoded, err) || !block_groups_each_key(groups, i, merge_shared_state, &shared, err))
            return false;
    }
    return true;
}

/* What is done with the groups of a part of a block that has no arrays. */
typedef bool part_taker(block_work *in, const block_groups *groups, group_key *keys, error *err);

static bool take_in_parts(block_work *in, const block_grouping *by, row_selection rows, part_taker *take, error *err) {
    const grouper *g = in->grouper;
    arena_reset(&in->worker->scratch);
    block_groups groups;
    if (!cancel_check(g->query->cancel, err) || !block_groups_make(&groups, by, rows, &in->worker->scratch, err))
        return false;
    size_t max_bytes = groups.count == 1 ? SIZE_MAX : g->part_max_bytes;
    if (groups.count * g->state->type.size <= max_bytes) {
        if (in->loaded.has_arrays) return add_by_items(in, &groups, err);
        group_key *keys;
        if (!block_groups_keys(&groups, max_bytes, &keys, err)) return false;
        if (keys) return take(in, &groups, keys, err);
    }
    size_t half = rows.count / 2;
    return take_in_parts(in, by, (row_selection){.rows = rows.rows, .count = half}, take, err) &&
           take_in_parts(in, by, (row_selection){.rows = rows.rows + half, .count = rows.count - half}, take, err);
}

/* Makes a column of the labels that the destination gives the groups, and adds the rows that it wants by those. */
static bool add_relabelled(block_work *in, const block_groups *groups, group_key *keys, error *err) {
    const group_destination *to = in->grouper->to;
    column_block *b = in->loaded.block;
    column_builder labels;
    if (!column_builder_init(&labels, b->rows, groups->count, b->memory, err)) return false;
    void **entry_of_group = arena_alloc(&in->worker->scratch, groups->count * sizeof *entry_of_group);
    if (!entry_of_group) return query_no_memory(in->grouper->query, err);
    for (size_t i = 0; i < groups->count; i++) {
        slice label = group_key_bytes(keys[i]);
        size_t code = to->relabel(to, &label) ? column_builder_code(&labels, value_of_string(label)) : CODE_ABSENT;
        entry_of_group[i] = &labels.values[code];
    }
    void **entry_of_row = block_groups_spread(groups, entry_of_group);
    uint16_t *wanted = arena_alloc(b->memory, groups->rows.count * sizeof *wanted);
    if (!entry_of_row || !wanted) return query_no_memory(in->grouper->query, err);
    size_t count = 0;
    for (size_t i = 0; i < groups->rows.count; i++) {
        uint16_t row = groups->rows.rows[i];
        labels.codes[row] = (uint16_t)((value *)entry_of_row[i] - labels.values);
        wanted[count] = row;
        count += labels.codes[row] != CODE_ABSENT;
    }
    value_column column = column_builder_finish(&labels);
    block_grouping by = in->loaded.by;
    by.columns[0] = &column;
    by.column_count = 1;
    return count == 0 || take_in_parts(in, &by, (row_selection){.rows = wanted, .count = count}, add_by_keys, err);
}

static bool add_rows(block_work *in, row_selection rows, error *err) {
    if (!in->grouper->to->relabel || in->loaded.has_arrays)
        return take_in_parts(in, &in->loaded.by, rows, add_by_keys, err);
    block_grouping without_steps = in->loaded.by;
    without_steps.steps = NULL;
    return take_in_parts(in, &without_steps, rows, add_relabelled, err);
}

static bool add_block(block_sink *self, unsigned worker, column_block *b, row_selection rows, error *err) {
    grouper *g = CONTAINER_OF(self, grouper, sink);
    block_work in = {.grouper = g, .worker_number = worker, .worker = &g->workers[worker]};
    if (!block_loader_load(&in.worker->loader, b, rows, &in.loaded, err) || !add_rows(&in, rows, err)) return false;
    uint64_t counted = b->aggregates ? 0 : rows.count;
    for (size_t i = 0; b->aggregates && i < rows.count; i++) counted += b->aggregates[rows.rows[i]].count;
    in.worker->rows += counted;
    return true;
}

/* ---- The scan ---- */

static bool add_up_totals(const grouper *g, group_totals *totals, error *err) {
    unsigned __int128 timed_ns = 0;
    totals->rows = 0;
    for (const grouper_worker *w = g->workers; w < g->workers + COUNT(g->workers); w++) {
        totals->rows += w->rows;
        timed_ns += w->timed_ns;
        for (size_t i = 0; i < table_count(&w->loader.services); i++) {
            if (!table_upsert(&totals->services, table_key(&w->loader.services, table_at(&w->loader.services, i)),
                              NULL))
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
                 .state = state,
                 .to = to,
                 .part_max_bytes = MIN(query_memory_room(q) / 32 / query_planned_workers(q), PART_MAX_BYTES)};
    for (grouper_worker *w = g.workers; w < g.workers + COUNT(g.workers); w++) {
        w->scratch.account = w->encoded.account = q->memory;
        block_loader_init(&w->loader, state, by_step);
    }

    const filter_term *keys[QUESTION_COLUMNS_MAX];
    block_request request = block_loader_request(state, keys);
    bool ok =
        engine_scan_blocks(q->engine, &rows, &request, &g.sink, err) && (!totals || add_up_totals(&g, totals, err));

    for (grouper_worker *w = g.workers; w < g.workers + COUNT(g.workers); w++) {
        q->weighted |= w->loader.has_sampled_spans;
        arena_free(&w->scratch);
        buffer_free(&w->encoded);
        block_loader_free(&w->loader);
    }
    return ok;
}

static bool begin_in_table(group_destination *self, unsigned worker, group_key *keys, size_t count, void **states,
                           arena **memory, error *err) {
    return group_table_begin(self->table, worker, keys, count, states, memory, err);
}

group_destination destination_of_table(group_table *t) {
    return (group_destination){.begin = begin_in_table, .table = t};
}
