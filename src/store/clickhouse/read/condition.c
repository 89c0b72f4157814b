/* A term's SQL is *exact* if it is true of just the rows that match, and *loose* if it is true of some others too.
 * Terms about columns of numbers, about ids or about sources can be exact. Under a NOT, a loose term would rule out
 * matches, so "0" takes its place there.
 *
 * A put_ function that returns a bool returns false if it has no SQL for the term, and has then written nothing. */
#include "store/clickhouse/read/condition.h"

#include "model/filter/key.h"
#include "store/index_keys.h"

/* A longer list costs more to send and parse than it saves. */
#define SOURCES_LISTED_MAX 4096
#define WORDS_PER_TERM 6

typedef struct {
    ch_scan_state *state;
    ch_statement *sql;
    bool cells; /* The condition is on the cells of a summary, which have few columns. */
    ch_attribute_column attributes;
    bool *tokens_named; /* Whether the condition has given CH_WORDS its name yet. */
} condition_writer;

static bool put_sources(const condition_writer *w, const filter_term *term) {
    const table *sources = &w->state->sources;
    size_t mark = w->sql->text.len, listed = 0;
    for (size_t i = 0; i < table_count(sources) && listed <= SOURCES_LISTED_MAX; i++) {
        const source *from = table_at(sources, i);
        if (!match_source(&w->state->feed.matcher, term, from)) continue;
        ch_sql(w->sql, "%s%" PRIu64, listed ? ", " : "source IN (", from->id.low);
        listed++;
    }
    ch_sql(w->sql, listed ? ")" : "0");
    if (listed > SOURCES_LISTED_MAX) w->sql->text.len = mark;
    return listed <= SOURCES_LISTED_MAX;
}

static bool put_range(const condition_writer *w, const filter_term *term, const char *number) {
    if (term->test == TEST_EXISTS) return buffer_text(&w->sql->text, "1");
    return buffer_printf(&w->sql->text, "%s BETWEEN %" PRId64 " AND %" PRId64, number, term->low, term->high);
}

static bool put_id(const condition_writer *w, const filter_term *term, const char *column) {
    static const uint8_t zeros[sizeof term->id];
    if (term->test == TEST_EXISTS) return buffer_printf(&w->sql->text, "notEmpty(%s)", column);
    if (memcmp(term->id, zeros, term->id_size) == 0) return buffer_text(&w->sql->text, "0");
    ch_sql(w->sql, "%s = toFixedString(", column);
    ch_bind(w->sql, (slice){(const char *)term->id, term->id_size});
    return buffer_printf(&w->sql->text, ", %zu)", term->id_size);
}

static bool put_traces(const condition_writer *w, const filter_term *term) {
    ch_sql(w->sql, "trace_id IN (");
    for (size_t i = 0; i < term->trace_count; i++) {
        ch_sql(w->sql, "%sunhex('", i ? ", " : "");
        text_put_hex(&w->sql->text, SLICE_OF_OBJECT(term->traces[i]));
        ch_sql(w->sql, "')");
    }
    return buffer_byte(&w->sql->text, ')');
}

static bool put_exact(const condition_writer *w, const filter_term *term) {
    switch (term->field) {
    case TERM_ATTRIBUTE:
    case TERM_RECORD_ATTRIBUTE:
        /* If no record has the attribute, the source decides. */
        if (!w->state->key_unused[term->index]) return false;
        return put_sources(w, term);
    case TERM_RESOURCE_ATTRIBUTE:
    case TERM_SERVICE:
    case TERM_SCOPE: return put_sources(w, term);
    case TERM_KIND: return put_range(w, term, "greatest(kind, 1)");
    case TERM_STATUS: return put_range(w, term, "if(failed, 2, status_code)");
    case TERM_DURATION: return put_range(w, term, CH_DURATION);
    case TERM_SEVERITY: return put_range(w, term, "severity");
    case TERM_TRACE_ID: return term->test == TEST_AMONG ? put_traces(w, term) : put_id(w, term, "trace_id");
    case TERM_SPAN_ID: return put_id(w, term, "span_id");
    case TERM_PARENT_ID: return put_id(w, term, "parent_id");
    default: return false;
    }
}

