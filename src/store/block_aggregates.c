#include "store/block_aggregates.h"

#include "model/sketch.h"

/* The fields by which a group key may differ, beside its source and its step. */
#define GROUPED_FIELDS                                                                                                 \
    (BLOCK_TEXT | BLOCK_ENTRY | BLOCK_KIND | BLOCK_STATUS_CODE | BLOCK_FAILED | BLOCK_MARKS | BLOCK_SEVERITY)

static bool split_by_fields(code_groups *g, column_block *b, block_fields fields, error *err) {
    if (!block_load(b, fields | BLOCK_SOURCE, err)) return false;
    if (!code_groups_split(g, b->source_codes, b->source_count, err)) return false;
    if (fields & BLOCK_TEXT && !code_groups_split(g, b->text.codes, b->text.entry_count, err)) return false;
    if (fields & BLOCK_ENTRY && !code_groups_split(g, b->entry.codes, b->entry.entry_count, err)) return false;
    const struct {
        block_fields field;
        const uint8_t *codes;
        size_t count;
    } traits[] = {
        {.field = BLOCK_KIND, .codes = b->kind, .count = 8},
        {.field = BLOCK_STATUS_CODE, .codes = b->status_code, .count = 4},
        {.field = BLOCK_FAILED, .codes = b->failed, .count = 2},
        {.field = BLOCK_MARKS, .codes = b->marks, .count = MARKS_ALL + 1},
        {.field = BLOCK_SEVERITY, .codes = b->severity, .count = SEVERITY_MAX + 1},
    };
    for (size_t i = 0; i < COUNT(traits); i++) {
        if (fields & traits[i].field && !code_groups_split_bytes(g, traits[i].codes, traits[i].count, err))
            return false;
    }
    return true;
}

static bool split_by_step(code_groups *g, column_block *b, int64_t step_ns, error *err) {
    value_column steps;
    return block_steps(b, step_ns, g->rows, &steps, err) && code_groups_split(g, steps.codes, steps.entry_count, err);
}

static bool split_by_bucket(code_groups *g, column_block *b, error *err) {
    uint16_t *buckets = arena_alloc(b->memory, b->rows * sizeof *buckets);
    if (!buckets) return account_fail(b->memory->account, err);
    if (!block_load(b, BLOCK_DURATION, err)) return false;
    for (size_t i = 0; i < g->rows.count; i++)
        buckets[g->rows.rows[i]] = sketch_bucket(b->duration_ns[g->rows.rows[i]]);
    return code_groups_split(g, buckets, SKETCH_BUCKETS, err);
}

static bool add_durations(block_aggregates *a, int64_t apdex_ns, error *err) {
    column_block *b = a->block;
    row_selection rows = a->groups.rows;
    const uint64_t *weights;
    if (!block_load(b, BLOCK_DURATION | BLOCK_FAILED | BLOCK_MARKS, err) || !block_weights(b, rows, &weights, err))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = rows.rows[i];
        aggregate_add_span(&a->totals[a->groups.group_of[i]], b->duration_ns[row], b->failed[row], apdex_ns,
                           b->marks[row] & MARK_SAMPLED ? weights[row] : 1);
    }
    return true;
}

/* Without the rows' own times, the block's first will do: it is in the same step. */
static void find_first_times(block_aggregates *a, int64_t from_ns) {
    const column_block *b = a->block;
    bool has_times = b->loaded & BLOCK_TIME;
    for (size_t i = 0; i < a->groups.count; i++) a->first_ns[i] = has_times ? INT64_MAX : MAX(b->min_ns, from_ns);
    for (size_t i = 0; has_times && i < a->groups.rows.count; i++) {
        int64_t *first_ns = &a->first_ns[a->groups.group_of[i]];
        *first_ns = MIN(*first_ns, b->time_ns[a->groups.rows.rows[i]]);
    }
}

bool block_aggregates_make(block_aggregates *out, column_block *b, row_selection rows, const scan *s,
                           const block_request *request, error *err) {
    *out = (block_aggregates){.block = b, .wants_sketch = request->wants_sketch};
    code_groups *g = &out->groups;
    block_fields fields = request->fields & GROUPED_FIELDS & block_fields_of_signal(b->signal);
    if (!code_groups_init(g, rows, b->memory, err) || !split_by_fields(g, b, fields, err)) return false;
    if (s->step_ns && !split_by_step(g, b, s->step_ns, err)) return false;
    if (request->wants_sketch && !split_by_bucket(g, b, err)) return false;
    if (!code_groups_finish(g, err) || !block_open_records(b, fields, 0, err)) return false;

    out->totals = ARENA_ARRAY(b->memory, aggregate, g->count);
    out->first_ns = ARENA_ARRAY(b->memory, int64_t, g->count);
    if (!out->totals || !out->first_ns) return account_fail(b->memory->account, err);
    find_first_times(out, s->from_ns);
    if (request->aggregates == AGGREGATES_DURATIONS) return add_durations(out, request->apdex_ns, err);
    for (size_t i = 0; i < rows.count; i++) out->totals[g->group_of[i]].count++;
    return true;
}

bool block_aggregates_give(const block_aggregates *made, aggregate_sink *sink, error *err) {
    for (size_t i = 0; i < made->groups.count; i++) {
        const record *first = block_record(made->block, made->groups.first_rows[i]);
        if (!first) return account_fail(made->block->memory->account, err);
        record group_key = *first;
        group_key.time_ns = made->first_ns[i];
        const aggregate *rows = &made->totals[i];
        char bytes[SKETCH_OF_ONE_MAX_BYTES];
        slice encoded = made->wants_sketch ? sketch_encode_one(bytes, rows->min_ns, rows->weight) : SLICE("");
        if (!sink->add(sink, &group_key, rows, encoded, err)) return false;
    }
    return true;
}
