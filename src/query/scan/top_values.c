#include "query/scan/top_values.h"

#include "model/words.h"
#include "query/scan/group_table.h"

/* So many values are looked up at a time. */
#define BATCH_VALUES 256
/* A list is cut down to its limit once it has twice as many values, and this many more. */
#define SPARE_VALUES 64

/* The commonest values of one key that one worker has been shown. */
typedef struct {
    buffer rows; /* A value_row for each. */
    arena texts;
    bool is_cut; /* Some have been dropped. The first `limit` rows are then in order, and better than those. */
} shortlist;

typedef struct {
    value_texts texts;
    buffer folded;
    /* The values that have yet to be added to the table. */
    group_key keys[BATCH_VALUES];
    uint64_t rows[BATCH_VALUES];
    size_t count;
    arena copies;
    shortlist lists[]; /* There is one for each named key. */
} value_worker;

typedef struct {
    census_sink sink;
    query *query;
    census *census;
    census_plan plan;
    size_t limit;
    buffer sought;
    group_table *table;
    value_worker *workers[PARALLEL_WORKERS_MAX];
} top_values;

static size_t worker_size(const top_values *t) {
    return sizeof(value_worker) + t->plan.named_count * sizeof(shortlist);
}

/* Returns the worker of this number, which it makes on first use, or NULL if the memory is refused. */
static value_worker *find_worker(top_values *t, unsigned number) {
    if (t->workers[number]) return t->workers[number];
    account *memory = t->query->memory;
    value_worker *w = account_realloc(memory, NULL, 0, worker_size(t));
    if (!w) return NULL;
    *w = (value_worker){.folded.account = memory, .copies.account = memory};
    value_texts_init(&w->texts, memory);
    for (size_t i = 0; i < t->plan.named_count; i++)
        w->lists[i] = (shortlist){.rows.account = memory, .texts.account = memory};
    t->workers[number] = w;
    return w;
}

static void free_worker(const top_values *t, value_worker *w) {
    if (!w) return;
    for (size_t i = 0; i < t->plan.named_count; i++) {
        buffer_free(&w->lists[i].rows);
        arena_free(&w->lists[i].texts);
    }
    value_texts_free(&w->texts);
    buffer_free(&w->folded);
    arena_free(&w->copies);
    account_free(t->query->memory, w, worker_size(t));
}

/* ---- Counting ---- */

static bool add_batch(top_values *t, unsigned worker, error *err) {
    value_worker *w = t->workers[worker];
    if (!w || w->count == 0) return true;
    void *states[BATCH_VALUES];
    if (!group_table_begin(t->table, worker, w->keys, w->count, states, &(arena *){NULL}, err)) return false;
    for (size_t i = 0; i < w->count; i++) *(uint64_t *)states[i] += w->rows[i];
    if (!group_table_commit(t->table, worker, err)) return false;
    w->count = 0;
    arena_reset(&w->copies);
    return true;
}

static bool add_entry(census_sink *self, const census_entry *entry, error *err) {
    top_values *t = CONTAINER_OF(self, top_values, sink);
    if (entry->key->number >= t->plan.named_count) return t->plan.sink->add(t->plan.sink, entry, err);
    value_worker *w = find_worker(t, entry->worker);
    if (!w || !value_texts_of(&w->texts, entry->value)) return query_no_memory(t->query, err);
    for (size_t i = 0; i < w->texts.count; i++) {
        slice text = w->texts.items[i];
        if (!value_text_holds(text, buffer_slice(&t->sought), &w->folded)) continue;
        if (!arena_keep(&w->copies, &text)) return query_no_memory(t->query, err);
        w->keys[w->count] = group_key_of(text, entry->key->number);
        w->rows[w->count] = entry->rows.selected;
        w->count++;
        if (w->count == BATCH_VALUES && !add_batch(t, entry->worker, err)) return false;
    }
    return buffer_ok(&w->folded, err);
}