static bool tests_text(const filter_term *term) {
    term_test test = term->test;
    return test == TEST_EQUAL || test == TEST_PATTERN || test == TEST_SUBSTRING || test == TEST_SUBSTRINGS ||
           test == TEST_WORDS || test == TEST_REGEX;
}

/* Finds the first few tokens of a term that tests text, and returns how many. They point into `tokens`, which the
 * caller must free. */
static size_t find_words(const condition_writer *w, const filter_term *term, buffer *tokens,
                         slice words[static WORDS_PER_TERM]) {
    *tokens = (buffer){.account = w->sql->text.account};
    if (tests_text(term)) words_split(tokens, filter_term_sought(term));
    size_t count = 0;
    slice rest = tokens->failed ? SLICE("") : buffer_slice(tokens);
    while (count < WORDS_PER_TERM && slice_next(&rest, 0, &words[count])) count += words[count].len > 0;
    return count;
}

/* ClickHouse is slow to analyse the expression, so it is written only once. */
static void put_tokens(const condition_writer *w) {
    ch_sql(w->sql, *w->tokens_named ? "searched_tokens" : "(" CH_WORDS " AS searched_tokens)");
    *w->tokens_named = true;
}

static bool put_words(const condition_writer *w, const filter_term *term) {
    buffer tokens;
    slice words[WORDS_PER_TERM];
    size_t count = find_words(w, term, &tokens, words);
    for (size_t i = 0; i < count; i++) {
        bool whole = words_token_is_required(words[i], filter_term_fit(term));
        ch_sql(w->sql, "%s%s(", i ? " AND " : "", whole ? "hasToken" : "position");
        put_tokens(w);
        ch_sql(w->sql, ", ");
        ch_bind(w->sql, words[i]);
        ch_sql(w->sql, whole ? ")" : ") > 0"); /* An index is not used for a call inside a comparison. */
    }
    if (count) ch_sql(w->sql, " OR hasToken(searched_tokens, '" CH_WORDS_UNKNOWN "')");
    buffer_free(&tokens);
    return count > 0;
}

static void put_or_sources(const condition_writer *w, const filter_term *term) {
    ch_sql(w->sql, " OR ");
    if (!put_sources(w, term)) ch_sql(w->sql, "1");
}

/* Writes a search in all fields. The SQL looks into plain strings and integers, and lets a row with any other value
 * pass. */
static bool put_anywhere(const condition_writer *w, const filter_term *term) {
    buffer tokens;
    slice words[WORDS_PER_TERM];
    bool usable = find_words(w, term, &tokens, words) > 0;
    if (usable) {
        ch_sql(w->sql, "(");
        put_words(w, term);
        ch_sql(w->sql,
               ") OR notEmpty(extra) OR arrayExists(v -> (ascii(v) != %d AND ascii(v) != %d) OR "
               "(ascii(v) = %d AND (length(v) != lengthUTF8(v) OR multiSearchAny(v, " CH_ESCAPES "))) OR "
               "position(if(ascii(v) = %d, toString(reinterpretAsInt64(substring(v, 2))), lower(v)), ",
               VALUE_STRING, VALUE_INT, VALUE_STRING, VALUE_INT);
        ch_bind(w->sql, words[0]);
        ch_sql(w->sql, ") > 0, mapValues(attributes))");
        put_or_sources(w, term);
    }
    buffer_free(&tokens);
    if (!usable || !term->id_size) return usable;
    ch_sql(w->sql, " OR ");
    put_id(w, term, term->id_size == sizeof(trace_id) ? "trace_id" : "span_id");
    if (term->id_size == sizeof(trace_id) || w->state->scan->signal != SIGNAL_SPANS) return true;
    ch_sql(w->sql, " OR ");
    return put_id(w, term, "parent_id");
}

static void put_value_of(const condition_writer *w, slice key, const char *before, const char *after) {
    ch_sql(w->sql, "%s", before);
    ch_put_attribute(w->sql, key, w->attributes);
    ch_sql(w->sql, "%s", after);
}

