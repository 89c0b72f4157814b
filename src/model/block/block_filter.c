#include "model/block/block_filter.h"

#include "model/block/key_column.h"
#include "model/filter/key.h"

/* Keeps the rows of the selection `*narrowed` for which an expression of `row` holds, and writes them to `out`. Like
 * the loops of column.c, it has no branch to mispredict. */
#define KEEP_IF(narrowed, out, condition)                                                                              \
    do {                                                                                                               \
        size_t kept_ = 0;                                                                                              \
        for (const uint16_t *next_ = (narrowed)->rows, *end_ = next_ + (narrowed)->count; next_ < end_; next_++) {     \
            uint16_t row = *next_;                                                                                     \
            (out)[kept_] = row;                                                                                        \
            kept_ += (condition);                                                                                      \
        }                                                                                                              \
        *(narrowed) = (row_selection){out, kept_};                                                                     \
    } while (0)

/* Every select_ function below narrows `*rows`, and writes them to `out`, which may be where they were. */
typedef struct {
    column_block *block;
    matcher *matcher;
    arena scratch; /* It holds what one term needs. */
} selector;

#define no_memory(s, err) account_fail((s)->scratch.account, err)

block_fields block_filter_fields(const filter *f) {
    block_fields fields = 0;
    for (size_t i = 0; i < f->term_count; i++) fields |= key_column_fields(f->terms[i]);
    return fields;
}

/* ---- Terms ---- */

/* Returns whether each entry that a selected row has passes the term's test, or NULL without memory. */
static uint8_t *test_entries(selector *s, const filter_term *term, const value_column *c, row_selection rows) {
    enum { UNTESTED = 2 };
    uint8_t *passes = arena_alloc(&s->scratch, c->entry_count);
    if (!passes) return NULL;
    memset(passes, UNTESTED, c->entry_count);
    passes[CODE_ABSENT] = false;
    if (c->entry_count <= rows.count) {
        for (size_t code = 1; code < c->entry_count; code++)
            passes[code] = match_value(s->matcher, term, column_entry(c, code));
        return passes;
    }
    for (size_t i = 0; i < rows.count; i++) {
        size_t code = c->codes[rows.rows[i]];
        if (passes[code] == UNTESTED) passes[code] = match_value(s->matcher, term, column_entry(c, code));
    }
    return passes;
}

static bool select_by_value(selector *s, const filter_term *term, row_selection *rows, uint16_t *out, error *err) {
    value_column values;
    if (!key_column(s->block, term, *rows, &s->scratch, &values, err)) return false;
    const uint8_t *passes = test_entries(s, term, &values, *rows);
    if (!passes) return no_memory(s, err);
    *rows = selection_by_code(*rows, values.codes, passes, out);
    return true;
}

/* A log without a body is searched in its event name, and a row that has neither as an empty text. */
static bool select_by_words(selector *s, const filter_term *term, row_selection *rows, uint16_t *out, error *err) {
    column_block *b = s->block;
    if (!block_load(b, key_column_fields(term), err)) return false;
    value_column names = b->signal == SIGNAL_LOGS ? b->event_name : column_of_nothing();
    const uint8_t *in_text = test_entries(s, term, &b->text, *rows);
    uint8_t *in_name = test_entries(s, term, &names, *rows);
    if (!in_text || !in_name) return no_memory(s, err);
    in_name[CODE_ABSENT] = match_value(s->matcher, term, value_of_string(SLICE("")));
    const uint16_t *texts = b->text.codes;
    KEEP_IF(rows, out, texts[row] != CODE_ABSENT ? in_text[texts[row]] : in_name[names.codes[row]]);
    return true;
}

static bool select_by_source(selector *s, const filter_term *term, row_selection *rows, uint16_t *out, error *err) {
    column_block *b = s->block;
    if (!block_load(b, BLOCK_SOURCE, err)) return false;
    uint8_t *passes = ARENA_ARRAY(&s->scratch, uint8_t, b->source_count);
    if (!passes) return no_memory(s, err);
    for (size_t code = 1; code < b->source_count; code++)
        passes[code] = match_source(s->matcher, term, b->sources[code]);
    *rows = selection_by_code(*rows, b->source_codes, passes, out);
    return true;
}

static bool matches_example(selector *s, const filter_term *term, record example) {
    return match_term(s->matcher, term, &(match_item){.record = &example});
}

