#include "model/filter/alternatives.h"

#include "base/spelling.h"
#include "base/utf8.h"

#define SHOWN(text) SLICE_ARGS(utf8_truncate(text, 64))

/* The ways in which a search for words can be loosened. They are the bits of the parameters named `how`. */
enum { IN_EVERY_FIELD = 1, INSIDE_WORDS = 2 };

typedef struct {
    slice original;
    filter parsed;
    bool is_negated[FILTER_MAX_TERMS]; /* For each term, whether an odd number of NOTs is above it. */
    arena *memory;
    buffer replacement; /* What takes the place of one term in the next alternative. */
    buffer text, title; /* The next alternative. */
    filter_alternatives *out;
    error *err;
} rewriter;

static void mark_negated(rewriter *r, const filter_node *node, bool is_negated) {
    if (node->kind == NODE_TERM) r->is_negated[node->term->index] = is_negated;
    for (const filter_node *operand = node->first; operand; operand = operand->next)
        mark_negated(r, operand, is_negated != (node->kind == NODE_NOT));
}

/* A term is written with its value at the end, and only a value in quotes ends with one. */
static bool has_quotes(const filter_term *term) { return slice_ends_with(term->written, SLICE("\"")); }
static bool has_stars(const filter_term *term) { return !has_quotes(term) && slice_contains(term->text, SLICE("*")); }

static bool is_word(const filter_term *term) {
    return (term->field == TERM_WORDS || term->field == TERM_ANY) && term->test != TEST_REGEX;
}

/* A pattern cannot be quoted, so a star stands for each character that would end it. */
static void put_pattern(buffer *out, slice text) {
    buffer_byte(out, '*');
    for (size_t i = 0; i <= text.len && !out->failed; i++) {
        bool is_star = i == text.len || ascii_is_space(text.ptr[i]) || strchr("*()\":", text.ptr[i]);
        if (!is_star) {
            buffer_byte(out, text.ptr[i]);
        } else if (out->data[out->len - 1] != '*') {
            buffer_byte(out, '*');
        }
    }
}

static void put_word(buffer *out, const filter_term *word, unsigned how) {
    if (word->field == TERM_ANY || how & IN_EVERY_FIELD) buffer_text(out, "any:");
    if (how & INSIDE_WORDS || has_stars(word)) {
        put_pattern(out, word->text);
    } else if (has_quotes(word) || slice_contains(word->text, SLICE(":"))) {
        filter_write_quoted(out, word->text);
    } else {
        buffer_append(out, word->text);
    }
}

/* Writes the filter with `replacement` in place of `replaced`, which may be NULL, and with its searches for words
 * loosened as `how` says. */
static void write_text(rewriter *r, const filter_term *replaced, unsigned how) {
    const char *copied = r->original.ptr;
    for (size_t i = 0; i < r->parsed.term_count; i++) {
        const filter_term *term = r->parsed.terms[i];
        bool is_loosened = is_word(term) && how && !r->is_negated[i];
        if (term != replaced && !is_loosened) continue;
        buffer_write(&r->text, copied, (size_t)(term->written.ptr - copied));
        copied = term->written.ptr + term->written.len;
        if (term == replaced) {
            buffer_append(&r->text, buffer_slice(&r->replacement));
        } else {
            put_word(&r->text, term, how);
        }
    }
    buffer_append(&r->text, slice_tail(r->original, (size_t)(copied - r->original.ptr)));
}

static bool is_new(const rewriter *r, slice text) {
    for (size_t i = 0; i < r->out->count; i++) {
        if (slice_equal(r->out->items[i].text, text)) return false;
    }
    return !slice_equal(text, r->original);
}

static bool is_valid(const rewriter *r, slice text) {
    arena memory = {.account = r->memory->account};
    bool valid = filter_parse(text, r->parsed.subject, &memory, &(filter){0}, &(error){0});
    arena_free(&memory);
    return valid;
}

