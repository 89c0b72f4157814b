#include "query/scan/block_loader.h"

#include "model/block/key_column.h"
#include "query/service_names.h"

_Static_assert(QUESTION_COLUMNS_MAX <= 64, "a set of columns is one word");

static query *query_of(const block_loader *l) { return l->state->asked->query; }

static uint64_t find_used_columns(const accumulators *state) {
    uint64_t used = 0;
    for (size_t i = 0; i < state->asked->by_count; i++) used |= UINT64_C(1) << state->asked->by[i].column;
    for (const accumulator *a = state->list; a < state->list + state->count; a++) {
        if (accumulator_reads_column(a->kind)) used |= UINT64_C(1) << a->column;
    }
    return used;
}

block_request block_loader_request(const accumulators *state, const filter_term *keys[static QUESTION_COLUMNS_MAX]) {
    const group_question *asked = state->asked;
    uint64_t used = find_used_columns(state);
    block_request request = {.keys = keys};
    for (size_t i = 0; i < asked->column_count; i++) {
        const filter_term *key = &asked->columns[i].key;
        if (!(used >> i & 1) || key_is_of_source(key)) continue;
        if (key_is_of_attribute(key)) {
            keys[request.key_count++] = key;
        } else {
            request.fields |= key_column_fields(key);
        }
    }
    /* The pages of endpoints and tasks show what summaries have, even if those have folded some names. */
    request.takes_folded_names = !(request.fields & (asked->role == ROLE_NONE ? BLOCK_TEXT | BLOCK_ENTRY : BLOCK_TEXT));
    accumulators_request(state, &request);
    if (request.fields &
        (BLOCK_TRACE | BLOCK_SPAN | BLOCK_PARENT | BLOCK_DURATION)) { /* Hardly two rows agree in those. */
        request.aggregates = AGGREGATES_NONE;
        request.fields |= BLOCK_TIME | (asked->signal == SIGNAL_SPANS ? BLOCK_DURATION | BLOCK_EXTRA : 0);
    }
    return request;
}

void block_loader_init(block_loader *l, const accumulators *state, bool by_step) {
    account *memory = state->asked->query->memory;
    *l = (block_loader){
        .state = state, .by_step = by_step, .used_columns = find_used_columns(state), .text.account = memory};
    table_init(&l->services, 0, memory);
}

void block_loader_free(block_loader *l) {
    extraction_destroy(l->extraction);
    buffer_free(&l->text);
    table_free(&l->services);
}

/* Sources of one service share an entry, so that their rows are one group. */
static bool load_service_ids(block_loader *l, loaded_block *in, row_selection rows, value_column *out, error *err) {
    column_block *b = in->block;
    column_builder ids;
    if (!block_load(b, BLOCK_SOURCE, err) || !column_builder_init(&ids, b->rows, rows.count, b->memory, err))
        return false;
    uint16_t *code_of_source = ARENA_ARRAY(b->memory, uint16_t, b->source_count);
    if (!code_of_source) return query_no_memory(query_of(l), err);
    for (size_t i = 0; i < rows.count; i++) {
        size_t from = b->source_codes[rows.rows[i]];
        if (UNLIKELY(code_of_source[from] == CODE_ABSENT)) {
            buffer_clear(&l->text);
            service_id_write(&l->text, b->sources[from]);
            void *known = l->text.failed ? NULL : table_upsert(&l->services, buffer_slice(&l->text), NULL);
            if (!known) return query_no_memory(query_of(l), err);
            code_of_source[from] = column_builder_code(&ids, value_of_string(table_key(&l->services, known)));
        }
        ids.codes[rows.rows[i]] = code_of_source[from];
    }
    *out = column_builder_finish(&ids);
    return true;
}

static bool load_columns(block_loader *l, loaded_block *in, row_selection rows, error *err) {
    const group_question *asked = l->state->asked;
    column_block *b = in->block;
    extracted_column extracted[QUESTION_COLUMNS_MAX];
    size_t extracted_count = 0;
    for (size_t i = 0; i < asked->column_count; i++) {
        const question_column *wanted = &asked->columns[i];
        if (!(l->used_columns >> i & 1)) continue;
        if (wanted->capture) {
            extracted[extracted_count++] = (extracted_column){.capture = wanted->capture, .out = &in->columns[i]};
        } else if (question_has_service_ids(asked, i)) {
            if (!load_service_ids(l, in, rows, &in->columns[i], err)) return false;
        } else if (!key_column(b, &wanted->key, rows, b->memory, &in->columns[i], err)) {
            return false;
        }
    }
    if (extracted_count == 0) return true;
    extraction **pattern = &l->extraction;
    if (!*pattern && !extraction_create(asked->query, asked->extract, pattern, err)) return false;
    return block_load(b, BLOCK_TEXT, err) &&
           extraction_apply(*pattern, &b->text, rows, b->rows, extracted, extracted_count, b->memory, err);
}

static bool load_weights(block_loader *l, loaded_block *in, row_selection rows, error *err) {
    column_block *b = in->block;
    if (!b->aggregates) {
        if (!block_weights(b, rows, &in->weights, err)) return false;
        l->has_sampled_spans |= in->weights != NULL;
        return true;
    }
    uint64_t *weights = arena_alloc(b->memory, b->rows * sizeof *weights);
    if (!weights) return query_no_memory(query_of(l), err);
    if (!block_load(b, BLOCK_MARKS, err)) return false;
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = rows.rows[i];
        bool is_sampled = b->signal == SIGNAL_SPANS && b->marks[row] & MARK_SAMPLED;
        weights[row] = b->aggregates[row].count * WEIGHT_OF_ONE;
        if (is_sampled) weights[row] = MAX(weights[row], b->aggregates[row].weight);
        l->has_sampled_spans |= is_sampled;
    }
    in->weights = weights;
    return true;
}

bool block_loader_load(block_loader *l, column_block *b, row_selection rows, loaded_block *out, error *err) {
    const group_question *asked = l->state->asked;
    out->block = b;
    if (!load_columns(l, out, rows, err) || !load_weights(l, out, rows, err) || !accumulators_load(l->state, b, err))
        return false;
    out->by = (block_grouping){.column_count = asked->by_count};
    for (size_t i = 0; i < asked->by_count; i++) out->by.columns[i] = &out->columns[asked->by[i].column];
    out->has_arrays = block_grouping_has_arrays(&out->by);
    if (!l->by_step) return true;
    out->by.steps = &out->steps;
    out->by.step_ns = asked->query->step_ns;
    out->by.first_step_ns = question_first_step_ns(asked);
    return block_steps(b, out->by.step_ns, rows, &out->steps, err);
}
