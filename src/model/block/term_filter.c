/* Every select_ function here does what term_filter does, for some of the fields. */
#include "model/block/term_filter.h"

#include "model/block/column_filter.h"
#include "model/block/key_column.h"
#include "model/block/range_filter.h"

#define no_memory(t, err) account_fail((t)->scratch->account, err)

/* `passes` has `code_count` items. In most blocks a narrow filter keeps no row, and its negation all. */
static void keep_by_code(row_selection *rows, const uint16_t *codes, const uint8_t *passes, size_t code_count,
                         uint16_t *out) {
    if (!memchr(passes, true, code_count)) {
        rows->count = 0;
    } else if (memchr(passes, false, code_count)) {
        *rows = selection_by_code(*rows, codes, passes, out);
    }
}

static bool test_entries(const term_request *t, const value_column *c, row_selection rows, uint8_t **passes,
                         error *err) {
    return column_filter(c, rows, t->matcher, t->term, t->wanted, t->scratch, passes, err);
}

static bool select_by_column(const term_request *t, const value_column *c, row_selection *rows, uint16_t *out,
                             error *err) {
    uint8_t *passes;
    if (!test_entries(t, c, *rows, &passes, err)) return false;
    keep_by_code(rows, c->codes, passes, c->entry_count, out);
    return true;
}

static bool select_by_value(const term_request *t, row_selection *rows, uint16_t *out, error *err) {
    value_column values;
    return key_column(t->block, t->term, *rows, t->scratch, &values, err) &&
           select_by_column(t, &values, rows, out, err);
}

/* A log without a body is searched in its event name, and a row that has neither as an empty text. */
static bool select_by_words(const term_request *t, row_selection *rows, uint16_t *out, error *err) {
    column_block *b = t->block;
    if (!block_load(b, BLOCK_TEXT | BLOCK_EVENT_NAME, err)) return false;
    value_column names = b->signal == SIGNAL_LOGS ? b->event_name : column_of_nothing();
    uint8_t *in_text, *in_name;
    if (!test_entries(t, &b->text, *rows, &in_text, err) || !test_entries(t, &names, *rows, &in_name, err))
        return false;
    in_name[CODE_ABSENT] = match_value(t->matcher, t->term, value_of_string(SLICE(""))) == t->wanted;
    const uint16_t *texts = b->text.codes;
    if (column_is_empty(&names)) {
        in_text[CODE_ABSENT] = in_name[CODE_ABSENT];
        keep_by_code(rows, texts, in_text, b->text.entry_count, out);
    } else {
        KEEP_IF(rows, out, texts[row] != CODE_ABSENT ? in_text[texts[row]] : in_name[names.codes[row]]);
    }
    return true;
}

static bool select_by_source(const term_request *t, row_selection *rows, uint16_t *out, error *err) {
    column_block *b = t->block;
    if (!block_load(b, BLOCK_SOURCE, err)) return false;
    uint8_t *passes = arena_alloc(t->scratch, b->source_count);
    if (!passes) return no_memory(t, err);
    for (size_t code = 1; code < b->source_count; code++)
        passes[code] = match_source(t->matcher, t->term, b->sources[code]) == t->wanted;
    passes[CODE_ABSENT] = passes[b->source_codes[0]]; /* No row has that code, so it is made to agree with one. */
    keep_by_code(rows, b->source_codes, passes, b->source_count, out);
    return true;
}

static bool keeps_example(const term_request *t, record example) {
    return match_term(t->matcher, t->term, &(match_item){.record = &example}) == t->wanted;
}

/* A kind, a status and a severity have few values, so each is tried on a record that has nothing else. */
static bool select_by_trait(const term_request *t, row_selection *rows, uint16_t *out, error *err) {
    column_block *b = t->block;
    if (!block_load(b, key_column_fields(t->term), err)) return false;
    uint8_t passes[UINT8_MAX + 1] = {0};
    if (t->term->field == TERM_STATUS) {
        for (unsigned both = 0; both < 8; both++)
            passes[both] = keeps_example(t, (record){.status_code = both >> 1 & 3, .failed = both & 1});
        const uint8_t *codes = b->status_code, *failed = b->failed;
        KEEP_IF(rows, out, passes[(uint8_t)(codes[row] << 1 | failed[row])]);
    } else if (t->term->field == TERM_KIND) {
        for (unsigned kind = 0; kind < 8; kind++) passes[kind] = keeps_example(t, (record){.kind = kind & 7});
        const uint8_t *kinds = b->kind;
        KEEP_IF(rows, out, passes[kinds[row]]);
    } else {
        for (uint8_t severity = 0; severity <= SEVERITY_MAX; severity++)
            passes[severity] = keeps_example(t, (record){.severity = severity});
        const uint8_t *severities = b->severity;
        KEEP_IF(rows, out, passes[severities[row]]);
    }
    return true;
}