/* Adds what the buffers hold, if it is worth trying, and empties them. */
static bool add_written(rewriter *r) {
    if (!buffer_ok(&r->replacement, r->err) || !buffer_ok(&r->text, r->err) || !buffer_ok(&r->title, r->err))
        return false;
    filter_alternative made = {.text = slice_trim(buffer_slice(&r->text)), .title = buffer_slice(&r->title)};
    if (r->out->count < ALTERNATIVES_MAX && is_new(r, made.text) && is_valid(r, made.text)) {
        if (!arena_keep(r->memory, &made.text) || !arena_keep(r->memory, &made.title))
            return account_fail(r->memory->account, r->err);
        r->out->items[r->out->count++] = made;
    }
    buffer_clear(&r->replacement);
    buffer_clear(&r->text);
    buffer_clear(&r->title);
    return true;
}

static bool add(rewriter *r, const filter_term *replaced, unsigned how) {
    write_text(r, replaced, how);
    return add_written(r);
}

/* ---- The alternatives ---- */

static bool loosen_words(rewriter *r, unsigned how, const char *title) {
    buffer_text(&r->title, title);
    return add(r, NULL, how);
}

/* Offers service:checkout for servce:checkout. */
static bool correct_key(rewriter *r, const filter_term *term) {
    if (term->field != TERM_ATTRIBUTE || !slice_starts_with(term->written, term->key)) return true;
    slice fields[FILTER_FIELDS_MAX];
    spelling meant = {.typed = term->key};
    size_t count = filter_list_fields(r->parsed.subject, fields);
    for (size_t i = 0; i < count; i++) spelling_consider(&meant, fields[i].ptr);
    if (!meant.nearest) return true;
    buffer_printf(&r->replacement, "%s%.*s", meant.nearest, SLICE_ARGS(slice_tail(term->written, term->key.len)));
    buffer_printf(&r->title, "Use the field %s", meant.nearest);
    return add(r, term, 0);
}

static bool may_be_text(const filter_term *term) {
    return term->field == TERM_ATTRIBUTE && term->test == TEST_EQUAL && !slice_contains(term->written, SLICE("\""));
}

/* Offers "Foo.java:12" for Foo.java:12. */
static bool read_as_text(rewriter *r, const filter_term *term) {
    if (!may_be_text(term)) return true;
    filter_write_quoted(&r->replacement, term->written);
    buffer_printf(&r->title, "Read %.*s as text, not as a key", SHOWN(term->written));
    return add(r, term, 0);
}

/* Offers any:"Foo.java:12". Such text is mostly from a stack trace, which is an attribute, and so are the words that
 * were pasted with it. */
static bool read_as_text_anywhere(rewriter *r, const filter_term *term) {
    if (!may_be_text(term)) return true;
    static const unsigned ways[] = {IN_EVERY_FIELD, IN_EVERY_FIELD | INSIDE_WORDS};
    for (size_t i = 0; i < COUNT(ways); i++) {
        buffer_text(&r->replacement, "any:");
        filter_write_quoted(&r->replacement, term->written);
        buffer_printf(&r->title, "Look for the text %.*s in every field", SHOWN(term->written));
        if (!add(r, term, ways[i])) return false;
    }
    return true;
}

/* Offers service:*Check* for service:Check. */
static bool loosen_value(rewriter *r, const filter_term *term) {
    bool is_text = filter_takes_text(term) && !term->is_number;
    if (!is_text || (term->test != TEST_EQUAL && term->test != TEST_PATTERN)) return true;
    static const unsigned ways[] = {0, IN_EVERY_FIELD | INSIDE_WORDS};
    for (size_t i = 0; i < COUNT(ways); i++) {
        buffer_append(&r->replacement, slice_head(term->written, term->value_offset));
        put_pattern(&r->replacement, term->text);
        buffer_printf(&r->title, "Match a part of %.*s%s", SHOWN(term->key),
                      ways[i] ? " and of words" : ", in any case");
        if (!add(r, term, ways[i])) return false;
    }
    return true;
}

