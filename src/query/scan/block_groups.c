#include "query/scan/block_groups.h"

#include "query/scan/labels.h"

#define no_memory(g, err) account_fail((g)->memory->account, err)

/* ---- Dividing the rows ---- */

static bool has_one_step(const block_grouping *by) { return !by->steps || by->steps->entry_count == 2; }

/* Neither loop has a branch, which the codes of a large dictionary would mispredict. */
static bool divide_by_codes(block_groups *g, const value_column *c, error *err) {
    uint16_t *sizes = ARENA_ARRAY(g->memory, uint16_t, c->entry_count);
    uint16_t *codes = arena_alloc(g->memory, c->entry_count * sizeof *codes);
    if (!sizes || !codes) return no_memory(g, err);
    const uint16_t *rows = g->rows.rows, *code_of_row = c->codes;
    for (size_t i = 0, count = g->rows.count; i < count; i++) sizes[code_of_row[rows[i]]]++;
    size_t count = 0;
    for (size_t code = 0; code < c->entry_count; code++) {
        uint16_t size = sizes[code];
        codes[count] = (uint16_t)code;
        sizes[count] = size;
        count += size > 0;
    }
    g->count = count;
    g->codes = codes;
    g->sizes = sizes;
    return true;
}

static bool divide_by_columns(block_groups *g, error *err) {
    const block_grouping *by = g->by;
    code_groups *divided = &g->divided;
    if (!code_groups_init(divided, g->rows, g->memory, err)) return false;
    for (size_t i = 0; i < by->column_count; i++) {
        if (!code_groups_split(divided, by->columns[i]->codes, by->columns[i]->entry_count, err)) return false;
    }
    if (!has_one_step(by) && !code_groups_split(divided, by->steps->codes, by->steps->entry_count, err)) return false;
    if (!code_groups_finish(divided, err)) return false;
    uint16_t *sizes = ARENA_ARRAY(g->memory, uint16_t, divided->count);
    if (!sizes) return no_memory(g, err);
    for (size_t i = 0; i < g->rows.count; i++) sizes[divided->group_of[i]]++;
    g->count = divided->count;
    g->sizes = sizes;
    return true;
}

bool block_groups_make(block_groups *out, const block_grouping *by, row_selection rows, arena *memory, error *err) {
    *out = (block_groups){.by = by, .rows = rows, .memory = memory};
    if (by->column_count == 1 && has_one_step(by)) return divide_by_codes(out, by->columns[0], err);
    return divide_by_columns(out, err);
}

void **block_groups_spread(const block_groups *g, void *const *of_group) {
    void **of_row = arena_alloc(g->memory, g->rows.count * sizeof *of_row);
    if (!of_row) return NULL;
    if (!g->codes) {
        for (size_t i = 0; i < g->rows.count; i++) of_row[i] = of_group[g->divided.group_of[i]];
        return of_row;
    }
    const value_column *c = g->by->columns[0];
    void **of_code = arena_alloc(g->memory, c->entry_count * sizeof *of_code);
    if (!of_code) return NULL;
    for (size_t group = 0; group < g->count; group++) of_code[g->codes[group]] = of_group[group];
    for (size_t i = 0; i < g->rows.count; i++) of_row[i] = of_code[c->codes[g->rows.rows[i]]];
    return of_row;
}

/* ---- Keys ---- */

static inline value value_of_group(const block_groups *g, size_t group, size_t column) {
    const value_column *c = g->by->columns[column];
    size_t code = g->codes ? g->codes[group] : c->codes[g->divided.first_rows[group]];
    return code == CODE_ABSENT ? value_of_string(SLICE("")) : column_entry(c, code);
}

static uint32_t tag_of_step(const block_grouping *by, size_t code) {
    int64_t number = (column_entry(by->steps, code).integer - by->first_step_ns) / by->step_ns;
    assert(number < 1 << GROUP_TAG_BITS);
    return (uint32_t)MAX(number, 0);
}

static uint32_t tag_of_group(const block_groups *g, size_t group) {
    if (!g->by->steps) return 0;
    return tag_of_step(g->by, g->codes ? 1 : g->by->steps->codes[g->divided.first_rows[group]]);
}

bool block_grouping_has_arrays(const block_grouping *by) {
    for (size_t i = 0; i < by->column_count; i++) {
        const value_column *c = by->columns[i];
        for (size_t code = 1; c->layout == ENTRIES_VALUES && code < c->entry_count; code++) {
            if (c->values[code].type == VALUE_ARRAY) return true;
        }
    }
    return false;
}