static bool select_by_duration(const term_request *t, row_selection *rows, uint16_t *out, error *err) {
    column_block *b = t->block;
    int64_t low = t->term->low, high = t->term->high;
    bool wanted = t->wanted, matches_all = t->term->test == TEST_EXISTS;
    if (matches_all || low > block_longest_ns(b)) {
        if (matches_all != wanted) rows->count = 0;
        return true;
    }
    if (!block_load(b, BLOCK_DURATION, err)) return false;
    *rows = range_filter(*rows, b->duration_ns, (integer_range){low, high}, wanted, out);
    return true;
}

/* `field` is BLOCK_TRACE, BLOCK_SPAN or BLOCK_PARENT. */
static bool select_by_ids(const term_request *t, block_fields field, row_selection *rows, uint16_t *out, error *err) {
    column_block *b = t->block;
    if (!block_load(b, field, err)) return false;
    if (field == BLOCK_TRACE) {
        KEEP_IF(rows, out, match_trace_id(t->term, &b->trace[row]) == t->wanted);
    } else {
        const span_id *ids = field == BLOCK_SPAN ? b->span : b->parent;
        KEEP_IF(rows, out, match_span_id(t->term, &ids[row]) == t->wanted);
    }
    return true;
}

static bool select_by_id(const term_request *t, row_selection *rows, uint16_t *out, error *err) {
    return select_by_ids(t, key_column_fields(t->term), rows, out, err);
}

/* ---- What only records have ---- */

typedef bool record_test(const term_request *t, const record *row);

/* The block's records must be open. */
static bool select_by_records(const term_request *t, record_test *matches, row_selection *rows, uint16_t *out,
                              error *err) {
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const record *row = block_record(t->block, rows->rows[i]);
        if (!row) return no_memory(t, err);
        out[kept] = rows->rows[i];
        kept += matches(t, row) == t->wanted;
    }
    *rows = (row_selection){out, kept};
    return true;
}

static bool matches_record(const term_request *t, const record *row) {
    return match_term(t->matcher, t->term, &(match_item){.source = row->source, .record = row});
}

static bool select_by_issue(const term_request *t, row_selection *rows, uint16_t *out, error *err) {
    assert(t->wanted);
    column_block *b = t->block;
    block_fields fields = key_column_fields(t->term);
    attribute_set attributes = ATTRIBUTES_ALL;
    if (b->signal == SIGNAL_SPANS) { /* A span's exceptions are among its events. */
        fields &= ~(block_fields)BLOCK_OTHER_ATTRIBUTES;
        attributes = 0;
        if (!block_load(b, BLOCK_EXTRA, err)) return false;
        KEEP_IF(rows, out, b->extra.codes[row] != CODE_ABSENT);
        if (rows->count == 0) return true;
    }
    return block_open_records(b, fields, attributes, err) && select_by_records(t, matches_record, rows, out, err);
}

/* ---- A search in every field, which turns down the rows that match one place after another ---- */

static bool matches_an_attribute(const term_request *t, const record *row) {
    for (size_t i = 0; i < row->attribute_count; i++) {
        if (match_value(t->matcher, t->term, row->attributes[i]->value)) return true;
    }
    return false;
}

