/* Translates a filter into a loose SQL condition. DuckDB skips row groups by their statistics and tests a dictionary
 * once, so it is far quicker than we are at discarding rows.
 *
 * A condition here only has to be true of every match. A put_ function that returns false has no such condition, and
 * its caller discards what it wrote. */
#include <inttypes.h>
#include <math.h>

#include "model/filter/key.h"
#include "store/segment/read/reader_internal.h"

/* A longer list costs DuckDB more to plan than it saves. */
#define SOURCES_LISTED_MAX 128

static bool put_range(const filter_term *term, const char *column, buffer *sql) {
    buffer_printf(sql, "%s <= %" PRId64, column, term->high);
    /* A negative duration counts as 0, so a bound of 0 must not rule it out. */
    if (term->low > 0) buffer_printf(sql, " AND %s >= %" PRId64, column, term->low);
    return true;
}

static bool put_id(const segment_reader *r, const filter_term *term, column_id column, buffer *sql) {
    if (!(r->summary.columns >> column & 1)) return buffer_text(sql, "false");
    buffer_printf(sql, "%s = ", column_definitions[column].name);
    if (column != COLUMN_TRACE) return buffer_printf(sql, "%" PRIu64 "::UBIGINT", big_endian_load(term->id));
    buffer_byte(sql, '\'');
    text_put_hex(sql, (slice){(const char *)term->id, term->id_size});
    return buffer_text(sql, "'::UUID");
}

static void put_value_test(const filter_term *term, value_type type, buffer *sql) {
    static const char *const operators[] = {
        [TEST_EQUAL] = "=", [TEST_LESS] = "<", [TEST_AT_MOST] = "<=", [TEST_AT_LEAST] = ">=", [TEST_GREATER] = ">"};
    bool whole = term->is_number && fabsl(term->number) < 0x1p63L && term->number == floorl(term->number);
    if (type == VALUE_STRING && term->test == TEST_EQUAL && !slice_contains(term->text, SLICE("\0"))) {
        buffer_text(sql, " = ");
        ddb_quote(sql, term->text);
    } else if (type == VALUE_INT && whole && operators[term->test]) {
        buffer_printf(sql, " %s %" PRId64, operators[term->test], (int64_t)term->number);
    } else {
        buffer_text(sql, " IS NOT NULL");
    }
}

static void put_columns(const filter_term *term, const summary_key *key, buffer *sql) {
    for (size_t t = 0; t < ATTRIBUTE_COLUMN_TYPES; t++) {
        value_type type = attribute_column_types[t];
        if (!(key->stored >> type & 1)) continue;
        buffer_text(sql, " OR \"");
        attribute_column_name(sql, key->key.name, type);
        buffer_byte(sql, '"');
        put_value_test(term, type, sql);
    }
}

static bool put_attribute(segment_reader *r, const filter_term *term, buffer *sql) {
    const summary *s = &r->summary;
    if (r->feed.scan->filter->subject == FILTER_EXCEPTIONS || prune_matches_a_source(r, term)) return false;
    buffer_text(sql, "false");
    for (const summary_key *key = s->keys; key < s->keys + s->key_count; key++) {
        if (key_is_named(term, key->key.name)) put_columns(term, key, sql);
    }
    const summary_key *found = r->term_keys[term->index];
    if (found && found->stored & STORED_IN_OVERFLOW && s->columns & COLUMN(OVERFLOW))
        buffer_printf(sql, " OR %s IS NOT NULL", column_definitions[COLUMN_OVERFLOW].name);
    return true;
}

static bool put_term(segment_reader *r, const filter_term *term, buffer *sql) {
    if (key_is_of_attribute(term)) return put_attribute(r, term, sql);
    if (term->field == TERM_ISSUE && r->segment->signal == SIGNAL_SPANS)
        return buffer_text(sql, r->summary.columns & COLUMN(EXTRA) ? "extra IS NOT NULL" : "false");
    if (term->test == TEST_EXISTS || term->test == TEST_AMONG) return false;
    switch (term->field) {
    case TERM_SEVERITY: return put_range(term, column_definitions[COLUMN_SEVERITY].name, sql);
    case TERM_DURATION: return put_range(term, column_definitions[COLUMN_DURATION].name, sql);
    case TERM_KIND:
        if (term->low == KIND_UNSPECIFIED || term->low == KIND_INTERNAL) return false;
        return put_range(term, column_definitions[COLUMN_KIND].name, sql);
    case TERM_STATUS:
        if (term->low != STATUS_ERROR) return false;
        return buffer_text(sql, column_definitions[COLUMN_FAILED].name);
    case TERM_TRACE_ID: return put_id(r, term, COLUMN_TRACE, sql);
    case TERM_SPAN_ID: return put_id(r, term, COLUMN_SPAN, sql);
    case TERM_PARENT_ID: return put_id(r, term, COLUMN_PARENT, sql);
    default: return false;
    }
}

/* Writes `joiner` and the node's condition, or nothing. */
static bool put_node(segment_reader *r, const filter_node *node, const char *joiner, buffer *sql) {
    size_t mark = sql->len;
    buffer_printf(sql, "%s(", joiner);
    bool any = false, all = true;
    if (node->kind == NODE_TERM) any = put_term(r, node->term, sql);
    const char *between = node->kind == NODE_AND ? " AND " : " OR ";
    for (const filter_node *operand = node->kind == NODE_NOT ? NULL : node->first; operand; operand = operand->next) {
        bool put = put_node(r, operand, any ? between : "", sql);
        any |= put;
        all &= put;
    }
    buffer_byte(sql, ')');
    bool usable = any && (all || node->kind == NODE_AND);
    if (!usable) sql->len = mark;
    return usable;
}

/* Names the sources of the groups that can match, if that rules out any. */
static void put_sources(segment_reader *r, buffer *sql) {
    const summary *s = &r->summary;
    bool *possible = ARENA_ARRAY(&r->memory, bool, s->source_count);
    if (!possible) return;
    size_t count = 0;
    for (size_t i = 0; i < s->group_count; i++) {
        bool *own = &possible[s->groups[i].group_key.source - s->sources];
        count += !*own && r->verdicts[i] != VERDICT_NO;
        *own |= r->verdicts[i] != VERDICT_NO;
    }
    if (count == s->source_count || count > SOURCES_LISTED_MAX) return;
    buffer_printf(sql, " AND %s IN (-1", column_definitions[COLUMN_SOURCE].name);
    for (size_t i = 0; i < s->source_count; i++) {
        if (possible[i]) buffer_printf(sql, ", %zu", i);
    }
    buffer_byte(sql, ')');
}

void pushdown_filter(segment_reader *r, buffer *condition) {
    const filter_node *root = r->feed.scan->filter->root;
    if (!root) return;
    put_node(r, root, " AND ", condition);
    if (r->verdicts) put_sources(r, condition);
}
