/* Summaries can count sources and most built-in fields, but not all attributes. So unless the filter or a selection
 * needs the rows anyway, those two parts are scanned apart: the first then costs next to nothing, and reaches rows that
 * have expired. */
#include "query/scan/census.h"

#include "model/block/block_filter.h"
#include "model/block/key_column.h"
#include "model/filter/key.h"
#include "query/scan/census_internal.h"
#include "store/summary/group_filter.h"

/* A column with at most so many entries is counted in several arrays. */
#define FEW_CODES 512

/* A set of the parts of a census. */
typedef unsigned census_parts;
enum { PART_SUMMARISED = 1, PART_RAW = 2, PARTS_BOTH = PART_SUMMARISED | PART_RAW };

typedef struct {
    block_sink sink;
    census *census;
    census_parts parts;
} census_scan;

static census_parts part_of(const filter_term *key, signal_kind signal) {
    term_field field = key->field;
    bool is_summarised = key_is_of_source(key) || field == TERM_SEVERITY || field == TERM_KIND ||
                         field == TERM_STATUS || field == TERM_ENDPOINT ||
                         (field == TERM_TEXT && signal == SIGNAL_SPANS);
    return is_summarised ? PART_SUMMARISED : PART_RAW;
}

/* ---- Counting a column ---- */

/* Neighbouring rows often have the same code, and each addition to one counter would wait for the one before. */
static void count_few_codes(row_selection rows, const uint16_t *codes, size_t code_count, uint32_t *counts) {
    uint16_t copies[FEW_CODES][4];
    memset(copies, 0, code_count * sizeof *copies);
    size_t i = 0;
    for (; i + 4 <= rows.count; i += 4) {
        copies[codes[rows.rows[i]]][0]++;
        copies[codes[rows.rows[i + 1]]][1]++;
        copies[codes[rows.rows[i + 2]]][2]++;
        copies[codes[rows.rows[i + 3]]][3]++;
    }
    for (; i < rows.count; i++) counts[codes[rows.rows[i]]]++;
    for (size_t code = 0; code < code_count; code++)
        counts[code] += (uint32_t)copies[code][0] + copies[code][1] + copies[code][2] + copies[code][3];
}

static void count_rows(row_selection rows, const uint16_t *codes, size_t code_count, uint32_t *counts) {
    if (code_count <= FEW_CODES) {
        count_few_codes(rows, codes, code_count, counts);
        return;
    }
    for (size_t i = 0; i < rows.count; i++) counts[codes[rows.rows[i]]]++;
}

row_counts *census_count_codes(census_worker *w, const divided_block *rows, const uint16_t *codes, size_t code_count,
                               error *err) {
    row_counts *counts = ARENA_ARRAY(&w->scratch, row_counts, code_count);
    uint32_t *selected = ARENA_ARRAY(&w->scratch, uint32_t, 2 * code_count);
    if (!counts || !selected) {
        account_explain(w->scratch.account, err);
        return NULL;
    }
    const aggregate *groups = rows->block->aggregates;
    if (groups) {
        assert(rows->other.count == 0);
        for (size_t i = 0; i < rows->all.count; i++)
            counts[codes[rows->all.rows[i]]].selected += groups[rows->all.rows[i]].count;
        return counts;
    }
    uint32_t *other = selected + code_count;
    count_rows(rows->selected, codes, code_count, selected);
    count_rows(rows->other, codes, code_count, other);
    for (size_t code = 0; code < code_count; code++)
        counts[code] = (row_counts){.selected = selected[code], .other = other[code]};
    return counts;
}

bool census_count_value(census_worker *w, key_tally *tally, value v, row_counts rows, error *err) {
    row_counts_add(&tally->rows, rows);
    census_sink *sink = w->census->plan.sink;
    if (!sink || tally->key->is_closed) return true;
    census_entry entry = {.worker = w->number, .key = tally->key, .value = v, .rows = rows, .worker_rows = w->rows};
    return sink->add(sink, &entry, err);
}

bool census_count_column(census_worker *w, key_tally *tally, const divided_block *rows, const value_column *column,
                         error *err) {
    if (column_is_empty(column)) return true;
    if (!cancel_check(w->census->query->cancel, err)) return false;
    const row_counts *counts = census_count_codes(w, rows, column->codes, column->entry_count, err);
    if (!counts) return false;
    for (size_t code = CODE_ABSENT + 1; code < column->entry_count; code++) {
        if (row_counts_are_none(counts[code])) continue;
        if (!census_count_value(w, tally, column_entry(column, code), counts[code], err)) return false;
    }
    return true;
}

