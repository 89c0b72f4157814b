/* The spelling of filters: a recursive descent parser, and the two functions that print what it reads.
 *
 *     any     = all { "OR" all }
 *     all     = unary { ["AND"] unary }
 *     unary   = { "-" | "NOT" } ( "(" any ")" | term )
 *     term    = token | key ":" [ ">" | ">=" | "<" | "<=" ] token | regex
 *     regex   = "@regex" [ "." bare key | ":" quoted key ] ":" token
 *     token   = bare text, or text in double quotes
 */
#include "base/utf8.h"
#include "model/filter/term.h"

/* Each may take milliseconds to compile, and takes a megabyte on each core. */
#define REGEXES_MAX 16

typedef struct {
    slice rest;          /* The text that is still to be read. */
    const char *mistake; /* Where in the text an error is to be reported. */
    filter_subject subject;
    arena *memory;
    filter *out; /* This is NULL while a key is parsed by itself. */
    size_t regex_count;
    error *err;
} parser;

/* Like error_fail, these are false. */
#define mistake_at(p, where, ...) ((p)->mistake = (where), error_fail((p)->err, ERR_INVALID, __VA_ARGS__))
#define mistake(p, ...) mistake_at(p, (p)->rest.ptr, __VA_ARGS__)

/* ---- Tokens. A function named take_ consumes what it finds. ---- */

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

/* ---- Terms ---- */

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
    if (term->text.len == 0) return mistake(p, "a value must follow the colon; put text with a colon in quotes");
    return true;
}

/* Whether a bare token, and the colon that `after` starts with, begin a URL, an address or a time. Nobody means those
 * as a key. */
static bool starts_text(slice bare, slice after, filter_subject subject) {
    bool scheme = slice_starts_with(after, SLICE("://"));
    bool numeric = slice_starts_with(after, SLICE(":"));
    for (size_t i = 0; i < bare.len; i++) {
        scheme &= bare.ptr[i] != '.';
        numeric &= ascii_is_digit(bare.ptr[i]) || bare.ptr[i] == '.';
    }
    filter_term keyed;
    return bare.len && (scheme || numeric) && filter_resolve_key(bare, subject, &keyed) &&
           keyed.field == TERM_ATTRIBUTE;
}

/* The start of a term: its key if a colon follows, and otherwise the words that it searches for. */
typedef struct {
    const char *start;
    slice bare; /* What comes before any quote. That is all of it, nothing, "attr." or "resource.". */
    slice text; /* What is in the quotes if there are any, and otherwise `bare`. */
    bool quoted;
} first_token;

static bool take_first_token(parser *p, first_token *out) {
    *out = (first_token){.start = p->rest.ptr};
    out->bare = take_bare(p, true);
    if (starts_text(out->bare, p->rest, p->subject)) out->bare.len += take_bare(p, false).len;
    bool is_prefix = slice_equal(out->bare, SLICE("attr.")) || slice_equal(out->bare, SLICE("resource."));
    out->quoted = at(p, '"') && (out->bare.len == 0 || is_prefix);
    if (out->quoted) return take_quoted(p, &out->text);
    out->text = out->bare;
    return true;
}

static bool set_key(parser *p, const first_token *key, filter_term *term) {
    if (key->bare.len == 0 && !key->quoted) return mistake_at(p, key->start, "a key must come before the colon");
    if (!filter_resolve_key(key->bare, p->subject, term))
        return mistake_at(p, key->start, "there is no field %.*s; for an attribute write attr.KEY",
                          SLICE_ARGS(utf8_truncate(key->bare, 64)));
    if (key->quoted) term->key = key->text;
    return true;
}

#define REGEX_TEST "@regex"

static bool names_regex(slice bare) {
    return slice_equal(bare, SLICE(REGEX_TEST)) || slice_starts_with(bare, SLICE(REGEX_TEST "."));
}

/* A key in quotes stands after the colon, because @regex."a b":c is a word and another term. */
static bool take_regex_key(parser *p, const first_token *first, filter_term *term) {
    first_token key = {.start = first->start, .bare = slice_tail(first->bare, strlen(REGEX_TEST "."))};
    if (first->bare.len > strlen(REGEX_TEST)) return set_key(p, &key, term);
    slice pattern = p->rest;
    if (!take_first_token(p, &key)) return false;
    if (key.quoted && take(p, ':')) return set_key(p, &key, term);
    p->rest = pattern;
    return true;
}

static bool take_pattern(parser *p, filter_term *term) {
    if (++p->regex_count > REGEXES_MAX)
        return mistake(p, "more than %d regular expressions; join some with |", REGEXES_MAX);
    term->test = TEST_REGEX;
    p->mistake = p->rest.ptr;
    if (at(p, '"')) return take_quoted(p, &term->text);
    term->text = take_bare(p, false);
    if (term->text.len == 0 || at(p, '(') || at(p, '"'))
        return mistake_at(p, term->text.ptr, "put the regular expression in quotes");
    return true;
}

