/* builder.h: builds the conditions that the program adds to a filter, with no text to print, quote and parse.
 *
 *     filter_builder b = {.memory = memory};
 *     const filter_node *failed = filter_build_compare(&b, TERM_STATUS, TEST_EQUAL, STATUS_ERROR);
 *     const filter_node *of_cart = filter_build_equal(&b, filter_field(TERM_SERVICE), SLICE("cart"));
 *     const filter_node *both = filter_build_and(&b, failed, of_cart);
 *     if (!filter_builder_ok(&b, err) || !filter_narrow(f, both, memory, err)) return false;
 *
 * A condition never changes once it is built, so it can be used in many others and in many filters. NULL stands for no
 * condition at all, which lets a loop start from NULL and join one condition after another. As with a buffer, the first
 * failure is remembered, and the caller checks once at the end. */
#pragma once

#include "model/filter/filter.h"

/* Set `memory` and leave the rest zero. The conditions live in that arena, with copies of the values given. */
typedef struct {
    arena *memory;
    bool failed;
    error failure;
} filter_builder;

/* Fails if memory ran out, or if a value did not suit its field. No condition may then be used. */
bool filter_builder_ok(const filter_builder *b, error *err);

/* Records that memory ran out, for a caller that could not put together a value for the builder. */
void filter_builder_fail(filter_builder *b);

/* What a term looks at. The field must be one that the filter's subject has. */
typedef struct {
    term_field field;
    slice name; /* Only an attribute needs one. The condition borrows it. */
} filter_key;

static inline filter_key filter_field(term_field field) { return (filter_key){.field = field}; }
static inline filter_key filter_key_of(const filter_term *term) {
    return (filter_key){.field = term->field, .name = term->key};
}

/* ---- Terms. Each comment gives the spelling that means the same. ---- */

/* KEY:* */
const filter_node *filter_build_exists(filter_builder *b, filter_key key);

/* KEY:"TEXT". Every character of the text stands for itself. */
const filter_node *filter_build_equal(filter_builder *b, filter_key key, slice text);

/* KEY:PATTERN. A star in the pattern stands for any text. */
const filter_node *filter_build_pattern(filter_builder *b, filter_key key, slice pattern);

/* @regex.KEY:"PATTERN", or @regex:"PATTERN" for the field TERM_WORDS. */
const filter_node *filter_build_regex(filter_builder *b, filter_key key, slice pattern);

/* FIELD:NUMBER, FIELD:>=NUMBER and so on, where `test` is TEST_EQUAL or a comparison. The number is a span_kind, a
 * span_status, a duration in nanoseconds or a severity number. */
const filter_node *filter_build_compare(filter_builder *b, term_field field, term_test test, int64_t number);

/* KEY:>=NUMBER and so on, for a key that takes free text. `test` is a comparison, and the number is finite. */
const filter_node *filter_build_compare_key(filter_builder *b, filter_key key, term_test test, double number);

/* trace_id:ID, span_id:ID and @issue:ID. */
const filter_node *filter_build_trace(filter_builder *b, const trace_id *id);
const filter_node *filter_build_span(filter_builder *b, const span_id *id);
const filter_node *filter_build_issue(filter_builder *b, uint64_t id);

/* ---- Operators. A NULL operand is left out. ---- */

const filter_node *filter_build_not(filter_builder *b, const filter_node *operand);
const filter_node *filter_build_and(filter_builder *b, const filter_node *left, const filter_node *right);
const filter_node *filter_build_or(filter_builder *b, const filter_node *left, const filter_node *right);

/* Makes a parsed filter match only the rows that also meet the condition, which may be NULL. Call it at most once for a
 * filter. What it adds lives in `memory` and borrows from the condition. A condition of more than FILTER_MAX_TERMS
 * terms is ERR_LIMIT. */
bool filter_narrow(filter *f, const filter_node *condition, arena *memory, error *err);