/* A kind, a status and a severity have few values, so each is tried on a record that has nothing else. */
static bool select_by_trait(selector *s, const filter_term *term, row_selection *rows, uint16_t *out, error *err) {
    column_block *b = s->block;
    if (!block_load(b, key_column_fields(term), err)) return false;
    uint8_t passes[UINT8_MAX + 1] = {0};
    if (term->field == TERM_STATUS) {
        for (unsigned both = 0; both < 8; both++)
            passes[both] = matches_example(s, term, (record){.status_code = both >> 1 & 3, .failed = both & 1});
        KEEP_IF(rows, out, passes[(uint8_t)(b->status_code[row] << 1 | b->failed[row])]);
    } else if (term->field == TERM_KIND) {
        for (unsigned kind = 0; kind < 8; kind++) passes[kind] = matches_example(s, term, (record){.kind = kind & 7});
        KEEP_IF(rows, out, passes[b->kind[row]]);
    } else {
        for (uint8_t severity = 0; severity <= SEVERITY_MAX; severity++)
            passes[severity] = matches_example(s, term, (record){.severity = severity});
        KEEP_IF(rows, out, passes[b->severity[row]]);
    }
    return true;
}

static bool select_by_duration(selector *s, const filter_term *term, row_selection *rows, uint16_t *out, error *err) {
    column_block *b = s->block;
    if (term->test == TEST_EXISTS) return true;
    int64_t low = term->low, high = term->high;
    if (low > block_longest_ns(b)) {
        rows->count = 0;
        return true;
    }
    if (!block_load(b, BLOCK_DURATION, err)) return false;
    const int64_t *durations_ns = b->duration_ns;
    KEEP_IF(rows, out, (durations_ns[row] >= low) & (durations_ns[row] <= high));
    return true;
}

static bool select_by_id(selector *s, const filter_term *term, row_selection *rows, uint16_t *out, error *err) {
    column_block *b = s->block;
    if (!block_load(b, key_column_fields(term), err)) return false;
    if (term->field == TERM_TRACE_ID) {
        KEEP_IF(rows, out, match_trace_id(term, &b->trace[row]));
    } else {
        const span_id *ids = term->field == TERM_SPAN_ID ? b->span : b->parent;
        KEEP_IF(rows, out, match_span_id(term, &ids[row]));
    }
    return true;
}

/* This is for terms that look at much of a row at once. */
static bool select_by_record(selector *s, const filter_term *term, row_selection *rows, uint16_t *out, error *err) {
    column_block *b = s->block;
    block_fields fields = key_column_fields(term);
    attribute_set attributes = ATTRIBUTES_ALL;
    if (term->field == TERM_ISSUE && b->signal == SIGNAL_SPANS) { /* A span's exceptions are among its events. */
        fields &= ~(block_fields)BLOCK_OTHER_ATTRIBUTES;
        attributes = 0;
        if (!block_load(b, BLOCK_EXTRA, err)) return false;
        KEEP_IF(rows, out, b->extra.codes[row] != CODE_ABSENT);
        if (rows->count == 0) return true;
    }
    if (!block_open_records(b, fields, attributes, err)) return false;
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        out[kept] = rows->rows[i];
        const record *row = block_record(b, rows->rows[i]);
        if (!row) return no_memory(s, err);
        kept += match_term(s->matcher, term, &(match_item){.source = row->source, .record = row});
    }
    *rows = (row_selection){out, kept};
    return true;
}

typedef bool term_selector(selector *s, const filter_term *term, row_selection *rows, uint16_t *out, error *err);

/* How a term is decided, and a rank of what that costs for each row. */
typedef struct {
    term_selector *select;
    unsigned cost;
} term_method;

#define COST_MAX 4

static term_method method_of(const filter_term *term) {
    switch (term->field) {
    case TERM_RESOURCE_ATTRIBUTE:
    case TERM_SERVICE:
    case TERM_SCOPE: return (term_method){select_by_source, 0};
    case TERM_KIND:
    case TERM_STATUS:
    case TERM_SEVERITY: return (term_method){select_by_trait, 0};
    case TERM_DURATION: return (term_method){select_by_duration, 1};
    case TERM_TRACE_ID:
    case TERM_SPAN_ID:
    case TERM_PARENT_ID: return (term_method){select_by_id, 1};
    case TERM_ENDPOINT:
    case TERM_EVENT: return (term_method){select_by_value, 1};
    case TERM_ATTRIBUTE:
    case TERM_RECORD_ATTRIBUTE: return (term_method){select_by_value, 2};
    case TERM_TEXT: return (term_method){select_by_value, 3};
    case TERM_WORDS: return (term_method){select_by_words, 3};
    case TERM_ANY:
    case TERM_ISSUE: return (term_method){select_by_record, COST_MAX};
    }
    UNREACHABLE();
}

/* ---- The tree ---- */

