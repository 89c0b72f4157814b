/*     any     = all { "OR" all }
 *     all     = unary { ["AND"] unary }
 *     unary   = { "-" | "NOT" } ( "(" any ")" | term )
 *     term    = token | key ":" [ ">" | ">=" | "<" | "<=" ] token
 *     token   = bare text, or text in double quotes
 */
#include "base/utf8.h"
#include "model/filter/term.h"

typedef struct {
    slice whole, rest;
    const char *mistake; /* Where the error is. */
    arena *memory;
    filter *out;
    error *err;
    size_t terms_before;
} parser;

#define mistake_at(p, where, ...) ((p)->mistake = (where), error_fail((p)->err, ERR_INVALID, __VA_ARGS__))
#define mistake(p, ...) mistake_at(p, (p)->rest.ptr, __VA_ARGS__)

static void advance(parser *p, size_t count) { p->rest = (slice){p->rest.ptr + count, p->rest.len - count}; }
static bool at(const parser *p, char c) { return p->rest.len && p->rest.ptr[0] == c; }

static bool take(parser *p, char c) {
    if (!at(p, c)) return false;
    advance(p, 1);
    return true;
}

static void skip_space(parser *p) {
    while (p->rest.len && ascii_is_space(p->rest.ptr[0])) advance(p, 1);
}

static bool ends_token(char c) { return ascii_is_space(c) || c == '(' || c == ')' || c == '"'; }

static bool at_keyword(parser *p, slice keyword) {
    skip_space(p);
    return slice_starts_with(p->rest, keyword) && (p->rest.len == keyword.len || ends_token(p->rest.ptr[keyword.len]));
}

static bool take_keyword(parser *p, slice keyword) {
    if (!at_keyword(p, keyword)) return false;
    advance(p, keyword.len);
    return true;
}

static slice take_bare(parser *p, bool colon_ends) {
    size_t length = 0;
    while (length < p->rest.len && !ends_token(p->rest.ptr[length]) && !(colon_ends && p->rest.ptr[length] == ':'))
        length++;
    slice bare = slice_head(p->rest, length);
    advance(p, length);
    return bare;
}

static bool take_quoted(parser *p, slice *out) {
    const char *opening = p->rest.ptr;
    char *text = arena_alloc(p->memory, p->rest.len);
    if (!text) return account_fail(p->memory->account, p->err);
    *out = (slice){text, 0};
    for (advance(p, 1); !take(p, '"'); advance(p, 1)) {
        if (p->rest.len == 0) return mistake_at(p, opening, "this quote is never closed");
        if (slice_starts_with(p->rest, SLICE("\\\"")) || slice_starts_with(p->rest, SLICE("\\\\"))) advance(p, 1);
        text[out->len++] = p->rest.ptr[0];
    }
    return true;
}

static bool take_value(parser *p, filter_term *term, bool *quoted) {
    if (take(p, '>')) {
        term->test = take(p, '=') ? TEST_AT_LEAST : TEST_GREATER;
    } else if (take(p, '<')) {
        term->test = take(p, '=') ? TEST_AT_MOST : TEST_LESS;
    }
    p->mistake = p->rest.ptr;
    *quoted = at(p, '"');
    if (*quoted) return take_quoted(p, &term->text);
    term->text = take_bare(p, false);
    return term->text.len || mistake(p, "a value must follow the colon; put text with a colon in quotes");
}

/* Whether a bare token and the colon after it start a URL, an address or a time, which nobody means as a key. */
static bool starts_text(const parser *p, slice bare) {
    bool scheme = slice_starts_with(p->rest, SLICE("://")), numeric = at(p, ':');
    for (size_t i = 0; i < bare.len; i++) {
        scheme &= bare.ptr[i] != '.';
        numeric &= ascii_is_digit(bare.ptr[i]) || bare.ptr[i] == '.';
    }
    filter_term keyed;
    return bare.len && (scheme || numeric) && filter_resolve_key(bare, p->out->subject, &keyed) &&
           keyed.field == TERM_ATTRIBUTE;
}

static bool take_term(parser *p, filter_term *term) {
    const char *start = p->rest.ptr;
    slice bare = take_bare(p, true);
    if (starts_text(p, bare)) bare.len += take_bare(p, false).len;
    bool prefixed = slice_equal(bare, SLICE("attr.")) || slice_equal(bare, SLICE("resource."));
    bool quoted = at(p, '"') && (bare.len == 0 || prefixed);
    term->text = bare;
    if (quoted && !take_quoted(p, &term->text)) return false;

    if (take(p, ':')) {
        if (bare.len == 0 && !quoted) return mistake_at(p, start, "a key must come before the colon");
        if (!filter_resolve_key(bare, p->out->subject, term))
            return mistake_at(p, start, "there is no field %.*s; for an attribute write attr.KEY",
                              SLICE_ARGS(utf8_truncate(bare, 64)));
        if (quoted) term->key = term->text;
        term->value_offset = (size_t)(p->rest.ptr - start);
        if (!take_value(p, term, &quoted)) return false;
    } else if (quoted && prefixed) {
        return mistake(p, "a colon and a value must follow the key");
    }
    term->written = (slice){start, (size_t)(p->rest.ptr - start)};
    return term_interpret(term, quoted, p->out->shared, p->memory, p->err);
}

static filter_node *new_node(parser *p, filter_node node) {
    filter_node *made = arena_dup(p->memory, &node, sizeof node);
    if (!made) account_explain(p->memory->account, p->err);
    return made;
}