static bool reject_by_events(const term_request *t, row_selection *rows, uint16_t *out, error *err) {
    enum { UNTESTED = 2 };
    if (!block_load(t->block, BLOCK_EXTRA, err)) return false;
    const value_column *extras = &t->block->extra;
    if (column_is_empty(extras)) return true;
    uint8_t *passes = arena_alloc(t->scratch, extras->entry_count);
    if (!passes) return no_memory(t, err);
    memset(passes, UNTESTED, extras->entry_count);
    passes[CODE_ABSENT] = true;
    for (size_t i = 0; i < rows->count; i++) {
        size_t code = extras->codes[rows->rows[i]];
        if (passes[code] == UNTESTED)
            passes[code] = !match_events(t->matcher, t->term, value_data(column_entry(extras, code)));
    }
    *rows = selection_by_code(*rows, extras->codes, passes, out);
    return true;
}

static bool reject_by_any_id(const term_request *t, row_selection *rows, uint16_t *out, error *err) {
    if (t->term->id_size == sizeof(trace_id)) return select_by_ids(t, BLOCK_TRACE, rows, out, err);
    if (t->term->id_size != sizeof(span_id)) return true;
    if (!select_by_ids(t, BLOCK_SPAN, rows, out, err)) return false;
    return t->block->signal != SIGNAL_SPANS || select_by_ids(t, BLOCK_PARENT, rows, out, err);
}

static bool select_by_anything(const term_request *t, row_selection *rows, uint16_t *out, error *err) {
    assert(!t->wanted);
    column_block *b = t->block;
    if (!select_by_source(t, rows, out, err) || !reject_by_any_id(t, rows, out, err)) return false;
    if (rows->count && !select_by_words(t, rows, out, err)) return false;
    for (size_t i = 0; i < b->attribute_count && rows->count; i++) {
        value_column values;
        arena_reset(t->scratch);
        if (!block_load_attribute(b, i, &values, err) || !select_by_column(t, &values, rows, out, err)) return false;
    }
    if (rows->count && b->signal == SIGNAL_SPANS && !reject_by_events(t, rows, out, err)) return false;
    if (rows->count == 0 || !block_may_have_other(b, NULL)) return true;
    return block_open_records(b, BLOCK_OTHER_ATTRIBUTES, 0, err) &&
           select_by_records(t, matches_an_attribute, rows, out, err);
}

/* ---- Choosing among those ---- */

typedef struct {
    bool (*select)(const term_request *t, row_selection *rows, uint16_t *out, error *err);
    unsigned cost;
    enum { KEEPS_EITHER, KEEPS_MATCHES, KEEPS_OTHERS } keeps;
} term_method;

static term_method method_of(const filter_term *term) {
    switch (term->field) {
    case TERM_RESOURCE_ATTRIBUTE:
    case TERM_SERVICE:
    case TERM_SCOPE: return (term_method){.select = select_by_source, .cost = 0};
    case TERM_KIND:
    case TERM_STATUS:
    case TERM_SEVERITY: return (term_method){.select = select_by_trait, .cost = 0};
    case TERM_DURATION: return (term_method){.select = select_by_duration, .cost = 1};
    case TERM_TRACE_ID:
    case TERM_SPAN_ID:
    case TERM_PARENT_ID: return (term_method){.select = select_by_id, .cost = 1};
    case TERM_ENDPOINT:
    case TERM_EVENT: return (term_method){.select = select_by_value, .cost = 1};
    case TERM_ATTRIBUTE:
    case TERM_RECORD_ATTRIBUTE: return (term_method){.select = select_by_value, .cost = 2};
    case TERM_TEXT: return (term_method){.select = select_by_value, .cost = 3};
    case TERM_WORDS: return (term_method){.select = select_by_words, .cost = 3};
    case TERM_ANY: return (term_method){.select = select_by_anything, .cost = TERM_COST_MAX, .keeps = KEEPS_OTHERS};
    case TERM_ISSUE: return (term_method){.select = select_by_issue, .cost = TERM_COST_MAX, .keeps = KEEPS_MATCHES};
    }
    UNREACHABLE();
}

unsigned term_filter_cost(const filter_term *term) { return method_of(term).cost; }

bool term_filter_can_keep(const filter_term *term, bool wanted) {
    term_method method = method_of(term);
    return method.keeps == KEEPS_EITHER || (method.keeps == KEEPS_MATCHES) == wanted;
}

bool term_filter(const term_request *t, row_selection *rows, uint16_t *out, error *err) {
    arena_reset(t->scratch);
    return method_of(t->term).select(t, rows, out, err) && matcher_check(t->matcher, err);
}
