#include "query/scan/extraction.h"

#include "base/regex.h"
#include "model/block/column_search.h"

struct extraction {
    const query *query;
    regex *pattern;
    prefilter needs;
};

bool extraction_create(const query *q, slice pattern, extraction **out, error *err) {
    extraction *x = account_realloc(q->memory, NULL, 0, sizeof *x);
    if (!x) return query_no_memory(q, err);
    x->query = q;
    if (!regex_compile(pattern, q->memory, q->cancel, &x->pattern, err)) {
        account_free(q->memory, x, sizeof *x);
        return false;
    }
    buffer words = {.account = q->memory};
    prefilter_of_regex(pattern, &x->needs, &words);
    buffer_free(&words);
    *out = x;
    return true;
}

void extraction_destroy(extraction *x) {
    if (!x) return;
    regex_free(x->pattern);
    account_free(x->query->memory, x, sizeof *x);
}

#define RECENT_BITS 10

/* A column under way. Texts differ far more often than what is taken from them, so equal values share an entry. */
typedef struct {
    value *values;
    size_t entry_count;
    uint16_t *code_of_text; /* It has an item for each entry of the texts. */
    uint16_t recent[1 << RECENT_BITS];
} captured_values;

static uint16_t code_of_capture(captured_values *c, slice captured) {
    if (!captured.ptr) return CODE_ABSENT;
    uint16_t *recent = &c->recent[hash_bytes(captured) >> (64 - RECENT_BITS)];
    if (*recent != CODE_ABSENT && slice_equal(value_data(c->values[*recent]), captured)) return *recent;
    c->values[c->entry_count] = value_of_string(captured);
    *recent = (uint16_t)c->entry_count++;
    return *recent;
}

static captured_values *start_columns(size_t count, size_t text_count, arena *memory) {
    captured_values *made = ARENA_ARRAY(memory, captured_values, count);
    for (size_t i = 0; made && i < count; i++) {
        made[i].values = arena_alloc(memory, text_count * sizeof(value));
        made[i].code_of_text = ARENA_ARRAY(memory, uint16_t, text_count);
        if (!made[i].values || !made[i].code_of_text) return NULL;
        made[i].values[CODE_ABSENT] = (value){0};
        made[i].entry_count = 1;
    }
    return made;
}

bool extraction_apply(extraction *x, const value_column *texts, row_selection rows, size_t block_rows,
                      const extracted_column *wanted, size_t count, arena *memory, error *err) {
    captured_values *made = start_columns(count, texts->entry_count, memory);
    uint8_t *verdicts = arena_alloc(memory, texts->entry_count);
    if (!made || !verdicts) return query_no_memory(x->query, err);
    memset(verdicts, VERDICT_MAYBE, texts->entry_count);
    if (!column_search(texts, rows, &x->needs, x->query->cancel, memory, verdicts, err)) return false;

    verdicts[CODE_ABSENT] = VERDICT_NO;
    for (size_t i = 0; i < rows.count; i++) {
        size_t code = texts->codes[rows.rows[i]];
        if (verdicts[code] == VERDICT_NO) continue;
        verdicts[code] = VERDICT_NO; /* From now on that means that it has been dealt with. */
        slice groups[REGEX_GROUPS_MAX + 1];
        if (!regex_capture(x->pattern, value_string(column_entry(texts, code)), groups)) continue;
        for (size_t k = 0; k < count; k++)
            made[k].code_of_text[code] = code_of_capture(&made[k], groups[wanted[k].capture]);
    }

    for (size_t k = 0; k < count; k++) {
        uint16_t *codes = ARENA_ARRAY(memory, uint16_t, block_rows);
        if (!codes) return query_no_memory(x->query, err);
        for (size_t i = 0; i < rows.count; i++) codes[rows.rows[i]] = made[k].code_of_text[texts->codes[rows.rows[i]]];
        *wanted[k].out = (value_column){
            .codes = codes, .entry_count = made[k].entry_count, .layout = ENTRIES_VALUES, .values = made[k].values};
    }
    return regex_ok(x->pattern, err);
}