static bool parse_list(parser *p, bool any, unsigned depth, filter_node **out);

static bool parse_operand(parser *p, unsigned depth, filter_node **out) {
    const char *start = p->rest.ptr;
    if (take(p, '(')) {
        if (depth == FILTER_MAX_DEPTH) return mistake_at(p, start, "brackets nest deeper than %d", FILTER_MAX_DEPTH);
        if (!parse_list(p, true, depth + 1, out)) return false;
        return take(p, ')') || mistake_at(p, start, "this bracket is never closed");
    }
    if (p->rest.len == 0 || at(p, ')') || at_keyword(p, SLICE("OR")) || at_keyword(p, SLICE("AND")))
        return mistake(p, "a term is missing");
    if (p->out->term_count - p->terms_before == FILTER_MAX_TERMS)
        return mistake(p, "more than %d terms", FILTER_MAX_TERMS);

    filter_term *term = ARENA_NEW(p->memory, filter_term);
    if (!term) return account_fail(p->memory->account, p->err);
    *term = (filter_term){.field = TERM_WORDS, .test = TEST_EQUAL, .index = p->out->term_count};
    p->mistake = start;
    if (!take_term(p, term)) return false;
    p->out->terms[p->out->term_count++] = term;
    *out = new_node(p, (filter_node){.kind = NODE_TERM, .term = term});
    return *out != NULL;
}

static bool parse_unary(parser *p, unsigned depth, filter_node **out) {
    bool negated = false;
    for (; take_keyword(p, SLICE("NOT")) || take(p, '-'); negated = !negated) {
        /* "a - b" is more likely pasted text than a wish to leave b out. */
        if (p->rest.ptr[-1] == '-' && p->rest.len && ascii_is_space(p->rest.ptr[0]))
            return mistake_at(p, p->rest.ptr - 1, "a minus must touch the term it negates; put a dash in quotes");
    }
    if (!parse_operand(p, depth, out)) return false;
    if (negated) *out = new_node(p, (filter_node){.kind = NODE_NOT, .first = *out});
    return *out != NULL;
}

static bool list_goes_on(parser *p, bool any) {
    if (any) return take_keyword(p, SLICE("OR"));
    return take_keyword(p, SLICE("AND")) || (p->rest.len && !at(p, ')') && !at_keyword(p, SLICE("OR")));
}

static bool parse_list(parser *p, bool any, unsigned depth, filter_node **out) {
    filter_node *first = NULL, *last = NULL;
    do {
        filter_node *operand;
        if (!(any ? parse_list(p, false, depth, &operand) : parse_unary(p, depth, &operand))) return false;
        if (last) last->next = operand;
        if (!first) first = operand;
        last = operand;
    } while (list_goes_on(p, any));
    *out = first == last ? first : new_node(p, (filter_node){.kind = any ? NODE_OR : NODE_AND, .first = first});
    return *out != NULL;
}

static bool parse(slice text, arena *memory, filter *out, error *err) {
    if (text.len > FILTER_MAX_BYTES)
        return error_fail(err, ERR_INVALID, "the filter is longer than %d bytes", FILTER_MAX_BYTES);
    if (!utf8_valid(text)) return error_fail(err, ERR_INVALID, "the filter is not valid UTF-8");
    if (slice_trim(text).len == 0) return true;

    parser p = {text, text, text.ptr, memory, out, err, out->term_count};
    filter_node *root;
    if (parse_list(&p, true, 0, &root) && (p.rest.len == 0 || mistake(&p, "this bracket was never opened"))) {
        root->next = out->root;
        out->root = out->root ? new_node(&p, (filter_node){.kind = NODE_AND, .first = root}) : root;
        return out->root != NULL;
    }
    size_t position = 1;
    for (slice before = {text.ptr, (size_t)(p.mistake - text.ptr)}; before.len; position++) utf8_next(&before);
    return error_wrap(err, "filter, at position %zu", position);
}

bool filter_parse(slice text, filter_subject subject, arena *memory, filter *out, error *err) {
    *out = (filter){.subject = subject};
    return parse(text, memory, out, err);
}

bool filter_parse_shared(slice text, filter_subject subject, arena *memory, filter *out, error *err) {
    *out = (filter){.subject = subject, .shared = true};
    return parse(text, memory, out, err);
}

bool filter_narrow(filter *f, slice text, arena *memory, error *err) { return parse(text, memory, f, err); }

void filter_write_quoted(buffer *out, slice text) {
    buffer_byte(out, '"');
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '"' || text.ptr[i] == '\\') buffer_byte(out, '\\');
        buffer_byte(out, text.ptr[i]);
    }
    buffer_byte(out, '"');
}

void filter_write_key(buffer *out, slice key, filter_subject subject) {
    filter_term read;
    bool bare = key.len && key.ptr[0] != '-' && !ascii_is_digit(key.ptr[0]) && key.ptr[0] != '.' &&
                filter_resolve_key(key, subject, &read) && read.field == TERM_ATTRIBUTE;
    /* A comma would end it in a list of keys. */
    for (size_t i = 0; i < key.len; i++) bare &= !ends_token(key.ptr[i]) && key.ptr[i] != ':' && key.ptr[i] != ',';
    if (bare) {
        buffer_append(out, key);
    } else {
        filter_write_quoted(out, key);
    }
}