/* ---- Counting a block ---- */

static void free_worker(census_worker *w) {
    matcher_free(&w->selection);
    arena_free(&w->scratch);
    table_free(&w->found);
    table_free(&w->sources);
    buffer_free(&w->path);
    account_free(w->scratch.account, w, sizeof *w);
}

/* Returns the worker of this number, which it makes on first use, or NULL if the memory is refused. */
static census_worker *find_worker(census *c, unsigned number) {
    if (c->workers[number]) return c->workers[number];
    account *memory = c->query->memory;
    census_worker *w = account_realloc(memory, NULL, 0, sizeof *w);
    if (!w) return NULL;
    *w = (census_worker){.census = c, .number = number, .scratch.account = memory, .path.account = memory};
    c->workers[number] = w;
    table_init(&w->found, sizeof(key_tally), memory);
    census_sources_init(w);
    if (c->plan.selection) matcher_init(&w->selection, c->plan.selection->filter, memory, c->query->cancel);
    w->named = ARENA_ARRAY(&w->found.memory, key_tally, c->plan.named_count);
    if (!w->named) return NULL;
    mutex_lock(&c->lock);
    for (size_t i = 0; i < c->plan.named_count; i++) w->named[i].key = census_key_at(c, i);
    mutex_unlock(&c->lock);
    return w;
}

static bool divide(census_worker *w, column_block *b, row_selection rows, divided_block *out, error *err) {
    *out = (divided_block){.block = b, .all = rows, .selected = rows};
    const census_selection *selection = w->census->plan.selection;
    if (!selection) return true;
    if (!block_filter_times(b, selection->from_ns, selection->to_ns, &out->selected, err) ||
        !block_filter(b, &w->selection, &out->selected, err))
        return false;
    uint16_t *other = arena_alloc(b->memory, rows.count * sizeof *other);
    if (!other) return account_fail(b->memory->account, err);
    out->other = selection_subtract(rows, out->selected, other);
    return true;
}

static row_counts count_all(const divided_block *rows) {
    const aggregate *groups = rows->block->aggregates;
    if (!groups) return (row_counts){.selected = rows->selected.count, .other = rows->other.count};
    row_counts all = {0};
    for (size_t i = 0; i < rows->all.count; i++) all.selected += groups[rows->all.rows[i]].count;
    return all;
}

static bool count_block(block_sink *self, unsigned worker, column_block *b, row_selection rows, error *err) {
    const census_scan *s = CONTAINER_OF(self, census_scan, sink);
    const census_plan *plan = &s->census->plan;
    census_worker *w = find_worker(s->census, worker);
    if (!w) return query_no_memory(s->census->query, err);
    divided_block divided;
    if (!divide(w, b, rows, &divided, err)) return false;
    row_counts_add(&w->rows, count_all(&divided));

    for (size_t i = 0; i < plan->named_count; i++) {
        if (!(s->parts & part_of(&plan->named[i], plan->signal))) continue;
        value_column column;
        arena_reset(&w->scratch);
        if (!key_column(b, &plan->named[i], rows, &w->scratch, &column, err) ||
            !census_count_column(w, &w->named[i], &divided, &column, err))
            return false;
    }
    if (!plan->finds_attributes) return true;
    if (s->parts & PART_SUMMARISED && !census_note_sources(w, &divided, err)) return false;
    return s->parts & PART_RAW ? census_count_attributes(w, &divided, err) : true;
}

/* ---- The scans ---- */

static bool make_request(census *c, census_parts parts, block_request *out, error *err) {
    const census_plan *plan = &c->plan;
    const filter_term **keys = ARENA_ARRAY(&c->found.memory, const filter_term *, plan->named_count);
    if (!keys) return query_no_memory(c->query, err);
    *out = (block_request){.keys = keys, .aggregates = AGGREGATES_COUNTS};
    for (size_t i = 0; i < plan->named_count; i++) {
        const filter_term *key = &plan->named[i];
        census_parts part = parts & part_of(key, plan->signal);
        if (part == PART_SUMMARISED) out->fields |= key_column_fields(key);
        if (part == PART_RAW) keys[out->key_count++] = key;
    }
    if (plan->finds_attributes && parts & PART_RAW) {
        out->fields |= BLOCK_OTHER_ATTRIBUTES;
        out->aggregates = AGGREGATES_NONE;
    }
    if (plan->selection) {
        out->fields |= block_filter_fields(plan->selection->filter);
        out->aggregates = AGGREGATES_NONE;
    }
    return true;
}