/* Returns the longest run of ASCII that every match of a pattern or a regular expression has, in some case. */
static slice longest_literal(const filter_term *term) {
    if (term->test != TEST_PATTERN && term->test != TEST_REGEX) return SLICE("");
    slice text = term->test == TEST_REGEX ? term->whole_words : term->folded, longest = SLICE("");
    char separator = term->test == TEST_REGEX ? ' ' : '*';
    for (size_t start = 0, end = 0; end < text.len; end++) {
        if (text.ptr[end] == separator || (uint8_t)text.ptr[end] >= 0x80) start = end + 1;
        if (end + 1 - start > longest.len) longest = (slice){text.ptr + start, end + 1 - start};
    }
    return longest;
}

static bool has_letter(slice ascii) {
    for (size_t i = 0; i < ascii.len; i++) {
        if ((ascii.ptr[i] | 0x20) >= 'a' && (ascii.ptr[i] | 0x20) <= 'z') return true;
    }
    return false;
}

/* Writes that a row has the attribute, and that a string has the term's literal. A string also passes if it has an
 * escape, or a character that may be one of the literal's letters in another case. */
static void put_present(const condition_writer *w, const filter_term *term, slice key) {
    slice literal = longest_literal(term);
    if (literal.len == 0) {
        put_value_of(w, key, "notEmpty(", ")");
        return;
    }
    bool has_case = has_letter(literal);
    put_value_of(w, key, "ascii(", ") > 1");
    put_value_of(w, key, " OR ", " = char(0)"); /* It is the empty value. */
    put_value_of(w, key, " OR position(", ", char(92)) > 0");
    put_value_of(w, key, " OR position(", ", char(27)) > 0");
    if (has_case) {
        put_value_of(w, key, " OR length(", ")");
        put_value_of(w, key, " != lengthUTF8(", ")");
    }
    put_value_of(w, key, has_case ? " OR positionCaseInsensitive(" : " OR position(", ", ");
    ch_bind(w->sql, literal);
    ch_sql(w->sql, ") > 0");
}

static void put_named(const condition_writer *w, const filter_term *term, slice key) {
    _Static_assert(VALUE_STRING == 1 && VALUE_INT == 3, "the SQL here and in put_present has these numbers");
    if (term->test != TEST_EQUAL) {
        put_present(w, term, key);
        return;
    }
    put_value_of(w, key, "ascii(", ") NOT IN (0, 1, 3)");
    put_value_of(w, key, " OR ", " = concat(char(1), ");
    ch_bind(w->sql, term->text);
    ch_sql(w->sql, ")");
    int64_t integer;
    if (!index_term_integer(term, &integer)) return;
    put_value_of(w, key, " OR ", " = concat(char(3), ");
    ch_bind(w->sql, SLICE_OF_OBJECT(integer));
    ch_sql(w->sql, ")");
}

/* A key with a dot may name a member of a map. A map is stored as a message, in which each name stands as it is. */
static void put_or_in_map(const condition_writer *w, slice key) {
    const char *dot = key.len ? memrchr(key.ptr, '.', key.len) : NULL;
    if (!dot) return;
    if (!w->state->knows_names) {
        ch_sql(w->sql, " OR arrayExists(v -> ascii(v) = %d AND position(v, ", VALUE_MAP);
        ch_bind(w->sql, slice_tail(key, (size_t)(dot - key.ptr) + 1));
        ch_sql(w->sql, ") > 0, mapValues(attributes))");
        return;
    }
    const table *names = &w->state->used_names;
    for (size_t i = 0; i < table_count(names); i++) {
        slice name = table_key(names, table_at(names, i));
        if (!key_starts_path(name, key)) continue;
        _Static_assert(VALUE_MAP == 6 && CH_LEFT_OUT == 255, "the SQL has these numbers");
        put_value_of(w, name, " OR ascii(", ") IN (6, 255)");
    }
}

static bool put_attribute(const condition_writer *w, const filter_term *term) {
    put_named(w, term, term->key);
    put_or_in_map(w, term->key);
    if (term->former_key.len) {
        ch_sql(w->sql, " OR ");
        put_named(w, term, term->former_key);
        put_or_in_map(w, term->former_key);
    }
    put_or_sources(w, term);
    return true;
}