/* The commonest case needs no copy. */
static void point_at_texts(const block_groups *g, group_key *keys) {
    const value_column *c = g->by->columns[0];
    uint32_t tag = tag_of_group(g, 0);
    for (size_t group = 0; group < g->count; group++) {
        size_t code = g->codes[group];
        slice text = code == CODE_ABSENT ? SLICE("") : column_text(c, code);
        keys[group] = (group_key){.bytes = text.ptr, .size = (uint32_t)text.len, .tag = tag};
    }
}

/* Writes the keys one after another, and sets only their sizes and tags. It stops once they pass `max_bytes`. */
static void write_keys(const block_groups *g, size_t max_bytes, group_key *keys, buffer *out) {
    for (size_t group = 0; group < g->count && out->len <= max_bytes; group++) {
        size_t start = out->len;
        for (size_t column = 0; column < g->by->column_count; column++) {
            value v = value_of_group(g, group, column);
            if (column > 0) buffer_byte(out, LABEL_SEPARATOR);
            if (v.type == VALUE_STRING) {
                char *target = buffer_extend(out, value_data(v).len);
                if (target) group_key_copy(target, group_key_of(value_data(v), 0));
            } else {
                value_write_text(out, v);
            }
        }
        keys[group] = (group_key){.bytes = "", .size = (uint32_t)(out->len - start), .tag = tag_of_group(g, group)};
    }
}

bool block_groups_keys(const block_groups *g, size_t max_bytes, group_key **out, error *err) {
    group_key *keys = arena_alloc(g->memory, g->count * sizeof *keys);
    if (!keys) return no_memory(g, err);
    *out = keys;
    if (g->codes && g->by->columns[0]->layout == ENTRIES_TEXTS) {
        point_at_texts(g, keys);
        return true;
    }
    buffer written = {.account = g->memory->account};
    write_keys(g, max_bytes, keys, &written);
    slice bytes = buffer_slice(&written);
    bool fits = bytes.len <= max_bytes;
    bool ok = !written.failed && (!fits || arena_keep(g->memory, &bytes));
    buffer_free(&written);
    if (!ok) return no_memory(g, err);
    for (size_t group = 0; fits && group < g->count; group++) {
        keys[group].bytes = bytes.ptr;
        bytes.ptr += keys[group].size;
    }
    if (!fits) *out = NULL;
    return true;
}

/* ---- The keys of a group that may have arrays ---- */

typedef struct {
    struct {
        const slice *labels;
        size_t count;
    } of_column[KEYS_MAX];
    size_t column_count;
    uint32_t tag;
    buffer key;
    bool (*visit)(void *context, group_key key, error *err);
    void *context;
} combinations;

/* The key has the labels of the columns before this one. */
static bool combine_from(combinations *c, size_t column, error *err) {
    if (column == c->column_count)
        return buffer_ok(&c->key, err) && c->visit(c->context, group_key_of(buffer_slice(&c->key), c->tag), err);
    if (column > 0) buffer_byte(&c->key, LABEL_SEPARATOR);
    size_t start = c->key.len;
    for (size_t i = 0; i < c->of_column[column].count; i++) {
        c->key.len = start;
        buffer_append(&c->key, c->of_column[column].labels[i]);
        if (!combine_from(c, column + 1, err)) return false;
    }
    return true;
}

static bool list_labels(combinations *c, const block_groups *g, size_t group, arena *memory, error *err) {
    size_t product = 1;
    for (size_t i = 0; i < c->column_count; i++) {
        if (!labels_of_value(value_of_group(g, group, i), &c->key, memory, &c->of_column[i].labels,
                             &c->of_column[i].count))
            return no_memory(g, err);
        bool is_combined = product > 1 && c->of_column[i].count > 1;
        product *= c->of_column[i].count;
        if (is_combined && product > ROW_GROUPS_MAX) {
            return error_fail(
                err, ERR_LIMIT,
                "by: the arrays of one row have more than %d combinations of items; group by fewer of them",
                ROW_GROUPS_MAX);
        }
    }
    buffer_clear(&c->key);
    return true;
}

bool block_groups_each_key(const block_groups *g, size_t group, bool (*visit)(void *context, group_key key, error *err),
                           void *context, error *err) {
    combinations c = {.column_count = g->by->column_count,
                      .tag = tag_of_group(g, group),
                      .key.account = g->memory->account,
                      .visit = visit,
                      .context = context};
    bool ok = list_labels(&c, g, group, g->memory, err) && combine_from(&c, 0, err);
    buffer_free(&c.key);
    return ok;
}