/* Offers @regex:"(?i)timeout" for @regex:timeout. */
static bool ignore_case(rewriter *r, const filter_term *term) {
    if (term->test != TEST_REGEX || slice_starts_with(term->text, SLICE("(?i)"))) return true;
    slice pattern = slice_tail(term->written, term->value_offset);
    buffer_append(&r->replacement, slice_head(term->written, term->value_offset));
    buffer_text(&r->replacement, "\"(?i)");
    if (has_quotes(term)) {
        buffer_append(&r->replacement, slice_tail(pattern, 1));
    } else {
        size_t opening = r->replacement.len;
        filter_write_quoted(&r->replacement, pattern);
        if (!r->replacement.failed) buffer_remove(&r->replacement, opening, 1);
    }
    buffer_printf(&r->title, "Match %.*s in any case", SHOWN(term->text));
    return add(r, term, 0);
}

/* Offers @regex.any:c-10.. for @regex:c-10.. and for @regex.customer:c-10.. alike. */
static bool match_anywhere(rewriter *r, const filter_term *term) {
    if (term->test != TEST_REGEX || (term->field != TERM_WORDS && term->field != TERM_ATTRIBUTE)) return true;
    buffer_printf(&r->replacement, "@regex.any:%.*s", SLICE_ARGS(slice_tail(term->written, term->value_offset)));
    buffer_printf(&r->title, "Match %.*s in every field", SHOWN(term->text));
    return add(r, term, 0);
}

/* Offers any:c-1042 for customer:c-1042, where the real key may be customer.id. */
static bool drop_key(rewriter *r, const filter_term *term) {
    if (term->field != TERM_ATTRIBUTE || term->test != TEST_EQUAL) return true;
    put_word(&r->replacement, term, IN_EVERY_FIELD);
    buffer_printf(&r->title, "Look for %.*s under any key", SHOWN(term->text));
    return add(r, term, 0);
}

/* Offers the filter without one operand of its outermost AND. If the term stood beside an operator or alone in
 * brackets, what is left is not valid, and so is not offered. */
static bool drop_term(rewriter *r, const filter_term *term) {
    bool is_needed = false;
    const filter_node *root = r->parsed.root;
    for (const filter_node *operand = root->first; operand; operand = operand->next)
        is_needed |= root->kind == NODE_AND && operand->term == term;
    if (!is_needed) return true;
    size_t start = (size_t)(term->written.ptr - r->original.ptr);
    buffer_append(&r->text, slice_head(r->original, start));
    buffer_append(&r->text, slice_trim(slice_tail(r->original, start + term->written.len)));
    buffer_printf(&r->title, "Leave out %.*s", SHOWN(term->written));
    return add_written(r);
}

/* Applies a change to each term that is not negated. To loosen a negated term would find less. */
static bool for_each_term(rewriter *r, bool (*change)(rewriter *r, const filter_term *term)) {
    for (size_t i = 0; i < r->parsed.term_count; i++) {
        if (!r->is_negated[i] && !change(r, r->parsed.terms[i])) return false;
    }
    return true;
}

bool filter_list_alternatives(slice text, filter_subject subject, arena *memory, filter_alternatives *out, error *err) {
    rewriter r = {.original = slice_trim(text), .memory = memory, .out = out, .err = err};
    out->count = 0;
    if (!filter_parse(r.original, subject, memory, &r.parsed, err)) return false;
    if (!r.parsed.root) return true;
    mark_negated(&r, r.parsed.root, false);
    bool ok = for_each_term(&r, correct_key) && for_each_term(&r, read_as_text) &&
              loosen_words(&r, INSIDE_WORDS, "Look inside words") &&
              loosen_words(&r, IN_EVERY_FIELD, "Look in every field") && for_each_term(&r, read_as_text_anywhere) &&
              loosen_words(&r, IN_EVERY_FIELD | INSIDE_WORDS, "Look inside the words of every field") &&
              for_each_term(&r, loosen_value) && for_each_term(&r, ignore_case) && for_each_term(&r, match_anywhere) &&
              for_each_term(&r, drop_key) && for_each_term(&r, drop_term);
    buffer_free(&r.replacement);
    buffer_free(&r.text);
    buffer_free(&r.title);
    return ok;
}