static bool take_term(parser *p, filter_term *term) {
    first_token first;
    if (!take_first_token(p, &first)) return false;
    bool quoted = first.quoted;
    if (names_regex(first.bare) && take(p, ':')) {
        if (!take_regex_key(p, &first, term)) return false;
        term->value_offset = (size_t)(p->rest.ptr - first.start);
        if (!take_pattern(p, term)) return false;
    } else if (take(p, ':')) {
        term->value_offset = (size_t)(p->rest.ptr - first.start);
        if (!set_key(p, &first, term) || !take_value(p, term, &quoted)) return false;
    } else if (first.quoted && first.bare.len) {
        return mistake(p, "a colon and a value must follow the key");
    } else {
        term->text = first.text;
    }
    term->written = (slice){first.start, (size_t)(p->rest.ptr - first.start)};
    return term_interpret(term, quoted, p->out->shared, p->memory, p->err);
}

/* ---- Operators ---- */

static filter_node *new_node(parser *p, filter_node node) {
    filter_node *made = arena_dup(p->memory, &node, sizeof node);
    if (!made) account_explain(p->memory->account, p->err);
    return made;
}

static bool parse_list(parser *p, filter_node_kind kind, unsigned depth, filter_node **out);

static bool parse_operand(parser *p, unsigned depth, filter_node **out) {
    const char *start = p->rest.ptr;
    if (take(p, '(')) {
        if (depth == FILTER_MAX_DEPTH) return mistake_at(p, start, "brackets nest deeper than %d", FILTER_MAX_DEPTH);
        if (!parse_list(p, NODE_OR, depth + 1, out)) return false;
        if (!take(p, ')')) return mistake_at(p, start, "this bracket is never closed");
        return true;
    }
    if (p->rest.len == 0 || at(p, ')') || at_keyword(p, SLICE("OR")) || at_keyword(p, SLICE("AND")))
        return mistake(p, "a term is missing");
    if (p->out->term_count == FILTER_MAX_TERMS) return mistake(p, "more than %d terms", FILTER_MAX_TERMS);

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
    while (take_keyword(p, SLICE("NOT")) || take(p, '-')) {
        negated = !negated;
        /* "a - b" is more likely pasted text than a wish to leave b out. */
        if (p->rest.ptr[-1] == '-' && p->rest.len && ascii_is_space(p->rest.ptr[0]))
            return mistake_at(p, p->rest.ptr - 1, "a minus must touch the term it negates; put a dash in quotes");
    }
    if (!parse_operand(p, depth, out)) return false;
    if (negated) *out = new_node(p, (filter_node){.kind = NODE_NOT, .first = *out});
    return *out != NULL;
}

/* Takes the operator before the list's next operand, and returns false if the list ends here. The operator AND may be
 * left out. */
static bool list_goes_on(parser *p, filter_node_kind kind) {
    if (kind == NODE_OR) return take_keyword(p, SLICE("OR"));
    if (take_keyword(p, SLICE("AND"))) return true;
    return p->rest.len && !at(p, ')') && !at_keyword(p, SLICE("OR"));
}

/* Parses the grammar's "any" for NODE_OR, and its "all" for NODE_AND. A list of one operand is just that operand. */
static bool parse_list(parser *p, filter_node_kind kind, unsigned depth, filter_node **out) {
    filter_node *first = NULL, *last = NULL;
    do {
        filter_node *operand;
        bool ok = kind == NODE_OR ? parse_list(p, NODE_AND, depth, &operand) : parse_unary(p, depth, &operand);
        if (!ok) return false;
        if (last) last->next = operand;
        if (!first) first = operand;
        last = operand;
    } while (list_goes_on(p, kind));
    *out = first == last ? first : new_node(p, (filter_node){.kind = kind, .first = first});
    return *out != NULL;
}

/* ---- Whole texts ---- */

static bool check_text(slice text, error *err) {
    if (text.len > FILTER_MAX_BYTES)
        return error_fail(err, ERR_INVALID, "the filter is longer than %d bytes", FILTER_MAX_BYTES);
    if (!utf8_valid(text)) return error_fail(err, ERR_INVALID, "the filter is not valid UTF-8");
    return true;
}

static bool parse_root(parser *p) {
    filter_node *root;
    if (!parse_list(p, NODE_OR, 0, &root)) return false;
    if (p->rest.len) return mistake(p, "this bracket was never opened");
    p->out->root = root;
    return true;
}

static bool parse(slice text, arena *memory, filter *out, error *err) {
    if (!check_text(text, err)) return false;
    if (slice_trim(text).len == 0) return true;
    parser p = {.rest = text, .mistake = text.ptr, .subject = out->subject, .memory = memory, .out = out, .err = err};
    if (parse_root(&p)) return true;

    size_t position = 1; /* It counts characters, not bytes. */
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

bool filter_parse_key(slice text, filter_subject subject, arena *memory, filter_term *out, error *err) {
    parser p = {.rest = text, .subject = subject, .memory = memory, .err = err};
    *out = (filter_term){.test = TEST_EQUAL, .text = SLICE("*"), .written = text};
    if (!check_text(text, err)) return false;
    skip_space(&p);
    /* Pairs of minus signs cancel out, as they do before a term. */
    while (slice_starts_with(p.rest, SLICE("--"))) advance(&p, 2);
    if (at(&p, '-')) return mistake(&p, "a key cannot be negated");

    first_token key;
    if (!take_first_token(&p, &key) || !set_key(&p, &key, out)) return false;
    bool is_text = slice_contains(key.bare, SLICE(":")) || starts_text(key.bare, SLICE(":"), subject);
    if (p.rest.len || is_text || out->field == TERM_ANY) return mistake(&p, "this is not one key");
    return term_interpret(out, false, false, memory, err);
}

/* ---- Printing ---- */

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