static bool fill_table(void *context, bool is_first_pass, error *err) {
    top_values *t = context;
    census_plan plan = t->plan;
    plan.sink = &t->sink;
    bool ok;
    if (is_first_pass) {
        ok = census_take(t->census, plan, err);
    } else {
        census again;
        census_init(&again, t->query);
        plan.finds_attributes = false;
        ok = census_take(&again, plan, err);
        census_free(&again);
    }
    for (unsigned worker = 0; ok && worker < COUNT(t->workers); worker++) ok = add_batch(t, worker, err);
    return ok;
}

/* ---- Choosing the commonest. These return false if the memory is refused. ---- */

/* Sorts the list, keeps its first `limit` values, and copies their texts to `texts`. */
static bool cut_list(shortlist *list, size_t limit, arena *texts) {
    buffer_sort(&list->rows, sizeof(value_row), value_row_compare);
    list->is_cut |= BUFFER_COUNT(&list->rows, value_row) > limit;
    list->rows.len = MIN(list->rows.len, limit * sizeof(value_row));
    for (value_row *row = BUFFER_ITEMS(&list->rows, value_row); row < BUFFER_END(&list->rows, value_row); row++) {
        if (!arena_keep(texts, &row->text)) return false;
    }
    return true;
}

static bool offer(shortlist *list, size_t limit, value_row row) {
    if (list->is_cut && value_row_compare(&row, &BUFFER_ITEMS(&list->rows, value_row)[limit - 1]) > 0) return true;
    if (!arena_keep(&list->texts, &row.text) || !BUFFER_PUSH(&list->rows, row)) return false;
    if (BUFFER_COUNT(&list->rows, value_row) < 2 * limit + SPARE_VALUES) return true;
    arena old = list->texts;
    list->texts = (arena){.account = old.account};
    bool ok = cut_list(list, limit, &list->texts);
    arena_free(&old);
    return ok;
}

static bool visit_value(void *context, unsigned worker, group_key key, void *state, error *err) {
    top_values *t = context;
    value_worker *w = find_worker(t, worker);
    value_row row = {.text = group_key_bytes(key), .count = (double)*(const uint64_t *)state};
    if (!w || !offer(&w->lists[key.tag], t->limit, row)) return query_no_memory(t->query, err);
    return true;
}

static bool merge_lists(top_values *t, size_t key, value_list *out) {
    arena *results = &t->query->results;
    shortlist all = {.rows.account = t->query->memory};
    for (size_t i = 0; i < COUNT(t->workers); i++) {
        if (!t->workers[i]) continue;
        buffer_append(&all.rows, buffer_slice(&t->workers[i]->lists[key].rows));
        all.is_cut |= t->workers[i]->lists[key].is_cut;
    }
    bool ok = !all.rows.failed && cut_list(&all, t->limit, results);
    *out = (value_list){.rows = arena_dup(results, all.rows.data, all.rows.len),
                        .count = BUFFER_COUNT(&all.rows, value_row),
                        .more = all.is_cut};
    buffer_free(&all.rows);
    return ok && out->rows;
}

bool top_values_count(census *c, census_plan plan, top_values_request request, value_list *lists, error *err) {
    static const group_state_type counter = {.size = sizeof(uint64_t)};
    assert(!plan.selection && request.limit > 0);
    query *q = c->query;
    top_values t = {.sink.add = add_entry,
                    .query = q,
                    .census = c,
                    .plan = plan,
                    .limit = request.limit,
                    .sought.account = q->memory,
                    .table = group_table_create(q, &counter)};
    if (!t.table) return query_no_memory(q, err);
    words_fold(&t.sought, request.contains);
    bool ok = buffer_ok(&t.sought, err) && group_table_run(t.table, fill_table, visit_value, &t, err);
    group_table_destroy(t.table);
    for (size_t i = 0; ok && i < plan.named_count; i++) {
        if (!merge_lists(&t, i, &lists[i])) ok = query_no_memory(q, err);
    }
    for (size_t i = 0; i < COUNT(t.workers); i++) free_worker(&t, t.workers[i]);
    buffer_free(&t.sought);
    return ok;
}