static unsigned cost_of(const filter_node *node) {
    unsigned cost = node->kind == NODE_TERM ? method_of(node->term).cost : 0;
    for (const filter_node *operand = node->first; operand; operand = operand->next) {
        unsigned own = cost_of(operand);
        cost = MAX(cost, own);
    }
    return cost;
}

static bool select_node(selector *s, const filter_node *node, row_selection *rows, uint16_t *out, error *err);

/* Keeps the rows that the node does not match. */
static bool reject_node(selector *s, const filter_node *node, row_selection *rows, uint16_t *out, error *err) {
    buffer room = {.account = s->scratch.account};
    row_selection matched = *rows;
    uint16_t *matched_rows = buffer_extend(&room, rows->count * sizeof *matched_rows);
    bool ok = buffer_ok(&room, err) && select_node(s, node, &matched, matched_rows, err);
    if (ok) *rows = selection_subtract(*rows, matched, out);
    buffer_free(&room);
    return ok;
}

typedef bool node_selector(selector *s, const filter_node *node, row_selection *rows, uint16_t *out, error *err);

/* Narrows the rows by each operand in turn, the cheapest first. */
static bool narrow_by_operands(selector *s, const filter_node *node, node_selector *narrow, row_selection *rows,
                               uint16_t *out, error *err) {
    for (unsigned cost = 0; cost <= COST_MAX; cost++) {
        for (const filter_node *operand = node->first; operand && rows->count; operand = operand->next) {
            if (cost_of(operand) == cost && !narrow(s, operand, rows, out, err)) return false;
        }
    }
    return true;
}

/* The rows that some operand matches are all but those that every operand rejects. */
static bool select_any_operand(selector *s, const filter_node *node, row_selection *rows, uint16_t *out, error *err) {
    buffer room = {.account = s->scratch.account};
    row_selection rejected = *rows;
    uint16_t *rejected_rows = buffer_extend(&room, rows->count * sizeof *rejected_rows);
    bool ok = buffer_ok(&room, err) && narrow_by_operands(s, node, reject_node, &rejected, rejected_rows, err);
    if (ok) *rows = selection_subtract(*rows, rejected, out);
    buffer_free(&room);
    return ok;
}

static bool select_node(selector *s, const filter_node *node, row_selection *rows, uint16_t *out, error *err) {
    switch (node->kind) {
    case NODE_TERM:
        arena_reset(&s->scratch);
        return method_of(node->term).select(s, node->term, rows, out, err) && matcher_check(s->matcher, err);
    case NODE_NOT: return reject_node(s, node->first, rows, out, err);
    case NODE_AND: return narrow_by_operands(s, node, select_node, rows, out, err);
    case NODE_OR: return select_any_operand(s, node, rows, out, err);
    }
    UNREACHABLE();
}

/* Returns room in the block for a selection of so many rows, or NULL. */
static uint16_t *room_for(column_block *b, const row_selection *rows, error *err) {
    uint16_t *room = arena_alloc(b->memory, rows->count * sizeof *room);
    if (!room) account_explain(b->memory->account, err);
    return room;
}

bool block_filter(column_block *b, matcher *m, row_selection *rows, error *err) {
    if (!m->filter->root || rows->count == 0) return true;
    uint16_t *out = room_for(b, rows, err);
    if (!out) return false;
    selector s = {.block = b, .matcher = m, .scratch.account = b->memory->account};
    bool ok = select_node(&s, m->filter->root, rows, out, err);
    arena_free(&s.scratch);
    return ok;
}

bool block_filter_times(column_block *b, int64_t from_ns, int64_t to_ns, row_selection *rows, error *err) {
    if (b->max_ns < from_ns || b->min_ns >= to_ns) rows->count = 0;
    if (rows->count == 0 || (b->min_ns >= from_ns && b->max_ns < to_ns)) return true;
    uint16_t *out = room_for(b, rows, err);
    if (!out || !block_load(b, BLOCK_TIME, err)) return false;
    const int64_t *times_ns = b->time_ns;
    KEEP_IF(rows, out, (times_ns[row] >= from_ns) & (times_ns[row] < to_ns));
    return true;
}

bool block_filter_role(column_block *b, span_role role, row_selection *rows, error *err) {
    if (role == ROLE_NONE || rows->count == 0) return true;
    assert(b->signal == SIGNAL_SPANS);
    uint16_t *out = room_for(b, rows, err);
    if (!out || !block_load(b, BLOCK_KIND | BLOCK_ENTRY, err)) return false;
    const uint16_t *entries = b->entry.codes;
    const uint8_t *kinds = b->kind;
    bool wants_servers = role == ROLE_ENDPOINT;
    KEEP_IF(rows, out, (entries[row] != CODE_ABSENT) & ((kinds[row] == KIND_SERVER) == wants_servers));
    return true;
}
