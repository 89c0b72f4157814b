#include "store/segment/write/keys.h"

/* Senders that put ids into keys must not make the summary as large as the rows. */
#define KEYS_MAX 4096
#define KEY_LISTED_MAX_BYTES 1024
/* Even a NULL costs time to write, so a column must be filled in at least one row of this many. */
#define ROWS_PER_USE_MAX 64

/* A column that a key could get. */
typedef struct {
    key_plan *plan;
    value_type type;
    size_t order;
} candidate;

void keys_init(key_planner *k) {
    memset(k, 0, sizeof *k);
    table_init(&k->plans, sizeof(key_plan), NULL);
}

void keys_free(key_planner *k) { table_free(&k->plans); }

key_plan *keys_find(key_planner *k, slice name) {
    bool may_add = table_count(&k->plans) < KEYS_MAX && name.len <= KEY_LISTED_MAX_BYTES;
    key_plan *plan = may_add ? table_upsert(&k->plans, name, NULL) : table_find(&k->plans, name);
    k->failed |= may_add && !plan;
    k->has_unlisted |= !plan;
    return plan ? plan : &k->unlisted;
}

static int by_uses(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    uint32_t a_uses = a->plan->uses[a->type];
    uint32_t b_uses = b->plan->uses[b->type];
    return a_uses != b_uses ? COMPARE(b_uses, a_uses) : COMPARE(a->order, b->order);
}

static void list_candidates(const key_planner *k, size_t rows, buffer *out) {
    for (size_t i = 0; i < table_count(&k->plans); i++) {
        key_plan *plan = table_at(&k->plans, i);
        if (table_key(&k->plans, plan).len > ATTRIBUTE_COLUMN_KEY_MAX) continue;
        for (size_t t = 0; t < ATTRIBUTE_COLUMN_TYPES; t++) {
            value_type type = attribute_column_types[t];
            candidate c = {.plan = plan, .type = type, .order = BUFFER_COUNT(out, candidate)};
            if ((size_t)plan->uses[type] * ROWS_PER_USE_MAX >= rows) BUFFER_PUSH(out, c);
        }
    }
    buffer_sort(out, sizeof(candidate), by_uses);
    out->len = MIN(out->len, ATTRIBUTE_COLUMNS_MAX * sizeof(candidate));
}

static unsigned stored_in(const key_plan *plan) {
    unsigned stored = 0;
    for (size_t type = 0; type < KEY_VALUE_TYPES; type++) {
        if (plan->uses[type]) stored |= plan->column[type] ? 1u << type : STORED_IN_OVERFLOW;
    }
    assert(stored <= STORED_ANYWHERE);
    return stored;
}

bool keys_list(const key_planner *k, summary_writer *to) {
    buffer *root = &to->root;
    unsigned all = stored_in(&k->unlisted);
    size_t begun = pb_begin(root, SUMMARY_KEYS);
    pb_write_varint(root, table_count(&k->plans));
    for (size_t i = 0; i < table_count(&k->plans); i++) {
        const key_plan *plan = table_at(&k->plans, i);
        pb_write_bytes(root, table_key(&k->plans, plan));
        pb_write_varint(root, stored_in(plan));
        all |= stored_in(plan);
    }
    pb_end(root, begun);
    if (k->has_unlisted) pb_put_varint(root, SUMMARY_MORE_KEYS, 1);
    return all & STORED_IN_OVERFLOW;
}

bool keys_choose_columns(key_planner *k, column_set *columns, parquet_table *rows, summary_writer *to, error *err) {
    buffer candidates = {0}, name = {0};
    list_candidates(k, rows->row_count, &candidates);
    const candidate *chosen = BUFFER_ITEMS(&candidates, candidate);
    size_t count = BUFFER_COUNT(&candidates, candidate);
    /* Their places depend on whether there is an overflow column, so at first they are only marked as chosen. */
    for (size_t i = 0; i < count; i++) chosen[i].plan->column[chosen[i].type] = UINT8_MAX;
    if (keys_list(k, to)) *columns |= COLUMN(OVERFLOW);

    columns_define(rows, *columns);
    assert(rows->field_count > 0); /* No attribute may get place 0, which stands for the overflow column. */
    for (size_t i = 0; i < count; i++) {
        buffer_clear(&name);
        attribute_column_name(&name, table_key(&k->plans, chosen[i].plan), chosen[i].type);
        const char *kept = buffer_c_string(&name) ? arena_dup(&k->plans.memory, name.data, name.len + 1) : NULL;
        k->failed |= !kept;
        chosen[i].plan->column[chosen[i].type] = (uint8_t)rows->field_count;
        rows->fields[rows->field_count++] =
            (parquet_field){.name = kept, .type = attribute_column_type(chosen[i].type), .nullable = true};
    }
    k->failed |= candidates.failed;
    buffer_free(&candidates);
    buffer_free(&name);
    if (k->failed) return error_no_memory(err);
    return true;
}