static bool put_equal(const condition_writer *w, const filter_term *term, const char *column) {
    ch_sql(w->sql, "%s = ", column);
    ch_bind(w->sql, term->text);
    return true;
}

static bool put_issue(const condition_writer *w, const filter_term *term) {
    uint64_t id = filter_issue_id(term);
    /* Several fingerprints lead to an old issue or its heir. An heir's old rows have fingerprints of version 1. */
    const lineage *issues = w->state->scan->filter->lineage;
    if (term->test == TEST_EXISTS || lineage_of_either(issues, id).count)
        return buffer_text(&w->sql->text, "notEmpty(exceptions)");
    return buffer_printf(&w->sql->text, "has(exceptions.issue, %" PRIu64 ")", id);
}

static bool put_loose(const condition_writer *w, const filter_term *term) {
    if (term->field == TERM_ISSUE) return put_issue(w, term);
    if (w->state->scan->filter->subject == FILTER_EXCEPTIONS) return false; /* Its text may be an event's. */
    switch (term->field) {
    case TERM_ENDPOINT:
    case TERM_EVENT:
        if (term->test == TEST_EQUAL) return put_equal(w, term, "label");
        return buffer_printf(&w->sql->text, "bitAnd(has, %d) > 0", CH_HAS_LABEL);
    case TERM_TEXT:
        if (term->test == TEST_EQUAL && w->state->scan->signal == SIGNAL_SPANS) return put_equal(w, term, "text");
        if (w->cells) return false;
        return put_words(w, term);
    case TERM_WORDS:
        if (w->cells) return false;
        return put_words(w, term);
    case TERM_ANY: return put_anywhere(w, term);
    case TERM_ATTRIBUTE:
    case TERM_RECORD_ATTRIBUTE:
        if (w->cells) return false;
        return put_attribute(w, term);
    default: return false;
    }
}

static void put_term(const condition_writer *w, const filter_term *term, bool negated) {
    if (put_exact(w, term)) return;
    if (negated) {
        ch_sql(w->sql, "0");
    } else if (!put_loose(w, term)) {
        ch_sql(w->sql, "1");
    }
}

static void put_node(const condition_writer *w, const filter_node *node, bool negated) {
    ch_sql(w->sql, node->kind == NODE_NOT ? "(NOT " : "(");
    if (node->kind == NODE_TERM) put_term(w, node->term, negated);
    for (const filter_node *operand = node->first; operand; operand = operand->next) {
        if (operand != node->first) ch_sql(w->sql, node->kind == NODE_AND ? " AND " : " OR ");
        put_node(w, operand, negated != (node->kind == NODE_NOT));
    }
    ch_sql(w->sql, ")");
}

static void put_filter(condition_writer w) {
    if (!w.state->scan->filter->root) return;
    ch_sql(w.sql, " AND ");
    w.tokens_named = &(bool){false};
    put_node(&w, w.state->scan->filter->root, false);
}

void ch_put_condition(ch_scan_state *state, ch_statement *s, ch_read_from from) {
    put_filter((condition_writer){.state = state, .sql = s, .cells = from == CH_FROM_CELLS});
}

void ch_put_condition_on_dimensions(ch_scan_state *state, ch_statement *s) {
    assert(state->knows_names);
    put_filter((condition_writer){.state = state, .sql = s, .attributes = CH_IN_DIMENSIONS});
}

void ch_put_role(ch_statement *s, span_role role) {
    if (role == ROLE_NONE) return;
    ch_sql(s, " AND bitAnd(has, %d) > 0 AND kind %s %d", CH_HAS_LABEL, role == ROLE_ENDPOINT ? "=" : "!=", KIND_SERVER);
}

void ch_put_exact_term(ch_scan_state *state, ch_statement *s, const filter_term *term) {
    bool is_exact = put_exact(&(condition_writer){.state = state, .sql = s}, term);
    assert(is_exact || s->text.failed);
}
