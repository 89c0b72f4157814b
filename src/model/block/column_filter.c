#include "model/block/column_filter.h"

#include "model/block/column_search.h"

/* A loop over all entries takes about as long for so many as the matcher does for one. */
#define ENTRIES_PER_MATCH 16

/* ---- Quick verdicts on all entries. Each function returns false if it has none for the term. ---- */

static bool judge_integers(const value_column *c, const filter_term *term, uint8_t *verdicts) {
    int64_t low, high;
    if (!match_integer_range(term, &low, &high)) return false;
    const int64_t *integers = c->integers;
    for (size_t code = 1, count = c->entry_count; code < count; code++)
        verdicts[code] = ((integers[code] >= low) & (integers[code] <= high)) * VERDICT_YES;
    return true;
}

static bool judge_doubles(const value_column *c, const filter_term *term, uint8_t *verdicts) {
    double low, high;
    if (!match_double_range(term, &low, &high)) return false;
    const double *doubles = c->doubles;
    for (size_t code = 1, count = c->entry_count; code < count; code++)
        verdicts[code] = ((doubles[code] >= low) & (doubles[code] <= high)) * VERDICT_YES;
    return true;
}

static uint64_t load_eight(const char *bytes) {
    uint64_t eight;
    memcpy(&eight, bytes, sizeof eight);
    return eight;
}

/* Rules out the texts of another length, or with other bytes at the end, where ids, paths and addresses differ. */
static bool judge_texts(const value_column *c, const filter_term *term, uint8_t *verdicts) {
    if (term->test != TEST_EQUAL) return false;
    size_t length = term->text.len, compared = MIN(length, sizeof(uint64_t));
    size_t offset = MIN(length, COLUMN_PADDING) - compared; /* So the load from a shorter text ends in the padding. */
    uint64_t sought = 0, mask = 0;
    if (compared) memcpy(&sought, term->text.ptr + offset, compared);
    memset(&mask, UINT8_MAX, compared);
    const char *bytes = c->bytes + offset;
    const uint32_t *ends = c->ends;
    uint32_t start = 0;
    for (size_t code = 1, count = c->entry_count; code < count; code++) {
        uint32_t end = ends[code];
        verdicts[code] = ((end - start == length) & ((load_eight(bytes + start) & mask) == sought)) * VERDICT_MAYBE;
        start = end;
    }
    return true;
}

/* Whether no number can be written so that it passes the term's search. */
static bool rules_out_numbers(const value_column *c, const filter_term *term) {
    if (!term->prefilter || (c->layout != ENTRIES_INTEGERS && c->layout != ENTRIES_DOUBLES)) return false;
    slice alphabet = c->layout == ENTRIES_INTEGERS ? SLICE("-0123456789") : SLICE("-0123456789.e+NaInfity");
    return !prefilter_allows_alphabet(term->prefilter, alphabet);
}

static bool judge_all(const value_column *c, row_selection rows, const filter_term *term, uint8_t *verdicts) {
    if (term->test == TEST_EXISTS || rules_out_numbers(c, term)) {
        memset(verdicts, term->test == TEST_EXISTS ? VERDICT_YES : VERDICT_NO, c->entry_count);
        return true;
    }
    if (rows.count * ENTRIES_PER_MATCH < c->entry_count) return false;
    switch (c->layout) {
    case ENTRIES_INTEGERS: return judge_integers(c, term, verdicts);
    case ENTRIES_DOUBLES: return judge_doubles(c, term, verdicts);
    case ENTRIES_TEXTS: return judge_texts(c, term, verdicts);
    case ENTRIES_VALUES: return false;
    }
    UNREACHABLE();
}

/* ---- The matcher's verdicts ---- */

static uint8_t ask_matcher(const value_column *c, size_t code, matcher *m, const filter_term *term) {
    return match_value(m, term, column_entry(c, code)) ? VERDICT_YES : VERDICT_NO;
}

/* Settles each VERDICT_MAYBE that a selected row has, by going through the entries or the rows, whichever are fewer. */
static void settle(const value_column *c, row_selection rows, matcher *m, const filter_term *term, uint8_t *verdicts) {
    uint8_t *open = memchr(verdicts, VERDICT_MAYBE, c->entry_count);
    if (!open) return;
    if (c->entry_count - 1 <= rows.count) {
        for (uint8_t *end = verdicts + c->entry_count; open; open = memchr(open, VERDICT_MAYBE, (size_t)(end - open))) {
            for (; open < end && *open == VERDICT_MAYBE; open++)
                *open = ask_matcher(c, (size_t)(open - verdicts), m, term);
        }
        return;
    }
    for (size_t i = 0; i < rows.count; i++) {
        size_t code = c->codes[rows.rows[i]];
        if (verdicts[code] == VERDICT_MAYBE) verdicts[code] = ask_matcher(c, code, m, term);
    }
}

/* Turns each verdict into whether it is the one that is wanted. */
static void mark_wanted(uint8_t *verdicts, size_t count, bool wanted) {
    uint8_t sought = wanted ? VERDICT_YES : VERDICT_NO;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        lanes marks = (lanes_load((const char *)verdicts + i) == (signed char)sought) & 1;
        memcpy(verdicts + i, &marks, sizeof marks);
    }
    for (; i < count; i++) verdicts[i] = verdicts[i] == sought;
}

bool column_filter(const value_column *c, row_selection rows, matcher *m, const filter_term *term, bool wanted,
                   arena *memory, uint8_t **passes, error *err) {
    uint8_t *verdicts = arena_alloc(memory, c->entry_count);
    if (!verdicts) return account_fail(memory->account, err);
    if (!judge_all(c, rows, term, verdicts)) {
        memset(verdicts, VERDICT_MAYBE, c->entry_count);
        if (term->prefilter && !column_search(c, rows, term->prefilter, m->cancel, memory, verdicts, err)) return false;
    }
    verdicts[CODE_ABSENT] = VERDICT_NO;
    settle(c, rows, m, term, verdicts);
    mark_wanted(verdicts, c->entry_count, wanted);
    *passes = verdicts;
    return true;
}