/* Scans for some parts, and sets the total to the rows that it saw. */
static bool scan_parts(census *c, const scan *rows, census_parts parts, error *err) {
    census_scan s = {.sink.add = count_block, .census = c, .parts = parts};
    block_request request;
    if (!make_request(c, parts, &request, err) || !engine_scan_blocks(c->query->engine, rows, &request, &s.sink, err))
        return false;
    c->total = (row_counts){0};
    for (size_t i = 0; i < COUNT(c->workers); i++) {
        census_worker *w = c->workers[i];
        if (!w) continue;
        if (!census_count_sources(w, err)) return false;
        row_counts_add(&c->total, w->rows);
        w->rows = (row_counts){0};
    }
    return true;
}

static bool scan_all(census *c, error *err) {
    query *q = c->query;
    const census_plan *plan = &c->plan;
    scan rows;
    if (!query_scan(q, plan->signal, query_subject_of(plan->signal), &rows, err)) return false;
    census_parts parts = plan->finds_attributes ? PARTS_BOTH : 0;
    for (size_t i = 0; i < plan->named_count; i++) parts |= part_of(&plan->named[i], plan->signal);
    if (!(parts & PART_RAW) || plan->selection || summary_needs_rows(rows.filter, plan->signal))
        return scan_parts(c, &rows, parts, err);

    /* The total is from the later scan, so rows that arrive between the two cannot lift a count above it. */
    if (!scan_parts(c, &rows, PART_RAW, err)) return false;
    if (parts == PART_RAW && q->caveats.evicted_until_ns <= q->from_ns) return true;
    return scan_parts(c, &rows, PART_SUMMARISED, err);
}

static void add_up_keys(census *c, const census_worker *w) {
    for (size_t i = 0; i < c->plan.named_count; i++) row_counts_add(&w->named[i].key->rows, w->named[i].rows);
    for (size_t i = 0; i < table_count(&w->found); i++) {
        const key_tally *tally = table_at(&w->found, i);
        census_key *key = tally->key;
        row_counts_add(&key->rows, tally->rows);
        key->places |= tally->places;
        key->is_listed |= tally->is_listed;
        if (tally->has_current_name) key->name = table_key(&c->found, key);
    }
}

void census_init(census *c, query *q) {
    *c = (census){.query = q, .keys.account = q->memory};
    mutex_init(&c->lock);
    table_init(&c->found, sizeof(census_key), q->memory);
}

bool census_take(census *c, census_plan plan, error *err) {
    assert(census_key_count(c) == 0);
    query *q = c->query;
    c->plan = plan;
    for (size_t i = 0; i < plan.named_count; i++) {
        census_key *key = ARENA_NEW(&c->found.memory, census_key);
        if (!key || !buffer_write(&c->keys, &key, sizeof(census_key *))) return query_no_memory(q, err);
        key->number = (uint32_t)i;
    }
    if (!scan_all(c, err)) return false;
    for (size_t i = 0; i < COUNT(c->workers); i++) {
        if (!c->workers[i]) continue;
        add_up_keys(c, c->workers[i]);
        free_worker(c->workers[i]);
        c->workers[i] = NULL;
    }
    q->keys_cut |= c->is_cut;
    return true;
}

void census_free(census *c) {
    for (size_t i = 0; i < COUNT(c->workers); i++) {
        if (c->workers[i]) free_worker(c->workers[i]);
    }
    buffer_free(&c->keys);
    table_free(&c->found);
    mutex_destroy(&c->lock);
}

bool census_spell_key(const census *c, const census_key *key, slice *written, error *err) {
    buffer text = {.account = c->query->memory};
    filter_write_key(&text, key->name, query_subject_of(c->plan.signal));
    *written = buffer_slice(&text);
    bool ok = !text.failed && arena_keep(&c->query->results, written);
    buffer_free(&text);
    if (!ok) return query_no_memory(c->query, err);
    return true;
}
